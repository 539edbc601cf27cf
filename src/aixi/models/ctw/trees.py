"""The context trees of factored CTW: one for each bit of a percept, with unary chains collapsed.

A cycle is a row of bits, newest first: its percept, then its action, then the earlier cycles. The
tree for position p predicts that bit from the positions p + 1, p + 2, … below ``end``.

A node stands for a chain of k contexts that have the same counts, the last of which branches on the
position ``branch``. With Pₑ the Krichevsky–Trofimov estimate from those counts,

    Pw = (1 − 2⁻ᵏ)·Pₑ + 2⁻ᵏ·Pw(child 0)·Pw(child 1).

The chain's own bits are read from ``witness``, a stored row that passes through it. A link −1 − i
is a context seen once, in row i, and has no node. Node p holds only the link to tree p's root.
"""

import math
from typing import NamedTuple

import numpy as np

from aixi.core.arrays import Bools, Ints
from aixi.jit.decorators import inline, kernel
from aixi.models.ctw.bit_rows import Row, find_first_difference, get_bit

EMPTY = 0
ALL_TREES = -1
NODE = np.dtype(
    [
        ("child", np.int32, 2),
        ("count", np.int32, 2),
        ("witness", np.int32),
        ("branch", np.int32),
        ("stop", np.float64),  # The posterior probability that a leaf lies in this chain.
        ("log_ratio", np.float64),  # ln(Pₑ / (Pw(child 0)·Pw(child 1)))
    ]
)
PREDICT, UPDATE, GROW = range(3)
"""What a visit may do: change nothing, change existing nodes, or also add nodes."""


class Trees(NamedTuple):
    nodes: np.ndarray
    rows: Row
    layout: Bools
    """See ``PerceptCode.build_layout``."""
    end: int


@inline
def is_free(layout: Bools, row: Row, position: int, matches_maximum: bool) -> tuple[bool, bool]:
    """Whether this bit may be 1, and whether its field has so far matched its maximum value."""
    flags = layout[np.uint64(position)]
    matches_maximum = flags[0] or (
        matches_maximum & (get_bit(row, position + 1) == layout[np.uint64(position + 1), 1])
    )
    return flags[1] | (not matches_maximum), matches_maximum


@inline
def get_witness(trees: Trees, link: int) -> int:
    return -1 - link if link < 0 else int(trees.nodes[np.uint64(link)]["witness"])


@inline
def get_count(trees: Trees, link: int, position: int, bit: int) -> int:
    if link < 0:
        return int(get_bit(trees.rows[-1 - link], position) == bit)
    return int(trees.nodes[np.uint64(link)]["count"][bit])


@inline
def _update_stop_probability(node: np.void, chain_start: int) -> None:
    """stop = (2ᵏ − 1)·ratio / ((2ᵏ − 1)·ratio + 1), for the chain from ``chain_start``."""
    length = node["branch"] - chain_start + 1
    odds_against = math.exp(-node["log_ratio"] - length * math.log(2)) / (1 - 0.5**length)
    node["stop"] = 1 / (1 + odds_against)


@inline
def _compute_split_ratio(log_ratio: float, length: int) -> float:
    """ln(Pₑ / Pw) at the top of the last ``length`` contexts of a chain."""
    here, below = math.log1p(-(0.5**length)), -log_ratio - length * math.log(2)
    return -max(here, below) - math.log1p(math.exp(-abs(here - below)))


@inline
def _prepare_node(trees: Trees, new_node: int, link: int, position: int, branch: int) -> None:
    """Make ``new_node`` the part of ``link``'s chain down to ``branch``. No probability changes."""
    node = trees.nodes[new_node]
    node["witness"], node["branch"], node["log_ratio"] = get_witness(trees, link), branch, 0.0
    for bit in range(2):
        node["count"][bit], node["child"][bit] = get_count(trees, link, position, bit), EMPTY
    if branch == trees.end:
        node["log_ratio"] = math.inf
        return
    node["child"][get_bit(trees.rows[node["witness"]], branch)] = link
    if link > 0 and trees.nodes[link]["branch"] < trees.end:  # At full depth, Pw = Pₑ.
        below = trees.nodes[link]
        node["log_ratio"] = _compute_split_ratio(below["log_ratio"], below["branch"] - branch)


