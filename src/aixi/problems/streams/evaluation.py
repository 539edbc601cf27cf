"""Prequential evaluation of the stream model beside Markov baselines."""

import heapq
import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from aixi.core.arrays import Ints
from aixi.core.errors import InputError, validate_integer
from aixi.jit.decorators import kernel
from aixi.models.context_mixing.mixture import StreamMixture
from aixi.models.context_mixing.sizes import CHUNK, DEFAULT_MEMORY, Progress
from aixi.problems.streams.symbols import as_sequence, index_symbols

BASELINES = ("frequencies", "Markov order 1", "Markov order 2")
MAX_BASELINE_COUNTS = 1 << 24
"""A baseline that would need more counters than this is left out."""
MAX_SEGMENTS = 20
CONTEXT_LENGTH = 12


class Score(NamedTuple):
    name: str
    bits_per_symbol: float
    errors_per_symbol: float


class Surprise(NamedTuple):
    position: int
    """Counted from 0."""
    symbol: Any
    bits: float
    expected: Any
    before: list[Any]
    """The symbols just before it."""
    line: int | None
    """Counted from 1, in text of several lines."""


class Segment(NamedTuple):
    start: int
    stop: int
    bits_per_symbol: float


@dataclass(frozen=True)
class Evaluation:
    length: int
    alphabet_size: int
    mixture: Score
    baselines: list[Score]
    surprises: list[Surprise]
    """The symbols that cost the most bits, the costliest first."""
    stretches: list[Segment]
    """The cost along the stream, in equal parts."""


@kernel
def _score_markov_chunk(
    counts: Ints, totals: Ints, modes: Ints, context: int, symbols: Ints
) -> Any:
    """P(a | context) = (n_a + 1/A)/(n + 1) for A symbols; the prediction is the mode so far."""
    size, bits, errors = len(counts) // len(totals), 0.0, 0
    for symbol in symbols:
        row = context * size
        bits -= math.log2((counts[row + symbol] + 1 / size) / (totals[context] + 1))
        errors += modes[context] != symbol
        counts[row + symbol] += 1
        totals[context] += 1
        if counts[row + symbol] > counts[row + modes[context]]:
            modes[context] = symbol
        context = (row + symbol) % len(totals)
    return bits, errors, context


def _evaluate_baseline(order: int, size: int, indices: Ints) -> Score:
    counts, totals, modes = (np.zeros(size ** (order + extra), np.int32) for extra in (1, 0, 0))
    bits, errors, context = 0.0, 0, 0
    for start in range(0, len(indices), CHUNK):
        chunk = indices[start : start + CHUNK].astype(np.int32)
        chunk_bits, chunk_errors, context = _score_markov_chunk(
            counts, totals, modes, context, chunk
        )
        bits, errors = bits + chunk_bits, errors + chunk_errors
    return Score(BASELINES[order], bits / len(indices), errors / len(indices))


def _find_line_number(sequence: bytes | str | list[Any], position: int) -> int | None:
    if isinstance(sequence, str) and "\n" in sequence:
        return 1 + sequence.count("\n", 0, position)
    if isinstance(sequence, bytes) and b"\n" in sequence and b"\0" not in sequence:
        return 1 + sequence.count(b"\n", 0, position)
    return None


def evaluate(
    data: Any, surprises: int = 10, progress: Progress | None = None, memory: int = DEFAULT_MEMORY
) -> Evaluation:
    """Predict each symbol of ``data`` from those before it. Every method is given the alphabet.

    Args:
        data: Bytes, text or a sequence of hashable items; not empty.
        surprises: The number of mispredicted symbols to report.
        progress: Called with the number of symbols in each processed chunk.
        memory: The limit on the model's tables, in megabytes.

    >>> result = evaluate("ab" * 100 + "b" + "ab" * 100)
    >>> result.surprises[0].position, result.mixture.errors_per_symbol < 0.02
    (200, True)
    """
    validate_integer("the number of surprises", surprises, minimum=0)
    sequence = as_sequence(data)
    alphabet, indices = index_symbols(sequence)
    length, size = len(indices), len(alphabet)
    if not length:
        raise InputError("there is nothing to evaluate: the sequence is empty")
    mixture = StreamMixture(alphabet, memory)
    segment_count = min(MAX_SEGMENTS, math.ceil(length / MAX_SEGMENTS))
    edges = [length * segment // segment_count for segment in range(segment_count + 1)]
    segment_bits, errors = np.zeros(segment_count), 0
    worst: list[tuple[float, int, int]] = []
    for start in range(0, length, CHUNK):
        chunk = indices[start : start + CHUNK]
        probabilities, predictions = mixture.learn_symbols(chunk, predict=True)
        bits = np.abs(np.log2(probabilities))
        segment_indices = np.searchsorted(edges, start + np.arange(len(chunk)), side="right") - 1
        segment_bits += np.bincount(segment_indices, bits, segment_count)
        error_indices = np.flatnonzero(predictions != chunk)
        errors += len(error_indices)
        costliest = error_indices[
            np.argsort(-bits[error_indices], kind="stable")[:surprises]
        ].tolist()
        worst += [
            (-float(bits[index]), start + index, int(predictions[index])) for index in costliest
        ]
        worst = heapq.nsmallest(surprises, worst)
        if progress:
            progress(len(chunk))

    def make_surprise(negative_bits: float, index: int, prediction: int) -> Surprise:
        before = [
            alphabet[code] for code in indices[max(index - CONTEXT_LENGTH, 0) : index].tolist()
        ]
        symbol = alphabet[int(indices[index])]
        return Surprise(
            index,
            symbol,
            -negative_bits,
            alphabet[prediction],
            before,
            _find_line_number(sequence, index),
        )

    orders = [n for n in range(len(BASELINES)) if size ** (n + 1) <= MAX_BASELINE_COUNTS]
    return Evaluation(
        length,
        size,
        Score("mixture", float(segment_bits.sum()) / length, errors / length),
        [Score("uniform", math.log2(size), 1 - 1 / size)]
        + [_evaluate_baseline(order, size, indices) for order in orders],
        [make_surprise(*entry) for entry in worst],
        [
            Segment(start, stop, total / (stop - start))
            for start, stop, total in zip(edges, edges[1:], segment_bits.tolist(), strict=False)
        ],
    )
