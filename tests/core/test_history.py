import pickle

import numpy as np
import pytest
from gymnasium import spaces

from aixi.core.history import Cycle, History
from aixi.core.spaces import Fields


def build_history(cycles, observation_space=None):
    actions = Fields(spaces.Discrete(2, start=-1), "action")
    history = History(Fields(observation_space or spaces.Discrete(3)), actions)
    for cycle in cycles:
        history.append(cycle)
    return history


def test_episode_returns_include_only_ended_episodes():
    cycles = [
        Cycle(0, 0, 1, 1.0),
        Cycle(None, 1, 2, 2.0, terminated=True),
        Cycle(1, 0, 0, 4.0),
        Cycle(2, 0, 0, 8.0, truncated=True),
        Cycle(0, 1, 1, 16.0),
    ]
    history = build_history(cycles)
    assert list(history) == cycles
    assert history.actions.tolist() == [-1, 0, -1, -1, 0]
    assert history.openings.tolist() == [0, 1, 2, 0]
    assert history.episode_returns.tolist() == [3, 8]
    assert (history.mean_reward, history.compute_recent_reward(2)) == (6.2, 12)
    assert "<td>6.2</td>" in history._repr_html_()


def test_iteration_returns_each_cycles_mask():
    masks = [None, np.array([True, False]), None, np.array([True, True]), None]
    history = build_history(Cycle(0, 0, 0, 0.0, legal=mask) for mask in masks)
    assert [str(cycle.legal) for cycle in history] == [str(mask) for mask in masks]


@pytest.mark.parametrize("count", [0, 2])
def test_observations_decode_to_space_members(count):
    wide = build_history([Cycle(0, 0, 2**99, 0.0)] * count, spaces.MultiBinary(100))
    assert wide.observations.shape == (count, 100)
    assert wide.observations[:, 0].all()
    paired = build_history([Cycle(0, 0, 3, 0.0)] * count, spaces.Tuple([spaces.Discrete(2)] * 2))
    assert paired.observations == [(1, 1)] * count
    assert len(paired.episode_returns) == 0


def test_pickled_history_uses_eleven_bytes_per_cycle():
    assert len(pickle.dumps(build_history([Cycle(None, 1, 2, 0.5)] * 20_000))) < 11.1 * 20_000
