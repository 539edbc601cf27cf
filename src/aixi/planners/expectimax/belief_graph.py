"""Compiled construction of the search graph for a model with a tabular POMDP."""

import numpy as np

from aixi.core.arrays import Bools, Floats, Ints
from aixi.core.errors import InputError
from aixi.inference.belief import BELIEF_KEY_DECIMALS, Belief, Rules
from aixi.inference.sparse_kernel import compute_successor_arrays
from aixi.jit.decorators import inline, kernel
from aixi.jit.splitmix import GOLDEN_GAMMA, mix_hash
from aixi.planners.expectimax.backward_induction import NO_CHILD, Links
from aixi.planners.expectimax.search_graph import Graph
from aixi.planners.expectimax.search_size import make_search_limit_error

WEIGHTS_PER_BRANCH, PRODUCTS_PER_BRANCH = 25, 500
"""Limits as multiples of ``max_branches``: stored probabilities, which bound memory, and
multiplications, which bound SIGINT latency.
"""
_COMPLETE, _BRANCHES, _WEIGHTS, _PRODUCTS = range(4)
_LIMITS = frozendict({
    _BRANCHES: ("branches", 1),
    _WEIGHTS: ("stored probabilities", WEIGHTS_PER_BRANCH),
    _PRODUCTS: ("multiplications", PRODUCTS_PER_BRANCH),
})  # fmt: skip


def build_belief_graph(
    rules: Rules, belief: Belief, legal: Bools, depth: int, max_branches: int
) -> Graph:
    """Build the graph that ``build_search_graph`` would, with one node for each distinct belief.

    Raises:
        InputError: If ``legal`` does not have shape [action_count].
        LimitError: If the graph exceeds ``max_branches`` or a limit derived from it.
    """
    table, sizes, masks, terminal, rewards, percepts = rules
    if len(legal) != sizes[1]:
        raise InputError(f"the mask has {len(legal)} flags, but the model has {sizes[1]} actions")
    links, percept_indices, exceeded_limit, size, levels = _expand_beliefs(
        table, sizes, masks, terminal, rewards, *belief, legal, depth, max_branches
    )
    if exceeded_limit != _COMPLETE:
        unit, multiplier = _LIMITS[exceeded_limit]
        required_size = f"{size:,} {unit} or more for its first {levels:,} cycles alone"
        raise make_search_limit_error(depth, required_size, multiplier * max_branches)
    return Graph(links, len(legal), depth, percepts, percept_indices)


@inline
def _hash_belief(states: Ints, weights: Floats, first: int, stop: int) -> int:
    """Return an order-independent 64-bit hash of a belief's states and rounded weights."""
    key = np.uint64(0)
    for index in range(first, stop):
        word = np.uint64(weights[index] * 10.0**BELIEF_KEY_DECIMALS + 0.5)
        key += mix_hash(word + np.uint64(states[index]) * GOLDEN_GAMMA + np.uint64(1))
    return key  # type: ignore[return-value]


@inline
def _is_action_legal(masks: Bools, states: Ints, action: int) -> bool:
    for state in states:  # noqa: SIM110  Numba compiles no generator.
        if masks[state, action]:
            return True
    return False


@kernel
def _expand_beliefs(
    table: tuple[Ints, Ints, Ints, Floats],
    sizes: tuple[int, int, int],
    masks: Bools,
    terminal: Bools,
    rewards: Floats,
    root_states: Ints,
    root_weights: Floats,
    legal: Bools,
    depth: int,
    max_branches: int,
) -> tuple[Links, Ints, int, int, int]:
    """Return links, percept indices, and the exceeded limit (if any) with its size and depth."""
    row_starts, action_count, beliefs = table[0], sizes[1], [(root_states, root_weights)]
    nodes = {_hash_belief(root_states, root_weights, 0, len(root_states)): len(beliefs) - 1}
    for action in range(action_count):
        if legal[action] != _is_action_legal(masks, root_states, action):
            nodes.clear()  # ``legal`` applies only to the root, so do not merge into it.
    first_choice, first_branch = [0], [0]
    actions, children, percept_indices = [0][:0], [0][:0], [0][:0]
    probabilities, utilities = [0.0][:0], [0.0][:0]
    node, levels, level_end = 0, 1, 1
    min_branching, stored_weights, product_count = max_branches, 0, 0
    exceeded_limit, size = _COMPLETE, 0
    while node < len(beliefs) and exceeded_limit == _COMPLETE:
        if node == level_end:
            levels, level_end = levels + 1, len(beliefs)
        prior_states, prior_weights = beliefs[node]
        first_child, child_percepts, child_probabilities, starts, states, weights = (
            compute_successor_arrays(table, sizes, prior_states, prior_weights, 0, action_count)
        )
        first_node_branch = len(children)
        for action in range(action_count):
            if not (_is_action_legal(masks, prior_states, action) if node else legal[action]):
                continue
            for child in range(first_child[action], first_child[action + 1]):
                child_node, first, stop = NO_CHILD, starts[child], starts[child + 1]
                if levels < depth and not terminal[child_percepts[child]]:
                    key = _hash_belief(states, weights, first, stop)
                    child_node = nodes.setdefault(key, len(beliefs))
                if child_node == len(beliefs):
                    beliefs.append((states[first:stop].copy(), weights[first:stop].copy()))
                    stored_weights += stop - first
                children.append(child_node)
                percept_indices.append(child_percepts[child])
                probabilities.append(child_probabilities[child])
                utilities.append(rewards[child_percepts[child]])
            actions.append(action)
            first_branch.append(len(children))
        first_choice.append(len(actions))
        for state in prior_states:
            first_row = state * action_count
            product_count += row_starts[first_row + action_count] - row_starts[first_row]
        node, min_branching = node + 1, min(min_branching, len(children) - first_node_branch)
        # Assume that each unexpanded belief has the minimum branching factor so far.
        projected_branches = len(children) + min_branching * (len(beliefs) - node)
        if projected_branches > max_branches:
            exceeded_limit, size = _BRANCHES, projected_branches
        elif stored_weights > WEIGHTS_PER_BRANCH * max_branches:
            exceeded_limit, size = _WEIGHTS, stored_weights
        elif product_count > PRODUCTS_PER_BRANCH * max_branches:
            exceeded_limit, size = _PRODUCTS, product_count
    links = (
        np.array(first_choice),
        np.array(actions),
        np.array(first_branch),
        np.array(children),
        np.array(probabilities),
        np.array(utilities),
    )
    levels += len(beliefs) > level_end
    return links, np.array(percept_indices), exceeded_limit, size, levels
