"""A table of results: a column for each setting and one for the value, a row for each call."""

import copy
import math
import re
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from aixi.core.errors import InputError
from aixi.formats.atomic import open_atomic
from aixi.formats.cells import infer_decimal_mark
from aixi.formats.numbers import parse_localized_number
from aixi.formats.tables import SPREADSHEET_SUFFIXES, Table, format_table, read_table
from aixi.problems.minimization.output_parser import parse_suffix
from aixi.problems.minimization.settings import DiscreteSetting, Setting
from aixi.problems.minimization.space import Point, Space
from aixi.problems.minimization.space_parser import convert_percentage, parse_setting_value
from aixi.problems.minimization.table_appender import TableAppender, encode_text
from aixi.problems.minimization.units import (
    Quantity,
    UnitConverter,
    find_bracketed_unit,
    find_readings,
)

FAILED = "failed"
UNIT_SUFFIX = "_unit"
"""The column of units is named after the value column, with this suffix."""
_FAILURES = {FAILED, "fail", "error", "crash", "crashed", "timeout"}
_NUMBER_AND_SUFFIX = re.compile(r"(.*\d)( ?[^\W\d][^\d]*)")


class ResultRow(NamedTuple):
    line: int
    point: Point
    """It may be outside the space."""
    value: float | None
    """NaN for a failure, None for a pending call."""


