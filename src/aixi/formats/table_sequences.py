"""A column or the only row of a table, as a sequence."""

import re
from collections import Counter
from dataclasses import replace
from itertools import pairwise

from aixi.core.errors import InputError
from aixi.formats.numbers import is_integer, parse_float, parse_integer, parse_localized_number
from aixi.formats.parsed_sequence import ParsedSequence
from aixi.formats.tables import Table
from aixi.formats.terms import is_index_column, strip_continuation

_MAX_HEADING_ROWS = 4
_CODE = re.compile(r"[0-9]+[A-Za-z]+|[A-Za-z]+-?[0-9]+[A-Za-z]*")


def _parse_cells(cells: list[str], source: str, layout: str) -> ParsedSequence:
    if all(map(is_integer, cells)) and not _has_distinct_spellings(cells):
        return ParsedSequence(list(map(parse_integer, cells)), "integer", source, layout)
    return ParsedSequence(cells, "cell", source, layout)


def _has_distinct_spellings(cells: list[str]) -> bool:
    """Return whether recurring codes, such as 3.1 and 3.10, would be merged as numbers."""
    codes = [cell for cell, count in Counter(cells).items() if count > 1]
    values = [value for value in map(parse_float, codes) if value is not None]
    return len(set(values)) < len(values) and "" not in cells


def _has_codes(cells: list[str]) -> bool:
    """Return whether the cells are natural numbers and codes such as "4A"."""
    others = {cell for cell in cells if not cell.isdigit()}
    return bool(others) and all(map(_CODE.fullmatch, others))


def _find_data_rows(cells: list[str]) -> slice:
    """Exclude a final "?" or empty cells, and a title or units above the numbers."""
    stop = len(cells)
    while stop and not strip_continuation(cells[stop - 1]):
        stop -= 1
    start = next(
        (row for row, cell in enumerate(cells[:_MAX_HEADING_ROWS]) if parse_localized_number(cell)),
        0,
    )
    below = cells[start:stop]
    if not start or len(below) < 3 or not all(map(parse_localized_number, below)):
        return slice(0, stop)
    is_mistyped_term = any(map(parse_localized_number, cells[start - 1].split()))
    return slice(0 if is_mistyped_term else start, stop)


def _restore_empty_rows(table: Table) -> Table:
    """Insert a row of missing values for each empty row, so that later terms do not shift.

    An empty row is only spacing if one follows every row, or if an index column skips no number.
    """
    empty_lines = set(table.empty_lines)
    is_spaced = len(table.rows) > 2 and all(line + 1 in empty_lines for line in table.lines[:-1])
    if not empty_lines or (is_spaced and len({b - a for a, b in pairwise(table.lines)}) == 1):
        return table
    if len(table.header) > 1 and is_index_column([row[0] for row in table.rows]):
        return table
    rows = {line: [""] * len(table.header) for line in empty_lines}
    rows.update(zip(table.lines, table.rows, strict=True))
    return replace(table, rows=[rows[line] for line in sorted(rows)], lines=sorted(rows))


def extract_column_sequence(table: Table, column: str | int) -> ParsedSequence:
    table = _restore_empty_rows(table)
    name = table.header[table.get_column_index(column)]
    layout = f"column {name!r}" if table.has_header else name
    data_rows = _find_data_rows(table.get_column(column))
    if data_rows.start:
        layout += f", from line {table.lines[data_rows.start]}"
    table = replace(table, rows=table.rows[data_rows], lines=table.lines[data_rows])
    cells = table.get_column(column)
    if not table.is_numeric(column) or _has_distinct_spellings(cells) or _has_codes(cells):
        return _parse_cells(cells, table.source, layout)
    if not all(is_integer(cell) and "." not in cell for cell in cells):  # 1.000 may be a thousand.
        values = table.parse_numbers(column, allow_missing=False)
        are_exact_integers = all(value.is_integer() and abs(value) < 2**53 for value in values)
        cells = [f"{value:.0f}" if are_exact_integers else repr(value) for value in values]
    return _parse_cells(cells, table.source, layout)


def extract_single_sequence(table: Table) -> ParsedSequence | None:
    """Return the sequence in a table with one row, one column, or an index and one column."""
    if len(table.rows) == 1 and len(table.header) > 1:
        cells = [table.get_column(index)[0] for index in range(len(table.header))]
        while cells and not strip_continuation(cells[-1]):
            cells.pop()
        if gaps := [index for index, cell in enumerate(cells) if not strip_continuation(cell)]:
            raise InputError(f"{table.source}: term {gaps[0] + 1} of its row is missing")
        return _parse_cells(cells, table.source, "one row")
    if len(table.header) == 1:
        return extract_column_sequence(table, 0)
    if len(table.header) == 2 and table.rows and is_index_column(table.get_column(0)):
        return extract_column_sequence(table, 1)
    return None
