"""Baseline agents: uniformly random actions and tabular Q(λ)."""

from typing import Any, override

import numpy as np
from gymnasium import Space

from aixi.agents.base import BaseAgent
from aixi.core.arrays import Bools, Floats
from aixi.core.errors import InputError, validate_finite_float
from aixi.core.explanation import Explanation
from aixi.core.model import Percept
from aixi.core.planner import select_best_action

MIN_TRACE = 1e-3


class RandomAgent(BaseAgent):
    """Each legal action is equally likely. A real field is uniform over the span of its grid."""

    accepts_any_space = True

    @override
    def explain(self) -> Explanation:
        return Explanation.of("Uniformly random actions; nothing is learned")

    @override
    def _start(self, observation: int) -> None:
        pass

    @override
    def _act(self, legal: Bools) -> int:
        candidate, grid = self._random_action(legal), self.actions.grid
        if grid is None:
            return candidate
        numbers = grid.sample_numbers(candidate, ~self.actions.is_real, self.rng)
        return self._refine_action(candidate, numbers, legal)

    @override
    def _perceive(self, action: int, percept: Percept, legal: Bools) -> None:
        pass


def _validate_fraction(name: str, value: float) -> float:
    if not 0 <= validate_finite_float(name, value) <= 1:
        raise InputError(f"{name} must lie between 0 and 1, not {value}")
    return float(value)


class QLambda(BaseAgent):
    """Watkins's Q(λ) with replacing traces, which takes the last observation for the state.

    δ = r + γ·maxₐ Q(o′, a) − Q(o, a); Q += α·δ·e; e *= γλ, or e = 0 at an action that is not
    greedy. Every Q starts at ``initial``; a high value makes it try each action.

    Attributes:
        values: Q by observation and action, for the pairs that have been updated.
    """

    def __init__(
        self,
        observation_space: Space[Any],
        action_space: Space[Any],
        seed: int | None = None,
        *,
        alpha: float = 0.1,
        gamma: float = 0.95,
        lambda_: float = 0.8,
        epsilon: float = 0.05,
        initial: float = 0.0,
    ) -> None:
        super().__init__(observation_space, action_space, seed)
        self.alpha = _validate_fraction("alpha", alpha)
        self.gamma = _validate_fraction("gamma", gamma)
        self.lambda_ = _validate_fraction("lambda", lambda_)
        self.epsilon = _validate_fraction("epsilon", epsilon)
        self.initial = validate_finite_float("the initial value", initial)
        self.values: dict[int, dict[int, float]] = {}
        self._traces: dict[tuple[int, int], float] = {}
        self._packed_masks: dict[int, bytes] = {}
        self._observation = 0

    @override
    def explain(self) -> Explanation:
        legal_values = self._get_legal_values(self._observation)
        values = self._labelled(legal_values) if self.in_episode else {}
        heading = f"Q(λ) with a value for each action after {len(self.values):,} observations"
        return Explanation.of(heading, action_values=values)

    def situation(self) -> int:
        """Return the agent's state, which is the last observation."""
        return self._observation

    @override
    def _start(self, observation: int) -> None:
        self._observation = observation
        self._traces.clear()

    @override
    def _act(self, legal: Bools) -> int:
        if self.learning and self.rng.random() < self.epsilon:
            return self._random_action(legal)
        values = self._get_action_values(self._observation)
        return select_best_action(np.where(legal, values, -np.inf), self.rng)

    @override
    def _perceive(self, action: int, percept: Percept, legal: Bools) -> None:
        previous_observation, self._observation = self._observation, percept.observation
        if not self.learning:
            return
        if legal is not self._all_actions:
            self._packed_masks[previous_observation] = np.packbits(legal).tobytes()
        value = self.values.setdefault(previous_observation, {}).setdefault(action, self.initial)
        if value < self._compute_best_value(previous_observation):
            self._traces.clear()
        next_value = 0.0 if percept.terminated else self._compute_best_value(self._observation)
        step = self.alpha * (percept.reward + self.gamma * next_value - value)
        self._traces[previous_observation, action] = 1.0
        for (observation, traced_action), trace in self._traces.items():
            self.values[observation][traced_action] += step * trace
        decay = self.gamma * self.lambda_
        self._traces = {
            pair: trace * decay
            for pair, trace in self._traces.items()
            if trace * decay >= MIN_TRACE
        }

    def _get_action_values(self, observation: int) -> Floats:
        values, updated = (
            np.full(self.actions.count, self.initial),
            self.values.get(observation, {}),
        )
        for action, value in updated.items():
            values[action] = value
        return values

    def _get_legal_values(self, observation: int) -> Floats:
        """Q(observation, ·), with −∞ for the actions that were illegal in its latest mask."""
        values, mask = self._get_action_values(observation), self._packed_masks.get(observation)
        if mask is None:
            return values
        return np.where(
            np.unpackbits(np.frombuffer(mask, np.uint8), count=len(values)), values, -np.inf
        )

    def _compute_best_value(self, observation: int) -> float:
        updated, legal_count = self.values.get(observation, {}), self.actions.count
        values = [*updated.values()]
        if mask := self._packed_masks.get(observation):
            values = [value for a, value in updated.items() if mask[a // 8] & 128 >> a % 8]
            legal_count = int.from_bytes(mask).bit_count()
        return max([*values, self.initial] if len(values) < legal_count else values)
