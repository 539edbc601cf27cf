from functools import cache

import numpy as np
import pytest

from aixi.planners.point_based.belief_points import BeliefValues, Dynamics

LISTEN_ACCURACY = 0.85
REWARDS = np.array([[-1.0, -1.0], [-100.0, 10.0], [10.0, -100.0]]) / 110
"""Listen, open left, open right; the tiger is left or right. In reward ranges."""


def make_tiger(is_episodic):
    steps = [
        np.diag([LISTEN_ACCURACY, 1 - LISTEN_ACCURACY]),
        np.diag([1 - LISTEN_ACCURACY, LISTEN_ACCURACY]),
        *[np.full((2, 2), 0.5)] * 2,
    ]
    pair_count = 2 if is_episodic else 4
    return Dynamics(np.array(steps[:pair_count]), np.array([0, 0, 1, 2][:pair_count]), REWARDS)


def compute_belief(net_left_count):
    """Return the belief after ``net_left_count`` more left than right observations."""
    odds = (LISTEN_ACCURACY / (1 - LISTEN_ACCURACY)) ** net_left_count
    return np.array([odds, 1]) / (odds + 1)


def make_expectimax(discount, is_episodic, depth=150):
    @cache
    def values(net_left_count, remaining_depth):
        belief = compute_belief(net_left_count)
        if not remaining_depth:
            return np.zeros(3)
        left_probability = belief @ [LISTEN_ACCURACY, 1 - LISTEN_ACCURACY]
        listen_value = left_probability * values(net_left_count + 1, remaining_depth - 1).max()
        listen_value += (1 - left_probability) * values(
            net_left_count - 1, remaining_depth - 1
        ).max()
        open_value = 0 if is_episodic else values(0, remaining_depth - 1).max()
        return REWARDS @ belief + discount * np.array([listen_value, open_value, open_value])

    return lambda net_left_count: values(net_left_count, depth)


@pytest.mark.parametrize("is_episodic", [False, True])
@pytest.mark.parametrize("discount", [0.5, 0.95])
def test_action_value_differences_equal_expectimax_on_tiger(discount, is_episodic):
    belief_values = BeliefValues(make_tiger(is_episodic), np.array([[0.5, 0.5]]), discount)
    compute_expected = make_expectimax(discount, is_episodic, depth=80)
    for net_left_count in range(-3, 4):
        values = belief_values.compute_action_values(compute_belief(net_left_count))
        assert values - values[0] == pytest.approx(
            compute_expected(net_left_count) - compute_expected(net_left_count)[0], abs=1e-3
        )
        assert values.argmax() == compute_expected(net_left_count).argmax()


def test_belief_values_equal_value_iteration_when_fully_observable():
    rng = np.random.default_rng(0)
    transitions, rewards = rng.dirichlet(np.ones(4), (2, 4)), rng.random((2, 4))
    steps = np.array(
        [transitions[action] * indicator for action in range(2) for indicator in np.eye(4)]
    )
    belief_values = BeliefValues(Dynamics(steps, np.repeat([0, 1], 4), rewards), np.eye(4), 0.995)
    q = np.zeros((2, 4))
    for _ in range(100):
        q = rewards + 0.995 * transitions @ q.max(axis=0)
    gaps = [np.diff(belief_values.compute_action_values(corner))[0] for corner in np.eye(4)]
    assert gaps == pytest.approx(q[1] - q[0], abs=1e-3)


def test_action_values_equal_rewards_when_every_step_terminates():
    dynamics = Dynamics(np.zeros((0, 2, 2)), np.zeros(0, int), REWARDS)
    values = BeliefValues(dynamics, np.eye(2), 0.9).compute_action_values(compute_belief(1))
    assert values == pytest.approx(REWARDS @ compute_belief(1))
