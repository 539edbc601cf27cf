"""The true model μ of an environment: the exact belief over its hidden states."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any, override

import numpy as np

from aixi.core.arrays import Bools
from aixi.core.errors import ImpossiblePerceptError, InputTypeError
from aixi.core.model import NOTHING_FOLLOWS, Model, Percept, sample_item
from aixi.core.world import Outcome, World
from aixi.inference.belief import normalize_mapping_belief, sum_state_masses
from aixi.models.mixture import KEY_DECIMALS, intersect_masks

MAX_CACHED_STATES = 100_000
"""Between cycles, the table of beliefs is emptied once it holds more states than this."""


class _Belief:
    """A distribution over states, with its cached predictions and successors."""

    def __init__(self, states: dict[Any, float], mask: Bools | None) -> None:
        self.states, self.mask = states, mask
        self.key = frozenset([(state, round(p, KEY_DECIMALS)) for state, p in states.items()])
        self.distributions: dict[int, dict[Percept, float]] = {}
        # The joint probabilities of the next states, until they are replaced by a belief's index.
        self.successors: dict[tuple[int, Percept], dict[Any, float] | int] = {}


class WorldModel(Model):
    """The true model μ of a ``World``: the exact belief over its hidden states.

    b′(s′) ∝ Σₛ b(s)·μ(s′, percept | s, action).

    Before ``start`` the belief is the initial distribution. No percept follows a terminal one.
    """

    def __init__(self, world: World[Any]) -> None:
        if not isinstance(world, World):
            raise InputTypeError(f"WorldModel takes a World, not {type(world).__name__}")
        self.world = world
        self._reset_cache(_sum_by_state(world.openings()))

    def _reset_cache(self, states: dict[Any, float]) -> None:
        self._beliefs: list[_Belief] = []
        self._belief_indices: dict[tuple[tuple[Any, float], ...], int] = {}
        self._cached_state_count = 0
        self._undo_stack = [self._beliefs[self._intern_belief(states)]]

    @property
    def belief(self) -> dict[Any, float]:
        """The probability of each hidden state that is still possible."""
        return dict(self._undo_stack[-1].states)

    def _intern_belief(self, joint: dict[Any, float]) -> int:
        states = normalize_mapping_belief(joint)[0] if joint else {}
        index = self._belief_indices.setdefault(tuple(states.items()), len(self._beliefs))
        if index == len(self._beliefs):
            self._beliefs.append(_Belief(states, intersect_masks([*map(self.world.legal, states)])))
            self._cached_state_count += len(states)
        return index

    @override
    def distribution(self, action: int) -> Mapping[Percept, float]:
        belief = self._undo_stack[-1]
        if action not in belief.distributions:
            joints: dict[tuple[int, float, bool], dict[Any, float]] = {}
            for state, weight in belief.states.items():
                for p, next_state, observation, reward, terminated in self.world.outcomes(
                    state, action
                ):
                    if weight * p:
                        joint = joints.setdefault((observation, reward, terminated), {})
                        joint[next_state] = joint.get(next_state, 0.0) + weight * p
            distribution = {}
            for fields, joint in joints.items():
                percept = Percept(*fields)
                distribution[percept] = sum(joint.values())
                belief.successors[action, percept] = {} if percept.terminated else joint
                self._cached_state_count += len(joint)
            belief.distributions[action] = distribution
        return belief.distributions[action]

    @override
    def probability(self, action: int, percept: Percept) -> float:
        return self.distribution(action).get(percept, 0.0)

    @override
    def sample(self, action: int, rng: np.random.Generator) -> Percept:
        return sample_item(self.distribution(action).items(), rng, NOTHING_FOLLOWS)

    @override
    def update(self, action: int, percept: Percept) -> None:
        successors = self._undo_stack[-1].successors
        successor = successors.get((action, percept))
        if successor is None:
            if percept not in self.distribution(action):
                raise ImpossiblePerceptError(
                    f"{type(self.world).__name__} assigns probability 0 to {percept} "
                    f"after action {action}"
                )
            successor = successors[action, percept]
        if not isinstance(successor, int):
            successor = successors[action, percept] = self._intern_belief(successor)
        self._undo_stack.append(self._beliefs[successor])

    @override
    def undo(self) -> None:
        del self._undo_stack[-1]

    @override
    def start(self, observation: int) -> float:
        joint = _sum_by_state(o for o in self.world.openings() if o.observation == observation)
        if not joint:
            raise ImpossiblePerceptError(
                f"no episode of {type(self.world).__name__} starts with observation {observation}"
            )
        self._undo_stack = [self._beliefs[self._intern_belief(joint)]]
        return sum(joint.values())

    @override
    def commit(self) -> None:
        del self._undo_stack[:-1]
        if self._cached_state_count > MAX_CACHED_STATES:
            self._reset_cache(self._undo_stack[-1].states)

    @override
    def key(self) -> Hashable:
        return self._undo_stack[-1].key

    @override
    def legal(self) -> Bools | None:
        return self._undo_stack[-1].mask


def _sum_by_state(outcomes: Iterable[Outcome]) -> dict[Any, float]:
    return sum_state_masses((outcome.state, outcome.probability) for outcome in outcomes)
