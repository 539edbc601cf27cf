"""The composite functions that enumeration treats as primitives, and their evaluation."""

import math
from collections.abc import Sequence
from functools import cache
from itertools import groupby, starmap

import numpy as np

from aixi.core.arrays import Floats
from aixi.machines.sequence_language.arithmetic import from_digits, to_digits
from aixi.machines.sequence_language.interpreter import (
    EVALUATION_ERRORS,
    compile_expression,
    count_base_steps,
)
from aixi.machines.sequence_language.lists import StepBudget
from aixi.machines.sequence_language.parser import parse_expression
from aixi.machines.sequence_language.syntax import INTEGER, Expression, N, make
from aixi.synthesis.algebra import Column

MAX_MAGNITUDE = 2.0**50
"""Tables hold integers as floats, in which arithmetic on numbers below this is exact."""
BASES = range(2, 17)
type Point = tuple[int, int, Sequence[int]]
"""Values for n, k and a."""

_STEPS_PER_POINT = 1000
_UNARY_FUNCTIONS = """
    prime(n); prime_count(n); totient(n); moebius(n); isqrt(n); int(is_prime(n))
    sum(divisors(n)); len(divisors(n)); sum(factors(n)); len(factors(n))
    max(factors(n)); min(factors(n)); count(factors(n), 2); count(factors(n), 3)
    len(prime_powers(n)); max(prime_powers(n)); min(prime_powers(n)); sum(prime_powers(n))
    sum(distinct(factors(n))); product(distinct(factors(n))); order(2, n); order(10, n)
    sum(digits(n, 10)); len(digits(n, 10)); product(digits(n, 10)); digits(n, 10)[0]
    number(reverse(digits(n, 10)), 10); number(reverse(digits(n, 2)), 2)
    sum(digits(n, 2)); len(digits(n, 2)); len(runs(digits(n, 2))); sum(digits(n, 3))
"""


@cache
def parse_expressions(texts: str, sort: str = INTEGER) -> tuple[Expression, ...]:
    """Parse expressions of ``sort`` that are separated by newlines or semicolons."""
    parts = texts.strip().replace("\n", ";").split(";")
    return tuple(parse_expression(text, sort) for text in parts)


def list_unary_functions() -> Sequence[Expression]:
    return parse_expressions(_UNARY_FUNCTIONS)


@cache
def list_digit_counts(base: int) -> list[Expression]:
    return [make("count", make("digits", N, base), digit) for digit in range(base)]


@cache
def list_digit_functions(base: int) -> list[Expression]:
    digits = make("digits", N, base)
    return [
        *list_digit_counts(base),
        *(make(fold, digits) for fold in ("sum", "len", "max", "min")),
        *(make("len", make(inner, digits)) for inner in ("runs", "distinct")),
        *(make(fold, make("runs", digits)) for fold in ("min", "max")),
        make("item", digits, 0),
        make("number", make("reverse", digits), base),
    ]


def _apply_digit_functions(number: int, base: int) -> list[int]:
    """Return the value of each of ``list_digit_functions(base)`` at ``number``."""
    digits = to_digits(number, base)
    runs = [len([*run]) for _, run in groupby(digits)]
    return [
        *map(digits.count, range(base)),
        *(sum(digits), len(digits), max(digits), min(digits), len(runs), len(set(digits))),
        *(min(runs), max(runs), digits[0], from_digits(digits[::-1], base)),
    ]


def evaluate_digit_functions(numbers: Sequence[int]) -> dict[Expression, Floats]:
    """Evaluate each base's digit functions at small natural numbers, without the interpreter."""
    values: dict[Expression, Floats] = {}
    for base in BASES:
        table = np.array([_apply_digit_functions(number, base) for number in numbers], float)
        values.update(zip(list_digit_functions(base), table.T, strict=True))
    return values


def evaluate_at(
    expression: Expression, points: Sequence[Point], budget: StepBudget | None = None
) -> Floats:
    """Evaluate an integer expression at each point.

    Args:
        points: Values for (n, k, a).
        budget: A limit on the total steps, in addition to the limit for each point.

    Returns:
        Shape [point_count], with NaN where the value is undefined, exceeds a step limit or
        reaches ``MAX_MAGNITUDE``.
    """
    point_budget, steps = StepBudget(0), count_base_steps(expression)
    budget = budget or StepBudget(_STEPS_PER_POINT * len(points))
    function = compile_expression(expression, point_budget)
    values = []
    for point in points:
        point_budget.remaining = granted = min(_STEPS_PER_POINT, budget.remaining)
        try:
            point_budget.charge_steps(steps)
            value = function(*point)
        except EVALUATION_ERRORS:
            value = math.nan
        budget.remaining -= granted - point_budget.remaining
        values.append(value if abs(value) < MAX_MAGNITUDE else math.nan)
    return np.array(values, dtype=np.float64)


def evaluate_columns(expressions: Sequence[Expression], points: Sequence[Point]) -> list[Column]:
    """Pair each expression with its exact values at ``points``, where it must be defined."""
    budget = StepBudget(1 << 30)
    return [
        (expression, list(starmap(compile_expression(expression, budget), points)))
        for expression in expressions
    ]


def make_points(numbers: Sequence[int]) -> list[Point]:
    return [(number, 0, ()) for number in numbers]
