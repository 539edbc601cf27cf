"""Decision trees in flat arrays, for fast prediction."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from aixi.core.arrays import Bools, Floats, Ints
from aixi.jit.decorators import inline, kernel

LEAF = -1
ROW_BLOCK_SIZE = 256
"""Rows pass through the trees in blocks that fit in the processor's cache."""
MAX_SWEPT_NODES = 64
"""Up to this size, testing every node on every row with SIMD beats descending the tree."""


@inline
def _sweep_nodes(
    first: int, end: int, links: Ints, intervals: Floats, values: Floats, states: Ints
) -> None:
    """Visit each node in order, and move the rows that are at it to its children."""
    for node in range(first, end):
        column, child = links[node, 0], links[node, 1]
        low, high = intervals[node, 0], intervals[node, 1]
        if child != node:
            for row in range(values.shape[1]):
                is_inside = (values[column, row] > low) & (values[column, row] <= high)
                is_at_node = states[row] == np.uint32(node)
                states[row] = np.uint32(child + is_inside) if is_at_node else states[row]


@inline
def _descend_levels(
    links: Ints, intervals: Floats, values: Floats, states: Ints, active_rows: Ints
) -> None:
    """Move all rows down one level at a time, without branches, so that their loads overlap."""
    count = np.uint64(values.shape[1])
    for row in range(count):
        active_rows[row] = row
    while count:
        remaining = np.uint64(0)
        for index in range(count):
            row = active_rows[index]
            node = states[row]
            value = values[links[node, 0], row]
            is_inside = (value > intervals[node, 0]) & (value <= intervals[node, 1])
            child = links[node, 1] + np.uint64(is_inside)
            active_rows[remaining], states[row] = row, child
            remaining += np.uint64(links[child, 1] != child)
        count = remaining


@kernel
def _add_votes(
    offsets: Ints,
    links: Ints,
    intervals: Floats,
    labels: Ints,
    values: Floats,
    states: Ints,
    active_rows: Ints,
    votes: Floats,
) -> None:
    """Add each tree's vote on ``values`` [column_count, row_count] to ``votes``."""
    for tree in range(len(offsets) - 1):
        first, end = offsets[tree], offsets[tree + 1]
        for row in range(values.shape[1]):
            states[row] = first
        if end - first <= MAX_SWEPT_NODES:
            _sweep_nodes(first, end, links, intervals, values, states)
        else:
            _descend_levels(links, intervals, values, states, active_rows)
        for row in range(values.shape[1]):
            votes[row, labels[states[row]]] += 1


class PackedTrees(NamedTuple):
    """A row takes a node's second child if its value lies in the node's interval (low, high].

    Children follow their parents. A leaf has an empty interval and is its own first child.
    """

    offsets: Ints
    """The root of each tree, then the node count, shape [tree_count + 1]."""
    links: Ints
    """Each node's column and first child, shape [node_count, 2]."""
    intervals: Floats
    labels: Ints

    def count_votes(self, values: Floats, class_count: int) -> Floats:
        """Map shape [row_count, column_count] to votes, shape [row_count, class_count]."""
        votes = np.zeros((len(values), class_count))
        scratch = np.empty((2, ROW_BLOCK_SIZE), np.uint32)
        for start in range(0, len(values), ROW_BLOCK_SIZE):
            block = slice(start, start + ROW_BLOCK_SIZE)
            _add_votes(*self, values[block].T.copy(), scratch[0], scratch[1], votes[block])
        return votes

    def truncate(self, tree_count: int) -> PackedTrees:
        """Return the first ``tree_count`` trees."""
        offsets = self.offsets[: tree_count + 1]
        nodes = slice(offsets[-1])
        return PackedTrees(
            offsets,
            self.links[nodes].copy(),
            self.intervals[nodes].copy(),
            self.labels[nodes].copy(),
        )


def pack_trees(trees: Sequence[tuple[Ints, Floats]], is_text: Bools) -> PackedTrees:
    """Pack pairs of nodes and thresholds. A node is (column, first child) or (``LEAF``, class)."""
    nodes, thresholds = map(np.concatenate, zip(*trees, strict=True))
    sizes = [len(tree) for tree, _ in trees]
    offsets = np.cumsum([0, *sizes])
    is_leaf, columns = nodes[:, 0] == LEAF, nodes[:, 0].clip(0)
    children = np.where(is_leaf, np.arange(len(nodes)), nodes[:, 1] + offsets[:-1].repeat(sizes))
    is_equality = is_text[columns]  # Codes are integers.
    lows = np.where(is_leaf, np.inf, thresholds - 0.5 * is_equality)
    return PackedTrees(
        offsets,
        np.stack([columns, children], axis=1).astype(np.uint32),
        np.stack([lows, np.where(is_equality, thresholds, np.inf)], axis=1),
        (nodes[:, 1] * is_leaf).astype(np.uint8),
    )
