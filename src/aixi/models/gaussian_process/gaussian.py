"""A Gaussian over weights, held as a root R of its covariance RᵀR."""

import math

import numpy as np
lazy from scipy.linalg import lapack

from aixi.core.arrays import Floats
from aixi.jit.decorators import inline

RELATIVE_JITTER = 1e-11
"""Each diagonal entry of a precision grows by this share, which exceeds its rounding error."""


def compute_covariance_root(precision: Floats, diagonal: Floats | float = 0.0) -> Floats:
    """Return the lower triangular R with (RᵀR)⁻¹ = ``precision`` + diag(``diagonal``)."""
    total = precision.copy()
    entries = np.einsum("ii->i", total)
    entries += diagonal + RELATIVE_JITTER * entries
    factor = lapack.dpotrf(total, lower=True)[0]
    return np.asarray(lapack.dtrtri(factor, lower=True)[0])


def apply_covariance(root: Floats, vector: Floats) -> Floats:
    """Return RᵀR·``vector``."""
    return np.asarray(root @ vector @ root)


def compute_log_determinant(root: Floats) -> float:
    """Return ln |R| for a triangular ``root``: half of the covariance's log determinant."""
    return float(np.log(root.diagonal()).sum())


def draw_deviations(root: Floats, count: int, rng: np.random.Generator) -> Floats:
    """Draw differences between the weights and their mean, shape [count, weight_count]."""
    return np.asarray(rng.standard_normal((len(root), count)).astype(root.dtype).T @ root)


def condition_on_row(
    mean: Floats, root: Floats, features: Floats, target: float
) -> tuple[Floats, Floats]:
    """Return the mean and a root after observing features·weights with noise of variance 1.

    This is Potter's square-root form of the Kalman update. The new root is not triangular.
    """
    projection = root @ features
    variance, direction = 1 + projection @ projection, projection @ root
    return (
        mean + direction * (target - features @ mean) / variance,
        root - np.outer(projection, direction) / (variance + np.sqrt(variance)),
    )


@inline
def compute_scale_free_evidence(log_determinant: float, target_norm: float, count: int) -> float:
    """Return ln p(y) = −½·ln |K| − (n/2)·ln(yᵀK⁻¹y) + constant, for y ~ N(0, s·K) with s unknown.

    Integrating s out under the Jeffreys prior and maximizing over s differ only in the constant.

    Args:
        log_determinant: ½·ln |K|.
        target_norm: yᵀK⁻¹y, or any fixed multiple of it.
        count: n.
    """
    return -log_determinant - count / 2 * math.log(target_norm)
