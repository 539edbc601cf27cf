"""A covariance over categorical and ordered settings: a weighted sum of structural components."""

import math
from typing import NamedTuple

import numpy as np

from aixi.core.arrays import Floats, Ints
from aixi.jit import simd
from aixi.jit.decorators import inline, kernel
from aixi.models.gaussian_process import hyperparameters as prior
from aixi.models.gaussian_process.covariance import MATERN_COEFFICIENTS, compute_matern
from aixi.models.gaussian_process.function_space import JITTER, pad_width
from aixi.models.gaussian_process.hyperparameters import OVERALL, compute_variance_fraction

MEAN_VARIANCE = 2.0
_LANE_COUNT = 8
_TOTAL, _SLOPES, _DISTANCES, _POLYNOMIALS = range(4)
_LOGARITHMIC = prior.SHAPE_NAMES.index("logarithmic")
# For each shape of an additive effect: the variance of its quadratic part, and the variance,
# inverse length scale and smoothness (a row of MATERN_COEFFICIENTS) of its Matérn part.
_POLYNOMIAL_VARIANCES = np.array([1.0, 0.0, 0.35, 0.5, 0.5, 0.0])
_MATERN_VARIANCES = np.array([0.0, 4.0, 1.0, 1.5, 0.55, 3.0])
_INVERSE_LENGTH_SCALES = np.array([0.0, 1.3, 4.3, 0.4, 7.0, 1.7])
_SMOOTHNESSES = np.array([0, 3, 3, 0, 0, 3])


class Domain(NamedTuple):
    """What the covariance knows of the settings. Both arrays have shape [setting_count]."""

    sizes: Floats
    """The number of values of each setting."""
    category_counts: Ints
    """The size of a categorical setting, or 0 for an ordered one."""


@kernel
def compute_features(domain: Domain, positions: Floats) -> Floats:
    """Map value indices [point_count, setting_count] to [2·setting_count, padded point count].

    A categorical setting keeps its index. An ordered one has a coordinate with mean 0 and variance
    about 1, and in the second half a nearly logarithmic one (an eighth root, which rounds exactly).
    """
    point_count, setting_count = positions.shape
    features = np.zeros((2 * setting_count, pad_width(point_count)))
    for setting in range(setting_count):
        size = domain.sizes[setting]
        offset = max(1 / size, 1e-4)
        lowest = math.sqrt(math.sqrt(math.sqrt(offset)))
        for point in range(point_count):
            linear = logarithmic = positions[point, setting]
            if not domain.category_counts[setting]:
                root = math.sqrt(math.sqrt(math.sqrt(max(linear / size + offset, offset / 2))))
                logarithmic = ((root - lowest) / (1 - lowest) - 0.5) * math.sqrt(12)
                linear = ((linear + 0.5) / size - 0.5) * math.sqrt(12)
            features[setting, point] = linear
            features[setting_count + setting, point] = logarithmic
    return features


@inline
def compute_noise_variance(params: Ints) -> float:
    return compute_variance_fraction(params, OVERALL, prior.NOISE, len(prior.COMPONENTS)) + JITTER


class _Row(NamedTuple):
    """One row of a covariance matrix: a point against the columns from ``first_column`` on."""

    first_column: int
    is_diagonal: bool
    """Pair each column with itself, not with the point."""
    buffers: Floats
    """The rows named by ``_TOTAL`` … ``_POLYNOMIALS``, each with an entry for every column."""


@inline
def _load_buffer(row: _Row, buffer: int, column: int) -> simd.SimdVector:
    return simd.load(row.buffers, buffer * row.buffers.shape[1] + column, _LANE_COUNT)


@inline
def _store_buffer(row: _Row, buffer: int, column: int, values: simd.SimdVector) -> None:
    simd.store(row.buffers, buffer * row.buffers.shape[1] + column, values)


@inline
def _add_to_buffer(row: _Row, buffer: int, column: int, values: simd.SimdVector) -> None:
    _store_buffer(row, buffer, column, _load_buffer(row, buffer, column) + values)


