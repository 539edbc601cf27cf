"""The rows of a table as vectors, for additive models and for kernels."""

from typing import NamedTuple

import numpy as np

from aixi.core.arrays import Bools, Floats, Ints
from aixi.models.gaussian_process.covariance import compute_squared_exponential
from aixi.models.supervised.conditions import is_categorical, select_frequent_values

OUTLIER_THRESHOLD = 5.0
"""Standardised numbers grow only logarithmically past this."""
KNOT_QUANTILES = (0.15, 0.38, 0.62, 0.85)
MAX_SPLINE_COLUMNS = 400


class DesignMatrix:
    """Standardised numbers, category indicators, missing-value flags and spline features.

    Attributes:
        source_columns: The source column of each feature, shape [feature_count].
        is_spline_feature: Whether it models a nonlinear effect, shape [feature_count].
    """

    def __init__(self, values: Floats, is_text: Bools) -> None:
        linear_terms, indicators, nan_columns, knots = [], [], [], []
        self.medians = np.zeros(values.shape[1])
        for index, column in enumerate(values.T):
            present = column[~np.isnan(column)]
            levels = np.unique(present)
            if is_text[index] and len(levels) > 2:
                indicators += [
                    (index, value, 0) for value in select_frequent_values(column, is_text)
                ]
                continue
            if len(levels) and not is_text[index]:
                self.medians[index] = np.median(present)
            if 0 < len(present) < len(column):
                nan_columns.append(index)
            if len(levels) == 2 and is_text[index]:
                indicators += [(index, level, 0) for level in levels]
            elif len(levels) == 2:
                linear_terms.append((index, present.mean(), (levels[1] - levels[0]) / 2))
            elif len(levels) > 2:
                linear_terms.append((index, *_estimate_mean_and_scale(present)))
                if len(is_text) > MAX_SPLINE_COLUMNS:
                    continue
                if is_categorical(levels, len(column)):
                    indicators += [(index, level, 1) for level in levels]
                else:
                    knots += [
                        (index, knot, linear_terms[-1][2])
                        for knot in np.quantile(present, KNOT_QUANTILES)
                    ]
        self.linear_terms, self.indicators, self.knots = (
            np.array(rows, float).reshape(-1, 3).T for rows in (linear_terms, indicators, knots)
        )
        self.nan_columns = np.array(nan_columns, np.int64)
        parts = (self.linear_terms[0], self.indicators[0], self.nan_columns, self.knots[0])
        self.source_columns = np.concatenate(parts).astype(np.int64)
        flags = (
            0 * self.linear_terms[0],
            self.indicators[2],
            0 * self.nan_columns,
            1 + self.knots[0],
        )
        self.is_spline_feature = np.concatenate(flags) > 0
        self.centres: Floats = np.zeros(len(self.source_columns))
        self.centres = self.transform_rows(values).mean(axis=0)

    def impute_missing(self, values: Floats) -> Floats:
        """Replace NaN with the median, and append a flag for each of ``nan_columns``."""
        missing = np.isnan(values)
        if not len(self.nan_columns) and not missing.any():
            return values
        return np.hstack([np.where(missing, self.medians, values), missing[:, self.nan_columns]])

    def transform_rows(self, values: Floats, is_used: Bools | None = None) -> Floats:
        """Map [row_count, column_count] values to centred [row_count, feature_count] features.

        Features for which ``is_used`` is false are left at 0.
        """
        by_column = np.ascontiguousarray(self.impute_missing(values).T)
        features = np.zeros((len(self.source_columns), len(values)))
        flags = values.shape[1] + np.arange(len(self.nan_columns))[None]
        offset = 0
        for table, transform in (
            (self.linear_terms, lambda x, mean, scale: compress_outliers((x - mean) / scale)),
            (self.indicators, lambda x, level, _: np.sqrt(2) * (x == level)),
            (flags, lambda x: 2 * x),
            (self.knots, lambda x, knot, scale: _compute_sigmoid((x - knot) * (2.5 / scale))),
        ):
            indices = np.arange(table.shape[1])
            indices = indices if is_used is None else indices[is_used[offset + indices]]
            columns, *parameters = table[:, indices, None]
            transformed = transform(by_column[columns[:, 0].astype(np.int64)], *parameters)
            features[offset + indices] = transformed - self.centres[offset + indices, None]
            offset += table.shape[1]
        return features.T


