"""POMDP solvers."""

lazy from aixi.planners.point_based.solver import solve

__all__ = ["solve"]
