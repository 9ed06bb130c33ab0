"""Grasps on hanging cloth."""
