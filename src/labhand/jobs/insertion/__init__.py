"""Insertion as a job."""
