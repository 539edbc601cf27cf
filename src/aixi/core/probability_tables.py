"""Validation of users' probability and reward tables."""

import numpy as np
from numpy.typing import ArrayLike

from aixi.core.arrays import Floats
from aixi.core.errors import InputError, InputTypeError
from aixi.core.model import PROBABILITY_TOLERANCE


def validate_finite_table(name: str, values: ArrayLike) -> Floats:
    try:
        table = np.array(values, float)
    except TypeError, ValueError:
        raise InputTypeError(f"{name} must be a rectangular array of numbers") from None
    if not table.size or not np.isfinite(table).all():
        raise InputError(f"{name} must hold finite numbers, and at least one")
    return table


def validate_probability_table(name: str, values: ArrayLike, axes: str) -> Floats:
    """Return a stochastic array with the named ``axes``, such as "state, action, state"."""
    table, labels = validate_finite_table(name, values), axes.split(", ")
    sizes = dict(zip(labels, table.shape, strict=False))
    if table.ndim != len(labels) or table.shape != tuple(sizes[label] for label in labels):
        raise InputError(f"{name} must be indexed [{axes}], but has shape {table.shape}")
    is_invalid = (table < 0).any(-1) | (abs(table.sum(-1) - 1) > PROBABILITY_TOLERANCE)
    for row in np.argwhere(is_invalid).tolist():
        raise InputError(f"{name}{row or ''} must be non-negative and sum to 1")
    return table


def validate_reward_table(rewards: ArrayLike, states: int, actions: int) -> Floats:
    """Return r[s, a, s′], broadcast from r[s′], r[s, a] or r[s, a, s′]."""
    table = validate_finite_table("rewards", rewards)
    if table.shape not in ((states,), (states, actions), (states, actions, states)):
        raise InputError(
            "rewards must be indexed [next state], [state, action] or [state, action, next state] "
            f"for {states} states and {actions} actions, but has shape {table.shape}"
        )
    expanded = table[:, :, None] if table.ndim == 2 else table
    return np.broadcast_to(expanded, (states, actions, states))
