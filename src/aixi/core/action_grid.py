"""A finite set of candidates for an action space that is real or too large to enumerate."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from aixi.core.arrays import Bools, Ints
from aixi.core.errors import LimitError
from aixi.core.mixed_radix import pack_digits
from aixi.core.space_blocks import Block, IntegerBlock

MAX_LEVELS = 25
PREFERRED_POINTS, MAX_POINTS = 128, 243
"""The points of the gridded fields together. Three levels of five fields make 243."""
MAX_ENUMERATED_BOX_SIZE = 1024
"""A field of an integer Box, which is ordered by declaration, is gridded above this size."""
UNBOUNDED_STEP = 0.6
"""The k-th level from a missing bound's origin is sinh(k × this): 0.6, 1.5, 2.9, … 670, …"""


class _Range(NamedTuple):
    low: Any
    high: Any
    dtype: str
    size: float
    """The number of values, infinite for a real field."""


class ActionGrid:
    """Each field's levels, and the combinations of them that are candidates.

    Attributes:
        levels: The values of each field, in ascending order.
        is_gridded: Whether each field has values other than its levels.
        codes: The level of each field in each candidate, shape [candidate_count, field_count].
    """

    def __init__(self, ranges: Sequence[_Range], is_gridded: list[bool]) -> None:
        self.is_gridded, dimension = is_gridded, sum(is_gridded)
        counts = range(3, MAX_LEVELS + 1, 2)
        level_count = max((n for n in counts if n**dimension <= PREFERRED_POINTS), default=3)
        self.levels = [
            _compute_levels(field, level_count) if gridded else [*range(field.low, field.high + 1)]
            for field, gridded in zip(ranges, is_gridded, strict=True)
        ]
        sizes, gridded = np.array([*map(len, self.levels)]), np.array(is_gridded)
        if 3**dimension <= MAX_POINTS:
            self.codes: Ints = np.indices(sizes.tolist(), np.int32).reshape(len(sizes), -1).T.copy()
            return
        points = np.unique(np.minimum(_select_points(dimension), sizes[gridded] - 1), axis=0)
        combinations = np.array([*product(*map(range, sizes[~gridded]))], np.int32)
        self.codes = np.empty((len(combinations) * len(points), len(sizes)), np.int32)
        self.codes[:, ~gridded] = np.repeat(combinations, len(points), axis=0)
        self.codes[:, gridded] = np.tile(points, (len(combinations), 1))

    def get_values(self, candidate: int) -> list[Any]:
        codes = self.codes[candidate].tolist()
        return [levels[code] for levels, code in zip(self.levels, codes, strict=True)]

    def find_nearest(self, values: Sequence[float]) -> int:
        """Return the candidate nearest to ``values``, which equals it in each ungridded field."""
        return self.find_candidate([*map(_find_nearest_level, self.levels, values, strict=True)])

    def find_candidate(self, codes: Sequence[int]) -> int:
        sizes = [*map(len, self.levels)]
        if len(self.codes) == math.prod(sizes):
            return pack_digits(codes, sizes)
        weights = np.where(self.is_gridded, 1, 4 * len(sizes))
        return int(((self.codes - codes).astype(float) ** 2 @ weights).argmin())

    def sample_numbers(
        self, candidate: int, is_integer: Bools, rng: np.random.Generator
    ) -> list[float]:
        """Redraw each gridded field of ``candidate`` uniformly between its extreme levels."""
        numbers = self.get_values(candidate)
        for field in np.flatnonzero(self.is_gridded).tolist():
            levels, margin = self.levels[field], is_integer[field] / 2
            numbers[field] = rng.uniform(levels[0] - margin, levels[-1] + margin)
        return numbers


def create_action_grid(blocks: Sequence[Block], max_count: int) -> ActionGrid | None:
    """Grid the real fields and, if need be, the largest integer ones. None if no field needs it.

    Raises:
        LimitError: Even a grid has more than ``max_count`` candidates.
    """
    ranges, is_required = [], []
    for block in blocks:
        is_integer = isinstance(block, IntegerBlock)
        is_box = isinstance(block, IntegerBlock) and block.is_box
        for (low, high), size in zip(block.get_bounds(), block.sizes, strict=True):
            ranges.append(_Range(low, high, block.dtype, size if is_integer else math.inf))
            is_required.append(not is_integer or (is_box and size > MAX_ENUMERATED_BOX_SIZE))
    for max_size in (math.inf, MAX_LEVELS, 3):
        is_gridded = [r or f.size > max_size for f, r in zip(ranges, is_required, strict=True)]
        count = math.prod(f.size for f, g in zip(ranges, is_gridded, strict=True) if not g)
        if not any(is_gridded) and count <= max_count:
            return None
        if (
            any(is_gridded)
            and count * (MAX_LEVELS if sum(is_gridded) == 1 else MAX_POINTS) <= max_count
        ):
            return ActionGrid(ranges, is_gridded)
    raise make_action_limit_error(max_count)


def make_action_limit_error(max_count: int) -> LimitError:
    return LimitError(f"the action space has more than {max_count:,} actions, the limit")


def _compute_levels(field: _Range, count: int) -> list[Any]:
    """Return up to ``count`` values: evenly spaced between two bounds, else ever further apart."""
    low, high, dtype, size = field
    steps = np.arange(count)
    scale = 1 if size == math.inf else 4  # So that the first steps are distinct integers.
    if math.isfinite(low) and math.isfinite(high):
        numbers = (low + high) / 2 + (high - low) / 2 * (2 * steps / (count - 1) - 1)
    elif math.isfinite(low) or math.isfinite(high):
        distances = scale * np.sinh(steps * UNBOUNDED_STEP / 2)
        numbers = low + distances if math.isfinite(low) else high - distances
    else:
        numbers = scale * np.sinh((steps - count // 2) * UNBOUNDED_STEP)
    rounded = numbers.astype(dtype).tolist() if size == math.inf else map(round, numbers.tolist())
    levels = sorted({min(max(level, low), high) for level in rounded})
    if math.isfinite(low) and math.isfinite(high):
        levels[0], levels[-1] = low, high
    return levels


def _select_points(dimension: int) -> Ints:
    """Return ``MAX_POINTS`` points of {0, 1, 2}^dimension: centre, diagonal, axes, then any."""
    offsets = np.concatenate([np.ones((1, dimension), int), np.eye(dimension, dtype=int)])
    scattered = np.random.default_rng(0).integers(-1, 2, (MAX_POINTS // 2, dimension))
    half = np.concatenate([offsets[: MAX_POINTS // 4], scattered])[: MAX_POINTS // 2]
    return np.concatenate([np.ones((1, dimension), int), 1 + half, 1 - half])


def _find_nearest_level(levels: Sequence[float], value: float) -> int:
    upper = min(bisect_left(levels, value), len(levels) - 1)
    return upper - (upper > 0 and value - levels[upper - 1] <= levels[upper] - value)
