"""``frozen``, ``explain`` and ``export_model`` reflect the model that acts."""

import numpy as np
import pytest

import aixi
from aixi.core.errors import InputError


def measure_random_reward(env):
    return np.mean(aixi.run(aixi.make_agent("random", env, seed=0), env, 3000, seed=0).rewards)


@pytest.mark.parametrize("cycle_count", [1, 37, 100, 233])
def test_frozen_copy_holds_the_posterior_and_never_learns(train_agent, cycle_count):
    agent, _ = train_agent("tiger", cycle_count, seed=1)
    frozen, expected = agent.frozen(), agent.explain()
    assert frozen.explain() == expected
    assert frozen.probability(0, 1, -1.0) == agent.probability(0, 1, -1.0)
    aixi.run(frozen, aixi.make_env("tiger"), 100, seed=2)
    actual_leader, expected_leader = frozen.explain().hypotheses[0], expected.hypotheses[0]
    assert (actual_leader.name, actual_leader.bits) == (expected_leader.name, expected_leader.bits)
    assert agent.explain() == expected


def test_frozen_agent_leaves_a_loop_that_it_does_not_predict(train_agent, make_rule_env):
    def move_along_ring(state, action, cycle, rng):
        """Action 0 advances, and action 1 half the time. From cycle 300, action 0 fails in 1."""
        advances = rng.random() < 0.5 if action else not (cycle > 300 and state == 1)
        next_state = (state + advances) % 3
        return next_state, next_state, float(advances and next_state == 0)

    env = make_rule_env(move_along_ring, 3)
    frozen = train_agent(env, 300, programs=False)[0].frozen()
    assert sum(aixi.run(frozen, env, 300, seed=1).rewards) > 10


def test_frozen_agent_has_bounded_memory_and_keeps_earning(train_agent, monkeypatch):
    monkeypatch.setattr("aixi.agents.default.mixture.FROZEN_ROW_LIMIT", 100)
    frozen = train_agent("counter", 150)[0].frozen()
    assert np.mean(aixi.run(frozen, aixi.make_env("counter"), 400, seed=1).rewards) > 0.9
    assert frozen.mixture.table.row_count < 260


def test_explanation_keeps_a_rare_large_loss_and_the_action_names(tiger_agent):
    explanation = tiger_agent.explain()
    assert "-100" in explanation
    assert "listen" in explanation.action_values
    assert max(explanation.action_values.values()) == 0
    assert sum(hypothesis.weight for hypothesis in explanation.hypotheses) == pytest.approx(1)


def test_explanation_lists_a_loss_that_occurred_once(train_agent, make_rule_env):
    env = make_rule_env(lambda _, action, cycle, rng: (0, 0, -500.0 if cycle == 20 else action))
    assert "-500" in train_agent(env, 300)[0].explain()


def test_exported_model_simulates_the_environment(train_agent, tiger_agent):
    loop_agent = train_agent("double-loop", 200)[0]
    for name, agent, tolerance in (("tiger", tiger_agent, 4), ("double-loop", loop_agent, 0.03)):
        actual, expected = map(measure_random_reward, (agent.export_model(), aixi.make_env(name)))
        assert actual == pytest.approx(expected, abs=tolerance), name


def test_exported_pomdp_file_reads_back(tiger_agent, tmp_path):
    path = tmp_path / "learned.pomdp"
    envs = tiger_agent.export_model(path), aixi.make_env(str(path))
    expected, actual = map(measure_random_reward, envs)
    assert envs[1].action_space.n == 3
    assert actual == pytest.approx(expected, abs=4)


def test_new_agent_has_no_model_to_export():
    agent = aixi.make_agent("default", aixi.make_env("tiger"))
    assert agent.situation() is None
    assert "nothing learned" in agent.explain()
    with pytest.raises(InputError, match="first cycle"):
        agent.export_model()
