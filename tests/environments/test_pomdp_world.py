from collections import Counter

import numpy as np
import pytest

from aixi.environments.pomdp_world import pomdp_world

TEXT = """discount: 1 values: cost states: road goal pit actions: go observations: dark light
start: 0.9 0 0.1
T: go identity
T: go : road 0.5 0.3 0.2
O: go : * 0.5 0.5
R: go : road : * : light 1
R: go : pit : * : * 5
"""


@pytest.fixture
def world(tmp_path):
    (tmp_path / "road.pomdp").write_text(TEXT)
    return pomdp_world(tmp_path / "road.pomdp")


def test_episode_terminates_only_in_zero_reward_absorbing_state(world):
    assert {o.state: o.terminated for o in world.outcomes(0, 0)} == {0: False, 1: True, 2: False}
    assert {(o.observation, o.reward) for o in world.outcomes(0, 0)} == {(0, 0), (1, -1)}


def test_initial_observation_differs_from_declared_observations(world):
    assert {o.observation for o in world.openings()} == {2} and world.observation_space.n == 3


def test_draw_outcome_matches_listed_probabilities(world):
    rng = np.random.default_rng(0)
    drawn = Counter(world.draw_outcome(0, 0, rng) for _ in range(4000))
    drawn += Counter(world.draw_opening(rng) for _ in range(4000))
    for outcome in [*world.outcomes(0, 0), *world.openings()]:
        assert drawn[outcome] / 4000 == pytest.approx(outcome.probability, abs=0.03)
