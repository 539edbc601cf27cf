"""The context-mixing model: allocates its arrays and calls the kernel in chunks."""

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from aixi.core.arrays import Floats, Ints
from aixi.core.errors import validate_integer
from aixi.models.context_mixing.context_specs import classify_symbols, select_context_spec
from aixi.models.context_mixing.counters import build_history_tables
from aixi.models.context_mixing.features import EXPECTED
from aixi.models.context_mixing.kernels import TIE_TOLERANCE, process_symbols
from aixi.models.context_mixing.sizes import CHUNK, DEFAULT_MEMORY, MAX_ALPHABET, Progress
from aixi.models.context_mixing.splits import Splits
from aixi.models.context_mixing.state import (
    BUCKET,
    CONTEXTS,
    EXPERTS,
    FEATURES_PER_CONTEXT,
    MATCHES,
    MAX_SPLIT_ALPHABET,
    MIXERS,
    STATE,
    STRIDES,
)

EXPERT_PRIOR = frozendict(
    {
        "context mixing": 1 / 2,
        "uniform": 1 / 4,
        **{f"Markov order {order}": weight / 32 for order, weight in enumerate((4, 2, 1, 1))},
    }
)
_CACHE_LINE = 64
_HISTORY_PER_BUCKET = 4
# A short stream gets capacity for all its contexts; a long one, about one bucket per symbol.
_SHORT_STREAM_BUCKETS, _BUCKETS_PER_SYMBOL = 1 << 18, 128
_BYTES_PER_BUCKET = 4 * (BUCKET + _HISTORY_PER_BUCKET + 1)
_NO_SYMBOLS, _NO_FLOATS = np.empty(0, np.int32), np.empty(0)


class BatchPrediction(NamedTuple):
    probabilities: Floats
    """The predicted probability of each symbol, shape [symbol_count]."""
    predictions: Ints
    """The most probable symbol at each step, shape [symbol_count]; empty unless requested."""


def _allocate_aligned(count: int, dtype: Any) -> Any:
    size = count * np.dtype(dtype).itemsize
    raw = np.zeros(size + 2 * _CACHE_LINE, np.uint8)
    start = -raw.ctypes.data % (2 * _CACHE_LINE)
    return raw[start : start + size].view(dtype)


def _build_initial_state(symbol_classes: Ints, splits: Splits) -> Any:
    states = _allocate_aligned(1, STATE)
    state, spec = states[0], select_context_spec(symbol_classes)
    state["successors"], outcomes = build_history_tables()
    state["outcomes"] = outcomes.repeat(CONTEXTS)
    parts = [context + (0,) * (FEATURES_PER_CONTEXT - len(context)) for context in spec.contexts]
    state["context_features"] = np.transpose(parts).ravel()
    state["selector_features"], state["match_orders"] = spec.selectors, spec.match_orders
    state["lane_indices"] = np.arange(CONTEXTS)
    # The first mixer's weights are shared by all the others, so it learns slowly.
    state["rates"] = [0.000125] + [0.004] * (MIXERS - 1)
    state["initial_rate_boosts"] = [0.0025] + [0.016] * (MIXERS - 1)
    state["weights"][: 3 * CONTEXTS] = np.repeat([0.1, 0.0, 0.04], CONTEXTS)
    state["weights"][3 * CONTEXTS : 3 * CONTEXTS + 2 * MATCHES] = 0.2
    state["match_hits"], state["match_logits"] = 0.25, np.log(3)
    state["final_weights"] = 1 / MIXERS
    state["prior"][: len(EXPERT_PRIOR)] = list(EXPERT_PRIOR.values())
    state["joint"][:EXPERTS] = state["prior"]
    state["features"][EXPECTED : EXPECTED + MATCHES] = -1
    state["high"][0], state["path"][0], state["stride"] = len(symbol_classes), 1, 2
    for (low, high), split in splits.items():
        state["split_offsets"][low * MAX_SPLIT_ALPHABET + high - 1] = split - (low + high) // 2
    return states


