"""A Gymnasium environment that resamples the rows of a log."""

import copy
from typing import Any, override

import numpy as np
from gymnasium import Env

from aixi.agents.offline.checked_rule import CheckedRule
from aixi.agents.offline.history_features import compute_log_features
from aixi.core.arrays import Floats
from aixi.core.distances import compute_squared_distances
from aixi.core.errors import InputError
from aixi.formats.log_columns import UNSEEN

NEIGHBOUR_COUNT = 5
MAX_COVERED_DISTANCE = 1.0
"""A squared distance in the kernels' metric, at which their correlation is 1/e."""


class LogSimulator(Env[Any, Any]):
    """A step copies the outcome of one of the nearest logged rows with the same action.

    Distance is that of the fitted kernels, so it ignores what they found irrelevant. The simulator
    never shows an outcome that the log lacks: ``info["covered"]`` is false if the log has no such
    action in a similar state. ``reset(options={"observation": ...})`` chooses the initial state.
    """

    def __init__(self, fit: CheckedRule) -> None:
        self.log = log = fit.log
        self.tracker, self.behaviour = copy.deepcopy(fit.tracker), fit.behaviour
        self.kernels = fit.posterior.reward.kernel, fit.posterior.successor.kernel
        self.observation_space, self.action_space = log.observation_space, log.action_space
        points = self._embed_states(compute_log_features(self.tracker, log, np.arange(len(log))))
        is_end, self.rows, self.points = log.is_end, [], []
        self.is_end = is_end
        for action in range(len(log.schema.action.labels)):
            rows = np.flatnonzero(log.actions == action)
            complete = rows[log.terminated[rows] | ~is_end[rows]]
            self.rows.append(complete if len(complete) else rows)
            self.points.append(points[self.rows[-1]])
        self.is_running = False

    @override
    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        schema = self.log.schema
        observation = self.log.observations[
            self.np_random.choice(np.flatnonzero(self.log.is_start))
        ]
        if options and "observation" in options:
            observation = schema.encode_observation(options["observation"])
        self.tracker.start_episode(observation)
        self.is_running = True
        return schema.convert_to_member(observation), {}

    @override
    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        log, index = self.log, self.log.schema.action.encode_member(action)
        if not self.is_running:
            raise InputError("no episode is in progress: call reset() before step")
        if log.schema.action.numbers is not None and index == UNSEEN:
            index = log.schema.action.find_nearest_action(action)
        if index == UNSEEN or not len(self.rows[index]):
            raise InputError(f"the log has no row with the action {action!r}")
        features = self.tracker.compute_features()
        distances = compute_squared_distances(
            self._embed_states(features[None]), self.points[index]
        )[0]
        rank = min(NEIGHBOUR_COUNT, len(distances)) - 1 if distances.min() > 1e-9 else 0
        neighbours = np.flatnonzero(distances <= np.partition(distances, rank)[rank] + 1e-9)
        row = self.rows[index][self.np_random.choice(neighbours)]
        is_end, terminated = bool(self.is_end[row]), bool(log.terminated[row])
        observation, reward = log.observations[row + (not is_end)], float(log.rewards[row])
        self.tracker.record_cycle(index, observation, reward)
        self.is_running = not is_end
        is_logged = self.behaviour.count_actions(features)[2][index] > 0
        info = {"covered": bool(is_logged and distances.min() <= MAX_COVERED_DISTANCE)}
        return (
            log.schema.convert_to_member(observation),
            reward,
            terminated,
            is_end and not terminated,
            info,
        )

    def _embed_states(self, features: Floats) -> Floats:
        return np.hstack([kernel.embed_states(features) for kernel in self.kernels])
