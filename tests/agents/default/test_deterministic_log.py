import numpy as np
from gymnasium.spaces import Discrete

import aixi

GOAL = 5


def run_episode(agent, select_action):
    """Return the length of one walk along a corridor, where each step costs 1."""
    position, length = 0, 0
    agent.start(position)
    while position < GOAL and length < 50:
        action = select_action()
        position, length = max(position + 2 * action - 1, 0), length + 1
        agent.perceive(action, position, -1.0, position == GOAL)
    return length


def test_frozen_agent_drops_the_random_actions_of_a_deterministic_log():
    agent, rng = aixi.Agent(Discrete(GOAL + 1), Discrete(2), seed=0), np.random.default_rng(0)
    logged = [run_episode(agent, lambda: int(rng.random() > 0.1)) for _ in range(40)]
    frozen = agent.frozen()
    actual = [run_episode(frozen, frozen.act) for _ in range(10)]
    assert np.mean(logged) > GOAL
    assert actual == [GOAL] * 10
