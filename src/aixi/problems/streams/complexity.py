"""Upper bounds on prefix complexity: the shortest of several encodings, plus its index."""

import math
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import permutations
from typing import Any

import numpy as np

from aixi.core.arrays import Floats
from aixi.core.errors import InputTypeError, validate_finite_float, validate_integer
from aixi.core.workers import resolve_worker_count
from aixi.machines.sequence_language.prefix_code import natural_bits
from aixi.models.context_mixing.sizes import Progress
from aixi.problems.integers.search import validate_effort
from aixi.problems.streams.descriptions import (
    MAX_SHORT_LENGTH,
    Description,
    Terms,
    encode_with_edits,
    encode_with_machine,
    encode_with_mixture,
    encode_with_noise_model,
    encode_with_program,
)
from aixi.problems.streams.symbols import as_sequence, list_distinct

CHOICE_BITS = 4
"""The bits that identify the method: there are fewer than 16."""
MAX_COMPARED = 1000
_MAX_THREADS = 4


@dataclass(frozen=True)
class Complexity:
    """K(data | given) ≤ bits + c, where c, the size of the decoder, is the same for all data."""

    bits: float
    method: str
    program: str | None
    """The program behind the bound, if the shortest description is one."""
    length: int
    alternatives: dict[str, float]
    """The bound by each method that was tried, in increasing order."""

    def __str__(self) -> str:
        detail = f": {self.program}" if self.program else ""
        return f"at most {self.bits:,.1f} bits for {self.length:,} symbols ({self.method}{detail})"


def _validate_effort(effort: float) -> float:
    if validate_finite_float("the effort", effort) == 0:
        return 0.0
    return validate_effort(effort)


def _get_min_bits(candidates: Iterable[Description]) -> float:
    return min((description.bits for description in candidates), default=math.inf)


def _is_integer_sequence(sequence: Sequence[Any]) -> bool:
    return not isinstance(sequence, list) or all(isinstance(item, int) for item in sequence)


def _convert_to_terms(sequence: Any, given: Any) -> tuple[Terms, Terms, float]:
    """Convert both to integers. Also return the code length of the dictionary of new items.

    Items other than integers are numbered by first appearance, and encoded as their ``repr``.
    """
    if _is_integer_sequence(sequence) and _is_integer_sequence(given):
        return sequence, given, 0.0
    list_distinct([*given, *sequence])
    ranks = {item: rank for rank, item in enumerate(dict.fromkeys([*given, *sequence]))}
    items, given_count = list(ranks), len(set(given))
    given_items, new_items = (
        "".join(f"{item!r}".replace("\\", "\\\\").replace("\n", "\\n") + "\n" for item in part)
        for part in (items[:given_count], items[given_count:])
    )
    bits: float = natural_bits(0)
    if new_items:
        text, given_text = (
            part.encode(errors="backslashreplace") for part in (new_items, given_items)
        )
        bits = _get_min_bits(encode_with_mixture(text, given_text, None))
    return [ranks[item] for item in sequence], [ranks[item] for item in given], bits


def _add_dictionary(bits: float, candidates: list[Description]) -> list[Description]:
    prefix = "items spelled out, then " if bits else ""
    return [Description(bits + c.bits, prefix + c.method, c.program) for c in candidates]


def _encode_unconditional(
    sequence: Any, effort: float, progress: Progress | None
) -> list[Description]:
    if not sequence:
        return [Description(natural_bits(0), "mixture")]
    terms, _, dictionary_bits = _convert_to_terms(sequence, [])
    candidates = list(encode_with_noise_model(terms))
    # A short program lets the mixture be skipped. For long text, the mixture gates the search.
    if isinstance(terms, list) or len(terms) <= MAX_SHORT_LENGTH:
        candidates += encode_with_program(terms, effort, is_compressible=True)
        candidates += encode_with_mixture(terms, [], progress, max_bits=_get_min_bits(candidates))
    else:
        candidates += encode_with_mixture(terms, [], progress)
        candidates += encode_with_program(
            terms, effort, is_compressible=_get_min_bits(candidates) < len(terms) / 20
        )
    return _add_dictionary(dictionary_bits, [*candidates, *encode_with_machine(terms, [], effort)])


