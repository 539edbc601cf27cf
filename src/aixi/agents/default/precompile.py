"""A tiny run of the default agent that calls the kernels of a real one."""

from typing import Any

from gymnasium import Space

from aixi.agents.default.agent import Agent

CYCLE_COUNT = 18
COMPUTE = 0.001


def run_random_percepts(observation_space: Space[Any], action_space: Space[Any]) -> None:
    agent = Agent(observation_space, action_space, seed=0, compute=COMPUTE)
    observation_space.seed(0)
    agent.start(observation_space.sample())
    for _ in range(CYCLE_COUNT):
        agent.perceive(agent.act(), observation_space.sample(), float(agent.rng.integers(2)))
