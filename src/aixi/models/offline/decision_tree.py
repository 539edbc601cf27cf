"""Binary decision trees with exact thresholds, grown greedily and pruned by a cost per split."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from aixi.core.arrays import Floats, Ints
from aixi.models.offline.feature_spec import FeatureSpec

MAX_DEPTH = 100


class Split(NamedTuple):
    """The test ``feature == threshold`` or ``feature <= threshold``."""

    feature: int
    threshold: float
    is_equality: bool

    def test_values(self, values: Floats) -> np.ndarray:
        return np.asarray(
            values == self.threshold if self.is_equality else values <= self.threshold
        )


type Path = list[tuple[Split, bool]]
"""The tests from the root to a leaf, each with its outcome."""


class DecisionTree:
    """Nodes in preorder. Leaves are numbered from 0 in that order.

    Attributes:
        splits: The test of each node, or None for a leaf. The next node follows if it holds.
        links: For a test, the node that follows if it fails. For a leaf, its number.
    """

    def __init__(self, splits: Sequence[Split | None] = (None,)) -> None:
        self.splits, self.links = list(splits), [0] * len(splits)
        self.leaf_count = 0
        open_nodes: list[int] = []
        for node, split in enumerate(splits):
            if split is not None:
                open_nodes.append(node)
                continue
            self.links[node], self.leaf_count = self.leaf_count, self.leaf_count + 1
            if open_nodes:
                self.links[open_nodes.pop()] = node + 1

    @property
    def used_features(self) -> set[int]:
        return {split.feature for split in self.splits if split is not None}

    def find_leaf(self, features: Floats) -> int:
        node = 0
        while (split := self.splits[node]) is not None:
            node = node + 1 if split.test_values(features[split.feature]) else self.links[node]
        return self.links[node]

    def find_leaves(self, features: Floats) -> Ints:
        """Return the leaf of each row of ``features``, shape [row_count]."""
        leaves = np.zeros(len(features), int)
        rows_by_node = {0: np.arange(len(features))}
        for node, split in enumerate(self.splits):
            rows = rows_by_node.pop(node)
            if split is None:
                leaves[rows] = self.links[node]
            else:
                holds = split.test_values(features[rows, split.feature])
                rows_by_node[node + 1], rows_by_node[self.links[node]] = rows[holds], rows[~holds]
        return leaves

    def iterate_paths(self, node: int = 0) -> Iterator[Path]:
        """Yield the path to each leaf, in the order of their numbers."""
        if (split := self.splits[node]) is None:
            yield []
            return
        for child, holds in ((node + 1, True), (self.links[node], False)):
            for path in self.iterate_paths(child):
                yield [(split, holds), *path]


@dataclass(frozen=True)
class TreeSearch:
    """Grows a tree by one score, and prunes it by another.

    Attributes:
        features: Shape [row_count, feature_count].
        specs: The features that may be tested, by column.
        statistics: Additive statistics of each row, shape [row_count, width].
        score_sums: Maps sums of statistics, shape [n, width], to scores, shape [n].
        min_gain: A node is split while that raises its score by more than this.
        score_leaf: Maps row indices to their score as one leaf.
        split_cost: A split is kept if it raises the total of ``score_leaf`` by more than this.
    """

    features: Floats
    specs: dict[int, FeatureSpec]
    statistics: np.ndarray
    score_sums: Callable[[np.ndarray], Floats]
    min_gain: float
    score_leaf: Callable[[Ints], float]
    split_cost: float

    def build_tree(self) -> DecisionTree:
        return DecisionTree(self._build_subtree(np.arange(len(self.features)), 0)[0])

    def _build_subtree(self, rows: Ints, depth: int) -> tuple[list[Split | None], float]:
        leaf_score = self.score_leaf(rows)
        if depth < MAX_DEPTH and (split := self._find_split(rows)) is not None:
            holds = split.test_values(self.features[rows, split.feature])
            first, first_score = self._build_subtree(rows[holds], depth + 1)
            second, second_score = self._build_subtree(rows[~holds], depth + 1)
            if (score := first_score + second_score - self.split_cost) > leaf_score:
                return [split, *first, *second], score
        return [None], leaf_score

    def _find_split(self, rows: Ints) -> Split | None:
        statistics = self.statistics[rows]
        statistics = statistics[:, statistics.any(axis=0)]
        if statistics.shape[1] < 2:
            return None
        total = statistics.sum(axis=0, keepdims=True)
        best_split, best_score = None, float(self.score_sums(total)[0]) + self.min_gain
        for feature, spec in self.specs.items():
            order = np.argsort(self.features[rows, feature])
            values = self.features[rows[order], feature]
            starts = np.flatnonzero(np.diff(values, prepend=-np.inf))
            if len(starts) < 2:
                continue
            sums, values = (
                np.add.reduceat(statistics[order], starts, dtype=total.dtype),
                values[starts],
            )
            for is_equality in [False] * spec.is_ordered + [True] * spec.is_symbolic:
                part = sums if is_equality else sums.cumsum(axis=0)[:-1]
                scores = self.score_sums(part) + self.score_sums(total - part)
                # Of equal splits, the one on the earlier and so simpler feature is kept.
                if scores[index := int(scores.argmax())] > best_score + 1e-9 * abs(best_score):
                    threshold = (
                        values[index] if is_equality else _round_between(*values[index : index + 2])
                    )
                    best_split = Split(feature, float(threshold), is_equality)
                    best_score = scores[index]
        return best_split


def _round_between(low: float, high: float) -> float:
    """Return a number with few digits in [``low``, ``high``), near the middle."""
    middle = (low + high) / 2
    if low % 1 == high % 1 == 0:
        return float(np.floor(middle)) if middle < high else low
    candidates = (float(f"{middle:.{digit_count}g}") for digit_count in range(1, 17))
    return next((number for number in candidates if low <= number < high), low)
