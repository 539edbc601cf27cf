"""A history as a table with one row for each cycle. docs/reference/formats.md gives the columns."""

from itertools import pairwise
from os import PathLike
from pathlib import Path

import numpy as np

from aixi.core.arrays import Bools
from aixi.core.errors import InputError
from aixi.core.history import Cycle, History
from aixi.core.spaces import Fields
from aixi.formats.atomic import open_atomic
from aixi.formats.frames import TableSource, open_table
from aixi.formats.history_stream import (
    format_history,
    parse_allowed_actions,
    parse_text,
    read_written_history,
)
from aixi.formats.log_rows import order_rows, parse_flag_column
from aixi.formats.output_paths import Output, is_history_file, validate_output_paths
from aixi.formats.tables import Table, validate_csv_path


def write_history(history: History, path: str | PathLike[str], *, force: bool = False) -> None:
    """Write ``history`` as a CSV file, which ``learn_from`` reads back exactly.

    Args:
        force: Replace a file that is not a history.
    """
    validate_output_paths([Output(path, is_history_file)], force=force)
    validate_csv_path(path)
    lines = format_history(history)
    header = next(lines)
    with open_atomic(path) as file:
        # Only the header can be other than ASCII. Excel detects UTF-8 by the byte order mark.
        file.write(header.encode("utf-8" if header.isascii() else "utf-8-sig"))
        file.writelines(map(str.encode, lines))


def read_history(
    source: TableSource, observations: Fields, actions: Fields, encoding: str | None = None
) -> History:
    """Read a history from a table, validating it against an agent's spaces.

    Raises:
        InputError: A value is outside its space, or a row is missing or out of order.
    """
    # A pipe can be read only once, so it goes to the general reader.
    is_file = isinstance(source, str | PathLike) and Path(source).is_file()
    if is_file and (written := read_written_history(source, observations, actions)):
        return written
    table = open_table(source, encoding)
    if not table.lines:
        raise InputError(f"{table.source} has a header but no cycles")
    current, action_indices = _parse_indices(table, observations), _parse_indices(table, actions)
    rewards = table.parse_numbers("reward", allow_missing=False)
    masks = _parse_masks(table, actions)
    terminated = _parse_flags(table, "terminated", "terminal", "termination", "done")
    truncated = _parse_flags(table, "truncated", "truncation", "timeout")
    following = _parse_next_observations(table, observations, actions)
    history = History(observations, actions)
    for rows in _list_episodes(table, terminated | truncated, current, following):
        for row, successor in zip(rows, [*rows[1:], None], strict=True):
            action, legal = action_indices[row], masks[row]
            if not np.isfinite(rewards[row]):
                raise table.make_row_error(row, f"the reward must be finite, not {rewards[row]}")
            if legal is not None and action < len(legal) and not legal[action]:
                raise table.make_row_error(row, "the action is not among those allowed")
            # Only a terminal observation may be unknown, because no action depends on it.
            if following or successor is not None or terminated[row]:
                observation = following[row] if following else current[successor or row]
                initial_observation = current[row] if row == rows[0] else None
                flags = bool(terminated[row]), bool(truncated[row])
                history.append(
                    Cycle(initial_observation, action, observation, rewards[row], *flags, legal)
                )
    return history


def _parse_next_observations(
    table: Table, observations: Fields, actions: Fields
) -> list[int] | None:
    """Return the observation after each row's action, or None if the table omits it."""
    name = observations.names[0]
    if table.has_column(f"next_{name}"):
        return _parse_indices(table, observations, "next_")
    if table.get_column_index(name) > table.get_column_index(actions.names[0]):
        raise InputError(
            f"{table.source} has {name!r} after the action, so it could be what led to the "
            f"action or what followed: put the first before it, name the second 'next_{name}'"
        )
    return None


def _list_episodes(
    table: Table, is_end: Bools, current: list[int], following: list[int] | None
) -> list[list[int]]:
    """Return the rows of each episode, in the order of their first rows.

    An episode's label may recur after other rows. It continues that episode, unless the episode
    has ended or the row cannot be its next.
    """
    order = order_rows(table, "episode" if table.has_column("episode") else None, None)
    cycles = (
        table.parse_numbers("cycle", allow_missing=False) if table.has_column("cycle") else None
    )
    rows, is_group_end = order.rows.tolist(), order.is_group_end
    episodes = [rows[:1]]
    for index, (row, next_row) in enumerate(pairwise(rows)):
        problem, is_adjacent = None, next_row == row + 1
        if following and following[row] != current[next_row]:
            problem = (
                "the observation is not the next_observation of the row above, in the same "
                "episode: a row is missing or out of order, or an episode's end is not marked"
            )
        if cycles and not 1 <= cycles[next_row] - cycles[row] <= next_row - row:
            problem = (
                f"cycle {cycles[next_row]:.0f} follows cycle {cycles[row]:.0f} in one "
                "episode: a row is missing, repeated or out of order"
            )
        if is_end[row] or is_group_end[index] or (problem and not is_adjacent):
            episodes.append([])
        elif problem:
            raise table.make_row_error(next_row, problem)
        episodes[-1].append(next_row)
    return sorted(episodes)


def _parse_indices(table: Table, fields: Fields, prefix: str = "") -> list[int]:
    columns = [
        [*map(parse_text, table.get_column(prefix + name))]
        if is_text
        else table.parse_numbers(prefix + name, allow_missing=is_real)
        for name, is_real, is_text in zip(fields.names, fields.is_real, fields.is_text, strict=True)
    ]
    indices = []
    for row, values in enumerate(zip(*columns, strict=True)):
        try:
            indices.append(fields.from_values(values))
        except InputError as error:
            raise table.make_row_error(row, str(error)) from None
    return indices


def _parse_flags(table: Table, *stems: str) -> Bools:
    names = [form.format(stem) for stem in stems for form in ("{}", "{}s", "is_{}", "is_{}s")]
    return parse_flag_column(table, next(filter(table.has_column, names), None))


def _parse_masks(table: Table, actions: Fields) -> list[Bools | None]:
    if not table.has_column("allowed"):
        return [None] * len(table.lines)
    cells = table.get_column("allowed")
    masks: dict[str, Bools | None] = {"": None}
    for cell in dict.fromkeys(filter(None, cells)):
        try:
            masks[cell] = parse_allowed_actions(cell, actions)
        except ValueError:
            problem = f"allowed must list actions of {actions.description} with spaces between"
            raise table.make_row_error(cells.index(cell), f"{problem}, not {cell!r}") from None
    return [masks[cell] for cell in cells]
