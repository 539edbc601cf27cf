"""Increasing maps of a function's values, under which the function may be simpler."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from aixi.core.arrays import Floats

_MIN_MAGNITUDE = 1e-150


class OutputWarping(NamedTuple):
    name: str
    targets: Floats
    """The warped values, standardised."""
    log_weight: float
    """ln(prior × Jacobian), which makes densities on different scales comparable."""


def generate_warpings(values: Floats) -> Iterator[OutputWarping]:
    """Yield the warpings that apply to ``values``, which are not all equal. The first is linear."""
    values = np.ldexp(values, -math.frexp(np.abs(values).max())[1])  # Exact, and cannot overflow.
    above, below = values - values.min(), values.max() - values
    yield from _standardize("linear", 1, above, 0.0)
    if values.min() > _MIN_MAGNITUDE:
        yield from _warp_logarithmically("logarithmic", 3, values, 1)
    if values.max() < -_MIN_MAGNITUDE:
        yield from _warp_logarithmically("logarithmic", 3, -values, -1)
    typical_above, typical_below = _find_typical_gap(above), _find_typical_gap(below)
    for width in (2.0, 0.3):
        yield from _warp_logarithmically(
            "high values squeezed", 3, above + width * typical_above, 1
        )
    yield from _warp_logarithmically("low values squeezed", 4, below + typical_below, -1)


def _find_typical_gap(gaps: Floats) -> float:
    positive = np.sort(gaps[gaps > 0])
    return max(float(positive[len(positive) // 2]), _MIN_MAGNITUDE)


def _warp_logarithmically(
    name: str, bits: int, shifted: Floats, sign: int
) -> Iterator[OutputWarping]:
    # The last bit of np.log depends on the processor's vector instructions.
    logarithms = np.fromiter(map(math.log, shifted.tolist()), float)
    return _standardize(name, bits, sign * logarithms, -float(logarithms.sum()))


def _standardize(
    name: str, bits: int, warped: Floats, log_jacobian: float
) -> Iterator[OutputWarping]:
    centred = warped - warped.sum() / len(warped)
    if deviation := math.sqrt((centred * centred).sum() / len(warped)):
        log_weight = log_jacobian - len(warped) * math.log(deviation) - bits * math.log(2)
        yield OutputWarping(name, centred / deviation, log_weight)
