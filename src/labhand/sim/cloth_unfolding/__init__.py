"""Simulated garments, the solver that moves them, and the cell around them."""
