"""Solvers for digits, continued fractions and floors of multiples of real constants."""

import math
from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import cache

import numpy as np

from aixi.core.arrays import Floats, Ints
from aixi.machines.sequence_language.arithmetic import from_digits
from aixi.machines.sequence_language.prefix_code import count_bits
from aixi.machines.sequence_language.syntax import OPERATORS, Expression, make
from aixi.synthesis.enumeration import find_first_occurrences
from aixi.synthesis.functions import MAX_MAGNITUDE
from aixi.synthesis.task import Task, map_integers

_MAX_REAL_BITS = 27
_TOLERANCE = 1e-12
_UNARY: frozendict[str, Callable[[Floats], Floats]] = frozendict(
    {"sqrt": np.sqrt, "log": np.log, "exp": np.exp}
)
_BINARY: frozendict[str, Callable[[Floats, Floats], Floats]] = frozendict(
    real_add=np.add,
    real_subtract=np.subtract,
    real_multiply=np.multiply,
    real_divide=np.divide,
)
_N = make("real_n")


type Rule = Expression | str
type Batch = tuple[Rule, Floats, Ints, Ints]


class _RealTable:
    """Positive real numbers, each by its shortest expression, shortest first."""

    def __init__(self) -> None:
        self.values: Floats = np.empty(0)
        self._rules: list[Rule] = []
        self._origins: Ints = np.empty((0, 3), dtype=np.int64)
        self._levels: dict[int, Ints] = {}
        leaves = {make("pi"): math.pi, make("e"): math.e}
        leaves |= {make("real_constant", value): float(value) for value in range(1, 128)}
        sized = [(count_bits(leaf), leaf, value) for leaf, value in leaves.items()]
        no_arguments = np.zeros(1, dtype=np.int64)
        for level in range(_MAX_REAL_BITS + 1):
            batches: list[Batch] = [
                (leaf, np.array([value]), no_arguments, no_arguments)
                for size, leaf, value in sized
                if size == level
            ]
            with np.errstate(all="ignore"):
                self._store_batches(level, [*batches, *self._combine_rows(level)])

    def _combine_rows(self, level: int) -> Iterator[Batch]:
        for name, function in _UNARY.items():
            if (rows := self._levels.get(level - OPERATORS[name].bits)) is not None:
                yield name, function(self.values[rows]), rows, rows
        for name, operation in _BINARY.items():
            for size, first in self._levels.items():
                if (second := self._levels.get(level - OPERATORS[name].bits - size)) is not None:
                    left, right = np.repeat(first, len(second)), np.tile(second, len(first))
                    yield name, operation(self.values[left], self.values[right]), left, right

    def _store_batches(self, level: int, batches: list[Batch]) -> None:
        known = len(self.values)
        values, origins = [self.values], [self._origins]
        for rule, found, left, right in batches:
            in_range = (found > 1e-6) & (found < 1e6)
            values.append(found[in_range])
            origins.append(
                np.stack([np.full_like(left, len(self._rules)), left, right], 1)[in_range]
            )
            self._rules.append(rule)
        merged = np.concatenate(values)
        keys = np.rint(np.log(merged) / _TOLERANCE / 10).astype(np.int64)
        rows = np.flatnonzero(find_first_occurrences(keys) == np.arange(len(keys)))
        self.values, self._origins = merged[rows], np.concatenate(origins)[rows]
        if len(rows) > known:
            self._levels[level] = np.arange(known, len(rows))

    def get_expression(self, row: int) -> Expression:
        rule_index, *arguments = self._origins[row].tolist()
        if isinstance(rule := self._rules[rule_index], Expression):
            return rule
        return make(rule, *map(self.get_expression, arguments))


_get_real_table = cache(_RealTable)


def _make_ratio(value: Fraction) -> Expression:
    numerator, denominator = value.as_integer_ratio()
    return (
        make("real_constant", numerator)
        if denominator == 1
        else make("real_divide", numerator, denominator)
    )


