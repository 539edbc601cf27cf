"""The partial effects of a fitted model's inputs, in the units of the environment."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from aixi.core.arrays import Floats
from aixi.models.features.history_table import FIRST_FIELD, REWARD, HistoryTable
from aixi.models.regression.fit import RegressionFit
from aixi.models.regression.memory import LAST_REWARD, SUM_DECAY
from aixi.models.regression.regression import Regression

AVERAGED_ROWS, GRID_SIZE = 60, 24


class Target(NamedTuple):
    """What one regression predicts: ``offset`` + ``unit`` times its output, or a probability."""

    name: str
    regression: Regression
    unit: float
    offset: float
    is_probability: bool = False


def list_targets(table: HistoryTable, fit: RegressionFit) -> list[Target]:
    """Return the regressions that have an input, those of the outcome first."""
    standardizer, outcomes = fit.dynamics.standardizer, fit.dynamics.outcomes
    unit, offset = standardizer.deviations[REWARD], standardizer.means[REWARD]
    cuts = [f"{cut * unit + offset:.3g}" for cut in outcomes.cuts]
    targets = []
    for index, (key, outcome) in enumerate(outcomes.classes.items()):
        cluster = key // 2
        limits = [f"above {cut}" for cut in cuts[:cluster][-1:]]
        limits += [f"below {cut}" for cut in cuts[cluster:][:1]]
        if len(limits) == 2:
            limits = [f"between {cuts[cluster - 1]} and {cuts[cluster]}"]
        parts = ["termination"] * outcome.is_terminal
        event = " with ".join(parts + [f"a reward {limit}" for limit in limits])
        if outcome.gate:
            name = f"the {'conditional ' * bool(index)}probability of {event or 'continuing'}"
            targets.append(Target(name, outcome.gate, 1.0, 0.0, is_probability=True))
        name = f"the reward, given {event}," if event else "the reward"
        targets.append(Target(name, outcome.regression, unit, offset))
    for field, model in fit.dynamics.fields.items():
        column = FIRST_FIELD + field
        name = f"the {'change of' if model.persistence else 'next'} {table.get_column_name(column)}"
        offset = 0.0 if model.persistence else standardizer.means[column]
        targets.append(Target(name, model.regression, standardizer.deviations[column], offset))
    return [target for target in targets if target.regression.terms]


def list_column_names(table: HistoryTable, fit: RegressionFit) -> list[str]:
    """Return a name for each column of the data."""
    fields = table.observations.names
    later = [f"the {kind} {name}" for kind in ("expected next", "next") for name in fields]
    names = [*fit.dynamics.memory.names, *table.actions.names, *later]
    if len(fit.dynamics.standardizer.reward_cuts):
        names[len(fields) + LAST_REWARD] += " (standard score in its cluster)"
    return names


def decode_column(fit: RegressionFit, column: int, values: Floats) -> Floats:
    """Return standardized ``values`` of a column of the data in the environment's units."""
    memory, layout, standardizer = (
        fit.dynamics.memory,
        fit.dynamics.layout,
        fit.dynamics.standardizer,
    )
    field_count, is_difference = memory.field_count, False
    if column == field_count + LAST_REWARD and not len(standardizer.reward_cuts):
        signal = REWARD - FIRST_FIELD
    elif column in layout.state:
        signal, is_difference = memory.signals[column], memory.parent_weights[column] < 0
        is_difference |= memory.decays[column] == SUM_DECAY
        is_outcome = signal >= field_count + memory.action_width
        if is_outcome or not np.isnan(memory.reset_levels[column]):
            return values
    elif column in layout.action:
        signal = field_count + layout.action.index(column)
    else:
        signal = (column - layout.expected.start) % field_count
    offset = 0.0 if is_difference else standardizer.means[FIRST_FIELD + signal]
    deviation = standardizer.deviations[FIRST_FIELD + signal]
    numbers = values * deviation + offset
    return np.where(np.abs(numbers) < 1e-9 * deviation, 0.0, numbers)  # Rounding errors.


def compute_effect(fit: RegressionFit, target: Target, column: int) -> tuple[Floats, Floats]:
    """Return values of ``column`` and the mean of ``target`` at each: its partial dependence."""
    grid = np.unique(fit.data[:, column])
    if len(grid) > GRID_SIZE:
        low, high = np.quantile(fit.data[:, column], [0.01, 0.99]).tolist()
        grid = np.linspace(low, high, GRID_SIZE)
    rows = fit.data[:AVERAGED_ROWS]
    data = np.tile(rows, (len(grid), 1))
    data[:, column] = np.repeat(grid, len(rows))
    outputs = target.regression.predict_rows(data).reshape(len(grid), -1)
    means = (expit(outputs) if target.is_probability else outputs).mean(axis=1)
    return decode_column(fit, column, grid), target.offset + target.unit * means
