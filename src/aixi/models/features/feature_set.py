"""The features of the history that a model can condition on, each with a description length."""

import copy
import math
from collections.abc import Mapping, Sequence
from typing import Self

import numpy as np

from aixi.core.arrays import Bools, Floats, Ints
from aixi.core.errors import InputTypeError, LimitError
from aixi.jit.decorators import kernel
from aixi.models.feature_language.columns import get_column_names
from aixi.models.feature_language.evaluator import ProgramEvaluator
from aixi.models.feature_language.formatting import format_number, format_program
from aixi.models.feature_language.program import (
    COUNT,
    FIRST,
    PREDICATES,
    Program,
    compute_min_lag,
    list_columns,
    reads_candidate,
    select_field,
)
from aixi.models.features.history_table import FIRST_FIELD, TERMINATION, HistoryTable
lazy from aixi.models.feature_language.parser import parse_program

NEAR_LAG, MAX_LAG = 16, 64
MAX_DISTANT_COLUMNS = 3
"""With at most this many fields of observation and action, lags reach ``MAX_LAG``."""
MAX_NEAR_FEATURES = 96
MAX_INITIAL_FIELDS = 8
MAX_USER_PROGRAMS, MAX_PROGRAMS = 16, 96
MAX_PROGRAM_SYMBOLS = 64
"""A program's values get symbols in order of first appearance. All later values share the last."""
PROGRAM_LAG = 2
"""It costs as much to select a program of the set as a column at this lag."""
NO_COLUMN = -1


@kernel
def _gather_features(
    symbols: Ints, steps: Ints, stored: Ints, columns: Ints, lags: Ints, rows: Ints, out: Ints
) -> None:
    lagged_count = len(columns)
    for item in range(len(rows)):
        row = rows[item]
        for feature in range(lagged_count):
            is_in_episode = lags[feature] <= steps[row]
            out[feature, item] = (
                symbols[row - lags[feature], columns[feature]] if is_in_episode else 0
            )
        for feature in range(lagged_count, len(out)):
            out[feature, item] = stored[row, feature - lagged_count]


