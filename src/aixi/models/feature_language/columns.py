"""The columns that a program can select, with their names and their values.

The columns of the history table come first. They are followed by the fields of the candidate
action, and then by the cell that the candidate selects in each indexed array. The column ``~k`` is
the cell that the row's own action selects in indexed array k.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from aixi.core.arrays import Floats, Ints
from aixi.models.features.history_table import FIRST_FIELD, HistoryTable

MAX_INDEXED_ARRAYS = 4


class IndexedArray(NamedTuple):
    """A slice of an observed array that has one cell for each action.

    Attributes:
        columns: The table column of each action's cell, shape [action_count].
        axis_count: The number of axes of the whole array.
        subscripts: The text after the array's name, with ``{}`` in place of the action.
    """

    columns: Ints
    axis_count: int
    subscripts: str


def list_indexed_arrays(table: HistoryTable) -> list[IndexedArray]:
    """Return the slices along an array's first or last axes that have one cell for each action."""
    if table.actions.is_grid:
        return []
    return _find_indexed_arrays(tuple(table.observations.arrays), table.actions.count)


@lru_cache(maxsize=16)
def _find_indexed_arrays(
    arrays: tuple[tuple[int, tuple[int, ...]], ...], action_count: int
) -> list[IndexedArray]:
    indexed = []
    for first_field, shape in arrays:
        if action_count < 2 or math.prod(shape) % action_count:
            continue
        columns = FIRST_FIELD + first_field + np.arange(math.prod(shape))
        if len(columns) == action_count:
            indexed.append(IndexedArray(columns, len(shape), "[{}]"))
        elif math.prod(shape[:-1]) == action_count:
            slices = enumerate(columns.reshape(action_count, -1).T)
            indexed += [IndexedArray(part, len(shape), f"[{{}}][{i}]") for i, part in slices]
        elif math.prod(shape[1:]) == action_count:
            slices = enumerate(columns.reshape(-1, action_count))
            indexed += [IndexedArray(part, len(shape), f"[{i}][{{}}]") for i, part in slices]
    return indexed[:MAX_INDEXED_ARRAYS]


def get_candidate_columns(table: HistoryTable) -> range:
    """Return the columns of the candidate action's fields."""
    return range(table.column_count, table.column_count + len(table.action_columns))


def list_cell_columns(table: HistoryTable) -> list[int]:
    """Return the columns of the cells that the action and the candidate select."""
    indices, start = range(len(list_indexed_arrays(table))), get_candidate_columns(table).stop
    return [*(~index, start + index) for index in indices]


def get_column_names(table: HistoryTable) -> dict[int, str]:
    """Return the name of each column that a program can select."""
    fields, actions = table.observations.names, table.actions.names
    candidates = [name.replace("action", "candidate", 1) for name in actions]
    cells = []
    for columns, axis_count, subscripts in list_indexed_arrays(table):
        array_name = fields[columns[0] - FIRST_FIELD].rsplit("[", axis_count)[0]
        cells += [array_name + subscripts.format(index) for index in ("action", "candidate")]
    names = dict(enumerate(["reward", "termination", *fields, *actions, *candidates]))
    return names | dict(zip(list_cell_columns(table), cells, strict=True))


def read_fields(table: HistoryTable, rows: Ints, columns: Ints) -> Floats:
    """Return the table's numbers at ``rows`` and ``columns``. A text field gives its symbol."""
    numbers: Floats = table.numbers[rows, columns]
    if np.count_nonzero(is_text := table.observations.is_text):
        is_symbol = np.isin(columns, FIRST_FIELD + np.flatnonzero(is_text))
        return np.where(is_symbol, table.symbols[rows, columns], numbers)
    return numbers


def read_columns(
    table: HistoryTable, columns: Ints, rows: Ints, candidates: Ints, candidate_numbers: Floats
) -> Floats:
    """Return the values of ``columns`` at ``rows``, shape [len(columns), len(rows)].

    Args:
        candidates: The candidate action at each of ``rows``.
        candidate_numbers: Its fields, shape [len(rows), action_field_count].
    """
    indices = enumerate(columns.tolist())
    derived = {index: column for index, column in indices if not 0 <= column < table.column_count}
    if not derived:
        return read_fields(table, rows, columns[:, None])
    values = read_fields(table, rows, columns[:, None] % table.column_count)
    candidate_columns = get_candidate_columns(table)
    for index, column in derived.items():
        if column in candidate_columns:
            values[index] = candidate_numbers[:, column - candidate_columns.start]
        elif column < 0:
            cells = list_indexed_arrays(table)[~column].columns[table.action_indices[rows]]
            values[index] = np.where(table.episode_steps[rows], table.numbers[rows, cells], np.nan)
        else:
            cells = list_indexed_arrays(table)[column - candidate_columns.stop].columns[candidates]
            values[index] = table.numbers[rows, cells]
    return values
