import numpy as np
import pytest

import aixi


@pytest.mark.parametrize(
    ("name", "state_count", "cycle_count", "published_total"),
    [
        ("chain", 5, 1000, 3677),
        ("double-loop", 9, 1000, 400),
        ("grid5", 25, 1000, 92),
        ("grid10", 100, 2000, 87),
        ("flag-maze", 264, 20_000, 1826),
    ],
)
def test_optimal_average_reward_is_the_published_one(
    name, state_count, cycle_count, published_total
):
    world = aixi.make_env(name).unwrapped.world
    assert world.observation_space.n == state_count
    shape = state_count, world.action_space.n
    transitions, rewards = np.zeros((*shape, state_count)), np.zeros(shape)
    for pair in np.ndindex(shape):
        for outcome in world.outcomes(*pair):
            transitions[*pair, outcome.state] += outcome.probability
            rewards[pair] += outcome.probability * outcome.reward
    assert transitions.sum(axis=2) == pytest.approx(1)
    values = np.zeros(state_count)
    for _ in range(2000):  # Relative value iteration, damped because some chains are periodic.
        gains = (rewards + transitions @ values).max(axis=1) - values
        values += gains / 2
    assert gains == pytest.approx(world.optimum, rel=0.005)
    assert world.optimum * cycle_count == pytest.approx(published_total, rel=0.01)
