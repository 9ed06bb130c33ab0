"""Cloth unfolding as a job."""
