"""Simulated pegs and boards, and the cell around them."""
