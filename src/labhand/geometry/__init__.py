"""Transforms, the camera model and meshes."""
