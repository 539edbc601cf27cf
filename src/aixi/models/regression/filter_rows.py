"""Runs a state filter over many rows, and differentiates its predictions."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from aixi.core.arrays import Floats, Ints
from aixi.models.regression.regression import Regression, RegressionStack, spread_evenly
from aixi.models.regression.state_filter import (
    START,
    STEADY,
    TRANSIENT,
    TRANSIENT_DECAY,
    StateFilter,
    update_estimates,
)

MAX_SEGMENT_ROWS, SEGMENT_FACTOR = 100, 3.0
"""Of n rows, a segment has this factor times √n at most, which is far past the filter's memory."""
MAX_FITTED_READINGS = 6000
DIFFERENCE_STEP = 0.01
"""For finite differences, in standard scores."""
MAX_DERIVATIVE = 1e6
"""Derivatives are clipped to this, since those of an unstable filter grow without bound."""


class FilterFit(NamedTuple):
    """A filter, and the regression of the change of each of its fields."""

    state_filter: StateFilter
    regressions: Sequence[Regression]


class Trajectory(NamedTuple):
    """The data with a filter's estimates in it, and its prediction of each next reading."""

    data: Floats
    expected: Floats


def _list_batches(starts: Ints, lengths: Ints) -> list[Ints]:
    """Return the first row of each segment, then the second, and so on: longest segment first."""
    order = np.argsort(-lengths, kind="stable")
    return [starts[order[: (lengths > step).sum()]] + step for step in range(lengths.max())]


class FilterRows:
    """Consecutive cycles, cut into segments that are filtered side by side.

    Args:
        data: The state and the action before each cycle, unfiltered.
        readings: The fields' next readings or NaN, shape [row_count, field_count].
        steps: The cycles of the episode before each row, shape [row_count].
        columns: ``StateFilter.columns``.

    Attributes:
        fitted_rows: The rows of the segments that are fitted, batch after batch.
    """

    def __init__(self, data: Floats, readings: Floats, steps: Ints, columns: Ints) -> None:
        self.data, self.readings, self.steps, self.columns = data, readings, steps, columns
        self.has_successor = np.append(np.diff(steps) == 1, False)
        rows = np.arange(len(data))
        run_starts = np.maximum.accumulate(rows * ~np.roll(self.has_successor, 1))
        max_length = min(int(SEGMENT_FACTOR * len(data) ** 0.5), MAX_SEGMENT_ROWS)
        starts = np.flatnonzero((rows - run_starts) % max_length == 0)
        lengths, uniform = np.diff(starts, append=len(data)), spread_evenly(len(starts))
        is_fitted = (uniform - uniform.min()) * readings.size < MAX_FITTED_READINGS
        self.all_batches = _list_batches(starts, lengths)
        self.fitted_batches = _list_batches(starts[is_fitted], lengths[is_fitted])
        self.fitted_rows = np.concatenate(self.fitted_batches)

    def filter_all_rows(self, fit: FilterFit) -> Trajectory:
        """Filter twice. The first pass gives each segment the estimates that it starts from."""
        data = self._run_filter(fit, self.data, self.all_batches).data
        return self._run_filter(fit, data, self.all_batches)

    def filter_fitted_rows(self, fit: FilterFit, data: Floats) -> Trajectory:
        """Filter ``fitted_rows``. A segment within an episode starts from its row of ``data``."""
        return self._run_filter(fit, data, self.fitted_batches)

    def compute_innovations(self, trajectory: Trajectory) -> Floats:
        """Return the errors at ``fitted_rows``, with 0 for a missing reading."""
        return np.asarray(np.nan_to_num((self.readings - trajectory.expected)[self.fitted_rows]))

    def compute_jacobian(
        self, fit: FilterFit, trajectory: Trajectory, features: Sequence[Floats]
    ) -> Floats:
        """Differentiate the predictions at ``fitted_rows`` by the gains, then by the weights.

        Args:
            features: For each field, its basis functions at those rows.

        Returns:
            Shape [row_count, field_count, parameter_count], with 0 for a missing reading.
        """
        rows, field_count, gain_count = self.fitted_rows, len(features), fit.state_filter.gains.size
        ends = gain_count + np.cumsum([block.shape[1] for block in features])
        jacobian = np.zeros((len(rows), field_count, ends[-1]), np.float32)
        for field, block in enumerate(features):
            jacobian[:, field, ends[field] - block.shape[1] : ends[field]] = block
        slopes = self._compute_slopes(fit, trajectory.data[rows]).astype(np.float32)
        steps, is_present = self.steps[rows], ~np.isnan(self.readings[rows])
        gains = fit.state_filter.compute_gains(steps) * is_present[:, None]
        # The direct effect of each gain on the estimates, shape [row_count, 2·field_count, gains].
        selectors = np.eye(gain_count, dtype=np.float32).reshape(3, 2 * field_count, gain_count)
        direct = selectors[STEADY] + np.multiply.outer(TRANSIENT_DECAY**steps, selectors[TRANSIENT])
        direct *= np.tile(self.compute_innovations(trajectory), 2)[..., None]

        first_rows = self.fitted_batches[0]
        state = np.zeros((len(first_rows), 2, field_count, ends[-1]), np.float32)
        by_slope, by_intercept = np.split(selectors[START], 2)
        initial = self.data[first_rows][:, self.columns[0], None] * by_slope + by_intercept
        state[:, 0, :, :gain_count] = initial * (self.steps[first_rows] == 0)[:, None, None]
        start, gains = 0, gains[..., None].astype(np.float32)
        for count in map(len, self.fitted_batches):
            batch, state = slice(start, start + count), state[:count]
            flat = state.reshape(count, 2 * field_count, -1)
            changes = jacobian[batch] + slopes[batch] @ flat
            jacobian[batch] = predictions = state[:, 0] + changes
            state[:, 0], state[:, 1] = predictions, changes
            state -= gains[batch] * predictions[:, None]
            flat[..., :gain_count] += direct[batch]
            state.clip(-MAX_DERIVATIVE, MAX_DERIVATIVE, out=state)
            start += count
        jacobian[~is_present] = 0
        return jacobian

    def _compute_slopes(self, fit: FilterFit, data: Floats) -> Floats:
        """Differentiate each change by the estimates: [row_count, field_count, 2·field_count]."""
        stack = RegressionStack.from_regressions(fit.regressions)
        offsets = DIFFERENCE_STEP * np.eye(data.shape[1])[self.columns.ravel()]
        shifted = np.stack([stack.predict_rows(data + offset) for offset in offsets], axis=2)
        return np.asarray((shifted - stack.predict_rows(data)[..., None]) / DIFFERENCE_STEP)

    def _run_filter(self, fit: FilterFit, data: Floats, batches: Sequence[Ints]) -> Trajectory:
        data, fields = data.copy(), self.columns[0]
        stack, expected = RegressionStack.from_regressions(fit.regressions), self.readings.copy()
        starts = np.ix_(self.steps == 0, fields)
        data[starts] = fit.state_filter.estimate_initial_levels(self.data[starts])
        gains = fit.state_filter.compute_gains(self.steps)
        for rows in batches:
            states, has_successor = data[rows], self.has_successor[rows]
            levels = states[:, fields]
            expected[rows] = predictions = levels + stack.predict_rows(states)
            estimates = update_estimates(levels, predictions, self.readings[rows], gains[rows])
            data[rows[has_successor, None, None] + 1, self.columns] = estimates[has_successor]
        return Trajectory(data, expected)
