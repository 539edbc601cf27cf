"""Forests of deep random trees, for structure that no short hypothesis captures."""

import numpy as np

from aixi.core.arrays import Bools, Floats, Ints
from aixi.jit.decorators import inline, kernel
from aixi.models.supervised.family import normalize_rows, tabulate_n_log_n
from aixi.models.supervised.packed_trees import LEAF, pack_trees

TRAINING_FRACTION = 0.8
"""Each tree is trained on this fraction of the rows, and is evaluated on the rest."""
MAX_SPLIT_ROWS = 500
"""A split in a large node is chosen on this many of its rows."""


@inline
def _passes_test(value: float, threshold: float, is_text: bool) -> bool:
    return value == threshold if is_text else value > threshold


@kernel
def _grow_tree(
    by_column: Floats,
    is_text: Bools,
    column_pool: Ints,
    candidate_count: int,
    labels: Ints,
    rows: Ints,
    entropy_terms: Floats,
    counts: Ints,
    spans: Ints,
    rng: np.random.Generator,
    nodes: Ints,
    thresholds: Floats,
    importance: Floats,
) -> int:
    """Grow a tree and return its node count. Each split is the best of ``candidate_count``.

    A candidate's threshold is sampled between the values of two rows. A row of ``nodes`` is
    (column, first child), or (LEAF, the class of a random row of the leaf).
    """
    spans[0, 0], spans[0, 1] = 0, len(rows)
    node, count = 0, 1
    while node < count:
        start, size = spans[node, 0], spans[node, 1] - spans[node, 0]
        node_rows = rows[start : start + size]
        for label in range(counts.shape[1]):
            counts[0, label] = 0
        scored = 0  # The rows are in random order, so the first of them are a random sample.
        while scored < size and (
            scored < MAX_SPLIT_ROWS or counts[0, labels[node_rows[0]]] == scored
        ):
            counts[0, labels[node_rows[scored]]] += 1
            scored += 1
        parent_entropy = entropy_terms[scored]
        for label in range(counts.shape[1]):
            parent_entropy -= entropy_terms[counts[0, label]]
        best, best_column, tried = np.inf, LEAF, 0
        for _ in range(4 * candidate_count + 2 * len(column_pool) if parent_entropy > 1e-9 else 0):
            column = column_pool[int(rng.random() * len(column_pool))]
            values, text = by_column[column], is_text[column]
            threshold, index = values[node_rows[int(rng.random() * size)]], int(rng.random() * size)
            for _ in range(size):
                if values[node_rows[index]] != threshold:
                    break
                index = index + 1 if index + 1 < size else 0
            if values[node_rows[index]] == threshold:
                continue
            if not text:
                threshold += (values[node_rows[index]] - threshold) * rng.random()
            for label in range(counts.shape[1]):
                counts[1, label] = 0
            for row in node_rows[:scored]:
                counts[1, labels[row]] += _passes_test(values[row], threshold, text)
            entropy, passing = 0.0, 0
            for label in range(counts.shape[1]):
                true_count = counts[1, label]
                entropy -= entropy_terms[true_count] + entropy_terms[counts[0, label] - true_count]
                passing += true_count
            entropy += entropy_terms[passing] + entropy_terms[scored - passing]
            if 0 < passing < scored and entropy < best:
                best, best_column, thresholds[node] = entropy, column, threshold
            tried += 1
            if tried == candidate_count:
                break
        nodes[node, 0], nodes[node, 1] = best_column, labels[node_rows[int(rng.random() * size)]]
        if best_column != LEAF:
            importance[best_column] += (parent_entropy - best) * size / scored
            failing = 0
            for index in range(size):
                if not _passes_test(
                    by_column[best_column, node_rows[index]], thresholds[node], is_text[best_column]
                ):
                    node_rows[index], node_rows[failing] = node_rows[failing], node_rows[index]
                    failing += 1
            nodes[node, 1] = count
            spans[count, 0], spans[count, 1] = start, start + failing
            spans[count + 1, 0], spans[count + 1, 1] = start + failing, start + size
            count += 2
        node += 1
    return count


class Forest:
    """Extremely randomised trees, each trained on a subsample of the rows.

    Attributes:
        held_out: Out-of-bag class probabilities, shape [row_count, class_count].
        importance: Total entropy reduction by column, shape [column_count].
    """

    def __init__(
        self,
        values: Floats,
        is_text: Bools,
        column_pool: Ints,
        labels: Ints,
        candidate_count: int,
        tree_count: int,
        rng: np.random.Generator,
    ) -> None:
        row_count, self.class_count = len(labels), int(labels.max()) + 1
        training_count = max(int(TRAINING_FRACTION * row_count), 1)
        data = (np.ascontiguousarray(values.T), is_text, column_pool, candidate_count, labels)
        scratch = (
            tabulate_n_log_n(row_count),
            np.zeros((2, self.class_count), np.int64),
            np.zeros((2 * training_count, 2), np.int64),
        )
        nodes = np.zeros((2 * training_count, 2), np.int32)
        thresholds = np.zeros(2 * training_count)
        self.importance = np.zeros(values.shape[1])
        trees, held_out_rows = [], []
        votes = np.zeros((row_count, self.class_count))
        for _ in range(tree_count):
            rows = rng.permutation(row_count)
            node_count = _grow_tree(
                *data, rows[:training_count], *scratch, rng, nodes, thresholds, self.importance
            )
            trees.append((nodes[:node_count].copy(), thresholds[:node_count].copy()))
            held_out_rows.append(rows[training_count:].copy())
        self.trees = pack_trees(trees, is_text)
        for index, rows in enumerate(held_out_rows):
            tree = self.trees._replace(offsets=self.trees.offsets[index : index + 2])
            votes[rows] += tree.count_votes(values[rows], self.class_count)
        self.held_out = _smooth_votes(votes)

    def predict_probabilities(self, values: Floats) -> Floats:
        return _smooth_votes(self.trees.count_votes(values, self.class_count))


def _smooth_votes(votes: Floats) -> Floats:
    return normalize_rows(votes + 0.5 / votes.shape[1])
