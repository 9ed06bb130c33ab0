"""What the recorder and a replay hear."""
