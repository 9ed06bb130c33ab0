"""What RViz and the browser show."""
