"""The classifier's hypothesis families."""
