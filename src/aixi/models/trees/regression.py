"""Randomised regression trees and additive models, which generalise across state-action pairs."""

import math

import numpy as np

from aixi.core.arrays import Floats, Ints
from aixi.jit.decorators import inline, kernel
from aixi.models.trees.arrays import (
    WIDTH,
    Trees,
    allocate_children,
    allocate_split,
    allocate_trees,
    has_capacity,
    partition_rows,
    trim_trees,
)

FEATURE_SAMPLING_PROBABILITY = 0.7
SPLIT_PENALTY = 2.0
"""A split must explain this multiple of the variance that a random split of its size would."""
MIN_SPLIT_WEIGHT = 3.0
BACKFITTING_ITERATIONS = 40
RIDGE_PENALTY = 0.1
MAX_HISTOGRAM_BINS = 2**20


@inline
def _compute_explained_squares(
    values: Ints, groups: Ints, stride: int, rows: Ints, samples: Floats, sums: Floats
) -> tuple[float, int]:
    """Return Σ (Σwy)²/Σw over the non-empty (value, group) bins, and the number of those bins."""
    for row in rows:
        bin_index = values[row] * stride + (groups[row] if stride > 1 else 0)
        sums[bin_index, 0] += samples[row, 0]
        sums[bin_index, 1] += samples[row, 0] * samples[row, 1]
    squares, bin_count = 0.0, 0
    for row in rows:
        bin_index = values[row] * stride + (groups[row] if stride > 1 else 0)
        if sums[bin_index, 0] > 0:
            squares += sums[bin_index, 1] ** 2 / sums[bin_index, 0]
            bin_count += 1
            sums[bin_index, 0] = sums[bin_index, 1] = 0.0
    return squares, bin_count


@inline
def _split_at_mean(
    trees: Trees, offset: int, values: Ints, rows: Ints, samples: Floats, mean: float, sums: Floats
) -> None:
    """Send the values whose rows lie above ``mean`` to one child, and the rest to another."""
    for row in rows:
        sums[values[row], 1] += samples[row, 0] * (samples[row, 1] - mean)
    for row in rows:
        trees.children[offset + values[row]] = trees.used[0] + (sums[values[row], 1] > 0)
    for row in rows:
        sums[values[row], 1] = 0.0
    trees.used[0] += 2


@kernel
def _grow_trees(
    trees: Trees,
    features: Ints,
    widths: Ints,
    samples: Floats,
    order: Ints,
    spans: Ints,
    scratch: Ints,
    sums: Floats,
    uniforms: Floats,
) -> None:
    """Split nodes breadth first. A row of ``samples`` is a weight and a centred target."""
    groups, group_count = features[0], widths[0]
    node, draw_count = -1, 0
    while node + 1 < trees.used[0]:
        node += 1
        rows = order[spans[node, 0] : spans[node, 1]]
        weight, total, squares = 0.0, 0.0, 0.0
        for row in rows:
            weight += samples[row, 0]
            total += samples[row, 0] * samples[row, 1]
            squares += samples[row, 0] * samples[row, 1] ** 2
        if len(rows) < 3 or weight < MIN_SPLIT_WEIGHT:
            continue
        leaf_squares = total * total / weight
        if squares - leaf_squares <= 1e-9 * squares:
            continue
        bin_penalty = SPLIT_PENALTY * (squares - leaf_squares) / (len(rows) - 1)
        best_feature, best_gain = -1, 0.0
        for feature in range(1, len(widths)):
            draw_count += 1
            if not has_capacity(trees, max(widths[feature], group_count)):
                continue
            gain_scale = (
                1.0 if uniforms[draw_count % len(uniforms)] < FEATURE_SAMPLING_PROBABILITY else 0.01
            )
            for is_joint in range(2):
                stride = group_count if is_joint else 1
                if (is_joint and stride == 1) or widths[feature] * stride > len(sums):
                    continue
                split_squares, bin_count = _compute_explained_squares(
                    features[feature], groups, stride, rows, samples, sums
                )
                gain = (
                    (split_squares - leaf_squares - bin_penalty * (bin_count - 1))
                    * gain_scale
                    / math.sqrt(bin_count)
                )
                if bin_count > 1 and gain > best_gain:
                    has_several_groups = is_joint and groups[rows[0]] != groups[rows[-1]]
                    best_feature, best_gain = (0 if has_several_groups else feature), gain
        if best_feature < 0:
            continue
        offset = allocate_split(trees, node, best_feature, widths[best_feature])
        if best_feature == 0:
            allocate_children(trees, offset, groups, rows)
        else:
            _split_at_mean(
                trees, offset, features[best_feature], rows, samples, total / weight, sums
            )
        partition_rows(trees, node, features[best_feature], order, spans, scratch)


def grow_forest(
    features: Ints, targets: Floats, weights: Floats, tree_count: int, rng: np.random.Generator
) -> Trees:
    """Return ``tree_count`` regression trees, whose roots are the first nodes.

    A node splits by action when some feature matters only together with the action.

    Args:
        features: Symbols, shape [feature_count, row_count]. Feature 0 is the action's group.
        targets: Shape [row_count].
        weights: The weight of each target, shape [row_count].
    """
    row_count = len(targets)
    trees = allocate_trees(tree_count, tree_count * row_count + 64)
    widths = features.max(axis=1).astype(np.int64) + 1
    order = np.tile(np.argsort(features[0], kind="stable").astype(np.uint32), tree_count)
    spans = np.zeros((len(trees.nodes), 2), np.int64)
    spans[:tree_count] = row_count * (np.arange(tree_count)[:, None] + [0, 1])
    samples = np.stack([weights, targets - targets.mean()], axis=1)
    sums = np.zeros((max(min(widths.max() * widths[0], MAX_HISTOGRAM_BINS), widths.max()), 2))
    _grow_trees(
        trees, features, widths, samples, order, spans, order.copy(), sums, rng.random(1009)
    )
    return trim_trees(trees)


def find_parents(trees: Trees) -> Ints:
    """Return the parent of each node, shape [node_count]. A root is its own parent."""
    parents = np.arange(len(trees.nodes), dtype=np.int32)
    internal_nodes = np.flatnonzero(trees.nodes[:, WIDTH])
    parents[trees.children] = np.repeat(internal_nodes, trees.nodes[internal_nodes, WIDTH])
    parents[0] = 0
    return parents


def fit_additive_effects(codes: Ints, items: Ints, targets: Floats, weights: Floats) -> Floats:
    """Fit one effect for each value of each field, by ridge regression with backfitting.

    Args:
        codes: The value of each field in each combination, shape [combination_count, field_count].
        items: The combination of each target, shape [row_count].
        targets: Shape [row_count].
        weights: The weight of each target, shape [row_count].

    Returns:
        The sum of each combination's effects, relative to the mean, shape [combination_count].
    """
    residuals = targets - np.average(targets, weights=weights)
    fields, effects = codes[items].T, [np.zeros(size) for size in codes.max(axis=0) + 1]
    for _ in range(BACKFITTING_ITERATIONS):
        for values, effect in zip(fields, effects, strict=True):
            residuals += effect[values]
            effect[:] = np.bincount(values, weights * residuals, len(effect))
            effect /= np.bincount(values, weights, len(effect)) + RIDGE_PENALTY
            residuals -= effect[values]
    sums = np.zeros(len(codes))
    for values, effect in zip(codes.T, effects, strict=True):
        sums += effect[values]
    return sums
