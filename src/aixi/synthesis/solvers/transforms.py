"""Invertible sequence transforms. A program for the result gives one for the terms."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import groupby
from typing import NamedTuple

from aixi.machines.sequence_language import arithmetic
from aixi.machines.sequence_language.syntax import ONE, Expression, N, make, make_weighted_sum
from aixi.synthesis.algebra import list_differences
from aixi.synthesis.task import Task, map_list, prepend_terms

_MAX_SHIFTED_PRIME = 20_000


class SequenceTransform(NamedTuple):
    parts: Sequence[Sequence[int]]
    rebuild: Callable[..., Expression]
    """From a program for each part, the program for the terms."""


def _make_termwise(values: Sequence[int], body: Expression) -> SequenceTransform:
    return SequenceTransform([values], partial(map_list, body))


def _invert_sums(task: Task) -> Iterator[SequenceTransform]:
    steps = list_differences(task.terms)
    yield SequenceTransform([[task.terms[0], *steps]], partial(make, "sums"))
    yield SequenceTransform([steps], lambda rest: make("sums", prepend_terms(task.terms[:1], rest)))


def _invert_interleave(task: Task) -> Iterator[SequenceTransform]:
    yield SequenceTransform([task.terms[::2], task.terms[1::2]], partial(make, "interleave"))


def _invert_repeat(task: Task) -> Iterator[SequenceTransform]:
    values, lengths = zip(*((v, len(list(run))) for v, run in groupby(task.terms)), strict=True)
    if 3 * len(values) <= 2 * len(task.terms):
        yield SequenceTransform([values, lengths[:-1]], partial(make, "repeat"))


def _invert_set_operators(task: Task) -> Iterator[SequenceTransform]:
    terms = task.terms
    if task.is_ascending and terms[0] > 0 and terms[-1] < 3 * len(terms):
        missing = sorted(set(range(1, terms[-1])) - set(terms))
        yield SequenceTransform([missing], partial(make, "complement"))
    if set(terms) == {0, 1}:
        ones = [index for index, term in enumerate(terms) if term]
        yield SequenceTransform([ones], partial(make, "indicator"))
        yield SequenceTransform(
            [[i + 1 for i in ones]], lambda rest: make("drop", make("indicator", rest), 1)
        )


def _apply_moebius_inversion(terms: Sequence[int]) -> list[int]:
    """Möbius inversion: the list whose sums over divisors are ``terms``."""
    return [
        sum(arithmetic.compute_moebius(n // d) * terms[d - 1] for d in arithmetic.list_divisors(n))
        for n in range(1, len(terms) + 1)
    ]


def _invert_divisor_sums(task: Task) -> Iterator[SequenceTransform]:
    yield SequenceTransform([_apply_moebius_inversion(task.terms)], partial(make, "divisor_sums"))


def _compute_euler_exponents(terms: Sequence[int]) -> list[int]:
    """The e with Σ terms(n)·xⁿ = Π (1 − xⁱ)^−e(i), for terms that begin with 1."""
    sums: list[int] = []
    for n in range(1, len(terms)):
        sums.append(n * terms[n] - sum(sums[i - 1] * terms[n - i] for i in range(1, n)))
    return [total // n for n, total in enumerate(_apply_moebius_inversion(sums), 1)]


def _find_product_forms(
    task: Task,
) -> Iterator[tuple[list[int], Callable[[Expression], Expression]]]:
    """The exponents of the terms' product formula, with or without a 1 put before them."""
    terms = task.terms[:48]
    zeros = next((index for index, term in enumerate(terms) if term), 0)
    if max(map(abs, terms)).bit_length() < 128:
        if terms[zeros] == 1:
            yield _compute_euler_exponents(terms[zeros:]), partial(prepend_terms, terms[:zeros])
        yield _compute_euler_exponents([1, *terms]), lambda series: make("drop", series, 1)


def _invert_products(task: Task) -> Iterator[SequenceTransform]:
    for exponents, align in _find_product_forms(task):
        yield SequenceTransform([exponents], lambda rest, align=align: align(make("euler", rest)))
        if set(exponents) == {0, 1}:
            parts = [part for part, exponent in enumerate(exponents, 1) if exponent]
            yield SequenceTransform(
                [parts], lambda rest, align=align: align(make("partitions", rest))
            )


def propose_finite_products(task: Task) -> Iterator[Expression]:
    """Partitions into a few sizes of part, and other products of finitely many 1 − xⁱ."""
    for exponents, align in _find_product_forms(task):
        used = [part for part, exponent in enumerate(exponents, 1) if exponent]
        if used and used[-1] < len(exponents) - 1:
            yield align(make("euler", exponents[: used[-1]]))
            if min(exponents) >= 0 and sum(exponents) < 40:
                parts = [part for part in used for _ in range(exponents[part - 1])]
                yield align(make("partitions", parts))
                yield align(make("partitions", make("range", used[0], used[-1] + 1)))


def _invert_termwise(task: Task) -> Iterator[SequenceTransform]:
    """Yield transforms that invert a simple function applied to each term."""
    terms = task.terms
    if (step := math.gcd(*(term - terms[0] for term in terms))) > 1:
        body = make_weighted_sum([(step, N), (terms[0] % step, ONE)])
        yield _make_termwise([term // step for term in terms], body)
    if min(terms) < 0:
        yield _make_termwise([-term for term in terms], make("negative", N))
        return
    if max(terms) > 1 and all(math.isqrt(term) ** 2 == term for term in terms):
        yield _make_termwise([math.isqrt(term) for term in terms], make("multiply", N, N))
    if max(terms) > 1 and all(term.bit_count() == 1 for term in terms):
        yield _make_termwise([term.bit_length() - 1 for term in terms], make("power", 2, N))
    if max(terms) < 50 * _MAX_SHIFTED_PRIME and all(map(arithmetic.is_prime, terms)):
        yield _make_termwise([arithmetic.count_primes(term) for term in terms], make("prime", N))
    for shift in (-2, -1, 1, 2) if task.is_ascending and terms[-1] < _MAX_SHIFTED_PRIME else ():
        if all(arithmetic.is_prime(term - shift) for term in terms):
            yield _make_termwise(
                [t - shift for t in terms], make_weighted_sum([(1, N), (shift, ONE)])
            )
    if 10 < max(terms) < 1 << 200:
        digit_lists = [arithmetic.to_digits(term, 10) for term in terms]
        if (base := max(map(max, digit_lists)) + 1) < 10:
            values = [arithmetic.from_digits(digits, base) for digits in digit_lists]
            yield _make_termwise(values, make("number", make("digits", N, base), 10))


def list_transforms(task: Task) -> Iterator[SequenceTransform]:
    for family in (
        _invert_termwise,
        _invert_sums,
        _invert_interleave,
        _invert_repeat,
        _invert_set_operators,
        _invert_divisor_sums,
        _invert_products,
    ):
        yield from (transform for transform in family(task) if min(map(len, transform.parts)) >= 3)
