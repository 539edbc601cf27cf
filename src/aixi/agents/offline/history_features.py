"""The candidate state features of a log: the current readings, and summaries of earlier cycles."""

import calendar
import time
from typing import Any

import numpy as np

from aixi.core.arrays import Floats
from aixi.formats.log_columns import CATEGORY, DATE, INTEGER, UNSEEN
from aixi.formats.log_file import Log
from aixi.models.offline.feature_spec import FeatureSpec
from aixi.models.offline.kernel import MAX_SYMBOLS

ACTION_LAG_COUNT = 3
AVERAGING_RATE = 0.3
"""The weight of the newest value in an exponential moving average."""
MAX_REMEMBERED_COLUMNS = 16
"""A wider observation has no features for its earlier values."""
MAX_COUNTED_ACTIONS = 8
"""With more actions, there is no counter of the cycles since each."""
MAX_STEP = 100
COUNTER_PREFIX = "cycles since "


class FeatureTracker:
    """Computes the features of one episode at a time, identically for a log and for live cycles.

    A blank number takes the episode's latest reading, or else the log's median.

    Attributes:
        specs: The description of each feature.
        action_values: The number that stands for each action, shape [action_count].
        action_spec: The description of those numbers.
    """

    def __init__(self, log: Log) -> None:
        columns, action = log.schema.observations, log.schema.action
        kinds, is_blank = np.array([column.kind for column in columns]), np.isnan(log.observations)
        self.categories = np.flatnonzero(kinds == CATEGORY)
        self.dates = np.flatnonzero(kinds == DATE)
        self.numbers = np.flatnonzero([column.is_numeric for column in columns])
        self.flagged = self.numbers[is_blank.any(axis=0)[self.numbers]]
        self.defaults = np.array([_compute_median(values) for values in log.observations.T])
        label_counts = [len(columns[index].labels) for index in self.categories]
        has_blanks = is_blank.any(axis=0)[self.categories]
        self.defaults[self.categories] = np.where(has_blanks, label_counts, UNSEEN)
        self.remembers_readings = len(columns) <= MAX_REMEMBERED_COLUMNS
        self.median_reward = _compute_median(log.rewards)
        labels = tuple(map(str, action.labels))
        self.counter_count = len(labels) * (len(labels) <= MAX_COUNTED_ACTIONS)
        if action.numbers is None:
            self.action_values = np.arange(len(labels), dtype=float)
            self.action_spec = FeatureSpec(action.name, False, True, (*labels, "(none)"))
            self.absent_action = float(len(labels))
        else:
            self.action_values, self.absent_action = action.numbers, float(action.numbers[0])
            self.action_spec = FeatureSpec(action.name, True, not action.is_binned)
        self.specs = self._describe_features(log, labels)
        self.start_episode(self.defaults)

    def start_episode(self, observation: Floats) -> None:
        self.readings = self.defaults
        self._store_readings(observation)
        self.previous_readings, self.averages = self.readings, self.readings[self.numbers]
        self.last_reward = self.average_reward = self.median_reward
        self.recent_actions = [self.absent_action] * ACTION_LAG_COUNT
        self.counters, self.step = [0] * self.counter_count, 0

    def record_cycle(self, action: int, observation: Floats, reward: float) -> None:
        self.previous_readings = self.readings
        self._store_readings(observation)
        self.averages = self.averages + AVERAGING_RATE * (
            self.readings[self.numbers] - self.averages
        )
        self.average_reward += AVERAGING_RATE * (reward - self.average_reward)
        value = self.absent_action if action == UNSEEN else float(self.action_values[action])
        self.last_reward, self.recent_actions = reward, [value, *self.recent_actions[:-1]]
        self.counters = [
            (count + 1) * (index != action) for index, count in enumerate(self.counters)
        ]
        self.step += 1

    def list_unseen_features(self) -> list[int]:
        """Return the features whose current label the log lacks."""
        indices = np.flatnonzero(self.readings[self.categories] == UNSEEN)
        return list((len(self.numbers) + indices).tolist())

    def list_incomplete_features(self) -> list[int]:
        """Return the features that would differ if the episode had begun before its first row."""
        first = next(index for index, spec in enumerate(self.specs) if spec.is_memory)
        counts = enumerate([*self.counters, min(self.step, MAX_STEP - 1)], first)
        return [index for index, count in counts if count == self.step] + [
            index for index, spec in enumerate(self.specs) if self.step < spec.memory_cycles
        ]

    def compute_features(self) -> Floats:
        """Return the current features, in the order of ``specs``."""
        readings, previous = self.readings, self.previous_readings
        parts: list[Any] = [
            readings[self.numbers],
            readings[self.categories],
            self.is_blank[self.flagged],
        ]
        parts += [_split_date(seconds) for seconds in readings[self.dates]]
        parts.append(
            [
                *self.counters,
                min(self.step, MAX_STEP),
                *self.recent_actions,
                self.last_reward,
                self.average_reward,
            ]
        )
        if self.remembers_readings:
            changes = (readings - previous)[self.numbers]
            parts += [previous[self.numbers], previous[self.categories], changes, self.averages]
        return np.concatenate(parts, dtype=float)

    def _store_readings(self, observation: Floats) -> None:
        self.is_blank = np.isnan(observation)
        fallbacks = self.readings.copy()
        fallbacks[self.categories] = self.defaults[self.categories]
        self.readings = np.where(self.is_blank, fallbacks, observation)

    def _describe_features(self, log: Log, actions: tuple[str, ...]) -> list[FeatureSpec]:
        columns, reward = log.schema.observations, log.schema.reward
        numbers = [
            FeatureSpec(
                columns[index].name,
                is_symbolic=columns[index].kind == INTEGER
                and len(np.unique(log.observations[:, index])) <= 4 * MAX_SYMBOLS,
            )
            for index in self.numbers
        ]
        categories = [
            FeatureSpec(
                columns[i].name,
                False,
                True,
                (*map(str, columns[i].labels), *["(blank)"] * bool(self.defaults[i] != UNSEEN)),
            )
            for i in self.categories
        ]
        specs = [*numbers, *categories]
        specs += [
            FeatureSpec(columns[index].name, False, True, ("present", "blank"))
            for index in self.flagged
        ]
        for name in [columns[index].name for index in self.dates]:
            specs.append(FeatureSpec(f"weekday of {name}", True, True, tuple(calendar.day_name)))
            specs += [FeatureSpec(f"{unit} of {name}") for unit in ("hour", "day", "month")]
        memories = [FeatureSpec(COUNTER_PREFIX + label) for label in actions[: self.counter_count]]
        memories.append(FeatureSpec(COUNTER_PREFIX + "the episode began"))
        action = self.action_spec._replace(is_symbolic=not self.action_spec.is_ordered)
        memories += [
            action._replace(
                name=f"{action.name} {lag} cycle{'s' * (lag > 1)} ago", memory_cycles=lag
            )
            for lag in range(1, ACTION_LAG_COUNT + 1)
        ]
        memories += [FeatureSpec(f"previous {reward}"), _describe_average(reward)]
        if self.remembers_readings:
            memories += [FeatureSpec(f"previous {spec.name}") for spec in numbers]
            memories += [spec._replace(name=f"previous {spec.name}") for spec in categories]
            memories += [FeatureSpec(f"change in {spec.name}") for spec in numbers]
            memories += [_describe_average(spec.name) for spec in numbers]
        return specs + [s._replace(memory_cycles=s.memory_cycles or 1) for s in memories]


