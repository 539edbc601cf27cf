"""Bellman's equation over a search graph, from the last cycle back to the first."""

import numpy as np

from aixi.core.arrays import Floats, Ints
from aixi.jit.decorators import inline, kernel

NO_CHILD = -1
"""The child of a branch that ends the episode or the look-ahead."""

type Links = tuple[Ints, Ints, Ints, Ints, Floats, Floats]
"""``first_choice``, ``actions``, ``first_branch``, ``children``, ``probabilities``, ``utilities``.

Two nested CSR layouts: the choices (legal actions) of node n are ``first_choice[n]`` up to
``first_choice[n + 1]``, and ``first_branch`` indexes the branches of a choice. Node 0 is the root.
"""


@inline
def _compute_choice_value(
    links: Links, choice: int, weight: float, state_values: Floats, next_offset: int
) -> float:
    """Q = Σₓ ρ(x)·[γₖ·u(x) + V(child)], with V(child) = ``state_values[next_offset + child]``."""
    _, _, first_branch, children, probabilities, utilities = links
    value = 0.0
    for branch in range(first_branch[choice], first_branch[choice + 1]):
        index = next_offset + children[branch]
        has_value = children[branch] != NO_CHILD and index < len(state_values)
        next_value = state_values[index] if has_value else 0.0
        value += probabilities[branch] * (weight * utilities[branch] + next_value)
    return value


@kernel
def compute_action_values(
    links: Links,
    node: int,
    weight: float,
    state_values: Floats,
    next_offset: int,
    action_count: int,
) -> tuple[Floats, bool]:
    """Return Q at ``node`` ([action_count], −∞ if illegal) and whether each legal Q is finite."""
    first_choice, actions = links[0], links[1]
    values, all_finite = np.empty(action_count), True
    for action in range(action_count):
        values[action] = -np.inf
    for choice in range(first_choice[node], first_choice[node + 1]):
        value = _compute_choice_value(links, choice, weight, state_values, next_offset)
        values[actions[choice]] = value
        all_finite &= -np.inf < value < np.inf
    return values, all_finite


@kernel
def run_backward_induction(
    links: Links, weights: Floats, max_backups: int
) -> tuple[Floats, Ints, int]:
    """Compute the value of each node at each depth k ≥ 1 at which it can occur.

    Args:
        links: The search graph.
        weights: The discount weights γₖ, shape [depth].
        max_backups: The limit on branch evaluations.

    Returns:
        ``state_values`` and ``offsets``, with Vₖ(node n) = ``state_values[offsets[k] + n]``,
        and the backup count. A count over ``max_backups`` is extrapolated, and has no values.
    """
    first_choice, _, first_branch, children, _, _ = links
    depth_count = len(weights)
    # The nodes that occur at depth k lie from lows[k] up to highs[k].
    lows, highs = np.empty(depth_count, np.int64), np.empty(depth_count, np.int64)
    offsets = np.empty(depth_count + 1, np.int64)
    lows[0], highs[0], offsets[0], size, backup_count = 0, 1, 0, 0, 0
    for depth in range(1, depth_count):
        first = first_branch[first_choice[lows[depth - 1]]]
        stop = first_branch[first_choice[highs[depth - 1]]]
        backup_count += stop - first
        if backup_count > max_backups:
            return np.empty(0), offsets, backup_count + (stop - first) * (depth_count - depth)
        low, high = len(first_choice), 0
        for branch in range(first, stop):
            if children[branch] != NO_CHILD:
                low, high = min(low, children[branch]), max(high, children[branch] + 1)
        lows[depth], highs[depth] = min(low, high), high
        offsets[depth] = size - lows[depth]
        size += high - lows[depth]
    offsets[depth_count] = size  # Out of range, so the value past the horizon is 0.
    state_values = np.empty(size)
    for depth in range(depth_count - 1, 0, -1):
        weight, next_offset = weights[depth], offsets[depth + 1]
        for node in range(lows[depth], highs[depth]):
            max_value = -np.inf if first_choice[node] < first_choice[node + 1] else 0.0
            for choice in range(first_choice[node], first_choice[node + 1]):
                value = _compute_choice_value(links, choice, weight, state_values, next_offset)
                if value > max_value or value != value:  # A NaN must reach the root.
                    max_value = value
            state_values[offsets[depth] + node] = max_value
    return state_values, offsets, backup_count
