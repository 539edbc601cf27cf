import gymnasium as gym
import numpy as np
import pytest

import aixi


class Echo(gym.Env):
    """Pays its action, and observes the cycle number in an array that it reuses."""

    action_space = gym.spaces.Box(-1, 1, (1,))

    def __init__(self, shape=(2,)):
        self.observation_space = gym.spaces.Box(0, np.inf, shape)

    def reset(self, *, seed=None, options=None):
        self.array = np.zeros(self.observation_space.shape, np.float32)
        return self.array, {}

    def step(self, action):
        self.array += 1
        return self.array, float(action[0]), bool(self.array.max() == 3), False, {}


class RawAgent:
    def __init__(self):
        self.observations, self.actions = [], []

    def start(self, observation):
        self.observations.append(observation)

    def act(self):
        return np.array([0.123], np.float32)

    def perceive(self, action, observation, reward, terminated):
        self.observations.append(observation)
        self.actions.append(action.item())


class RecurrentModel:
    """Has the signature of Stable-Baselines3's ``predict``."""

    def predict(self, observation, state=None, episode_start=None, deterministic=False):
        assert deterministic and episode_start.tolist() == [not observation.any()]
        state = 0.25 + (state or 0)
        return np.array([state], np.float32), state


@pytest.mark.parametrize("shape", [(2,), (84, 84, 3)])
def test_external_agent_exchanges_raw_values(shape):
    history = aixi.run(agent := RawAgent(), Echo(shape), 4)
    assert [observation.max() for observation in agent.observations] == [0, 1, 2, 3, 0, 1]
    assert agent.observations[0].shape == shape
    assert history.rewards.tolist() == agent.actions == [np.float32(0.123)] * 4


def test_model_keeps_a_recurrent_state_for_each_episode_and_copy():
    assert aixi.run(RecurrentModel(), Echo(), 4).rewards.tolist() == [0.25, 0.5, 0.75, 0.25]
    history = aixi.run(RecurrentModel(), gym.vector.SyncVectorEnv([Echo] * 2), 12)
    assert history.episode_returns.tolist() == [1.5] * 4


def test_policy_gets_the_mask_only_if_it_takes_one():
    class MaskableModel:
        def predict(self, observation, deterministic=False, action_masks=None):
            return np.flatnonzero(action_masks)[-1], None

    env = gym.make("Taxi-v4" if "Taxi-v4" in gym.registry else "Taxi-v3")
    for policy in (lambda _, mask: np.flatnonzero(mask)[-1], MaskableModel()):
        assert aixi.run(policy, env, 30, 0).rewards.min() == -1
    history = aixi.run(lambda _: 5, env, 3, 0)
    assert (history.rewards.tolist(), history.has_masks) == ([-10] * 3, False)


def test_external_agent_is_frozen_only_if_it_can_stop_learning():
    agent = aixi.ExternalAgent(Echo().observation_space, Echo.action_space, RawAgent())
    with pytest.raises(aixi.InputError, match="cannot be frozen"):
        agent.frozen()
    agent.delegate.learning = True
    assert (agent.frozen().delegate.learning, agent.delegate.learning) == (False, True)
