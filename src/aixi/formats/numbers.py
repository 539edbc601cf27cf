"""Parsers for numbers in text: integers, floats and locale-formatted numbers."""

import math
import re
import unicodedata
from contextlib import suppress
from decimal import Decimal
from typing import NamedTuple

from aixi.core.errors import InputError, LimitError

MAX_DIGITS = 100_000

_EXPONENT = r"(?:[eE][+-]?\d+)?"
_INTEGER = re.compile(r"[+-]?[0-9]+(?:\.0*)?")
_PLAIN_FLOAT_LINES = re.compile(r"(?:(?:-?[0-9]*+\.?[0-9]*+(?<=[0-9])(?:[eE][+-]?[0-9]+)?)?\n)*+")
_UNAMBIGUOUS_POINT = re.compile(r"\.(?![0-9]{3}(?![0-9]))|\b0\.")
_LOCALIZED_NUMBER = re.compile(
    r"(?P<sign>[+-]?)(?P<currency>[$€£¥₹]?) ?(?P<inner_sign>-?)"
    r"(?P<digits>[.,]?\d(?:[\d.,' ]*\d)?\.?(?:[eE][+-]?\d+)?)"
    r"(?P<trailing_sign>-?)(?P<unit> ?[%$€£¥₹]| (?:°|[^\W\d])[^\s\d]{0,7}|)"
)
_GROUP_SEPARATORS = frozendict({".": "[,' ]", ",": "[.' ]"})
"""For each decimal mark, the pattern of the thousands separators that can accompany it."""
_LAKH_GROUPS = r"|[1-9]\d?(?:,\d\d)+,\d{3}"
_DIGIT_PATTERNS = frozendict(
    (
        mark,
        re.compile(
            rf"(?:\d*|[1-9]\d{{0,2}}(?:{group}\d{{3}})+{_LAKH_GROUPS * (mark == '.')})"
            rf"(?:[{mark}]\d*)?{_EXPONENT}"
        ),
    )
    for mark, group in _GROUP_SEPARATORS.items()
)


class LocalizedNumber(NamedTuple):
    """A number whose decimal mark is not yet known, with its currency or unit."""

    values_by_mark: dict[str, float]
    """The value under each decimal mark that fits: "1,234" has two values."""
    unit: str


def is_integer(text: str) -> bool:
    """Return whether ``text`` is ASCII digits with an optional sign and an optional ".0"."""
    return _INTEGER.fullmatch(text) is not None


def parse_integer(text: str) -> int:
    """Parse an integer, which may be longer than ``int`` accepts.

    Raises:
        InputError: ``is_integer(text)`` is false.
        LimitError: ``text`` is longer than ``MAX_DIGITS``.
    """
    if len(text) < 100 and text.isascii() and text.isdigit():
        return int(text)
    if not is_integer(text):
        raise InputError(f"{text[:40]!r} is not an integer")
    if len(text) > MAX_DIGITS:
        raise LimitError(f"an integer has {len(text):,} digits; the limit is {MAX_DIGITS:,}")
    return int(Decimal(text))


def parse_float(text: str) -> float | None:
    """Parse a float in Python's syntax, including "nan" and "inf". Return None for other text."""
    try:
        return float(text)
    except ValueError:
        return None


def parse_exact_number(text: str) -> int | float | None:
    """Return the finite number for which ``str(number) == text``, or None if there is none.

    >>> [parse_exact_number(text) for text in ("-3", "0.5", "007", "0.50", "inf")]
    [-3, 0.5, None, None, None]
    """
    for number_type in (int, float):
        with suppress(ValueError):
            number = number_type(text)
            if str(number) == text and text[-1].isdigit():
                return number
    return None


def parse_localized_number(text: str) -> LocalizedNumber | None:
    """Parse a number as a spreadsheet formats it. Return None for other text.

    It may have thousands separators, either decimal mark, a currency or unit, and parentheses
    for a negative value.

    >>> parse_localized_number("(1.234,5 €)")
    LocalizedNumber(values_by_mark={',': -1234.5}, unit='€')
    """
    text = unicodedata.normalize("NFKC", text).replace("−", "-").replace("’", "'")
    if text.casefold().lstrip("+-") in ("inf", "infinity") and text.count("-") < 2:
        return LocalizedNumber(dict.fromkeys(".,", -math.inf if "-" in text else math.inf), "")
    has_parentheses = text.startswith("(") and text.endswith(")")
    match = _LOCALIZED_NUMBER.fullmatch(text[1:-1] if has_parentheses else text)
    if match is None:
        return None
    is_negative = has_parentheses or "-" in match.group("sign", "inner_sign", "trailing_sign")
    values = {}
    for mark, group in _GROUP_SEPARATORS.items():
        if _DIGIT_PATTERNS[mark].fullmatch(match["digits"]):
            magnitude = float(re.sub(group, "", match["digits"]).replace(",", "."))
            values[mark] = -magnitude if is_negative else magnitude
    return LocalizedNumber(values, match["currency"] + match["unit"].strip()) if values else None


def parse_plain_floats(texts: list[str]) -> list[float] | None:
    """The fast path of ``parse_localized_number`` for a whole column.

    Returns:
        The values, with NaN for an empty text. None unless every text is empty or a bare float,
        and a point cannot be a thousands separator.
    """
    joined = "\n".join([*texts, ""])
    is_plain = joined.count("\n") == len(texts) and _PLAIN_FLOAT_LINES.fullmatch(joined)
    if is_plain and ("." not in joined or _UNAMBIGUOUS_POINT.search(joined)):
        return [float(text or "nan") for text in texts]
    return None
