import itertools
import math
from collections import Counter

import numpy as np
import pytest

from aixi.models.feature_language.evaluator import ProgramEvaluator
from aixi.models.feature_language.interpreter import SOURCE, WHERE
from aixi.models.feature_language.parser import parse_program
from aixi.models.feature_search.enumeration import make_choices, multiply_choices
from aixi.models.feature_search.scoring import FeatureScorer, Target
from aixi.models.feature_search.search import search_programs
from aixi.models.model_class import finish_search


def compute_expected_gain(groups, symbols, cells):
    gain = 0.0
    for group in set(groups):
        pairs = [(c, s) for g, c, s in zip(groups, cells, symbols, strict=True) if g == group]
        frequencies, log_ratio = Counter(symbol for _, symbol in pairs), 0.0
        for (_, symbol), count in Counter(pairs).items():
            frequency = frequencies[symbol] / len(pairs)
            log_ratio += math.lgamma(2 * frequency + count) - math.lgamma(2 * frequency)
            log_ratio -= count * math.log(frequency)
        log_ratio -= sum(math.lgamma(2 + n) for n in Counter(c for c, _ in pairs).values())
        gain += np.logaddexp(0, log_ratio) - math.log(2)
    return gain


def test_gains_equal_the_dirichlet_evidence():
    rng = np.random.default_rng(0)
    groups, actions, feature = rng.integers([[3], [4], [11]], size=(3, 400))
    symbols = ((actions - feature) % 4 == 1) ^ (rng.random(400) < 0.1)
    targets = [Target(groups, 1 * symbols), Target(groups, 1 * symbols, True, 1.0 * actions, 4)]
    values = np.array([feature - 5, feature - 5, 0 * feature], float)
    actual = FeatureScorer(targets, np.arange(400)).score_features(values, np.zeros(3, bool))
    expected = [
        compute_expected_gain(groups, symbols, c) for c in (feature, (actions - feature) % 4)
    ]
    np.testing.assert_allclose(actual[0], expected)
    assert np.isnan(actual[1:]).all()


def test_product_of_choices_holds_the_cheapest_combinations():
    costs = np.random.default_rng(0).random((2, 30))
    factors = [
        make_choices(c, range(30), row) for c, row in zip((SOURCE, WHERE), costs, strict=True)
    ]
    expected = sorted(itertools.product(range(30), repeat=2), key=lambda p: costs[[0, 1], p].sum())
    actual = multiply_choices(factors, 50).instructions[:, [SOURCE, WHERE]]
    np.testing.assert_array_equal(actual, expected[:50])


@pytest.fixture
def long_table(table, append_random_row):
    for _ in range(500):
        append_random_row(table)
    return table


def search_symbols(table, rows, symbols):
    targets, rng = [Target(0 * symbols, symbols)], np.random.default_rng(0)
    return finish_search(search_programs(table, rows, targets, {}, 100.0, 60_000, rng))


@pytest.mark.parametrize(
    "text",
    [
        "count(where=observation[0] == 2) % 2",
        "last(observation[1], where=reward > 0)",
        "count(where=observation[0] == now(observation[1]), since=reward > 0)",
    ],
)
def test_search_finds_a_program_that_determines_the_target(long_table, text):
    rows = long_table.get_cycle_rows(0)
    values = ProgramEvaluator(long_table, [parse_program(text, long_table)]).evaluate_rows(rows - 1)
    symbols = np.unique(values[0], return_inverse=True)[1]
    best = search_symbols(long_table, rows, symbols)[0].program
    found = ProgramEvaluator(long_table, [best]).evaluate_rows(rows - 1)[0]
    assert Target(np.unique(found, return_inverse=True)[1], symbols).compute_residuals().sum() == 0


def test_short_program_is_found_where_only_rare_cycles_show_it(long_table, append_random_row):
    for _ in range(3000):
        append_random_row(long_table)
    rows, rng = long_table.get_cycle_rows(0), np.random.default_rng(2)
    program = parse_program("first(observation[0])", long_table)
    values = ProgramEvaluator(long_table, [program]).evaluate_rows(rows - 1)[0]
    is_rare = np.arange(len(rows)) % 100 == 99
    symbols = np.where(is_rare, values.astype(int), rng.integers(3, size=len(rows)))
    search = search_programs(long_table, rows, [Target(1 * is_rare, symbols)], {}, 100.0, 2e4, rng)
    assert finish_search(search)[0].program == program


def test_no_program_repays_its_description_on_noise(long_table):
    rows = long_table.get_cycle_rows(0)
    symbols = np.random.default_rng(5).integers(2, size=len(rows))
    assert search_symbols(long_table, rows, symbols) == []
