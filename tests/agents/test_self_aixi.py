import numpy as np
import pytest

import aixi
from aixi.agents.policy_rollouts import PolicyRollouts
from aixi.models.ctw.percept_code import PerceptCode
from aixi.models.ctw.self_prediction import SelfPredictingCTW


@pytest.fixture
def model():
    """The action repeats the last observation, and action 1 pays; both have 10% noise."""
    rng, observation = np.random.default_rng(0), 0
    model = SelfPredictingCTW(PerceptCode([2], [0, 1]), 2, 4)
    for _ in range(60):
        action = observation ^ int(rng.random() < 0.1)
        observation = int(rng.random() < 0.3 + 0.5 * action)
        model.update(action, aixi.Percept(observation, float(action ^ (rng.random() < 0.1))))
    return model


def compute_exact_value(model, action, horizon):
    value = 0.0
    for percept, probability in model.distribution(action).items():
        value += probability * percept.reward
        if horizon > 1:
            model.update(action, percept)
            for next_action in (0, 1):
                weight = probability * model.compute_action_probability(next_action)
                value += weight * compute_exact_value(model, next_action, horizon - 1)
            model.undo()
    return value


def test_rollouts_converge_to_exact_on_policy_values(model):
    expected = [compute_exact_value(model, action, 3) for action in (0, 1)]
    planner = PolicyRollouts(aixi.Horizon(3), 100_000)
    actual = planner.plan(model, np.ones(2, bool), np.random.default_rng(0)).values
    assert actual == pytest.approx(expected, abs=0.015)
    assert [compute_exact_value(model, action, 3) for action in (0, 1)] == expected


@pytest.mark.parametrize("observation", [0, 1])
def test_policy_mixture_predicts_own_action(model, observation):
    model.update(observation, aixi.Percept(observation, 0.0))
    assert model.compute_action_probability(observation) > 0.7


def test_model_obeys_the_laws(model):
    aixi.check_model(model, actions=2)
