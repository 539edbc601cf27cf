"""Hypotheses about how an array-shaped observation encodes a few variables."""
