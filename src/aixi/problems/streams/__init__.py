"""Prediction and complexity of streams of symbols."""
