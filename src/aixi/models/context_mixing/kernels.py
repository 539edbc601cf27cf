"""One symbol as a path of binary decisions, and Bayes' rule over the experts that predict them.

Each decision divides a range of symbols. Nothing is learned until the symbol is complete, so the
probabilities of all paths sum to one, and each is the probability that coding it would use.
"""

from aixi.core.arrays import Floats, Ints
from aixi.core.bayes import apply_fixed_share
from aixi.jit.decorators import inline, kernel_with
from aixi.jit.simd import load, store, sum_lanes
from aixi.models.context_mixing import network
from aixi.models.context_mixing.counters import (
    prefetch_buckets,
    read_nodes,
    update_nodes,
    update_outcomes,
)
from aixi.models.context_mixing.features import (
    prefetch_candidates,
    set_contexts,
    track_matches,
    update_features,
)
from aixi.models.context_mixing.state import (
    BUCKET_DEPTH,
    CONTEXTS,
    EXPERTS,
    MAX_SPLIT_ALPHABET,
    State,
)

NETWORK, UNIFORM, MARKOV = 0, 1, 2
TIE_TOLERANCE = 1e-12
"""Probabilities within this factor of each other count as equal."""
MARKOV_ORDERS = 4
"""The first contexts, of orders 0 to 3, are also experts by themselves."""


@inline
def _get_split(state: State, low: int, high: int) -> int:
    index = (low * MAX_SPLIT_ALPHABET + high - 1) & (MAX_SPLIT_ALPHABET * MAX_SPLIT_ALPHABET - 1)
    shift: int = state.split_offsets[index]
    return ((low + high) >> 1) + shift


@inline
def _predict_decisions(state: State, table: Ints, start: int, stop: int) -> None:
    """Set each expert's P(bit = 1) at these depths, in stages so that memory loads overlap."""
    for depth in range(start, stop):
        read_nodes(state, table, depth)
    for depth in range(start, stop):
        network.prepare_inputs(state, depth)
    for depth in range(start, stop):
        network.run_mixers(state, depth)
    network.run_final_mixer(state, start, stop)
    probabilities = state.expert_probabilities
    for depth in range(start, stop):
        row, size = depth * EXPERTS, state.high[depth] - state.low[depth]
        probabilities[row + UNIFORM] = uniform = (state.high[depth] - state.split[depth]) / size
        for order in range(MARKOV_ORDERS):
            node = state.nodes[depth * CONTEXTS + order]
            probabilities[row + MARKOV + order] = 0.5 + (node >> 16) * 2.0**-16 if node else uniform
        has_counts = state.nodes[depth * CONTEXTS] != 0
        probabilities[row + NETWORK] = state.final_probabilities[depth] if has_counts else uniform


@inline
def _set_path(state: State, symbol: int) -> int:
    """Record the decisions that lead to ``symbol``, and return their number."""
    depth, low, high, path = 0, 0, state.high[0], 1
    while high - low > 1:
        state.split[depth] = middle = _get_split(state, low, high)
        bit = symbol >= middle
        low, high = (middle if bit else low), (high if bit else middle)
        path, depth = 2 * path + bit, depth + 1
        if depth < state.predicted_depth and state.path[depth] != path:
            state.predicted_depth = depth
        state.low[depth], state.high[depth], state.path[depth] = low, high, path
    return depth


@kernel_with(_nrt=False, no_cpython_wrapper=True)
def _evaluate_path(state: State, table: Ints, symbol: int, threshold: float) -> tuple[int, float]:
    """Descend towards a symbol while the probability is above ``threshold``: (depth, probability).

    Nodes that the path shares with the one before are not recomputed.
    """
    depth_count, joint = _set_path(state, symbol), load(state.joint, 0, EXPERTS)
    for depth in range(depth_count):
        if threshold > 0 and sum_lanes(joint) <= threshold:
            return depth, sum_lanes(joint)
        if depth == state.predicted_depth:
            state.predicted_depth = depth + 1 if threshold > 0 else depth_count
            _predict_decisions(state, table, depth, state.predicted_depth)
        bit = state.path[depth + 1] & 1
        probabilities = load(state.expert_probabilities, depth * EXPERTS, EXPERTS)
        joint = joint * (probabilities * (2 * bit - 1) + (1 - bit))
    store(state.joint, EXPERTS, joint)
    return depth_count, sum_lanes(joint)


