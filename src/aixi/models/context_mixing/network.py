"""Logistic mixing: P(1) = σ(Σ wᵢ·xᵢ) over the contexts' log-odds, learned by gradient descent.

The first mixer has one set of weights. Each of the others adds a correction to it, with weights
chosen by a small context of its own, so a rarely selected set starts from a good estimate.
A final mixer combines their outputs.
"""

from aixi.jit.decorators import inline
from aixi.jit.simd import (
    SimdVector,
    gather,
    load,
    pack_mask,
    scatter,
    store,
    sum_lanes,
    to_floats,
    to_integers,
    view_as_floats,
    view_as_integers,
    where,
)
from aixi.models.context_mixing.features import EXPECTED
from aixi.models.context_mixing.state import (
    CONTEXTS,
    INPUTS,
    MATCH_STATES,
    MATCHES,
    MIXERS,
    ROWS,
    SELECTORS,
    WEIGHT_SETS,
    State,
)

MAX_LOGIT = 15.0
_FINAL_RATE = 0.002
_RATE_DECAY = 0.001
_SMALL_ERROR = 0.004
"""Below this error the weights learn at every 16th symbol only, which saves time."""
_LN_2 = 0.6931472
_FLOAT_ONE_BITS = 127 << 23


@inline
def _approximate_logit(offsets: SimdVector) -> SimdVector:
    """ln(p/(1 − p)) for p = ½ + offset, to about two decimals."""
    bits = view_as_integers((0.500002 + offsets) / (0.500002 - offsets))
    fraction = to_floats(bits & 0x7FFFFF) * 2.0**-23
    return (
        to_floats(bits - _FLOAT_ONE_BITS) * 2.0**-23 + fraction * (1.0 - fraction) * 0.3466
    ) * _LN_2


@inline
def _clip_logits(logits: SimdVector) -> SimdVector:
    return where(logits > MAX_LOGIT, MAX_LOGIT, where(logits < -MAX_LOGIT, -MAX_LOGIT, logits))


@inline
def _approximate_sigmoid(logits: SimdVector) -> SimdVector:
    """1/(1 + e^−x), to about three digits."""
    bits = to_integers(logits * (-(2.0**23) / _LN_2)) + _FLOAT_ONE_BITS
    fraction = to_floats(bits & 0x7FFFFF) * 2.0**-23
    power = view_as_floats(bits & 0x7F800000)
    return 1.0 / (1.0 + power * (1.0 + fraction * (0.6565 + fraction * 0.3435)))


@inline
def _set_context_inputs(state: State, depth: int) -> int:
    """Set three inputs for each context, zero if it is new. Return the mask of the others."""
    row = depth * INPUTS
    nodes = load(state.nodes, depth * CONTEXTS, CONTEXTS)
    counts = to_floats((nodes >> 8) & 0xFF)
    active = counts > 0.0
    outcomes = to_floats(load(state.node_outcomes, depth * CONTEXTS, CONTEXTS)) * 2.0**-32
    outcomes = where(active, outcomes, 0.0)
    frequencies = to_floats(nodes >> 16) * 2.0**-16
    store(state.inputs, row, _approximate_logit(outcomes))
    store(state.inputs, row + CONTEXTS, outcomes * 4.0)
    store(
        state.inputs, row + 2 * CONTEXTS, _approximate_logit(frequencies) * counts / (counts + 3.0)
    )
    mask: int = pack_mask(active)
    return mask


@inline
def _set_match_inputs(state: State, depth: int) -> int:
    """Set each match's hit rate, signed by the bit that it predicts. Return a selector."""
    low, high, row = state.low[depth], state.high[depth], depth * INPUTS + 3 * CONTEXTS
    summary = 0
    for match in range(MATCHES):
        expected = state.features[EXPECTED + match]
        sign = (2 * (expected >= state.split[depth]) - 1) * ((low <= expected) & (expected < high))
        state.match_bits[depth * MATCHES + match] = sign
        entry = match * MATCH_STATES + state.match_states[match]
        state.inputs[row + 2 * match] = state.match_logits[entry] * sign
        state.inputs[row + 2 * match + 1] = state.match_hits[entry] * sign * 2
        length_bucket = (state.match_states[match] & 31) >> 3
        summary = summary * 13 + (sign != 0) * (
            1 + length_bucket + 4 * (state.match_states[match] >> 5)
        )
    state.inputs[row + 2 * MATCHES] = 0.4
    return summary


