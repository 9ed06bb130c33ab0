"""What commands ask of an install or a real cell when no task is running."""
