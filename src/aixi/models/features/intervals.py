"""The intervals of each quantised column, and the density of a value within its interval."""

from collections.abc import Sequence

import numpy as np

from aixi.core.arrays import Floats, Ints
from aixi.models.features.quantizer import MAX_INTERVALS

SCALE_FACTORS = np.array([0.5, 1.0, 2.0, 8.0])
"""Of an interval's median absolute deviation. The last makes the density nearly uniform."""
CONSTANT_SCALE = 0.1
"""The scale of an interval whose values are mostly equal, relative to the column's deviation."""


class IntervalTable:
    """Within an interval, the density is a Student t with 2 degrees of freedom, truncated to it.

    Attributes:
        counts: The intervals of each column, or 0 if it is not quantised, shape [column_count].
        edges: The upper edge of each interval, padded with ∞, shape [column_count, MAX_INTERVALS].
        centres: The median of each interval's values, of the same shape.
        scales: The scale of each density, of the same shape.
        log_norms: ln(scale × the untruncated distribution's mass in the interval), likewise.
    """

    def __init__(self, column_count: int) -> None:
        shape = column_count, MAX_INTERVALS
        self.counts = np.zeros(column_count, np.int64)
        self.edges, self.centres = np.full(shape, np.inf), np.zeros(shape)
        self.scales, self.log_norms = np.ones(shape), np.zeros(shape)

    def fit_column(self, column: int, edges: Sequence[float], values: Floats) -> None:
        """Set the intervals of ``column``, each of which must hold some of ``values``."""
        self.edges[column], self.counts[column] = np.inf, len(edges) + 1
        self.edges[column, : len(edges)] = edges
        ordered, bounds = np.sort(values), np.array([-np.inf, *edges, np.inf])
        parts = np.split(ordered, np.searchsorted(ordered, edges, "right"))
        constant_scale = CONSTANT_SCALE * np.abs(ordered - ordered[len(ordered) // 2]).mean()
        for interval, part in enumerate(parts):
            centre = part[len(part) // 2]
            deviation = np.sort(np.abs(part - centre))[len(part) // 2]
            scales = deviation * SCALE_FACTORS if deviation else np.array([constant_scale])
            low, high = _compute_t_cdf((bounds[interval : interval + 2, None] - centre) / scales)
            log_norms = np.log(scales * (high - low))
            nats = _compute_t_nats((part[:, None] - centre) / scales).mean(axis=0) + log_norms
            best, item = nats.argmin(), (column, interval)
            self.centres[item], self.scales[item] = centre, scales[best]
            self.log_norms[item] = log_norms[best]

    def find_symbols(self, numbers: Floats) -> Ints:
        """Return the symbols of ``numbers``, shape [..., column_count]. That of NaN is the last."""
        intervals = (numbers[..., None] > self.edges[:, : self.counts.max()]).sum(axis=-1)
        return np.where(np.isnan(numbers), self.counts, intervals) + 1

    def compute_residual_nats(self, numbers: Floats) -> Floats:
        """Return −ln density given the interval; 0 if a value is NaN or is not quantised."""
        is_coded = (self.counts > 0) & ~np.isnan(numbers)
        items = np.arange(len(self.counts)), np.where(is_coded, self.find_symbols(numbers) - 1, 0)
        nats = _compute_t_nats((numbers - self.centres[items]) / self.scales[items])
        return np.where(is_coded, nats + self.log_norms[items], 0.0)


def _compute_t_nats(deviations: Floats) -> Floats:
    return np.asarray(3 * np.log(np.hypot(np.sqrt(2), deviations)))


def _compute_t_cdf(deviations: Floats) -> Floats:
    return np.asarray((1 + np.sin(np.arctan(deviations / np.sqrt(2)))) / 2)
