"""Decision trees, averaged as context-tree weighting averages suffix trees.

P(node) = ½·P(labels | leaf) + ½·Σₜ 2^−bits(t)·P(yes)·P(no). Each node tries its most promising
tests, so one pass sums exactly over every tree that can be put together from them.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from aixi.core.arrays import Floats, Ints
from aixi.jit.decorators import kernel
from aixi.models.supervised.bitsets import Bitsets, count_intersection, unpack_bits
from aixi.models.supervised.conditions import Conditions, Operator
from aixi.models.supervised.family import EncodedRows, TrainingSet, find_unique_rows, normalize_rows
from aixi.models.supervised.rounding import round_bits, round_probabilities

MAX_DEPTH = 12
MAX_WIDTH = 24
PURE_PRIOR = 0.5
MIN_BRANCH_WEIGHT = 1e-3
"""Branches with less posterior weight than this are dropped before predicting."""


class Level(NamedTuple):
    """The nodes at one depth, and the splits that lead from them to the nodes at the next."""

    leaves: Floats
    """For each node: the posterior probability that it is a leaf, times its prediction."""
    parents: Ints
    tests: Ints
    children: Ints
    probabilities: Floats


@kernel
def _find_best_tests(
    nodes: Bitsets,
    counts: Ints,
    truth: Bitsets,
    class_masks: Bitsets,
    literal_bits: Floats,
    groups: Ints,
    log_rising: Floats,
    cells: Bitsets,
    scores: Floats,
    tests: Ints,
) -> None:
    """For each node and group of tests, the test whose two leaves code the labels best."""
    for node in range(len(nodes)):
        size = 0
        for label in range(len(class_masks)):
            size += counts[node, label]
            for word in range(nodes.shape[1]):
                cells[label, word] = nodes[node, word] & class_masks[label, word]
        for test in range(len(groups)):
            bits, passing = literal_bits[2 * test], 0
            for label in range(len(class_masks)):
                if counts[node, label]:
                    yes = count_intersection(cells, label, truth, 2 * test)
                    bits -= log_rising[0, yes] + log_rising[0, counts[node, label] - yes]
                    passing += yes
            bits += log_rising[1, passing] + log_rising[1, size - passing]
            if 0 < passing < size and bits < scores[node, groups[test]]:
                scores[node, groups[test]], tests[node, groups[test]] = bits, test


class _LeafModel:
    """The leaf prior: a single class with probability ½, else Dirichlet(1/class_count)."""

    def __init__(self, sample: TrainingSet) -> None:
        self.alpha = 1 / sample.class_count
        factors = np.log2(np.arange(sample.row_count) + np.array([[self.alpha], [1.0]]))
        self.log_rising = np.hstack([np.zeros((2, 1)), round_bits(factors).cumsum(axis=1)])

    def compute_dirichlet_bits(self, counts: Ints) -> Floats:
        return np.asarray(
            self.log_rising[1, counts.sum(axis=1)] - self.log_rising[0, counts].sum(axis=1)
        )

    def fit_leaves(self, counts: Ints) -> tuple[Floats, Floats]:
        """Return each leaf's code length, shape [leaf_count], and its class probabilities."""
        sizes = counts.sum(axis=1, keepdims=True)
        mixed = self.compute_dirichlet_bits(counts) - math.log2(1 - PURE_PRIOR)
        pure = np.where(counts.max(1) == sizes[:, 0], -math.log2(PURE_PRIOR * self.alpha), np.inf)
        bits = -np.logaddexp2(-mixed, -pure)
        dirichlet_weight = np.exp2(bits - mixed)[:, None]
        dirichlet_term = dirichlet_weight * (counts + self.alpha) / (sizes + 1)
        return bits, dirichlet_term + (1 - dirichlet_weight) * counts / sizes