def _find_simplest_fraction(low: Fraction, high: Fraction) -> Fraction:
    """The fraction with the smallest denominator in a closed interval of positive numbers."""
    terms = []
    while math.ceil(low) > high:
        terms.append(math.floor(low))
        low, high = 1 / (high - terms[-1]), 1 / (low - terms[-1])
    return _compute_convergent([*terms, math.ceil(low)])


def _compute_convergent(terms: list[int]) -> Fraction:
    value = Fraction(terms[-1])
    for term in reversed(terms[:-1]):
        value = term + 1 / value
    return value


def _find_roots(low: Fraction, high: Fraction, degrees: range) -> Iterator[Expression]:
    """Yield roots of fractions in [low, high] that are improbably simple for its width."""
    for degree in degrees:
        value = _find_simplest_fraction(low**degree, high**degree)
        if (value.numerator * value.denominator) ** 3 * (high - low) ** 2 < low**2:
            inner = _make_ratio(value)
            yield {1: inner, 2: make("sqrt", inner)}.get(degree, make("root", inner, degree))


def _look_up_reals(low: Fraction, high: Fraction) -> list[Expression]:
    if high > MAX_MAGNITUDE or low > high * Fraction(1 + 4 * _TOLERANCE):
        return []
    reals = _get_real_table()
    above = reals.values >= float(low) * (1 - _TOLERANCE)
    rows = np.flatnonzero(above & (reals.values <= float(high) * (1 + _TOLERANCE)))
    return [reals.get_expression(row) for row in rows[:3]]


def propose_expansions(task: Task) -> Iterator[Expression]:
    terms = task.terms[:30]
    if min(terms) < 0 or not 0 < max(terms) < 16 or len(terms) < 3:
        return
    for base in sorted({10, max(terms) + 1, max(terms) + 2} - set(range(max(terms) + 1))):
        value = from_digits(terms, base)
        for integer_digits in (1, 0, 2):
            scale = base ** (len(terms) - integer_digits)
            low, high = Fraction(value, scale), Fraction(value + 1, scale)
            degrees = range(1, 21 if base == 10 and len(terms) > 9 else 3)
            for real in (*_look_up_reals(low, high), *_find_roots(low, high, degrees)):
                yield from task.align_program(make("expansion", real, base))


def propose_continued_fractions(task: Task) -> Iterator[Expression]:
    terms = list(task.terms[:30])
    if len(terms) > 3 and terms[0] >= 0 and min(terms[1:]) > 0 and max(terms) < 1 << 20:
        low, high = sorted((_compute_convergent(terms), _compute_convergent([*terms, 1])))
        for real in (*_look_up_reals(low, high), *_find_roots(low, high, range(2, 6))):
            yield make("continued", real)


def propose_floors(task: Task) -> Iterator[Expression]:
    """⌊α·n⌋, ⌊α·n + 1/2⌋, ⌊α·n²⌋, ⌊α·√n⌋ and ⌊αⁿ⌋, for a real α."""
    terms = task.terms[:64]
    if (
        len(terms) < 6
        or min(terms) < 0
        or max(terms) >= MAX_MAGNITUDE
        or list(terms) != sorted(terms)
    ):
        return
    half = _make_ratio(Fraction(1, 2))
    for start in (0, 1):
        target = np.array(terms[1 - start :], dtype=np.float64)
        n = np.arange(1.0, len(target) + 1)
        basis_functions = {
            _N: n,
            make("real_multiply", _N, _N): n * n,
            make("sqrt", _N): np.sqrt(n),
            make("real_subtract", _N, half): n - 0.5,
            make("real_add", _N, half): n + 0.5,
        }
        for basis, values in basis_functions.items():
            for offset in (0, 0.5):
                low = ((target - offset) / values).max()
                high = ((target + 1 - offset) / values).min()
                for real in _look_up_reals(Fraction(low), Fraction(high)):
                    body = make("real_multiply", real, basis)
                    body = make("real_add", body, half) if offset else body
                    yield map_integers(make("floor", body), start)
        low, high = (target ** (1 / n)).max(), ((target + 1) ** (1 / n)).min()
        for real in _look_up_reals(Fraction(low), Fraction(high)):
            exponent = make("real_multiply", _N, make("log", real))
            yield map_integers(make("floor", make("exp", exponent)), start)
