"""Free paths by MoveIt."""
