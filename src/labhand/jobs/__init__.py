"""A task together with its inputs, its simulation and its scoring: what `labhand run` and the graph run."""
