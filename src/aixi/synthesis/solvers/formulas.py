"""Formulas found by enumeration: in n, in the earlier terms, in a triangle, over prime powers."""

import math
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import count, islice

import numpy as np

from aixi.machines.sequence_language import arithmetic
from aixi.machines.sequence_language.syntax import Expression, N, make
from aixi.synthesis import functions, matching
from aixi.synthesis.algebra import Column, find_combination
from aixi.synthesis.enumeration import ExpressionTable
from aixi.synthesis.functions import BASES, Point, parse_expressions
from aixi.synthesis.task import Task, make_recurrences, map_integers, prepend_terms

MAX_COMPARED_TERMS = 28
"""Enumeration compares at most this many terms. The search checks the rest."""
SMALL_TABLE_SIZE, LARGE_TABLE_SIZE = 12_000, 200_000

_EARLIER_TERMS = """
    n; a[n - 1]; a[n - 2]; a[n - 3]; sum(a); a[n // 2]; a[(n - 1) // 2]; a[n // 3]
    a[n - a[n - 1]]; a[n - a[n - 2]]; a[a[n - 1]]; a[a[n - 1] - 1]
"""
_TRIANGLE_LEAVES = "n; k; n - k; a[k]; a[k - 1]; binomial(n, k)"
_PRIME_POWER_LEAVES = "k; min(factors(k)); len(factors(k)); sum(divisors(k))"
_ROW_ABOVE = "a[k - 1]; a[k]; n * a[k - 1]; n * a[k]; k * a[k - 1]; k * a[k]; 1; n; k"


@lru_cache(maxsize=4)
def _get_table_in_n(width: int, candidates: int) -> ExpressionTable:
    """Return the table for n = 1, …, width, which is independent of the terms."""
    numbers = range(1, width + 1)
    points, extras = functions.make_points(numbers), {}
    if candidates > SMALL_TABLE_SIZE:
        extras = functions.evaluate_digit_functions(numbers)
        for base in BASES:
            digits = [arithmetic.to_digits(number, base) for number in numbers]
            for new_base in BASES:
                values = [arithmetic.from_digits(part, new_base) for part in digits]
                extras[make("number", make("digits", N, base), new_base)] = np.array(values, float)
        for modulus in range(3, 100):
            values = [arithmetic.compute_kronecker(number, modulus) for number in numbers]
            extras[make("jacobi", N, modulus)] = np.array(values, float)
    return ExpressionTable([N], points, candidates, extras)


def propose_closed_forms(
    task: Task, width: int, candidates: int, thorough: bool = True
) -> Iterator[Expression]:
    """a(n) = f(n), with n counted from 0, 1, 2 or 3."""
    table = _get_table_in_n(width, candidates)
    for start in (1, 0, 2, 3):
        skipped = max(min(task.max_irregular_terms, 1), 1 - start)
        target = task.terms[skipped : width + 1 - start]
        if not target:
            continue
        window = slice(start + skipped - 1, start + skipped - 1 + len(target))
        free: list[Column] = [(N, range(window.start + 1, window.stop + 1))] * (len(target) > 9)
        if thorough and start < 2:
            bodies = matching.match_target(table, window, target, free)
        else:
            bodies = matching.match_sums(table, window, target, free, pairs=False)
        for body in bodies:
            yield map_integers(body, start)
            if skipped:
                yield prepend_terms(task.terms[:skipped], map_integers(body, start + skipped))


def get_table_width(task: Task) -> int:
    return min(len(task.terms) + 2, MAX_COMPARED_TERMS)


def propose_short_formulas(task: Task) -> Iterator[Expression]:
    return propose_closed_forms(task, get_table_width(task), SMALL_TABLE_SIZE)


def propose_long_formulas(task: Task) -> Iterator[Expression]:
    return propose_closed_forms(task, get_table_width(task), int(LARGE_TABLE_SIZE * task.effort))


def _fit_formulas(
    task: Task,
    leaves: str,
    points: Sequence[Point],
    target: Sequence[int],
    free: Sequence[Column] = (),
) -> Iterator[Expression]:
    table = ExpressionTable(parse_expressions(leaves), points, int(40_000 * task.effort))
    return matching.match_target(table, slice(None), target, free)


def propose_recursive_formulas(task: Task) -> Iterator[Expression]:
    """a(n) = f(n, earlier terms)."""
    terms = task.terms[:MAX_COMPARED_TERMS]
    start = 1 if len(terms) < 6 else 2 if len(terms) < 12 else 3
    if len(terms) - start >= 3:
        points = [(n, 0, terms[:n]) for n in range(start, len(terms))]
        free: list[Column] = [(make("previous", 1), terms[start - 1 : -1])] * (len(points) > 9)
        for body in _fit_formulas(task, _EARLIER_TERMS, points, terms[start:], free):
            yield from make_recurrences(body, terms, start)


def _list_triangle_points(terms: tuple[int, ...], first_row: int) -> list[Point]:
    """Return (row index, column index, previous row) for each term after the first row."""
    points: list[Point] = []
    for length in range(first_row, len(terms)):
        above = terms[len(points) + first_row - length : len(points) + first_row]
        points += [(length, column, above) for column in range(length + 1)]
        if len(points) >= len(terms):
            break
    return points[: len(terms) - first_row]


def propose_linear_triangles(task: Task) -> Iterator[Expression]:
    """Triangles read by rows, in which a cell is linear in the two above it."""
    terms, parts = task.terms[:45], parse_expressions(_ROW_ABOVE)
    for first_row in (1, 2) if len(terms) > 7 else ():
        columns = functions.evaluate_columns(parts, _list_triangle_points(terms, first_row))
        if body := find_combination(columns, terms[first_row:], redundancy=3):
            yield make("triangle", body, terms[:first_row])


def propose_triangle_formulas(task: Task) -> Iterator[Expression]:
    """Propose row-major triangles whose entries are any formula in n, k and the previous row."""
    terms = task.terms[:MAX_COMPARED_TERMS]
    if len(terms) > 9:
        for body in _fit_formulas(
            task, _TRIANGLE_LEAVES, _list_triangle_points(terms, 1), terms[1:]
        ):
            yield make("triangle", body, terms[:1])


def propose_multiplicative(task: Task) -> Iterator[Expression]:
    """Multiplicative and additive functions, which their values at prime powers determine."""
    terms = dict(zip(count(1), islice(task.terms, 64), strict=False))
    powers = [n for n in terms if len(arithmetic.list_prime_powers(n)) == 1]
    for name, fold in (("product", math.prod), ("sum", sum)):
        parts = (fold(terms[power] for power in arithmetic.list_prime_powers(n)) for n in terms)
        if len(terms) > 11 and list(parts) == list(terms.values()):
            points, target = [(0, k, ()) for k in powers], [terms[k] for k in powers]
            for body in _fit_formulas(task, _PRIME_POWER_LEAVES, points, target):
                yield map_integers(make(name, make("for_k", body, make("prime_powers", N))), 1)
