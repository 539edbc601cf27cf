"""The number, with its unit, on a line of a program's output."""

import re

from aixi.core.errors import InputError
from aixi.problems.minimization.units import (
    DIMENSIONLESS,
    MULTIPLIERS,
    Quantity,
    find_bracketed_unit,
    find_readings,
    scale_number,
)

_WORD = r"[^\W\d_]++"
_QUANTITY = re.compile(
    r"(?<![\w.+-])(?P<sign>[+-]?)(?P<currency>[$€£¥₹]?)"
    r"(?P<digits>(?i:[+-]?(?:(?>(?:\d+(?:[,:]\d+)*\.?\d*|\.\d+)(?:e[+-]?\d+)?)(?![\w.]*\d)"
    r"|(?:nan|inf(?:inity)?)\b)))"
)
_SUFFIX = re.compile(rf"([ \t]*)([%‰$€£¥₹]|°\w?|{_WORD}|(?=/))((?: ?/ ?| per ){_WORD})?")
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}(?:,\d{3})+(?:\.\d*)?")
_DURATION_PART = re.compile(rf"(\d++(?:\.\d++)?) ?({_WORD})")
_DURATION = re.compile(rf"(?<![\w.])(?:{_DURATION_PART.pattern},? ?(?:and )?){{2,}}")


def parse_quantity(line: str) -> Quantity | None:
    """Return the only number in ``line``, or None if there is not exactly one.

    >>> [tuple(parse_quantity(line)) for line in ("p95: 850ms", "1m2.5s", "$1.2K")]
    [(850.0, 'ms'), (62.5, 's'), (1200.0, '$')]

    Raises:
        InputError: The number is ambiguous, as 1,5 and 1:30 are.
    """
    line = _DURATION.sub(_sum_duration, line.replace("−", "-").replace("\xa0", " "))
    matches = list(_QUANTITY.finditer(line))
    if len(matches) != 1:
        return None
    match = matches[0]
    digits = match["sign"] + match["digits"]
    try:
        number = float(digits.replace(",", "") if _THOUSANDS.fullmatch(digits) else digits)
    except ValueError:
        raise InputError(
            f"the result {digits[:40]!r} is ambiguous: print a decimal number"
        ) from None
    number, unit = parse_suffix(number, line[match.end() :])
    if match["currency"]:
        return Quantity(number, match["currency"] + (unit if unit != DIMENSIONLESS else ""))
    return Quantity(number, unit or find_bracketed_unit(line))


def parse_suffix(number: float, suffix: str) -> Quantity:
    """Apply any multiplier at the start of ``suffix`` to ``number``, and read the unit after it."""
    if (match := _SUFFIX.match(suffix)) is None:
        return Quantity(number)
    space, word, denominator = match.groups("")
    if word in MULTIPLIERS:
        scaled = parse_suffix(scale_number(number, MULTIPLIERS[word]), suffix[match.end(2) :])
        if scaled.unit or not space or len(word) > 1:  # "300 K" may be a temperature.
            return Quantity(scaled.number, scaled.unit or DIMENSIONLESS)
    return Quantity(number, word + re.sub(" ?/ ?| per ", "/", denominator))


def _sum_duration(match: re.Match[str]) -> str:
    """Rewrite a duration in descending units, such as "1h 2m", in seconds."""
    parts = _DURATION_PART.findall(match[0])
    factors = [find_readings(unit).get("s", 0) for _, unit in parts]
    if not all(factors) or factors != sorted(set(factors), reverse=True):
        return match[0]
    numbers = [float(number) for number, _ in parts]
    return f"{sum(map(scale_number, numbers, factors, strict=True))!r} s "
