"""The distribution of a regression's residuals, which may depend on the prediction."""

from typing import NamedTuple, Self

import numpy as np
from scipy.special import stdtr

from aixi.core.arrays import Floats

DEGREES_OF_FREEDOM = 5
QUANTILE_COUNT = 32
MAX_BINS, ROWS_PER_BIN = 6, 80
MIN_MASS = 1e-12
"""Smaller probabilities are lost in rounding, and are coded as this."""
RESOLUTION = 1e-3
"""Half of the interval over which a density is averaged, in standard deviations."""
MIN_SCALE = 1e-4
"""In standard deviations of the predicted column."""


def compute_midpoints(levels: Floats) -> Floats:
    return (levels[1:] + levels[:-1]) / 2


def find_intervals(edges: Floats, values: Floats) -> tuple[Floats, Floats]:
    """Return the lower and upper bound of the interval between ``edges`` that holds each value."""
    bounds, indices = np.concatenate([[-np.inf], edges, [np.inf]]), edges.searchsorted(values)
    return bounds[indices], bounds[indices + 1]


class Noise(NamedTuple):
    """Residuals by interval of the prediction: empirical for sampling, Student's t for coding.

    Attributes:
        edges: The boundaries of the intervals, shape [bin_count − 1].
        quantiles: Shape [bin_count, QUANTILE_COUNT].
        scales: Shape [bin_count].
    """

    edges: Floats
    quantiles: Floats
    scales: Floats

    @classmethod
    def from_rows(cls, predictions: Floats, values: Floats) -> Self:
        ordered, bin_count = np.sort(predictions), min(len(values) // ROWS_PER_BIN, MAX_BINS)
        starts = np.unique(ordered[np.arange(1, bin_count) * len(ordered) // max(bin_count, 1)])
        # An edge lies between two predictions, so that rounding never moves a row across it.
        cuts = np.unique(ordered.searchsorted(starts - 1e-5))
        cuts = cuts[cuts > 0]
        edges = (ordered[cuts - 1] + ordered[cuts]) / 2
        bins, residuals = edges.searchsorted(predictions), values - predictions
        groups = [np.sort(residuals[bins == index]) for index in range(len(edges) + 1)]
        levels = (np.arange(QUANTILE_COUNT) + 0.5) / QUANTILE_COUNT
        quantiles = np.array([group[(levels * len(group)).astype(int)] for group in groups])
        prior = np.abs(residuals).mean()
        scales = np.array([(np.abs(group).sum() + prior) / (len(group) + 1) for group in groups])
        return cls(edges, quantiles, np.maximum(scales, MIN_SCALE))

    @property
    def description_nats(self) -> float:
        return 2.0 * len(self.scales)

    def draw_values(self, predictions: Floats, uniform: Floats) -> Floats:
        """Return a value for each entry of ``uniform``, shape [row_count, sample_count]."""
        bins = self.edges.searchsorted(predictions)
        residuals: Floats = self.quantiles[bins, (uniform * QUANTILE_COUNT).astype(int)]
        return predictions + residuals

    def compute_masses(self, predictions: Floats, lows: Floats, highs: Floats) -> Floats:
        """Return the probability of each interval, shape [row_count]."""
        scales = self.scales[self.edges.searchsorted(predictions)]
        lower = stdtr(DEGREES_OF_FREEDOM, (lows - predictions) / scales)
        masses: Floats = stdtr(DEGREES_OF_FREEDOM, (highs - predictions) / scales) - lower
        return masses
