"""The Baum–Welch kernels against sums over all hidden paths."""

import math
from itertools import product

import numpy as np
import pytest

from aixi.inference.dirichlet import CONCENTRATION, SPARSE_CONCENTRATION
from aixi.models.hmm.baum_welch import Counts, compute_code_length, run_forward_backward

TRANSITION_OF_PAIR = np.array([0, 0, 1, 1, 2])


def run_on_random_model(state_count, length):
    rng = np.random.default_rng(length)
    transitions = rng.uniform(0.05, 0.5, (3, state_count, state_count))
    emissions, pairs = rng.uniform(0.05, 1, (5, state_count)), rng.integers(5, size=length)
    counts = Counts(np.zeros_like(transitions), np.zeros_like(emissions))
    beliefs = np.empty((length + 3, state_count + 1))
    arguments = pairs, TRANSITION_OF_PAIR, transitions, emissions, beliefs, counts
    return run_forward_backward(*arguments), pairs, transitions, emissions, counts


@pytest.mark.parametrize(("state_count", "length"), [(1, 4), (2, 1), (2, 7), (3, 5)])
def test_forward_backward_equals_the_sum_over_paths(state_count, length):
    log_likelihood, pairs, transitions, emissions, counts = run_on_random_model(state_count, length)
    total, expected = 0.0, Counts(np.zeros_like(transitions), np.zeros_like(emissions))
    for path in product(range(state_count), repeat=length + 1):
        indices, emitted = (TRANSITION_OF_PAIR[pairs], path[:-1], path[1:]), (pairs, path[1:])
        probability = transitions[indices].prod() * emissions[emitted].prod() / state_count
        np.add.at(expected.transitions, indices, probability)
        np.add.at(expected.emissions, emitted, probability)
        total += probability
    assert log_likelihood == pytest.approx(math.log(total))
    assert counts.transitions == pytest.approx(expected.transitions / total)
    assert counts.emissions == pytest.approx(expected.emissions / total)


def test_long_sequence_does_not_underflow():
    log_likelihood, pairs, transitions, emissions, counts = run_on_random_model(1, 5000)
    expected = np.log(transitions[TRANSITION_OF_PAIR[pairs], 0, 0] * emissions[pairs, 0]).sum()
    assert log_likelihood == pytest.approx(expected)
    assert counts.transitions.sum() == pytest.approx(5000)


def test_code_length_equals_mixture_of_two_polya_urns():
    symbols, frequencies = [0, 0, 2, 0, 2, 0], np.array([0.5, 0.3, 0.2])
    probabilities = [
        math.prod(
            (symbols[:index].count(symbol) + weight * frequencies[symbol]) / (index + weight)
            for index, symbol in enumerate(symbols)
        )
        for weight in (CONCENTRATION, SPARSE_CONCENTRATION)
    ]
    actual = compute_code_length(np.array([[4.0], [0.0], [2.0]]), np.zeros(3, int), frequencies)
    assert actual == pytest.approx(-math.log(np.mean(probabilities)))
