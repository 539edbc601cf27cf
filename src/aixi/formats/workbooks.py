"""The rows of an Excel workbook, as text."""

import re
import warnings
import zlib
from collections.abc import Iterator
from datetime import datetime, time
from itertools import islice
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError, iterparse
from zipfile import BadZipFile, ZipFile

lazy from openpyxl import load_workbook
lazy from openpyxl.utils.cell import range_boundaries

from aixi.core.errors import InputError, LimitError, require_extra
from aixi.formats.table_layout import (
    LEADING_ROWS,
    Record,
    StoredFloat,
    UnevaluatedFormula,
    find_first_table_row,
)

MAX_UNPACKED_BYTES = 2_000_000_000
_CORRUPTION_ERRORS = (
    *(BadZipFile, zlib.error, EOFError, NotImplementedError, ParseError),
    *(LookupError, ValueError, TypeError, OSError),
)


def read_workbook_records(path: Path, max_cells: int) -> list[Record]:
    """Return the rows of the active sheet, or else of the first that holds a table.

    A formula gives its stored value, and each cell of a merged range gives the range's value.
    """
    # The warnings concern styles and features that are not read.
    with require_extra("learn"), path.open("rb") as file, warnings.catch_warnings(action="ignore"):
        try:
            archive = ZipFile(file)
            if sum(entry.file_size for entry in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise LimitError(f"{path} unpacks to over {MAX_UNPACKED_BYTES:,} bytes, the limit")
            workbook = load_workbook(file, read_only=True, data_only=True)
            sheets = sorted(workbook.worksheets, key=lambda sheet: sheet is not workbook.active)
            sheet = next(filter(_holds_table, sheets), sheets[0])
            records, cell_count = [], 0
            for record in _read_sheet(sheet):
                records.append(record)
                cell_count += len(record.cells) + 1
                if cell_count > max_cells:
                    raise LimitError(f"{path} has more than {max_cells:,} cells, the limit")
            # XlsxWriter stores 0 for each formula, and sets this flag.
            has_placeholders = b'fullCalcOnLoad="1"' in archive.read("xl/workbook.xml")
            _fill_merged_ranges(records, _scan_sheet(sheet, records, has_placeholders))
        except InputError:
            raise
        except _CORRUPTION_ERRORS as error:
            raise InputError(f"{path} is not a readable .xlsx workbook ({error})") from None
    return records


def _read_sheet(sheet: Any) -> Iterator[Record]:
    sheet.reset_dimensions()  # Some programs store a wrong size.
    for line, cells in enumerate(sheet.iter_rows(), 1):
        # An empty row consists of empty cells, like "," in a CSV file.
        yield Record(line, list(map(_format_value, cells)) or ["", ""])


def _format_value(cell: Any) -> str:
    value = cell.value
    if isinstance(value, datetime) and value.time() == time():
        return str(value.date())
    if type(value) is int and re.fullmatch("00+", cell.number_format):  # A zero-padded code.
        return str(value).zfill(len(cell.number_format))
    if isinstance(value, float):
        return StoredFloat(value)
    return "" if value is None else str(value)


def _holds_table(sheet: Any) -> bool:
    return sum(record.filled_count for record in islice(_read_sheet(sheet), LEADING_ROWS)) > 3


def _scan_sheet(sheet: Any, records: list[Record], has_placeholders: bool) -> list[Any]:
    """Mark the unevaluated formulas in ``records``, and return the bounds of the merged ranges.

    openpyxl's streaming reader reports neither.
    """
    merged_ranges = []
    with sheet._get_source() as source:
        for _, element in iterparse(source):
            if element.tag.endswith("}mergeCell"):
                merged_ranges.append(range_boundaries(element.attrib["ref"]))
            elif element.tag.endswith("}row"):
                for cell in element.findall("*/{*}f/.."):
                    value = cell.findtext("{*}v")
                    is_stored = value or (value == "" and cell.get("t") == "str")
                    if not is_stored or (has_placeholders and value == "0"):
                        formula = UnevaluatedFormula(f"={cell.findtext('{*}f')}")
                        formula.reference = cell.attrib["r"]
                        bounds: Any = range_boundaries(formula.reference)
                        _set_cells(records[bounds[1] - 1], bounds[0], bounds[0], formula)
                element.clear()
    return merged_ranges


def _set_cells(record: Record, first_column: int, last_column: int, value: str) -> None:
    record.cells.extend([""] * (last_column - len(record.cells)))
    record.cells[first_column - 1 : last_column] = [value] * (last_column - first_column + 1)


def _fill_merged_ranges(records: list[Record], merged_ranges: list[Any]) -> None:
    """Copy each range's value to all its cells, except across a title, header or note."""
    filled = [record for record in records if record.filled_count]
    if not filled:
        return
    header_line = filled[find_first_table_row(filled)].line
    width = max(len(record.cells) for record in filled)
    on_header = [bounds for bounds in merged_ranges if bounds[1] == header_line]
    has_group_headings = any(left < right for left, _, right, _ in on_header) and any(
        top < bottom for _, top, _, bottom in on_header
    )
    for left, top, right, bottom in sorted(merged_ranges, key=lambda bounds: bounds[1]):
        if top > len(records) or left > len(records[top - 1].cells):
            continue
        value = records[top - 1].cells[left - 1]
        is_data = top > header_line and records[top - 1].filled_count > 1
        for record in records[top - 1 : bottom]:
            if record.filled_count:
                _set_cells(record, left, min(right, width) if is_data else left, value)
            elif width == 1:
                _set_cells(record, 1, 1, value)
    if has_group_headings:  # The line below names the columns.
        records[header_line - 1].cells.clear()
