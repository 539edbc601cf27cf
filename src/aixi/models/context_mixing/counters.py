"""The statistics of each context, in a hash table of bounded size.

A node is 32 bits: the frequency of ones as a signed offset from ½ (16), a count (8), and a
bit history (8) that summarises recent decisions. An adaptive table maps it to a probability.
"""

from functools import cache

import numpy as np

from aixi.core.arrays import Ints
from aixi.jit.decorators import inline
from aixi.jit.simd import (
    SimdVector,
    gather,
    load,
    prefetch,
    scatter,
    store,
    to_floats,
    to_integers,
    where,
)
from aixi.models.context_mixing.state import BUCKET, BUCKET_DEPTH, CONTEXTS, HISTORIES, State

MAX_COUNT = 255
MAX_OUTCOME_COUNT = 1023
_PRIOR_WEIGHT = 32.0
# The maximum count of one bit value in a history, indexed by the count of the other.
_COUNT_LIMITS = (44, 28, 14, 8, 6, 5)


def _advance_history(history: tuple[int, int, int], bit: int) -> tuple[int, int, int]:
    """A history is (zeros, ones, last). A decision discounts the count of its opposite."""
    same, other = history[bit] + 1, history[1 - bit]
    if other > 2:
        other = min(other, int(1.5 * other**0.5 + 1), 7)
    while (
        min(same, other) >= len(_COUNT_LIMITS) or max(same, other) > _COUNT_LIMITS[min(same, other)]
    ):
        if other <= 1:
            same -= 1
        else:
            same, other = max(round(same * (other - 1) / other), 1), other - 1
    return (other, same, 1) if bit else (same, other, 0)


@cache
def build_history_tables() -> tuple[Ints, Ints]:
    """Return the successors, shape [HISTORIES·2], and the initial outcomes, shape [HISTORIES]."""
    histories, successors = [(0, 0, 0)], np.zeros((HISTORIES, 2), np.int32)
    for index, history in enumerate(histories):
        for bit in (0, 1):
            if (successor := _advance_history(history, bit)) not in histories:
                histories.append(successor)
            successors[index, bit] = histories.index(successor)
    zeros, ones, _ = np.array(histories + [(0, 0, 0)] * (HISTORIES - len(histories))).T
    prior = np.where(zeros * ones == 0, 0.25, 0.5)
    probabilities = (ones + prior) / (zeros + ones + 2 * prior)
    return successors.ravel(), ((probabilities - 0.5) * 2**22).astype(np.int32) << 10


@inline
def mix_hash(keys: SimdVector) -> SimdVector:
    keys = (keys ^ ((keys >> 15) & 0x1FFFF)) * 0x2C1B3C6D
    return keys ^ ((keys >> 14) & 0x3FFFF)


@inline
def _compute_keys(state: State, path: int) -> SimdVector:
    return mix_hash(load(state.contexts, 0, CONTEXTS) + path * 0x3D4D51CB)


@inline
def _compute_bucket_offsets(table: Ints, keys: SimdVector) -> SimdVector:
    return (keys * BUCKET) & (len(table) - 1)


@inline
def prefetch_buckets(state: State, table: Ints, path: int) -> None:
    offsets = _compute_bucket_offsets(table, _compute_keys(state, path))
    prefetch(table, offsets)
    prefetch(table, offsets ^ BUCKET)


@inline
def _find_buckets(state: State, table: Ints, depth: int) -> None:
    """Find each key in its two candidate buckets. An absent key gets the less used one."""
    keys = _compute_keys(state, state.path[depth])
    first = _compute_bucket_offsets(table, keys)
    second = first ^ BUCKET
    in_first, in_second = gather(table, first) == keys, gather(table, second) == keys
    is_first_more_used = (gather(table, first + 1) & 0xFF00) > (gather(table, second + 1) & 0xFF00)
    row = depth // BUCKET_DEPTH * CONTEXTS
    store(state.keys, row, keys)
    store(
        state.buckets,
        row,
        where(in_first, first, where(in_second | is_first_more_used, second, first)),
    )
    store(state.hit_masks, row, where(in_first | in_second, keys | -1, 0))


@inline
def _compute_node_offsets(state: State, depth: int) -> SimdVector:
    top = 1 << (depth % BUCKET_DEPTH)
    buckets = load(state.buckets, depth // BUCKET_DEPTH * CONTEXTS, CONTEXTS)
    return buckets + (top | (state.path[depth] & (top - 1)))


@inline
def _compute_outcome_offsets(state: State, nodes: SimdVector) -> SimdVector:
    return (nodes & 0xFF) * CONTEXTS + load(state.lane_indices, 0, CONTEXTS)


@inline
def read_nodes(state: State, table: Ints, depth: int) -> None:
    """Fetch each context's node for the decision at this depth. The table does not change."""
    if depth % BUCKET_DEPTH == 0:
        _find_buckets(state, table, depth)
    hit_masks = load(state.hit_masks, depth // BUCKET_DEPTH * CONTEXTS, CONTEXTS)
    nodes = gather(table, _compute_node_offsets(state, depth)) & hit_masks
    store(state.nodes, depth * CONTEXTS, nodes)
    outcomes = gather(state.outcomes, _compute_outcome_offsets(state, nodes))
    store(state.node_outcomes, depth * CONTEXTS, outcomes)


@inline
def _claim_buckets(state: State, table: Ints, row: int) -> None:
    for lane in range(row, row + CONTEXTS):
        bucket = state.buckets[lane]
        store(table, bucket, load(table, bucket, BUCKET) & state.hit_masks[lane])
        table[bucket] = state.keys[lane]


@inline
def _step_towards(offsets: SimdVector, target: int, divisors: SimdVector) -> SimdVector:
    return offsets + to_integers(to_floats(target - offsets) / divisors)


@inline
def update_nodes(state: State, table: Ints, depth: int, bit: int) -> None:
    """p ← p + (bit − p)/(n + 2): the Krichevsky–Trofimov estimate, until n reaches its limit."""
    if depth % BUCKET_DEPTH == 0:
        _claim_buckets(state, table, depth // BUCKET_DEPTH * CONTEXTS)
    sign = 2 * bit - 1
    nodes = load(state.nodes, depth * CONTEXTS, CONTEXTS)
    counts = (nodes >> 8) & 0xFF
    frequencies = _step_towards(nodes >> 16, sign * 0x7FFF, to_floats(counts) + 2.0)
    counts = where(counts < MAX_COUNT, counts + 1, counts)
    histories = gather(state.successors, (nodes & 0xFF) * 2 + bit)
    scatter(
        table, _compute_node_offsets(state, depth), (frequencies << 16) | (counts << 8) | histories
    )


@inline
def update_outcomes(state: State, depth: int, bit: int) -> None:
    """Learn what follows each history. An outcome is an offset from ½ (22 bits) and a count."""
    sign, nodes = 2 * bit - 1, load(state.nodes, depth * CONTEXTS, CONTEXTS)
    offsets = _compute_outcome_offsets(state, nodes)
    outcomes = gather(state.outcomes, offsets)
    counts = outcomes & MAX_OUTCOME_COUNT
    probabilities = _step_towards(
        outcomes >> 10, sign * 0x1FFFFF, to_floats(counts) + _PRIOR_WEIGHT
    )
    counts = where(counts < MAX_OUTCOME_COUNT, counts + 1, counts)
    scatter(state.outcomes, offsets, (probabilities << 10) | counts)
