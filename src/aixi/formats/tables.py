"""Reading and writing CSV, TSV and .xlsx tables."""

import csv
import io
import math
import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from os import PathLike
from pathlib import Path

from aixi.core.errors import InputError, LimitError, make_unknown_name_error
from aixi.formats.atomic import open_atomic
from aixi.formats.cells import (
    infer_decimal_mark,
    infer_mark_from_context,
    is_missing,
    parse_date_candidates,
)
from aixi.formats.numbers import LocalizedNumber, parse_localized_number, parse_plain_floats
from aixi.formats.table_layout import (
    Record,
    StoredFloat,
    UnevaluatedFormula,
    find_first_table_row,
    find_separator,
    is_first_row_data,
    is_footer,
    is_repeated_header,
    is_units_row,
    split_records,
)
from aixi.formats.text import decode_text, validate_decoding
lazy from aixi.formats.workbooks import read_workbook_records

MAX_BYTES = 200_000_000
MAX_CELLS = 20_000_000
_MAX_FOOTER_ROWS = 5
_FORMULA_PREFIXES = ("=", "+", "-", "@", "\t", "\r")
_INERT_TEXT = re.compile(
    r"[+-][-+/]*|[+-]inf(?:inity)?|[+-] ?[$€£¥₹]?[\d.,][\d.,' ]*+(?:e[+-]?\d+)?"
    r"(?:[%‰$€£¥₹]|°?[^\W\d_]{0,8}(?:/[^\W\d_]{1,8})?)",
    re.IGNORECASE,
)
"""Text with a formula's prefix that is only signs, or a signed number with an optional unit."""
_NON_BREAKING_SPACES = str.maketrans("\xa0\u2007\u202f", "   ")
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm")
SPREADSHEET_SUFFIXES = (*WORKBOOK_SUFFIXES, ".xls", ".ods")
_PREAMBLE = re.compile(r"(?:```\w*\r?\n)?(?:\"?sep=([^\"\r\n])\"?\r?\n)?", re.IGNORECASE)

type Column = str | int
"""A column's name, or its 0-based index."""


