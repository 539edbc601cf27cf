"""A fitted regression model as a Gymnasium environment."""

from typing import Any, override

import numpy as np
from gymnasium import Env

from aixi.core.arrays import Floats
from aixi.core.errors import InputError
from aixi.models.features.history_table import FIRST_FIELD, REWARD, HistoryTable
from aixi.models.regression.fit import RegressionFit
from aixi.models.regression.noise import compute_midpoints


class RegressionEnv(Env[Any, Any]):
    """Draws percepts from the posterior mean model.

    A field with no model takes its values from random fitted rows, and a text keeps its last value.
    """

    def __init__(self, table: HistoryTable, fit: RegressionFit) -> None:
        self.observations, self.actions, self.fit = table.observations, table.actions, fit
        self.observation_space, self.action_space = table.observations.space, table.actions.space
        self.last_values = table.observations.to_values(table.last_observation)
        self.state: Floats | None = None

    @override
    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        states = self.fit.initial_states
        self.state = state = states[self.np_random.integers(len(states))]
        return self._decode_observation(state), {}

    @override
    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if self.state is None:
            raise InputError("call reset() before step()")
        dynamics, rng = self.fit.dynamics, self.np_random
        standardizer, outcomes, memory = dynamics.standardizer, dynamics.outcomes, dynamics.memory
        actions = standardizer.standardize_actions(
            self.actions.to_numbers(self.actions.index(action))
        )
        data = dynamics.build_data(self.state[None], actions[None])
        readings = data[0, -memory.field_count :]
        readings[:] = self.fit.data[rng.integers(len(self.fit.data)), : memory.field_count]
        for field, model in dynamics.fields.items():
            expected = data[:, dynamics.layout.expected[field]]
            readings[field] = model.restrict_values(
                model.noise.draw_values(expected, rng.random(1))
            )[0]
        probabilities, means = outcomes.predict_classes(data)
        index = rng.choice(len(means), p=probabilities[:, 0] / probabilities.sum())
        outcome = list(outcomes.classes.values())[index]
        score = outcome.noise.draw_values(means[index], rng.random(1))
        if (levels := self.fit.levels.get(REWARD)) is not None:
            score = levels[compute_midpoints(levels).searchsorted(score)]
        signals = np.concatenate([readings, actions, standardizer.encode_rewards(score)[0]])
        self.state = dynamics.advance_states(data, signals[None, None]).ravel()
        reward = float(score[0] * standardizer.deviations[REWARD] + standardizer.means[REWARD])
        return self._decode_observation(readings), reward, outcome.is_terminal, False, {}

    def _decode_observation(self, state: Floats) -> Any:
        fields, standardizer = self.observations, self.fit.dynamics.standardizer
        columns = slice(FIRST_FIELD, FIRST_FIELD + len(self.last_values))
        numbers = state[: len(self.last_values)] * standardizer.deviations[columns]
        numbers = np.clip(numbers + standardizer.means[columns], *fields.bounds)
        values = [
            last if is_text else number if is_real else round(number)
            for last, number, is_text, is_real in zip(
                self.last_values, numbers.tolist(), fields.is_text, fields.is_real, strict=True
            )
        ]
        return fields.value(fields.from_values(values))
