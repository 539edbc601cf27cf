"""Grows context trees by minimum description length.

A leaf's symbols are coded by an even mixture of "always the same symbol" and a Dirichlet, both
centred on the symbols' overall frequencies b:

    P(n₁…n_k) = ½·[one symbol x only]·b(x) + ½·Γ(α)/Γ(α+n) · Πₓ Γ(α·b(x)+nₓ)/Γ(α·b(x)).

A leaf may keep a separate distribution for each action, which lets the search see a feature
that matters only together with the action. The search is greedy, so the result is a heuristic.
"""

import math
from typing import NamedTuple

import numpy as np

from aixi.core.arrays import Floats, Ints
from aixi.inference.dirichlet import (
    CONCENTRATION,
    compute_log_rising_factorial,
    compute_random_odds,
)
from aixi.jit.decorators import inline, kernel
from aixi.models.features.rows import factorize_tuples
from aixi.models.trees.arrays import (
    BY_ACTION,
    Trees,
    allocate_children,
    allocate_split,
    has_capacity,
    partition_rows,
)

NODE_COST_NATS = 0.5
MAX_HISTOGRAM_BINS = 2**22
LOG_2 = math.log(2)


class _Histogram(NamedTuple):
    """Each row's (group, symbol) pair, and buffers that count the pairs for each feature value."""

    pairs: Ints
    group_of_pair: Ints
    symbol_of_pair: Ints
    group_count: int
    frequencies: Floats
    terms: Floats
    """Cached costs by (is_pure, symbol, count), shape [2, symbol_count, 64]; 0 until computed."""
    total_terms: Floats
    counts: Ints
    totals: Ints
    touched: Ints
    """The (value, pair) of each non-zero entry of ``counts``, shape [row_count, 2]."""


def _allocate_histogram(
    groups: Ints, symbols: Ints, frequencies: Floats, max_width: int
) -> _Histogram:
    first_rows, pairs = factorize_tuples(np.stack([groups, symbols]))
    group_count = int(groups.max()) + 1
    log_rising_factorials = np.cumsum(np.log(CONCENTRATION + np.arange(len(symbols))))
    return _Histogram(
        pairs.astype(np.int32),
        groups[first_rows].astype(np.int32),
        symbols[first_rows].astype(np.int32),
        group_count,
        frequencies,
        np.zeros((2, len(frequencies), 64)),
        np.concatenate([[0.0], log_rising_factorials + LOG_2]),
        np.zeros(min(max_width * len(first_rows), MAX_HISTOGRAM_BINS), np.int32),
        np.zeros(min(max_width * group_count, MAX_HISTOGRAM_BINS), np.int32),
        np.zeros((len(symbols), 2), np.int32),
    )


@inline
def _compute_symbol_cost(histogram: _Histogram, symbol: int, count: int, is_pure: int) -> float:
    is_cached = count < histogram.terms.shape[2]
    if is_cached and histogram.terms[is_pure, symbol, count] != 0:
        return float(histogram.terms[is_pure, symbol, count])
    frequency = histogram.frequencies[symbol]
    if is_pure:
        term = -math.log(frequency * (1 + compute_random_odds(frequency, count)) / 2)
    else:
        term = -compute_log_rising_factorial(CONCENTRATION * frequency, count)
    if is_cached:
        histogram.terms[is_pure, symbol, count] = term
    return term


@kernel
def _add_leaf_costs(histogram: _Histogram, values: Ints, rows: Ints, costs: Floats) -> None:
    """Add to ``costs[v]`` the code length of the rows whose value is v."""
    pair_count, touched_count = len(histogram.group_of_pair), 0
    counts, touched, pairs = histogram.counts, histogram.touched, histogram.pairs
    for row in rows:
        bin_index = values[row] * pair_count + pairs[row]
        if counts[bin_index] == 0:
            touched[touched_count, 0], touched[touched_count, 1] = values[row], pairs[row]
            touched_count += 1
        counts[bin_index] += 1
    for index in range(touched_count):
        value, pair = touched[index, 0], touched[index, 1]
        histogram.totals[value * histogram.group_count + histogram.group_of_pair[pair]] += counts[
            value * pair_count + pair
        ]
    for index in range(touched_count):
        value, pair = touched[index, 0], touched[index, 1]
        count = counts[value * pair_count + pair]
        total = histogram.totals[value * histogram.group_count + histogram.group_of_pair[pair]]
        costs[value] += _compute_symbol_cost(
            histogram, histogram.symbol_of_pair[pair], count, int(count == total)
        )
        if count < total:
            costs[value] += histogram.total_terms[total] * count / total
    for index in range(touched_count):
        value, pair = touched[index, 0], touched[index, 1]
        counts[value * pair_count + pair] = 0
        histogram.totals[value * histogram.group_count + histogram.group_of_pair[pair]] = 0


@kernel
def _compute_split_cost(
    pooled: _Histogram, by_action: _Histogram, values: Ints, width: int, rows: Ints, costs: Floats
) -> float:
    """Return the code length of ``rows`` with one leaf for each of ``width`` values."""
    for value in range(width):
        costs[0, value] = costs[1, value] = 0.0
    _add_leaf_costs(pooled, values, rows, costs[0])
    _add_leaf_costs(by_action, values, rows, costs[1])
    total = 0.0
    for value in range(width):
        if costs[0, value] != 0:
            total += min(costs[0, value], costs[1, value] + LOG_2) + NODE_COST_NATS
    return total


