"""The bounds that a point-based search starts from: blind policies, and the fast informed bound.

blind(s, a)    = R(s, a) + γ·Σ P(s′, x | s, a)·blind(s′, a)
informed(s, a) = R(s, a) + γ·Σₓ maxₐ′ Σₛ′ P(s′, x | s, a)·informed(s′, a′)
"""

from collections.abc import Callable, Iterator

import numpy as np

from aixi.core.arrays import Floats, Ints
from aixi.core.pomdp import POMDP
from aixi.jit.decorators import kernel

RELATIVE_TOLERANCE = 1e-6
type Bounds = tuple[Floats, Floats]
"""``blind`` (lower) and ``informed`` (upper), each of shape [state_count, action_count]."""


def compute_infinite_horizon_bounds(
    pomdp: POMDP, discount: float, may_sweep: Callable[[], bool]
) -> Bounds:
    """Iterate both bounds until they converge or ``may_sweep()`` is False.

    The result is valid after any number of sweeps: the remaining sweeps change a value by at most
    γ/(1 − γ) times the extremes of the last sweep's change.
    """
    blind = informed = np.zeros_like(pomdp.expected_rewards)
    new_blind = new_informed = pomdp.expected_rewards
    tail_weight = discount / (1 - discount)
    while True:
        blind_change, informed_change = new_blind - blind, new_informed - informed
        lower = new_blind + tail_weight * blind_change.min(axis=0)
        upper = new_informed + tail_weight * informed_change.max()
        # Each bound has its own scale, so that one large penalty does not loosen the others.
        slack = tail_weight * np.ptp(informed_change)
        blind_slack = tail_weight * np.ptp(blind_change, axis=0)
        has_converged = slack <= RELATIVE_TOLERANCE * abs(upper.max(axis=1)).max()
        has_converged &= np.all(blind_slack <= RELATIVE_TOLERANCE * abs(lower).max(axis=0))
        if has_converged or not may_sweep():
            return lower, upper
        blind, informed = new_blind, new_informed
        new_blind, new_informed = _back_up_bounds(pomdp, discount, blind, informed)


def compute_finite_horizon_bounds(
    pomdp: POMDP, discount: float, horizon: int, may_sweep: Callable[[], bool]
) -> Iterator[Bounds]:
    """Yield bounds for 0, 1, … ``horizon`` steps to go; looser once ``may_sweep()`` is False."""
    rewards = pomdp.expected_rewards
    blind = informed = np.zeros_like(rewards)
    yield blind, informed
    for _ in range(horizon):
        if may_sweep():
            blind, informed = _back_up_bounds(pomdp, discount, blind, informed)
        else:
            blind = rewards + discount * blind.min(axis=0)
            informed = rewards + discount * informed.max()
        yield blind, informed


def _back_up_bounds(pomdp: POMDP, discount: float, blind: Floats, informed: Floats) -> Bounds:
    next_values = np.empty((2, *blind.shape))
    max_percept_count = min(int(np.diff(pomdp.row_starts).max()), pomdp.percept_count)
    sums = np.zeros((max_percept_count + 1, pomdp.action_count))
    slots = np.zeros(pomdp.percept_count, np.int64)
    _compute_next_values(pomdp.arrays, blind, informed, next_values, sums, slots)
    lower, upper = pomdp.expected_rewards + discount * next_values
    return lower, upper


@kernel
def _compute_next_values(
    table: tuple[Ints, Ints, Ints, Floats],
    blind: Floats,
    informed: Floats,
    next_values: Floats,
    sums: Floats,
    slots: Ints,
) -> None:
    row_starts, next_states, percept_indices, probabilities = table
    state_count, action_count = blind.shape
    for row in range(state_count * action_count):
        state, action = row // action_count, row % action_count
        lower, upper, slot_count = 0.0, 0.0, 0
        for outcome in range(row_starts[row], row_starts[row + 1]):
            percept_index = percept_indices[outcome]
            next_state = next_states[outcome]
            probability = probabilities[outcome]
            if slots[percept_index] == 0:
                slot_count += 1
                slots[percept_index] = slot_count
            slot = slots[percept_index]
            lower += probability * blind[next_state, action]
            for next_action in range(action_count):
                sums[slot, next_action] += probability * informed[next_state, next_action]
        for slot in range(1, slot_count + 1):
            best = -np.inf
            for next_action in range(action_count):
                best, sums[slot, next_action] = max(best, sums[slot, next_action]), 0.0
            upper += best
        for outcome in range(row_starts[row], row_starts[row + 1]):
            slots[percept_indices[outcome]] = 0
        next_values[0, state, action], next_values[1, state, action] = lower, upper
