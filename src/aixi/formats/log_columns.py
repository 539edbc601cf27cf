"""The columns of a log: their inferred kinds, and conversion between users' values and floats."""

import math
from collections import Counter
from contextlib import suppress
from datetime import UTC, date, datetime
from functools import lru_cache
from numbers import Real
from typing import Any, cast

import numpy as np
from gymnasium import Space, spaces

from aixi.core.arrays import Floats
from aixi.core.errors import LimitError
from aixi.core.spaces import name_values
from aixi.formats.cells import is_missing, parse_date_candidates
from aixi.formats.frames import FrameTable
from aixi.formats.log_rows import FLAG_WORDS, convert_to_seconds, parse_flag
from aixi.formats.numbers import parse_float, parse_localized_number
from aixi.formats.tables import Table, normalize_cell

REAL, INTEGER, DATE, CATEGORY = "real", "integer", "date", "category"
UNSEEN = -1
"""The code of a category or an action that the log does not contain."""
UNSEEN_LABEL = "(not in the log)"
MAX_ACTIONS = 256
MAX_EXACT_REAL_ACTIONS = 50
"""A real action with more values than this is binned."""
ACTION_BIN_COUNT = 24
MAX_MAGNITUDE = 1e100
_MAX_MIXED_CODES = 20
_SHOWN_LABELS = 6


class LogColumn:
    """One observation column.

    A value is encoded as a float: a number as itself, a date as POSIX seconds, and a
    category as its index in ``labels``. A blank is NaN.
    """

    def __init__(self, name: str, kind: str, labels: list[Any] | None = None) -> None:
        self.name, self.kind, self.labels = name, kind, labels or []
        self._codes = {str(label): code for code, label in enumerate(self.labels)}

    @property
    def is_numeric(self) -> bool:
        return self.kind in (REAL, INTEGER)

    def encode_value(self, value: Any) -> float:
        """Encode a live value. One that is not of this column's kind counts as a blank."""
        if self.kind == CATEGORY:
            return self._encode_category(value)
        number = _parse_date(value) if self.kind == DATE else _parse_number(value)
        return number if abs(number) <= MAX_MAGNITUDE else math.nan

    def decode_value(self, number: float) -> Any:
        """Invert ``encode_value``. A blank is NaN in a numeric column, and otherwise None."""
        if math.isnan(number):
            return number if self.is_numeric else None
        if self.kind == DATE:
            return datetime.fromtimestamp(number, UTC).replace(tzinfo=None)
        if self.kind == CATEGORY:
            return UNSEEN_LABEL if number == UNSEEN else self.labels[int(number)]
        return int(number) if self.kind == INTEGER else number

    def decode_member(self, number: float) -> Any:
        """Decode a value as a member of ``build_space()``."""
        if self.is_numeric:
            return np.float64(number)
        return "" if math.isnan(number) else str(self.decode_value(number))

    def build_space(self) -> Space[Any]:
        if self.is_numeric:
            return spaces.Box(-np.inf, np.inf, (), np.float64)
        texts = ["0123456789-:. " * 2] if self.kind == DATE else list(self._codes)
        charset = "".join(sorted({*text for text in texts}))
        return spaces.Text(max(map(len, texts)), min_length=0, charset=charset)

    def describe_values(self) -> str:
        if self.kind != CATEGORY:
            return self.kind
        shown = ", ".join(list(self._codes)[:_SHOWN_LABELS])
        return f"{len(self.labels):,} values ({shown}{', …' * (len(self.labels) > _SHOWN_LABELS)})"

    def _encode_category(self, value: Any) -> float:
        text = str(value).strip()
        if text in self._codes:
            return self._codes[text]
        if is_missing(text, among_numbers=True):
            return math.nan
        # Another spelling of a label: "Run" for "run", 3.0 for 3, or True for "yes".
        key = _fold_label(text)
        for label, code in self._codes.items():
            if _fold_label(label) == key:
                return code
        number, flag = parse_float(text), parse_flag(text)
        for label, code in self._codes.items() if number is not None or flag is not None else ():
            if (parse_float(label) == number) if flag is None else (parse_flag(label) == flag):
                return code
        return UNSEEN


