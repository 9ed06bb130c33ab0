"""A task's rig, as clients of the other nodes."""
