"""Features of the symbol history, and the contexts that are hashed from them."""

import numpy as np

from aixi.core.arrays import Ints
from aixi.jit.decorators import inline
from aixi.jit.simd import gather, load, prefetch, store, where
from aixi.models.context_mixing.counters import mix_hash
from aixi.models.context_mixing.state import (
    CONTEXTS,
    FEATURES_PER_CONTEXT,
    INDIRECT_TABLE_SIZE,
    MATCHES,
    ORDERS,
    STRIDES,
    State,
)

# Feature k, up to ORDERS, is a hash of the last k symbols. Feature LAG + k is the kth last symbol.
LAG = ORDERS
LAGS = 8
(
    WORD,  # The current word, case-folded.
    LAST_WORD,
    SHAPE,  # The kinds of the last few runs of symbols.
    COARSE,  # The last four symbols without their four lowest bits.
    COLUMN,
    FIELD,  # The number of separators in the line so far.
    FIELD_TEXT,
    NORTH,  # The symbol one stride back.
    NORTH_2,
    ADJACENT,  # The nearest bits of the symbols west, north-west and north-east.
    INDIRECT_1,  # The successors of the last symbol's two latest occurrences.
    INDIRECT_2,
    RUN,
    PHASE_3,
    MATCH_STATE,
    EXPECTED,  # The symbol that each match predicts.
    EXPECTED_LONG,
) = range(LAG + LAGS + 1, LAG + LAGS + 18)

# The kinds of symbol. A symbol's class is its kind, plus KINDS times its case-folded identity.
OTHER, LOWER, UPPER, DIGIT, SPACE, NEWLINE, SEPARATOR, OPENING, CLOSING, STOP = range(10)
KINDS = 16
_STRIDE_UPDATE_INTERVAL = 32


@inline
def _combine_hash(previous_hash: int, symbol: int) -> int:
    mixed = (previous_hash + symbol + 1) * 0x2F0B4C47 & 0xFFFFFFFF
    return mixed ^ (mixed >> 15)


