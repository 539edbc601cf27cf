"""The kernels of the tabular policy against plain iterations of their equations."""

import numpy as np
import pytest

from aixi.core.decision_problems import COUNT, MASK_PENALTY, REWARD_SUM, TERMINAL_STATE
from aixi.planners.value_iteration import shrinkage
from aixi.planners.value_iteration.information import BONUS_DISCOUNT, _propagate_bonuses

STATE_COUNT, ACTION_COUNT, DISCOUNT = 7, 3, 0.9
PAIR_COUNT = STATE_COUNT * ACTION_COUNT
INITIAL_COUNTS = np.arange(STATE_COUNT) % 3.0


def draw_transitions(rng, can_terminate):
    """Return the counts by pair and next state, their probabilities, and the edge list."""
    shape = PAIR_COUNT, STATE_COUNT
    counts = rng.integers(1, 9, shape) * (rng.random(shape) < 0.3)
    counts[:, 1] += 1
    counts[:, TERMINAL_STATE] *= can_terminate
    counts[:ACTION_COUNT] = 0
    edges = np.stack([*np.nonzero(counts), counts[counts > 0]], axis=1)
    return counts, counts / np.maximum(counts.sum(axis=1, keepdims=True), 1), edges


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("can_terminate", "restarts"), [(True, False), (False, True), (True, True)]
)
def test_without_noise_it_is_plain_value_iteration(seed, can_terminate, restarts):
    rng = np.random.default_rng(seed)
    counts, probabilities, edges = draw_transitions(rng, can_terminate)
    rewards, statistics = rng.normal(size=PAIR_COUNT), np.zeros((4, PAIR_COUNT))
    statistics[COUNT] = counts.sum(axis=1)
    statistics[REWARD_SUM] = statistics[COUNT] * rewards
    statistics[MASK_PENALTY, ::ACTION_COUNT] = np.where(rng.random(STATE_COUNT) < 0.5, -np.inf, 0)
    expected = np.zeros(STATE_COUNT)
    for _ in range(300):
        action_values = rewards + DISCOUNT * probabilities @ expected
        expected = (action_values + statistics[MASK_PENALTY]).reshape(STATE_COUNT, -1).max(axis=1)
        expected[TERMINAL_STATE] = restarts * np.average(expected, weights=INITIAL_COUNTS)

    estimates, values = np.zeros((shrinkage.ESTIMATE_COUNT, PAIR_COUNT)), np.zeros(STATE_COUNT)
    hierarchy = np.zeros((PAIR_COUNT, 1), np.int32), np.zeros(1, np.int32), False, np.zeros((1, 2))
    variances = np.array([0.0, 1.0, 0.0, 1.0])
    mdp = statistics, edges, INITIAL_COUNTS, *hierarchy, estimates, variances
    assert shrinkage.iterate_values(*mdp, values, DISCOUNT, restarts, 500) < 500
    shrinkage.evaluate_pairs(statistics, estimates, variances, DISCOUNT, 0, PAIR_COUNT)
    assert values == pytest.approx(expected, abs=2e-3)
    actual = estimates[shrinkage.VALUE, ACTION_COUNT:]
    assert actual == pytest.approx(action_values[ACTION_COUNT:], abs=2e-3)


def test_prior_leaves_its_pair_out_and_shrinks_towards_the_parent():
    counts, means = np.array([1.0, 3.0, 0.0, 4.0]), np.array([1.0, 2.0, 0.0, 7.0])
    leaves, priors = np.array([1, 1, 1, 2], np.int32), np.zeros(4)
    shrinkage.compute_shrinkage_priors(
        leaves.reshape(4, 1),
        np.zeros(3, np.int32),
        False,
        counts,
        counts * means,
        np.zeros((3, 2)),
        priors,
    )
    weights = counts / (counts + 1)
    for pair in range(4):
        peers = weights * (leaves == leaves[pair]) * (np.arange(4) != pair)
        expected = (peers @ means + np.average(means, weights=weights)) / (peers.sum() + 1)
        assert priors[pair] == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(3))
def test_bonuses_solve_their_equation_and_never_exceed_the_best_price(seed):
    rng = np.random.default_rng(seed)
    _, probabilities, edges = draw_transitions(rng, can_terminate=True)
    values, prices = rng.random((STATE_COUNT, ACTION_COUNT)), rng.random(PAIR_COUNT) ** 4
    advantages = (values - values.max(axis=1, keepdims=True)).ravel()
    expected = np.zeros(STATE_COUNT)
    for _ in range(2000):
        gains = advantages + np.maximum(prices, BONUS_DISCOUNT * probabilities @ expected)
        expected = gains.reshape(STATE_COUNT, -1).max(axis=1)
        expected[TERMINAL_STATE] = np.average(expected, weights=INITIAL_COUNTS)
    onward, bonuses = np.zeros(PAIR_COUNT), np.zeros(STATE_COUNT)
    mdp = advantages, prices, edges, probabilities[probabilities > 0], INITIAL_COUNTS
    for _ in range(200):  # One call stops as soon as no bonus rises by 2%.
        _propagate_bonuses(*mdp, 100, onward, bonuses)
    assert bonuses == pytest.approx(expected, abs=1e-3)
    assert bonuses.max() <= prices.max()
