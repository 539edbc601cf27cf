"""The state of a regression model: the readings, and recursive features of the history.

A cycle's *signals* are its standardized observation fields, its standardized action fields, the
index of its outcome class, and its reward as a standard score within that class.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from aixi.core.arrays import Floats, Ints

MAX_REMEMBERED_FIELDS = 24
"""With more observation fields than this, the state holds only their current readings."""
FILTER_DECAYS = (0.5, 0.8)
ACTION_FILTER_DECAYS = (0.5, 0.8, 0.93)
MAX_SUMMED_FIELDS = 4
"""With more observation fields, a state that also held sums would be too large to plan in."""
SUM_DECAY = 0.99
"""Of the sum of a reading's deviations from its mean, as a position is of a velocity."""
MAX_ACTION_LAG = 6
MAX_AGE = 200
LAST_OUTCOME, LAST_REWARD, EPISODE_STEP = range(3)
"""The features that follow the current readings."""


class Feature(NamedTuple):
    """The recursion x′ = decay·x + parent_weight·state[parent] + signal_weight·signals[signal].

    If ``reset_level`` is not NaN, x′ is instead x + 1, or 0 when the signal is at that level.
    """

    name: str
    signal: int
    signal_weight: float = 1.0
    decay: float = 0.0
    parent: int = 0
    parent_weight: float = 0.0
    reset_level: float = np.nan


class Memory(NamedTuple):
    """The features as arrays of shape [feature_count]. The first are the current readings."""

    field_count: int
    action_width: int
    names: Sequence[str]
    signals: Ints
    signal_weights: Floats
    decays: Floats
    parents: Ints
    parent_weights: Floats
    reset_levels: Floats

    @classmethod
    def from_fields(
        cls,
        observation_names: Sequence[str],
        action_names: Sequence[str],
        reset_levels: Sequence[tuple[int, float, str]],
    ) -> Self:
        """List the features. ``reset_levels`` holds (action field, standard score, text)."""
        field_count = len(observation_names)
        outcome = field_count + len(action_names)
        features = [Feature(name, field) for field, name in enumerate(observation_names)]
        features.append(Feature("the cluster of the last reward", outcome))
        features.append(Feature("the last reward", outcome + 1))
        features.append(Feature("the step of the episode", outcome, reset_level=np.inf))
        for field, name in enumerate(
            observation_names if field_count <= MAX_REMEMBERED_FIELDS else ()
        ):
            features.append(Feature(f"the last change of {name}", field, 1, 0, field, -1))
            features += [
                Feature(f"the trend of {name} (decay {decay})", field, 1, decay, field, -1)
                for decay in FILTER_DECAYS
            ]
            if field_count <= MAX_SUMMED_FIELDS:
                features.append(Feature(f"the running sum of {name}", field, 1, SUM_DECAY))
        for signal, name in enumerate(action_names, field_count):
            features.append(Feature(f"{name} 1 cycle earlier", signal))
            for lag in range(2, MAX_ACTION_LAG + 1):
                features.append(
                    Feature(f"{name} {lag} cycles earlier", signal, 0, 0, len(features) - 1, 1)
                )
            features += [
                Feature(f"the moving average of {name} (decay {decay})", signal, 1 - decay, decay)
                for decay in ACTION_FILTER_DECAYS
            ]
        features += [
            Feature(
                f"the cycles since {action_names[field]} was {text}",
                field_count + field,
                reset_level=level,
            )
            for field, level, text in reset_levels
        ]
        names, *columns = zip(*features, strict=True)
        types = int, float, float, int, float, float
        return cls(
            field_count, len(action_names), names, *map(np.array, columns, types, strict=True)
        )

    def count_stored_features(self, feature: int) -> int:
        """Return the features that ``feature`` adds to a state: itself and any shorter lags."""
        is_lag = self.parent_weights[feature] > 0
        return 1 + (self.count_stored_features(int(self.parents[feature])) if is_lag else 0)

    def find_change_columns(self) -> Ints:
        """Return the feature that is the last change of each field, if the state has them."""
        return np.flatnonzero((self.parent_weights < 0) & (self.decays == 0))

    def start_state(self, readings: Floats) -> Floats:
        return np.pad(readings, (0, len(self.names) - len(readings)))

    def advance_states(self, states: Floats, signals: Floats) -> Floats:
        """Return the next states. The last axis of each argument is the features or the signals."""
        next_states: Floats = signals.take(self.signals, axis=-1)
        ages = (~np.isnan(self.reset_levels)).nonzero()[0]
        is_running = np.abs(next_states.take(ages, axis=-1) - self.reset_levels[ages]) > 1e-4
        next_states *= self.signal_weights
        next_states += self.decays * states + self.parent_weights * states.take(self.parents, -1)
        next_states[..., ages] = np.minimum(states.take(ages, axis=-1) + 1, MAX_AGE) * is_running
        return next_states
