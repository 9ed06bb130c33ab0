"""One module for each process of a graph. Each has `run(host)`, and an executable of its name."""
