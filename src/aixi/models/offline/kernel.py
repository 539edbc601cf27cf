"""A squared-exponential kernel over (state, action), and its basis functions at landmarks."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from aixi.core.arrays import Floats, Ints
from aixi.models.gaussian_process.covariance import compute_squared_exponential
from aixi.models.offline.feature_spec import FeatureSpec

MAX_SYMBOLS = 128
"""The rarer values of a symbolic feature share one code."""
JITTER = 1e-6
INTERCEPT_PRECISION = 1e-6


class Encoding(NamedTuple):
    """Maps one input column to coordinates: one-hot, or one piecewise-linear coordinate."""

    column: int
    knots: Floats
    """The one-hot values, or the inputs at which the slope changes."""
    positions: Floats | None
    """The coordinate at each knot. None for a one-hot encoding."""

    def encode_values(self, values: Floats) -> Floats:
        """Return shape [len(values), coordinate_count]."""
        if self.positions is None:
            return np.asarray((values[:, None] == self.knots) * np.sqrt(0.5))
        return np.interp(values, self.knots, self.positions)[:, None]


def fit_encodings(inputs: Floats, specs: Sequence[FeatureSpec]) -> list[Encoding]:
    """Return the encodings of each column of ``inputs`` that is not constant.

    A summary of earlier cycles is left out if it equals an earlier column.
    """
    encodings = []
    for column, spec in enumerate(specs):
        if spec.is_memory and (inputs[:, :column] == inputs[:, [column]]).all(axis=0).any():
            continue
        values, counts = np.unique(inputs[:, column], return_counts=True)
        if spec.is_ordered and len(values) > 1:
            encodings.append(_fit_ordered_encoding(column, values, counts))
        if spec.is_symbolic and len(values) > 1 + spec.is_ordered:
            frequent = np.argsort(-counts, kind="stable")[:MAX_SYMBOLS]
            encodings.append(Encoding(column, values[frequent], None))
    return encodings


def _fit_ordered_encoding(column: int, values: Floats, counts: Ints) -> Encoding:
    """Standardise a column after narrowing its wide gaps, so that outliers do not set the scale."""
    gaps = np.diff(values)
    max_gap = max(np.ptp(np.quantile(values, [0.25, 0.75])) / 2, np.median(gaps))
    positions = np.append(0, np.minimum(gaps, max_gap).cumsum())
    positions -= np.average(positions, weights=counts)
    positions /= np.sqrt(np.average(positions**2, weights=counts))
    is_knot = np.append(True, gaps > max_gap) | np.append(gaps > max_gap, True)
    return Encoding(column, values[is_knot], positions[is_knot])


class Kernel(NamedTuple):
    """k(x, z) = exp(−Σⱼ relevanceⱼ · ‖encodingⱼ(x) − encodingⱼ(z)‖²), where x = (state, action).

    The basis functions are k(·, z) for each landmark z, and a constant. Each is a product of a
    function of the state and one of the action, so all actions are scored by one matrix product.
    """

    encodings: list[Encoding]
    relevances: Floats
    """Shape [len(encodings)]."""
    landmarks: Floats
    """Inputs, shape [landmark_count, feature_count + 1]. The last column is the action."""
    noise_ratio: float
    """The variance of the noise, divided by the prior variance of the function."""

    @property
    def action_column(self) -> int:
        return int(self.landmarks.shape[1] - 1)

    @property
    def state_columns(self) -> set[int]:
        return {encoding.column for encoding in self.encodings} - {self.action_column}

    def embed_states(self, features: Floats) -> Floats:
        """Return coordinates in which the kernel's distance between states is Euclidean."""
        return self._embed_columns(features, is_action=False)

    def compute_state_basis(self, features: Floats) -> Floats:
        """Return shape [len(features), landmark_count + 1]."""
        return _append_ones(self.embed_states(features), self.embed_states(self.landmarks))

    def compute_action_basis(self, action_values: Floats) -> Floats:
        """Return shape [len(action_values), landmark_count + 1]."""
        return _append_ones(
            self._embed_columns(action_values[:, None], is_action=True),
            self._embed_columns(self.landmarks, is_action=True),
        )

    def embed_inputs(self, inputs: Floats) -> Floats:
        return np.hstack([self.embed_states(inputs), self._embed_columns(inputs, is_action=True)])

    def compute_prior_precision(self) -> Floats:
        """Return the prior precision of the basis weights, in units of the noise's precision."""
        points = self.embed_inputs(self.landmarks)
        precision = np.diag([JITTER * self.noise_ratio] * len(points) + [INTERCEPT_PRECISION])
        precision[:-1, :-1] += self.noise_ratio * compute_squared_exponential(points, points)
        return precision

    def _embed_columns(self, inputs: Floats, is_action: bool) -> Floats:
        parts = [
            np.sqrt(relevance)
            * encoding.encode_values(inputs[:, -1 if is_action else encoding.column])
            for encoding, relevance in zip(self.encodings, self.relevances, strict=True)
            if (encoding.column == self.action_column) == is_action
        ]
        return np.hstack([np.empty((len(inputs), 0)), *parts])


def _append_ones(points: Floats, landmarks: Floats) -> Floats:
    return np.hstack([compute_squared_exponential(points, landmarks), np.ones((len(points), 1))])
