"""The tasks, written against protocols so that they run with or without ROS."""
