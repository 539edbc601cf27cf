"""Rounding that keeps floating-point error from deciding ties."""

import numpy as np

from aixi.core.arrays import Floats

_BITS_SCALE = 2.0**24
_PROBABILITY_SCALE = 2.0**40


def round_bits(bits: Floats) -> Floats:
    """Round code lengths to multiples of 2⁻²⁴, whose sums are exact in any order."""
    return np.asarray(np.rint(bits * _BITS_SCALE) / _BITS_SCALE)


def round_probabilities(probabilities: Floats) -> Floats:
    """Round to positive multiples of 2⁻⁴⁰, so that values equal in exact arithmetic are equal."""
    return np.asarray(np.rint(probabilities * _PROBABILITY_SCALE).clip(1) / _PROBABILITY_SCALE)
