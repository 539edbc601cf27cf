"""Estimates of the level and the change behind noisy readings: a filter in innovation form."""

from typing import NamedTuple

import numpy as np

from aixi.core.arrays import Floats, Ints

TRANSIENT_DECAY = 0.75
STEADY, TRANSIENT, START = range(3)


class StateFilter(NamedTuple):
    """Replaces some readings in the state, and their last changes, by estimates.

    With a predicted change m and the innovation e = reading − (level + m), the next level is
    level + m + k₁·e, and the next change is m + k₂·e. With gains of 1 they are the raw values.

    Attributes:
        columns: The state's column of each level, then of each change, shape [2, field_count].
            A level's column is also the index of its field.
        gains: Shape [3, 2, field_count]. At step t of an episode, (k₁, k₂) is ``gains[STEADY]`` +
            ``gains[TRANSIENT]``·TRANSIENT_DECAYᵗ. ``gains[START]`` is the slope and the intercept
            that map an episode's first reading to its level.
        compared_row_count: The rows when models with and without a filter were last compared.
    """

    columns: Ints = np.zeros((2, 0), np.int64)
    gains: Floats = np.zeros((3, 2, 0))
    compared_row_count: int = 0

    @property
    def fields(self) -> list[int]:
        return list(self.columns[0].tolist())

    def compute_gains(self, steps: Ints) -> Floats:
        """Return (k₁, k₂) at each step of an episode, shape [*steps.shape, 2, field_count]."""
        transients = TRANSIENT_DECAY ** steps[..., None, None] * self.gains[TRANSIENT]
        return np.asarray(self.gains[STEADY] + transients)

    def estimate_initial_levels(self, readings: Floats) -> Floats:
        return np.asarray(self.gains[START, 0] * readings + self.gains[START, 1])


def update_estimates(levels: Floats, expected: Floats, readings: Floats, gains: Floats) -> Floats:
    """Return the next levels and changes, shape [..., 2, field_count]. NaN is a missing reading."""
    innovations = readings - expected
    innovations[np.isnan(innovations)] = 0
    estimates: Floats = expected[..., None, :] + gains * innovations[..., None, :]
    estimates[..., 1, :] -= levels
    return estimates
