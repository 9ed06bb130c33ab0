"""A ROS 2 manipulation stack for lab robots."""
