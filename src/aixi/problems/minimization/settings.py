"""One setting of a function, and the map between its values and indices 0 … size − 1."""

import bisect
import math
import operator
import sys
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from numbers import Integral, Real
from typing import Any, override

import numpy as np

from aixi.core.errors import InputError, InputTypeError, LimitError, validate_finite_float

MAX_LISTED_VALUES = 100_000
MAX_RANGE = 2**53
INTERVAL_STEPS = 10**9
"""Suggestions in an interval lie on a grid with at most this many steps."""
SHOWN_VALUES = 8
_SCALE_NAMES = ("log", "linear", "uniform", "log-uniform", "loguniform")


class Ordered(tuple[Any, ...]):
    """Values whose order matters, as in a range: ``Ordered([0.001, 0.01, 0.1])``."""


@dataclass(frozen=True)
class Interval:
    """The real numbers from ``low`` to ``high`` inclusive, on a logarithmic scale if ``log``.

    Raises:
        InputError: The bounds are not finite and ascending, or not positive with ``log``.
        InputTypeError: A bound is not a number, or ``log`` is not a bool.
    """

    low: float
    high: float
    log: bool = False

    def __post_init__(self) -> None:
        for name in ("low", "high"):
            bound = validate_finite_float(f"an interval's {name}", getattr(self, name))
            object.__setattr__(self, name, bound)
        if not isinstance(self.log, bool | np.bool_):
            raise InputTypeError(f"an interval's log must be True or False, not {self.log!r}")
        if not self.low < self.high:
            raise InputError(f"an interval needs low < high, not {self.low!r} and {self.high!r}")
        if self.log and self.low <= 0:
            raise InputError(f"an interval on a log scale needs low > 0, not {self.low!r}")


class Setting(ABC):
    name: str
    size: int
    ordered: bool

    @abstractmethod
    def decode_index(self, index: float) -> Any:
        """Return the value at an integer ``index``."""

    @abstractmethod
    def encode_value(self, value: Any) -> float | None:
        """Return the index of ``value``, or None if the setting does not take it."""

    @abstractmethod
    def extrapolate_index(self, value: Any) -> float | None:
        """Return a fractional or out-of-range index for any value that has one."""


class DiscreteSetting(Setting):
    """A list (categorical), or a range or ``Ordered`` values."""

    def __init__(self, name: str, values: Iterable[Any]) -> None:
        self.name = name
        self.values: Sequence[Any] = (
            values if isinstance(values, range) else _deduplicate_values(name, values)
        )
        if self.values[MAX_RANGE:]:
            raise LimitError(f"{name!r} has more than {MAX_RANGE:,} values, the limit")
        self.size = len(self.values)
        if not self.size:
            raise InputError(f"the space is empty: {name!r} has no values")
        self.ordered = isinstance(values, range | Ordered) and self.size > 2

    @override
    def __getstate__(self) -> dict[str, Any]:
        """Leave out the cached properties: the keys of ``_indices`` hold types."""
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}

    @cached_property
    def _indices(self) -> dict[Any, int]:
        return {_make_value_key(value): index for index, value in enumerate(self.values)}

    @override
    def decode_index(self, index: float) -> Any:
        return self.values[int(index)]

    @override
    def encode_value(self, value: Any) -> float | None:
        if isinstance(self.values, range):
            # Membership in a range is O(1) for an int, but a linear search for other types.
            if isinstance(value, Real) and value % 1 == 0 and math.floor(value) in self.values:
                return self.values.index(operator.index(math.floor(value)))
        elif _make_value_key(value) in self._indices:
            return self._indices[_make_value_key(value)]
        elif isinstance(value, Real | np.bool_) and value in self.values:
            return self.values.index(value)
        return None

    @override
    def extrapolate_index(self, value: Any) -> float | None:
        if not (self._is_ascending and _is_number(value)):
            return None
        index = bisect.bisect(self.values, value, 1, self.size - 1) - 1
        below, above = self.values[index : index + 2]
        return float(index + (value - below) / (above - below))

    @cached_property
    def _is_ascending(self) -> bool:
        values = self.values[:2] if isinstance(self.values, range) else self.values
        are_numbers = self.ordered and all(map(_is_number, values))
        return are_numbers and all(below < above for below, above in pairwise(values))

    @override
    def __str__(self) -> str:
        shown = [*map(repr, self.values[:SHOWN_VALUES])]
        if self.size > SHOWN_VALUES:
            shown[-2:] = "…", repr(self.values[-1])
        return f"{self.name!r} takes {', '.join(shown)}"


