"""Mixtures over Markov models, in which the last observation is the state."""

from collections.abc import Hashable, Mapping, Sequence
from typing import override

import numpy as np
from numpy.typing import ArrayLike

from aixi.core.arrays import Floats
from aixi.core.errors import InputError, InputTypeError, validate_integer
from aixi.core.model import Percept
from aixi.core.probability_tables import validate_probability_table, validate_reward_table
from aixi.models.mixture import Family, Prior


class MarkovFamily(Family):
    """A family whose predictions depend on the history only through ``state``.

    The state is the last observation, unless ``get_next_state`` and ``start`` say otherwise.
    """

    def __init__(self, names: Sequence[str], prior: Prior = None) -> None:
        super().__init__(names, prior)
        self._states = [0]

    @property
    def state(self) -> int:
        return self._states[-1]

    @override
    def start(self, observation: int) -> float:
        self._states = [observation]
        return 1.0

    def get_next_state(self, action: int, percept: Percept) -> int:
        return percept.observation

    @override
    def advance(self, action: int, percept: Percept) -> None:
        self._states.append(self.get_next_state(action, percept))

    @override
    def retreat(self) -> None:
        self._states.pop()

    @override
    def situation(self) -> Hashable:
        return self._states[-1]

    @override
    def commit(self) -> None:
        super().commit()
        del self._states[:-1]


def list_next_state_percepts(rewards: Floats, state: int, action: int) -> list[Percept]:
    """Return the percept for each next state, under rewards r[s, a, s′]."""
    return [Percept(*arrival) for arrival in enumerate(rewards[state, action].tolist())]


class MarkovMixture(MarkovFamily):
    """ξ(s′ | s, a) = Σᵢ wⁱ·Pᵢ(s′ | s, a), with wⁱ ← α·wⁱ·Pᵢ(s′ | s, a) after each step.

    ``transitions`` maps each name to a table P[s, a, s′]. The rewards are known.
    """

    def __init__(
        self, transitions: Mapping[str, ArrayLike], rewards: ArrayLike, prior: Prior = None
    ) -> None:
        if not isinstance(transitions, Mapping):
            raise InputTypeError("transitions must map the name of each hypothesis to its table")
        super().__init__(list(transitions), prior)
        axes = "state, action, state"
        tables = [
            validate_probability_table(name, table, axes) for name, table in transitions.items()
        ]
        if len({table.shape for table in tables}) > 1:
            raise InputError("every table of transitions must have the same shape")
        self.tables = np.stack(tables, axis=2)  # [state, action, hypothesis, next state]
        self.rewards = validate_reward_table(rewards, *self.tables.shape[:2])

    @property
    def transitions(self) -> Floats:
        """The current ξ[s, a, s′]: the model that certainty equivalence solves."""
        return np.asarray(self.weights @ self.tables)

    @override
    def start(self, observation: int) -> float:
        return super().start(validate_integer("the state", observation, 0, len(self.tables) - 1))

    @override
    def likelihoods(self, action: int) -> tuple[Sequence[Percept], Floats]:
        percepts = list_next_state_percepts(self.rewards, self.state, action)
        return percepts, self.tables[self.state, action]
