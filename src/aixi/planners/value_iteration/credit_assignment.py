"""Credit for actions whose effect on later rewards does not pass through the states."""

import math

import numpy as np

from aixi.core.arrays import Bools, Floats, Ints
from aixi.core.decision_problems import TERMINAL_STATE, Trajectory
from aixi.jit.decorators import kernel

TRACE_DECAY = 0.95
CENTRING_BLOCK_CYCLES = 100
"""Returns are centred within blocks of this many cycles, since the policy improves with time."""
MIN_GROUP_COUNT = 5
SIGNIFICANCE_DEVIATIONS = 4.0


@kernel
def _sum_later_errors(td_errors: Floats, is_joined: Bools, sums: Floats) -> None:
    for t in range(len(td_errors) - 2, -1, -1):
        sums[t] = is_joined[t] * (td_errors[t + 1] + TRACE_DECAY * sums[t + 1])


def _subtract_group_means(values: Floats, groups: Ints) -> Floats:
    means = np.bincount(groups, values) / np.maximum(np.bincount(groups), 1)
    return np.asarray(values - means[groups])


def estimate_delayed_advantages(
    trajectory: Trajectory, values: Floats, observation_ids: Ints, action_count: int
) -> Floats:
    """Return for each pair the mean of G = Σₖ λᵏ⁻¹·δₜ₊ₖ, less that of the best action.

    δ is r + V(s′) less its pair's mean, so where the states are Markov, G has mean 0 whatever the
    action. The result is 0 unless a χ² test rejects that, and is then shrunk by its noise.

    Args:
        trajectory: The counted cycles.
        values: V, shape [state_count].
        observation_ids: States with the same id share their estimates, shape [state_count].
        action_count: The number of actions.

    Returns:
        Non-positive advantages, shape [state_count × action_count]. A positive one could be
        collected for ever by a loop.
    """
    rows, pairs, rewards, next_states = trajectory
    td_errors = _subtract_group_means(rewards + values[next_states], pairs)
    returns: Floats = np.zeros(len(rows))
    is_joined = (np.diff(rows) == 1) & (next_states[:-1] != TERMINAL_STATE)
    _sum_later_errors(td_errors, is_joined, returns)
    states, blocks = pairs // action_count, np.arange(len(rows)) // CENTRING_BLOCK_CYCLES
    for centring_groups in (states, blocks, states):
        returns = _subtract_group_means(returns, centring_groups)

    pair_groups = (observation_ids[:, None] * action_count + np.arange(action_count)).ravel()
    groups, group_count = pair_groups[pairs], pair_groups.max() + 1
    counts, sums, squares = (
        np.bincount(groups, returns**power, group_count).reshape(-1, action_count)
        for power in range(3)
    )
    is_known, tries = counts >= MIN_GROUP_COUNT, np.maximum(counts, 1)
    means = sums / tries * is_known
    pooled_variances = squares.sum(axis=1, keepdims=True) / tries.sum(axis=1, keepdims=True)
    errors = np.maximum(squares / tries, pooled_variances) / tries + 1e-6
    freedom = is_known.sum() - is_known.any(axis=1).sum()
    threshold = 1.5 * freedom + SIGNIFICANCE_DEVIATIONS * math.sqrt(2 * freedom + 8)
    if (means**2 / errors).sum() <= threshold:
        return np.zeros(len(pair_groups))
    variance = np.average(np.maximum(means**2 - errors, 0)[is_known], weights=counts[is_known])
    effects = means * variance / (variance + errors)
    return np.asarray((effects - effects.max(axis=1, keepdims=True)).ravel()[pair_groups])
