"""The belief update b′(s′) ∝ Σₛ b(s)·P(s′, percept | s, action) for each representation.

A dense belief is an array over all states, a sparse belief is a ``Belief`` over the states of a
``POMDP``, and a mapping belief is a dict from hashable states to their probabilities.
"""

from collections.abc import Iterable, Sequence
from hashlib import blake2b
from typing import NamedTuple, Protocol, Self

import numpy as np

from aixi.core.arrays import Bools, Floats, Ints
from aixi.core.errors import ImpossiblePerceptError
from aixi.core.model import Percept
from aixi.core.pomdp import POMDP
lazy from aixi.inference.sparse_kernel import compute_successor_arrays

BELIEF_KEY_DECIMALS = 10


class Belief(NamedTuple):
    """The states of positive probability, in increasing order, and their probabilities."""

    states: Ints
    weights: Floats

    @classmethod
    def from_dense(cls, dense: Floats) -> Self:
        states = np.flatnonzero(dense).astype(np.uint32)
        return cls(states, dense[states] / dense.sum())

    def key(self) -> str:
        """Equal for beliefs with equal support that agree to ``BELIEF_KEY_DECIMALS`` decimals."""
        rounded = np.rint(self.weights * 10.0**BELIEF_KEY_DECIMALS)
        return blake2b(self.states.tobytes() + rounded.tobytes(), digest_size=16).hexdigest()


class BeliefModel(Protocol):
    """A model whose belief is a sufficient statistic of its history."""

    pomdp: POMDP

    @property
    def belief(self) -> Belief: ...


class Rules(NamedTuple):
    """A POMDP that indexes complete percepts. A ``BeliefModel`` that has these as ``rules`` is
    searched by ``Expectimax`` in compiled code.
    """

    table: tuple[Ints, Ints, Ints, Floats]
    sizes: tuple[int, int, int]
    legal: Bools
    """[state, action]."""
    terminal: Bools
    rewards: Floats
    percepts: Sequence[Percept]
    """The percept of each percept index. ``terminal`` and ``rewards`` repeat its fields."""


class Successors(NamedTuple):
    """The successors of a belief: one child for each action and percept of positive probability.

    The nth requested action owns the children from ``first_child[n]``; child c owns the states and
    weights from ``starts[c]``.
    """

    first_child: Ints
    percept_indices: Ints
    probabilities: Floats
    starts: Ints
    states: Ints
    weights: Floats

    def belief(self, child: int) -> Belief:
        span = slice(self.starts[child], self.starts[child + 1])
        order = self.states[span].argsort()
        return Belief(self.states[span][order], self.weights[span][order])


def compute_successors(pomdp: POMDP, belief: Belief, action: int | None = None) -> Successors:
    """b′(s′) ∝ Σₛ b(s)·P(s′, percept | s, action), for one action or for all."""
    first, stop = (0, pomdp.action_count) if action is None else (int(action), int(action) + 1)
    return Successors(*compute_successor_arrays(pomdp.arrays, pomdp.sizes, *belief, first, stop))


def condition_dense_beliefs(predicted: Floats, likelihoods: Floats) -> Floats:
    """Return ``predicted``·``likelihoods``, normalised; both have shape [..., state_count].

    ``predicted`` is P(s′ | belief, action) and ``likelihoods`` is P(percept | s′). Each percept
    must have positive probability.
    """
    joint = predicted * likelihoods
    return np.asarray(joint / joint.sum(axis=-1, keepdims=True))


def condition_mapping_belief[State](
    masses: Iterable[tuple[State, float]],
) -> tuple[dict[State, float], float]:
    """Sum the joint probabilities of each next state, and normalise them.

    Args:
        masses: Pairs (s′, b(s)·P(s′, percept | s, action)). A state may repeat.

    Returns:
        The next belief, without states of probability 0, and the probability of the percept.

    Raises:
        ImpossiblePerceptError: The percept has probability 0.
    """
    return normalize_mapping_belief(sum_state_masses(masses))


def sum_state_masses[State](masses: Iterable[tuple[State, float]]) -> dict[State, float]:
    """Return the total mass of each state that has any."""
    joint: dict[State, float] = {}
    for state, mass in masses:
        if mass:
            joint[state] = joint.get(state, 0.0) + mass
    return joint


def normalize_mapping_belief[State](joint: dict[State, float]) -> tuple[dict[State, float], float]:
    """Return ``joint`` divided by its sum, and that sum. Raise ImpossiblePerceptError for 0."""
    evidence = sum(joint.values())
    if not evidence:
        raise ImpossiblePerceptError("the percept has probability 0 in every hidden state")
    return {state: float(mass / evidence) for state, mass in joint.items()}, evidence
