"""Solvers: each takes terms and proposes programs, which the search then runs and checks."""
