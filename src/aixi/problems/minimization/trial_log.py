"""The record of a search: its finished and pending calls."""

import math
from typing import NamedTuple

import numpy as np

from aixi.core.arrays import Floats, Ints
from aixi.core.errors import InputError, validate_finite_float
from aixi.problems.minimization.space import Point, Position


class Trial(NamedTuple):
    point: Point
    value: float
    """NaN if the call failed."""


class Observations(NamedTuple):
    """The trials that have a position, as arrays for the surrogate."""

    trial_indices: Ints
    positions: Floats
    """Shape [result_count, setting_count]."""
    costs: Floats
    """Shape [result_count], NaN for a failure. Lower is better."""
    pending: Floats
    """The positions whose results are awaited, shape [pending_count, setting_count]."""


class TrialLog:
    """Trials in the order in which they were told. The cost of a value is ``sign`` times it."""

    def __init__(self, sign: float) -> None:
        self.sign = sign
        self.trials: list[Trial] = []
        self.errors: dict[int, str] = {}
        self.best: Trial | None = None
        """The trial inside the space with the lowest cost."""
        self.pending: dict[Position, None] = {}
        """An ordered set."""
        self.failed: set[Position] = set()
        self.first_values: dict[Position, float] = {}
        self.has_repeats = self.has_differing_repeats = False
        self._positions: dict[int, Position] = {}

    def append_trial(
        self, position: Position | None, point: Point, value: float | None, error: str
    ) -> Trial:
        """Record a trial that may be outside the space. Without a position it is not modelled."""
        try:
            number = math.nan if value is None else validate_finite_float("the value", value)
        except InputError, OverflowError:
            number = math.nan
        index = len(self.trials)
        if math.isnan(number):
            self.errors[index] = error or f"the value was {value}"
        self.trials.append(Trial(point, number))
        if position is not None:
            self._positions[index] = position
        return self.trials[index]

    def record_result(
        self, position: Position, point: Point, value: float | None, error: str
    ) -> None:
        """Record a trial inside the space."""
        trial = self.append_trial(position, point, value, error)
        self.pending.pop(position, None)
        if math.isnan(trial.value):
            self.failed.add(position)
            return
        if self.best is None or self.sign * trial.value < self.sign * self.best.value:
            self.best = trial
        self.has_repeats |= position in self.first_values
        first_value = self.first_values.setdefault(position, trial.value)
        self.has_differing_repeats |= not math.isclose(first_value, trial.value)

    def list_modelled_values(self) -> list[float]:
        """Return the value of each success that has a position."""
        return [self.trials[index].value for index in self._positions if index not in self.errors]

    def build_observations(self) -> Observations:
        positions = np.array([*self._positions.values()], float)
        return Observations(
            np.array([*self._positions]),
            positions,
            self.sign * np.array([self.trials[index].value for index in self._positions]),
            np.array([*self.pending], float).reshape(-1, positions.shape[1]),
        )
