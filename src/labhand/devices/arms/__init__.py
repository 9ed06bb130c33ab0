"""Drivers for real arms and their grippers."""
