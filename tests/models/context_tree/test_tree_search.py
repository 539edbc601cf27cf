"""The tree kernels against direct computations of their code lengths and routes."""

import math
from collections import Counter

import numpy as np
import pytest

from aixi.inference.dirichlet import CONCENTRATION
from aixi.models.context_tree.search import NODE_COST_NATS, find_best_split, grow_tree
from aixi.models.trees.arrays import (
    BY_ACTION,
    FEATURE,
    WIDTH,
    allocate_trees,
    list_branches,
    route_items,
)
from aixi.models.trees.regression import find_parents, fit_additive_effects, grow_forest

FEATURE_COSTS = np.linspace(1, 3, 5)


def compute_leaf_nats(symbols, frequencies):
    """Return −ln of the even mixture of a constant source and a Pólya urn."""
    log_urn, counts = 0.0, Counter()
    for index, symbol in enumerate(symbols):
        prior_count = CONCENTRATION * frequencies[symbol]
        log_urn += math.log((counts[symbol] + prior_count) / (index + CONCENTRATION))
        counts[symbol] += 1
    log_constant = math.log(frequencies[symbols[0]]) if len(counts) == 1 else -math.inf
    return math.log(2) - np.logaddexp(log_urn, log_constant)


def compute_grouped_nats(groups, symbols, frequencies):
    return sum(compute_leaf_nats(symbols[groups == g], frequencies) for g in np.unique(groups))


def walk_tree(trees, values, node=0):
    while child := dict(list_branches(trees, node)).get(values[trees.nodes[node, FEATURE]]):
        node = child
    return node


def draw_dataset(row_count):
    """Feature 1 selects among feature 3, a noisy copy of the action, and a constant."""
    rng = np.random.default_rng(row_count)
    features = rng.integers(3, size=(5, row_count), dtype=np.int32)
    actions = rng.integers(2, size=row_count, dtype=np.int32)
    noisy = np.where(rng.random(row_count) < 0.2, 3, actions)
    symbols = 1 + np.choose(features[1], [features[3], noisy, np.full(row_count, 4)])
    return features, actions, symbols.astype(np.int32)


def fit_tree(features, actions, symbols, costs=FEATURE_COSTS, capacity=200):
    trees = allocate_trees(1, capacity)
    return trees, *grow_tree(trees, np.zeros_like(actions), features, costs, actions, symbols)


@pytest.mark.parametrize("row_count", [3, 30, 400, 1000])
def test_code_length_equals_the_sum_over_tests_and_leaves(row_count):
    features, actions, symbols = draw_dataset(row_count)
    trees, nats, _ = fit_tree(features, actions, symbols)
    frequencies = np.bincount(symbols) / row_count
    expected = FEATURE_COSTS[trees.nodes[trees.nodes[:, WIDTH] > 0, FEATURE]].sum()
    leaves = np.array([walk_tree(trees, values) for values in features.T])
    for leaf in np.unique(leaves):
        rows = leaves == leaf
        pooled = compute_leaf_nats(symbols[rows], frequencies)
        by_action = compute_grouped_nats(actions[rows], symbols[rows], frequencies) + math.log(2)
        assert trees.nodes[leaf, BY_ACTION] == (by_action < pooled)
        expected += min(pooled, by_action) + NODE_COST_NATS
    assert nats == pytest.approx(expected)


def test_only_informative_and_allowed_features_are_tested():
    dataset = draw_dataset(1000)
    assert np.flatnonzero(fit_tree(*dataset)[2]).tolist() == [1, 3]
    costs = np.where(np.arange(5) == 3, np.inf, FEATURE_COSTS)
    assert np.flatnonzero(fit_tree(*dataset, costs)[2]).tolist() == [1]


def test_growth_stops_at_the_capacity():
    trees, *_ = fit_tree(*draw_dataset(1000), capacity=4)
    assert trees.used[0] == 4


def test_routing_equals_a_walk_also_for_unseen_values():
    trees, *_ = fit_tree(*draw_dataset(400))
    features = np.random.default_rng(0).integers(5, size=(5, 200), dtype=np.int32)
    actual = route_items(trees, features, np.zeros((200, 1), int))[:, 0]
    assert actual.tolist() == [walk_tree(trees, values) for values in features.T]


def test_best_split_is_the_minimum_over_features():
    features, actions, symbols = draw_dataset(400)
    frequencies = np.bincount(symbols) / len(symbols)
    expected = FEATURE_COSTS + 6 * NODE_COST_NATS
    expected += [compute_grouped_nats(2 * row + actions, symbols, frequencies) for row in features]
    actual = find_best_split(features, FEATURE_COSTS, actions, symbols)
    assert actual == pytest.approx((expected.min(), expected.argmin()))


def test_forest_leaves_separate_the_targets_and_know_their_parents():
    rng = np.random.default_rng(0)
    features = rng.integers(3, size=(4, 200), dtype=np.int32)
    targets = 2.0 * (features[1] == 1) + (features[2] == 0)
    trees = grow_forest(features, targets, np.ones(200), 2, rng)
    for leaves in route_items(trees, features, np.tile([0, 1], (200, 1))).T:
        assert all(np.ptp(targets[leaves == leaf]) == 0 for leaf in np.unique(leaves))
    parents = find_parents(trees)
    for node in range(len(parents)):
        assert all(parents[child] == node for _, child in list_branches(trees, node))


def test_additive_effects_extend_to_untried_combinations():
    codes = np.indices((2,) * 5).reshape(5, -1).T
    expected, items = codes @ [1.0, -2.0, 0.5, 0.0, 3.0], np.arange(0, 32, 3)
    actual = fit_additive_effects(codes, items, expected[items], np.full(len(items), 100.0))
    assert actual - actual.mean() == pytest.approx(expected - expected.mean(), abs=0.05)
