"""Unfolding cloth in the air, with two arms."""
