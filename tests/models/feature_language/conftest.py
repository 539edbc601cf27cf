import numpy as np
import pytest
from gymnasium import spaces

from aixi.core.model import Percept
from aixi.core.spaces import Fields
from aixi.models.features.history_table import HistoryTable


@pytest.fixture
def empty_table():
    observations = Fields(spaces.MultiDiscrete([3, 4], start=[0, -1]), "observation")
    return HistoryTable(observations, Fields(spaces.MultiDiscrete([3, 2]), "action"))


@pytest.fixture
def append_random_row():
    rng = np.random.default_rng(0)

    def append_row(table):
        observation = int(rng.integers(table.observations.count))
        if not table.row_count or rng.random() < 0.07:
            table.start_episode(observation)
        else:
            percept = Percept(observation, float(rng.choice([-0.5, 0, 2])))
            table.append_cycle(int(rng.integers(6)), percept, np.ones(6, bool))

    return append_row


@pytest.fixture
def table(empty_table, append_random_row):
    for _ in range(70):
        append_random_row(empty_table)
    return empty_table