@dataclass(frozen=True)
class Table:
    """Rows of trimmed text, each as wide as ``header``. ``rows[i]`` begins on line ``lines[i]``."""

    source: str
    header: list[str]
    rows: list[list[str]]
    lines: list[int]
    separator: str = ","
    has_header: bool = True
    """False if the file had none, so that the columns are named "column 1", "column 2", …"""
    source_rows: dict[int, list[str]] = field(default_factory=dict)
    """By line: the header, a units row and each row that trimming changed, as in the file."""
    empty_lines: Sequence[int] = ()
    """The lines between rows that can stand for a row of missing values."""
    unevaluated_formulas: dict[int, UnevaluatedFormula] = field(default_factory=dict)
    """By column index: the first formula that has no stored value."""

    def has_column(self, name: str) -> bool:
        return _normalize_name(name) in map(_normalize_name, self.header)

    def get_column_index(self, column: Column) -> int:
        """Return a column's index. Names ignore case; "3" is the third, unless it is a name."""
        if isinstance(column, int):
            return column
        matches = [i for i, name in enumerate(self.header) if name == column] or [
            i
            for i, name in enumerate(self.header)
            if _normalize_name(name) == _normalize_name(column)
        ]
        if len(matches) > 1:
            raise InputError(f"{self.source} has {len(matches)} columns named {column!r}")
        if matches:
            return matches[0]
        if column in (str(number + 1) for number in range(len(self.header))):
            return int(column) - 1
        reason = "" if self.has_header else " has no header, so its columns go by number"
        raise InputError(
            f"{self.source}{reason}: {make_unknown_name_error('column', column, self.header)}"
        )

    def get_column(self, column: Column, missing: Collection[str] = ()) -> list[str]:
        """Return the column's cells as text, with "" for each that is in ``missing``."""
        index = self.get_column_index(column)
        if formula := self.unevaluated_formulas.get(index):
            raise InputError(
                f"{self.source}, cell {formula.reference}: the formula {formula[:40]} has no "
                "stored value; recalculate the workbook in a spreadsheet program and save it"
            )
        return ["" if row[index] in missing else row[index] for row in self.rows]

    def get_texts(self, column: Column) -> list[str | None]:
        """Return the column's cells, with None for a missing value."""
        return [None if is_missing(cell) else cell for cell in self.get_column(column)]

    def parse_numbers(
        self, column: Column, allow_missing: bool = True, missing: Collection[str] = ()
    ) -> list[float]:
        """Parse the column as numbers, with NaN for a missing value or one in ``missing``.

        Raises:
            InputError: A cell is not a number, is ambiguous, or has a different unit.
        """
        cells = self.get_column(column, missing)
        name = self.header[self.get_column_index(column)]
        if (allow_missing or all(cells)) and (plain := parse_plain_floats(cells)) is not None:
            return plain
        parsed_cells = _parse_distinct_cells(cells)

        def make_cell_error(cell: str, problem: str) -> InputError:
            return self.make_row_error(cells.index(cell), f"{cell!r} in column {name!r} {problem}")

        mark = infer_decimal_mark(parsed_cells.values())
        units: set[str] = set()
        values = {}
        for cell in dict.fromkeys(cells):
            parsed = parsed_cells.get(cell)
            if parsed is None:
                if cell in parsed_cells or not allow_missing:
                    raise make_cell_error(cell, "is not a number")
                values[cell] = math.nan
                continue
            units |= {parsed.unit} - {""}
            if len(units) > 1:
                raise make_cell_error(cell, "has another unit than the rows above it")
            candidates = set(parsed.values_by_mark.values())
            if len(candidates) > 1:
                mark = mark or self._infer_ambiguous_mark(parsed_cells)
                if mark is None:
                    low, high = sorted(candidates, key=abs)
                    advice = "leave out the thousands mark, or add a decimal"
                    raise make_cell_error(cell, f"could be {low:g} or {high:g}: {advice}")
                candidates = {parsed.values_by_mark[mark]}
            values[cell] = candidates.pop()
        return [values[cell] for cell in cells]

    def is_numeric(self, column: Column) -> bool:
        """Return whether the column holds numbers, apart from a few invalid cells."""
        cells = self.get_column(column)
        if any(cells) and parse_plain_floats(cells):
            return True
        parsed_cells = _parse_distinct_cells(cells)
        valid_numbers = [parsed for parsed in parsed_cells.values() if parsed]
        if len({parsed.unit for parsed in valid_numbers} - {""}) > 1:
            return False
        invalid_count = sum(parsed_cells.get(cell, True) is None for cell in cells)
        return (
            bool(valid_numbers)
            and invalid_count <= (len(valid_numbers) > 2) + len(valid_numbers) // 50
        )

    def parse_dates(
        self, column: Column, missing: Collection[str] = ()
    ) -> list[datetime | None] | None:
        """Parse the column as dates, with None for a missing one. Return None for other columns."""
        cells = [
            "" if is_missing(cell, True) else cell for cell in self.get_column(column, missing)
        ]
        candidates = parse_date_candidates({cell for cell in cells if cell}) if any(cells) else []
        for row, cell in enumerate(cells if len(candidates) > 1 else ()):
            if cell and candidates[0][cell] != candidates[1][cell]:
                raise self.make_row_error(
                    row,
                    f"{cell!r} could have the day or the month first: write dates as 2024-01-31",
                )
        return [candidates[0][cell] if cell else None for cell in cells] if candidates else None

    def get_source_rows(self) -> dict[int, list[str]]:
        """Return the header, any units row and ``rows`` as they were in the file, by line."""
        rows = dict(zip(self.lines, self.rows, strict=True)) | self.source_rows
        return {line: list(map(SourceCell, rows[line])) for line in sorted(rows)}

    def make_row_error(self, row: int, message: str) -> InputError:
        """Return an error that names the line of ``rows[row]``."""
        return InputError(f"{self.source}, line {self.lines[row]}: {message}")

    def _infer_ambiguous_mark(self, parsed_cells: dict[str, LocalizedNumber | None]) -> str | None:
        numbers = {cell: parsed for cell, parsed in parsed_cells.items() if parsed}
        if any(isinstance(cell, StoredFloat) for cell in numbers):
            return "."
        if any(len(number.values_by_mark) == 1 for number in numbers.values()):
            return None  # The column uses both marks.
        return self._table_decimal_mark or infer_mark_from_context(numbers, self.separator)

    @cached_property
    def _table_decimal_mark(self) -> str | None:
        cells = {cell for row in self.rows[:2000] for cell in row if type(cell) is str}
        return infer_decimal_mark(map(parse_localized_number, cells))


