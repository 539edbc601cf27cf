import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

import aixi


class Echo(gym.Env):
    """Shows the action that it was given."""

    def __init__(self, observation_space, action_space):
        self.observation_space, self.action_space = observation_space, action_space
        self.shown = None

    def reset(self, *, seed=None, options=None):
        return self.shown, {}

    def step(self, action):
        self.last_action = action
        return self.shown, 0.0, False, False, {}


def bin_observation(space, value, bins=4, **bounds):
    inner = Echo(space, spaces.Discrete(2))
    inner.shown = value
    env = aixi.binned(inner, bins, **bounds)
    observation = env.reset()[0]
    assert env.observation_space.contains(observation)
    return observation


def test_binned_maps_bounded_and_unbounded_values_to_bins():
    huge = np.finfo(np.float32).max
    box = spaces.Box(np.float32([0, -huge, 0, -np.inf]), np.float32([8, huge, np.inf, 0]))
    assert bin_observation(box, [1.9, -1, 0.1, -2]).tolist() == [0, 0, 0, 0]
    assert bin_observation(box, [2.1, -0.1, 0.5, -1]).tolist() == [1, 1, 1, 1]
    assert bin_observation(box, [99, np.inf, 5, 0]).tolist() == [3, 3, 3, 3]
    assert bin_observation(box, [0, 30, 60, 90], low=0, high=100).tolist() == [0, 1, 2, 3]


def test_nested_spaces_keep_their_discrete_parts():
    space = spaces.Dict(a=spaces.Discrete(3), b=spaces.Tuple([spaces.Box(0, 1, ())]))
    assert bin_observation(space, {"a": 2, "b": (0.6,)}) == {"a": 2, "b": ([2],)}


def test_binned_actions_include_both_bounds():
    inner = Echo(spaces.Discrete(1), spaces.Box(-2, 2, (3, 1)))
    aixi.binned(inner, 3).step([0, 1, 2])
    assert inner.last_action.tolist() == [[-2], [0], [2]]
    assert inner.action_space.contains(inner.last_action)


def test_invalid_input_raises_input_error():
    box = spaces.Box(0, 1, (1,))
    for arguments, cause in [
        ({"value": [np.nan]}, "outside its space"),
        ({"value": [0], "bins": 1}, "at least 2"),
        ({"value": [0], "low": 2}, "in order"),
    ]:
        with pytest.raises(ValueError, match=cause):
            bin_observation(box, **arguments)
    with pytest.raises(ValueError, match="outside its space"):
        aixi.binned(Echo(box, box), 3).step([-1])


def test_binned_cartpole_can_be_balanced():
    env = aixi.binned(gym.make("CartPole-v1"), 6)
    observation, _ = env.reset(seed=0)
    for _ in range(100):  # Random actions last about 22 steps.
        observation, _, fell, _, _ = env.step(int(observation[2] + observation[3] > 5))
        assert not fell


@pytest.mark.parametrize(("low", "high"), [(900, 1100), (-30, -10), (0.3, 0.301)])
def test_unbounded_component_in_one_bin_raises(low, high):
    inner = Echo(spaces.Box(-np.inf, np.inf, (2,)), spaces.Discrete(2))
    env, rng = aixi.binned(inner, 8), np.random.default_rng(0)
    with pytest.raises(aixi.InputError, match=r"component 1 .* low and high"):
        for _ in range(200):
            inner.shown = [1000, rng.uniform(low, high)]
            env.step(0)


def test_mask_of_floats_in_the_observation_is_not_binned():
    inner = Echo(spaces.Dict(action_mask=spaces.Box(0, 1, (2,))), spaces.Discrete(2))
    inner.shown = {"action_mask": np.float32([0, 1])}
    env = aixi.binned(inner, 4)
    assert aixi.run(aixi.make_agent("random", env, 0), env, 20).actions.all()
