"""A log of past decisions, in its authors' own column names and labels."""

import copy
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from gymnasium import Space, spaces

from aixi.core.arrays import Bools, Floats, Ints
from aixi.core.errors import InputError, InputTypeError, LimitError
from aixi.core.text import escape_unprintable
from aixi.formats.frames import TableSource, open_table
from aixi.formats.log_columns import (
    ActionColumn,
    LogColumn,
    parse_action_column,
    parse_numbers,
    parse_observation_column,
)
from aixi.formats.log_rows import order_rows, parse_flag_column
from aixi.formats.tables import Table

MAX_OBSERVATION_COLUMNS = 256


class LogSchema(NamedTuple):
    """The columns of a log. Those that need no decoding are given by name."""

    observations: list[LogColumn]
    action: ActionColumn
    reward: str = "reward"
    episode: str | None = None
    time: str | None = None
    terminated: str | None = None

    def encode_observation(self, observation: Any) -> Floats:
        """Encode a mapping from column names to values, or the values in the columns' order.

        Raises:
            InputError: A column is absent. None or NaN is a blank, which is allowed.
        """
        names = [column.name for column in self.observations]
        if hasattr(observation, "keys"):
            if absent := [name for name in names if name not in observation]:
                raise InputError(f"the observation lacks {absent[0]!r}; pass None for a blank")
            values = [observation[name] for name in names]
        else:
            values = np.ravel(np.array(observation, object)).tolist()
            if len(values) != len(names):
                raise InputError(f"an observation must map each of {names} to a value")
        return np.array(
            [*map(LogColumn.encode_value, self.observations, values, strict=True)], float
        )

    def decode_observation(self, numbers: Floats) -> dict[str, Any]:
        pairs = zip(self.observations, numbers.tolist(), strict=True)
        return {column.name: column.decode_value(number) for column, number in pairs}

    def convert_to_member(self, numbers: Floats) -> Mapping[str, Any]:
        """Decode an observation as a member of ``build_observation_space()``."""
        pairs = zip(self.observations, numbers.tolist(), strict=True)
        return {column.name: column.decode_member(number) for column, number in pairs}

    def build_observation_space(self) -> spaces.Dict:
        return spaces.Dict([(column.name, column.build_space()) for column in self.observations])


@dataclass(eq=False, repr=False)
class Log:
    """Rows grouped by episode and ordered by time. Printing it shows what was inferred.

    Attributes:
        observations: The values as ``LogColumn`` encodes them, shape [row_count, column_count].
        actions: Indices in ``schema.action.labels``, shape [row_count].
        is_start: Whether the row begins an episode, shape [row_count].
        propensities: The probability with which each logged action was chosen, if known.
    """

    schema: LogSchema
    observations: Floats
    actions: Ints
    rewards: Floats
    terminated: Bools
    is_start: Bools
    propensities: Floats | None = None

    def __len__(self) -> int:
        return len(self.rewards)

    @property
    def observation_space(self) -> Space[Any]:
        return self.schema.build_observation_space()

    @property
    def action_space(self) -> Space[Any]:
        return self.schema.action.build_space()

    @property
    def is_end(self) -> Bools:
        return np.append(self.is_start[1:], True)

    @property
    def episode_lengths(self) -> Ints:
        return np.diff(np.flatnonzero(self.is_start), append=len(self))

    def select_rows(self, rows: Ints) -> Log:
        """Return the log of these ascending rows. An episode begins after each gap."""
        return copy.replace(
            self,
            observations=self.observations[rows],
            actions=self.actions[rows],
            rewards=self.rewards[rows],
            terminated=self.terminated[rows],
            is_start=self.is_start[rows] | (np.diff(rows, prepend=-2) > 1),
            propensities=None if self.propensities is None else self.propensities[rows],
        )

    def describe_columns(self) -> list[tuple[str, str, str]]:
        """Return the role, the name and the inferred values of each column."""
        action, rows = self.schema.action, []
        for column, numbers in zip(self.schema.observations, self.observations.T, strict=True):
            present, text = numbers[~np.isnan(numbers)], column.describe_values()
            if column.is_numeric and len(present):
                text += f", {present.min():g} to {present.max():g}"
            if blank_count := len(numbers) - len(present):
                text += f", {blank_count:,} blank"
            rows.append(("observation", column.name, text))
        return [
            *rows,
            ("action", action.name, "binned to " * action.is_binned + action.describe_values()),
            ("reward", self.schema.reward, f"{self.rewards.min():g} to {self.rewards.max():g}"),
        ]

    def describe_size(self) -> str:
        return (
            f"{len(self):,} rows in {self.is_start.sum():,} episode(s), "
            f"of which {self.terminated.sum():,} terminated"
        )

    def __repr__(self) -> str:
        lines = [f"  {role} {name}: {values}" for role, name, values in self.describe_columns()]
        return "\n".join(map(escape_unprintable, [f"Log of {self.describe_size()}", *lines]))


