"""Conversion of a search's results to one unit."""

import math
import re
from fractions import Fraction
from typing import NamedTuple

from aixi.core.errors import InputError

DIMENSIONLESS = "1"
"""The unit of a number that had only a multiplier, as in 1.2K."""
MULTIPLIERS = frozendict(
    dict(zip(["K", "M", "G", "T"], [10**3, 10**6, 10**9, 10**12], strict=True))
    | dict(zip(["Ki", "Mi", "Gi", "Ti"], [2**10, 2**20, 2**30, 2**40], strict=True))
    | {"k": 10**3, "thousand": 10**3, "million": 10**6, "billion": 10**9, "bn": 10**9}
)
_PREFIXES = {name: Fraction(factor) for name, factor in MULTIPLIERS.items() if len(name) <= 2} | {
    name: Fraction(10) ** exponent
    for names, exponent in [
        ("p pico", -12),
        ("n nano", -9),
        ("u µ μ micro", -6),
        ("m milli", -3),
        ("c centi", -2),
        ("kilo", 3),
        ("mega", 6),
        ("giga", 9),
        ("tera", 12),
    ]
    for name in names.split()
}
_PREFIXED_UNITS = (
    *("s sec second", "B byte", "bit", "bps", "m meter metre", "g gram", "Hz", "W", "Wh", "J"),
    *("V", "A", "L l", "op", "flop"),
)
_SECONDS = {"m min minute": 60, "h hr hour": 3600, "d day": 86400, "week": 604800}

type Readings = dict[str, Fraction]
"""The size of a unit in each dimension that it can denote: "m" is a minute or a metre."""


def _build_unit_table() -> dict[str, Readings]:
    table = {name: {"": Fraction(factor)} for name, factor in MULTIPLIERS.items()}
    for names in map(str.split, _PREFIXED_UNITS):
        for prefix, factor in [("", Fraction(1)), *_PREFIXES.items()]:
            for name in names:
                table.setdefault(prefix + name, {})[names[0]] = factor
    for synonyms, seconds in _SECONDS.items():
        for name in synonyms.split():
            table.setdefault(name, {})["s"] = Fraction(seconds)
    return table | {"": {"": Fraction(1)}, DIMENSIONLESS: {"": Fraction(1)}}


_UNITS = _build_unit_table()


class Quantity(NamedTuple):
    number: float
    unit: str = ""


def find_readings(unit: str) -> Readings:
    """Return the readings of a unit or of a quotient of units. An unknown word is a dimension."""
    numerator, slash, denominator = unit.partition("/")
    if slash:
        return {
            f"{above}/{below}": factor / divisor
            for above, factor in find_readings(numerator).items()
            for below, divisor in find_readings(denominator).items()
        }
    word = unit.lower().removesuffix("s") if len(unit) > 3 or unit == "hrs" else unit
    # A symbol's case matters: "MB" is not "mB".
    return _UNITS.get(unit) or _UNITS.get(word) or {f"?{word}": Fraction(1)}


def is_known_unit(unit: str) -> bool:
    return any(not dimension.startswith("?") for dimension in find_readings(unit))


def find_bracketed_unit(text: str) -> str:
    """Return the unit in a label such as "time (ms)", or ""."""
    return next(filter(is_known_unit, re.findall(r"[(\[]([^\W\d][\w/]*)[)\]]", text)), "")


def scale_number(number: float, factor: Fraction | int) -> float:
    """Multiply in decimal, so that 850 ms is exactly 0.85 s."""
    try:
        return float(Fraction(repr(number)) * factor)
    except ValueError, OverflowError:
        return number * math.inf


class UnitConverter:
    """Converts each result of a search to ``unit``, which by default is that of the first.

    Args:
        default_unit: The unit of the search and of numbers that have none.
    """

    def __init__(self, default_unit: str = "") -> None:
        self.default_unit = default_unit
        self.unit: str | None = default_unit or None
        self.unlabelled_source: str | None = None
        """The file of earlier results whose unit is not recorded, if any."""

    def convert_quantity(self, quantity: Quantity) -> float:
        """Return the number in ``unit``. Raise InputError if that is not possible."""
        number, unit = quantity.number, quantity.unit or self.default_unit
        if number == 0 or not math.isfinite(number):
            return number
        if unit and self.unlabelled_source:
            if is_known_unit(unit):
                raise InputError(
                    f"a result is {_format_quantity(number, unit)}, but {self.unlabelled_source} "
                    "does not record the unit of its values: pass it as --unit (1 for none)"
                )
            self.unit = self.unlabelled_source = None  # A word such as "errors" has no multiples.
        if self.unit is None or (not self.unit and unit == DIMENSIONLESS):
            self.unit = unit
        source, target = find_readings(unit), find_readings(self.unit)
        ratios = {source[dimension] / target[dimension] for dimension in source.keys() & target}
        if len(ratios) != 1:
            earlier = (
                f"in {self.unit!r}" if self.unit not in ("", DIMENSIONLESS) else "without a unit"
            )
            raise InputError(
                f"the result {_format_quantity(number, unit)} cannot be compared with the earlier "
                f"ones {earlier}: give all results in one unit, or name the unit of bare numbers "
                "with --unit"
            )
        return scale_number(number, ratios.pop())


def _format_quantity(number: float, unit: str) -> str:
    return f"{number:.10g}" if unit in ("", DIMENSIONLESS) else f"{number:.10g} {unit}"
