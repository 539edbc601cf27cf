"""Any sequence of hashable items, as indices into an alphabet."""

from collections.abc import Hashable, Iterable, Mapping, Sequence, Set
from os import PathLike
from typing import Any, NamedTuple

import numpy as np

from aixi.core.arrays import Ints
from aixi.core.errors import InputError, InputTypeError
from aixi.models.context_mixing.sizes import CHUNK, SMALL_ALPHABET

BYTES = range(256)


class IndexedSequence(NamedTuple):
    alphabet: Sequence[Hashable]
    indices: Ints


def as_sequence(data: Any) -> bytes | str | list[Any]:
    """Convert ``data`` to bytes, text, or a list of plain Python items."""
    if isinstance(data, bytes | str):
        return data
    if isinstance(data, bytearray | memoryview):
        return bytes(data)
    if isinstance(data, PathLike):
        raise InputTypeError("pass the file's content, path.read_bytes(), not its path")
    if isinstance(data, Set | Mapping) or not isinstance(data, Iterable):
        raise InputTypeError(
            f"a sequence is bytes, text or items in order, not {type(data).__name__}"
        )
    if getattr(data, "ndim", 1) != 1:
        raise InputError(f"a sequence has one dimension, not {data.ndim}: flatten it first")  # type: ignore[attr-defined]
    if hasattr(data, "tolist"):
        data = data.tolist()
    return [item.item() if isinstance(item, np.generic) else item for item in data]


def list_distinct(items: Iterable[Any]) -> list[Any]:
    """Return the distinct items: sorted if they are comparable, else by first appearance."""
    try:
        unique = list(dict.fromkeys(items))
    except TypeError as error:
        raise InputTypeError(f"each symbol must be hashable: {error}") from None
    if any(item != item for item in unique):
        raise InputError("NaN cannot be a symbol, as it does not equal itself")
    try:
        return sorted(unique)
    except TypeError:
        return unique


def count_codes(codes: Ints, limit: int) -> Ints:
    """Count each code in [0, limit), in chunks to avoid an int64 copy of ``codes``."""
    counts, chunk_size = np.zeros(limit, np.int64), max(CHUNK, limit)
    for start in range(0, len(codes), chunk_size):
        counts += np.bincount(codes[start : start + chunk_size], minlength=limit)
    return counts


def _rank_codes(codes: Ints, limit: int) -> tuple[list[int], Ints]:
    """Return the codes that occur, and a table that maps each to its rank."""
    occurs = count_codes(codes, limit) > 0
    ranks = np.maximum(occurs.cumsum() - 1, 0)
    return np.flatnonzero(occurs).tolist(), ranks.astype(np.min_scalar_type(ranks[-1]))


def index_symbols(data: Any) -> IndexedSequence:
    """The alphabet is the symbols that occur; for bytes with over 16 values, it is all 256."""
    sequence = as_sequence(data)
    if isinstance(sequence, list):
        alphabet = list_distinct(sequence)
        ranks = {symbol: rank for rank, symbol in enumerate(alphabet)}
        return IndexedSequence(alphabet, np.fromiter(map(ranks.__getitem__, sequence), np.int32))
    codes: Ints
    if isinstance(sequence, bytes):
        codes = np.frombuffer(sequence, np.uint8)
    elif sequence.isascii():
        codes = np.frombuffer(sequence.encode(), np.uint8)
    else:
        codes = np.frombuffer(sequence.encode("utf-32-le", "surrogatepass"), np.uint32)
    occurring, table = _rank_codes(codes, int(codes.max(initial=0)) + 1)
    if isinstance(sequence, bytes) and len(occurring) > SMALL_ALPHABET:
        return IndexedSequence(BYTES, codes)
    return IndexedSequence(
        occurring if isinstance(sequence, bytes) else [*map(chr, occurring)], table[codes]
    )
