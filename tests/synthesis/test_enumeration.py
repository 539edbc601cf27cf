"""The vectorised enumeration and the algebra, against the interpreter and brute force."""

import itertools
import math
import random

import numpy as np
import pytest

from aixi.machines.sequence_language.prefix_code import count_bits
from aixi.machines.sequence_language.syntax import N, make, make_constant
from aixi.problems.integers.drift import compute_code_length, make_noise_models
from aixi.synthesis import matching
from aixi.synthesis.algebra import find_linear_relation, find_shortest_recurrence
from aixi.synthesis.enumeration import ExpressionTable, find_first_occurrences
from aixi.synthesis.functions import evaluate_at, evaluate_digit_functions, make_points
from aixi.synthesis.solvers.formulas import SMALL_TABLE_SIZE, _get_table_in_n

POINTS = make_points(range(1, 17))


@pytest.fixture(scope="module")
def table():
    return ExpressionTable([N], POINTS, 12_000)


def test_table_rows_match_interpreter(table):
    for row in range(0, len(table.values), 3):
        expression = table.get_expression(row)
        assert np.array_equal(evaluate_at(expression, POINTS), table.values[row])
        assert count_bits(expression) == table.bits[row]
    assert len(np.unique(table.values, axis=0)) == len(table.values)


def test_digit_functions_match_interpreter():
    numbers = [0, 1, 2, 15, 16, 100, 255, 1221, 65_536, 1_999_999]
    for function, actual in evaluate_digit_functions(numbers).items():
        assert np.array_equal(actual, evaluate_at(function, make_points(numbers))), function


def test_extra_rows_of_large_table_match_interpreter():
    large_table = _get_table_in_n(len(POINTS), SMALL_TABLE_SIZE + 1)
    assert len(large_table.row_of) > 500
    for leaf, row in large_table.row_of.items():
        assert np.array_equal(large_table.values[row], evaluate_at(leaf, POINTS)), leaf


def test_find_first_occurrences_matches_list_index():
    keys = np.random.default_rng(0).integers(-20, 20, 300)
    assert find_first_occurrences(keys).tolist() == list(map(keys.tolist().index, keys))


def test_table_holds_shortest_expression_for_each_row(table):
    shortest = dict(zip(map(tuple, table.values.tolist()), table.bits, strict=True))
    names = ("add", "subtract", "multiply", "quotient")
    leaves = [N, make_constant(1), make_constant(2)]
    checked = 0
    for outer, inner, x, y in itertools.product(names, names, leaves, leaves):
        expression = make(outer, x, make(inner, y, N))
        values = evaluate_at(expression, POINTS)
        if np.ptp(values) > 0 and np.ptp(evaluate_at(expression.arguments[1], POINTS)) > 0:
            assert shortest[tuple(values.tolist())] <= count_bits(expression)
            checked += 1
    assert checked > 80


def test_match_sums_finds_combination_of_two_rows(table):
    first, second = (evaluate_at(make(name, N), POINTS) for name in ("prime", "totient"))
    target = (17 * first - 40 * second + 1234).astype(int).tolist()
    found = next(matching.match_sums(table, slice(None), target))
    assert evaluate_at(found, make_points([100])).tolist() == [17 * 541 - 40 * 40 + 1234]


def test_find_linear_relation_is_exact_and_requires_redundancy():
    generator = random.Random(0)
    x, y, noise = ([generator.getrandbits(200) for _ in range(6)] for _ in range(3))
    x, y = [3 * value for value in x], [3 * value for value in y]
    goal = [(5 * a - 7 * b) // 3 for a, b in zip(x, y, strict=True)]
    assert find_linear_relation([x, noise, y], [goal], redundancy=4) == ([5, 0, -7], [3])
    assert find_linear_relation([x, noise, y], [goal], redundancy=5) is None
    assert find_linear_relation([x, y], [noise], redundancy=0) is None


def test_find_shortest_recurrence_skips_irregular_prefix():
    length, weights = find_shortest_recurrence([9, 1, 1, 2, 3, 5, 8, 13, 21])
    assert (length, weights[:3], any(weights[3:])) == (3, [1, -1, -1], False)


@pytest.mark.parametrize("history", [[], [3], [0, 5, 2, 9], [2, 6, 18, 50]])
def test_noise_models_are_distributions(history):
    for model in make_noise_models():
        compute_code_length(model, history)
        total = math.fsum(2 ** -model.compute_bits(value) for value in range(-5000, 5000))
        assert total == pytest.approx(1, abs=1e-3)
        assert total <= 1 + 1e-9