def _compute_sigmoid(scores: Floats) -> Floats:
    """Return x / √(1 + x²), which is shaped like tanh and several times faster."""
    scores = scores.clip(-1e8, 1e8, out=scores)
    return np.divide(scores, np.sqrt(1 + scores * scores), out=scores)


def compress_outliers(scores: Floats) -> Floats:
    is_outlier = np.abs(scores) > OUTLIER_THRESHOLD
    threshold = np.copysign(OUTLIER_THRESHOLD, scores[is_outlier])
    scores[is_outlier] = threshold + np.arcsinh(scores[is_outlier] - threshold)
    return scores


def _estimate_mean_and_scale(present: Floats) -> tuple[float, float]:
    """Return the mean and standard deviation after clipping outliers."""
    low, high = np.quantile(present, [0.05, 0.95])
    clipped = np.clip(present, 4 * low - 3 * high, 4 * high - 3 * low) if high > low else present
    return float(clipped.mean()), float(clipped.std()) or 1.0


class Basis(NamedTuple):
    """Features whose inner product is the prior covariance of the latent score."""

    selected: Ints
    """The features of the design that it uses."""
    landmarks: Floats | None
    """The centres of a Gaussian kernel; None for an additive model."""
    decay: float
    projection: Floats | None
    norm: float

    def compute_inputs(self, vectors: Floats) -> Floats:
        """Return the selected features, or their kernel values, before the projection."""
        inputs = vectors[:, self.selected]
        if self.landmarks is not None:
            return compute_squared_exponential(inputs, self.landmarks, self.decay)
        return inputs

    def compute_features(self, vectors: Floats, scale: float) -> Floats:
        """Return an intercept and features that give the score a prior deviation near ``scale``."""
        features = self.compute_inputs(vectors)
        if self.projection is not None:
            features = features @ self.projection
        result = np.full((len(vectors), features.shape[1] + 1), np.hypot(1, scale / 2))
        result[:, 1:] = features * (scale / self.norm)
        return result

    def convert_weights(self, weights: Floats, scale: float) -> tuple[Floats, Floats]:
        """Convert ``weights`` on the features to weights on ``compute_inputs``, and intercepts."""
        slopes = weights[:, 1:] * (scale / self.norm)
        if self.projection is not None:
            slopes = slopes @ self.projection.T
        return slopes, weights[:, :1] * np.hypot(1, scale / 2)


def _compute_total_variance(points: Floats) -> float:
    return float(points.var(axis=0).sum()) or 1.0


def build_additive_basis(vectors: Floats, selected: Ints, size: int) -> Basis:
    """Use the ``selected`` features, or at most ``size`` of their principal components."""
    points, projection = vectors[:, selected], None
    if len(selected) > size:
        projection = np.linalg.svd(points[: 4 * size], full_matrices=False)[2][:size].T
    return Basis(selected, None, 0.0, projection, np.sqrt(_compute_total_variance(points)))


def build_kernel_basis(vectors: Floats, selected: Ints, size: int, precision: float) -> Basis:
    """Build Nyström features of exp(−precision·|x − x′|² / mean |x − x′|²) on ``size`` points."""
    points = vectors[:, selected]
    landmarks = points[np.sort(np.unique(points[: 8 * size], axis=0, return_index=True)[1])[:size]]
    decay = precision / (2 * _compute_total_variance(points))
    gram = compute_squared_exponential(landmarks, landmarks, decay) + 1e-6 * np.eye(len(landmarks))
    return Basis(selected, landmarks, decay, np.linalg.inv(np.linalg.cholesky(gram)).T, 1.0)
