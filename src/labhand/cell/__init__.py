"""The typed description of a work cell, and the robot models it names."""
