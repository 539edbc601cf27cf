"""Solves ascending terms as the integers, or the primes, that satisfy a predicate."""

from collections.abc import Iterator, Sequence
from itertools import combinations, islice, product

import numpy as np

from aixi.core.arrays import Bools, Floats, Ints
from aixi.machines.sequence_language import arithmetic
from aixi.machines.sequence_language.lists import StepBudget
from aixi.machines.sequence_language.prefix_code import count_bits
from aixi.machines.sequence_language.syntax import ONE, Expression, N, make, make_weighted_sum
from aixi.synthesis import functions
from aixi.synthesis.enumeration import ExpressionTable, hash_rows
from aixi.synthesis.functions import BASES, evaluate_at, list_digit_counts, make_points
from aixi.synthesis.task import Task, prepend_terms

_MAX_TERM, _MAX_NEGATIVES, _CHECKED_NEGATIVES = 2_000_000, 15_000, 1000
_SAMPLED_POSITIVES, _SAMPLED_NEGATIVES = 26, 38
_ROUNDS = 6
_COMPARED_ROWS = 80
_MAX_MODULUS = 64


def _split_examples(task: Task) -> tuple[list[int], list[int], bool] | None:
    """Return the terms, the non-terms between them, and whether the domain is the primes."""
    positives = list(task.terms[min(task.max_irregular_terms, 1) :])
    if len(positives) < 4 or not task.is_ascending or positives[-1] > _MAX_TERM:
        return None
    only_primes = all(map(arithmetic.is_prime, positives))
    low, high = task.terms[0], positives[-1]
    primes = arithmetic.list_primes(high)[: arithmetic.count_primes(high)]
    domain = [p for p in primes if p > low] if only_primes else range(low + 1, high)
    if len(domain) > _MAX_NEGATIVES * task.effort:
        return None
    negatives = sorted(set(domain) - set(positives))
    return (positives, negatives, only_primes) if negatives else None


def _make_filters(task: Task, test: Expression, only_primes: bool) -> Iterator[Expression]:
    first, second = task.terms[:2]
    if only_primes:
        sources = [make("primes"), make("drop", make("primes"), arithmetic.count_primes(first - 1))]
        rest = make("drop", make("primes"), arithmetic.count_primes(second - 1))
    else:
        sources = [make("integers", start) for start in sorted({0, 1, 2, first}) if start <= first]
        rest = make("integers", first + 1)
    yield from (make("filter", test, source) for source in sources)
    yield prepend_terms([first], make("filter", test, rest))


def _propose_prime_tests(positives: list[int], only_primes: bool) -> Iterator[Expression]:
    """Yield primality and residue tests whose constants are too large to enumerate."""
    for factor, offset in product(range(1, 17), range(-32, 33)):
        if all(arithmetic.is_prime(factor * n + offset) for n in positives) and offset:
            yield make("is_prime", make_weighted_sum([(factor, N), (offset, ONE)]))
    small = product(range(-20, 101), (2, 3, 4, 5, 6, 7, 8))
    for value, degree in (*small, *product((2, 3, -1), range(9, 65))) if only_primes else ():
        answers = (arithmetic.is_residue(value, degree, p) for p in reversed(positives))
        first = next(answers)
        if all(answer == first for answer in answers):
            test = make("is_residue", value, degree, N)
            yield test if first else make("not", test)


def _make_membership(function: Expression, values: set[int]) -> Expression:
    if len(values) > 1:
        return make("in", function, sorted(values))
    return make("equal", function, *values)


def _propose_digit_tests(positives: list[int]) -> Iterator[Expression]:
    """Numbers written with some digits only, or with or without some block of digits."""
    for base in BASES:
        digit_lists = [arithmetic.to_digits(positive, base) for positive in positives]
        if len(used := set().union(*digit_lists)) < base:
            others = make("filter", make("not", _make_membership(N, used)), make("digits", N, base))
            yield make("equal", make("len", others), 0)
        for width in (2, 3, 4) if base < 4 else ():
            blocks = [{digits[i : i + width] for i in range(len(digits))} for digits in digit_lists]
            for block in product(range(base), repeat=width):
                if len(found := {block in present for present in blocks}) == 1:
                    test = make("contains", make("digits", N, base), block)
                    yield test if True in found else make("not", test)