def _encode_conditional(
    sequence: Any, given: Any, effort: float, progress: Progress | None
) -> list[Description]:
    if sequence == given:
        return [Description(0, "copy")]
    if not sequence or not given:
        return []
    terms, given_terms, dictionary_bits = _convert_to_terms(sequence, given)
    candidates = [
        *encode_with_mixture(terms, given_terms, progress),
        *encode_with_edits(terms, given_terms),
    ]
    machine_programs = [
        description._replace(method="machine program, reading the given")
        for description in encode_with_machine(terms, given_terms, effort)
    ]
    return _add_dictionary(dictionary_bits, candidates + machine_programs)


def complexity(
    data: Any, given: Any = None, *, effort: float = 1.0, progress: Progress | None = None
) -> Complexity:
    """An upper bound on K(data), or on K(data | given), for bytes, text or any hashable items.

    The bound excludes a decoder that knows the type of the sequence, and 2 bits that end an
    arithmetic code. It includes the length, the alphabet and 4 bits that name the method. Items
    other than integers, characters and bytes are charged for their ``repr``.

    Args:
        data: The sequence to describe.
        given: A sequence that the decoder has for free.
        effort: Scales the search for programs; 0 turns it off.
        progress: Called with the number of symbols in each processed chunk.

    >>> counter = complexity(range(1000))
    >>> counter.bits < 40, counter.method, counter.program
    (True, 'program', 'integers(0)')
    """
    effort, sequence = _validate_effort(effort), as_sequence(data)
    candidates = []
    if given is not None:
        candidates = _encode_conditional(sequence, as_sequence(given), effort, progress)
    if not candidates or candidates[0].bits:
        candidates += _encode_unconditional(sequence, effort, progress)
    ranked = sorted(candidates, key=lambda description: description.bits)
    alternatives: dict[str, float] = {}
    for description in ranked:
        alternatives.setdefault(description.method, CHOICE_BITS + float(description.bits))
    bits, method, program = ranked[0]
    return Complexity(CHOICE_BITS + float(bits), method, program, len(sequence), alternatives)


def distance_matrix(
    sequences: Iterable[Any], *, effort: float = 1.0, progress: Progress | None = None
) -> Floats:
    """Return the estimated information distance between each pair of sequences.

    d(x, y) = max(K(x|y), K(y|x)) / max(K(x), K(y)) for each pair, with bounds in place of K.

    It is symmetric, 0 between equal sequences, and near 1 where neither helps with the other.
    The bits that name the method are left out. ``progress`` is called for each of the n² bounds.

    >>> distance_matrix(["to be or not to be", "to be or not to be", "qzjxkvw"], effort=0).round()
    array([[0., 0., 1.],
           [0., 0., 1.],
           [1., 1., 0.]])
    """
    if isinstance(sequences, str | bytes) or not isinstance(sequences, Iterable):
        raise InputTypeError("the distance matrix needs a list of sequences")
    effort, items = _validate_effort(effort), [as_sequence(sequence) for sequence in sequences]
    count = validate_integer("the number of sequences", len(items), minimum=0, maximum=MAX_COMPARED)
    report_progress = progress or (lambda done: None)
    unconditional_bits = np.zeros(count)
    for row, sequence in enumerate(items):
        unconditional_bits[row] = _get_min_bits(_encode_unconditional(sequence, effort, None))
        report_progress(1)

    def compute_conditional_bits(pair: tuple[int, int]) -> float:
        candidates = _encode_conditional(items[pair[0]], items[pair[1]], 0, None)
        return min(float(unconditional_bits[pair[0]]), _get_min_bits(candidates))

    conditional_bits, pairs = np.zeros((count, count)), list(permutations(range(count), 2))
    with ThreadPoolExecutor(min(resolve_worker_count(), _MAX_THREADS)) as pool:
        for pair, bits in zip(pairs, pool.map(compute_conditional_bits, pairs), strict=True):
            conditional_bits[pair] = bits
            report_progress(1)
    normalizers = np.maximum.outer(unconditional_bits, unconditional_bits)
    return np.asarray(np.maximum(conditional_bits, conditional_bits.T) / normalizers)


def distance(first: Any, second: Any, *, effort: float = 1.0) -> float:
    """The information distance between two sequences: see ``distance_matrix``."""
    return float(distance_matrix([first, second], effort=effort)[0, 1])
