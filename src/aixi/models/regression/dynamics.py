"""The regressions of a whole percept.

Each regression reads rows of *data*, whose columns are given by ``Layout``.
"""

from collections.abc import Mapping
from itertools import accumulate, pairwise, starmap
from typing import NamedTuple, Self

import numpy as np

from aixi.core.arrays import Floats
from aixi.models.features.history_table import FIRST_FIELD, REWARD, TERMINATION, HistoryTable
from aixi.models.regression.memory import EPISODE_STEP, Memory
from aixi.models.regression.percept_models import FieldModel, OutcomeModel
from aixi.models.regression.regression import RegressionStack
from aixi.models.regression.signals import Standardizer
from aixi.models.regression.state_filter import STEADY, StateFilter, update_estimates

FILTER_WARM_UP_ROWS = 60
"""The rows after which a filter has forgotten the estimates that it started from."""


class Layout(NamedTuple):
    """The columns of the data.

    Attributes:
        state: The features of ``Memory``, of which the first are the current readings.
        expected: The expected next readings, which only the outcome's regressions read.
        actual: The next readings, which only the regressions of the reward's size read.
    """

    state: range
    action: range
    expected: range
    actual: range

    @classmethod
    def from_memory(cls, memory: Memory) -> Self:
        widths = [0, len(memory.names), memory.action_width, memory.field_count, memory.field_count]
        return cls(*starmap(range, pairwise(accumulate(widths))))


def find_causes(
    memory: Memory, fields: Mapping[int, FieldModel], columns: set[int], outcome_columns: set[int]
) -> set[int]:
    """Return ``columns`` and all the columns that affect them, over any number of cycles."""
    layout = Layout.from_memory(memory)
    sources = [{column} for column in (*layout.expected, *layout.action)] + [outcome_columns] * 2
    causes, pending = set(), set(columns)
    while pending:
        causes.add(column := pending.pop())
        if column in layout.actual:
            pending.add(column - memory.field_count)
        elif column in layout.expected and (model := fields.get(layout.expected.index(column))):
            pending |= model.columns
        elif column in layout.state and column != memory.field_count + EPISODE_STEP:
            pending |= sources[memory.signals[column]]
            if memory.parent_weights[column]:
                pending.add(int(memory.parents[column]))
        pending -= causes
    return causes


def list_controlled_fields(
    memory: Memory, fields: Mapping[int, FieldModel], outcome_columns: set[int]
) -> list[int]:
    """Return the observation fields that the actions affect."""
    actions = Layout.from_memory(memory).action
    causes = {field: find_causes(memory, fields, {field}, outcome_columns) for field in fields}
    return [field for field in fields if not causes[field].isdisjoint(actions)]


class Dynamics:
    """A fitted model of the percept: the next readings, then the outcome given them.

    Attributes:
        fields: The model of each observation field that has one.
        coded_columns: The percept's columns that are predicted. The reward's code includes the
            termination.
    """

    def __init__(
        self,
        standardizer: Standardizer,
        memory: Memory,
        fields: Mapping[int, FieldModel],
        outcomes: OutcomeModel,
        state_filter: StateFilter,
    ) -> None:
        self.state_filter = state_filter
        self.standardizer, self.memory, self.outcomes = standardizer, memory, outcomes
        self.fields, self.layout = dict(fields), Layout.from_memory(memory)
        regressions = [model.regression for model in fields.values()]
        self.field_stack = RegressionStack.from_regressions(regressions) if fields else None
        self.coded_columns = [REWARD] + [
            FIRST_FIELD + field
            for field, model in fields.items()
            if model.columns or self.layout.actual[field] in outcomes.columns
        ]

    def get_column_model(self, column: int) -> OutcomeModel | FieldModel:
        return self.outcomes if column == REWARD else self.fields[column - FIRST_FIELD]

    def build_data(self, states: Floats, actions: Floats) -> Floats:
        """Return the data, with the expected readings in the place of the actual ones."""
        readings = states[:, : self.memory.field_count].copy()
        if self.field_stack:
            fields = np.array(list(self.fields))
            persistent = readings[:, fields] * [model.persistence for model in self.fields.values()]
            rows = np.concatenate([states, actions], axis=1)
            readings[:, fields] = persistent + self.field_stack.predict_rows(rows)
        return np.concatenate([states, actions, readings, readings], axis=1)

    def advance_states(self, data: Floats, signals: Floats) -> Floats:
        """Return the states after the rows ``data``, with a filter at its steady gains.

        ``signals`` has shape [row_count, sample_count, signal_count].
        """
        states = self.memory.advance_states(data[:, None, : self.layout.state.stop], signals)
        columns, gains, _ = self.state_filter
        if len(fields := columns[0]):
            levels, expected = (
                data[:, None, fields],
                data[:, None, self.layout.expected.start + fields],
            )
            states[..., columns] = update_estimates(
                levels, expected, signals[..., fields], gains[STEADY]
            )
        return states

    def track_row(self, table: HistoryTable, row: int, state: Floats) -> Floats:
        """Return the state after ``row`` of the table, given the ``state`` before it."""
        numbers, steps = table.numbers[row : row + 1], table.episode_steps[row : row + 1]
        state_filter, columns = self.state_filter, self.state_filter.columns
        next_state: Floats = self.standardizer.track_rows(self.memory, numbers, steps == 0, state)[
            0
        ]
        if not len(fields := columns[0]):
            return next_state
        if not steps[0]:
            next_state[fields] = state_filter.estimate_initial_levels(next_state[fields])
            return next_state
        scores = self.standardizer.standardize_numbers(numbers)
        data = self.build_data(state[None], scores[:, table.percept_width :])[0]
        expected, readings = (
            data[self.layout.expected.start + fields],
            scores[0, FIRST_FIELD + fields],
        )
        gains = state_filter.compute_gains(steps - 1)[0]
        next_state[columns] = update_estimates(state[fields], expected, readings, gains)
        return next_state

    def compute_current_state(self, table: HistoryTable) -> Floats:
        """Return the state after the table's last row."""
        first = table.row_count - 1
        if self.state_filter.fields:
            first = max(first - min(int(table.episode_steps[first]) + 1, FILTER_WARM_UP_ROWS), 0)
        state: Floats = self.standardizer.compute_states(self.memory, table, np.array([first]))[0]
        for row in range(first + 1, table.row_count):
            state = self.track_row(table, row, state)
        return state

    def compute_masses(
        self, column: int, data: Floats, numbers: Floats, lows: Floats, highs: Floats
    ) -> Floats:
        """Return the probability that the column's standard score is in each row's interval."""
        if column == REWARD:
            return self.outcomes.compute_masses(data, lows, highs, numbers[:, TERMINATION] == 1)
        field = column - FIRST_FIELD
        return self.fields[field].noise.compute_masses(
            data[:, self.layout.expected[field]], lows, highs
        )


def insert_readings(data: Floats, scores: Floats, field_count: int) -> None:
    """Copy the readings of the standardized rows ``scores``, unless missing, into ``data``."""
    readings = scores[:, FIRST_FIELD : FIRST_FIELD + field_count]
    np.copyto(data[:, -field_count:], readings, where=~np.isnan(readings))
