"""Where the cameras and the fixtures really are."""
