"""The dynamics of an environment, used both to simulate it and as its true model μ."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable
from typing import Any, NamedTuple

import numpy as np
from gymnasium import Space

from aixi.core.arrays import Bools
from aixi.core.model import sample_item
from aixi.core.spaces import name_values


class Outcome(NamedTuple):
    """One possible result of a cycle or of an episode start. ``observation`` is an index."""

    probability: float
    state: Any
    observation: int
    reward: float = 0.0
    terminated: bool = False


class World[State: Hashable](ABC):
    """The base class for environments that list their outcomes with probabilities.

    μ(state′, percept | state, action) over hidden, hashable states. It keeps no state itself.

    For the Bayesian agents, it may also define ``hypothesis_class() -> Family | None``.

    It may define ``action_names`` and ``observation_names``, with a distinct name for each index.
    If ``render`` draws one ``@`` for the agent and ``#`` for walls, reports replay it as a map.
    Override ``draw_opening`` and ``draw_outcome`` if the outcomes are too many to list.
    """

    observation_space: Space[Any]
    action_space: Space[Any]
    optimum: float | None = None
    """The best long-run reward per cycle, where it is known. Agents never see it."""

    @abstractmethod
    def openings(self) -> Iterable[Outcome]:
        """The states and observations that an episode can begin with."""

    @abstractmethod
    def outcomes(self, state: State, action: int) -> Iterable[Outcome]:
        """Every outcome of ``action``. Raise LimitError if there are too many to enumerate."""

    def draw_opening(self, rng: np.random.Generator) -> Outcome:
        return _sample_outcome(list(self.openings()), rng)

    def draw_outcome(self, state: State, action: int, rng: np.random.Generator) -> Outcome:
        return _sample_outcome(list(self.outcomes(state, action)), rng)

    def legal(self, state: State) -> Bools | None:
        """The action mask, or None if every action is legal."""
        return None

    def render(self, state: State) -> str:
        return str(state)


def get_named_spaces(world: World[Any]) -> tuple[Space[Any], Space[Any]]:
    """Return the observation and action spaces of ``world``, with its names for their values."""
    return (
        name_values(world.observation_space, getattr(world, "observation_names", None)),
        name_values(world.action_space, getattr(world, "action_names", None)),
    )


def _sample_outcome(outcomes: list[Outcome], rng: np.random.Generator) -> Outcome:
    if len(outcomes) == 1:
        return outcomes[0]
    return sample_item(((outcome, outcome.probability) for outcome in outcomes), rng, outcomes[-1])
