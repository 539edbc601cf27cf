"""Cycles, polynomials, and recurrences that are linear in the earlier terms."""

import math
from collections.abc import Iterator, Sequence
from itertools import batched, combinations_with_replacement, pairwise

import numpy as np

from aixi.core.arrays import Ints
from aixi.machines.sequence_language import syntax
from aixi.machines.sequence_language.syntax import ONE, Expression, N, make, make_weighted_sum
from aixi.synthesis import algebra
from aixi.synthesis.algebra import find_combination, list_differences, make_division
from aixi.synthesis.functions import MAX_MAGNITUDE, Point, evaluate_columns, parse_expressions
from aixi.synthesis.task import Task, make_recurrences, map_integers, prepend_terms

_MAX_DEGREE, _MAX_INTERPOLATED_TERMS = 24, 6
# Orders and degrees of the recurrences with polynomial coefficients, by their number of unknowns.
_ANSATZES = ((1, 0), (1, 1), (2, 0), (1, 2), (2, 1), (1, 4), (2, 2), (3, 1), (4, 1), (3, 2), (2, 4))
_MAX_PART, _MAX_PART_COUNT = 12, 4


def propose_cycles(task: Task) -> Iterator[Expression]:
    """Propose the shortest prefix and period after which the terms repeat."""
    terms, options = task.terms, []
    for period in range(1, len(terms) + 1):
        start = len(terms) - period
        while start and terms[start - 1] == terms[start - 1 + period]:
            start -= 1
        if start + period < len(terms) or period == 1:
            options.append((start + period, start))
    end, start = min(options)
    if end < len(terms) or end == 1:
        yield prepend_terms(terms[:start], make("cycle", terms[start:end]))


