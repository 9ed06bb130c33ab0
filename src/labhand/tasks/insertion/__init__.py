"""Putting pegs into holes and pieces into assemblies: vision to approach, force to finish."""
