import signal

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

import aixi
from aixi.agents.baselines import QLambda, RandomAgent
from aixi.environments.lookup import make_env
from aixi.experiments.logs import learn_from
from aixi.experiments.loop import Interaction


class Walk(gym.Env):
    """−1 a step until the goal, three steps on. It writes each mask into the same array."""

    observation_space, action_space = spaces.Discrete(4), spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        self.position, self.mask = 0, np.int8([0, 1])
        return np.int64(0), {"action_mask": self.mask}

    def step(self, action):
        assert self.mask[action]
        self.position += 2 * action - 1
        self.mask[0] = self.position > 0
        return (
            self.position,
            np.float32(-1),
            np.bool_(self.position == 3),
            False,
            {"action_mask": self.mask},
        )


def make_agent_for(env, kind=QLambda, seed=0):
    return kind(env.observation_space, env.action_space, seed)


def test_run_records_terminations_and_masks():
    agent = make_agent_for(env := Walk())
    history = aixi.run(agent, env, 500)
    assert all(
        cycle.legal[0] == (cycle.initial_observation is None)
        for cycle in history
        if cycle.initial_observation == 0
    )
    assert aixi.run(agent.frozen(), env, 30).episode_returns.tolist() == [-3] * 10


def test_truncation_starts_episode_without_termination():
    env = make_env("bandit", arms=[1.0], max_episode_steps=2)
    agent = make_agent_for(env)
    history = aixi.run(agent, env, 1000)
    assert (history.truncated.sum(), history.terminated.sum()) == (500, 0)
    assert agent.values[0][0] == pytest.approx(1 / (1 - agent.gamma), rel=0.01)


def test_seeded_run_is_independent_of_callbacks():
    def rewards(seed, watchers=()):
        env = make_env("cheese-maze")
        return aixi.run(make_agent_for(env, seed=seed), env, 60, seed, watchers).rewards.tolist()

    def neighbour(_):
        aixi.run(make_agent_for(env := make_env("tiger"), RandomAgent), env, 2)

    assert rewards(1) == rewards(1, [neighbour]) != rewards(2)


@pytest.mark.parametrize(("method", "cycles"), [("_act", 3), ("_perceive", 4)])
def test_sigint_interrupts_act_but_is_deferred_in_perceive(method, cycles, monkeypatch):
    original = getattr(QLambda, method)

    def interrupted(self, *arguments):
        if self.cycles == 3:
            signal.raise_signal(signal.SIGINT)
        return original(self, *arguments)

    signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it.
    interaction = Interaction(make_agent_for(env := Walk()), env)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(QLambda, method, interrupted)
        interaction.advance(10)
    assert interaction.agent.cycles == len(interaction.history) == cycles
    assert not interaction.guard.was_aborted
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    interaction.advance(5)
    assert len(interaction.history) == cycles + 5


def test_run_raises_on_invalid_input():
    agent = make_agent_for(env := Walk())
    for arguments, cause in [
        ((agent, make_env("tiger")), "was made for the observation space"),
        ((env, env), "must be an instance of BaseAgent"),
        ((agent, "tiger"), "must be a Gymnasium Env"),
        ((agent, env, -1), "at least 0"),
        ((agent, gym.wrappers.TransformReward(env, lambda _: np.nan)), "must be finite"),
    ]:
        with pytest.raises((ValueError, TypeError), match=cause):
            aixi.run(*arguments)
    assert agent.cycles == 0


class Valves(gym.Env):
    """Allows only the action [0, 1], and says so by the given convention."""

    action_space = spaces.MultiDiscrete([2, 2])
    observation_space = spaces.Dict(action_mask=spaces.Tuple([spaces.MultiBinary(2)] * 2))

    def __init__(self, convention):
        self.observation = {"action_mask": (np.int8([1, 0]), np.int8([0, 1]))}
        if convention == "method":
            self.observation_space, self.observation = spaces.Discrete(1), 0
            self.action_masks = lambda: [True, False, False, True]

    def reset(self, *, seed=None, options=None):
        return self.observation, {}

    def step(self, action):
        action[:] = 1  # The run must record the action as it was chosen.
        return self.observation, 1.0, False, False, {}


@pytest.mark.parametrize("convention", ["method", "observation"])
def test_run_finds_wrapped_masks_and_records_mutated_actions(convention):
    env = gym.wrappers.TimeLimit(Valves(convention), 5)
    history = aixi.run(agent := make_agent_for(env), env, 20)
    assert history.actions.tolist() == [[0, 1]] * 20
    assert [list(row) for row in agent.values.values()] == [[1]]
    assert len(learn_from(make_agent_for(env), history)) == 20
