import numpy as np
import pytest

import aixi
from aixi.environments.practical import RUN, SERVICE, Bearing, Pricing


def test_pricing_pays_the_stated_constant_and_informed_rewards():
    world = Pricing()
    rewards = np.array(
        [
            [sum(o.probability * o.reward for o in world.outcomes(s, a)) for a in range(12)]
            for s in range(12)
        ]
    )
    assert rewards.mean(axis=0).max() == pytest.approx(9.498, abs=1e-3)
    assert (
        rewards.max(axis=1).mean()
        == pytest.approx(world.optimum)
        == pytest.approx(11.536, abs=1e-3)
    )


def compute_bearing_reward(max_wear):
    """The long-run reward of servicing above ``max_wear``, by renewal theory.

    The wears of one run are a Poisson process of rate 20, which each failure ends.
    """
    wears = np.linspace(0, min(max_wear, 3), 100_000)
    step, failures = wears[1], 1 / (1 + np.exp(-12 * (wears - 1)))
    survivals = np.exp(-20 * step * failures.cumsum())
    visits = 20 * step * survivals
    total = visits @ ((1 - failures) * (10 - 4 * wears) - 100 * failures) - 20 * survivals[-1]
    return total / (visits.sum() + survivals[-1])


@pytest.mark.parametrize(("max_wear", "expected"), [(np.inf, 2.42), (0.63, 6.51)])
def test_bearing_pays_the_stated_constant_and_informed_rewards(max_wear, expected):
    assert compute_bearing_reward(max_wear) == pytest.approx(expected, abs=0.006)
    world, rng = Bearing(), np.random.default_rng(0)
    outcome, rewards = world.draw_opening(rng), []
    for _ in range(10_000):
        outcome = world.draw_outcome(
            outcome.state, SERVICE if outcome.state > max_wear else RUN, rng
        )
        rewards.append(outcome.reward)
    assert np.mean(rewards) == pytest.approx(expected, abs=0.15)


def test_bearing_sensors_follow_the_wear():
    env = aixi.make_env("bearing")
    env.reset(seed=0)
    residuals = [env.step(RUN)[0] - np.array([3, 15, 0]) * env.state for _ in range(2000)]
    assert np.mean(residuals, axis=0) == pytest.approx([2, 60, 1000], rel=0.02)
    assert np.std(residuals, axis=0) == pytest.approx([0.6, 5, 50], rel=0.06)
