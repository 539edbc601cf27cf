"""The parts of a space that are neither a Tuple nor a Dict, each coded as one integer."""

import math
import string
from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, override

import numpy as np
from gymnasium import Space, spaces

from aixi.core.arrays import Floats, Ints
from aixi.core.derived_attributes import DerivedAttributes
from aixi.core.mixed_radix import pack_digits, unpack_digits

MAX_TEXT_BYTES = 4096
UNBOUNDED = 1e18
"""Environments write "no bound" as infinity, or as the largest number of a dtype."""
MAX_UNVECTORIZED_FIELDS = 16
_FLOAT, _FLOAT_BITS = np.dtype(">f8"), np.dtype(">u8")
# UTF-8 has no byte 255, so adding 1 to each byte leaves no zero for an integer to drop.
_INCREMENT, _DECREMENT = bytes([*range(1, 256), 0]), bytes([255, *range(255)])

type Path = tuple[int | str, ...]
type FieldValue = int | float | str


class FieldError(ValueError):
    """An invalid value in ``block``: at the flat ``position``, or as a whole if that is None."""

    def __init__(self, block: Block, problem: str, position: int | None = None) -> None:
        super().__init__(problem)
        self.block, self.position = block, position


class FieldTypeError(FieldError, TypeError):
    """A value of the wrong type."""


class Block(DerivedAttributes, ABC):
    """An array of fields. Each field has a code below its size, and the block a mixed-radix index.

    Attributes:
        path: The keys that lead to the block in a member of the whole space.
    """

    kind: ClassVar[str]
    sizes: list[int]

    def __init__(self, space: Space[Any], path: Path) -> None:
        self.path, self.shape, self.dtype = path, tuple(space.shape or ()), str(space.dtype)

    @cached_property
    def count(self) -> int:
        return math.prod(self.sizes)

    @abstractmethod
    def create_space(self) -> Space[Any]: ...

    @abstractmethod
    def get_bounds(self) -> list[tuple[float, float]]:
        """Return the lowest and highest value of each field, infinite if there is none."""

    @abstractmethod
    def encode_member(self, value: Any) -> int:
        """Return the index of ``value``, or raise ``FieldError``."""

    @abstractmethod
    def decode_member(self, index: int) -> Any: ...

    @abstractmethod
    def pack_codes(self, codes: Sequence[int]) -> int: ...

    @abstractmethod
    def unpack_codes(self, index: int) -> list[int]: ...

    @abstractmethod
    def decode_field(self, position: int, code: int) -> FieldValue: ...

    @abstractmethod
    def list_values(self, index: int) -> list[Any]: ...

    def encode_values(self, values: Sequence[Any]) -> int:
        """The inverse of ``list_values``."""
        return self.encode_member(np.reshape(values, self.shape))

    def compute_numbers(self, index: int) -> Floats:
        return np.array(self.list_values(index), float)

    def _validate_array(self, value: Any) -> np.ndarray:
        try:
            array = np.asarray(value)
        except ValueError:
            raise FieldError(self, f"is ragged, not of shape {self.shape}") from None
        if array.dtype.kind not in "biuf":
            raise FieldTypeError(self, "must be numeric")
        if array.shape != self.shape:
            raise FieldError(self, f"has shape {array.shape}, not {self.shape}")
        return array.ravel()


class _Words(NamedTuple):
    """Consecutive fields grouped so that each group's mixed-radix number fits in an int64."""

    starts: Ints
    radices: list[int]
    word_ids: Ints
    strides: Ints
    sizes: Ints
    lows: Ints
    highs: Ints


