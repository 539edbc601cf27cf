"""The default hypothesis class of a Bayesian agent for a given ``World``."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

import numpy as np

from aixi.core.arrays import Bools, Floats
from aixi.core.errors import InputTypeError, LimitError
from aixi.core.model import Percept
from aixi.core.spaces import Fields
from aixi.core.world import World
from aixi.models.dirichlet import Dirichlet
from aixi.models.mixture import Family, intersect_masks
from aixi.models.parametric import ParameterGrid
from aixi.models.tabular import TERMINAL, Transition, enumerate_transitions

MAX_TABLE = 20_000
"""The maximum number of (observation, action, percept) entries that the general class takes."""
MAX_CONTEXT_TABLE = 2000
"""Longer contexts join the class while their table stays within this many entries."""
MAX_CONTEXT_LENGTH = 3
GRID_POINTS = frozendict({1: 101, 2: 31, 3: 12})
"""The grid points for each coin, by the number of coins. More coins get Beta posteriors."""


@runtime_checkable
class HasHypothesisClass(Protocol):
    def hypothesis_class(self) -> Family | None:
        """Return a new mixture over environments of this kind, independent of the true one."""
        ...


@dataclass(frozen=True)
class Coins:
    """The rule of a grid: each action has two percepts, and its coin's bias is P(second)."""

    percepts: list[list[Percept]]
    coins: list[str]

    def __call__(self, state: int, action: int, **biases: Floats) -> Mapping[Percept, Floats]:
        tails, heads = self.percepts[action]
        return {tails: 1 - biases[self.coins[action]], heads: biases[self.coins[action]]}


def build_default_hypothesis_class(world: World[Any]) -> Family:
    """Return ``world.hypothesis_class()`` if it has one, or else a class made from its percepts.

    That class knows which percepts each action can produce, and no probability. An environment with
    one state and two percepts per action gets a grid over the biases of its coins.
    """
    if not isinstance(world, World):
        raise InputTypeError(f"expected a World, not {type(world).__name__}")
    custom_class = world.hypothesis_class() if isinstance(world, HasHypothesisClass) else None
    if custom_class is not None:
        return custom_class
    state_indices, transitions = enumerate_transitions(world)
    states, percepts = len(state_indices), _list_percepts(world, transitions)
    if states == 1 and all(len(row) == 2 for row in percepts):
        observation_pairs = {tuple(percept.observation for percept in row) for row in percepts}
        has_shared_coin = len(observation_pairs) == 1 and len(set(*observation_pairs)) == 2
        coins = ["bias" if has_shared_coin else f"arm {arm}" for arm in range(len(percepts))]
        if points := GRID_POINTS.get(len(set(coins))):
            axis = (np.arange(points) + 0.5) / points
            return ParameterGrid(Coins(percepts, coins), dict.fromkeys(coins, axis))
    cycle_count = sum(map(len, percepts))
    observation_count = len({percept.observation for row in percepts for percept in row})
    entry_count = cycle_count * observation_count
    if entry_count > MAX_TABLE:
        raise LimitError(
            f"the environment has {entry_count:,} transition probabilities to learn, and the "
            f"limit for a Bayesian agent is {MAX_TABLE:,}: use the default agent, or give a model"
        )
    if states == 1:
        return Dirichlet(percepts, concentration=1.0)
    memory, observations = (
        sum(
            cycle_count * symbol_count**k <= MAX_CONTEXT_TABLE
            for k in range(1, MAX_CONTEXT_LENGTH + 1)
        )
        for symbol_count in (cycle_count, observation_count)
    )
    masks = _compute_masks(world, list(state_indices), transitions)
    return Dirichlet(
        percepts, memory, None, masks, max(observations, 1) if observation_count > 1 else 1
    )


def _compute_masks(
    world: World[Any], states: list[Any], transitions: list[Transition]
) -> dict[int, Bools | None]:
    """The actions that are legal in every state that can emit an observation."""
    states_by_observation: dict[int, set[int]] = {}
    for transition in transitions:
        if transition.next_state != TERMINAL:
            states_by_observation.setdefault(transition.percept.observation, set()).add(
                transition.next_state
            )
    return {
        observation: intersect_masks([world.legal(states[index]) for index in state_indices])
        for observation, state_indices in states_by_observation.items()
    }


def _list_percepts(world: World[Any], transitions: list[Transition]) -> list[list[Percept]]:
    """The percepts that each action can produce: all, for an action that is never legal."""
    percepts: list[set[Percept]] = [set() for _ in range(Fields(world.action_space).count)]
    for transition in transitions:
        percepts[transition.action].add(transition.percept)
    all_percepts = set().union(*percepts)
    return [sorted(row or all_percepts) for row in percepts]
