"""Timings through each interface."""
