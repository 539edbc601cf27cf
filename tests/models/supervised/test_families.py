"""Each compiled search and sum, against a slow and obvious version."""

import itertools
import math

import numpy as np
import pytest
from scipy.special import gammaln, logsumexp, ndtr

from aixi.models.supervised.bitsets import unpack_bits
from aixi.models.supervised.columns import ColumnEncoder
from aixi.models.supervised.conditions import Conditions
from aixi.models.supervised.counts import CountingRules
from aixi.models.supervised.family import EncodedRows, TrainingSet, compute_noise_model
from aixi.models.supervised.packed_trees import LEAF, MAX_SWEPT_NODES, pack_trees
from aixi.models.supervised.parities import Parities
from aixi.models.supervised.probit import Probit
from aixi.models.supervised.regressions import compute_label_bits
from aixi.models.supervised.rules import RuleLists
from aixi.models.supervised.trees import Trees


def make_training_set(values, labels, classes=2):
    raw = list(values.T.astype(float))
    columns = ColumnEncoder(list("abcdefgh")[: len(raw)], raw)
    encoded = columns.encode_columns(raw)
    sample = TrainingSet(Conditions(columns, encoded), encoded, np.array(labels, np.int64), classes)
    return sample, EncodedRows(encoded, sample.truth)


@pytest.mark.parametrize("classes", [2, 3])
def test_noise_model_is_normalized_and_rate_equals_predictive_probability(classes):
    bits, rates = compute_noise_model(9, classes)
    pattern_counts = [math.comb(9, errors) * (classes - 1) ** errors for errors in range(10)]
    assert pattern_counts @ 2**-bits == pytest.approx(1)
    assert rates == pytest.approx(
        (classes - 1) * 2 ** (bits - compute_noise_model(10, classes)[0][1:])
    )


@pytest.mark.parametrize("family", [RuleLists, CountingRules, Parities])
def test_search_error_counts_match_predictions(family):
    rng = np.random.default_rng(0)
    values = rng.integers(3, size=(150, 5))
    labels = ((values[:, 0] > 0) ^ (values[:, 1] == 1)) ^ (rng.random(150) < 0.15)
    sample, rows = make_training_set(values, labels)
    fitted = family(sample, 0.1, rng)
    posterior = fitted.posterior
    for hypothesis in range(min(len(posterior.retained), 10)):
        posterior.weights = np.eye(len(posterior.retained))[hypothesis]
        errors = (fitted.predict_probabilities(rows).argmax(axis=1) != labels).sum()
        assert sample.noise_rates[errors] == posterior.rates[hypothesis]


@pytest.mark.parametrize("family", [RuleLists, CountingRules, Parities, Trees])
def test_family_code_lengths_satisfy_kraft_inequality(family):
    values, rng = np.array(list(itertools.product((0, 1), repeat=3)))[:6], np.random.default_rng(0)
    total = 0.0
    for labels in itertools.product((0, 1), repeat=6):
        arguments = make_training_set(values, labels)[0], 0.1, rng
        total += 2 ** -family(*arguments[: 2 if family is Trees else 3]).bits
    assert 0.2 < total <= 1


def test_trees_match_exact_sum_when_all_tests_are_candidates():
    rng = np.random.default_rng(1)
    sample, _ = make_training_set(
        rng.integers(2, size=(40, 3)), rng.integers(3, size=40), classes=3
    )
    tests = unpack_bits(sample.truth[:-2:2], 40).astype(bool)

    def compute_evidence(rows):
        counts = np.bincount(sample.labels[rows], minlength=3)
        mixed = np.exp((gammaln(counts + 1 / 3) - gammaln(1 / 3)).sum() - gammaln(rows.sum() + 1))
        if counts.max() == rows.sum():
            return (mixed + 1 / 3) / 4
        useful = [test for test in tests if (rows & test).any() and (rows & ~test).any()]
        return (
            mixed / 4
            + sum(compute_evidence(rows & t) * compute_evidence(rows & ~t) for t in useful) / 6
        )

    assert Trees(sample, 1.0).bits == pytest.approx(-math.log2(compute_evidence(np.ones(40, bool))))


def test_expectation_propagation_matches_integration():
    rng = np.random.default_rng(0)
    features = rng.normal(size=(25, 2))
    labels = (features @ [1.0, -0.5] + rng.normal(size=25) > 0).astype(int)
    grid = np.array(list(itertools.product(np.linspace(-4, 4, 81), repeat=2)))
    log_prior = -(grid**2).sum(axis=1) / 2
    terms = np.log(0.001 + 0.998 * ndtr((2 * labels - 1) * (grid @ features.T)))
    joint = log_prior - logsumexp(log_prior) + terms.sum(axis=1)
    probit = Probit(2, labels, 2, flip_rate=0.001)
    bits = compute_label_bits(probit.run_sweep(features), labels)
    assert bits == pytest.approx(-logsumexp(joint) / math.log(2), abs=0.2)
    probit.run_sweep(features)
    leave_one_out = np.exp(logsumexp(joint) - logsumexp(joint[:, None] - terms, axis=0))
    assert probit.run_sweep(features)[np.arange(25), labels] == pytest.approx(
        leave_one_out, abs=0.01
    )


def test_compressed_posterior_is_exact_at_full_rank():
    rng = np.random.default_rng(0)
    features = rng.normal(size=(30, 4))
    probit = Probit(4, (features[:, 0] > 0).astype(int), 2, flip_rate=0.0)
    probit.run_sweep(features)
    variances = ((features @ probit.covariances[0]) * features).sum(axis=1)
    expected = ndtr(features @ probit.means[0] / np.sqrt(1 + variances))
    compressed = probit.compress_posterior(features, rank=4)
    actual = compressed.convert_scores(compressed.weights @ features.T)
    assert actual[:, 1] == pytest.approx(expected)


@pytest.mark.parametrize("split_count", [0, 5, MAX_SWEPT_NODES])
def test_packed_trees_match_a_recursive_descent(split_count):
    rng, is_text = np.random.default_rng(0), np.array([False, True])
    nodes = [(rng.integers(2), 2 * node + 1) for node in range(split_count)]
    nodes += [(LEAF, rng.integers(3)) for _ in range(split_count + 1)]
    thresholds = rng.integers(4, size=len(nodes)).astype(float)
    values = rng.integers(4, size=(300, 2)).astype(float)

    def predict_class(row, node=0):
        (column, link), threshold = nodes[node], thresholds[node]
        if column == LEAF:
            return link
        passes = row[column] == threshold if is_text[column] else row[column] > threshold
        return predict_class(row, link + passes)

    actual = (
        pack_trees([(np.array(nodes), thresholds)] * 3, is_text).truncate(2).count_votes(values, 3)
    )
    assert (actual == 2 * np.eye(3)[list(map(predict_class, values))]).all()