def read_log(
    source: TableSource,
    *,
    observation: str | Iterable[str] = "observation",
    action: str = "action",
    reward: str = "reward",
    episode: str | None = None,
    time: str | None = None,
    terminated: str | None = None,
    propensity: str | None = None,
    encoding: str | None = None,
) -> Log:
    """Read a table in which a row holds what was seen, what was then done, and what that earned.

    Each keyword names a column. An episode's last row is left out if its action or reward is still
    blank. An episode that stops without a ``terminated`` flag is truncated.

    Args:
        source: A pandas DataFrame, or the path of a CSV, .xlsx or Parquet file.
        observation: The columns known before the decision: numbers, text, flags or dates.
        action: The decision, as text or as a number.
        reward: What the decision earned.
        episode: The unit, such as a machine or a customer. Its rows may be interleaved with others.
        time: Numbers or dates that order an episode's rows. By default the table's order does.
        terminated: A flag that is set where the action ended the episode.
        propensity: The probability with which the logged action was chosen.
        encoding: The codec of a CSV file. None means UTF-8.

    Raises:
        InputError: A column is unknown or ambiguous, a required cell is blank, or a time occurs
            twice in an episode. The message names the row and the column.
    """
    is_single = isinstance(observation, str) or not isinstance(observation, Iterable)
    names: list[Any] = [observation] if is_single else list(observation)
    table = open_table(source, encoding)
    names = [part for name in names for part in _split_names(table, name)]
    _validate_names(table, names, [action, reward], [episode, time, terminated, propensity])
    order = order_rows(table, episode, time)
    parsed = [parse_observation_column(table, name) for name in names]
    action_column, actions = parse_action_column(table, action)
    rewards = parse_numbers(table, reward)
    is_incomplete = (np.isnan(actions) | np.isnan(rewards))[order.rows]
    if (is_invalid := is_incomplete & ~order.is_group_end).any() or is_incomplete.all():
        row = int(order.rows[is_invalid.argmax()])
        raise table.make_row_error(
            row, f"column {action if np.isnan(actions[row]) else reward!r} is blank"
        )
    rows, groups = order.rows[~is_incomplete], order.groups[~is_incomplete]
    is_terminal = parse_flag_column(table, terminated)[rows]
    return Log(
        LogSchema([c for c, _ in parsed], action_column, reward, episode, time, terminated),
        np.column_stack([numbers[rows] for _, numbers in parsed]),
        actions[rows].astype(int),
        rewards[rows],
        is_terminal,
        (np.diff(groups, prepend=-1) != 0) | np.roll(is_terminal, 1),
        None if propensity is None else _parse_propensities(table, propensity, rows, action_column),
    )


def _split_names(table: Table, text: Any) -> list[Any]:
    """Split a list of names at its commas, unless it is itself the name of a column."""
    if not isinstance(text, str) or table.has_column(text):
        return [text]
    return [name.strip() for name in text.split(",")]


def _validate_names(
    table: Table, observations: list[Any], required: list[str], optional: list[str | None]
) -> None:
    for name in [*observations, *required, *(name for name in optional if name is not None)]:
        if not isinstance(name, str):
            raise InputTypeError(f"a column must be named by one string, got {name!r}")
        table.get_column_index(name)
    if not 0 < len(observations) <= MAX_OBSERVATION_COLUMNS:
        raise LimitError(f"observation must name 1 to {MAX_OBSERVATION_COLUMNS} columns")
    indices = [table.get_column_index(name) for name in [*observations, *required]]
    for index in indices:
        if indices.count(index) > 1:
            raise InputError(
                f"column {table.header[index]!r} is named twice among observation, action "
                "and reward"
            )
    if not table.lines:
        raise InputError(f"{table.source} has a header but no rows")


def _parse_propensities(table: Table, name: str, rows: Ints, actions: ActionColumn) -> Floats:
    if actions.is_binned:
        raise InputError(f"column {actions.name!r} is binned, so propensity does not apply to it")
    propensities = parse_numbers(table, name)[rows]
    if (is_invalid := ~((propensities > 0) & (propensities <= 1))).any():
        row = int(rows[is_invalid].min())
        problem = f"must be a probability above 0, got {table.get_column(name)[row]!r}"
        raise table.make_row_error(row, f"column {name!r} {problem}")
    return propensities
