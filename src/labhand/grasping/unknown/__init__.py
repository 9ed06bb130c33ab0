"""Grasps on objects with no mesh."""
