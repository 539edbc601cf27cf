"""The search for the model of each observation field, with a filter for the noisy ones."""

from collections.abc import Iterable, Mapping

import numpy as np

from aixi.core.arrays import Floats
from aixi.models.features.history_table import FIRST_FIELD, TERMINATION, HistoryTable
from aixi.models.model_class import FitRound, Search
from aixi.models.regression.dynamics import Dynamics, Layout, insert_readings
from aixi.models.regression.filter_rows import FilterFit, FilterRows
from aixi.models.regression.filter_search import refit_filter, search_filter
from aixi.models.regression.memory import EPISODE_STEP, LAST_OUTCOME, LAST_REWARD, Memory
from aixi.models.regression.noise import MIN_SCALE, Noise
from aixi.models.regression.percept_models import FieldModel, find_simulated_range, fit_field
from aixi.models.regression.regression import SEARCH_ROWS, Candidates, HistoryInput
from aixi.models.regression.signals import Standardizer
from aixi.models.regression.state_filter import StateFilter

MAX_PREDICTED_FIELDS = 32
MAX_COUNTED_ACTIONS = 4
"""The cycles since each value are counted for an action field with at most this many."""
MIN_FIELD_ROWS = 3
MAX_FILTERED_FIELDS, MIN_FILTER_ROWS = 4, 150
FILTER_GROWTH, RETRY_GROWTH = 1.7, 2.5
"""The growth of the rows between searches for a filter, while one is in use and while none is."""


def _build_memory(table: HistoryTable, standardizer: Standardizer) -> Memory:
    numbers = table.actions.candidate_numbers
    scores, reset_levels = standardizer.standardize_actions(numbers), []
    for field in range(numbers.shape[1]):
        values, rows = np.unique(numbers[:, field], return_index=True)
        if len(values) <= MAX_COUNTED_ACTIONS:
            reset_levels += [
                (field, scores[row, field], f"{numbers[row, field]:g}") for row in rows
            ]
    return Memory.from_fields(table.observations.names, table.actions.names, reset_levels)


def _list_candidates(table: HistoryTable, memory: Memory, has_fixed_length: bool) -> Candidates:
    """Offer the state and the action. The episode's step counts only if it ends the episode."""
    layout, field_count = Layout.from_memory(memory), memory.field_count
    is_finite = (memory.decays == 0) & np.isnan(memory.reset_levels)
    history = {
        column: HistoryInput(
            memory.count_stored_features(column),
            bool(memory.signals[column] < field_count),
            bool(is_finite[column] and memory.signals[column] < field_count + memory.action_width),
        )
        for column in layout.state[field_count:]
        if has_fixed_length or column != field_count + EPISODE_STEP
    }
    labels = {*range(field_count), field_count + LAST_OUTCOME}
    for field in np.flatnonzero(~table.actions.is_real).tolist():
        lags = np.flatnonzero(is_finite & (memory.signals == field_count + field))
        labels |= {layout.action[field], *lags.tolist()}
    return Candidates([*range(field_count), *layout.action], history, labels)