def _propose_residue_tests(positives: list[int], negatives: list[int]) -> Iterator[Expression]:
    for modulus in range(2, _MAX_MODULUS + 1):
        inside = {n % modulus for n in positives}
        outside = {n % modulus for n in negatives[:2000]} - inside
        remainder = make("remainder", N, modulus)
        if outside and 2 * len(inside) < len(positives):
            yield _make_membership(remainder, inside)
        if 0 < len(outside) < min(len(inside), 5):
            yield make("not", _make_membership(remainder, outside))


def _make_equality(function: Expression, value: int) -> Expression:
    if function.operator != "truth":
        return make("equal", function, value)
    return function.arguments[0] if value else make("not", function.arguments[0])


def _select_tests(sizes: Floats | Ints, rejects: Bools) -> list[int]:
    """Select the shortest tests that reject many negatives, one for each rejected set."""
    kept = rejects.shape[1] - rejects.sum(axis=1)
    ranked = np.argsort(sizes + kept + 100 * (2 * kept > rejects.shape[1] + 8), kind="stable")[:400]
    keys = hash_rows(rejects[ranked])
    first = np.unique(keys, return_index=True)[1]
    chosen = {*np.sort(first)[:24].tolist(), *np.flatnonzero(kept[ranked] == 0)[:8].tolist()}
    return [int(ranked[index]) for index in sorted(chosen) if rejects[ranked[index]].any()]


def _propose_constant_tests(table: ExpressionTable, size: int) -> Iterator[Expression]:
    inside, outside = table.values[:, :size], table.values[:, size:]
    low, high = inside.min(axis=1), inside.max(axis=1)
    rows = np.flatnonzero(low == high)
    for index in _select_tests(table.bits[rows], outside[rows] != low[rows, None]):
        yield _make_equality(table.get_expression(rows[index]), int(low[rows[index]]))
    for row in _select_tests(table.bits + 2 * np.log2(1 + np.abs(low)), outside < low[:, None]):
        yield make("less", int(low[row]) - 1, table.get_expression(row))
    for row in _select_tests(table.bits + 2 * np.log2(1 + np.abs(high)), outside > high[:, None]):
        yield make("at_most", table.get_expression(row), int(high[row]))
    excluded = outside[:, :1]
    rows = np.flatnonzero((inside != excluded).all(axis=1))
    for index in _select_tests(table.bits[rows], outside[rows] == excluded[rows]):
        yield make("unequal", table.get_expression(rows[index]), int(excluded[rows[index], 0]))


def _propose_comparisons(
    table: ExpressionTable, size: int, related: list[tuple[int, int]]
) -> Iterator[Expression]:
    keys = hash_rows(table.values[:, :size])
    ranked = np.lexsort((table.bits, keys))
    shortest = ranked[np.searchsorted(keys[ranked], keys[ranked])]
    equal_pairs = np.stack([shortest, ranked], axis=1)[shortest != ranked]
    short = list(combinations(range(min(_COMPARED_ROWS, len(keys))), 2))
    pairs = np.array(short + related)
    for name, compare, rows in (
        ("equal", np.equal, np.concatenate([equal_pairs, pairs])),
        ("unequal", np.not_equal, pairs),
        ("less", np.less, np.concatenate([pairs, pairs[:, ::-1]])),
        ("at_most", np.less_equal, np.concatenate([pairs, pairs[:, ::-1]])),
    ):
        passes = compare(table.values[rows[:, 0]], table.values[rows[:, 1]])
        rows, passes = rows[fits := passes[:, :size].all(axis=1)], passes[fits]
        for index in _select_tests(table.bits[rows].sum(axis=1), ~passes[:, size:]):
            yield make(name, *map(table.get_expression, rows[index]))


