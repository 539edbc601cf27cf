import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

import aixi
from aixi.core.laws import check_model
from aixi.core.world import Outcome, World
from aixi.environments.world_env import WorldEnv
from aixi.models.ctw.percept_code import QUANTIZED_LEVEL_COUNT, quantize_rewards


class Walk(World):
    """Each step costs 1, until the right end of a corridor ends the episode."""

    observation_space, action_space = spaces.Discrete(4), spaces.Discrete(2)

    def openings(self):
        return [Outcome(1.0, 0, 0)]

    def outcomes(self, state, action):
        after = max(state + 2 * action - 1, 0)
        return [Outcome(1.0, after, after, -1.0, after == 3)]


def make_mc_aixi(env, **settings):
    return aixi.mc_aixi_ctw(env.observation_space, env.action_space, **{"seed": 0} | settings)


def make_bandit_agent(**settings):
    agent = aixi.mc_aixi_ctw(spaces.Discrete(1), spaces.Discrete(3), seed=0, **settings)
    agent.start(0)
    return agent


def test_agent_learns_corridor_with_published_settings():
    env = gym.make("aixi/1DMaze-v0")
    agent = make_mc_aixi(
        env, rewards=[0, 1], depth=32, horizon=10, simulations=200, epsilon=0.9, epsilon_decay=0.99
    )
    aixi.run(agent, env, 500, seed=0)
    assert aixi.run(agent.frozen(), env, 200, seed=1).mean_reward >= 0.475


@pytest.mark.parametrize("rewards", [None, [-1]])
def test_termination_stops_cost_accumulation(rewards):
    env = WorldEnv(Walk())
    agent = make_mc_aixi(env, rewards=rewards, horizon=5, simulations=300)
    aixi.run(agent, env, 600, seed=0)
    assert aixi.run(agent.frozen(), env, 30).episode_returns.tolist() == [-3] * 10


def test_learned_code_gives_same_model_as_given_code():
    env = gym.make("aixi/Tiger-v0")
    given_code_agent, learned_code_agent = (
        make_mc_aixi(env, rewards=r, epsilon=1, epsilon_decay=1) for r in ([10, -1, -100], None)
    )
    for agent in (given_code_agent, learned_code_agent):
        aixi.run(agent, env, 200, seed=0)
    assert learned_code_agent.model.distribution(1) == given_code_agent.model.distribution(1)
    check_model(learned_code_agent.model, 3, cycles=4)


def test_continuous_rewards_are_quantized_and_late_outlier_is_kept():
    agent, rng = make_bandit_agent(horizon=1, simulations=100), np.random.default_rng(0)
    for action in rng.integers(3, size=1500):
        agent.perceive(action, 0, rng.normal([0, 1, -1][action]))
    assert len(agent.model.code.rewards) == QUANTIZED_LEVEL_COUNT
    assert agent.frozen().act() == 1
    agent.perceive(2, 0, 1e6)
    assert agent.model.code.rewards[-1] == 1e6


def test_quantize_rewards_handles_nearly_equal_rewards():
    levels, _ = quantize_rewards(np.append(1 + np.arange(40) * 2.0**-52, [1e200, -1e200] * 9))
    assert np.isfinite(levels).all()
    assert levels[[0, -1]] == pytest.approx([-1e200, 1e200])


def test_mask_applies_to_exploration_and_planning():
    agent = make_bandit_agent(epsilon=0.5, epsilon_decay=1, simulations=20)
    for _ in range(20):
        agent.perceive(0, 0, 1.0)
        assert agent.act([0, 1, 1]) != 0


def test_exploration_follows_the_schedule_and_stops_when_frozen():
    agent = make_bandit_agent(epsilon=0.8, epsilon_decay=0.5)
    agent.perceive(0, 0, 1.0)
    agent.perceive(1, 0, 0.0)
    frozen = agent.frozen()
    frozen.perceive(2, 0, 7.0, terminated=True)
    assert (agent.exploration_rate, frozen.exploration_rate) == (0.2, 0)
    assert frozen.model.log_probability == agent.model.log_probability
    assert frozen.model.code.rewards.tolist() == [0, 1]


def test_saving_and_explaining_do_not_change_the_run(tmp_path):
    env = gym.make("FrozenLake-v1")
    agent = make_mc_aixi(env, simulations=30, epsilon=0.3)
    aixi.run(agent, env, 100, seed=0)
    agent.save(tmp_path / "agent")
    assert "100 cycles" in agent.explain()
    first, second = (aixi.run(each, env, 100, 1) for each in (agent, aixi.load(tmp_path / "agent")))
    assert list(first) == list(second)


def test_unlisted_reward_raises_without_changing_state():
    agent = make_bandit_agent(rewards=[0, 0.1])
    agent.perceive(0, 0, np.float32(0.1))
    before = agent.model.distribution(0)
    with pytest.raises(ValueError, match=r"reward 2\.0 is not among"):
        agent.perceive(0, 0, 2)
    assert (agent.cycles, agent.model.distribution(0)) == (1, before)


@pytest.mark.parametrize(
    "settings",
    [
        {"rewards": []},
        {"rewards": 3},
        {"rewards": [float("nan")]},
        {"depth": -1},
        {"depth": 10**6},
        {"horizon": 0},
        {"horizon": 2.5},
        {"simulations": 0},
        {"epsilon": 2},
        {"memory": 0},
    ],
)
def test_invalid_settings_raise_with_parameter_name(settings):
    with pytest.raises((TypeError, ValueError), match=next(iter(settings)).rstrip("s")):
        make_bandit_agent(**settings)