class FeatureSet:
    """Lagged columns of a history table, followed by programs of the feature language.

    It starts with the shortest programs that no lag replaces, ``count()`` and ``first(field)``.
    Programs are only ever appended, so a feature keeps its index.

    Args:
        user_features: The texts of further programs.

    Attributes:
        columns: The table column of each lagged feature, and ``NO_COLUMN`` for a program.
        lags: How many rows back each feature reads. 0 for a program.
        costs: The nats that it takes to select each feature.
        programs: The programs, each with what its description adds to that cost, once.
        user_programs: The user's programs with their costs, even if they read the candidate.
        action_programs: The programs that last predicted outcomes from the candidate action. A
            model that restarts after a change in the environment tries them first.
        added_rows: The table's row count when each program was added.
        current: The features after the last row, shape [feature_count, 1].
    """

    def __init__(self, table: HistoryTable, user_features: Sequence[str] = ()) -> None:
        self.table = table
        lagged = [column for column in range(table.column_count) if column != TERMINATION]
        depth = min(max(MAX_NEAR_FEATURES // len(lagged), 2), NEAR_LAG)
        pairs = [(column, lag) for lag in range(depth) for column in lagged]
        if len(lagged[1:]) <= MAX_DISTANT_COLUMNS:
            pairs += [(column, lag) for lag in range(depth, MAX_LAG) for column in lagged[1:]]
        self.lagged_count = len(pairs)
        self.columns, self.lags = np.array(pairs, np.int32).T.copy()
        self.costs = self._compute_lag_costs(self.lags)
        self.programs: dict[Program, float] = {}
        self.added_rows: list[int] = []
        self.symbols_by_value: list[dict[float, int]] = []
        self.program_symbols = np.zeros((0, 0), np.uint8)
        self.user_programs = _parse_user_features(user_features, table)
        self.action_programs: dict[Program, float] = {}
        fields = FIRST_FIELD + np.flatnonzero(~table.observations.is_real)
        fields = fields[: len(fields) * (len(fields) <= MAX_INITIAL_FIELDS)]
        initial = [
            Program(COUNT),
            *[Program(FIRST, select_field(field)) for field in fields.tolist()],
        ]
        initial += [p for p in self.user_programs if not reads_candidate(p, table.column_count)]
        self.add_programs(dict.fromkeys(initial, 0.0))

    @property
    def is_program(self) -> Bools:
        return np.asarray(self.columns == NO_COLUMN)

    @property
    def is_counter(self) -> Bools:
        """Flags the unbounded programs: those that count without a modulus or a window."""
        flags = [p.operator == COUNT and not (p.modulus or p.constant) for p in self.programs]
        return np.concatenate([np.zeros(self.lagged_count, bool), flags])

    def add_programs(self, programs: Mapping[Program, float]) -> None:
        """Append those of ``programs`` that are new, up to ``MAX_PROGRAMS``, with their costs.

        A cost is that of the first use, in nats. 0 stands for the default cost of a selection.
        """
        table, known_count = self.table, len(self.programs)
        added = [p for p in programs if p not in self.programs][: MAX_PROGRAMS - known_count]
        if not added:
            return
        lags = np.zeros(len(added), np.int32)
        costs = self._compute_lag_costs(lags + PROGRAM_LAG)
        costs += math.log1p((known_count + len(added)) / table.column_count)
        costs = np.minimum(costs, [programs[p] or math.inf for p in added])
        self.columns, self.lags = (
            np.append(self.columns, lags + NO_COLUMN),
            np.append(self.lags, lags),
        )
        self.costs = np.append(self.costs, costs)
        self.programs |= {
            p: max(programs[p] - c, 0.0) for p, c in zip(added, costs.tolist(), strict=True)
        }
        self.added_rows += [table.row_count] * len(added)
        self.symbols_by_value += [{} for _ in added]
        self.program_symbols = np.pad(self.program_symbols, ((0, 0), (0, len(added))))
        self.evaluator = ProgramEvaluator(table, list(self.programs))
        self.current: Ints = np.zeros((len(self.columns), 1), np.int32)
        if table.row_count:
            values = ProgramEvaluator(table, added).evaluate_rows(np.arange(table.row_count))
            for index, row in enumerate(values.tolist(), known_count):
                symbols = [_intern_value(self.symbols_by_value[index], value) for value in row]
                self.program_symbols[: table.row_count, index] = symbols
            self.restore_current()

    def get_found_programs(self) -> dict[Program, float]:
        """Return the programs that were added for their evidence, with their full costs."""
        pairs = zip(self.programs.items(), self.costs[self.lagged_count :].tolist(), strict=True)
        return {program: nats + cost for (program, nats), cost in pairs if nats}

    def restrict_to_row(self, row: int) -> Self:
        """Return a view for reading, of only the features that were there before ``row`` was.

        A search reads this, so that it gives the same result whenever it is replayed.
        """
        view, count = copy.copy(self), sum(added <= row for added in self.added_rows)
        view.programs = dict(list(self.programs.items())[:count])
        stop = self.lagged_count + count
        view.columns, view.lags, view.costs = (
            self.columns[:stop],
            self.lags[:stop],
            self.costs[:stop],
        )
        return view

    def observe_row(self) -> None:
        """Evaluate the features after the table's last row, which was just added."""
        row = self.table.row_count - 1
        if row >= len(self.program_symbols):
            self.program_symbols = np.pad(self.program_symbols, ((0, row // 2 + 1000), (0, 0)))
        values = self.evaluator.observe_row().tolist()
        self.program_symbols[row] = [
            *map(_intern_value, self.symbols_by_value, values, strict=True)
        ]
        self.current = self.evaluate_rows(np.array([row]))

    def quantize_columns(self) -> None:
        """Let the table choose new intervals, which changes the lagged features."""
        self.table.quantize_columns()
        self.current = self.evaluate_rows(np.array([self.table.row_count - 1]))

    def restore_current(self) -> None:
        """Evaluate the last episode again, as is needed after ``HistoryTable.pop_row``."""
        last_rows = np.array([self.table.row_count - 1])
        self.evaluator.evaluate_rows(last_rows)
        self.current = self.evaluate_rows(last_rows)

    def forget_rows(self, start: int) -> None:
        """Remove the table's rows from ``start`` on, except those that a feature can still read."""
        stop, symbols = self.table.row_count - MAX_LAG, self.program_symbols
        symbols[start : start + MAX_LAG] = symbols[stop : stop + MAX_LAG].copy()
        self.table.remove_rows(start, stop)

    def evaluate_rows(self, rows: Ints) -> Ints:
        """Return the features just after each of ``rows``, shape [feature_count, len(rows)]."""
        table, values = self.table, np.empty((len(self.columns), len(rows)), np.int32)
        lagged = self.columns[: self.lagged_count], self.lags
        _gather_features(
            table.symbols, table.episode_steps, self.program_symbols, *lagged, rows, values
        )
        return values

    def find_current_features(self, columns: list[int]) -> Bools:
        """Flag the features that are the latest value of one of ``columns``."""
        return np.asarray(np.isin(self.columns, columns) & (self.lags == 0))

    def compute_action_lags(self) -> Floats:
        """Return the least fixed lag at which each feature reads the action, or ∞ for none."""
        columns = self.table.action_columns
        lags = np.where(np.isin(self.columns, columns), self.lags, math.inf)
        lags[self.lagged_count :] = [compute_min_lag(p, columns) for p in self.programs]
        return lags

    def list_read_columns(self, feature: int) -> list[int]:
        """Return the table columns that ``feature`` depends on."""
        program = self._get_program(feature)
        if not program:
            return [int(self.columns[feature])]
        # The cell that an action selects has a negative column, and stands for the action here.
        return [c if c >= 0 else self.table.percept_width for c in list_columns(program)]

    def get_name(self, feature: int) -> str:
        if program := self._get_program(feature):
            return format_program(program, get_column_names(self.table))
        table, column, lag = self.table, int(self.columns[feature]), int(self.lags[feature])
        name = table.get_column_name(column)
        if lag == 0:
            is_field = FIRST_FIELD <= column < table.percept_width
            return f"the {name}" if is_field else f"the last {name}"
        lag += column in table.action_columns
        return f"the {name} {lag} cycle{'s' * (lag > 1)} ago"

    def format_value(self, feature: int, symbol: int) -> str:
        if not (program := self._get_program(feature)):
            return self.table.format_symbol(int(self.columns[feature]), symbol)
        if symbol in (0, MAX_PROGRAM_SYMBOLS):
            return "other" if symbol else "none"
        value = list(self.symbols_by_value[feature - self.lagged_count])[symbol - 1]
        return str(value > 0).lower() if program.operator in PREDICATES else format_number(value)

    def _get_program(self, feature: int) -> Program | None:
        index = feature - self.lagged_count
        return list(self.programs)[index] if index >= 0 else None

    def _compute_lag_costs(self, lags: Ints) -> Floats:
        """The prior is uniform over the columns, and 1/((k + 1)(k + 2)) for the lag k."""
        return np.asarray(np.log((lags + 1.0) * (lags + 2) * (self.table.column_count - 1)))


def _intern_value(symbols_by_value: dict[float, int], value: float) -> int:
    if math.isnan(value):
        return 0
    if len(symbols_by_value) + 1 < MAX_PROGRAM_SYMBOLS:
        return symbols_by_value.setdefault(value, len(symbols_by_value) + 1)
    return symbols_by_value.get(value, MAX_PROGRAM_SYMBOLS)


def _parse_user_features(texts: Sequence[str], table: HistoryTable) -> dict[Program, float]:
    """Return the programs, each at the cost of a choice among them and the other features."""
    if not isinstance(texts, list | tuple):
        raise InputTypeError(f"features must be a list of program texts, got {texts!r:.60}")
    if len(texts) > MAX_USER_PROGRAMS:
        raise LimitError(f"features has {len(texts):,} programs; the limit is {MAX_USER_PROGRAMS}")
    return {parse_program(text, table): math.log(len(texts) + 1) for text in texts}
