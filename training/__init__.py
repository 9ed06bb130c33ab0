"""What fits the weights that labhand ships. docs/architecture.md has the commands."""