class StreamMixture:
    """ξ(next symbol | the symbols so far), over the indices of an alphabet.

    Its tables grow with the stream up to ``memory`` megabytes; after that, rare contexts and the
    distant past are forgotten. Callers check that each symbol is an index into the alphabet.
    Without ``splits``, each decision halves its range of symbols.
    """

    def __init__(
        self,
        alphabet: Sequence[Hashable],
        memory: int = DEFAULT_MEMORY,
        splits: Splits | None = None,
    ) -> None:
        self.size = validate_integer(
            "the size of the alphabet", len(alphabet), maximum=MAX_ALPHABET
        )
        capacity_bytes = validate_integer("the memory in megabytes", memory, maximum=8000) * 10**6
        self._max_buckets = 1 << (capacity_bytes // _BYTES_PER_BUCKET).bit_length() - 1
        self._symbol_classes = classify_symbols(alphabet)
        self._states = _build_initial_state(self._symbol_classes, splits or {})
        self._table: Ints = _allocate_aligned(STRIDES * BUCKET, np.int32)
        self._history = np.zeros(STRIDES * _HISTORY_PER_BUCKET, np.int32)
        self._match_table = np.zeros(STRIDES, np.int32)
        self.length = 0

    def reserve_capacity(self, count: int) -> None:
        """Grow the tables for ``count`` more symbols, which is faster than growing in stages."""
        length = self.length + count
        required_buckets = min(length * _BUCKETS_PER_SYMBOL, _SHORT_STREAM_BUCKETS + length)
        buckets = min(1 << required_buckets.bit_length(), self._max_buckets)
        if buckets <= len(self._match_table):
            return
        old_buckets = self._table.reshape(-1, BUCKET)
        used = np.flatnonzero(old_buckets[:, 0])
        self._table = _allocate_aligned(buckets * BUCKET, np.int32)
        # A bucket keeps its index within its pair; its key gives the rest of its new address.
        self._table.reshape(-1, BUCKET)[old_buckets[used, 0] & (buckets - 2) | used & 1] = (
            old_buckets[used]
        )
        history, self._history = self._history, np.zeros(buckets * _HISTORY_PER_BUCKET, np.int32)
        self._history[: len(history)] = history
        self._match_table = np.tile(self._match_table, buckets // len(self._match_table))
        self._states["predicted_depth"] = 0

    def learn_symbols(self, symbols: Ints, predict: bool = False) -> BatchPrediction:
        """Predict and then learn each symbol in turn."""
        probabilities = np.empty(len(symbols))
        predictions = np.empty(len(symbols) if predict else 0, np.int32)
        start = 0
        while start < len(symbols):
            part = slice(start, start + min(self._grow_tables(), CHUNK // 8 if predict else CHUNK))
            chunk = symbols[part].astype(np.int32)
            self._call_kernel(chunk, probabilities[part], predictions[part], _NO_FLOATS)
            self.length, start = self.length + len(chunk), start + len(chunk)
        return BatchPrediction(probabilities, predictions)

    def learn_symbol(self, symbol: int) -> float:
        """Learn one symbol, and return the probability that it had."""
        self.reserve_capacity(1)
        probability = np.empty(1)
        self._call_kernel(np.array([symbol], np.int32), probability, _NO_SYMBOLS, _NO_FLOATS)
        self.length += 1
        return float(probability[0])

    def compute_code_length(self, symbols: Ints, progress: Progress | None = None) -> float:
        """Learn the symbols, and return −log₂ ξ(symbols | those before)."""
        bits = 0.0
        for start in range(0, len(symbols), CHUNK):
            probabilities = self.learn_symbols(symbols[start : start + CHUNK]).probabilities
            bits -= float(np.log2(probabilities).sum())
            if progress:
                progress(len(probabilities))
        return bits

    def start_related_stream(self) -> None:
        """Reset the expert weights, and point the match models at the start of the history."""
        state = self._states[0]
        state["joint"][:EXPERTS], state["predicted_depth"] = state["prior"], 0
        if 0 < self.length <= len(self._history):
            # 0 means no match, so the start is addressed modulo the ring buffer's length.
            state["match_pointers"], state["match_lengths"] = len(self._history), 0
            state["match_misses"], state["match_states"] = 0, 1
            state["features"][EXPECTED : EXPECTED + MATCHES] = self._history[0]

    def predict_distribution(self) -> Floats:
        """Return the distribution of the next symbol, shape [alphabet_size]."""
        self.reserve_capacity(1)
        distribution = np.empty(self.size)
        self._call_kernel(_NO_SYMBOLS, _NO_FLOATS, _NO_SYMBOLS, distribution)
        return distribution

    def predict_symbol(self) -> int:
        """Return the most probable next symbol, the lowest index among ties."""
        distribution = self.predict_distribution()
        return int(np.argmax(distribution * (1 + TIE_TOLERANCE) >= distribution.max()))

    def get_posterior(self) -> dict[str, float]:
        """Return the posterior weight of each expert."""
        return dict(zip(EXPERT_PRIOR, self._states[0]["joint"].tolist(), strict=False))

    def _grow_tables(self) -> int:
        """Grow the tables if needed. Return the number of symbols until they next grow."""
        self.reserve_capacity(1)
        last = len(self._match_table) - 1
        if last + 1 >= self._max_buckets:
            return CHUNK
        return max(last // _BUCKETS_PER_SYMBOL, last - _SHORT_STREAM_BUCKETS) - self.length

    def _call_kernel(self, *arrays: Any) -> None:
        process_symbols(
            self._states,
            self._table,
            self._history,
            self._match_table,
            self._symbol_classes,
            *arrays,
        )
