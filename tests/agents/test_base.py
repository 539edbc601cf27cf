"""The interface that every agent shares, tested through the two baselines."""

import pickle

import numpy as np
import pytest
from gymnasium import spaces

from aixi.agents.baselines import QLambda, RandomAgent

SPACES = spaces.Discrete(3, start=1), spaces.Discrete(3, start=-1)


@pytest.fixture
def agent():
    agent = QLambda(*SPACES, seed=0, epsilon=0.5)
    agent.start(1)
    agent.perceive(0, 2, 1.0)
    return agent


@pytest.mark.parametrize(
    ("call", "arguments", "cause"),
    [
        ("start", [0], "observation 0 is outside"),
        ("act", [[0, 0, 0]], "mask is empty"),
        ("perceive", [2, 1, 0.0], "action 2 is outside"),
        ("perceive", [0, 4, 0.0], "observation 4 is outside"),
        ("perceive", [0, 1, np.nan], "reward must be finite"),
        ("perceive", [0, 1, -np.inf], "reward must be finite"),
        ("perceive", [0, 1, "1"], "reward must be a number"),
        ("perceive", [0, 1, 0.0, "no"], "terminated must be"),
        ("perceive", [0, 1, 0.0, False, [1, 0, 1]], "mask forbids"),
    ],
)
def test_invalid_input_raises_and_leaves_agent_unchanged(agent, call, arguments, cause):
    before = pickle.dumps(agent)
    with pytest.raises((ValueError, TypeError), match=cause):
        getattr(agent, call)(*arguments)
    assert pickle.dumps(agent) == before


def test_act_after_termination_requires_start(agent):
    agent.perceive(0, 1, 0.0, terminated=np.True_)
    with pytest.raises(ValueError, match="call start"):
        agent.act()
    agent.start(np.int64(3))
    assert agent.act([0, 0, 1]) == 1


def test_act_is_idempotent_and_obeys_mask():
    agent, taken = RandomAgent(*SPACES, seed=0), set()
    for _ in range(30):
        agent.start(1)
        (action,) = {agent.act([1, 0, 1]) for _ in range(5)}
        taken.add(action)
    assert taken == {-1, 1}


def test_frozen_copy_is_greedy_and_leaves_original_unchanged(agent):
    before, frozen_agent = pickle.dumps(agent), agent.frozen()
    for _ in range(30):
        frozen_agent.start(1)
        assert frozen_agent.act() == 0
        frozen_agent.perceive(0, 2, -100.0)
    assert pickle.dumps(agent) == before


def test_q_lambda_propagates_reward_along_greedy_actions_only():
    agent = QLambda(*SPACES, alpha=0.5, gamma=0.5, lambda_=0.5)
    agent.start(1)
    agent.perceive(0, 2, 0.0)
    agent.perceive(0, 3, 8.0, terminated=True)
    assert [agent.values[observation][1] for observation in (0, 1)] == [1, 4]
    agent.start(1)
    agent.perceive(0, 2, 0.0)
    agent.perceive(1, 1, 100.0, terminated=True)
    assert [agent.values[0][1], agent.values[1][2]] == [1.5, 50]


def test_act_obeys_the_mask_in_the_observation_unless_one_is_given():
    agent = RandomAgent(spaces.Dict({"action_mask": spaces.MultiBinary(3)}), SPACES[1], seed=0)
    masks = np.eye(3, dtype=np.int8)
    agent.start({"action_mask": masks[0]})
    for cycle in range(12):
        assert agent.act() == cycle % 3 - 1
        assert agent.act(masks[2]) == 1
        agent.perceive(1, {"action_mask": masks[(cycle + 1) % 3]}, 0.0)
    agent.perceive(-1, {"action_mask": 0 * masks[0]}, 0.0, terminated=True)
