"""Real values as symbols, with no declared range."""

from bisect import bisect_left, insort
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from aixi.core.arrays import Floats, Ints

MAX_EXACT_VALUES = 16
MAX_SPLIT_DEPTH = 4
MAX_INTERVALS = 2**MAX_SPLIT_DEPTH
MIN_CLUSTER_SEPARATION = 4.5
"""In standard deviations. The halves of one flat or bell-shaped cluster are under 3.5 apart."""
MIN_EXPLAINED_VARIANCE = 0.001


class Quantizer:
    """Maps each distinct value to a symbol while they are few, and intervals to symbols after.

    Symbols count from 1. Neither mapping changes when the values are scaled or shifted.
    """

    def __init__(self) -> None:
        self.exact_symbols: dict[float, int] = {}
        self.edges: list[float] | None = None

    @property
    def has_too_many_values(self) -> bool:
        return len(self.exact_symbols) > MAX_EXACT_VALUES

    def get_symbol(self, value: float) -> int:
        """Return the symbol of ``value``. All unseen values share the next free symbol."""
        if self.edges is None:
            return self.exact_symbols.get(value, len(self.exact_symbols) + 1)
        return bisect_left(self.edges, value) + 1

    def add_value(self, value: float) -> int:
        if self.edges is None:
            return self.exact_symbols.setdefault(value, len(self.exact_symbols) + 1)
        return self.get_symbol(value)

    def fit_intervals(self, values: Floats) -> Ints:
        """Choose one interval for each cluster, at least two; return the symbols of ``values``."""
        self.edges = find_edges(values)
        self.exact_symbols = {}
        return np.searchsorted(self.edges, values) + 1

    def format_symbol(self, symbol: int) -> str:
        if self.edges is not None:
            return format_interval(self.edges, symbol)
        values = list(self.exact_symbols)
        return f"{values[symbol - 1]:.4g}" if symbol <= len(values) else "unseen"


def find_edges(values: Floats, min_count: int = 2, depth: int = MAX_SPLIT_DEPTH) -> list[float]:
    """Return the edges between the clusters of ``values``, which must not all be equal.

    While there are fewer than ``min_count`` intervals, the one that removes most variance is cut.
    The search for clusters halves the values up to ``depth`` times.
    """
    ordered = np.sort(values)
    halves = ordered / 2 - ordered[len(ordered) // 2] / 2  # A whole difference can overflow.
    scaled = halves / np.abs(halves).max()
    cuts = _find_cuts(scaled, MIN_EXPLAINED_VARIANCE * scaled.var() * len(scaled), depth)
    while len(cuts) + 1 < min_count:
        bounds = [0, *cuts, len(scaled)]
        options = [(*_find_best_cut(scaled[start:stop]), start) for start, stop in pairwise(bounds)]
        gain, cut, start = max(options)
        if gain == 0:
            break
        insort(cuts, start + cut)
    # The midpoint of adjacent floats can round to the upper one, which would empty its interval.
    pairs = [ordered[cut - 1 : cut + 1].tolist() for cut in cuts]
    return [middle if (middle := low / 2 + high / 2) < high else low for low, high in pairs]


def format_interval(edges: Sequence[float], symbol: int) -> str:
    """Return the bounds of an interval, with the digits that tell all ``edges`` apart."""
    digits = next(n for n in range(3, 18) if len({f"{e:.{n}g}" for e in edges}) == len(edges))
    bounds = [-np.inf, *edges, np.inf]
    return "…".join(
        f"{float(f'{bound:.{digits}g}'):.15g}" for bound in bounds[symbol - 1 : symbol + 1]
    )


def _find_cuts(ordered: Floats, min_gain: float, depth: int) -> list[int]:
    gain, cut = _find_best_cut(ordered) if depth else (0.0, 0)
    if gain <= min_gain:
        return []
    lower = _find_cuts(ordered[:cut], min_gain, depth - 1)
    upper = [cut + index for index in _find_cuts(ordered[cut:], min_gain, depth - 1)]
    variance = (ordered.var() * len(ordered) - gain) / len(ordered)
    gap = ordered[cut:].mean() - ordered[:cut].mean()
    is_separated = gap**2 > MIN_CLUSTER_SEPARATION**2 * variance * (1 + 10 / len(ordered))
    return [*lower, cut, *upper] if lower or upper or is_separated else []


def _find_best_cut(ordered: Floats) -> tuple[float, int]:
    """Return the largest reduction of the sum of squares by one cut, and the cut's index."""
    if ordered[0] == ordered[-1]:
        return 0.0, 0
    sizes = np.arange(1, len(ordered))
    gains = np.cumsum(ordered - ordered.mean())[:-1] ** 2 * len(ordered) / (sizes * sizes[::-1])
    gains[ordered[:-1] == ordered[1:]] = 0.0
    # Symmetric values tie, and rounding, which depends on the units, must not choose among them.
    return float(gains.max()), int(np.argmax(gains >= gains.max() * (1 - 1e-9))) + 1
