"""What the agents built on context tree weighting share: exploration and the code for percepts."""

from abc import abstractmethod
from collections import deque
from typing import Any, NamedTuple, override

import numpy as np
from gymnasium import Space

from aixi.agents.base import BaseAgent
from aixi.core.arrays import Bools, Floats
from aixi.core.errors import InputError, validate_probability
from aixi.core.model import PROBABILITY_TOLERANCE, Percept
from aixi.core.planner import select_best_action
from aixi.core.spaces import Fields
from aixi.models.ctw.percept_code import PerceptCode, quantize_rewards

MAX_REPLAY_CYCLES = 50_000
MAX_REPLAY_BITS = 400_000
"""With ``MAX_REPLAY_CYCLES``, limits a model rebuild to about a second."""

type Event = tuple[int | None, int, float, bool]
"""An action and its percept; the action is None at the start of an episode."""


class Settings(NamedTuple):
    observation_sizes: tuple[int, ...]
    action_count: int
    depth: int
    horizon: int
    simulations: int
    epsilon_decay: float


def resolve_settings(
    observation_space: Space[Any], action_space: Space[Any], **overrides: Any
) -> Settings:
    """Return heuristic defaults for the two spaces, replaced by each override that is not None."""
    observations = Fields(observation_space, finite=True)
    action_count = Fields(action_space, "action", finite=True).count
    action_bits = max((action_count - 1).bit_length(), 1)
    cycle_bits = action_bits + PerceptCode(observations.sizes, [0.0]).observation_bits + 2
    state_action_count = action_count * min(observations.count, 1000)
    defaults = Settings(
        observations.sizes,
        action_count,
        depth=max(min(8 * cycle_bits, 96), cycle_bits + action_bits + 4),
        horizon=min(max(24 // action_bits, 4), 12),
        simulations=min(max(500, 10 * action_count), 20_000),
        epsilon_decay=1 - 1 / min(max(20 * state_action_count, 200), 5000),
    )
    return defaults._replace(**{k: value for k, value in overrides.items() if value is not None})


class PerceptCodingAgent(BaseAgent):
    """A random action with probability ε·γᵗ at cycle t; otherwise the one of the highest value.

    The code for percepts gains a bit for termination when an episode first terminates. Unless
    ``rewards_known``, its rewards are fitted to those seen so far, and fitted again when the
    rounding error exceeds that of the fit. Either change rebuilds the model from the replay buffer.
    """

    model: Any
    """It has ``code``, and ``start``, ``update``, ``commit`` and ``freeze`` as in ``Model``."""

    def _initialize_learning(
        self, model: Any, epsilon: float, epsilon_decay: float, rewards_known: bool
    ) -> None:
        self.epsilon = validate_probability("epsilon", epsilon)
        self.epsilon_decay = validate_probability("epsilon_decay", epsilon_decay)
        self.rewards_known = rewards_known
        capacity = min(MAX_REPLAY_CYCLES, MAX_REPLAY_BITS // (model.code.observation_bits + 1))
        self._replay_buffer: deque[Event] = deque(maxlen=capacity)
        self._rounding_error = self._max_rounding_error = 0.0
        self._set_model(model)

    @property
    def exploration_rate(self) -> float:
        return float(self.epsilon * self.epsilon_decay**self.cycles) if self.learning else 0.0

    @abstractmethod
    def _compute_action_values(self, legal: Bools, rng: np.random.Generator) -> Floats:
        """Return Q of each action, with −∞ for an illegal one."""

    @abstractmethod
    def _create_model(self, code: PerceptCode) -> Any:
        """Return an untrained model with the current model's settings and with ``code``."""

    def _set_model(self, model: Any) -> None:
        self.model = model

    @override
    def _start(self, observation: int) -> None:
        self.model.start(observation)
        self._record_event((None, observation, 0.0, False))

    @override
    def _act(self, legal: Bools) -> int:
        if self.rng.random() < self.exploration_rate:
            return self._random_action(legal)
        return select_best_action(self._compute_action_values(legal, self.rng), self.rng)

    @override
    def _perceive(self, action: int, percept: Percept, legal: Bools) -> None:
        code = self.model.code
        rounded = code.round_percept(percept)
        residual = rounded.reward - percept.reward
        if self.rewards_known and abs(residual) > PROBABILITY_TOLERANCE * max(
            abs(percept.reward), PROBABILITY_TOLERANCE
        ):
            raise InputError(
                f"the reward {percept.reward} is not among the rewards given, "
                f"{code.rewards.tolist()}; leave rewards out to have them learned"
            )
        # Once the buffer drops cycles, only a single large residual justifies a rebuild.
        error = residual * residual + (0.0 if self._is_buffer_full() else self._rounding_error)
        needs_new_levels = not self.rewards_known and error > self._max_rounding_error
        event = (action, *percept)
        if self.learning and (needs_new_levels or rounded.terminated != percept.terminated):
            self._rebuild_model([*self._replay_buffer, event])
        else:
            self.model.update(action, rounded)
            self.model.commit()
            self._rounding_error = error
        self._record_event(event)

    @override
    def _freeze(self) -> None:
        self.model.freeze()
        self._replay_buffer.clear()

    def _record_event(self, event: Event) -> None:
        if self.learning and not (self.rewards_known and self.model.code.terminates):
            self._replay_buffer.append(event)

    def _is_buffer_full(self) -> bool:
        return len(self._replay_buffer) == self._replay_buffer.maxlen

    def _rebuild_model(self, events: list[Event]) -> None:
        old, error = self.model, 0.0
        levels = old.code.rewards
        if not self.rewards_known:
            observed_rewards = [reward for action, _, reward, _ in events if action is not None]
            retained_levels = levels if self._is_buffer_full() else np.empty(0)
            levels, error = quantize_rewards(np.append(observed_rewards, retained_levels))
        terminates = old.code.terminates or events[-1][-1]
        code = PerceptCode(self.observations.sizes, levels, terminates)
        model = self._create_model(code)
        for action, observation, reward, terminated in events:
            if action is None:
                model.start(observation)
            else:
                model.update(action, code.round_percept(Percept(observation, reward, terminated)))
                model.commit()
        self._set_model(model)
        self._rounding_error, self._max_rounding_error = 0.0, error
