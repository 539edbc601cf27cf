"""The compiled sparse belief update. It is separate so that ``belief`` imports without Numba."""

import numpy as np

from aixi.core.arrays import Floats, Ints
from aixi.jit.decorators import kernel


@kernel
def compute_successor_arrays(
    table: tuple[Ints, Ints, Ints, Floats],
    sizes: tuple[int, int, int],
    prior_states: Ints,
    prior_weights: Floats,
    first_action: int,
    stop_action: int,
) -> tuple[Ints, Ints, Floats, Ints, Ints, Floats]:
    """Apply Bayes' rule for every percept of each action in [first_action, stop_action).

    Args:
        table: ``POMDP.arrays``.
        sizes: ``POMDP.sizes``.
        prior_states: The support of the belief, shape [support_size].
        prior_weights: The probability of each of those states, shape [support_size].

    Returns:
        The fields of ``Successors``.
    """
    row_starts, next_states, outcome_percepts, probabilities = table
    state_count, action_count, percept_count = sizes
    capacity = 0
    for state in prior_states:
        capacity += (
            row_starts[state * action_count + stop_action]
            - row_starts[state * action_count + first_action]
        )
    max_children = min(capacity, percept_count * (stop_action - first_action))
    first_child = np.empty(stop_action - first_action + 1, np.int64)
    percept_indices = np.empty(max_children, np.int64)
    child_probabilities = np.empty(max_children, np.float64)
    starts = np.empty(max_children + 1, np.int64)
    states, weights = np.empty(capacity, np.uint32), np.empty(capacity, np.float64)
    # The outcomes of each percept form a linked list, in which link 0 is the terminator.
    list_heads, next_links = np.zeros(percept_count, np.int64), np.empty(capacity + 1, np.int64)
    targets, masses = np.empty(capacity + 1, np.uint32), np.empty(capacity + 1, np.float64)
    joint = np.zeros(state_count, np.float64)
    child_count = entry_count = first_child[0] = starts[0] = 0
    for action in range(first_action, stop_action):
        link_count = 0
        for index in range(len(prior_states)):
            row = prior_states[index] * action_count + action
            for outcome in range(row_starts[row], row_starts[row + 1]):
                mass = prior_weights[index] * probabilities[outcome]
                percept_index = outcome_percepts[outcome]
                if mass > 0:
                    if list_heads[percept_index] == 0:
                        percept_indices[child_count] = percept_index
                        child_count += 1
                    link_count += 1
                    targets[link_count], masses[link_count] = next_states[outcome], mass
                    next_links[link_count] = list_heads[percept_index]
                    list_heads[percept_index] = link_count
        for child in range(first_child[action - first_action], child_count):
            link, total = list_heads[percept_indices[child]], 0.0
            list_heads[percept_indices[child]] = 0
            while link:
                if joint[targets[link]] == 0:
                    states[entry_count] = targets[link]
                    entry_count += 1
                joint[targets[link]] += masses[link]
                total += masses[link]
                link = next_links[link]
            for index in range(starts[child], entry_count):
                weights[index], joint[states[index]] = joint[states[index]] / total, 0.0
            child_probabilities[child], starts[child + 1] = total, entry_count
        first_child[action - first_action + 1] = child_count
    return (
        first_child,
        percept_indices[:child_count],
        child_probabilities[:child_count],
        starts[: child_count + 1],
        states[:entry_count],
        weights[:entry_count],
    )
