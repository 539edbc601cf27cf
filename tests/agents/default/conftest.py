import gymnasium as gym
import pytest

import aixi


class RuleEnv(gym.Env):
    """Discrete spaces with ``rule(state, action, cycle, rng) -> (state, observation, reward)``."""

    def __init__(self, rule, observation_count=1, action_count=2):
        self.rule, self.cycle = rule, 0
        self.observation_space = gym.spaces.Discrete(observation_count)
        self.action_space = gym.spaces.Discrete(action_count)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state = 0
        return 0, {}

    def step(self, action):
        self.cycle += 1
        self.state, observation, reward = self.rule(self.state, action, self.cycle, self.np_random)
        return observation, reward, False, False, {}


@pytest.fixture(scope="session")
def make_rule_env():
    return RuleEnv


@pytest.fixture(scope="session")
def train_agent():
    def train(env, cycle_count, seed=0, **settings):
        """Return a default agent and its history in ``env``, an environment or its name."""
        env = aixi.make_env(env) if isinstance(env, str) else env
        agent = aixi.Agent(env.observation_space, env.action_space, seed, **settings)
        return agent, aixi.run(agent, env, cycle_count, seed=seed)

    return train


@pytest.fixture(scope="session")
def tiger_agent(train_agent):
    """Shared among tests, which must not change it."""
    return train_agent("tiger", 2000)[0]