@inline
def _prefetch_path(state: State, table: Ints, symbol: int) -> None:
    low, high, path, depth = 0, state.high[0], 1, 0
    while high - low > 1:
        if depth % BUCKET_DEPTH == 0:
            prefetch_buckets(state, table, path)
        middle = _get_split(state, low, high)
        bit = symbol >= middle
        low, high = (middle if bit else low), (high if bit else middle)
        path, depth = 2 * path + bit, depth + 1


@inline
def _update_expert_weights(state: State, probability: float) -> None:
    """Apply Bayes' rule, then a fixed-share step towards the prior at rate 1/(t + 3)²."""
    switch_rate = 1.0 / (state.time + 3.0) ** 2
    joint, prior = load(state.joint, EXPERTS, EXPERTS), load(state.prior, 0, EXPERTS)
    store(state.joint, 0, apply_fixed_share(joint, prior, switch_rate, probability))
    state.predicted_depth = 0


@kernel_with(_nrt=False)
def process_symbols(
    states: State,
    table: Ints,
    history: Ints,
    match_table: Ints,
    symbol_classes: Ints,
    symbols: Ints,
    probabilities: Floats,
    predictions: Ints,
    distribution: Floats,
) -> None:
    """Predict and then learn each symbol in turn.

    Args:
        states: An array of one ``STATE`` record.
        table: The hash table of counters, shape [bucket_count·BUCKET].
        history: A ring buffer of the past symbols.
        match_table: For each context hash, the end of its latest occurrence in ``history``.
        symbol_classes: From ``classify_symbols``, shape [alphabet_size].
        symbols: Shape [symbol_count].
        probabilities: Output: each symbol's predicted probability, shape [symbol_count].
        predictions: Output, unless empty: the most probable symbol at each step (the lowest
            index among ties), shape [symbol_count].
        distribution: Output, unless empty: the distribution of the symbol after the last,
            shape [alphabet_size].
    """
    state = states[0]
    set_contexts(state)
    for index in range(len(symbols)):
        symbol = symbols[index] + 0  # Widened, so that ``_evaluate_path`` is compiled once.
        depth, probability = _evaluate_path(state, table, symbol, 0.0)
        probabilities[index] = probability
        if len(predictions):
            predictions[index] = symbol
            candidate, best = 0, probability * (1 - TIE_TOLERANCE)
            while probability <= 0.5 and candidate < len(symbol_classes):
                reached, mass = _evaluate_path(state, table, candidate, best)
                if mass > best:
                    predictions[index], best = candidate, mass * (1 + TIE_TOLERANCE)
                candidate = state.high[reached]
            _evaluate_path(state, table, symbol, 0.0)
        # Prefetches are interleaved with training, which hides their latency.
        update_features(state, history, match_table, symbol, symbol_classes[symbol])
        network.train_matches(state, depth)
        for level in range(depth):
            update_outcomes(state, level, state.path[level + 1] & 1)
        prefetch_candidates(state, history, match_table)
        network.train_mixers(state, depth)
        track_matches(state, history, match_table, symbol)
        set_contexts(state)
        _prefetch_path(state, table, symbols[min(index + 1, len(symbols) - 1)])
        for level in range(depth):
            update_nodes(state, table, level, state.path[level + 1] & 1)
        _update_expert_weights(state, probability)
    for next_symbol in range(len(distribution)):
        distribution[next_symbol] = _evaluate_path(state, table, next_symbol, 0.0)[1]