class IntervalSetting(Setting):
    """An ordered setting on a fine grid. A value between grid points has a fractional index."""

    def __init__(self, name: str, interval: Interval) -> None:
        self.name, self.interval, self.ordered = name, interval, True
        self._low, self._high = self._scale_value(interval.low), self._scale_value(interval.high)
        magnitude = max(abs(self._low), abs(self._high), float(interval.log))
        spacing = math.ulp(magnitude) + (
            math.ulp(interval.low) / interval.low if interval.log else 0
        )
        # Grid points must stay distinct after rounding to floats.
        self.size = int(min((self._high - self._low) / spacing / 64, INTERVAL_STEPS)) + 1
        if self.size < 3:
            raise InputError(f"{self}, which is too narrow for floating-point numbers")
        self._step = (self._high - self._low) / (self.size - 1)

    @override
    def decode_index(self, index: float) -> float:
        if index in (0, self.size - 1):
            return self.interval.high if index else self.interval.low
        scaled = self._low + index * self._step
        value = math.exp(2 * scaled) if self.interval.log else 2 * scaled
        resolution = 2 * self._step * (value if self.interval.log else 1)
        return round(value, math.ceil(0.5 - math.log10(resolution))) + 0.0

    @override
    def encode_value(self, value: Any) -> float | None:
        if not (_is_number(value) and self.interval.low <= value <= self.interval.high):
            return None
        index = min(self._compute_index(value), self.size - 1)
        return round(index) if self.decode_index(round(index)) == value else index

    @override
    def extrapolate_index(self, value: Any) -> float | None:
        has_index = _is_number(value) and (value > 0 or not self.interval.log)
        return self._compute_index(value) if has_index else None

    def _compute_index(self, value: float) -> float:
        return (self._scale_value(value) - self._low) / self._step

    def _scale_value(self, value: float) -> float:
        """Halving keeps the width of any interval finite."""
        return (math.log(value) if self.interval.log else float(value)) / 2

    @override
    def __str__(self) -> str:
        return f"{self.name!r} takes numbers from {self.interval.low!r} to {self.interval.high!r}"


def make_setting(name: str, values: Any) -> Setting:
    """Return the setting for one entry of a space. A tuple of two floats is an interval."""
    if not isinstance(name, str):
        raise InputTypeError(f"the name of a setting must be text, not {name!r}")
    is_plain_tuple = isinstance(values, tuple) and not isinstance(values, Ordered)
    if is_plain_tuple and len(values) in (2, 3) and _has_bounds(values):
        values = _parse_bounds(name, values)
    if isinstance(values, Interval):
        return IntervalSetting(name, values)
    if isinstance(values, str | bytes | Mapping) or not isinstance(values, Iterable):
        raise InputTypeError(
            f"the values of {name!r} must be a list or a range, or an Interval, not {values!r}"
        )
    return DiscreteSetting(name, values)


def _is_number(value: Any) -> bool:
    is_real = isinstance(value, Real)
    return is_real and abs(value) <= sys.float_info.max


def _has_bounds(values: tuple[Any, ...]) -> bool:
    """Return whether ``values`` is two numbers, optionally followed by the name of a scale."""
    are_numbers = all(isinstance(v, Real) and not isinstance(v, bool) for v in values[:2])
    return are_numbers and all(isinstance(v, str) and v in _SCALE_NAMES for v in values[2:])


def _parse_bounds(name: str, values: tuple[Any, ...]) -> Interval:
    low, high, *scale = values
    if scale:
        raise InputError(f"write {name!r} as Interval({low}, {high}, log={'log' in scale[0]})")
    if isinstance(low, Integral) and isinstance(high, Integral):
        raise InputError(
            f"{values!r} for {name!r} is ambiguous: write range({low}, {int(high) + 1}) for "
            f"integers, Interval({low}, {high}) for reals, or a list or Ordered for two values"
        )
    try:
        return Interval(low, high)
    except InputError as error:
        raise InputError(f"{name!r}: {error}; write a list for two values") from None


def _deduplicate_values(name: str, values: Iterable[Any]) -> list[Any]:
    """Return the distinct values, in an order that is the same in every run."""
    if isinstance(values, np.ndarray):
        values = values.tolist()
    distinct: dict[Any, Any] = {}
    for count, value in enumerate(sorted(values, key=repr) if isinstance(values, Set) else values):
        if count == MAX_LISTED_VALUES:
            raise LimitError(f"{name!r} lists more than {count:,} values, the limit; give a range")
        distinct.setdefault(_make_value_key(value), value)
    return list(distinct.values())


def _make_value_key(value: Any) -> Any:
    """Return a key under which 1, 1.0 and True differ, and which unhashable values have too."""
    if isinstance(value, np.generic):
        value = value.item()
    try:
        hash(value)
    except TypeError:
        return type(value), repr(value.tolist() if isinstance(value, np.ndarray) else value)
    return type(value), value