@inline
def _add_setting(
    row: _Row,
    setting: int,
    coordinate: float,
    columns: Floats,
    category_count: int,
    relevance: float,
    polynomial_weight: float,
    slope_weight: float,
    pair_weight: float,
) -> None:
    """Accumulate one setting's distance, slope and polynomial covariances.

    The polynomial is a centred effect of variance 1: a quadratic, or a constant for each category.
    """
    zero = simd.load(columns, 0, _LANE_COUNT) * 0.0
    mismatch = -1 / max(category_count - 1, 1)
    for column in range(row.first_column, len(columns), _LANE_COUNT):
        second = simd.load(columns, column, _LANE_COUNT)
        first = second if row.is_diagonal else zero + coordinate
        if category_count:
            slope = polynomial = simd.where(first == second, zero + 1.0, mismatch)
            distance = 1.0 - polynomial
        else:
            slope, distance = first * second, (first - second) * (first - second) * 0.5
            polynomial = 0.5 * slope + 0.625 * (first * first - 1.0) * (second * second - 1.0)
        slope = slope * relevance
        effect = polynomial * polynomial_weight + slope * (slope_weight - slope * pair_weight)
        _add_to_buffer(row, _TOTAL, column, effect)
        _add_to_buffer(row, _SLOPES, column, slope)
        _add_to_buffer(row, _DISTANCES, column, distance * relevance)
        _store_buffer(row, _POLYNOMIALS + setting, column, polynomial)


@inline
def _add_matern_effect(
    row: _Row, coordinate: float, columns: Floats, shape: int, weight: float
) -> None:
    inverse_scale, variance = _INVERSE_LENGTH_SCALES[shape], weight * _MATERN_VARIANCES[shape]
    table, smoothness = MATERN_COEFFICIENTS, _SMOOTHNESSES[shape]
    coefficients = table[smoothness, 0], table[smoothness, 1], table[smoothness, 2], 0.0
    for column in range(row.first_column, len(columns), _LANE_COUNT):
        offset = simd.load(columns, column, _LANE_COUNT) - coordinate
        distance = simd.where(offset < 0.0, 0.0 - offset, offset)
        distance = distance * (0.0 if row.is_diagonal else inverse_scale)
        _add_to_buffer(row, _TOTAL, column, compute_matern(distance, coefficients) * variance)


@inline
def _add_pair(row: _Row, first: int, second: int, weight: float) -> None:
    for column in range(row.first_column, row.buffers.shape[1], _LANE_COUNT):
        polynomial = _load_buffer(row, _POLYNOMIALS + first, column)
        product = polynomial * _load_buffer(row, _POLYNOMIALS + second, column)
        _add_to_buffer(row, _TOTAL, column, product * weight)


@inline
def _get_feature_row(params: Ints, setting: int, setting_count: int) -> int:
    return setting + (setting_count if params[prior.SHAPE, setting] == _LOGARITHMIC else 0)


@inline
def _sum_curvatures(
    params: Ints, category_counts: Ints, relevances: Floats, features: Floats, out: Floats
) -> None:
    """Fill ``out`` with q(x) = Σ vᵢ(xᵢ² − 1) / ‖v‖ over the ordered settings."""
    norm = 1e-300
    for setting in range(len(relevances)):
        norm += relevances[setting] * relevances[setting]
    for point in range(len(out)):
        out[point] = 0.0
    for setting in range(len(relevances)):
        coordinates = features[_get_feature_row(params, setting, len(relevances))]
        weight = 0.0 if category_counts[setting] else relevances[setting] / math.sqrt(norm)
        for point in range(len(out)):
            out[point] += weight * (coordinates[point] * coordinates[point] - 1)