class ActionColumn(LogColumn):
    """The logged actions, encoded as indices in ``labels``.

    Attributes:
        numbers: The value of each action if they are all numbers, in ascending order, else None.
        is_binned: Whether a number stands for the nearest label.
    """

    def __init__(self, name: str, labels: list[Any], is_binned: bool = False) -> None:
        super().__init__(name, CATEGORY, labels)
        is_numeric = all(type(label) in (int, float) for label in labels)
        self.numbers = np.array(labels, float) if is_numeric else None
        self.is_binned = is_binned

    def encode_action(self, action: Any) -> int:
        """Return the index of ``action``, or ``UNSEEN``."""
        code = self.encode_value(action)
        if code != UNSEEN or self.numbers is None:
            return UNSEEN if math.isnan(code) else int(code)
        number, index = _parse_number(action), self.find_nearest_action(action)
        # An outer bin reaches as far out as its neighbour lies, and float32 rounding is tolerated.
        gaps = np.diff(self.numbers)[max(index - 1, 0) : index + 1] * self.is_binned
        tolerance = max(gaps.max(initial=0), 1e-6 * abs(number))
        return index if abs(self.numbers[index] - number) <= tolerance else UNSEEN

    def find_nearest_action(self, action: Any) -> int:
        """Return the index of the numeric label nearest to ``action``, or ``UNSEEN``."""
        if self.numbers is None or math.isnan(number := _parse_number(action)):
            return UNSEEN
        return int(_find_nearest_levels(self.numbers, number))

    def build_space(self) -> Space[Any]:
        """Return a space of the labels if they are numbers, and otherwise of their indices."""
        if self.numbers is None:
            return name_values(spaces.Discrete(len(self.labels)), self.labels)
        if type(self.labels[0]) is int and (np.diff(self.numbers) == 1).all():
            return spaces.Discrete(len(self.labels), start=self.labels[0])
        return spaces.Box(self.numbers[0], self.numbers[-1], (), np.float64)

    def convert_to_member(self, index: int) -> Any:
        """Return the member of ``build_space()`` that stands for this action."""
        return index if self.numbers is None else self.labels[index]

    def encode_member(self, action: Any) -> int:
        """``encode_action`` for a label, or for a member of ``build_space()``."""
        index = self.encode_action(action)
        is_index = self.numbers is None and isinstance(action, int | np.integer)
        return int(action) if index < 0 and is_index and 0 <= action < len(self.labels) else index


@lru_cache(maxsize=4096)
def _fold_label(text: str) -> str:
    """Return a key shared by the spellings that differ only in letter case and spacing."""
    return " ".join(normalize_cell(text).casefold().split())


def _find_nearest_levels(levels: Floats, numbers: Floats | float) -> Any:
    return np.searchsorted((levels[1:] + levels[:-1]) / 2, numbers)


def _parse_number(value: Any) -> float:
    if isinstance(value, np.ndarray) and value.size == 1:
        value = value.item()
    if isinstance(value, float | int | Real | np.bool_):
        return float(value) if abs(cast(float, value)) <= MAX_MAGNITUDE else math.nan
    parsed = parse_localized_number(str(value).strip())
    return next(iter(parsed.values_by_mark.values())) if parsed else math.nan


def _parse_date(value: Any) -> float:
    if isinstance(value, date | np.datetime64 | str):
        with suppress(ValueError):
            return convert_to_seconds(datetime.fromisoformat(str(value)))
        dates = {candidate[str(value)] for candidate in parse_date_candidates({str(value)})}
        if len(dates) == 1:
            return convert_to_seconds(dates.pop())
    return math.nan


def parse_numbers(table: Table, name: str) -> Floats:
    """Return a numeric column, with NaN for a blank. Infinity is an error."""
    numbers = np.array(table.parse_numbers(name))
    if (is_huge := np.abs(numbers) > MAX_MAGNITUDE).any():
        row = int(is_huge.argmax())
        raise table.make_row_error(row, f"column {name!r} must be finite, got {numbers[row]}")
    return numbers


def parse_observation_column(table: Table, name: str) -> tuple[LogColumn, Floats]:
    """Infer the kind of a column, and return it with its encoded values, shape [row_count]."""
    if _is_numeric(table, name):
        numbers = parse_numbers(table, name)
        return LogColumn(name, REAL if (numbers % 1 > 0).any() else INTEGER), numbers
    if dates := table.parse_dates(name):
        return LogColumn(name, DATE), np.array([convert_to_seconds(day) for day in dates])
    labels, codes = _parse_categories(table, name, table.get_texts(name))
    return (LogColumn(name, CATEGORY, labels) if labels else LogColumn(name, REAL)), codes


