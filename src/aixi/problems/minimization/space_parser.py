"""Parsers for settings on the command line and for their values in tables."""

import math
import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from decimal import Decimal
from typing import Any

from aixi.core.errors import InputError, validate_integer
from aixi.formats.numbers import parse_exact_number, parse_float, parse_localized_number
from aixi.problems.minimization.settings import (
    MAX_LISTED_VALUES,
    DiscreteSetting,
    Interval,
    Ordered,
)

_BOOLEAN_SYNONYMS = ({"yes", "y", "true", "on", "1"}, {"no", "n", "false", "off", "0"})
_NUMBER = r"[+-]?(?:\d++(?:\.\d++)?|\.\d++)(?:[eE][+-]?\d++)?"
_MISWRITTEN_SPAN = re.compile(rf"{_NUMBER} ?(?:-|–|:|to|\.\.\.|…) ?{_NUMBER}(?::log)?")
_BRACKETED_LIST = re.compile(r"[(\[{][^,)\]}]*,[^)\]}]*[)\]}]")
_SPAN_FORMS = "1..10, 0..1:0.05 with a positive step, 0.0..1.0 or 1e-4..1e-1:log"


def parse_space(unordered: Sequence[str], ordered: Sequence[str] = ()) -> dict[str, Any]:
    """Parse texts NAME=A,B,C, and spans NAME=LOW..HIGH[:STEP|:log], which are always ordered.

    >>> parse_space(["mode=fast,safe", "n=2..8:2", "rate=0..0.3:0.1"])
    {'mode': ['fast', 'safe'], 'n': range(2, 9, 2), 'rate': (0.0, 0.1, 0.2, 0.3)}
    >>> parse_space(["rate=1e-4..1e-1:log"])
    {'rate': Interval(low=0.0001, high=0.1, log=True)}
    """
    space: dict[str, Any] = {}
    for texts, kind in ((unordered, list), (ordered, Ordered)):
        for text in texts:
            name, equals, values = map(str.strip, text.partition("="))
            if not name or not equals:
                raise InputError(f"write a setting as NAME=A,B,C or NAME=1..10, not {text!r}")
            if name.casefold() in map(str.casefold, space):
                raise InputError(f"the setting {name!r} is given twice")
            items = [item for item in map(str.strip, values.split(",")) if item]
            if _MISWRITTEN_SPAN.fullmatch(values):
                raise InputError(f"write the span of {name!r} with two points, as in 1..10")
            if _BRACKETED_LIST.fullmatch(values):
                raise InputError(
                    f"write the values of {name!r} without brackets, as A,B or 0.0..1.0"
                )
            if not any(map(_is_span, items)):
                space[name] = kind(map(_parse_scalar, items))
            elif len(items) > 1:
                raise InputError(
                    f"{name!r} mixes a span with commas: write a list, or {_SPAN_FORMS}"
                )
            else:
                space[name] = _parse_span(name, items[0])
    return space


def _parse_scalar(text: str) -> Any:
    """Return a number only if it prints back as ``text``, so the program gets the same text."""
    number = parse_exact_number(text)
    return text if number is None else number


def _is_span(text: str) -> bool:
    first, dots, _ = text.partition("..")
    return bool(dots) and (re.match(_NUMBER, first) or parse_float(first)) is not None


def _parse_span(name: str, text: str) -> Sequence[Any] | Interval:
    first, _, rest = text.partition("..")
    last, colon, stride = map(str.strip, rest.partition(":"))
    with suppress(ValueError):
        if (step := int(stride if colon else 1)) > 0:
            return range(int(first), int(last) + 1, step)
    low, high = parse_float(first), parse_float(last)
    if low is not None and high is not None:
        if not colon or stride.lower() == "log":
            try:
                return Interval(low, high, log=bool(colon))
            except InputError as error:
                raise InputError(f"{name!r}: {error}") from None
        with suppress(ArithmeticError):
            start, stop, increment = Decimal(first), Decimal(last), Decimal(stride)
            if 0 < increment < math.inf and math.isfinite(high - low):
                count = int((stop - start) // increment) + 1 if stop >= start else 0
                validate_integer(f"the number of values of {name!r}", count, 0, MAX_LISTED_VALUES)
                return Ordered(float(start + increment * index) for index in range(count))
    raise InputError(f"write the span of {name!r} as {_SPAN_FORMS}")


def parse_setting_value(setting: DiscreteSetting, cell: str) -> Any:
    """Return the value that a cell means, even if a spreadsheet has changed its case or format.

    A cell that matches no value gives a number or its text, which is outside the space.

    Raises:
        InputError: The cell is ambiguous or empty, or is text for a setting of numbers.
    """
    parsed, values = parse_localized_number(cell), setting.values
    readings = list(parsed.values_by_mark.values()) if parsed else []
    numbers = set(readings)
    if parsed and parsed.unit == "%":
        numbers |= {convert_percentage(number) for number in numbers}
    if isinstance(values, range):
        is_exact = cell.isdecimal() and len(cell) < 100
        integers = [int(cell)] if is_exact else [int(n) for n in sorted(numbers) if n.is_integer()]
        matches = [number for number in integers if number in values]
    else:
        word = _normalize_word(cell)
        synonyms = next((group for group in _BOOLEAN_SYNONYMS if word in group), set())
        matches = (
            [value for value in values if str(value) == cell]
            or [value for value in values if _normalize_word(str(value)) == word]
            or [value for value in values if parse_float(str(value)) in numbers]
            or [v for v in values if setting.size <= 2 and str(v).casefold() in synonyms]
        )
    if len(matches) > 1:
        raise InputError(f"{cell!r} could be {matches[0]!r} or {matches[1]!r} of {setting.name!r}")
    if matches:
        return matches[0]
    is_numeric = isinstance(values, range) or all(parse_float(str(v)) is not None for v in values)
    if not cell or (is_numeric and not readings):
        raise InputError(f"{cell!r} is not a possible value: {setting}")
    number = parse_exact_number(cell)
    return cell if not is_numeric else readings[0] if number is None else number


def _normalize_word(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold().removesuffix(".")


def convert_percentage(number: float) -> float:
    return float(Decimal(repr(number)) / 100)