@kernel
def compute_covariances(
    params: Ints,
    category_counts: Ints,
    left: Floats,
    right: Floats,
    out: Floats,
    is_gram: bool | np.bool,
) -> None:
    """Fill ``out[i, j]`` with the noise-free covariance of ``left[:, i]`` and ``right[:, j]``.

    Each setting has a relevance v, a squared distance d, and the covariances c of its shape, p of a
    polynomial and l of a slope. The components are: additive Σ vᵢcᵢ; sparse and neighbouring pairs
    Σ pᵢpⱼ; all pairs Σ vᵢvⱼlᵢlⱼ; bowl (q(x)·q(x′) + 3·Σ vᵢ²lᵢ / ‖v‖²) / 4, a paraboloid with an
    unknown centre; smooth and rough Matérn(r), where r² ∝ Σ vᵢdᵢ.

    Args:
        params: The hyperparameters.
        category_counts: See ``Domain``.
        left: A result of ``compute_features``.
        right: Another. Its width is at most that of ``out``.
        out: Shape [left point count, padded width], with one more row unless ``is_gram``.
        is_gram: ``left`` is ``right``, and only the upper triangle is needed. Otherwise the last
            row of ``out`` receives the variances of ``right``.
    """
    setting_count, width = len(category_counts), right.shape[1]
    weights, relevances = np.empty(len(prior.COMPONENTS)), np.empty(setting_count)
    for component in range(len(weights)):
        weights[component] = compute_variance_fraction(params, OVERALL, component, len(weights))
    pair_count, squared_norm = 0, 1e-300
    for setting in range(setting_count):
        relevances[setting] = compute_variance_fraction(
            params, prior.RELEVANCE, setting, setting_count
        )
        squared_norm += relevances[setting] * relevances[setting]
        pair_count += params[prior.PAIRED, setting]
    left_curvatures, right_curvatures = np.empty(left.shape[1]), np.empty(width)
    _sum_curvatures(params, category_counts, relevances, left, left_curvatures)
    _sum_curvatures(params, category_counts, relevances, right, right_curvatures)
    bowl_weight, all_pairs_weight = weights[prior.BOWL] / 4, weights[prior.ALL_PAIRS]
    matern_weight, smoothness = (
        weights[prior.SMOOTH] + weights[prior.ROUGH],
        params[OVERALL, prior.SMOOTHNESS],
    )
    table, smooth = (
        MATERN_COEFFICIENTS[smoothness],
        weights[prior.SMOOTH] / (matern_weight + 1e-300),
    )
    coefficients = smooth * table[0], smooth * table[1], smooth * table[2], smooth * table[3]
    inverse_scale = (1 << params[OVERALL, prior.INVERSE_LENGTH_SCALE]) / (
        1 << prior.UNIT_SCALE_LEVEL
    )
    distance_weight = inverse_scale * (2 * smoothness + 1)
    buffers = np.zeros((_POLYNOMIALS + setting_count, width))

    for index in range(len(out)):
        is_diagonal = not is_gram and index == len(out) - 1
        point = 0 if is_diagonal else index
        row = _Row(index - index % _LANE_COUNT if is_gram else 0, is_diagonal, buffers)
        for setting in range(setting_count):
            feature, shape = (
                _get_feature_row(params, setting, setting_count),
                params[prior.SHAPE, setting],
            )
            relevance, category_count = relevances[setting], category_counts[setting]
            additive, coordinate = weights[prior.ADDITIVE] * relevance, left[feature, point]
            polynomial_weight = additive * (1.0 if category_count else _POLYNOMIAL_VARIANCES[shape])
            slope_weight = 3 * bowl_weight * relevance / squared_norm
            _add_setting(
                row,
                setting,
                coordinate,
                right[feature],
                category_count,
                relevance,
                polynomial_weight,
                slope_weight,
                all_pairs_weight,
            )
            if additive and not category_count and _MATERN_VARIANCES[shape]:
                _add_matern_effect(row, coordinate, right[feature], shape, additive)
            if setting and weights[prior.NEIGHBOURS]:
                weight = weights[prior.NEIGHBOURS] * math.sqrt(relevance * relevances[setting - 1])
                _add_pair(row, setting - 1, setting, weight)
        for pair in range(setting_count if weights[prior.SPARSE_PAIRS] else 0):
            first, second = params[prior.FIRST, pair], params[prior.SECOND, pair]
            if params[prior.PAIRED, pair] and first != second:
                _add_pair(row, first, second, weights[prior.SPARSE_PAIRS] / pair_count)
        for column in range(row.first_column, width, _LANE_COUNT):
            curvatures = simd.load(right_curvatures, column, _LANE_COUNT)
            bowl = curvatures * curvatures if is_diagonal else curvatures * left_curvatures[point]
            slopes = _load_buffer(row, _SLOPES, column)
            distances = simd.sqrt(_load_buffer(row, _DISTANCES, column) * distance_weight)
            total = _load_buffer(row, _TOTAL, column) + MEAN_VARIANCE + bowl * bowl_weight
            total = total + slopes * slopes * all_pairs_weight
            total = total + compute_matern(distances, coefficients) * matern_weight
            simd.store(out, index * out.shape[1] + column, total)
            for buffer in range(_POLYNOMIALS):
                _store_buffer(row, buffer, column, distances * 0.0)
