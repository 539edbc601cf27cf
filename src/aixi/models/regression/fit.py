"""A fitted regression model as a code for the history's symbols."""

import math
from typing import NamedTuple

import numpy as np

from aixi.core.arrays import Floats
from aixi.core.decision_problems import RewardScale
from aixi.models.features.history_table import FIRST_FIELD, REWARD, TERMINATION, HistoryTable
from aixi.models.model_class import FitRound
from aixi.models.regression.dynamics import Dynamics
from aixi.models.regression.noise import MIN_MASS, RESOLUTION, compute_midpoints, find_intervals

MAX_SAMPLE_ROWS, MAX_INITIAL_STATES = 2000, 100
NEW_VALUE_COUNT = 1000
"""The probability that a discrete column shows a new value is shared among this many."""


class RegressionFit(NamedTuple):
    """A model, its code length, and samples of what it was fitted to.

    Attributes:
        levels: The sorted standard scores of each coded column whose symbols are exact values.
        data: Fitted rows in random order, with the columns of ``dynamics.layout``.
        nats: The code length of each percept column, with the model's description.
        mean_nats: The code length of a fitted row, without the description.
    """

    dynamics: Dynamics
    levels: dict[int, Floats]
    data: Floats
    initial_states: Floats
    scale: RewardScale
    cycle_count: int
    nats: Floats
    mean_nats: float

    @property
    def visited_states(self) -> Floats:
        return self.data[:, : self.dynamics.layout.state.stop]

    def compute_row_nats(self, table: HistoryTable, data: Floats, numbers: Floats) -> Floats:
        """Return −ln of the probability of each symbol, shape [row_count, percept_width].

        Args:
            data: The inputs of the cycles whose rows of ``table.numbers`` are ``numbers``.
        """
        dynamics, standardizer = self.dynamics, self.dynamics.standardizer
        scores, escape = standardizer.standardize_numbers(numbers), 1 / (self.cycle_count + 2)
        masses = np.full((len(data), table.percept_width), np.nan)
        masses[:, TERMINATION] = 1
        for column in dynamics.coded_columns:
            values, levels = scores[:, column], self.levels.get(column)
            if levels is None:
                edges = np.array(table.get_edges(column)) - standardizer.means[column]
                intervals = find_intervals(edges / standardizer.deviations[column], values)
                masses[:, column] = dynamics.compute_masses(column, data, numbers, *intervals)
            else:
                intervals = find_intervals(compute_midpoints(levels), values)
                known = (1 - escape) * dynamics.compute_masses(column, data, numbers, *intervals)
                is_known = levels.take(levels.searchsorted(values), mode="clip") == values
                masses[:, column] = np.where(is_known, known, escape / NEW_VALUE_COUNT)
            if column != REWARD:
                fraction = max(dynamics.fields[column - FIRST_FIELD].missing_fraction, escape / 10)
                masses[:, column] = np.where(
                    np.isnan(values), fraction, (1 - fraction) * masses[:, column]
                )
        return np.asarray(-np.log(np.maximum(masses, MIN_MASS)))


def _compute_density_nats(
    table: HistoryTable, dynamics: Dynamics, column: int, data: Floats, numbers: Floats
) -> Floats:
    """Return −ln of each value's density, less the table's code for it within its interval."""
    values = dynamics.standardizer.standardize_numbers(numbers)[:, column]
    masses = dynamics.compute_masses(
        column, data, numbers, values - RESOLUTION, values + RESOLUTION
    )
    unit_nats = math.log(2 * RESOLUTION) + math.log(dynamics.standardizer.deviations[column])
    residual_nats = table.compute_residual_nats(numbers)[:, column]
    return np.asarray(unit_nats - np.log(np.maximum(masses, MIN_MASS)) - residual_nats)


def build_fit(
    table: HistoryTable,
    fit_round: FitRound,
    dynamics: Dynamics,
    data: Floats,
    rng: np.random.Generator,
) -> RegressionFit:
    """Code ``fit_round.rows``, whose inputs are ``data``, under ``dynamics``."""
    numbers, order = table.numbers[fit_round.rows], rng.permutation(len(data))
    scores = dynamics.standardizer.standardize_numbers(numbers)
    levels = {
        column: np.unique(scores[~np.isnan(scores[:, column]), column])
        for column in dynamics.coded_columns
        if table.get_edges(column) is None
    }
    initial_rows = order[table.episode_steps[fit_round.rows[order]] == 1][:MAX_INITIAL_STATES]
    initial_states = data[initial_rows if len(initial_rows) else [0], : dynamics.layout.state.stop]
    sample = data[order[:MAX_SAMPLE_ROWS]]
    fit = RegressionFit(
        dynamics,
        levels,
        sample,
        initial_states,
        fit_round.scale,
        fit_round.cycle_count,
        np.zeros(0),
        0.0,
    )
    row_nats = fit.compute_row_nats(table, data, numbers)
    nats = row_nats.sum(axis=0)
    for column in dynamics.coded_columns:
        description_nats = dynamics.get_column_model(column).description_nats
        if column not in levels:
            # The model also shortens the code of the values within their intervals. That saving
            # pays for its description. The rest is not counted, so code lengths stay positive.
            density_nats = _compute_density_nats(table, dynamics, column, data, numbers)
            saving = max(float(np.nansum(row_nats[:, column] - density_nats)), 0)
            description_nats = max(description_nats - saving, 0)
        nats[column] += description_nats
    return fit._replace(nats=nats, mean_nats=float(np.nansum(row_nats)) / len(data))
