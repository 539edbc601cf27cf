"""The choices that a search makes at one belief, from the bounds of its children."""

import numpy as np

from aixi.core.arrays import Bools, Floats, Ints
from aixi.jit.decorators import inline, kernel


@inline
def find_argmax(values: Floats) -> int:
    """``np.argmax`` as a loop, which compiles faster."""
    best = 0
    for index in range(len(values)):
        if values[index] > values[best]:
            best = index
    return best


@kernel
def mask_candidate_actions(action_uppers: Floats, lower: float) -> tuple[Bools, float]:
    """Return the actions that can be optimal at a belief worth ``lower``, and its upper bound."""
    upper, mask = action_uppers[find_argmax(action_uppers)], np.empty(len(action_uppers), np.bool_)
    for action in range(len(mask)):
        mask[action] = action_uppers[action] >= min(lower, upper)
    return mask, upper


@kernel
def find_best_action(
    rewards: Floats, discount: float, first_child: Ints, probabilities: Floats, values: Floats
) -> tuple[int, float]:
    """Return the action that maximises R(b, a) + γ·Σ P(x | b, a)·V(b′), and that maximum."""
    best_action, best_value = 0, -np.inf
    for action in range(len(rewards)):
        next_value = 0.0
        for child in range(first_child[action], first_child[action + 1]):
            next_value += probabilities[child] * values[child]
        # An action whose children have no bound yet is worth −∞, or NaN at discount 0.
        value = rewards[action] + discount * next_value
        if value > best_value:
            best_action, best_value = action, value
    return best_action, best_value


@kernel
def draw_child(
    action_uppers: Floats,
    first_child: Ints,
    probabilities: Floats,
    lowers: Floats,
    uppers: Floats,
    target_gap: float,
    quantile: float,
) -> int:
    """Return a child of the action of the highest upper bound, or −1 if all are within the target.

    A child's weight is its probability times its gap's excess over ``target_gap``, and ``quantile``
    in (0, 1] selects one. Drawing spreads the points better than taking the highest weight.
    """
    action = find_argmax(action_uppers)
    first, count = first_child[action], first_child[action + 1] - first_child[action]
    totals, total = np.empty(count, np.float64), 0.0
    for child in range(first, first + count):
        total += max(probabilities[child] * (uppers[child] - lowers[child] - target_gap), 0.0)
        totals[child - first] = total
    for index in range(count):
        if totals[index] > 0 and totals[index] >= quantile * total:
            return int(first + index)
    return -1
