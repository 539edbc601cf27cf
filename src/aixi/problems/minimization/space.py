"""A search space: the settings of a function, and the map between points and positions."""

import math
from collections.abc import Mapping, Set
from typing import Any

import numpy as np

from aixi.core.arrays import Bools, Floats
from aixi.core.errors import InputError, InputTypeError, validate_integer
from aixi.problems.minimization.settings import IntervalSetting, Ordered, make_setting

__all__ = ["Ordered", "Point", "Position", "Space"]

MAX_SETTINGS = 100

type Point = dict[str, Any]
type Position = tuple[float, ...]
"""A point, as the index of each setting's value."""


class Space:
    """``space`` maps each name to a list, a range, ``Ordered`` values or an ``Interval``."""

    def __init__(self, space: Mapping[str, Any]) -> None:
        if not isinstance(space, Mapping):
            raise InputTypeError(f"the space must map each setting to its values, not {space!r}")
        if not space:
            raise InputError("the space is empty: it has no settings")
        validate_integer("the number of settings", len(space), maximum=MAX_SETTINGS)
        self.settings = [make_setting(name, values) for name, values in space.items()]
        self.names = list(space)
        self.size = math.prod(setting.size for setting in self.settings)
        self.sizes = np.array([setting.size for setting in self.settings], float)
        self.is_ordered = np.array([setting.ordered for setting in self.settings])
        self._is_interval = np.array([isinstance(s, IntervalSetting) for s in self.settings])

    def decode_position(self, position: Position) -> Point:
        return {s.name: s.decode_index(i) for s, i in zip(self.settings, position, strict=True)}

    def contains_point(self, point: Mapping[str, Any]) -> bool:
        self._validate_names(point)
        return all(s.encode_value(point[s.name]) is not None for s in self.settings)

    def contains_positions(self, positions: Floats) -> Bools:
        """Return a flag for each row of ``positions``."""
        is_on_grid = self._is_interval | (positions % 1 == 0)
        return np.asarray(
            (is_on_grid & (positions >= 0) & (positions <= self.sizes - 1)).all(axis=1)
        )

    def encode_point(self, point: Mapping[str, Any]) -> tuple[Position, Point]:
        """Return the position of ``point``, and a copy of it with the space's own values.

        Raises:
            InputError: ``point`` is outside the space.
        """
        self._validate_names(point)
        position, normalized = [], {}
        for setting in self.settings:
            value = point[setting.name]
            if (index := setting.encode_value(value)) is None:
                raise InputError(f"{value!r} is outside the space: {setting}")
            position.append(index)
            is_interval = isinstance(setting, IntervalSetting)
            normalized[setting.name] = float(value) if is_interval else setting.decode_index(index)
        return tuple(position), normalized

    def extrapolate_position(self, point: Mapping[str, Any]) -> Position | None:
        """Locate a point outside the space, if each value is within one width of its setting."""
        position = []
        for setting in self.settings:
            if (index := setting.encode_value(point[setting.name])) is None:
                index = setting.extrapolate_index(point[setting.name])
            if index is None or not -setting.size <= index <= 2 * setting.size:
                return None
            position.append(index)
        return tuple(position)

    def sample_position(self, excluded: Set[Position], rng: np.random.Generator) -> Position:
        """Return a uniformly random position that is not excluded. There must be one."""
        while True:
            position = tuple(rng.integers(self.sizes.astype(np.int64)).tolist())
            if position not in excluded:
                return position

    def sample_centre(self, rng: np.random.Generator) -> Position:
        """Return the middle of each ordered setting, and a random value of each other one."""
        uniform = self.sample_position(frozenset(), rng)
        return tuple(np.where(self.is_ordered, self.sizes // 2, uniform).tolist())

    def _validate_names(self, point: Mapping[str, Any]) -> None:
        if not isinstance(point, Mapping):
            raise InputTypeError(f"a point must map each setting to its value, not {point!r}")
        if set(point) != set(self.names):
            raise InputError(f"a point needs the settings {self.names}, not {list(point)}")
