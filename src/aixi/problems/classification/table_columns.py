"""From the cells of a table to the columns that the mixture takes.

Text that never repeats, or distinct integers under a name such as "id", is an identifier and is
omitted. Where reading a column merges spellings or meets codes among numbers, those cells also form
a second feature, "as written".
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Hashable, Sequence
from typing import NamedTuple

import numpy as np

from aixi.core.arrays import Floats
from aixi.formats.cells import NULL_LITERALS, PLACEHOLDERS, is_missing, is_unit, parse_quantities
from aixi.formats.numbers import parse_localized_number, parse_plain_floats
from aixi.formats.tables import Table
from aixi.models.supervised.columns import RawColumn, convert_to_text, convert_to_years

MAX_CODE_COUNT = 8
"""A column with more distinct values than this, some of them fractions, holds measurements."""
OTHER_LABEL = "(other)"
_IDENTIFIER = re.compile(r"(?i:(.*[ _.-])?id|index|row|no\.?|nr\.?|#|unnamed: 0)|.*[a-z]I[dD]")
_CENSORED_NUMBER = re.compile(r"[<>≤≥]=? ?[-\d.].*|\d.*(?:\+| or \w+)")
_BOOLEAN_PAIRS = ({"yes", "no"}, {"y", "n"}, {"true", "false"}, {"t", "f"}, {"0", "1"})


class FeatureColumn(NamedTuple):
    values: RawColumn
    verbatim: RawColumn | None
    """The text of the cells that ``values`` does not tell apart, such as 3.1 and 3.10, if any."""


def _normalize_spelling(cell: str) -> str:
    """Return a key shared by spellings that differ in case, spacing, a final "." or a ".0"."""
    folded = " ".join(unicodedata.normalize("NFKC", cell).casefold().split())
    return re.sub(r"(?<=\d)[.,]0+$|(?<=\w)\.$", "", folded)


def _get_common_spellings(cells: Sequence[str]) -> dict[str, str]:
    """Map each cell to the most frequent spelling with the same key."""
    by_key: dict[str, str] = {}
    ranked = Counter(cells).most_common()
    return {cell: by_key.setdefault(_normalize_spelling(cell), cell) for cell, _ in ranked}


def _is_boolean(cells: Collection[str]) -> bool:
    return set(map(_normalize_spelling, cells)) - {""} in _BOOLEAN_PAIRS


def read_targets(table: Table, index: int, missing: Collection[str] | None = None) -> list[str]:
    """Return each row's class, or "" if it is missing.

    Spellings are distinct classes, except in a boolean column and for one that occurs only once.

    Args:
        table: The examples.
        index: The target column.
        missing: The markers of a missing value, besides "" and "?". None infers them.

    Raises:
        InputError: ``missing`` is None, and a cell such as "NA" could be a class or a marker.
    """
    cells = table.get_column(index)
    markers = _find_target_markers(table, index) if missing is None else {"?", *missing}
    cells = ["" if cell in markers else cell for cell in cells]
    counts, spellings = Counter(cells), _get_common_spellings(cells)
    if not _is_boolean(counts):
        has_other_class = len(set(spellings.values()) - {""}) > 1
        for cell, common in spellings.items():
            is_typing_error = counts[cell] == 1 and counts[common] > 3 and has_other_class
            spellings[cell] = common if is_typing_error else cell
    return [spellings[cell] for cell in cells]


def _find_target_markers(table: Table, index: int) -> set[str]:
    cells = table.get_column(index)
    markers = set(filter(is_missing, cells))
    values = [cell for cell in dict.fromkeys(cells) if cell not in markers]
    ambiguous = [cell for cell in values if cell.casefold() in NULL_LITERALS | PLACEHOLDERS]
    others = set(values).difference(ambiguous)
    is_numeric = bool(others) and all(map(parse_localized_number, others))
    has_codes = any(re.fullmatch("[A-Z]{2,4}", cell) for cell in others) and not _is_boolean(others)
    for cell in ambiguous:
        if is_numeric and cell.casefold() in NULL_LITERALS:
            markers.add(cell)
        elif is_numeric or not (
            cell.casefold() in ("none", "-", "--", "–", "—", ".") or (cell == "NA" and has_codes)
        ):
            raise table.make_row_error(
                cells.index(cell),
                f"{cell!r} in column {table.header[index]!r} could be a class or a missing value: "
                f"pass --missing '{cell}' to fill it in, or --missing '?' to keep it as a class",
            )
    return markers


def read_feature(table: Table, index: int, missing: Collection[str] = ()) -> FeatureColumn:
    """Read a column as numbers, dates or categories. ``missing`` adds to the usual markers.

    Raises:
        InputError: A number or date is ambiguous, or measurements include an unknown word.
    """
    cells = table.get_column(index, missing)
    if any(cells) and (plain := parse_plain_floats(cells)):
        return _build_numeric_feature(cells, np.array(plain), set())
    parsed = {c: parse_localized_number(c) for c in set(cells) if not is_missing(c, True)}
    words = {cell for cell, number in parsed.items() if number is None}
    units = {number.unit for number in parsed.values() if number} - {""}
    # Several units are categories if values recur; otherwise ``parse_numbers`` reports them.
    has_mixed_units = len(parsed) == len(cells) and all(map(is_unit, units))
    if len(parsed) > 2 * len(words) and (len(units) < 2 or has_mixed_units):
        numbers = np.array(table.parse_numbers(index, missing={*missing, *words}))
        _validate_measurements(table, index, numbers, words)
        return _build_numeric_feature(cells, numbers, words)
    if words and (quantities := parse_quantities(set(parsed))):
        numbers = np.array([quantities.get(cell, np.nan) for cell in cells])
        return _build_numeric_feature(cells, numbers, set())
    if dates := table.parse_dates(index, missing):
        return FeatureColumn(convert_to_years(np.array(dates, "datetime64[us]")), None)
    cells = ["" if is_missing(cell) else cell for cell in cells]
    spellings = _get_common_spellings(cells)
    categories = [spellings[cell] for cell in cells]
    verbatim = None if _is_boolean(spellings) else _select_merged_cells(cells, categories)
    return FeatureColumn(convert_to_text(categories), verbatim)


def _validate_measurements(table: Table, index: int, numbers: Floats, words: set[str]) -> None:
    """Raise InputError for a word that occurs once, unless it is a code such as "4A" or "<5"."""
    finite, cells = np.unique(numbers[np.isfinite(numbers)]), table.get_column(index)
    has_measurements = len(finite) > MAX_CODE_COUNT and (finite % 1).any()
    for cell, count in Counter(cell for cell in cells if cell in words).items():
        has_number = any(map(parse_localized_number, cell.split()))
        if count == 1 and (has_measurements or has_number) and not _CENSORED_NUMBER.fullmatch(cell):
            raise table.make_row_error(
                cells.index(cell),
                f"{cell!r} in column {table.header[index]!r} is not a number: correct it, or pass "
                "it to --missing if it marks a missing value",
            )


def _build_numeric_feature(cells: list[str], numbers: Floats, words: set[str]) -> FeatureColumn:
    """``numbers`` has NaN for each of ``words``, which the verbatim column keeps."""
    markers = {cell for cell in set(cells) if is_missing(cell) or cell.casefold() in NULL_LITERALS}
    cells = ["" if cell in markers else cell for cell in cells]
    keys = [None if number != number else number for number in numbers.tolist()]
    return FeatureColumn(numbers, _select_merged_cells(cells, keys, words))


def _select_merged_cells(
    cells: list[str], keys: Sequence[Hashable], words: Collection[str] = ()
) -> RawColumn | None:
    """Return a column of ``words`` and of the cells that share a key with another spelling."""
    key_by_cell = dict(zip(cells, keys, strict=True))
    spelling_counts = Counter(key_by_cell.values())
    selected = {cell for cell, key in key_by_cell.items() if spelling_counts[key] > 1}.union(words)
    if not selected:
        return None
    return convert_to_text(cell if cell in selected else OTHER_LABEL for cell in cells)


def is_identifier_column(name: str, column: RawColumn) -> bool:
    """Return whether a column only identifies rows. In a sorted table, an ID leaks the class."""
    distinct = len(set(column.tolist())) == len(column)
    if column.dtype.kind == "f":
        numbering = name == "column 1" and (np.diff(column) == 1).all()
        return distinct and bool(
            (numbering or _IDENTIFIER.fullmatch(name)) and (column % 1 == 0).all()
        )
    return distinct
