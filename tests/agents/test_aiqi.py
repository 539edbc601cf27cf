import numpy as np
import pytest

import aixi
from aixi.core.errors import InputError
from aixi.models.ctw.percept_code import PerceptCode
from aixi.models.ctw.returns import ReturnModel, ReturnPredictor


def test_mean_level_equals_mean_of_listed_distribution():
    rng, predictor = np.random.default_rng(0), ReturnPredictor(PerceptCode([6], [0.0]), 3, 10)
    for _ in range(80):
        action = int(rng.integers(3))
        predictor.update(action, aixi.Percept(action + int(rng.integers(4)), 0.0))
        predictor.extend_context(int(rng.integers(4)), 2)
    for action in range(3):
        expected = sum(x.observation * p for x, p in predictor.distribution(action).items())
        assert predictor.compute_mean_level(action) == pytest.approx(expected)


def test_each_phase_equals_predictor_of_explicitly_augmented_history():
    rng, weights, code = np.random.default_rng(1), 0.9 ** np.arange(3), PerceptCode([2], [0, 1])
    model, cycles = ReturnModel(code, 2, weights, 8, 20, 1), []
    for cycle_count in range(1, 40):
        cycles.append((int(rng.integers(2)), aixi.Percept(*rng.integers(2, size=2).tolist())))
        model.update(*cycles[-1])
        expected = ReturnPredictor(PerceptCode([8], [0.0]), 2, 20)
        for index, (action, percept) in enumerate(cycles):
            if index % 3 == cycle_count % 3:
                total = weights @ [x.reward for _, x in cycles[index : index + 3]]
                expected.update(action, aixi.Percept(min(int(8 * total / weights.sum()), 7), 0.0))
            else:
                expected.extend_context(action, 1)
            expected.extend_context(code.encode_percept(percept), code.bits)
        assert model.predictors[model.phase].distribution(1) == expected.distribution(1)


def test_termination_ends_the_return():
    env = aixi.make_env("coin-flip")
    agent = aixi.aiqi(env.observation_space, env.action_space, horizon=2, discount=1, depth=2)
    for _ in range(200):
        agent.start(0)
        agent.perceive(0, 0, 1.0, terminated=True)
    agent.start(0)
    assert max(agent.explain().action_values.values()) == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("name", ["aiqi", "self-aixi"])
def test_greedy_action_is_legal(name):
    agent = aixi.make_agent(name, aixi.make_env("tiger"), 0).frozen()
    agent.start(0)
    assert [agent.act(np.arange(3) == action) for action in range(3)] == [0, 1, 2]


@pytest.mark.parametrize(
    "settings", [{"horizon": 0}, {"return_levels": 1}, {"discount": 2}, {"min_epsilon": -1}]
)
def test_invalid_setting_raises(settings):
    with pytest.raises(InputError):
        aixi.make_agent("aiqi", aixi.make_env("tiger"), **settings)


@pytest.mark.parametrize("name", ["aiqi", "self-aixi"])
def test_saved_agent_resumes_exactly_across_episodes(name, tmp_path):
    env = aixi.make_env("tic-tac-toe", episodic=True)
    agent = aixi.make_agent(name, env, 0, epsilon=0.1, depth=24, horizon=3)
    aixi.run(agent, env, 20, seed=0)
    agent.save(tmp_path / "agent.aixi")
    actual = aixi.run(aixi.load(tmp_path / "agent.aixi"), env, 20, seed=1)
    assert actual.actions.tolist() == aixi.run(agent, env, 20, seed=1).actions.tolist()
