"""A Gaussian process given by its covariance matrix: evidence and prediction, compiled.

There are no BLAS calls and no reordered sums, so every processor computes the same numbers.
Matrices are C-contiguous, and their width is a multiple of ``BLOCK_WIDTH`` (see ``pad_width``).
"""

import math

import numpy as np

from aixi.core.arrays import Floats
from aixi.jit import simd
from aixi.jit.decorators import inline, kernel
from aixi.models.gaussian_process.gaussian import compute_scale_free_evidence

BLOCK_WIDTH = 16
JITTER = 1e-10
"""The smallest noise variance, for covariances of order 1."""


@inline
def pad_width(column_count: int) -> int:
    """Round up to a multiple of ``BLOCK_WIDTH``."""
    return -(-column_count // BLOCK_WIDTH) * BLOCK_WIDTH


@inline
def _eliminate_block(factor: Floats, columns: Floats, row: int, start: int) -> simd.SimdVector:
    """Return columns[row] − Σ_{k < row} factor[k, row]·columns[k], for one block of columns."""
    width = columns.shape[1]
    residual = simd.load(columns, row * width + start, BLOCK_WIDTH)
    for above in range(row):
        block = simd.load(columns, above * width + start, BLOCK_WIDTH)
        residual = residual - block * factor[np.uint64(above), np.uint64(row)]
    return residual


@kernel
def factorize_covariance(matrix: Floats, noise: float) -> float:
    """Replace [K | Y] by [U | U⁻ᵀY] in place, where UᵀU = K + ``noise``·I (Cholesky).

    Args:
        matrix: Shape [point_count, padded width]. The first point_count columns hold K, of which
            only the upper triangle matters. Any further column holds targets.
        noise: At least ``JITTER``.

    Returns:
        ln |U|.
    """
    width, log_determinant = matrix.shape[1], 0.0
    for row in range(len(matrix)):
        first = row - row % BLOCK_WIDTH
        for start in range(first, width, BLOCK_WIDTH):
            simd.store(matrix, row * width + start, _eliminate_block(matrix, matrix, row, start))
        pivot = math.sqrt(max(matrix[row, row] + noise, noise / 2))
        for start in range(row * width + first, (row + 1) * width, BLOCK_WIDTH):
            simd.store(matrix, start, simd.load(matrix, start, BLOCK_WIDTH) * (1 / pivot))
        matrix[row, row] = pivot
        log_determinant += math.log(pivot)
    return log_determinant


@inline
def compute_target_norm(factor: Floats, point_count: int, column: int) -> float:
    """Return yᵀK⁻¹y over the first ``point_count`` points, for the targets y in ``column``."""
    squares = 0.0
    for row in range(point_count):
        squares += factor[row, column] * factor[row, column]
    return squares


@inline
def compute_log_evidence(factor: Floats, log_determinant: float, column: int) -> float:
    """Return ``compute_scale_free_evidence`` of the targets in ``column``."""
    norm = compute_target_norm(factor, len(factor), column)
    return compute_scale_free_evidence(log_determinant, norm, len(factor))


@kernel
def condition_queries(factor: Floats, column: int, covariances: Floats, means: Floats) -> None:
    """Compute the posterior mean kᵀK⁻¹y and variance k(x, x) − kᵀK⁻¹k of each query x.

    Args:
        factor: The result of ``factorize_covariance``.
        column: The column of ``factor`` that holds U⁻ᵀy.
        covariances: Shape [point_count + 1, padded query count]: k, then a row of k(x, x). It is
            overwritten, and its last row receives the variances.
        means: Receives the means, shape [padded query count].
    """
    point_count, width = len(factor), covariances.shape[1]
    for start in range(0, width, BLOCK_WIDTH):
        variance = simd.load(covariances, point_count * width + start, BLOCK_WIDTH)
        mean = variance * 0.0
        for row in range(point_count):
            whitened = _eliminate_block(factor, covariances, row, start) * (1 / factor[row, row])
            simd.store(covariances, row * width + start, whitened)
            mean = mean + whitened * factor[row, column]
            variance = variance - whitened * whitened
        simd.store(means, start, mean)
        variance = simd.where(variance > 0.0, variance, 0.0)
        simd.store(covariances, point_count * width + start, variance)
