"""Decision trees over symbols, stored in arrays."""

from typing import NamedTuple

import numpy as np

from aixi.core.arrays import Ints
from aixi.jit.decorators import inline, kernel

FEATURE, OFFSET, WIDTH, BY_ACTION = range(4)


class Trees(NamedTuple):
    """A node tests one feature, and value v leads to ``children[offset + v]``.

    A leaf has width 0. A value that has no child stops at the node that tests it.
    """

    nodes: Ints
    """Shape [node_capacity, 4], with the columns FEATURE, OFFSET, WIDTH and BY_ACTION."""
    children: Ints
    """The node in each child slot, or 0 for none, shape [slot_capacity]."""
    used: Ints
    """The numbers of nodes and of child slots in use."""


def allocate_trees(root_count: int, capacity: int) -> Trees:
    """Return ``root_count`` leaves, with storage for ``capacity`` more nodes."""
    nodes = np.zeros((root_count + capacity, 4), np.int32)
    return Trees(nodes, np.zeros(16 * capacity, np.int32), np.array([root_count, 0]))


def trim_trees(trees: Trees) -> Trees:
    """Return a copy of ``trees`` without its unused capacity."""
    node_count, slot_count = trees.used
    return Trees(trees.nodes[:node_count].copy(), trees.children[:slot_count].copy(), trees.used)


def list_branches(trees: Trees, node: int) -> list[tuple[int, int]]:
    """Return the (feature value, child) pairs of ``node``."""
    _, offset, width, _ = trees.nodes[node]
    children = trees.children[offset : offset + width].tolist()
    return [(value, child) for value, child in enumerate(children) if child]


def route_items(trees: Trees, features: Ints, roots: Ints) -> Ints:
    """Return the node at which each item stops in each tree, shape [item_count, tree_count].

    Args:
        features: Shape [feature_count, item_count].
        roots: The starting nodes, shape [item_count, tree_count].
    """
    node_indices = roots.astype(np.int32, order="C")
    _find_leaves(trees.nodes, trees.children, features, node_indices)
    return node_indices


@inline
def find_leaf(nodes: Ints, children: Ints, features: Ints, item: int, node: int) -> int:
    """Return the node at which column ``item`` of ``features`` stops, starting from ``node``."""
    while True:
        value = features[nodes[node, FEATURE], item]
        if value >= nodes[node, WIDTH] or children[nodes[node, OFFSET] + value] == 0:
            return node
        node = children[nodes[node, OFFSET] + value]


@kernel
def _find_leaves(nodes: Ints, children: Ints, features: Ints, node_indices: Ints) -> None:
    for item in range(node_indices.shape[0]):
        for tree in range(node_indices.shape[1]):
            node_indices[item, tree] = find_leaf(
                nodes, children, features, item, node_indices[item, tree]
            )


@inline
def has_capacity(trees: Trees, width: int) -> bool:
    """Return whether ``trees`` can store a split with ``width`` children."""
    node_count, slot_count = trees.used[0] + width, trees.used[1] + width
    return bool(node_count <= len(trees.nodes) and slot_count <= len(trees.children))


@inline
def allocate_split(trees: Trees, node: int, feature: int, width: int) -> int:
    """Make ``node`` test ``feature``, with no children yet; return its first child slot."""
    offset: int = trees.used[1]
    trees.nodes[node, FEATURE] = feature
    trees.nodes[node, OFFSET] = offset
    trees.nodes[node, WIDTH] = width
    trees.used[1] += width
    return offset


@inline
def partition_rows(
    trees: Trees, node: int, values: Ints, order: Ints, spans: Ints, scratch: Ints
) -> None:
    """Partition the rows of ``node`` among its children, which must be the newest nodes.

    Args:
        values: The tested feature's value in each row, shape [row_count].
        order: The row indices, grouped by node. The range of ``node`` is sorted stably by child.
        spans: The start and stop of each node in ``order``, shape [node_capacity, 2].
        scratch: A buffer with the shape of ``order``.
    """
    offset, low, high = trees.nodes[node, OFFSET], spans[node, 0], spans[node, 1]
    first_child = trees.used[0]
    for i in range(low, high):
        child = trees.children[offset + values[order[i]]]
        spans[child, 1] += 1
        first_child = min(first_child, child)
        scratch[i] = order[i]
    start = low
    for child in range(first_child, trees.used[0]):
        size = spans[child, 1]
        spans[child, 0] = spans[child, 1] = start
        start += size
    for i in range(low, high):
        child = trees.children[offset + values[scratch[i]]]
        order[spans[child, 1]] = scratch[i]
        spans[child, 1] += 1


@inline
def allocate_children(trees: Trees, offset: int, values: Ints, rows: Ints) -> None:
    """Allocate a child for each distinct value in ``values[rows]``, in the slots at ``offset``."""
    for row in rows:
        if trees.children[offset + values[row]] == 0:
            trees.children[offset + values[row]] = trees.used[0]
            trees.used[0] += 1


def split_leaf(trees: Trees, node: int, feature: int, values: Ints) -> Ints:
    """Make a leaf test ``feature``; return the child that each of its ``values`` leads to."""
    offset = allocate_split(trees, node, feature, int(values.max()) + 1)
    allocate_children(trees, offset, values, np.unique(values, return_index=True)[1])
    return np.asarray(trees.children[offset + values])
