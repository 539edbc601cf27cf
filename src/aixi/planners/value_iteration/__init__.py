"""MDP solvers."""

lazy from aixi.planners.value_iteration.solvers import policy_iteration, value_iteration

__all__ = ["policy_iteration", "value_iteration"]
