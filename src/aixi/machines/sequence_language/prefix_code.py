"""The prefix code. A program is its operators' codewords in prefix order, with their data."""

import math
from collections.abc import Iterator
from functools import cache
from itertools import islice
from typing import Any

from aixi.machines.sequence_language.syntax import LIST, NATURAL, NUMBERS, OPERATORS, Expression


@cache
def get_codewords(sort: str) -> dict[str, str]:
    """The canonical prefix code with the lengths that the operators of one sort declare."""
    words, word, length = {}, 0, 0
    for name, operator in sorted(OPERATORS.items(), key=lambda item: item[1].bits):
        if operator.sort == sort:
            word <<= operator.bits - length
            length = operator.bits
            words[name] = f"{word:0{length}b}"
            word += 1
    return words


_COMMUTATIVE = {"add", "multiply", "xor", "bit_and", "gcd", "equal", "unequal", "convolve"}
_COMMUTATIVE |= {"real_add", "real_multiply"}


def _encode_natural(value: int) -> str:
    """Encode the bit length in an exponential Golomb code, then all bits but the first."""
    size = f"{value.bit_length() + 4:b}"
    return "0" * (len(size) - 3) + size + f"{value:b}"[1:]


def natural_bits(value: int) -> int:
    return len(_encode_natural(value))


def encode_zigzag(value: int) -> int:
    """Return the index of ``value`` in 0, −1, 1, −2, 2, … (zigzag encoding)."""
    return 2 * abs(value) - (value < 0)


def _encode_gamma(value: int) -> str:
    return "0" * (value.bit_length() - 1) + f"{value:b}"


def _encode_numbers(values: tuple[int, ...]) -> str:
    """Encode the count, a sign flag, then the values at a fixed or variable width."""
    signed = any(value < 0 for value in values)
    shifted = [encode_zigzag(value) for value in values] if signed else values
    width = max(max(shifted).bit_length(), 1)
    fixed = _encode_gamma(width) + "".join(f"{value:0{width}b}" for value in shifted)
    # A few wide numbers among narrow ones are cheaper with a length each.
    separate = "".join(map(_encode_natural, shifted))
    body = min("0" + separate, "1" + fixed, key=len)
    return _encode_gamma(len(values)) + str(int(signed)) + body


def encode_expression(part: Expression | int | tuple[int, ...]) -> str:
    if isinstance(part, Expression):
        word = get_codewords(OPERATORS[part.operator].sort)[part.operator]
        return word + "".join(map(encode_expression, part.arguments))
    return _encode_natural(part) if isinstance(part, int) else _encode_numbers(part)


def count_bits(expression: Expression) -> int:
    return len(encode_expression(expression))


def _read_bits(stream: Iterator[str], count: int) -> str:
    word = "".join(islice(stream, count))
    if len(word) < count:
        raise ValueError("the code ends before its program does")
    return word


def _decode_gamma(stream: Iterator[str], extra_digits: int = 0) -> int:
    zeros = 0
    while _read_bits(stream, 1) == "0":
        zeros += 1
    return int("1" + _read_bits(stream, zeros + extra_digits), 2)


def _decode_natural(stream: Iterator[str]) -> int:
    size = _decode_gamma(stream, extra_digits=2) - 4
    return int("1" + _read_bits(stream, size - 1), 2) if size else 0


def _decode_numbers(stream: Iterator[str]) -> tuple[int, ...]:
    count, signed = _decode_gamma(stream), _read_bits(stream, 1) == "1"
    if _read_bits(stream, 1) == "1":
        width = _decode_gamma(stream)
        values = [int(_read_bits(stream, width), 2) for _ in range(count)]
    else:
        values = [_decode_natural(stream) for _ in range(count)]
    return tuple((~value if value % 2 else value) >> 1 if signed else value for value in values)


def decode_expression(stream: Iterator[str], sort: str = LIST) -> Any:
    """Decode one expression of ``sort``, consuming exactly its bits from ``stream``.

    Raises:
        ValueError: The stream ends inside the expression.
    """
    if sort == NATURAL:
        return _decode_natural(stream)
    if sort == NUMBERS:
        return _decode_numbers(stream)
    names = {word: name for name, word in get_codewords(sort).items()}
    word = ""
    while word not in names:
        word += _read_bits(stream, 1)
    argument_sorts = OPERATORS[names[word]].argument_sorts
    return Expression(
        names[word], tuple(decode_expression(stream, argument) for argument in argument_sorts)
    )


def compute_symmetry_bits(expression: Expression) -> float:
    """Return log₂ of the total weight of a program's equivalent forms over its own weight.

    The search returns only one of x + y and y + x, and x / y without x // y.
    """
    operator, arguments = expression
    root_bits = float(operator in _COMMUTATIVE and arguments[0] != arguments[1])
    if operator == "divide":
        root_bits = math.log2(1 + 2 ** (OPERATORS["divide"].bits - OPERATORS["quotient"].bits))
    return root_bits + sum(map(compute_symmetry_bits, expression.get_children()))
