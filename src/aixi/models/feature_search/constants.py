"""The constants with which it is worth comparing a feature."""

import math

import numpy as np

from aixi.core.arrays import Floats
from aixi.models.feature_language.program import EQUAL, GREATER, LESS

MAX_EQUALITY_TESTS = 32
MAX_THRESHOLDS = 12
MAX_FRACTIONAL_LEVELS, MIN_MEAN_REPEATS = 12, 4


def list_comparisons(values: Floats) -> list[tuple[int, float]]:
    """Return (operator, constant) for each useful test of a feature that took ``values``.

    These are equality with its most frequent values, if all are integers or they are few, and
    thresholds at its quantiles. ``LESS`` differs from the negation of ``GREATER`` only where some
    values are none.
    """
    levels, counts = np.unique(values[np.isfinite(values)], return_counts=True)
    has_none, comparisons = counts.sum() < len(values), []
    if is_integer := np.array_equal(levels, np.floor(levels)):
        frequent = np.sort(np.argsort(-counts, kind="stable")[:MAX_EQUALITY_TESTS])
        comparisons = [(EQUAL, level) for level in levels[frequent].tolist()]
    elif len(levels) <= min(MAX_FRACTIONAL_LEVELS, int(counts.sum()) // MIN_MEAN_REPEATS):
        comparisons = [(EQUAL, level) for level in levels[1:-1].tolist()]
    gaps = np.arange(len(levels) - 1)
    if is_integer and len(levels) <= MAX_EQUALITY_TESTS:
        gaps = gaps[1:-1]  # The outermost thresholds are equality tests.
    if len(gaps) > MAX_THRESHOLDS:
        quantiles = np.linspace(0, counts.sum(), MAX_THRESHOLDS + 2)[1:-1]
        gaps = np.unique(np.searchsorted(np.cumsum(counts), quantiles).clip(gaps[0], gaps[-1]))
    for low, high in zip(levels[gaps].tolist(), levels[gaps + 1].tolist(), strict=True):
        comparisons.append((GREATER, _find_short_number(low, high)))
        if has_none:
            comparisons.append((LESS, -_find_short_number(-high, -low) + 0.0))
    return comparisons


def _find_short_number(low: float, high: float) -> float:
    """Return a number in [``low``, ``high``) with few decimal digits."""
    if low <= 0 < high:
        return 0.0
    gap = high - low
    number = round(low + gap / 2, -math.floor(math.log10(gap))) if gap < math.inf else low
    return number if low <= number < high and not low.is_integer() else low
