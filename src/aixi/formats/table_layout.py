"""Detection of a table's separator, header, and rows that are not data."""

import csv
import io
import math
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from aixi.core.errors import InputError
from aixi.formats.cells import is_missing, is_unit
from aixi.formats.numbers import parse_localized_number

SEPARATORS = "\t;|,"
"""In tie-breaking order: commas also occur inside numbers and text."""
LEADING_ROWS = 60
"""The layout is inferred from this many rows."""
_TOTAL_LABEL = re.compile(r"(?i)(?:(?:grand )?totals?|sum):?")
_UNIT_WORDS = re.compile(r"[a-z]{3,}s|[^\W\d]{2,}/[^\W\d]+|[a-z ]*per [a-z]+")
_NO_UNIT = re.compile(r"(?i)[-–—]?|\(.*\)|\[.*\]|text|string|label|category|unitless")
_FOOTNOTE = re.compile(r"(?i)(?:sources?|notes?):|[*#†] ?\w+ ")

csv.field_size_limit(2**31 - 1)  # The size of the file is limited instead.


class StoredFloat(str):
    """The text of a workbook's numeric cell, in which a point is always the decimal mark."""


class UnevaluatedFormula(str):
    """The text of a workbook's formula that has no stored value."""

    reference: str


class Record(NamedTuple):
    line: int
    cells: list[str]

    @property
    def filled_count(self) -> int:
        return sum(map(bool, self.cells))


def split_records(text: str, separator: str, source: str = "") -> Iterator[Record]:
    """Yield each row of ``text``, with the number of the line on which it begins."""
    lines = io.StringIO(text, newline=None)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    line = 1
    try:
        for cells in reader:
            yield Record(line, cells)
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{source}, line {line}: check the quotation marks ({error})") from None


def find_separator(text: str) -> str:
    """Return the separator that gives the most rows equal width, or a tab for one column."""
    sample = text[:1_000_000]
    lines = [line.strip() for line in sample.splitlines()[:LEADING_ROWS] if line.strip()]
    if lines and "," not in lines[0] and all(map(parse_localized_number, lines[1:])):
        return "\t"  # One column, perhaps of numbers with decimal commas.
    scores = {separator: _score_separator(sample, separator) for separator in SEPARATORS}
    best = max(scores, key=lambda separator: scores[separator])
    if scores[best] > 0:
        return best
    words = [line.split() for line in lines]
    is_aligned = len(set(map(len, words))) == 1 and len(words[0]) > 1
    return (
        " "
        if is_aligned and (len(words[0]) > 2 or all(map(parse_localized_number, words[-1])))
        else "\t"
    )


def _score_separator(text: str, separator: str) -> int:
    """Count the leading rows with the modal width above 1. Return 0 if few rows are split."""
    widths: Counter[int] = Counter()
    with suppress(InputError):
        for record in islice(split_records(text, separator), LEADING_ROWS):
            if "".join(record.cells).strip():
                widths[len(record.cells)] += 1
    unsplit_count = widths.pop(1, 0)
    return max(widths.values(), default=0) if 3 * widths.total() >= unsplit_count else 0


def find_first_table_row(records: list[Record]) -> int:
    """Return the index of the first record that is not a title or note. None may be empty."""
    leading = records[:LEADING_ROWS]
    max_filled_count = max(record.filled_count for record in leading)
    for index, record in enumerate(leading):
        only_corner_empty = record.filled_count == max_filled_count - 1 and not record.cells[0]
        if record.filled_count == max_filled_count or only_corner_empty:
            return index
        following = leading[index + 1]
        is_separated = (
            following.line > record.line + 1 and following.filled_count > record.filled_count
        )
        if (
            record.filled_count > 2
            and 2 * record.filled_count > max_filled_count
            and not is_separated
        ):
            return index
        if not is_separated and all(map(parse_localized_number, filter(None, record.cells))):
            return index  # A row of data whose other cells are missing.
        if record.filled_count == 2 and not is_separated and _is_short_header(leading[index:]):
            return index
    return 0


def _is_short_header(records: list[Record]) -> bool:
    """Return whether the second record is data, which makes the first a header, though short."""
    return any(map(parse_localized_number, records[1].cells)) and records[1].filled_count > 2


def is_first_row_data(rows: list[list[str]]) -> bool:
    """Return whether the first row resembles the others: numbers, or words that recur below."""
    is_similar = False
    if rows[0] in rows[1:] and is_repeated_header(rows):
        return False
    for top, *below in zip(*rows[:2000], strict=True):
        present = [cell for cell in below if not is_missing(cell, among_numbers=True)]
        if is_missing(top, among_numbers=True) or not present:
            continue
        numbers_below = all(map(parse_localized_number, present[:LEADING_ROWS]))
        if top in present or (numbers_below and parse_localized_number(top)):
            is_similar = True
        elif numbers_below or 2 * len(set(present)) <= len(present):
            return False
    return is_similar


def _is_numeric(cells: list[str]) -> bool:
    present = [cell for cell in cells if not is_missing(cell, among_numbers=True)]
    return bool(present) and all(map(parse_localized_number, present[:LEADING_ROWS]))


def is_units_row(rows: list[list[str]]) -> bool:
    """Return whether the first of ``rows`` holds units above numbers, and no value."""
    unit_count, has_other_text = 0, False
    for top, *below in zip(*rows[:LEADING_ROWS], strict=True):
        if top and top in below:
            return False
        if _is_numeric(below) and (is_unit(top) or _UNIT_WORDS.fullmatch(top)):
            unit_count += 1
        elif not _NO_UNIT.fullmatch(top):
            if _is_numeric(below) and parse_localized_number(top):
                return False
            has_other_text = True
    return unit_count > has_other_text


def is_repeated_header(rows: list[list[str]]) -> bool:
    """Return whether rows equal to ``rows[0]`` are copies of a header, as in concatenated files."""
    others = [row for row in rows[:2000] if row != rows[0]]
    return any(
        name not in below and _is_numeric(below) and not parse_localized_number(name)
        for name, *below in zip(rows[0], *others, strict=True)
    )


def is_footer(rows: list[list[str]], is_separated: bool) -> bool:
    """Return whether the last of ``rows`` is a footnote or a row of totals.

    A label such as "total" can be a value, so the other cells must confirm it.

    Args:
        rows: The table, with its header.
        is_separated: Whether an empty line precedes the last row.
    """
    last = rows[-1]
    filled = [index for index, cell in enumerate(last) if cell]
    label = last[filled[0]]
    is_note = len(filled) == 1 and bool(_FOOTNOTE.match(label) or (is_separated and " " in label))
    if len(rows) < 3 or not (is_note or _TOTAL_LABEL.fullmatch(label)):
        return False
    columns = [[row[index] for row in rows[1:-1]] for index in filled]
    if label in columns[0] or parse_localized_number(label):
        return False
    if _is_numeric(columns[0]):
        return True
    if is_note:
        return len(last) > 1 and bool(_FOOTNOTE.match(label))
    return any(
        isinstance(last[index], UnevaluatedFormula) or _is_total(last[index], column)
        for index, column in zip(filled[1:], columns[1:], strict=True)
    )


def _is_total(total: str, cells: list[str]) -> bool:
    """Return whether ``total`` is the sum of ``cells``, or a number below text, such as a count."""
    if (parsed := parse_localized_number(total)) is None:
        return False
    terms = [term.values_by_mark for term in map(parse_localized_number, cells) if term]
    return not terms or any(
        math.isclose(expected, sum(term.get(mark, math.nan) for term in terms), rel_tol=2e-3)
        for mark, expected in parsed.values_by_mark.items()
    )