def _fit_polynomial(terms: Sequence[int], start: int, redundancy: int) -> Expression | None:
    """Newton's interpolation through terms numbered from ``start``."""
    leading: list[int] = []
    row = list(terms)
    while any(row) and len(leading) <= _MAX_DEGREE:
        leading.append(row[0])
        row = list_differences(row)
    if any(row) or len(row) < redundancy or not leading:
        return None
    weights, scale = [leading[-1]], 1
    for degree in reversed(range(len(leading) - 1)):
        scale *= degree + 1
        weights = [
            x - (start + degree) * y for x, y in zip([*weights, 0], [0, *weights], strict=True)
        ]
        weights[-1] += scale * leading[degree]
    common = math.gcd(scale, *weights)
    numerator = make("polynomial", [weight // common for weight in weights])
    return make_division(numerator, scale // common)


def propose_polynomials(task: Task) -> Iterator[Expression]:
    # A short input needs no redundancy: the code length penalizes a mere interpolation.
    redundancy = 0 if len(task.terms) <= _MAX_INTERPOLATED_TERMS else 1
    for skipped in range(task.max_irregular_terms + 1):
        rest = task.terms[skipped:]
        starts = {0, 1, 2, *(rest[:1] if 0 < rest[0] == rest[-1] - len(rest) + 1 else ())}
        for start in sorted(starts):
            if body := _fit_polynomial(rest, start, redundancy):
                yield prepend_terms(task.terms[:skipped], map_integers(body, start))


def propose_alternative_polynomials(terms: Sequence[int]) -> Iterator[Expression]:
    """The interpolating polynomial plus Π (n − i), which vanishes at every given term.

    It shows that a short sequence has other continuations: 1, 2, 3, 4, 29.
    """
    count = len(terms)
    if 0 < count <= _MAX_INTERPOLATED_TERMS:
        weights = ((-1) ** lag * math.comb(count, lag + 1) for lag in range(count))
        expected = sum(map(math.prod, zip(weights, reversed(terms), strict=True)))
        if body := _fit_polynomial([*terms, expected + math.factorial(count)], 1, 0):
            yield map_integers(body, 1)


def propose_linear(task: Task) -> Iterator[Expression]:
    length, weights = algebra.find_shortest_recurrence(task.terms)
    # Any terms fit a recurrence half as long. In a long one, small weights are evidence enough.
    if weights and 0 < 2 * length < len(task.terms) + 2 * (len(task.terms) > 15):
        lags = [(-weight, make("previous", lag)) for lag, weight in enumerate(weights) if lag]
        body = make_division(make_weighted_sum(lags), weights[0])
        if body.operator != "previous":  # A plain copy reads better as a cycle.
            yield from make_recurrences(body, task.terms, length)


def _make_product(first: Expression, second: Expression) -> Expression:
    return second if first == ONE else first if second == ONE else make("multiply", first, second)


def _factor_polynomial(weights: Sequence[int]) -> tuple[int, Expression]:
    """Σ weightⱼ·nʲ, as a constant factor and the rest."""
    if not any(weights):
        return 0, ONE
    factor = math.gcd(*weights) * (1 if [w for w in weights if w][-1] > 0 else -1)
    parts = [(weight // factor, syntax.make_power(N, j)) for j, weight in enumerate(weights)]
    return factor, make_weighted_sum(reversed(parts))


def propose_holonomic(task: Task) -> Iterator[Expression]:
    """p₀(n)·a(n) = Σ pᵢ(n)·a(n − i) + q(n), with polynomials p and q."""
    terms = task.terms[:32]
    for order, degree in _ANSATZES:
        start = order + min(task.max_irregular_terms, 1)
        indices, width = range(start, len(terms)), degree + 1
        if len(indices) <= order * width:
            continue
        lags = [*range(1, order + 1), None, 0]
        columns = [
            [n**j * (1 if lag is None else terms[n - lag]) for n in indices]
            for lag in lags
            for j in range(width)
        ]
        redundancy = 1 + len(indices) // 8
        if relation := algebra.find_linear_relation(columns[:-width], columns[-width:], redundancy):
            factors = map(_factor_polynomial, batched(relation[0], width, strict=True))
            earlier = [*(make("previous", lag + 1) for lag in range(order)), ONE]
            parts = zip(factors, earlier, strict=True)
            body = make_weighted_sum((w, _make_product(rest, part)) for (w, rest), part in parts)
            if (denominator := make_weighted_sum([_factor_polynomial(relation[1])])) != ONE:
                body = make("divide", body, denominator)
            yield from make_recurrences(body, terms, start)


def propose_rational_series(task: Task) -> Iterator[Expression]:
    """A short polynomial over Π (1 − x^p): terms that are a polynomial on each residue class."""
    if len(task.terms) < 12 or max(map(abs, task.terms)) >= MAX_MAGNITUDE:
        return
    series: dict[tuple[int, ...], Ints] = {(): np.array(task.terms, dtype=np.int64)}
    for size in range(1, _MAX_PART_COUNT + 1):
        for parts in combinations_with_replacement(range(1, _MAX_PART + 1), size):
            shorter, part = series[parts[:-1]], parts[-1]
            series[parts] = product = shorter.copy()
            product[part:] -= shorter[:-part]
    table = np.array(list(series.values()))
    lengths = len(task.terms) - np.argmax(table[:, ::-1] != 0, axis=1)
    costs = lengths * (1 + np.log2(1 + np.abs(table).max(axis=1))) + [4 * len(p) for p in series]
    denominators = list(series)
    rows = np.flatnonzero(lengths[1:] <= len(task.terms) - 4) + 1
    for row in sorted(rows, key=costs.__getitem__)[:3]:
        numerator = table[row, : lengths[row]].tolist()
        partitions = make("partitions", denominators[row])
        if numerator[-1] == 1 == sum(map(abs, numerator)):
            yield prepend_terms(numerator[:-1], partitions)
        else:
            yield make("convolve", numerator, partitions)


def propose_congruential(task: Task) -> Iterator[Expression]:
    """a(n) = (c·a(n − 1) + d) mod m, where m divides every determinant of the differences."""
    terms = task.terms
    steps = list_differences(terms)
    triples = zip(steps, steps[1:], steps[2:], strict=False)
    modulus = math.gcd(*(first * third - second**2 for first, second, third in triples))
    if min(terms) >= 0 and modulus > max(terms[1:], default=modulus):
        for step, following in pairwise(steps):
            if math.gcd(step, modulus) == 1:
                factor = following * pow(step, -1, modulus) % modulus
                increment = (terms[1] - factor * terms[0]) % modulus
                parts = [(factor, make("previous", 1)), (increment, ONE)]
                yield make("recur", make("remainder", make_weighted_sum(parts), modulus), terms[:1])
                return


def _fit_piecewise(task: Task, selector: Expression, parts: list[Expression]) -> Expression | None:
    """A separate linear rule for each value of ``selector``."""
    points: list[Point] = [(n, 0, task.terms[:n]) for n in range(3, min(len(task.terms), 40))]
    [(_, selected)] = evaluate_columns([selector], points)
    body = None
    for value in sorted(set(selected), reverse=True):
        case = [point for point, key in zip(points, selected, strict=True) if key == value]
        target = [task.terms[n] for n, _, _ in case]
        if not (rule := find_combination(evaluate_columns(parts, case), target, redundancy=1)):
            return None
        condition = make("equal", selector, value)
        body = rule if body in (None, rule) else make("if", rule, condition, body)
    return body


_CASES = (
    "a[n - 1] % 2; a[n - 1]; 1",
    "a[n - 1] % 3; a[n - 1]; 1",
    "int(n < a[n - 1]); a[n - 1]; 1; n",
    "n % 2; 1; a[n - 1]; n; a[n - 2]",
    "n % 2; 1; a[n // 2]; n; a[n // 2 + 1]; a[n // 2 - 1]; a[n - 1]",
    "n % 2; 1; a[(n - 1) // 2]; n; a[(n + 1) // 2]; a[n - 1]",
    "n % 3; 1; a[n // 3]; n; a[n - 1]",
    "n % 3; 1; a[(n - 2) // 3]; n; a[n - 1]",
    "n % 4; 1; a[n // 4]; n",
)


def propose_piecewise(task: Task) -> Iterator[Expression]:
    """Rules that depend on a remainder, such as Collatz's, or on the term at half the index."""
    for case in _CASES if len(task.terms) > 7 else ():
        selector, *parts = parse_expressions(case)
        if body := _fit_piecewise(task, selector, parts):
            yield from make_recurrences(body, task.terms, 3)