def _normalize_name(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().replace("_", " ").split())


def _parse_distinct_cells(cells: list[str]) -> dict[str, LocalizedNumber | None]:
    return {
        cell: parse_localized_number(cell)
        for cell in set(cells)
        if not is_missing(cell, among_numbers=True)
    }


def read_table(
    path: str | PathLike[str], header: bool | None = True, encoding: str | None = None
) -> Table:
    """Read the table in a text file or an .xlsx workbook.

    Args:
        path: The file.
        header: If None, the first row is a header unless it is like the rows below it.
        encoding: The codec of a text file. None means UTF-8.

    Raises:
        InputError: The file is empty, malformed or not in ``encoding``.
        LimitError: It exceeds ``MAX_BYTES`` or ``MAX_CELLS``.
    """
    file = Path(path)
    if file.stat().st_size > MAX_BYTES:
        raise LimitError(f"{path} is larger than {MAX_BYTES:,} bytes, the limit for a table")
    if file.suffix.lower() in WORKBOOK_SUFFIXES:
        return _build_table(str(path), read_workbook_records(file, MAX_CELLS), ",", header)
    if file.suffix.lower() in (".xls", ".ods") and b"\0" in file.read_bytes()[:100]:
        raise InputError(f"{path}: {file.suffix} workbooks are not read; save it as .xlsx or CSV")
    return parse_table(decode_text(file.read_bytes(), str(path), encoding), str(path), header)


def parse_table(text: str, source: str = "the table", header: bool | None = True) -> Table:
    """``read_table`` for text that is already in memory. Errors call it ``source``."""
    validate_decoding(text, source)
    separator = None
    if preamble := _PREAMBLE.match(text):  # A code fence, or Excel's sep= line.
        separator = preamble[1]
        text = "\n" * preamble[0].count("\n") + text[preamble.end() :].rstrip().removesuffix("```")
    separator = separator or find_separator(text)
    return _build_table(source, split_records(text, separator, source), separator, header)


def _collect_records(
    source: str, raw_records: Iterable[Record]
) -> tuple[list[Record], dict[int, list[str]], list[Record]]:
    """Return the trimmed nonempty records, the raw cells of those that changed, and the rest."""
    records, changed_rows, empty_records = [], {}, []
    max_width = 0
    for line, raw_cells in raw_records:
        cells = list(map(_clean_cell, raw_cells))
        if cells != raw_cells:
            changed_rows[line] = raw_cells
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            records.append(Record(line, cells))
            max_width = max(max_width, len(cells))
        else:
            empty_records.append(Record(line, raw_cells))
        if max_width * len(records) + len(empty_records) > MAX_CELLS:
            raise LimitError(f"{source} has more than {MAX_CELLS:,} cells, the limit")
    if not records:
        raise InputError(f"{source} is empty")
    return records, changed_rows, empty_records


