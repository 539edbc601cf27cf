"""Minimising a costly function of discrete settings in few calls."""
