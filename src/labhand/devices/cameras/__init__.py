"""Drivers for real depth cameras."""
