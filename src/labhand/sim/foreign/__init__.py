"""Gazebo and Isaac Sim. The MuJoCo cell sets up and judges their trials, and they do the physics and the pictures."""
