"""Where to put the fingers."""
