"""Agents in spaces with real and text fields, and with names for their values."""

import io
import pickle
import tracemalloc

import numpy as np
import pytest
from gymnasium import spaces

import aixi
from aixi.agents.baselines import QLambda, RandomAgent

OBSERVATIONS = spaces.Dict(level=spaces.Box(0, 1, (2,)), mission=spaces.Text(8))
ACTIONS = spaces.Tuple([spaces.Discrete(2), spaces.Box(0, 10, ())])


def run_cycles(agent, cycle_count, scale=1.0, offset=0.0):
    """The first part of the action pays if it says whether the first level is high."""
    rng, actions = np.random.default_rng(0), []
    levels = rng.random((cycle_count + 1, 2))
    levels[::9, 1] = np.nan
    observations = [{"level": scale * level + offset, "mission": "go"} for level in levels]
    agent.start(observations[0])
    for cycle in range(cycle_count):
        actions.append(action := agent.act())
        agent.perceive(
            action, observations[cycle + 1], float(action[0] == (levels[cycle, 0] > 0.5))
        )
    return actions


def copy_through_file(agent):
    agent.save(buffer := io.BytesIO())
    buffer.seek(0)
    return aixi.load(buffer)


def test_random_agent_covers_a_real_action_space_and_resumes():
    agent = RandomAgent(OBSERVATIONS, ACTIONS, 0)
    actions = run_cycles(agent, 200)
    assert all(map(ACTIONS.contains, actions))
    assert len({float(dose) for _, dose in actions}) == 200
    agent.act()
    assert run_cycles(copy_through_file(agent), 3) == run_cycles(agent, 3)


def test_default_agent_actions_are_invariant_to_units():
    expected, actual = (
        [
            int(action[0])
            for action in run_cycles(aixi.Agent(OBSERVATIONS, spaces.MultiBinary(1), 0), 40, *units)
        ]
        for units in ((1.0, 0.0), (1024.0, 4096.0))
    )
    assert actual == expected


def test_default_agent_takes_and_records_a_refined_action(monkeypatch):
    agent = aixi.Agent(spaces.Discrete(1), spaces.Box(0, 10, (1,)), 0)
    agent.start(0)
    agent.perceive([3.21], 0, 1.0)
    agent.explain()
    policy_type = type(agent.mixture.best_policy)
    monkeypatch.setattr(policy_type, "refine_action", lambda self, action: np.array([1.0625]))
    agent.perceive(agent.act(), 0, 1.0)
    assert agent.mixture.table.numbers[1:3, -1].tolist() == [3.21, 1.0625]


def test_infinite_reading_leaves_agent_unchanged():
    agent = aixi.Agent(OBSERVATIONS, ACTIONS, 0)
    agent.start({"level": [0, 0], "mission": "go"})
    before = pickle.dumps(agent)
    with pytest.raises(aixi.InputError, match=r"observation\['level'\]\[1\] is -inf"):
        agent.perceive((0, 1.0), {"level": [0, -np.inf], "mission": "stop"}, 0.0)
    assert pickle.dumps(agent) == before


@pytest.mark.parametrize("name", ["q-lambda", "mc-aixi-ctw", "aixi", "aixitl"])
@pytest.mark.parametrize("env_name", ["CartPole-v1", "Pendulum-v1"])
def test_finite_space_agent_error_names_the_remedy(name, env_name):
    with pytest.raises(aixi.InputError, match="--bins"):
        aixi.make_agent(name, aixi.make_env(env_name))


@pytest.mark.parametrize("name", ["q-lambda", "bayes"])
def test_explanation_uses_the_environments_names_after_saving(name):
    env = aixi.make_env("tiger")
    aixi.run(agent := aixi.make_agent(name, env, 0), env, 2, seed=0)
    loaded = copy_through_file(agent)
    assert set(loaded.explain().action_values) == {"listen", "open left", "open right"}
    assert loaded.observations.label(1) == "growl left"


def test_q_lambda_memory_follows_the_visited_pairs():
    agent = QLambda(spaces.Discrete(100), spaces.Discrete(2**20), 0)
    agent.start(0)
    tracemalloc.start()
    for observation in range(100):
        agent.perceive(observation, observation, 1.0)
    allocated_bytes = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert allocated_bytes < 100_000


def test_default_agent_runs_on_a_subset_of_a_large_grid():
    agent = aixi.Agent(spaces.Discrete(1), space := spaces.Box(-1, 1, (30,)), 0)
    agent.start(0)
    for _ in range(5):
        action = agent.act()
        assert space.contains(action)
        agent.perceive(action, 0, float(action[0]))
    assert len(agent.explain().action_values) == agent.actions.count <= 243
