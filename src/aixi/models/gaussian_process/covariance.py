"""Stationary covariance functions, and random Fourier features that approximate one."""

import math
from functools import lru_cache
from typing import Any

import numpy as np
lazy from scipy.special import stdtrit

from aixi.core.arrays import Floats
from aixi.core.distances import compute_squared_distances
from aixi.jit.decorators import inline

MATERN_COEFFICIENTS = np.array(
    [
        [0, 0, 0, 0],
        [1, 0, 0, 0],
        [1, 1 / 3, 0, 0],
        [1, 2 / 5, 1 / 15, 0],
        [1, 3 / 7, 2 / 21, 1 / 105],
    ]
) * np.cumprod([8, 9, 10, 11])
"""Row p is the ``coefficients`` of ``compute_matern`` for the smoothness ν = p + ½."""
MATERN_DEGREES_OF_FREEDOM = 5
"""The spectrum of the Matérn-5/2 covariance is Student's t with these degrees of freedom."""
MIN_EXPONENT = -60.0
"""Lower exponents give subnormal products, which are slow."""


@inline
def compute_matern(distance: Any, coefficients: Floats | tuple[float, ...]) -> Any:
    """Return a Matérn correlation P(x)·e⁻ˣ, averaged over x ~ Gamma(shape 8, mean ``distance``).

    The average is positive definite in every dimension, and it is a rational function, which
    vectorises. ``distance`` is √(2ν)·r / length scale, as a scalar, an array or a SIMD vector.
    ``coefficients`` is a row of ``MATERN_COEFFICIENTS``, or a convex combination of rows.
    """
    decay = 8.0 / (distance + 8.0)
    rest = 1.0 - decay
    higher_terms = coefficients[1] + rest * (coefficients[2] + rest * coefficients[3])
    squared = decay * decay
    fourth = squared * squared
    return fourth * fourth * (1.0 + rest * (coefficients[0] + rest * higher_terms))


def compute_squared_exponential(first: Floats, second: Floats, decay: float = 1.0) -> Floats:
    """Return exp(−decay·|x − z|²) for the rows x of ``first`` and z of ``second``."""
    exponents = compute_squared_distances(first, second)
    exponents *= -decay
    return np.asarray(np.exp(exponents.clip(MIN_EXPONENT, 0, out=exponents), out=exponents))


@lru_cache(maxsize=256)
def build_matern_spectrum(dimension: int, count: int) -> Floats:
    """Return phases, then frequencies for unit length scale, shape [1 + dimension, count].

    The Fourier features of this spectrum, times √(2 / ``count``), have inner products near a
    product of Matérn-5/2 correlations (Rahimi and Recht 2007).
    """
    rng, half = np.random.default_rng(dimension), count // 2
    strata = rng.permuted(np.tile(np.arange(half), (dimension, 1)), axis=1)
    uniform = (strata + 0.5) / half
    uniform[0] = (1 + uniform[0]) / 2  # The sign of a frequency is immaterial.
    frequencies = np.tile(stdtrit(MATERN_DEGREES_OF_FREEDOM, uniform), 2)
    return np.vstack([np.repeat([0, math.pi / 2], half), frequencies])


def compute_fourier_features(coordinates: Floats, spectrum: Floats) -> Floats:
    """Return cosines in single precision. Column 0 of ``coordinates`` is the constant 1."""
    angles = coordinates.astype(np.float32) @ spectrum
    return np.cos(angles, out=angles)
