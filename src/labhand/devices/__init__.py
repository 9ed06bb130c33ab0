"""What a task may ask of an arm, a gripper and a camera."""
