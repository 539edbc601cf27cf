"""Mixed-radix numbers of any size."""

from collections.abc import Sequence


def pack_digits(digits: Sequence[int], radices: Sequence[int]) -> int:
    """Return the mixed-radix number of ``digits``, the most significant first."""
    number = 0
    for digit, radix in zip(digits, radices, strict=True):
        number = number * radix + int(digit)
    return number


def unpack_digits(number: int, radices: Sequence[int]) -> list[int]:
    """The inverse of ``pack_digits``."""
    digits = []
    for radix in reversed(radices):
        number, digit = divmod(number, radix)
        digits.append(digit)
    return digits[::-1]
