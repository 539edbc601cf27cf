"""Mixture weights, belief updates, Dirichlet evidence and change detection."""
