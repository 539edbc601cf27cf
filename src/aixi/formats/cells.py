"""The interpretation of table cells: missing values, units, decimal marks and dates."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime
from statistics import median

from aixi.formats.numbers import LocalizedNumber

_SPREADSHEET_ERRORS = ("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!")
_MISSING = frozenset({"", "?", "NaN", "<NA>", "NaT", *_SPREADSHEET_ERRORS})
NULL_LITERALS = frozenset({"na", "nan", "null", r"\n", "."})
"""What programs export for a missing value, in lower case. Among text these can be values."""
PLACEHOLDERS = frozenset({"n/a", "n.a.", "none", "-", "--", "–", "—"})
"""What people type for either a missing value or an answer such as "not applicable"."""
_MISSING_NUMBER = NULL_LITERALS | PLACEHOLDERS | {marker.casefold() for marker in _MISSING}

_UNIT_FACTOR = (
    r"(?:[pnµμumcdhkMGT]?(?:m|g|s|[lL]|mol|Hz|N|Pa|bar|J|Wh?|Ah?|V|Ω|B|cal|eV|rad|t)|[°º] ?[CFK]?"
    r"|[%‰$€£¥₹CFK]|dB|mmHg|pH|USD|EUR|GBP|ha|in|ft|mi|oz|lbs?|psi|mph|[rb]pm|pp[mb]|h|d|deg ?[CF]?"
    r"|(?i:(?:sec|second|min|minute|hr|hour|day|week|month|yr|year|degree|count|unit|gram)s?))"
    r"(?:\^?-?[23²³]|\^?-1|⁻[¹²³])?"
)
_UNIT = re.compile(rf"\(\D.*\)|\[.+\]|(?:1/)?{_UNIT_FACTOR}(?:[/·* ]{_UNIT_FACTOR}){{0,3}}")
_ATTACHED_UNIT = re.compile(r"(-?[0-9]+(?:\.[0-9]+)?)([^0-9.,]+)")

_DAY_FORMATS = (
    *("%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d/%m/%y", "%m/%d/%y", "%d.%m.%Y", "%d-%m-%Y"),
    *("%m-%d-%Y", "%d %b %Y", "%d-%b-%Y", "%d-%b-%y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y"),
    *("%Y-%m-%d", "%Y.%m.%d"),
)
_TIME_FORMATS = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")
_DATE_FORMATS = (
    *(day + time for day in _DAY_FORMATS for time in _TIME_FORMATS),
    *("%Y-%m", "%b %Y", "%B %Y"),
)
_GEOMETRIC_MIDPOINT = 1000**0.5
"""Integers above this are closer in ratio to 1,250 as thousands than to 1.250."""


def is_missing(cell: str, among_numbers: bool = False) -> bool:
    """Return whether ``cell`` marks a missing value. "NA" and the like do only among numbers."""
    return cell.casefold() in _MISSING_NUMBER if among_numbers else cell in _MISSING


def is_unit(cell: str) -> bool:
    """Return whether ``cell`` is a unit of measurement, such as "kg", "m/s²" or "[points]"."""
    return _UNIT.fullmatch(cell) is not None


def parse_quantities(cells: set[str]) -> dict[str, float] | None:
    """Parse times such as "9:30" as hours, or numbers with one attached unit, such as "5kg"."""
    if all(re.fullmatch("[0-9]{1,2}(?::[0-5][0-9]){1,2}", cell) for cell in cells):
        return {c: sum(int(part) / 60**i for i, part in enumerate(c.split(":"))) for c in cells}
    matches = [match for cell in cells if (match := _ATTACHED_UNIT.fullmatch(cell))]
    units = {match[2] for match in matches}
    if len(matches) < len(cells) or len(units) != 1 or not is_unit(units.pop()):
        return None
    return {match[0]: float(match[1]) for match in matches}


def infer_decimal_mark(numbers: Iterable[LocalizedNumber | None]) -> str | None:
    """Return the decimal mark on which all unambiguous numbers agree, if there is one."""
    marks = {next(iter(n.values_by_mark)) for n in numbers if n and len(n.values_by_mark) == 1}
    return marks.pop() if len(marks) == 1 else None


def infer_mark_from_context(numbers: dict[str, LocalizedNumber], separator: str) -> str | None:
    """Return the decimal mark of a column in which every mark precedes exactly three digits."""
    marks = {mark for cell in numbers for mark in ".," if mark in cell}
    if marks == {"."} and separator != ";":  # Semicolons go with points that group thousands.
        return "."
    if marks == {","} and (separator == "," or any(n.unit in ("$", "£") for n in numbers.values())):
        return "."
    integers = [
        abs(number.values_by_mark["."])
        for cell, number in numbers.items()
        if marks.isdisjoint(cell) and number.values_by_mark["."]
    ]
    if len(marks) == 1 and integers and median(integers) > _GEOMETRIC_MIDPOINT:
        return "," if "." in marks else "."
    return None


def parse_date_candidates(cells: set[str]) -> list[dict[str, datetime]]:
    """Return a mapping from cell to date for each format that parses all ``cells``.

    A time with an offset is converted to UTC.
    """
    if all("-" in cell for cell in cells):
        with suppress(ValueError, OverflowError):
            return [{cell: _convert_to_utc(datetime.fromisoformat(cell)) for cell in cells}]
    candidates = []
    for pattern in _DATE_FORMATS if all(re.search(r"\d\d", cell) for cell in cells) else ():
        with suppress(ValueError):
            candidates.append({cell: datetime.strptime(cell, pattern) for cell in cells})
    return candidates


def _convert_to_utc(timestamp: datetime) -> datetime:
    return timestamp.astimezone(UTC).replace(tzinfo=None) if timestamp.tzinfo else timestamp
