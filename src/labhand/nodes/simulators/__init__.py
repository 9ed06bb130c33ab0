"""MuJoCo, Gazebo and Isaac Sim as a node of the graph."""
