"""The flags of a log, and the order of its rows. Every reader of logs and histories uses these."""

from datetime import UTC, datetime
from typing import NamedTuple

import numpy as np

from aixi.core.arrays import Bools, Floats, Ints
from aixi.formats.numbers import parse_float
from aixi.formats.tables import Table

FLAG_WORDS = frozendict(
    dict.fromkeys(("true", "yes", "y", "t"), True) | dict.fromkeys(("false", "no", "n", "f"), False)
)


class RowOrder(NamedTuple):
    """The rows of a table, grouped by episode label and ordered by time."""

    rows: Ints
    """Row indices of the table, shape [row_count]."""
    groups: Ints
    """For each item of ``rows``, its index in ``labels``."""
    labels: list[str]
    """The distinct episode labels, in order of first appearance."""

    @property
    def is_group_end(self) -> Bools:
        return np.asarray(np.diff(self.groups, append=-1) != 0)


def parse_flag(text: str) -> bool | None:
    """Parse yes, no, true, false, their initials, or any spelling of 1 or 0. Else return None."""
    number = parse_float(text.replace(",", "."))
    return bool(number) if number in (0, 1) else FLAG_WORDS.get(text.casefold())


def parse_flag_column(table: Table, name: str | None) -> Bools:
    """Parse a column of flags. An empty cell is false, and so is every row if ``name`` is None."""
    if name is None:
        return np.zeros(len(table.lines), bool)
    cells = table.get_column(name)
    flags: dict[str, bool | None] = {"": False, "x": True, "X": True}
    for cell in dict.fromkeys(cells):
        if flags.setdefault(cell, parse_flag(cell)) is None:
            raise table.make_row_error(cells.index(cell), f"{name} must be 1 or 0, not {cell!r}")
    return np.array([flags[cell] for cell in cells], bool)


def convert_to_seconds(date: datetime | None) -> float:
    """Return the POSIX time, or NaN for None. A date without a time zone counts as UTC."""
    if date is None:
        return np.nan
    return (date if date.tzinfo else date.replace(tzinfo=UTC)).timestamp()


def order_rows(table: Table, episode: str | None, time: str | None) -> RowOrder:
    """Group the rows by the column ``episode``, and sort each group by the column ``time``.

    Without ``time`` a group keeps the table's order. Without ``episode`` there is one group.

    Raises:
        InputError: An episode label or a time is blank, or a time occurs twice in one group.
    """
    cells = [""] * len(table.lines) if episode is None else table.get_column(episode)
    indices = {label: index for index, label in enumerate(dict.fromkeys(cells))}
    if episode is not None and "" in indices and len(indices) > 1:
        raise table.make_row_error(cells.index(""), f"column {episode!r} is blank")
    groups = np.array([indices[cell] for cell in cells], int)
    times = np.arange(len(groups)) if time is None else _parse_times(table, time)
    rows = np.lexsort((times, groups))
    is_duplicate = (np.diff(groups[rows]) == 0) & (np.diff(times[rows]) == 0)
    if time is not None and is_duplicate.any():
        row = int(rows[1:][is_duplicate].min())
        scope = (
            "; name the unit's column as the episode, or omit time to keep the rows' order"
            if episode is None
            else f" for {episode} {cells[row]!r}"
        )
        problem = f"duplicate time {table.get_column(time)[row]!r} in column {time!r}{scope}"
        raise table.make_row_error(row, problem)
    return RowOrder(rows, groups[rows], list(indices))


def _parse_times(table: Table, name: str) -> Floats:
    dates = None if table.is_numeric(name) else table.parse_dates(name)
    times = np.array(
        table.parse_numbers(name) if dates is None else [*map(convert_to_seconds, dates)]
    )
    if np.isnan(times).any():
        raise table.make_row_error(int(np.isnan(times).argmax()), f"column {name!r} is blank")
    return times
