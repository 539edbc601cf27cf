"""Factored context tree weighting and its simulator."""