@kernel
def _split_leaves(
    trees: Trees,
    features: Ints,
    widths: Ints,
    feature_costs: Floats,
    pooled: _Histogram,
    by_action: _Histogram,
    order: Ints,
    spans: Ints,
    scratch: Ints,
    zero_values: Ints,
    costs: Floats,
    gains: Floats,
) -> float:
    total, node = 0.0, -1
    unit_width = min(len(order), 1)  # A literal would compile the callee a second time.
    while node + 1 < trees.used[0]:
        node += 1
        rows = order[spans[node, 0] : spans[node, 1]]
        if len(rows) == 0:
            continue
        leaf_cost = _compute_split_cost(pooled, by_action, zero_values, unit_width, rows, costs)
        trees.nodes[node, BY_ACTION] = costs[1, 0] + LOG_2 < costs[0, 0]
        best_feature, best_cost = -1, leaf_cost
        for feature in range(len(widths)):
            width = widths[feature]
            fits_histogram = width * len(by_action.group_of_pair) <= len(by_action.counts)
            if (
                feature_costs[feature] + 2 < best_cost
                and fits_histogram
                and has_capacity(trees, width)
            ):
                cost = _compute_split_cost(pooled, by_action, features[feature], width, rows, costs)
                if cost + feature_costs[feature] < best_cost:
                    best_feature, best_cost = feature, cost + feature_costs[feature]
        if best_feature < 0:
            total += leaf_cost
            continue
        total += feature_costs[best_feature]
        gains[best_feature] += leaf_cost - best_cost
        allocate_children(
            trees,
            allocate_split(trees, node, best_feature, widths[best_feature]),
            features[best_feature],
            rows,
        )
        partition_rows(trees, node, features[best_feature], order, spans, scratch)
    return total


def grow_tree(
    trees: Trees, leaves: Ints, features: Ints, feature_costs: Floats, groups: Ints, symbols: Ints
) -> tuple[float, Floats]:
    """Split leaves of ``trees`` in place while that shortens the code for ``symbols``.

    Args:
        leaves: The current leaf of each row, shape [row_count].
        features: Symbols, shape [feature_count, row_count].
        feature_costs: The code length of a test of each feature in nats, shape [feature_count].
        groups: The group of each row's action, shape [row_count].
        symbols: The symbols to predict, shape [row_count].

    Returns:
        The code length in nats, including the new tests, and the nats that each feature saved,
        shape [feature_count].
    """
    counts = np.bincount(symbols)
    frequencies = counts / counts.sum()
    widths = features.max(axis=1).astype(np.int64) + 1
    max_width = int(widths.max())
    spans = np.zeros((len(trees.nodes), 2), np.int64)
    sizes = np.bincount(leaves)
    spans[: len(sizes), 1] = np.cumsum(sizes)
    spans[: len(sizes), 0] = spans[: len(sizes), 1] - sizes
    order = np.argsort(leaves, kind="stable").astype(np.uint32)
    zero_values = np.zeros(len(symbols), np.int32)
    pooled, by_action = (
        _allocate_histogram(g, symbols, frequencies, max_width) for g in (zero_values, groups)
    )
    gains = np.zeros(len(features))
    buffers = order.copy(), zero_values, np.zeros((2, max_width))
    cost = _split_leaves(
        trees, features, widths, feature_costs, pooled, by_action, order, spans, *buffers, gains
    )
    return cost, gains


@kernel
def _select_split_feature(
    histogram: _Histogram,
    features: Ints,
    widths: Ints,
    feature_costs: Floats,
    rows: Ints,
    costs: Floats,
) -> tuple[float, int]:
    best_cost, best_feature = math.inf, 0
    for feature in range(len(widths)):
        fits_histogram = widths[feature] * len(histogram.group_of_pair) <= len(histogram.counts)
        if fits_histogram and feature_costs[feature] < best_cost:
            _add_leaf_costs(histogram, features[feature], rows, costs)
            total = feature_costs[feature]
            for value in range(widths[feature]):
                total += costs[value] + NODE_COST_NATS * histogram.group_count * (costs[value] > 0)
                costs[value] = 0.0
            if total < best_cost:
                best_cost, best_feature = total, feature
    return best_cost, best_feature


def find_best_split(
    features: Ints, feature_costs: Floats, groups: Ints, symbols: Ints
) -> tuple[float, int]:
    """Return the minimum code length of ``symbols`` given the group and a feature, and its index.

    The arguments are those of ``grow_tree``.
    """
    widths = features.max(axis=1).astype(np.int64) + 1
    histogram = _allocate_histogram(
        groups, symbols, np.bincount(symbols) / len(symbols), int(widths.max())
    )
    rows = np.arange(len(symbols), dtype=np.uint32)
    return _select_split_feature(
        histogram, features, widths, feature_costs, rows, np.zeros(widths.max())
    )
