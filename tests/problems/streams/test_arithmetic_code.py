"""The bound is real: a string of that many bits can be written, and decoded to the data."""

from bisect import bisect_right
from itertools import accumulate

import numpy as np
import pytest

import aixi
from aixi.machines.sequence_language.prefix_code import natural_bits
from aixi.models.context_mixing.mixture import StreamMixture
from aixi.models.context_mixing.splits import build_balanced_splits
from aixi.problems.streams import descriptions
from aixi.problems.streams.complexity import CHOICE_BITS

PRECISION = 50


def create_mixture(alphabet, length, splits=None):
    """Coder and decoder both know the length, so they size their tables alike."""
    mixture = StreamMixture(alphabet, splits=splits)
    mixture.reserve_capacity(length)
    return mixture


def compute_interval_bounds(mixture):
    """Each symbol's share of 2^PRECISION, rounded down."""
    widths = [int(probability * 2**PRECISION) for probability in mixture.predict_distribution()]
    bounds = [0, *accumulate(widths)]
    assert bounds[-1] <= 2**PRECISION
    return bounds


def encode_symbols(symbols, alphabet, splits=None):
    mixture, low, width = create_mixture(alphabet, len(symbols), splits), 0, 1
    for symbol in symbols:
        bounds, index = compute_interval_bounds(mixture), alphabet.index(symbol)
        low = (low << PRECISION) + width * bounds[index]
        width *= bounds[index + 1] - bounds[index]
        mixture.learn_symbol(index)
    # The interval holds a whole dyadic one of this size, so no code is a prefix of another.
    dropped_bits = width.bit_length() - 2
    return f"{(low >> dropped_bits) + 1:0{PRECISION * len(symbols) - dropped_bits}b}"


def decode_symbols(code, alphabet, length, splits=None):
    mixture, symbols, width = create_mixture(alphabet, length, splits), [], 1
    point = int(code.ljust(PRECISION * length, "0"), 2)
    for remaining in reversed(range(length)):
        bounds, unit = compute_interval_bounds(mixture), width << PRECISION * remaining
        index = bisect_right(bounds, point // unit) - 1
        point -= unit * bounds[index]
        width *= bounds[index + 1] - bounds[index]
        symbols.append(alphabet[index])
        mixture.learn_symbol(index)
    return symbols


@pytest.mark.parametrize("alphabet", ["01", "abcde", [*range(-20, 20)]])
def test_arithmetic_code_round_trips_with_any_suffix(alphabet):
    rng = np.random.default_rng(0)
    symbols = [alphabet[index] for index in rng.integers(len(alphabet), size=40)] * 5
    code = encode_symbols(symbols, alphabet)
    indices = np.array([alphabet.index(symbol) for symbol in symbols])
    assert len(code) <= create_mixture(alphabet, len(symbols)).compute_code_length(indices) + 2.001
    for suffix in ("", "1" * 30):
        assert decode_symbols(code + suffix, alphabet, len(symbols)) == symbols


def serialize_tree(splits, low, high):
    if high - low == 1:
        return "0"
    middle = splits[low, high]
    return "1" + serialize_tree(splits, low, middle) + serialize_tree(splits, middle, high)


@pytest.mark.parametrize("fitted", [False, True])
def test_complexity_covers_the_header_and_the_code(fitted, monkeypatch):
    data, splits, tree = np.random.default_rng(0).bytes(150) * 2, None, ""
    if fitted:
        monkeypatch.setattr(descriptions, "MIN_LENGTH_FOR_SPLITS", len(data))
        monkeypatch.setattr(descriptions, "MAX_SHORT_LENGTH", 0)
        splits = build_balanced_splits(np.bincount(list(data), minlength=256))
        tree = serialize_tree(splits, 0, 256)[:-1]
    bound, code = aixi.complexity(data, effort=0), encode_symbols(data, range(256), splits)
    assert bytes(decode_symbols(code, range(256), len(data), splits)) == data
    header = CHOICE_BITS + natural_bits(len(data)) + 1 + len(tree)
    assert bound.method == "mixture"
    assert bound.bits == pytest.approx(header + len(code) - 1.5, abs=1)
    assert len(code) < 0.7 * 8 * len(data)
