"""Encodings of a sequence of integers. Each is a prefix code, so each length bounds K.

Bytes and characters are integers here. A code states everything that its decoder needs: the
length, the alphabet, and each parameter.
"""

import math
import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from aixi.core.arrays import Ints
from aixi.formats.numbers import parse_exact_number
from aixi.machines.sequence_language.prefix_code import encode_zigzag, natural_bits
from aixi.models.context_mixing.sizes import MAX_ALPHABET, SMALL_ALPHABET, Progress
from aixi.models.context_mixing.splits import Splits, build_balanced_splits
from aixi.models.context_mixing.state import MAX_SPLIT_ALPHABET
from aixi.problems.integers.drift import MODEL_BITS, compute_code_length, make_noise_models
from aixi.problems.integers.search import MAX_SEQUENCE_LENGTH, find_programs, is_prose
from aixi.problems.streams.symbols import BYTES, IndexedSequence, count_codes, index_symbols
lazy from aixi.models.context_mixing.mixture import StreamMixture
lazy from aixi.problems.algorithmic import shortest_program

MAX_SHORT_LENGTH = 20_000
"""Up to this length, every method is tried."""
MAX_LENGTH_FOR_EDITS = 1000
MIN_LENGTH_FOR_SPLITS = 100_000
_BITS_PER_SPLIT = 2
"""A binary tree is written with a bit for each internal node and each leaf but the last."""
_MAX_FULL_EFFORT_TEXT_LENGTH = 256
_REDUCED_EFFORT = 0.02
"""The fraction of the effort that is spent where only a very simple program is plausible."""
_MACHINE_STEPS = 5_000_000
_INTEGER = re.compile(r"-?[0-9]{1,100}")

type Terms = bytes | str | list[int]


class Description(NamedTuple):
    bits: float
    method: str
    program: str | None = None


def to_integers(terms: Sequence[Any]) -> list[int]:
    return [ord(term) if isinstance(term, str) else int(term) for term in terms]


def _count_integer_bits(value: int) -> int:
    return natural_bits(encode_zigzag(value))


def _count_alphabet_bits(alphabet: Sequence[Any]) -> float:
    """A flag for all bytes; or the size, the least value, and the rest as gaps or as a subset."""
    if alphabet is BYTES:
        return 1
    values = to_integers(alphabet)
    bits = 1 + natural_bits(len(values) - 1) + _count_integer_bits(values[0])
    if len(values) == 1:
        return bits
    as_gaps = sum(2 * (high - low).bit_length() - 1 for low, high in pairwise(values))
    between, inner = values[-1] - values[0] - 1, len(values) - 2
    choices = math.fsum(math.log2(between - k) - math.log2(k + 1) for k in range(inner))
    return bits + 1 + min(as_gaps, natural_bits(between - inner) + choices)


def _list_indexings(terms: Terms, is_conditional: bool) -> list[IndexedSequence]:
    """Long text has one best alphabet. Short text may do better with all bytes, or without."""
    if isinstance(terms, list) or len(terms) > MAX_SHORT_LENGTH:
        return [index_symbols(terms)]
    text = terms.decode("latin-1") if isinstance(terms, bytes) else terms
    # Primed on all bytes, two strings would look alike for no more than their small alphabet.
    if max(text) > "\xff" or (is_conditional and len(set(text)) <= SMALL_ALPHABET):
        return [index_symbols(text)]
    return [
        index_symbols(text),
        IndexedSequence(BYTES, np.frombuffer(text.encode("latin-1"), np.uint8)),
    ]


def _translate_indices(alphabet: Sequence[Any], given: Terms) -> Ints:
    """``given`` as indices into an alphabet, without the symbols that are not in it."""
    given_alphabet, indices = index_symbols(given)
    if given_alphabet is alphabet:
        return indices
    index_by_value = {value: offset for offset, value in enumerate(to_integers(alphabet))}
    table = np.array([index_by_value.get(value, -1) for value in to_integers(given_alphabet)])
    translated: Ints = table.astype(np.min_scalar_type(-len(alphabet) - 1))[indices]
    return translated[translated >= 0]


def _select_splits(size: int, indices: Ints) -> Splits:
    """Fit a decision tree to a long stream. The header determines whether one is used."""
    if not SMALL_ALPHABET < size <= MAX_SPLIT_ALPHABET or len(indices) < MIN_LENGTH_FOR_SPLITS:
        return {}
    return build_balanced_splits(count_codes(indices, size))


def encode_with_mixture(
    terms: Terms, given: Terms, progress: Progress | None, max_bits: float = math.inf
) -> Iterator[Description]:
    """−log₂ ξ(terms), where the mixture has first learned ``given``.

    It is not run if the length and the alphabet alone take ``max_bits`` bits.
    """
    for alphabet, indices in _list_indexings(terms, bool(given)):
        if len(alphabet) > MAX_ALPHABET:
            continue
        bits = natural_bits(len(indices)) + _count_alphabet_bits(alphabet)
        if bits >= max_bits:
            continue
        if len(alphabet) > 1:
            splits = _select_splits(len(alphabet), indices)
            bits += _BITS_PER_SPLIT * len(splits)
            mixture = StreamMixture(alphabet, splits=splits)
            mixture.reserve_capacity(len(given) + len(indices))
            if given:
                mixture.compute_code_length(_translate_indices(alphabet, given), progress)
                mixture.start_related_stream()
            bits += mixture.compute_code_length(indices, progress)
        yield Description(bits, "mixture, primed" if given else "mixture")
        progress = None


