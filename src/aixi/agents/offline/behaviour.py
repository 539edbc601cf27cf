"""The rule that the log's authors followed, estimated as a decision tree of action counts."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from aixi.core.arrays import Bools, Floats, Ints
from aixi.models.offline.decision_tree import DecisionTree, TreeSearch
from aixi.models.offline.feature_spec import FeatureSpec

MAX_SEARCH_ROWS = 30_000
SITUATION_PRIOR_ROWS = 0.5
"""The weight of a situation's action frequencies in each of its cells."""


class Behaviour(NamedTuple):
    """A leaf of ``tree`` is a *situation*: states in which the log's authors acted alike.

    A *cell* is a situation with one value of each of some discrete features. An action that is safe
    in one cell may lead anywhere from another, as in a maze, so support is also counted by cell.
    """

    tree: DecisionTree
    counts: Ints
    """How often each action was logged in each situation, shape [leaf_count, action_count]."""
    nats: float
    """The code length of the logged actions and of the tree."""
    cell_features: list[int]
    cell_counts: dict[tuple[float, ...], Ints]
    """By (situation, value of each of ``cell_features``), shape [action_count]."""

    def count_actions(self, features: Floats) -> tuple[int, Ints, Ints]:
        """Return a state's situation, and the action counts in it and in the state's cell."""
        situation = self.tree.find_leaf(features)
        counts, cell = self.counts[situation], (situation, *features[self.cell_features].tolist())
        return (
            situation,
            counts,
            self.cell_counts.get(cell, 0 * counts) if self.cell_features else counts,
        )


def estimate_probabilities(counts: Ints, cell_counts: Ints) -> Floats:
    """Return the logged action probabilities, along the last axis."""
    weights = cell_counts + SITUATION_PRIOR_ROWS * counts / counts.sum(axis=-1, keepdims=True)
    return np.asarray(weights / weights.sum(axis=-1, keepdims=True))


def find_supported_actions(counts: Ints, cell_counts: Ints, min_support: int) -> Bools:
    return np.asarray((counts >= min_support) & (cell_counts > 0))


def fit_behaviour(
    features: Floats, specs: Sequence[FeatureSpec], actions: Ints, action_count: int
) -> Behaviour:
    """Return a tree that greedily minimises the code length of the logged actions."""
    stride = math.ceil(len(actions) / MAX_SEARCH_ROWS)
    rows = np.random.default_rng(0).permutation(len(actions))[::stride]
    indicators = np.eye(action_count, dtype=np.int32)[actions[rows]]
    # The log evidence of counts under a symmetric Dirichlet prior of total mass 1, by table.
    sizes = np.arange(len(actions) + 1)
    count_terms = gammaln(sizes + 1 / action_count) - gammaln(1 / action_count)
    total_terms = gammaln(sizes + 1)

    def compute_evidence(counts: Ints) -> Floats:
        return np.asarray(count_terms[counts].sum(axis=-1) - total_terms[counts.sum(axis=-1)])

    split_cost = math.log(2 * len(specs)) + math.log(len(rows)) / 2
    tree = TreeSearch(
        features[rows],
        dict(enumerate(specs)),
        indicators,
        compute_evidence,
        split_cost / 2,
        lambda leaf_rows: float(compute_evidence(indicators[leaf_rows].sum(axis=0))),
        split_cost,
    ).build_tree()
    counts = np.zeros((tree.leaf_count, action_count), int)
    np.add.at(counts, (tree.find_leaves(features), actions), 1)
    nats = float(split_cost * (tree.leaf_count - 1) - compute_evidence(counts).sum())
    return Behaviour(tree, counts, nats, [], {})
