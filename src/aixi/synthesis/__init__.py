"""Enumeration and solvers that propose integer-sequence programs."""
