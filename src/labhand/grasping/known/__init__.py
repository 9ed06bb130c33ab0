"""Grasps on parts whose mesh is known."""