def encode_with_noise_model(terms: Terms) -> Iterator[Description]:
    """Integers that scatter around a level or a trend, which need no list of their alphabet."""
    if not isinstance(terms, list) or (
        len(terms) > MAX_SHORT_LENGTH and len(set(terms)) <= len(BYTES)
    ):
        return
    models = make_noise_models()
    # The sample only chooses the model. The bits are those of the whole sequence.
    sampled = [compute_code_length(model, terms[:1000]) for model in make_noise_models()]
    model = models[sampled.index(min(sampled))]
    choice = natural_bits(len(terms)) + MODEL_BITS + model.bits
    yield Description(choice + compute_code_length(model, terms), model.name)


def _encode_with_integer_program(
    values: list[int], effort: float, header_bits: float, direct_only: bool = False
) -> Iterator[Description]:
    for program in find_programs(values, effort, direct_only=direct_only)[:1]:
        yield Description(
            header_bits + natural_bits(len(values)) + program.bits, "program", program
        )


def _parse_decimal_text(terms: bytes | str) -> tuple[list[int], int] | None:
    """Parse integers joined by one separator. Return them and the separator's code length."""
    text = terms.decode("latin-1") if isinstance(terms, bytes) else terms
    prefix = re.match(r"-?[0-9]+([ -/:-~\t\r\n]{1,4}?)-?[0-9]", text)
    if prefix is None:
        return None
    tokens = text.removesuffix(prefix[1]).split(prefix[1])
    if not all(
        _INTEGER.fullmatch(token) and parse_exact_number(token) is not None for token in tokens
    ):
        return None
    return list(map(int, tokens)), 3 + 7 * len(prefix[1])


def encode_with_program(
    terms: Terms, effort: float, is_compressible: bool
) -> Iterator[Description]:
    """Encode with a program that prints the terms, or the integers that they spell.

    Only the second kind is tried unless ``is_compressible``.
    """
    if len(terms) > 8 * MAX_SEQUENCE_LENGTH or not effort:
        return
    if not isinstance(terms, list) and (parsed := _parse_decimal_text(terms)):
        effort_scale = 1 if len(terms) <= MAX_SHORT_LENGTH else _REDUCED_EFFORT
        for description in _encode_with_integer_program(
            parsed[0], effort * effort_scale, parsed[1]
        ):
            yield description._replace(method="program, as decimal text")
        return
    if len(terms) > MAX_SEQUENCE_LENGTH or not is_compressible:
        return
    values = to_integers(terms)
    has_large_alphabet = not isinstance(terms, list) and len(set(values)) > SMALL_ALPHABET
    if len(terms) > (_MAX_FULL_EFFORT_TEXT_LENGTH if has_large_alphabet else MAX_SHORT_LENGTH):
        effort *= _REDUCED_EFFORT
    zero = 0
    if not isinstance(terms, list):
        digits = ord("0") <= min(values) and max(values) <= ord("9")
        zero = ord("0") if digits else min(values) if isinstance(terms, str) else 0
    header_bits = 0 if isinstance(terms, list) else natural_bits(zero)
    yield from _encode_with_integer_program(
        [value - zero for value in values], effort, header_bits, is_prose(terms)
    )


def encode_with_machine(terms: Terms, given: Terms, effort: float) -> Iterator[Description]:
    """A program of the universal machine, for a sequence of two symbols. It halts by itself."""
    if not effort or max(len(terms), len(given)) > MAX_SHORT_LENGTH:
        return
    alphabet = sorted(set(to_integers(terms)))
    if len(alphabet) != 2 or not set(to_integers(given)) <= set(alphabet):
        return
    string, given_string = (
        "".join("01"[v > alphabet[0]] for v in to_integers(x)) for x in (terms, given)
    )
    result = shortest_program(
        string, math.ceil(_MACHINE_STEPS * effort), given=given_string, workers=1
    )
    if result.found:
        yield Description(
            _count_alphabet_bits(alphabet) + result.bits, "machine program", result.text
        )


def encode_with_edits(terms: Terms, given: Terms) -> Iterator[Description]:
    """Encode as copies from ``given``, each with an offset and a length, and literals."""
    if max(len(terms), len(given)) > MAX_LENGTH_FOR_EDITS:
        return
    values = to_integers(terms)
    # Each step has two flag bits: copy or literal, and whether it is the last.
    literal_bits = [2 + _count_integer_bits(value) for value in values]
    bits = float(sum(literal_bits))
    matcher = SequenceMatcher(None, to_integers(given), values, autojunk=False)
    # Shorter matches occur at random, and would make unrelated strings appear similar.
    min_match_length = math.log(4 * len(given) * len(values), max(len(set(values)), 2))
    for offset, start, size in matcher.get_matching_blocks()[:-1]:
        if size < min_match_length:
            continue
        copy_bits = 2 + math.log2(len(given)) + math.log2(len(given) - offset)
        bits += min(copy_bits - sum(literal_bits[start : start + size]), 0)
    yield Description(bits, "edits")
