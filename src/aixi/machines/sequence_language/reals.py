"""The language's real numbers, evaluated at adaptive precision."""

import math
from collections.abc import Callable, Iterator
from decimal import Context, Decimal, getcontext, localcontext
from fractions import Fraction
from functools import lru_cache
from typing import Any

lazy import gmpy2

from aixi.machines.sequence_language.arithmetic import require_domain, to_digits
from aixi.machines.sequence_language.lists import StepBudget
from aixi.machines.sequence_language.syntax import Expression

GUARD_DIGITS = 20
"""Digits computed beyond those used. A value this close below an integer counts as that integer."""


@lru_cache(maxsize=16)
def _compute_pi(precision: int) -> Decimal:
    return Context(prec=precision).create_decimal(str(gmpy2.const_pi(4 * precision + 64)))


_FUNCTIONS: frozendict[str, Callable[..., Decimal]] = frozendict(
    real_constant=Decimal,
    pi=lambda: _compute_pi(getcontext().prec),
    e=lambda: Decimal(1).exp(),
    sqrt=Decimal.sqrt,
    log=Decimal.ln,
    exp=Decimal.exp,
    root=lambda value, degree: (value.ln() / degree).exp(),
    real_add=Decimal.__add__,
    real_subtract=Decimal.__sub__,
    real_multiply=Decimal.__mul__,
    real_divide=Decimal.__truediv__,
)


def _evaluate_real(part: Any, n: int, budget: StepBudget) -> Any:
    if isinstance(part, int):
        return part
    if part.operator == "real_n":
        return Decimal(n)
    precision = getcontext().prec
    is_transcendental = part.operator in ("e", "log", "exp", "root")
    budget.charge_steps(
        precision + precision**2 // 16 if is_transcendental else 8 + precision**2 // 1024
    )
    return _FUNCTIONS[part.operator](
        *(_evaluate_real(inner, n, budget) for inner in part.arguments)
    )


def compute_bounds(
    real: Expression, n: int, decimal_places: int, budget: StepBudget
) -> tuple[Fraction, Fraction]:
    """Return an interval of radius 10^−``decimal_places`` around the value of ``real`` at ``n``.

    It contains the exact value if rounding errors stay within the guard digits.
    """
    integer_digits = 8
    while True:
        with localcontext(Context(prec=integer_digits + decimal_places + GUARD_DIGITS, Emin=-9999)):
            value = _evaluate_real(real, n, budget)
        if value.adjusted() < integer_digits:
            middle, error = Fraction(value), Fraction(1, 10**decimal_places)
            return middle - error, middle + error
        integer_digits = 2 * value.adjusted()


def compute_floor(real: Expression, n: int, budget: StepBudget) -> int:
    budget.charge_steps(40)
    return math.floor(compute_bounds(real, n, GUARD_DIGITS, budget)[1])


def iterate_digits(real: Expression, base: int, n: int, budget: StepBudget) -> Iterator[int]:
    """Yield the digits of the integer part, unless it is 0, then those of the fractional part."""
    integer_part = compute_floor(real, n, budget)
    leading = to_digits(integer_part, base)
    yield from leading if integer_part else ()
    emitted_count, digit_count = 0, 48
    while True:
        budget.charge_steps(digit_count + digit_count**2 // 1024)
        high = compute_bounds(
            real, n, math.ceil(digit_count * math.log10(base)) + GUARD_DIGITS, budget
        )[1]
        yield from to_digits(math.floor((high % 1 + 1) * base**digit_count), base)[
            1 + emitted_count :
        ]
        emitted_count, digit_count = digit_count, 2 * digit_count


def iterate_continued_fraction(real: Expression, n: int, budget: StepBudget) -> Iterator[int]:
    """Yield the terms on which both bounds agree, doubling the precision as needed."""
    emitted_count, decimal_places = 0, 64
    while True:
        low, high = compute_bounds(real, n, decimal_places, budget)
        index = 0
        while (term := math.floor(low)) == math.floor(high) and low != term:
            budget.charge_steps(24 + decimal_places // 16)
            if index >= emitted_count:
                yield term
            low, high, index = 1 / (high - term), 1 / (low - term), index + 1
        # If doubling the precision gave no new term, treat the number as rational.
        require_domain(index > emitted_count)
        emitted_count, decimal_places = index, 2 * decimal_places
