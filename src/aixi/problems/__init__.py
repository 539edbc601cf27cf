"""Prediction, complexity, games, minimisation and learning from examples."""