class ResultsFile:
    """An empty value marks a pending call; "failed" or NaN marks a failed one.

    Args:
        path: A text table, or a workbook if it is only read.
        space: Names the columns of the settings.
        value_column: The name of the column of values, if it is not evident.
        unit: The unit of the values that have none.
        encoding: The codec of a text table.

    Attributes:
        rows: The rows, with all values in one unit.
        converter: Converts further results to that unit.
    """

    def __init__(
        self,
        path: Path,
        space: Space,
        value_column: str | None = None,
        unit: str = "",
        encoding: str | None = None,
    ) -> None:
        self.path, self.space, self._encoding = path, space, encoding
        self._table = table = read_table(path, encoding=encoding)
        self._columns = [table.get_column_index(name) for name in space.names]
        self._value_column = self._find_value_column(value_column)
        self._unit_name = table.header[self._value_column] + UNIT_SUFFIX
        self._default_unit = unit or find_bracketed_unit(table.header[self._value_column])
        self.rows, self.converter = self._parse_rows(table)
        self._has_decimal_commas = (
            infer_decimal_mark(
                parse_localized_number(cell) for row in table.rows[:2000] for cell in row
            )
            == ","
        )

    @classmethod
    def open_for_appending(
        cls,
        path: Path,
        space: Space,
        value_column: str | None = None,
        unit: str = "",
        encoding: str | None = None,
    ) -> ResultsFile:
        """Open or create the file. Raise InputError, with no change, if rows cannot be added."""
        if path.suffix.lower() in SPREADSHEET_SUFFIXES:
            raise InputError(f"results cannot be added to the workbook {path}; save it as CSV")
        for setting in space.settings:
            if isinstance(setting, DiscreteSetting) and not isinstance(setting.values, range):
                encode_text("".join(map(str, setting.values)), encoding or "utf-8")
        if not path.exists() or not path.stat().st_size:
            if (value_column or "value").casefold() in map(str.casefold, space.names):
                raise InputError("a setting has the name of the value column; give another --value")
            header = format_table([*space.names, value_column or "value"], [])
            content = encode_text(
                header, encoding or ("utf-8" if header.isascii() else "utf-8-sig")
            )
            with open_atomic(path) as file:
                file.write(content)
        results = cls(path, space, value_column, unit, encoding)
        results._validate_appending()
        return results

    def append_trial(self, point: Point, value: float) -> None:
        """Add a row. ``value`` is in the converter's unit, which gets a column if it has none."""
        appender = TableAppender(self.path, self._table, self._encoding)
        unit = self.converter.unit
        is_in_header = unit == find_bracketed_unit(self._table.header[self._value_column])
        if unit and not is_in_header and not self._table.has_column(self._unit_name):
            appender.append_column(self._unit_name)
            self._table = read_table(self.path, encoding=self._encoding)
        appender.append_row(self._build_row(point, value))

    def _validate_appending(self) -> None:
        table = self._table
        row = self._build_row(self.space.decode_position((0,) * len(self._columns)), 0.5)
        extended = TableAppender(self.path, table, self._encoding).preview_row(row)
        if extended.header != table.header or extended.rows[:-1] != table.rows:
            raise InputError(f"rows cannot be added to {self.path}: let it end with its table")
        if repr(self._parse_rows(extended)[0][:-1]) != repr(self.rows):
            raise InputError(f"rows cannot be added to {self.path}: remove its thousands marks")

    def _build_row(self, point: Point, value: float) -> list[object]:
        row: list[object] = [None] * len(self._table.header)
        for setting, column in zip(self.space.settings, self._columns, strict=True):
            cell = point[setting.name]
            row[column] = (
                cell if isinstance(setting, DiscreteSetting) else self._format_number(cell)
            )
        row[self._value_column] = FAILED if math.isnan(value) else self._format_number(value)
        if self._table.has_column(self._unit_name):
            row[self._table.get_column_index(self._unit_name)] = self.converter.unit
        return row

    def _format_number(self, number: float) -> str:
        text = repr(number).replace(".", ",") if self._has_decimal_commas else repr(number)
        # The mark in 1.234 could separate thousands; that in 1.2340 cannot.
        parsed = parse_localized_number(text)
        return text + "0" * bool(parsed and len(set(parsed.values_by_mark.values())) > 1)

    def _parse_rows(self, table: Table) -> tuple[list[ResultRow], UnitConverter]:
        settings = zip(self.space.settings, self._columns, strict=True)
        columns = [_parse_setting_column(table, setting, column) for setting, column in settings]
        quantities, shared_unit = self._parse_quantities(table)
        converter = UnitConverter(self._default_unit)
        rows = []
        for index, cell in enumerate(table.get_column(self._value_column)):
            try:
                value = converter.convert_quantity(quantities[index])
            except InputError as error:
                raise table.make_row_error(index, str(error)) from None
            point = {
                name: column[index] for name, column in zip(self.space.names, columns, strict=True)
            }
            rows.append(ResultRow(table.lines[index], point, value if cell else None))
        if converter.unit == "":
            converter.unlabelled_source = table.source
        elif not table.has_column(self._unit_name):
            # The program may omit a unit that was typed into the cells.
            converter.default_unit = converter.default_unit or shared_unit
        return rows, converter

    def _parse_quantities(self, table: Table) -> tuple[list[Quantity], str]:
        """Return each value with its unit, and any unit that those without one inherit."""
        column, has_units = self._value_column, table.has_column(self._unit_name)
        recorded_units = table.get_column(self._unit_name) if has_units else [""] * len(table.rows)
        suffixes, rows = [], [list(row) for row in table.rows]
        for row in rows:
            match = _NUMBER_AND_SUFFIX.fullmatch(row[column])
            row[column], suffix = match.groups() if match else (row[column], "")
            suffixes.append(suffix)
        failures = {row[column] for row in rows if row[column].casefold() in _FAILURES}
        numbers = copy.replace(table, rows=rows).parse_numbers(column, missing=failures)
        typed = list(map(parse_suffix, numbers, suffixes, strict=True))
        # A multiplier in one cell, as in "1.2 K", does not apply to the others.
        units = {unit for _, unit in typed if "" not in find_readings(unit)}
        units |= set(filter(None, recorded_units))
        shared_unit = units.pop() if len(units) == 1 and not self._default_unit else ""
        return [
            Quantity(number, unit or recorded or shared_unit)
            for (number, unit), recorded in zip(typed, recorded_units, strict=True)
        ], shared_unit

    def _find_value_column(self, name: str | None) -> int:
        table = self._table
        unit_names = {header + UNIT_SUFFIX for header in table.header}
        others = [
            column
            for column, header in enumerate(table.header)
            if column not in self._columns and header not in unit_names
        ]
        if name is None and table.has_column("value") and table.get_column_index("value") in others:
            name = "value"
        if name is not None:
            if table.get_column_index(name) not in others:
                raise InputError(f"{name!r} is a setting, so it cannot be the value column")
            return table.get_column_index(name)
        candidates = (
            others if len(others) == 1 else [c for c in others if _is_value_candidate(table, c)]
        )
        if len(candidates) != 1:
            names = ", ".join(repr(table.header[column]) for column in others)
            advice = f"choose one of {names} with --value" if others else "add a column for it"
            raise InputError(f"{table.source} does not show which column is the value; {advice}")
        return candidates[0]


def _parse_setting_column(table: Table, setting: Setting, column: int) -> list[Any]:
    cells = table.get_column(column)
    if not isinstance(setting, DiscreteSetting):
        numbers = table.parse_numbers(column, allow_missing=False)
        # Percentages are fractions if that brings more of them into the interval.
        fractions = [
            convert_percentage(n) if c.endswith("%") else n
            for c, n in zip(cells, numbers, strict=True)
        ]
        return max(
            fractions,
            numbers,
            key=lambda values: sum(setting.encode_value(v) is not None for v in values),
        )
    parse_cached, values = cache(parse_setting_value), []
    for index, cell in enumerate(cells):
        try:
            values.append(parse_cached(setting, cell))
        except InputError as error:
            raise table.make_row_error(index, str(error)) from None
    return values


def _is_value_candidate(table: Table, column: int) -> bool:
    """Accept empty columns too, so that an index column is not mistaken for pending values."""
    cells = [cell for cell in table.get_column(column) if cell.casefold() not in _FAILURES]
    return any(map(parse_localized_number, cells)) or not any(cells)
