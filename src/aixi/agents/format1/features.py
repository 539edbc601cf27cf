"""The history features on which the models of a frozen format 1 agent depend."""

from dataclasses import dataclass

import numpy as np

from aixi.core.arrays import Ints
from aixi.models.features.history_table import FIRST_FIELD, REWARD, HistoryTable

WINDOW_ROWS = 64
MAX_MEMORY_FIELDS = 8
COUNTER_COUNT, MAX_COUNT = 4, 64
FLAG_COLUMNS, FLAGS_PER_COLUMN = 2, 31


@dataclass
class FeatureWindow:
    """The latest rows of ``table``, each extended by the memory columns of format 1.

    Those hold each field's initial value and its previous different value; the lengths of the
    episode and of the runs of equal observations, equal actions and non-increasing rewards; and
    a flag for each observation seen since the episode began or the reward was last at its maximum.

    Attributes:
        rows: The newest row first, shape [WINDOW_ROWS, column_count].
        columns, lags, bits: Each feature's column, its lag, and its bit of that column or −1.
        flag_indices: The flag of each of the first ``max_flag_count`` distinct observations.
    """

    table: HistoryTable
    rows: Ints
    columns: Ints
    lags: Ints
    bits: Ints
    flag_indices: dict[int, int]
    max_flag_count: int
    episode_step: int
    last_reward: float

    @property
    def memory_field_count(self) -> int:
        count = self.table.percept_width - FIRST_FIELD
        return count if count <= MAX_MEMORY_FIELDS else 0

    @property
    def column_count(self) -> int:
        return self.table.column_count + 2 * self.memory_field_count + COUNTER_COUNT + FLAG_COLUMNS

    def evaluate_features(self) -> Ints:
        """Return the current value of each feature, shape [feature_count, 1]."""
        values = self.rows[self.lags, self.columns] * (self.lags <= self.episode_step)
        return np.where(self.bits < 0, values, values >> self.bits & 1)[:, None]

    def observe_row(self) -> None:
        """Follow the table's last row, which was just added."""
        table, previous, count = self.table, self.rows[0].copy(), self.memory_field_count
        self.rows[1:] = self.rows[:-1].copy()
        row, width = self.rows[0], table.percept_width
        row[: table.column_count] = table.get_last_symbols()
        initial, earlier, counters, flags = np.split(
            row[table.column_count :], [count, 2 * count, 2 * count + COUNTER_COUNT]
        )
        reward, is_same = float(table.rewards[table.row_count - 1]), row == previous
        fields = slice(FIRST_FIELD, FIRST_FIELD + count)
        if row[REWARD] == 0:
            initial[:] = row[fields]
            earlier[:] = 0
            counters[:] = 1
            flags[:] = 0
            self.episode_step = 0
        else:
            earlier[:] = np.where(is_same[fields], earlier, previous[fields])
            is_running = [
                True,
                is_same[FIRST_FIELD:width].all(),
                is_same[width : table.column_count].all(),
                reward <= self.last_reward or not previous[REWARD],
            ]
            counters[:] = np.where(is_running, np.minimum(counters + 1, MAX_COUNT), 1)
            flags *= not reward >= table.reward_range[1] > table.reward_range[0]
            self.episode_step += 1
        self.last_reward = reward
        if len(self.flag_indices) < self.max_flag_count:
            self.flag_indices.setdefault(table.last_observation, len(self.flag_indices))
        if (index := self.flag_indices.get(table.last_observation)) is not None:
            flags[index // FLAGS_PER_COLUMN] |= 1 << index % FLAGS_PER_COLUMN
