"""Emptying a bin: look, choose, pick and place."""
