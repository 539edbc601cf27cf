"""Encodes items of any type as integers, so that programs can output them.

Decimals are counted in units of their last digit, digits by their value, characters and bytes by
their distance from the lowest one, and other items in order of first appearance.
"""

import re
from collections.abc import Hashable, Sequence
from decimal import Decimal
from fractions import Fraction
from typing import Any

_MAX_DECIMAL = 10**15
_DECIMAL = re.compile(r"-?(0|[1-9][0-9]{0,14})(\.[0-9]{1,6})?")
_LEGEND_ITEMS = 6
NO_ITEM = sentinel("UNNAMED")
"""The result of decoding an integer that encodes no item."""


class Numbering:
    """The identity encoding of integers. Subclasses encode other items."""

    is_open_ended = True
    """Whether unseen items keep a positive probability at any sequence length."""
    is_informative = True
    """Whether the numbers carry information, which counts towards the code length."""
    legend = ""

    def encode_item(self, item: Any) -> int:
        return int(item)

    def decode_item(self, number: int) -> Any:
        return number


class Decimals(Numbering):
    """Numbers with a few decimal places, as floats or as text, in units of the last place."""

    def __init__(self, items: list[Any]) -> None:
        self.as_text = isinstance(items[0], str)
        self.decimal_places = max(len(str(item).partition(".")[2].rstrip("0")) for item in items)
        self.item_by_number = {self.encode_item(item): item for item in items}
        self.legend = (
            f"numbers are multiplied by {10**self.decimal_places:,}" if self.decimal_places else ""
        )

    def encode_item(self, item: Any) -> int:
        return int(Fraction(str(item)) * 10**self.decimal_places)

    def decode_item(self, number: int) -> Any:
        if number in self.item_by_number:
            return self.item_by_number[number]
        if abs(number) >= _MAX_DECIMAL:
            return NO_ITEM
        value = Decimal(number).scaleb(-self.decimal_places)
        return f"{value:f}" if self.as_text else float(value)


class Characters(Numbering):
    """Characters or bytes by their distance from the lowest one, or digits by their value."""

    is_open_ended = False

    def __init__(self, codes: list[int], as_bytes: bool) -> None:
        self.as_bytes = as_bytes
        self.digits = ord("0") <= min(codes) and max(codes) <= ord("9")
        self.zero = ord("0") if self.digits else min(codes)
        self.legend = (
            f"{self.decode_item(0)!r} is 0, the next {'byte' if as_bytes else 'character'} 1, …"
        )

    def encode_item(self, item: Any) -> int:
        return int(item if self.as_bytes else ord(item)) - self.zero

    def decode_item(self, number: int) -> Any:
        code = self.zero + number
        if self.digits and not 0 <= number <= 9:
            return NO_ITEM
        if self.as_bytes:
            return code if 0 <= code < 256 else NO_ITEM
        return chr(code) if 0 <= code < 0xD800 or 0xE000 <= code < 0x110000 else NO_ITEM


class Ranks(Numbering):
    """Items in the order of their first appearance."""

    is_open_ended = is_informative = False

    def __init__(self, items: list[Hashable]) -> None:
        self.items, self.ranks = items, {item: rank for rank, item in enumerate(items)}
        shown = [f"{item!r} is {rank}" for rank, item in enumerate(items[:_LEGEND_ITEMS])]
        self.legend = ", ".join(shown + ["…"] * (len(items) > _LEGEND_ITEMS))

    def encode_item(self, item: Any) -> int:
        return self.ranks[item]

    def decode_item(self, number: int) -> Any:
        return self.items[number] if 0 <= number < len(self.items) else NO_ITEM


def _are_decimals(items: list[Any]) -> bool:
    kinds = set(map(type, items))
    numeric = kinds <= {int, float} and all(abs(item) < _MAX_DECIMAL for item in items)
    return (numeric or kinds == {str}) and all(_DECIMAL.fullmatch(str(item)) for item in items)


def choose_numbering(sequence: Sequence[Any]) -> Numbering:
    items = list(dict.fromkeys(sequence))
    as_bytes = isinstance(sequence, bytes)
    if as_bytes or all(isinstance(item, str) and len(item) == 1 for item in items):
        codes = items if as_bytes else list(map(ord, items))
        characters = Characters(codes, as_bytes)
        # The order of the alphabet matters in "abcd" and "aceg", and not in "HTTHHT".
        dense = max(codes) - min(codes) < 2 * len(codes)
        if characters.digits or dense or 2 * len(codes) > len(sequence) + 1:
            return characters
    elif all(isinstance(item, int) and not isinstance(item, bool) for item in items):
        return Numbering()
    elif _are_decimals(items) and len((decimals := Decimals(items)).item_by_number) == len(items):
        return decimals  # Not for "1" beside "1.0": one number cannot encode two items.
    return Ranks(items)
