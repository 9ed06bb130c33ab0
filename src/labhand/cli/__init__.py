"""The labhand command."""