class IntegerBlock(Block):
    """A Discrete, MultiDiscrete, MultiBinary or integer Box. A code is the value minus ``lows``."""

    kind = "integer"
    is_box = False

    def __init__(self, space: Space[Any], path: Path) -> None:
        super().__init__(space, path)
        self.scalar = isinstance(space, spaces.Discrete)
        self.binary = isinstance(space, spaces.MultiBinary)
        self.is_box = isinstance(space, spaces.Box)
        self.lows, highs = (
            [int(bound) for bound in np.broadcast_to(bounds, self.shape).flat]
            for bounds in _get_integer_bounds(space)
        )
        self.sizes = [high - low + 1 for low, high in zip(self.lows, highs, strict=True)]

    @cached_property
    def _words(self) -> _Words | None:
        """The tables of the vectorised conversion, or None where Python integers are used."""
        sizes = self.sizes
        if len(sizes) <= MAX_UNVECTORIZED_FIELDS or max(*sizes, *map(abs, self.lows)) > 2**52:
            return None
        starts, radices, word_ids, prefixes = [0], [1], [], []
        for position, size in enumerate(sizes):
            if radices[-1] * size >= 2**63:
                starts.append(position)
                radices.append(1)
            radices[-1] *= size
            word_ids.append(len(radices) - 1)
            prefixes.append(radices[-1])
        strides, lows = np.array(radices)[word_ids] // prefixes, np.array(self.lows)
        arrays = np.array(word_ids), strides, np.array(sizes), lows, lows + sizes - 1
        return _Words(np.array(starts), radices, *arrays)

    @override
    def create_space(self) -> Space[Any]:
        dtype: Any = np.dtype(self.dtype)
        if self.scalar:
            return spaces.Discrete(self.sizes[0], start=self.lows[0], dtype=dtype)
        if self.binary:
            return spaces.MultiBinary(self.shape[0] if len(self.shape) == 1 else self.shape)
        low, high = self.decode_member(0), self.decode_member(self.count - 1)
        if self.is_box:
            return spaces.Box(low, high, dtype=dtype)
        return spaces.MultiDiscrete(high - low + 1, dtype, start=low)

    @override
    def get_bounds(self) -> list[tuple[float, float]]:
        # Gymnasium replaces an infinite bound with the limit of the dtype.
        limit = min(UNBOUNDED, 2**31 - 1 if np.dtype(self.dtype).itemsize == 4 else math.inf)
        return [
            _widen_bounds(low, low + size - 1, limit)
            for low, size in zip(self.lows, self.sizes, strict=True)
        ]

    @override
    def encode_member(self, value: Any) -> int:
        if type(value) is int and not self.shape:
            return self._pack_numbers([value])
        array, words = self._validate_array(value), self._words
        if words and ((array >= words.lows) & (array <= words.highs)).all():
            integers = array.astype(np.int64)
            if array.dtype.kind != "f" or (integers == array).all():
                return self._pack_words(words, integers - words.lows)
        return self._pack_numbers(array.tolist())

    @override
    def encode_values(self, values: Sequence[Any]) -> int:
        # One float among the values would round the large integers of an array.
        return super().encode_values(values) if self._words else self._pack_numbers(values)

    @override
    def decode_member(self, index: int) -> Any:
        values = self.list_values(index)
        return values[0] if self.scalar else np.array(values, self.dtype).reshape(self.shape)

    @override
    def pack_codes(self, codes: Sequence[int]) -> int:
        return pack_digits(codes, self.sizes)

    @override
    def unpack_codes(self, index: int) -> list[int]:
        if words := self._words:
            return self._unpack_words(words, index).tolist()  # type: ignore[no-any-return]
        return unpack_digits(index, self.sizes)

    @override
    def decode_field(self, position: int, code: int) -> int:
        return self.lows[position] + code

    @override
    def list_values(self, index: int) -> list[int]:
        if words := self._words:
            return (self._unpack_words(words, index) + words.lows).tolist()  # type: ignore[no-any-return]
        return [low + code for low, code in zip(self.lows, self.unpack_codes(index), strict=True)]

    @override
    def compute_numbers(self, index: int) -> Floats:
        if words := self._words:
            return (self._unpack_words(words, index) + words.lows).astype(float)
        return super().compute_numbers(index)

    def _pack_numbers(self, numbers: Sequence[float]) -> int:
        index = 0
        for position, (number, low, size) in enumerate(
            zip(numbers, self.lows, self.sizes, strict=True)
        ):
            if not low <= number < low + size or number % 1:
                problem = f"is {number}, not an integer from {low} to {low + size - 1}"
                raise FieldError(self, problem, position)
            index = index * size + int(number) - low
        return index

    @staticmethod
    def _pack_words(words: _Words, codes: Ints) -> int:
        digits = np.add.reduceat(codes * words.strides, words.starts)
        return pack_digits(digits.tolist(), words.radices)

    @staticmethod
    def _unpack_words(words: _Words, index: int) -> Ints:
        digits = np.array(unpack_digits(index, words.radices))
        return np.asarray(digits[words.word_ids] // words.strides % words.sizes)


class RealBlock(Block):
    """A Box of floats. A code is the 64 bits of the value, so every reading is kept exactly."""

    kind = "real"

    def __init__(self, space: spaces.Box, path: Path) -> None:
        super().__init__(space, path)
        self.low, self.high = space.low.astype(float).ravel(), space.high.astype(float).ravel()

    @cached_property
    def sizes(self) -> list[int]:  # type: ignore[override]
        return [2**64] * len(self.low)

    @override
    def create_space(self) -> Space[Any]:
        low, high = (
            bound.astype(self.dtype).reshape(self.shape) for bound in (self.low, self.high)
        )
        return spaces.Box(low, high, dtype=low.dtype.type)

    @override
    def get_bounds(self) -> list[tuple[float, float]]:
        pairs = zip(self.low.tolist(), self.high.tolist(), strict=True)
        return [_widen_bounds(low, high, UNBOUNDED) for low, high in pairs]

    @override
    def encode_member(self, value: Any) -> int:
        # Adding 0 makes −0 the same as 0. All NaNs get one code too.
        numbers = np.add(self._validate_array(value), 0.0, dtype=float)
        if not np.isfinite(numbers).all():
            for position in np.flatnonzero(np.isinf(numbers)).tolist():
                raise FieldError(self, f"is {numbers[position]}, which is not finite", position)
            numbers[np.isnan(numbers)] = np.nan
        return int.from_bytes(numbers.astype(_FLOAT).tobytes())

    @override
    def decode_member(self, index: int) -> Any:
        """Return an array of the space's dtype, or of float64 if that dtype would round it."""
        numbers = self.compute_numbers(index).reshape(self.shape)
        with np.errstate(over="ignore"):
            rounded = numbers.astype(self.dtype)
        return rounded if np.array_equal(rounded, numbers, equal_nan=True) else numbers

    @override
    def pack_codes(self, codes: Sequence[int]) -> int:
        return int.from_bytes(np.array(codes, _FLOAT_BITS).tobytes())

    @override
    def unpack_codes(self, index: int) -> list[int]:
        return np.frombuffer(index.to_bytes(8 * len(self.low)), _FLOAT_BITS).tolist()

    @override
    def decode_field(self, position: int, code: int) -> float:
        return float(np.uint64(code).view(float))

    @override
    def list_values(self, index: int) -> list[float]:
        return self.compute_numbers(index).tolist()  # type: ignore[no-any-return]

    @override
    def compute_numbers(self, index: int) -> Floats:
        return np.frombuffer(index.to_bytes(8 * len(self.low)), _FLOAT).astype(float)


class TextBlock(Block):
    """One string, such as a Text or MiniGrid's mission. Its code is its bytes."""

    kind = "text"

    @cached_property
    def sizes(self) -> list[int]:  # type: ignore[override]
        return [256**MAX_TEXT_BYTES]

    @override
    def create_space(self) -> Space[Any]:
        return spaces.Text(MAX_TEXT_BYTES, min_length=0, charset=string.printable)

    @override
    def get_bounds(self) -> list[tuple[float, float]]:
        return [(-math.inf, math.inf)]

    @override
    def encode_member(self, value: Any) -> int:
        if not isinstance(value, str):
            raise FieldTypeError(self, "must be a string")
        encoded = value.encode(errors="surrogatepass")
        if len(encoded) > MAX_TEXT_BYTES:
            raise FieldError(self, f"has {len(encoded):,} bytes; the limit is {MAX_TEXT_BYTES:,}")
        return int.from_bytes(encoded.translate(_INCREMENT))

    @override
    def encode_values(self, values: Sequence[Any]) -> int:
        return self.encode_member(values[0])

    @override
    def decode_member(self, index: int) -> str:
        encoded = index.to_bytes((index.bit_length() + 7) // 8).translate(_DECREMENT)
        return encoded.decode(errors="surrogatepass")

    @override
    def pack_codes(self, codes: Sequence[int]) -> int:
        return codes[0]

    @override
    def unpack_codes(self, index: int) -> list[int]:
        return [index]

    @override
    def decode_field(self, position: int, code: int) -> str:
        return self.decode_member(code)

    @override
    def list_values(self, index: int) -> list[str]:
        return [self.decode_member(index)]

    @override
    def compute_numbers(self, index: int) -> Floats:
        return np.array([np.nan])


def create_block(space: Space[Any], path: Path) -> Block | None:
    """Return the block of ``space``, or None if it has no fixed number of fields."""
    if isinstance(space, spaces.Box) and np.dtype(space.dtype).kind == "f":
        return RealBlock(space, path)
    if isinstance(space, spaces.Discrete | spaces.MultiDiscrete | spaces.MultiBinary | spaces.Box):
        return IntegerBlock(space, path)
    is_text = space.dtype is not None and space.dtype.kind == "U" and not space.shape
    return TextBlock(space, path) if is_text else None


def _get_integer_bounds(space: Any) -> tuple[Any, Any]:
    if isinstance(space, spaces.Discrete):
        return int(space.start), int(space.start) + int(space.n) - 1
    if isinstance(space, spaces.MultiDiscrete):
        return space.start, space.start + space.nvec - 1
    return (0, 1) if isinstance(space, spaces.MultiBinary) else (space.low, space.high)


def _widen_bounds(low: float, high: float, limit: float) -> tuple[float, float]:
    return (low if low > -limit else -math.inf), (high if high < limit else math.inf)
