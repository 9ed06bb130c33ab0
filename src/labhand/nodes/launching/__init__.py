"""Declaring a graph, and starting and ending its processes."""
