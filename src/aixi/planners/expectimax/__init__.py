"""Exact finite-horizon search."""

lazy from aixi.planners.expectimax.planner import Expectimax

__all__ = ["Expectimax"]