class FieldSearch:
    """The data of ``fit_round.rows``, and the models of the fields that are fitted so far.

    Attributes:
        data: Its expected readings and estimates are filled in as the fields are fitted.
        previous: The last fit, while its terms are a valid start for the searches.
    """

    def __init__(self, table: HistoryTable, fit_round: FitRound, previous: Dynamics | None) -> None:
        self.previous, rows = previous, fit_round.rows
        self.state_filter = previous.state_filter if previous else StateFilter()
        # A filter is refitted from its last weights, which need the same standard scores.
        old = previous.standardizer if previous and self.state_filter.fields else None
        self.standardizer = Standardizer.from_rows(table, rows, old)
        if old and not self.standardizer.has_field_scales(old):
            self.state_filter = StateFilter()
        self.memory = memory = _build_memory(table, self.standardizer)
        self.layout = Layout.from_memory(memory)
        self.scores = self.standardizer.standardize_numbers(table.numbers[rows])
        self.is_last = table.numbers[rows, TERMINATION] == 1
        self.steps = table.episode_steps[rows] - 1
        self.was_read = ~np.isnan(table.numbers[rows - 1, FIRST_FIELD : table.percept_width])
        states = self.standardizer.compute_states(memory, table, rows - 1)
        current = states[:, : memory.field_count]
        self.data = np.hstack([states, self.scores[:, table.percept_width :], current, current])
        self.fields: dict[int, FieldModel] = {}
        self.candidates = _list_candidates(table, memory, fit_round.scale.has_fixed_length)

    def fit_fields(self, fields: Iterable[int]) -> Search[None]:
        """Fit ``fields`` on the state as ``data`` has it."""
        data, layout, candidates, known = self.data, self.layout, self.candidates, {}
        if previous := self.previous:
            known = {
                f: m for f, m in previous.fields.items() if f not in previous.state_filter.fields
            }
            # The state holds these features for the outcome anyway, so small effects may count.
            held = {c for c, item in candidates.history.items() if item.is_reading}
            held &= previous.outcomes.columns
            candidates = candidates.remove_history(held)._replace(
                columns=[*candidates.columns, *sorted(held)]
            )
        for field in sorted(fields)[: MAX_PREDICTED_FIELDS - len(self.fields)]:
            # A change from an imputed reading has gross errors, which would attract false terms.
            was_read = self.was_read[:, field]
            rows = was_read if 0.5 < was_read.mean() < 1 else slice(None)
            values = self.scores[rows, FIRST_FIELD + field]
            if np.isfinite(values).sum() >= MIN_FIELD_ROWS:
                self.fields[field] = yield from fit_field(
                    field, data[rows], values, candidates, known.get(field)
                )
                expected = self.fields[field].predict_rows(data)
                data[:, layout.expected[field]] = data[:, layout.actual[field]] = expected
        insert_readings(data, self.scores, self.memory.field_count)

    def fit_fields_with_filter(self, fields: set[int]) -> Search[None]:
        """Fit ``fields``, the noisy ones through a filter if that shortens their code."""
        previous, row_count = self.previous, len(self.data)
        filtered, compared_count = self.state_filter.fields, self.state_filter.compared_row_count
        growth = FILTER_GROWTH if filtered else RETRY_GROWTH
        is_due = row_count >= max(growth * compared_count, MIN_FILTER_ROWS)
        known = previous.fields if previous else {}
        old = FilterFit(self.state_filter, [known[field].regression for field in filtered])
        if filtered and (compared_count > SEARCH_ROWS or not is_due):
            rows = self._select_filter_rows(filtered)
            fit = yield from (
                self._search_filter(rows, known, old) if is_due else refit_filter(rows, old)
            )
            self._install_filter(fit, *self._apply_filter(rows, fit))
        else:
            yield from self.fit_fields(fields)
            if is_due:
                yield from self._compare_filter(old)
        if previous and previous.state_filter.fields != self.state_filter.fields:
            self.previous = None
        if self.state_filter.fields:
            yield from self.fit_fields(fields - set(self.state_filter.fields))

    def _compare_filter(self, old: FilterFit) -> Search[None]:
        """Search for a filter, and install it if it beats the models in ``fields``."""
        self.state_filter = StateFilter(compared_row_count=len(self.data))
        if not (noisy := self._list_noisy_fields() or old.state_filter.fields):
            return
        rows, start = (
            self._select_filter_rows(noisy),
            old if noisy == old.state_filter.fields else None,
        )
        fit = yield from self._search_filter(rows, self.fields, start)
        (data, models), saved_nats = self._apply_filter(rows, fit), 0.0
        last_reward = self.memory.field_count + LAST_REWARD
        for field, values in zip(noisy, rows.readings.T, strict=True):
            rival = self.fields[field]
            if last_reward in rival.columns:  # The filter does not read it.
                candidates = self.candidates.remove_history({last_reward})
                rival = yield from fit_field(field, self.data, values, candidates, None)
            saved_nats += rival.compute_nats(self.data, values)
            saved_nats -= models[field].compute_nats(data, values)
        if saved_nats > 0:
            self._install_filter(fit, data, models)

    def _list_noisy_fields(self) -> list[int]:
        """Return the real fields to filter, if the regression of any averages past readings."""
        history, changes = self.candidates.history, self.memory.find_change_columns()
        noisy = {
            field: model.columns
            for field, model in self.fields.items()
            if model.columns and not (model.is_deterministic or len(model.levels))
            if len(changes) and self.data[:, changes[field]].std() > MIN_SCALE
        }
        columns = [*columns for columns in noisy.values()]
        has_average = any(history[column].is_reading for column in columns if column in history)
        return list(noisy) if has_average and len(noisy) <= MAX_FILTERED_FIELDS else []

    def _select_filter_rows(self, fields: list[int]) -> FilterRows:
        columns = np.array([fields, self.memory.find_change_columns()[fields]])
        return FilterRows(self.data, self.scores[:, FIRST_FIELD + columns[0]], self.steps, columns)

    def _search_filter(
        self, rows: FilterRows, models: Mapping[int, FieldModel], start: FilterFit | None
    ) -> Search[FilterFit]:
        """Offer the filter the action, and the other readings that its fields' ``models`` use."""
        fields = set(rows.columns[0].tolist())
        used = {*models[field].columns for field in fields} - fields
        readings = sorted(column for column in used if column < self.memory.field_count)
        fit = yield from search_filter(rows, readings, self.layout.action, start)
        return fit._replace(
            state_filter=fit.state_filter._replace(compared_row_count=len(self.data))
        )

    def _apply_filter(
        self, rows: FilterRows, fit: FilterFit
    ) -> tuple[Floats, dict[int, FieldModel]]:
        """Return the filtered data, and the model of each of the filter's fields."""
        (data, expected), filtered = rows.filter_all_rows(fit), {}
        for index, field in enumerate(fit.state_filter.fields):
            values, predictions = rows.readings[:, index], expected[:, index]
            data[:, self.layout.expected[field]] = data[:, self.layout.actual[field]] = predictions
            is_present = ~np.isnan(values)
            values, predictions = values[is_present], predictions[is_present]
            filtered[field] = FieldModel(
                field,
                1.0,
                fit.regressions[index],
                Noise.from_rows(predictions, values),
                np.zeros(0),
                *find_simulated_range(values),
                False,
                1 - len(values) / len(is_present),
            )
        return data, filtered

    def _install_filter(self, fit: FilterFit, data: Floats, models: dict[int, FieldModel]) -> None:
        """Offer the estimates to later regressions, in place of the fields' other features."""
        self.state_filter, self.data, self.fields = fit.state_filter, data, models
        memory, columns = self.memory, fit.state_filter.columns
        names = list(memory.names)
        for level, change in columns.T.tolist():
            names[change] = f"the estimated change of {names[level]}"
            names[level] = f"the estimate of {names[level]}"
        self.memory = memory._replace(names=tuple(names))
        replaced = {
            column for column in self.candidates.history if memory.signals[column] in models
        }
        replaced.add(memory.field_count + LAST_REWARD)  # The estimates are the hypothesis's state.
        self.candidates = self.candidates.remove_history(replaced)._replace(
            columns=[*self.candidates.columns, *columns[1].tolist()]
        )
