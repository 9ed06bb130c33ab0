"""The ROS 2 graph: the only code that imports ROS."""