@inline
def _track_text(state: State, symbol: int, symbol_class: int) -> None:
    features, kind = state.features, symbol_class % KINDS
    if LOWER <= kind <= DIGIT:
        features[WORD] = _combine_hash(features[WORD], symbol_class // KINDS)
    elif features[WORD]:
        features[LAST_WORD], features[WORD] = features[WORD], 0
    if kind != features[SHAPE] % KINDS:
        features[SHAPE] = (features[SHAPE] * KINDS + kind) & 0xFFFFFF
    if kind == NEWLINE:
        features[COLUMN] = features[FIELD] = features[FIELD_TEXT] = 0
        return
    features[COLUMN] = min(features[COLUMN] + 1, 255)
    features[FIELD] = min(features[FIELD] + (kind == SEPARATOR), 63)
    features[FIELD_TEXT] = 0 if kind == SEPARATOR else _combine_hash(features[FIELD_TEXT], symbol)


@inline
def _track_stride(state: State, history: Ints, symbol: int) -> None:
    """The stride is the lag at which a change of symbol has most often been seen before."""
    start = (state.time - 1 - STRIDES) & (len(history) - 1)
    is_sampled = state.time < 4096 or _combine_hash(state.time, 0) & 3 == 0
    if symbol == state.features[LAG + 2] or not is_sampled:
        return
    for block in range(0, STRIDES, 32):
        scores = load(state.stride_scores, block, 32)
        if start + block + 32 <= len(history) and state.time + block + 32 > STRIDES:
            same = load(history, start + block, 32) == symbol
            store(state.stride_scores, block, where(same, scores + 1.0, scores))
    state.stride_samples += 1
    if (
        state.stride_samples
        % (_STRIDE_UPDATE_INTERVAL if state.time < 4096 else 8 * _STRIDE_UPDATE_INTERVAL)
        == 0
    ):
        best = state.stride_scores[STRIDES - state.stride] * 1.1
        for stride in range(2, STRIDES + 1):
            score = state.stride_scores[STRIDES - stride]
            if score > best:  # A multiple of the stride scores as well, so it must do better.
                best, state.stride = score * 1.1, stride
            state.stride_scores[STRIDES - stride] = score * 0.875


@inline
def _track_records(state: State, history: Ints, symbol: int) -> None:
    """Set the neighbours of the next symbol in a layout with rows of one stride."""
    features, index_mask, north = state.features, len(history) - 1, state.time - state.stride
    features[NORTH], features[NORTH_2] = (
        history[north & index_mask],
        history[(north - state.stride) & index_mask],
    )
    west, east = history[(north - 1) & index_mask], history[(north + 1) & index_mask]
    features[ADJACENT] = (symbol & 3) | (west & 1) << 2 | (east >> 6) << 3


@inline
def _track_indirect_contexts(state: State, symbol: int) -> None:
    """Record the latest successors of the order-1 and order-2 contexts."""
    features = state.features
    for order in range(2):
        row = order * INDIRECT_TABLE_SIZE
        previous_slot = row + (features[order + 1] & (INDIRECT_TABLE_SIZE - 1))
        state.indirect_contexts[previous_slot] = (
            state.indirect_contexts[previous_slot] << 8 | symbol & 0xFF
        ) & 0xFFFF
    store(features, 1, mix_hash((load(features, 0, ORDERS) + (symbol + 1)) * 0x2F0B4C47))
    for order in range(2):
        current_slot = order * INDIRECT_TABLE_SIZE + (
            features[order + 1] & (INDIRECT_TABLE_SIZE - 1)
        )
        features[INDIRECT_1 + order] = state.indirect_contexts[current_slot]


@inline
def _compute_match_slot(state: State, match_table: Ints, match: int) -> int:
    """Return the slot that holds the end of the latest occurrence of the recent symbols."""
    slot: int = (state.features[state.match_orders[match]] * MATCHES + match) & (
        len(match_table) - 1
    )
    return slot


@inline
def prefetch_candidates(state: State, history: Ints, match_table: Ints) -> None:
    for match in range(MATCHES):
        prefetch(history, match_table[_compute_match_slot(state, match_table, match)] - 2)


@inline
def track_matches(state: State, history: Ints, match_table: Ints, symbol: int) -> None:
    """Follow an earlier occurrence of the recent symbols, through a few mismatches."""
    index_mask = len(history) - 1
    for match in range(MATCHES):
        pointer, length = state.match_pointers[match], state.match_lengths[match]
        misses = state.match_misses[match]
        if pointer:
            hit = history[pointer & index_mask] == symbol
            length, misses = (length + 1 if hit else 0), (misses << 1 | (not hit)) & 0xFFFF
            pointer = 0 if misses & 0xFF == 0xFF else pointer + 1
        slot = _compute_match_slot(state, match_table, match)
        if length < state.match_orders[match] or not pointer:
            candidate = state.time - ((state.time - match_table[slot]) & index_mask)
            match_length = 0
            while match_length < min(candidate, 48) and (
                history[(candidate - 1 - match_length) & index_mask]
                == history[(state.time - 1 - match_length) & index_mask]
            ):
                match_length += 1
            if candidate < state.time and match_length > length:
                pointer, length, misses = candidate, match_length, 0
        match_table[slot] = state.time & index_mask
        state.match_pointers[match], state.match_lengths[match] = pointer, length
        state.match_misses[match] = misses
        length_bucket = min(length, 12 + length // 4, 28) + (length > 128) + (length > 512)
        miss_bucket = 0 if misses == 0 else 1 if misses & (misses - 1) == 0 else 2
        state.match_states[match] = 1 + length_bucket + 32 * miss_bucket if pointer else 0
        state.features[EXPECTED + match] = history[pointer & index_mask] if pointer else -1
    state.features[MATCH_STATE] = min(state.match_lengths[0], 15) // 4


@inline
def set_contexts(state: State) -> None:
    contexts = load(state.lane_indices, 0, CONTEXTS) * 0x1B873593 + 1
    for part in range(FEATURES_PER_CONTEXT):
        selected = gather(state.features, load(state.context_features, part * CONTEXTS, CONTEXTS))
        contexts = mix_hash(contexts) * 0x2F0B4C47 + selected
    store(state.contexts, 0, mix_hash(contexts))


@inline
def update_features(
    state: State, history: Ints, match_table: Ints, symbol: int, symbol_class: int
) -> None:
    """Append ``symbol`` to ``history``, and update all features except the matches."""
    features = state.features
    history[state.time & (len(history) - 1)] = symbol
    state.time += 1
    features[RUN] = min(features[RUN] + 1, 255) if symbol == features[LAG + 1] else 0
    store(features, LAG + 1, load(features, LAG, LAGS))
    features[LAG + 1] = symbol
    features[COARSE] = (features[COARSE] << 4 | np.int64(symbol) >> 4 & 15) & 0xFFFF
    features[PHASE_3] = state.time % 3
    _track_indirect_contexts(state, symbol)
    for match in range(MATCHES):
        prefetch(match_table, _compute_match_slot(state, match_table, match))
    _track_text(state, symbol, symbol_class)
    _track_stride(state, history, symbol)
    _track_records(state, history, symbol)
