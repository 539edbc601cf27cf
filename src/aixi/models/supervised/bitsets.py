"""Bitsets of row indices, packed into 64-bit words."""

import numpy as np
from numpy.typing import NDArray

from aixi.core.arrays import Bools, Floats
from aixi.jit.decorators import inline

type Bitsets = NDArray[np.uint64]


def pack_bits(flags: Bools) -> Bitsets:
    """Pack ``flags``, shape [..., row_count], into bitsets of shape [..., word_count]."""
    padded = np.zeros((*flags.shape[:-1], -(-flags.shape[-1] // 64) * 64), bool)
    padded[..., : flags.shape[-1]] = flags
    return np.packbits(padded, axis=-1, bitorder="little").view(np.uint64)


def unpack_bits(bitsets: Bitsets, row_count: int) -> NDArray[np.uint8]:
    """Invert ``pack_bits``: return 0 or 1 for each row, shape [..., row_count]."""
    octets = np.ascontiguousarray(bitsets).view(np.uint8)
    return np.unpackbits(octets, axis=-1, count=row_count, bitorder="little")


@inline
def count_set_bits(word: np.uint64) -> int:
    """The number of set bits. LLVM turns this idiom into one instruction."""
    word = word - ((word >> np.uint64(1)) & np.uint64(0x5555555555555555))
    pairs = np.uint64(0x3333333333333333)
    word = (word & pairs) + ((word >> np.uint64(2)) & pairs)
    word = (word + (word >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return np.int64((word * np.uint64(0x0101010101010101)) >> np.uint64(56))  # type: ignore[return-value]


@inline
def count_intersection(bitsets: Bitsets, index: int, others: Bitsets, other_index: int) -> int:
    """Return |bitsets[index] ∩ others[other_index]|."""
    count = 0
    for word in range(bitsets.shape[1]):
        count += count_set_bits(bitsets[index, word] & others[other_index, word])
    return count


@inline
def has_bit(bitsets: Bitsets, index: int, row: int) -> bool:
    return bool((bitsets[index, row >> 6] >> np.uint64(row & 63)) & np.uint64(1))


@inline
def sample_from_bits(bits: Floats, uniform: float) -> int:
    """Sample an index with probability ∝ 2^−``bits`` by inverse transform of ``uniform``.

    Overwrites ``bits``. Entries 16 bits or more above the minimum get probability 0.
    """
    minimum = np.inf
    for index in range(len(bits)):
        minimum = min(minimum, bits[index])
    total = 0.0
    for index in range(len(bits)):
        if bits[index] < minimum + 16:
            total += np.exp2(minimum - bits[index])
        bits[index] = total
    index = 0
    while bits[index] <= uniform * total and index < len(bits) - 1:
        index += 1
    return index