def _build_table(
    source: str, raw_records: Iterable[Record], separator: str, header: bool | None
) -> Table:
    records, changed_rows, empty_records = _collect_records(source, raw_records)
    records = records[find_first_table_row(records) :]
    width = max(len(record.cells) for record in records)
    rows = [cells + [""] * (width - len(cells)) for _, cells in records]
    lines = [record.line for record in records]
    for _ in range(_MAX_FOOTER_ROWS):
        if len(rows) > 1 and is_footer(rows, is_separated=lines[-1] > lines[-2] + 1):
            del rows[-1], lines[-1], records[-1]

    used_columns = [i for i in range(width) if any(row[i] for row in rows)]
    if len(rows) == 1:  # In a single row, an empty cell between values is a missing value.
        used_columns = list(range(used_columns[0], used_columns[-1] + 1))
    if len(used_columns) < width:
        rows = [[row[i] for i in used_columns] for row in rows]
    names = [f"column {number + 1}" for number in range(len(used_columns))]
    has_header = not is_first_row_data(rows) if header is None else header
    source_rows = {}
    if has_header:
        _validate_row_widths(source, records, separator)
        names = [header_cell or name for header_cell, name in zip(rows[0], names, strict=True)]
        first = 2 if len(rows) > 2 and is_units_row(rows[1:]) else 1
        source_rows = dict(zip(lines[:first], rows, strict=False))
        is_repeated = rows[0] in rows[first:] and is_repeated_header(rows)
        kept = [i for i in range(first, len(rows)) if not (is_repeated and rows[i] == rows[0])]
        rows, lines = [rows[i] for i in kept], [lines[i] for i in kept]
    for line in changed_rows.keys() & {*source_rows, *lines}:
        padded = changed_rows[line] + [""] * width
        source_rows[line] = [padded[i] for i in used_columns]
    empty_lines = [
        line
        for line, cells in empty_records
        if lines and lines[0] < line < lines[-1] and (len(cells) > 1 or len(names) == 1)
    ]
    formulas = {
        index: cell
        for row in (reversed(rows) if source.lower().endswith(WORKBOOK_SUFFIXES) else ())
        for index, cell in enumerate(row)
        if isinstance(cell, UnevaluatedFormula)
    }
    return Table(
        source, names, rows, lines, separator, has_header, source_rows, empty_lines, formulas
    )


def _validate_row_widths(source: str, records: list[Record], separator: str) -> None:
    for line, cells in records:
        if len(cells) > len(records[0].cells):
            raise InputError(
                f"{source}, line {line}: {cells[-1]!r} lies beyond the last column of the header "
                f"on line {records[0].line}; name its column, or quote a cell that holds "
                f"{separator!r}"
            )


def _clean_cell(cell: str) -> str:
    if type(cell) is not str:
        return cell
    cell = normalize_cell(cell)
    is_escaped = cell.startswith("'") and cell.lstrip("'").startswith(_FORMULA_PREFIXES)
    return cell[1:] if is_escaped else cell  # ``_format_cell`` adds the escape.


def normalize_cell(cell: str) -> str:
    """Trim ``cell``, compose its accents, and turn its non-breaking spaces into plain ones."""
    if not cell.isascii():
        cell = unicodedata.normalize("NFC", cell).translate(_NON_BREAKING_SPACES)
    return cell.strip(" \t\r\n\0\x1a\u200b\u3000\ufeff")


class SourceCell(str):
    """A cell as it was in a file, in which a leading apostrophe is already an escape."""


def _format_cell(value: object) -> str:
    text = "" if value is None or value != value else str(value)
    ignored = " " if isinstance(value, SourceCell) else "' "
    is_formula = text.lstrip(ignored).startswith(_FORMULA_PREFIXES)
    return f"'{text}" if is_formula and not _INERT_TEXT.fullmatch(text.strip(" ")) else text


def format_table(
    header: Sequence[str] | None, rows: Iterable[Sequence[object]], separator: str = ","
) -> str:
    """Format CSV. None and NaN become empty cells; formula-like text gets a leading apostrophe.

    >>> print(format_table(["name", "score"], [["=1+1", -2.5], ["a, b", None]]), end="")
    name,score
    '=1+1,-2.5
    "a, b",
    """
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, lineterminator="\n")
    if header is not None:
        writer.writerow(map(_format_cell, header))
    writer.writerows(map(_format_cell, row) for row in rows)
    return text.getvalue()


def validate_csv_path(path: str | PathLike[str]) -> None:
    if Path(path).suffix.lower() in SPREADSHEET_SUFFIXES:
        raise InputError(f"tables are written as CSV, so {path} needs a name that ends in .csv")


def write_table(
    path: str | PathLike[str],
    header: Sequence[str] | None,
    rows: Iterable[Sequence[object]],
    separator: str = ",",
) -> None:
    """Write the text of ``format_table`` to ``path`` atomically."""
    validate_csv_path(path)
    text = format_table(header, rows, separator)
    with open_atomic(path) as file:
        # Excel detects UTF-8 only by the byte order mark; other programs prefer none.
        file.write(text.encode("utf-8" if text.isascii() else "utf-8-sig"))
