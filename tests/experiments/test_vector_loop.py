from functools import partial

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv

import aixi
from aixi.agents.baselines import QLambda, RandomAgent
from aixi.agents.default.config import AgentConfig
from aixi.agents.default.registry import MODEL_CLASSES
from aixi.experiments.logs import learn_from


class Countdown(gym.Env):
    """Observes the cycles left, of 1 to 4. Only the action of their parity is legal."""

    observation_space, action_space = gym.spaces.Discrete(5), gym.spaces.Discrete(2)

    def __init__(self, mask_source="info"):
        self.has_info_mask = mask_source == "info"
        if mask_source == "method":
            self.action_masks = self.get_mask

    def get_mask(self):
        return np.eye(2, dtype=np.int8)[self.remaining % 2]

    def get_info(self):
        return {"action_mask": self.get_mask()} if self.has_info_mask else {}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.remaining = int(self.np_random.integers(1, 5))
        return self.remaining, self.get_info()

    def step(self, action):
        assert action == self.remaining % 2
        self.remaining -= 1
        return self.remaining, 1.0, self.remaining == 0, False, self.get_info()


class DelayedCue(gym.Env):
    """Shows a bit, then 1 to 3 blanks, then asks for the bit."""

    observation_space, action_space = gym.spaces.Discrete(4), gym.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cue, self.remaining = map(int, self.np_random.integers([0, 2], [2, 5]))
        return self.cue, {}

    def step(self, action):
        self.remaining -= 1
        has_ended = self.remaining < 0
        return (
            2 + (self.remaining == 0),
            float(has_ended and action == self.cue),
            has_ended,
            False,
            {},
        )


class RecordingAgent(RandomAgent):
    def __init__(self, *spaces):
        super().__init__(*spaces, seed=0)
        self.episodes = []

    def _start(self, observation):
        self.episodes.append([observation])

    def _perceive(self, action, percept, legal):
        self.episodes[-1].append(percept.observation)


@pytest.mark.parametrize("mask_source", ["info", "method"])
@pytest.mark.parametrize("mode", AutoresetMode)
def test_agent_perceives_whole_episodes_under_each_autoreset_mode(mode, mask_source):
    env = SyncVectorEnv([partial(Countdown, mask_source)] * 3, autoreset_mode=mode, copy=False)
    agent = RecordingAgent(Countdown.observation_space, Countdown.action_space)
    history = aixi.run(agent, env, 100, seed=0)
    assert len(history) == agent.cycles == history.rewards.sum() == 100
    assert all((np.diff(episode) == -1).all() for episode in agent.episodes)
    expected = [episode[0] for episode in agent.episodes if episode[-1] == 0]
    assert history.episode_returns.tolist() == expected
    assert set(history.copy_indices) == {0, 1, 2}
    learn_from(
        other := RecordingAgent(Countdown.observation_space, Countdown.action_space), history
    )
    assert sorted(other.episodes) == sorted(agent.episodes)


def test_async_and_native_vector_environments_run():
    async_env = AsyncVectorEnv([lambda: gym.make("FrozenLake-v1")] * 2, context="spawn")
    sync_env = gym.make_vec("FrozenLake-v1", 2, vectorization_mode="sync")
    histories = [
        aixi.run(aixi.make_agent("q-lambda", e, 0), e, 80, 0) for e in (sync_env, async_env)
    ]
    async_env.close()
    assert histories[0].observations.tolist() == histories[1].observations.tolist()
    native_env = gym.make_vec("CartPole-v1", 2, vectorization_mode="vector_entry_point")
    returns = aixi.run(lambda observation: 0, native_env, 100, 0).episode_returns
    assert 8 <= returns.min() <= returns.max() <= 11


def make_default_agent(env, *class_names):
    """Return the default agent with only its base class and ``class_names``, which is faster."""
    excluded = tuple(name for name in list(MODEL_CLASSES)[1:] if name not in class_names)
    spaces = env.single_observation_space, env.single_action_space
    return aixi.Agent(*spaces, seed=0, config=AgentConfig(excluded_classes=excluded, compute=0.3))


def test_default_agent_learns_tiger_from_copies():
    env = SyncVectorEnv([partial(aixi.make_env, "tiger")] * 4)
    agent = make_default_agent(env, "hidden_states")
    aixi.run(agent, env, 500, 0)
    assert "from a log" not in agent.frozen().explain()
    assert aixi.run(agent.frozen(), env, 1500, 1).mean_reward > 0  # Listening for ever earns −1.


def test_default_agent_keeps_each_copys_memory():
    env = SyncVectorEnv([DelayedCue] * 8)
    history = aixi.run(make_default_agent(env, "action_features"), env, 700, 0)
    assert history.episode_returns[-30:].mean() > 0.9


def test_units_share_unfinished_episodes_and_keep_their_state():
    agent = QLambda(gym.spaces.Discrete(2), gym.spaces.Discrete(2), 0, epsilon=0, gamma=0)
    units = aixi.MultiUnitAgent(agent)
    units.start("teacher", 1)
    units.start("pupil", 0)
    for _ in range(20):
        units.perceive("teacher", 1, 1, 1.0)
    units.perceive("pupil", 0, 1, 0.0)
    assert all(units.act("pupil", mask) == 1 for mask in [None, np.ones(2, np.int8)])
    units.start("newcomer", 1)
    assert units.act("newcomer") == 1
    with pytest.raises(aixi.InputError, match="outside"):
        units.start("teacher", 7)
    with pytest.raises(aixi.InputError, match="no episode"):
        units.act("unknown")
    assert (agent.cycles, units.merge().cycles) == (0, 21)
    units.close()
    assert (agent.cycles, units.units) == (21, [])


def test_true_model_agent_tracks_each_copy():
    env = SyncVectorEnv([partial(aixi.make_env, "cheese-maze")] * 3)
    assert aixi.run(aixi.make_agent("aimu", env, 0), env, 300, 0).rewards.min() == -1


def test_action_features_know_that_a_wrong_answer_also_terminates():
    env = DelayedCue()
    agent = aixi.Agent(env.observation_space, env.action_space, seed=3, programs=False)
    aixi.run(agent, env, 300, 3)
    agent.mixture.advance_search(agent.rng)
    members = agent.mixture.leading_segment.members
    (member,) = [m for m in members if isinstance(m.model, MODEL_CLASSES["action_features"])]
    for observation in (1, 2, 3):  # The cue, a blank and the question.
        agent.start(1) if observation == 1 else agent.perceive(0, observation, 0.0)
    policy = agent.mixture.config.solve_problem(member.model.build_problem(), agent.rng)
    assert policy.problem.forecast_actions().termination_probabilities.min() > 0.6
    assert policy.compute_action_values(np.ones(2, bool)).argmax() == 1