def _enumerate_tests(task: Task, positives: list[int], sample: list[int]) -> Iterator[Expression]:
    extras = functions.evaluate_digit_functions(positives + sample)
    table = ExpressionTable([N], make_points(positives + sample), int(25_000 * task.effort), extras)
    related = [
        pair
        for base in BASES
        for pair in combinations([table.row_of[count] for count in list_digit_counts(base)], 2)
    ]
    yield from _propose_constant_tests(table, len(positives))
    yield from _propose_comparisons(table, len(positives), related)


def _subsample_evenly(numbers: Sequence[int], max_count: int) -> list[int]:
    return [numbers[i] for i in np.unique(np.linspace(0, len(numbers) - 1, max_count).astype(int))]


def _sample_negatives(positives: list[int], negatives: list[int]) -> list[int]:
    """Sample negatives evenly over the range, and adjacent to positives."""
    indices = np.searchsorted(negatives, positives)
    adjacent = np.unique(np.clip([indices - 1, indices], 0, len(negatives) - 1))
    near = _subsample_evenly([negatives[index] for index in adjacent], _SAMPLED_NEGATIVES // 2)
    evenly_spaced = _subsample_evenly(negatives, _SAMPLED_NEGATIVES - len(near))
    return sorted({*near, *evenly_spaced}, reverse=True)


def _find_covers(tests: list[Expression], sizes: Floats, passes: Bools) -> Iterator[Expression]:
    """Yield the shortest tests, single or paired, that reject every sampled negative."""
    both = passes.astype(np.float32)
    first, second = np.nonzero(np.triu(both @ both.T == 0))
    totals = np.where(first == second, sizes[first], sizes[first] + sizes[second] + 4)
    for index in np.argsort(totals, kind="stable"):
        i, j = first[index], second[index]
        if i == j or (passes[i].any() and passes[j].any()):
            yield tests[i] if i == j else make("and", tests[i], tests[j])


def _find_separators(
    task: Task, tests: list[Expression], negatives: list[int], sample: list[int]
) -> list[Expression]:
    """Find tests that reject all negatives, adding counterexamples to the sample each round."""
    budget = StepBudget(task.budget.remaining)

    def evaluate_test(test: Expression, numbers: list[int]) -> Bools:
        return np.asarray(evaluate_at(test, make_points(numbers), budget) != 0)

    sizes = np.array([count_bits(test) for test in tests], dtype=np.float64)
    passes = np.array([evaluate_test(test, sample) for test in tests])
    checked = _subsample_evenly(negatives, _CHECKED_NEGATIVES)
    found: dict[Expression, None] = {}
    for _ in range(_ROUNDS):
        for test in islice(_find_covers(tests, sizes, passes), 3):
            if test not in found and (wrong := evaluate_test(test, checked)).any():
                counterexamples = _subsample_evenly(np.array(checked)[wrong].tolist(), 4)
                new_columns = [evaluate_test(test, counterexamples) for test in tests]
                passes = np.hstack([passes, new_columns])
                break
            found[test] = None
        else:
            break
    return list(found)


def propose_filters(task: Task, enumerating: bool = True) -> Iterator[Expression]:
    if not (split := _split_examples(task)):
        return
    positives, negatives, only_primes = split
    sample = _sample_negatives(positives, negatives)
    tests = list(_propose_prime_tests(positives, only_primes))
    tests += _propose_residue_tests(positives, negatives)
    if enumerating:
        tests += _propose_digit_tests(positives)
        tests += _enumerate_tests(task, _subsample_evenly(positives, _SAMPLED_POSITIVES), sample)
    if not tests:
        return
    for test in _find_separators(task, list(dict.fromkeys(tests)), negatives, sample):
        yield from _make_filters(task, test, only_primes)


def propose_simple_filters(task: Task) -> Iterator[Expression]:
    return propose_filters(task, enumerating=False)
