"""Encoding of text, boolean and numeric columns as one float matrix."""

import math
from collections.abc import Callable, Iterable, Sequence
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aixi.core.arrays import Floats
from aixi.core.errors import InputError

type RawColumn = NDArray[Any]
"""Floats (NaN if missing), strings ("" if missing), or objects that may be either."""

MAX_DIGIT_CODES = 12
"""Strings of digits are codes if there are at most this many, and otherwise numbers."""
UNSEEN_CODE = -1.0
MISSING_LABEL = "missing"
_MISSING_TEXT = ("", "?")


class ColumnEncoder:
    """Infers column types. Text columns share one vocabulary, so their codes are comparable.

    A missing number stays NaN. In a text column, missing is one more category.
    """

    def __init__(self, names: Sequence[str], raw: Sequence[RawColumn]) -> None:
        self.names = list(names)
        self.is_text = np.array([_is_text_column(column) for column in raw], bool)
        self.codes: dict[str, int] = {}
        for index in np.flatnonzero(self.is_text).tolist():
            for category in sorted(set(_map_cells(_normalize_cell, raw[index]))):
                self.codes.setdefault(category, len(self.codes))
        self.categories = [category or MISSING_LABEL for category in self.codes]

    def encode_columns(self, raw: Sequence[RawColumn]) -> Floats:
        """Return the encoded values, shape [row_count, column_count].

        Raises:
            InputError: A numeric column contains text or a magnitude above 1e150.
        """
        by_column = np.empty((len(raw), len(raw[0])))
        for index, (name, column) in enumerate(zip(self.names, raw, strict=True)):
            by_column[index] = (
                _map_cells(self._get_code, column)
                if self.is_text[index]
                else _convert_to_floats(name, column)
            )
        if len(invalid := np.flatnonzero((np.abs(by_column) > 1e150).any(axis=1))):
            name = self.names[invalid[0]]
            raise InputError(f"column {name!r} holds infinity or a magnitude above 1e150")
        return by_column.T

    def _get_code(self, cell: Any) -> float:
        return self.codes.get(_normalize_cell(cell), UNSEEN_CODE)


def _map_cells[Result](function: Callable[[Any], Result], cells: Iterable[Any]) -> list[Result]:
    """Apply ``function`` to each cell, but only once for equal cells."""
    cells = cells.tolist() if isinstance(cells, np.ndarray) else list(cells)
    try:
        results = {cell: function(cell) for cell in set(cells)}
    except TypeError:  # A cell is not hashable.
        return list(map(function, cells))
    return list(map(results.__getitem__, cells))


def convert_to_text(cells: Iterable[Any]) -> RawColumn:
    """A column that stays text even if its cells look like numbers."""
    return np.array(_map_cells(_normalize_cell, cells), np.dtypes.StringDType())


def convert_to_years(timestamps: NDArray[np.datetime64]) -> RawColumn:
    """Convert timestamps to fractional years: mid-2024 is 2024.5."""
    return np.asarray(1970 + (timestamps - np.datetime64(0, "s")) / np.timedelta64(31_556_952, "s"))


def _is_missing(cell: Any) -> bool:
    if isinstance(cell, str):
        return cell.strip() in _MISSING_TEXT
    return cell is None or (isinstance(cell, Real) and math.isnan(cell))


def _normalize_cell(cell: Any) -> str:
    if _is_missing(cell):
        return ""
    # 3 and 3.0 are one value: a missing cell turns a column of integers into floats.
    is_integer = isinstance(cell, float | np.floating) and float(cell).is_integer()
    return str(int(cell) if is_integer else cell).strip()


def _is_text_column(column: RawColumn) -> bool:
    if column.dtype.kind != "O":
        return column.dtype.kind != "f"
    present = [cell for cell in column if not _is_missing(cell)]
    if all(isinstance(cell, bool | np.bool_) for cell in present):
        return True
    if all(isinstance(cell, str) for cell in present) and len(set(present)) <= MAX_DIGIT_CODES:
        return True
    try:
        numbers = np.array(present, float)
    except TypeError, ValueError, OverflowError:
        return True
    # Recurring codes such as "3.1" and "3.10", or integers above 2⁵³, must not be merged.
    code_count = len(set(map(_normalize_cell, present)))
    return len(np.unique(numbers)) < code_count <= len(present) / 2


def _convert_to_floats(name: str, column: RawColumn) -> Floats:
    try:
        if column.dtype.kind != "f":
            column = np.array([math.nan if _is_missing(cell) else cell for cell in column], float)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"column {name!r} held numbers in training: {error}") from None
    return column
