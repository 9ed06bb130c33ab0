"""Bin picking as a job."""
