"""Simulated piles of parts, and the cell around them."""
