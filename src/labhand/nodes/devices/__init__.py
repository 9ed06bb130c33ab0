"""Arms and cameras on the graph, whether real or simulated."""
