"""Bayesian regression of rewards, terminations and observations on real and ordered fields."""
