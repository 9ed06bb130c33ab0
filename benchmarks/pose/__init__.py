"""Pose estimation: its parts, sensors and scenes, its accuracy, and its speed beside its peers."""
