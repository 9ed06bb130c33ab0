"""The cloth selector's ranker, and the judge of results."""