def _describe_average(name: str) -> FeatureSpec:
    return FeatureSpec(f"moving average of {name}", memory_cycles=round(3 / AVERAGING_RATE))


def compute_log_features(tracker: FeatureTracker, log: Log, rows: np.ndarray) -> Floats:
    """Replay ``log``, and return the features of the ascending ``rows``."""
    features = np.empty((len(rows), len(tracker.specs)))
    for row, index in list_replay_rows(log, rows):
        if log.is_start[row]:
            tracker.start_episode(log.observations[row])
        else:
            action, reward = int(log.actions[row - 1]), float(log.rewards[row - 1])
            tracker.record_cycle(action, log.observations[row], reward)
        if index >= 0:
            features[index] = tracker.compute_features()
    return features


def list_replay_rows(log: Log, rows: np.ndarray) -> list[tuple[int, int]]:
    """Return each row that precedes one of ``rows`` in its episode or is one.

    Each comes with its index in ``rows``, or with -1.
    """
    episodes, indices = log.is_start.cumsum(), np.full(len(log), -1)
    indices[rows] = np.arange(len(rows))
    last_rows = np.full(episodes[-1] + 1, -1)
    np.maximum.at(last_rows, episodes[rows], rows)
    needed = np.flatnonzero(np.arange(len(log)) <= last_rows[episodes])
    return list(zip(needed.tolist(), indices[needed].tolist(), strict=True))


def _compute_median(values: Floats) -> float:
    present = values[~np.isnan(values)]
    return float(np.quantile(present, 0.5, method="nearest")) if len(present) else 0.0


def _split_date(seconds: float) -> list[float]:
    date = time.gmtime(seconds)
    return [date.tm_wday, date.tm_hour, date.tm_mday, date.tm_mon]