@kernel
def visit_trees(
    trees: Trees, row: Row, mode: int, sizes: Ints, touched: Ints, journal: np.ndarray, tree: int
) -> tuple[float, int]:
    """Compute ln Pw(percept | context) of ``row``, and update the trees as ``mode`` allows.

    Args:
        trees: The context trees. A spare node must follow the nodes in use.
        row: The percept and its context, shape [word_count].
        mode: ``PREDICT``, ``UPDATE`` or ``GROW``.
        sizes: The numbers of nodes and of rows in use, updated in place.
        touched: Receives the indices of the nodes that may have changed.
        journal: Receives the previous contents of those nodes.
        tree: ``ALL_TREES``, or the position of the only bit to predict.

    Returns:
        The log probability, and the number of entries written to ``touched`` and ``journal``.
    """
    nodes, log_probability, entry_count = trees.nodes, 0.0, 0
    matches_maximum = keep_row = False
    singleton_link = -1 - sizes[1]
    for position in range(len(trees.layout) - 1, -1, -1):
        free, matches_maximum = is_free(trees.layout, row, position, matches_maximum)
        if not free or (tree != ALL_TREES and tree != position):
            continue
        # Descend while the context agrees with the tree; the path is the journal's new part.
        first, parent, side, chain_start = entry_count, position, 0, position + 1
        link, branch, new_node = nodes[parent]["child"][side], trees.end, -1
        while True:
            touched[entry_count], journal[entry_count] = parent, nodes[parent]
            entry_count += 1
            if link == EMPTY:
                break
            chain_end = nodes[link]["branch"] if link > 0 else trees.end
            witness_row = trees.rows[get_witness(trees, link)]
            branch = find_first_difference(row, witness_row, chain_start, chain_end)
            if link < 0 or branch < chain_end:
                new_node = sizes[0]
                _prepare_node(trees, new_node, link, position, branch)
                _update_stop_probability(nodes[new_node], chain_start)
                break
            parent, chain_start = link, chain_end + 1
            side = get_bit(row, chain_end) if chain_end < trees.end else 0
            link = nodes[parent]["child"][side]
        if new_node >= 0:
            touched[entry_count], journal[entry_count] = new_node, nodes[new_node]
            entry_count += 1

        probability = _update_path(trees, touched, first, entry_count, get_bit(row, position), mode)
        log_probability += math.log(probability)

        if mode == GROW and new_node >= 0:
            nodes[parent]["child"][side] = new_node
            sizes[0] += 1
            if branch < trees.end:
                nodes[new_node]["child"][get_bit(row, branch)], keep_row = singleton_link, True
            if link > 0:
                touched[entry_count], journal[entry_count] = link, nodes[link]
                entry_count += 1
                _update_stop_probability(nodes[link], branch + 1)
        elif mode == GROW and parent == position:
            nodes[parent]["child"][side], keep_row = singleton_link, True
    if keep_row:
        for word in range(len(row)):
            trees.rows[sizes[1], word] = row[word]
        sizes[1] += 1
    return log_probability, entry_count


@inline
def _update_path(trees: Trees, path: Ints, first: int, end: int, bit: int, mode: int) -> float:
    """Pw(bit) = stop·Pₑ(bit) + (1 − stop)·Pw(bit | child), from the deepest node to the root."""
    probability = 0.5
    for entry in range(end - 1, first, -1):
        node = trees.nodes[path[entry]]
        estimate = (node["count"][bit] + 0.5) / (node["count"][0] + node["count"][1] + 1.0)
        below = probability
        probability = node["stop"] * estimate + (1 - node["stop"]) * below
        if mode != PREDICT:
            node["count"][bit] += 1
            node["log_ratio"] += math.log(estimate / below)
            above = path[first] if entry == first + 1 else trees.nodes[path[entry - 1]]["branch"]
            _update_stop_probability(node, above + 1)
    return probability