@inline
def prepare_inputs(state: State, depth: int) -> None:
    """Compute the inputs of the decision at ``depth``, and select each mixer's weight set."""
    active = _set_context_inputs(state, depth)
    sets, row = state.weight_sets, depth * MIXERS
    sets[row] = 0
    sets[row + 1] = WEIGHT_SETS + state.split[depth] % WEIGHT_SETS
    sets[row + 2] = 2 * WEIGHT_SETS + _set_match_inputs(state, depth)
    sets[row + 3] = 3 * WEIGHT_SETS + (active >> 2) % WEIGHT_SETS
    sets[row + 4] = 4 * WEIGHT_SETS + (active >> 8) % WEIGHT_SETS
    for selector in range(SELECTORS):
        feature = state.features[state.selector_features[selector]]
        sets[row + 5 + selector] = (5 + selector) * WEIGHT_SETS + feature % WEIGHT_SETS


@inline
def run_mixers(state: State, depth: int) -> None:
    inputs, weights, first, row = state.inputs, state.weights, depth * INPUTS, depth * MIXERS
    for mixer in range(MIXERS):
        start = state.weight_sets[row + mixer] * INPUTS
        products = load(weights, start, CONTEXTS) * load(inputs, first, CONTEXTS)
        for part in range(CONTEXTS, INPUTS, CONTEXTS):
            products = products + load(weights, start + part, CONTEXTS) * load(
                inputs, first + part, CONTEXTS
            )
        state.sums[row + mixer] = sum_lanes(products)


@inline
def run_final_mixer(state: State, start: int, stop: int) -> None:
    """Set the network's P(bit = 1) for the depths in [start, stop)."""
    for depth in range(start, stop):
        row = depth * MIXERS
        corrections = where(
            load(state.lane_indices, 0, MIXERS) > 0, load(state.sums, row, MIXERS), 0.0
        )
        logits = _clip_logits(corrections + state.sums[row])
        store(state.logits, row, logits)
        state.final_logits[depth] = sum_lanes(logits * load(state.final_weights, row, MIXERS))
    store(
        state.final_probabilities,
        0,
        _approximate_sigmoid(_clip_logits(load(state.final_logits, 0, ROWS))),
    )


@inline
def train_matches(state: State, depth_count: int) -> None:
    """Update the hit rates. A match mispredicts at most one decision of a symbol."""
    for match in range(MATCHES):
        trials = hits_minus_misses = 0
        for depth in range(depth_count):
            sign = state.match_bits[depth * MATCHES + match]
            trials += sign * sign
            hits_minus_misses += sign * (2 * (state.path[depth + 1] & 1) - 1)
        entry = match * MATCH_STATES + state.match_states[match]
        state.match_trials[entry] = min(state.match_trials[entry] + trials, 2000.0)
        error = hits_minus_misses / 2 - trials * state.match_hits[entry]
        state.match_hits[entry] += error / (state.match_trials[entry] + 2)
        store(state.match_logits, entry, _approximate_logit(load(state.match_hits, entry, 1)))


@inline
def train_mixers(state: State, depth_count: int) -> None:
    """w ← w + rate·(bit − p)·x, at a rate that falls with the use of the set."""
    for depth in range(depth_count):
        row, bit = depth * MIXERS, state.path[depth + 1] & 1
        logits, sets = load(state.logits, row, MIXERS), load(state.weight_sets, row, MIXERS)
        step = logits * ((bit - state.final_probabilities[depth]) * _FINAL_RATE)
        store(state.final_weights, row, load(state.final_weights, row, MIXERS) + step)
        uses = gather(state.use_counts, sets)
        scatter(state.use_counts, sets, where(uses < 1 << 30, uses + 1, uses))
        boosts = load(state.initial_rate_boosts, 0, MIXERS) / (1.0 + to_floats(uses) * _RATE_DECAY)
        store(
            state.sums,
            row,
            (bit - _approximate_sigmoid(logits)) * (load(state.rates, 0, MIXERS) + boosts),
        )
    inputs, weights = state.inputs, state.weights
    for depth in range(depth_count):
        is_error_small = (
            abs((state.path[depth + 1] & 1) - state.final_probabilities[depth]) < _SMALL_ERROR
        )
        if is_error_small and state.time & 15:
            continue
        for mixer in range(depth * MIXERS, (depth + 1) * MIXERS):
            start, error = state.weight_sets[mixer] * INPUTS, state.sums[mixer]
            for part in range(0, INPUTS, CONTEXTS):
                change = load(inputs, depth * INPUTS + part, CONTEXTS) * error
                store(weights, start + part, load(weights, start + part, CONTEXTS) + change)
