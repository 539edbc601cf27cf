"""Rows of bits, packed into 64-bit words. Position 0 is the lowest bit of the first word."""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy.typing import NDArray

from aixi.jit.decorators import inline
from aixi.jit.splitmix import mix_hash

type Row = NDArray[np.uint64]
_WORD = np.dtype("<u8")
_ONE = np.uint64(1)
_ALL = np.uint64(2**64 - 1)


def pack_row(bits: int, words: int) -> Row:
    return np.ndarray(words, _WORD, bytearray(bits.to_bytes(8 * words, "little")))


def unpack_row(row: Row) -> int:
    return int.from_bytes(row.tobytes(), "little")


@inline
def get_bit(row: Row, position: int) -> int:
    return np.int64(row[np.uint64(position >> 6)] >> np.uint64(position & 63)) & 1  # type: ignore[return-value]


@inline
def set_bit(row: Row, position: int, bit: int) -> None:
    """Write ``bit`` at ``position``, which must hold 0."""
    row[np.uint64(position >> 6)] |= np.uint64(bit) << np.uint64(position & 63)


@inline
def write_field(row: Row, position: int, value: int) -> None:
    """Write the non-negative ``value`` from ``position`` up, where the row must hold zeros."""
    word, shift = np.uint64(position >> 6), np.uint64(position & 63)
    row[word] |= np.uint64(value) << shift
    carry = np.uint64(value) >> _ONE >> (np.uint64(63) - shift)
    if carry:
        row[word + _ONE] |= carry


@inline
def shift_up(row: Row, distance: int) -> None:
    words, bits = distance >> 6, np.uint64(distance & 63)
    if len(row) == 2 and 0 < distance < 64:  # The usual depths, without a loop.
        row[0], row[1] = row[0] << bits, row[1] << bits | row[0] >> (np.uint64(64) - bits)
        return
    for word in range(len(row) - 1, -1, -1):
        value = row[word - words] << bits if word >= words else np.uint64(0)
        if word > words and bits:
            value |= row[word - words - 1] >> (np.uint64(64) - bits)
        row[word] = value


@inline
def find_first_difference(row: Row, other: Row, start: int, end: int) -> int:
    """The first position in [start, end) at which two rows differ, or ``end``."""
    mask = _ALL << np.uint64(start & 63)
    if end < 64:
        return count_trailing_zeros((row[0] ^ other[0]) & mask | _ONE << np.uint64(end))
    for word in range(start >> 6, (end + 63) >> 6):
        difference = (row[word] ^ other[word]) & mask
        if difference:
            return min(64 * word + count_trailing_zeros(difference), end)
        mask = _ALL
    return end


@inline
def count_trailing_zeros(word: np.uint64) -> int:
    return np.int64(trailing_zeros(word))  # type: ignore[return-value]


@inline
def hash_span(row: Row, start: int, end: int, salt: np.uint64) -> np.uint64:
    """A hash of the span [start, end) and of the bits in it."""
    digest = mix_hash(salt + np.uint64(start << 48 | end << 32))
    mask = _ALL << np.uint64(start & 63)
    for word in range(start >> 6, (end + 63) >> 6):
        if word == end >> 6:
            mask &= (_ONE << np.uint64(end & 63)) - _ONE
        digest = mix_hash(digest ^ (row[word] & mask))
        mask = _ALL
    return digest