def parse_known_column(table: Table, column: LogColumn) -> Floats:
    """Encode a column whose kind and labels come from another table."""
    if column.kind == DATE and (dates := table.parse_dates(column.name)):
        return np.array([*map(convert_to_seconds, dates)])
    if column.is_numeric:
        return parse_numbers(table, column.name)
    cells: list[Any] = table.get_column(column.name)
    if not isinstance(column, ActionColumn):
        return np.array([*map(column.encode_value, cells)], float)
    if column.numbers is not None:
        cells = [None if math.isnan(n) else n for n in table.parse_numbers(column.name)]
    return np.array(
        [np.nan if cell in ("", None) else column.encode_action(cell) for cell in cells]
    )


def parse_action_column(table: Table, name: str) -> tuple[ActionColumn, Floats]:
    """Return the distinct actions, and the index of each row's action or NaN for a blank."""
    cells = table.get_column(name)
    # Among actions, "none" or "-" is a choice and not a blank.
    has_words = any(cell and is_missing(cell, among_numbers=True) for cell in set(cells))
    if has_words or not _is_numeric(table, name):
        texts = [None if is_missing(cell) else cell for cell in cells]
        labels, codes = _parse_categories(table, name, texts)
        if len(labels) > MAX_ACTIONS:
            raise LimitError(
                f"{table.source}: column {name!r} has {len(labels):,} different actions; "
                f"the limit is {MAX_ACTIONS}"
            )
        return ActionColumn(name, labels), codes
    numbers = parse_numbers(table, name)
    present = numbers[~np.isnan(numbers)]
    levels, is_integer = np.unique(present), not (present % 1).any()
    if is_binned := len(levels) > (MAX_ACTIONS if is_integer else MAX_EXACT_REAL_ACTIONS):
        fractions = (np.arange(ACTION_BIN_COUNT) + 0.5) / ACTION_BIN_COUNT
        quantiles = np.quantile(present, fractions, method="nearest")
        levels = np.unique(quantiles.round(3 - math.floor(math.log10(np.ptp(quantiles) or 1))))
    codes = _find_nearest_levels(levels, numbers)
    labels = [int(level) if is_integer else level for level in levels.tolist()]
    return ActionColumn(name, labels, is_binned), np.where(np.isnan(numbers), np.nan, codes)


def _is_numeric(table: Table, name: str) -> bool:
    """Whether to parse numbers. Text among many numbers is then an error, not a category."""
    if table.is_numeric(name):
        return True
    if isinstance(table, FrameTable) and table.get_series(name).dtype == "category":
        return False
    cells = list(dict.fromkeys(table.get_column(name)))[:1000]
    number_count = sum(parse_localized_number(cell) is not None for cell in cells)
    return number_count > max(_MAX_MIXED_CODES, 0.75 * len(cells))


def _parse_categories(table: Table, name: str, texts: list[str | None]) -> tuple[list[Any], Floats]:
    counts = Counter(filter(None, texts))
    is_flag = all(text.casefold() in FLAG_WORDS for text in counts)
    spellings: dict[object, str] = {}
    text_by_cell = {
        cell: spellings.setdefault(parse_flag(cell) if is_flag else _fold_label(cell), cell)
        for cell, _ in counts.most_common()
    }
    for cell, text in text_by_cell.items():
        if len(cell) == 1 and cell != text and not is_flag:
            raise table.make_row_error(
                texts.index(cell),
                f"{cell!r} and {text!r} in column {name!r} differ only in letter case: "
                "write them alike, or rename one if they are different values",
            )
    codes = {text: code for code, text in enumerate(sorted(spellings.values()))}
    labels: list[Any] = list(codes)
    if isinstance(table, FrameTable):
        values = dict(zip(texts, table.get_series(name).tolist(), strict=True))
        labels = [values[t] if type(values[t]) in (bool, int, float) else t for t in codes]
        if all(type(label) in (int, float) for label in labels):
            labels.sort()
            codes = {str(label): code for code, label in enumerate(labels)}
    return labels, np.array(
        [codes[text_by_cell[text]] if text else np.nan for text in texts], float
    )