class Trees:
    name = "trees"

    def __init__(self, sample: TrainingSet, effort: float) -> None:
        leaf, test_bits = _LeafModel(sample), sample.conditions.bits[::2] - 1
        self.levels: list[Level] = []
        subtree_bits: Floats = np.zeros(0)
        for counts, parents, tests, children in reversed(_expand_tree(sample, leaf, effort)):
            leaf_bits, predictions = leaf.fit_leaves(counts)
            splits = 1 + test_bits[tests] + subtree_bits[children].sum(axis=1)
            total = -1 - leaf_bits
            np.logaddexp2.at(total, parents, -splits)
            leaves = np.exp2(-1 - leaf_bits - total)[:, None] * predictions
            probabilities = np.exp2(-splits - total[parents])
            self.levels.insert(0, Level(leaves, parents, tests, children, probabilities))
            subtree_bits = -total
        self.bits = float(subtree_bits[0])
        self._prune_branches()

    @property
    def used_literals(self) -> Ints:
        return np.concatenate([2 * level.tests for level in self.levels])

    def _prune_branches(self) -> None:
        retained, weights = np.zeros(1, np.int64), np.ones(1)
        for depth, level in enumerate(self.levels):
            new_indices = np.full(len(level.leaves), -1)
            new_indices[retained] = np.arange(len(retained))
            parents = new_indices[level.parents]
            masses = np.append(weights, 0.0)[parents] * level.probabilities
            is_kept = masses > MIN_BRANCH_WEIGHT
            leaves = level.leaves[retained]
            retained, children = np.unique(level.children[is_kept], return_inverse=True)
            children = children.reshape(-1, 2)
            weights = np.bincount(children.ravel(), np.repeat(masses[is_kept], 2)).astype(float)
            self.levels[depth] = Level(
                leaves,
                parents[is_kept],
                level.tests[is_kept],
                children,
                level.probabilities[is_kept],
            )

    def predict_probabilities(self, rows: EncodedRows) -> Floats:
        count = len(rows.values)
        result = np.full((count, self.levels[0].leaves.shape[1]), 1e-12)
        arriving = np.ones((1, count))
        for level in self.levels:
            result += arriving.T @ level.leaves
            masses = arriving[level.parents] * level.probabilities[:, None]
            passing = masses * unpack_bits(rows.truth[2 * level.tests], count)
            arriving = np.zeros((level.children.max(initial=-1) + 1, count))
            for (yes, no), mass, passed in zip(level.children, masses, passing, strict=True):
                arriving[yes] += passed
                arriving[no] += mass - passed
        return normalize_rows(result)

    def describe_best(self, conditions: Conditions, classes: Sequence[str]) -> str:
        def format_subtree(depth: int, node: int) -> str:
            level = self.levels[depth]
            splits = np.flatnonzero(level.parents == node)
            if level.leaves[node].sum() >= level.probabilities[splits].sum() or not len(splits):
                return classes[int(round_probabilities(level.leaves[node]).argmax())]
            best = splits[round_probabilities(level.probabilities[splits]).argmax()]
            yes, no = (format_subtree(depth + 1, child) for child in level.children[best])
            text = f"if {conditions.format_literal(2 * level.tests[best])} then {yes} else {no}"
            return yes if yes == no else f"({text})" if depth else text

        text = format_subtree(0, 0)
        return f"always {text}" if text in classes else text


def _expand_tree(
    sample: TrainingSet, leaf: _LeafModel, effort: float
) -> list[tuple[Ints, Ints, Ints, Ints]]:
    """Return, by depth, the nodes' class counts and each split's parent, test and children."""
    conditions = sample.conditions
    # The thresholds on one column are highly correlated, so only the best one is a candidate.
    keys = [
        -1 - t.column if t.kind is Operator.ABOVE else i for i, t in enumerate(conditions.tests)
    ]
    kinds, groups = np.unique(keys, return_inverse=True)
    node_cost = (len(groups) + 1) * sample.class_count * (sample.word_count + 3)
    node_budget = int(
        np.clip(effort * min(4e4 * sample.row_count, 8e7) / node_cost, 8, 4000 * effort + 8)
    )
    data = (sample.truth, sample.class_masks, conditions.bits, groups, leaf.log_rising)
    cells = np.zeros_like(sample.class_masks)
    nodes = sample.truth[[conditions.always]]
    levels: list[tuple[Ints, Ints, Ints, Ints]] = []
    for depth in range(MAX_DEPTH + 1):
        counts = np.stack(
            [np.bitwise_count(nodes & rows).sum(1, dtype=np.int64) for rows in sample.class_masks],
            1,
        )
        mixed = np.flatnonzero((counts.max(axis=1) < counts.sum(axis=1)) & (depth < MAX_DEPTH))
        scores = np.full((len(mixed), len(kinds)), np.inf)
        best = np.zeros(scores.shape, np.int64)
        _find_best_tests(nodes[mixed], counts[mixed], *data, cells, scores, best)
        split_budget = node_budget / (2 * max(len(mixed), 1))
        width = int(np.clip(math.sqrt(split_budget) if depth == 0 else split_budget, 1, MAX_WIDTH))
        ranked = np.argsort(scores, axis=1, kind="stable")[:, :width]
        # Near the root a test may help only with its descendants, as in a multiplexer.
        slack_bits = 1e9 if depth < 3 else 4.0
        max_bits = leaf.compute_dirichlet_bits(counts[mixed])[:, None] + slack_bits
        node, rank = np.nonzero(np.take_along_axis(scores, ranked, axis=1) < max_bits)
        parents, tests = mixed[node], best[node, ranked[node, rank]]
        halves = nodes[parents, None] & sample.truth[2 * tests[:, None] + np.arange(2)]
        halves = halves.reshape(-1, sample.word_count)
        distinct, children = find_unique_rows(halves)
        levels.append((counts, parents, tests, children.reshape(-1, 2)))
        nodes = halves[distinct]
        if not len(nodes):
            break
    return levels
