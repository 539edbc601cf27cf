"""The CSV form in which a history is written, streamed so that it has no size limit."""

import csv
import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from operator import call
from os import PathLike

import numpy as np

from aixi.core.arrays import Bools
from aixi.core.errors import validate_finite_float
from aixi.core.history import Cycle, History
from aixi.core.spaces import Fields
from aixi.formats.tables import format_table

CACHED_MEMBERS = 256
_PLAIN_TEXT = re.compile(r"[A-Za-z0-9]([ -~]*[!-~])?")
_FLAGS = frozendict({"0": False, "1": True})


def format_text(text: str) -> str:
    """Return ``text``, as a JSON string if a table reader or a spreadsheet might change it."""
    return text if _PLAIN_TEXT.fullmatch(text) else json.dumps(text)


def parse_text(cell: str) -> str:
    """The inverse of ``format_text``."""
    with suppress(ValueError):
        return str(json.loads(cell)) if cell.startswith('"') else cell
    return cell


def parse_allowed_actions(cell: str, actions: Fields) -> Bools:
    """Return the mask that ``cell`` lists, or raise ValueError."""
    indices = [int(word) - _get_action_offset(actions) for word in cell.split()]
    if min(indices) < 0 or max(indices) >= actions.count:
        raise ValueError(f"{cell!r} lists an action that does not exist")
    legal = np.zeros(actions.count, bool)
    legal[indices] = True
    return legal


def format_history(history: History) -> Iterator[str]:
    """Yield the header line, and then a line for each cycle."""
    observations, actions = history.observation_fields, history.action_fields
    yield _format_header(observations, actions, history.has_masks)
    format_observation, format_action = (
        lru_cache(CACHED_MEMBERS)(partial(_format_member, fields))
        for fields in (observations, actions)
    )
    episode, previous, offset = 0, 0, _get_action_offset(actions)
    for number, cycle in enumerate(history, 1):
        if cycle.initial_observation is not None:
            episode, previous = episode + 1, cycle.initial_observation
        line = (
            f"{number},{episode},{format_observation(previous)},{format_action(cycle.action)},"
            f"{cycle.reward},{format_observation(cycle.observation)},"
            f"{cycle.terminated:d},{cycle.truncated:d}"
        )
        allowed = [] if cycle.legal is None else (np.flatnonzero(cycle.legal) + offset).tolist()
        yield f"{line},{' '.join(map(str, allowed))}\n" if history.has_masks else f"{line}\n"
        previous = cycle.observation


def read_written_history(
    path: str | PathLike[str], observations: Fields, actions: Fields
) -> History | None:
    """Read a file of ``format_history`` for these spaces. Return None for any other file."""
    headers = {_format_header(observations, actions, flag): flag for flag in (False, True)}
    history = History(observations, actions)
    with suppress(ValueError, LookupError, csv.Error), open(path, encoding="utf-8-sig") as file:
        has_masks = headers[file.readline(max(map(len, headers)))]
        for cycle in _parse_cycles(file, observations, actions, has_masks):
            history.append(cycle)
        return history if len(history) else None
    return None


def _format_header(observations: Fields, actions: Fields, has_masks: bool) -> str:
    header = ["cycle", "episode", *observations.names, *actions.names, "reward"]
    header += [*(f"next_{name}" for name in observations.names), "terminated", "truncated"]
    return format_table(header + ["allowed"] * has_masks, [])


def _get_action_offset(actions: Fields) -> int:
    """A mask lists actions by value, or by index if they have several fields or are a grid."""
    return actions.to_values(0)[0] if len(actions.sizes) == 1 and not actions.is_grid else 0


def _format_member(fields: Fields, index: int) -> str:
    values = fields.to_values(index)
    if fields.is_text.any():
        cells = [format_text(value) if isinstance(value, str) else value for value in values]
        return format_table(None, [cells]).removesuffix("\n")
    return ",".join(map(str, values)).replace("nan", "")


def _create_member_parser(fields: Fields) -> Callable[[Sequence[str]], int]:
    parsers: list[Callable[[str], int | float | str]] = [
        _parse_written_text if is_text else _parse_reading if is_real else int
        for is_real, is_text in zip(fields.is_real, fields.is_text, strict=True)
    ]

    @lru_cache(CACHED_MEMBERS)
    def parse_member(cells: Sequence[str]) -> int:
        return fields.from_values([*map(call, parsers, cells, strict=True)])

    return parse_member


def _parse_written_text(cell: str) -> str:
    if format_text(text := parse_text(cell)) != cell:
        raise ValueError("the text was edited")
    return text


def _parse_reading(cell: str) -> float:
    return float(cell or "nan")


def _parse_cycles(
    lines: Iterable[str], observations: Fields, actions: Fields, has_masks: bool
) -> Iterator[Cycle]:
    """Yield the cycle of each line. Raise ValueError or LookupError at any irregularity."""
    parse_observation, parse_action = map(_create_member_parser, (observations, actions))
    parse_mask = lru_cache(CACHED_MEMBERS)(partial(parse_allowed_actions, actions=actions))
    first_action = 2 + len(observations.sizes)
    reward_column = first_action + len(actions.sizes)
    episode, following, is_episode_end = 0, 0, True
    for number, line in enumerate(lines, 1):
        # A list of actions can be longer than the csv module allows a cell to be.
        row, _, allowed = line.rpartition(",") if has_masks else (line, "", "")
        cells = tuple(next(csv.reader([row], strict=True)))
        is_first = int(cells[1]) != episode
        episode += is_first
        observation = parse_observation(cells[2:first_action])
        action = parse_action(cells[first_action:reward_column])
        legal = parse_mask(allowed) if allowed.strip() else None
        is_continued = not is_episode_end and observation == following
        if cells[:2] != (str(number), str(episode)) or not (is_first or is_continued):
            raise ValueError("a row is missing or out of order")
        if legal is not None and action < len(legal) and not legal[action]:
            raise ValueError("the action is not among those allowed")
        following = parse_observation(cells[reward_column + 1 : -2])
        reward = validate_finite_float("the reward", float(cells[reward_column]))
        flags = _FLAGS[cells[-2]], _FLAGS[cells[-1]]
        is_episode_end = any(flags)
        yield Cycle(observation if is_first else None, action, following, reward, *flags, legal)
