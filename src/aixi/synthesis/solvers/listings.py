"""Solvers that enumerate short programs made of list operators alone."""

from collections.abc import Iterator
from functools import cache
from itertools import product

from aixi.machines.sequence_language.syntax import LIST, Expression, N, make, make_power
from aixi.synthesis.functions import BASES, parse_expressions
from aixi.synthesis.task import Task, map_integers

_ROWS = """
    divisors(n); factors(n); distinct(factors(n)); prime_powers(n); runs(factors(n))
    range(0, n); range(1, n); runs(digits(n, 2)); digits(n, 10); digits(n, 2); digits(n, 3)
"""


@cache
def _list_sources() -> list[Expression]:
    powers = [map_integers(make_power(N, exponent), 1) for exponent in (1, 2, 3)]
    return [*powers, make("primes"), map_integers(make("power", 2, N), 0)]


@cache
def _list_programs() -> list[Expression]:
    rows = list(parse_expressions(_ROWS, LIST))
    rows += [make("reverse", row) for row in rows]
    integers = _list_sources()[0]
    return [
        *_list_sources()[1:],
        *(
            make(name, source)
            for name in ("partitions", "euler", "sums")
            for source in _list_sources()
        ),
        *(make("complement", source) for source in _list_sources()[1:]),
        *(make("join", row, source) for row in rows for source in (integers, make("primes"))),
        *(make("join", make("digits", N, base), integers) for base in BASES),
        *(make("join", make("digits", N, 10), source) for source in _list_sources()),
    ]


def propose_list_programs(task: Task) -> Iterator[Expression]:
    for program in _list_programs() if len(task.terms) > 2 else ():
        yield from task.align_program(program)


def propose_substitutions(task: Task) -> Iterator[Expression]:
    """Propose fixed points of substitutions on two symbols."""
    terms = task.terms
    if len(set(terms)) == 2 and len(terms) > 7:
        other = next(index for index, term in enumerate(terms) if term != terms[0])
        for first, second in product(range(2, 7), range(1, 7)):
            if image := terms[other * first : other * first + second]:
                yield make("substitution", terms[:first], image)


def propose_power_sums(task: Task) -> Iterator[Expression]:
    """Propose sums of a fixed number of equal powers. The first term is that number, or 0."""
    if len(task.terms) > 5 and task.is_ascending and task.terms[0] <= 16:
        start = min(task.terms[0], 1)
        for size in [task.terms[0]] if start else range(2, 13):
            for exponent in range(2, 13):
                yield make("sums_of", size, map_integers(make_power(N, exponent), start))
