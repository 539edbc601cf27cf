"""Unknown states and unknown transitions together: a Bayes-adaptive POMDP."""

from collections.abc import Hashable, Mapping
from typing import override

import numpy as np
from numpy.typing import ArrayLike

from aixi.core.arrays import Floats
from aixi.core.errors import InputError, validate_integer
from aixi.core.model import Model, Percept
from aixi.core.probability_tables import (
    validate_finite_table,
    validate_probability_table,
    validate_reward_table,
)
from aixi.inference.belief import condition_mapping_belief
from aixi.models.mixture import KEY_DECIMALS

type Counts = tuple[tuple[tuple[int, int, int], int], ...]
"""How often each (state, action, next state) has happened, in sorted order."""
type JointBelief = dict[tuple[int, Counts], float]


class HiddenDirichlet(Model):
    """b′(s′, n + e_sas′) ∝ Σ b(s, n)·P(s′ | s, a, n)·P(o | s′): a belief over state and counts.

    ``sensor[s′, o]`` and the rewards are known, and ``prior[s, a, s′]`` holds the Dirichlet
    parameters of the transitions. The initial state is drawn from ``opening`` and emits an
    observation. The belief is exact until it has more than ``max_support`` members at a ``commit``;
    then it is resampled to that many, and ``exact`` turns false.
    """

    def __init__(
        self,
        prior: ArrayLike,
        sensor: ArrayLike,
        rewards: ArrayLike,
        opening: ArrayLike,
        max_support: int = 200,
        seed: int = 0,
    ) -> None:
        self.sensor = validate_probability_table("sensor", sensor, "state, observation")
        self.opening = validate_probability_table("opening", opening, "state")
        self.prior, states = validate_finite_table("prior", prior), len(self.sensor)
        if self.prior.ndim != 3 or (*self.prior.shape[::2], len(self.opening)) != (states,) * 3:
            raise InputError(f"prior[s, a, s′] and opening[s] must have {states} states, as sensor")
        if (self.prior < 0).any() or not self.prior.sum(2).all():
            raise InputError("each row of the prior must be non-negative with a positive sum")
        self.rewards = validate_reward_table(rewards, states, self.prior.shape[1])
        self.max_support = validate_integer("max_support", max_support)
        self.rng = np.random.default_rng(seed)
        self.exact = self.learning = True
        self._undo_stack: list[JointBelief] = [_create_uncounted_belief(self.opening)]

    @property
    def belief(self) -> Floats:
        """The probability of each hidden state."""
        states = [state for state, _ in self._undo_stack[-1]]
        return np.bincount(states, list(self._undo_stack[-1].values()), len(self.sensor)).astype(
            float
        )

    @property
    def transitions(self) -> Floats:
        """The posterior mean of P[s, a, s′]."""
        mean = np.zeros_like(self.prior)
        for (_, counts), weight in self._undo_stack[-1].items():
            alphas = self.prior.copy()
            for transition, count in counts:
                alphas[transition] += count
            mean += weight * alphas / alphas.sum(2, keepdims=True)
        return mean

    def _compute_transition_row(self, state: int, action: int, counts: Counts) -> Floats:
        alphas: Floats = self.prior[state, action].copy()
        for (source, counted_action, target), count in counts:
            if source == state and counted_action == action:
                alphas[target] += count
        return np.asarray(alphas / alphas.sum())

    @override
    def distribution(self, action: int) -> Mapping[Percept, float]:
        state_pairs = np.zeros((len(self.sensor),) * 2)
        for (state, counts), weight in self._undo_stack[-1].items():
            state_pairs[state] += weight * self._compute_transition_row(state, action, counts)
        distribution: dict[Percept, float] = {}
        for reward in np.unique(self.rewards[:, action][state_pairs > 0]).tolist():
            probabilities = (state_pairs * (self.rewards[:, action] == reward)).sum(0) @ self.sensor
            distribution |= {
                Percept(o, reward): p for o, p in enumerate(probabilities.tolist()) if p
            }
        return distribution

    @override
    def update(self, action: int, percept: Percept) -> None:
        likelihoods = self._compute_likelihoods(percept.observation) * (
            self.rewards[:, action] == percept.reward
        )
        masses = []
        for (state, counts), weight in () if percept.terminated else self._undo_stack[-1].items():
            joint = (
                weight * self._compute_transition_row(state, action, counts) * likelihoods[state]
            )
            for target in np.flatnonzero(joint).tolist():
                next_counts = (
                    _increment_count(counts, (state, action, target)) if self.learning else counts
                )
                masses.append(((target, next_counts), float(joint[target])))
        self._undo_stack.append(condition_mapping_belief(masses)[0])

    def _compute_likelihoods(self, observation: int) -> Floats:
        return np.asarray(self.sensor @ (np.arange(self.sensor.shape[1]) == observation))

    @override
    def start(self, observation: int) -> float:
        probabilities = self.opening * self._compute_likelihoods(observation)
        belief, _ = condition_mapping_belief(
            ((state, counts), weight * probabilities[state])
            for (_, counts), weight in self._undo_stack[-1].items()
            for state in np.flatnonzero(probabilities).tolist()
        )
        self._undo_stack = [belief]
        return float(probabilities.sum())

    @override
    def undo(self) -> None:
        self._undo_stack.pop()

    @override
    def commit(self) -> None:
        belief = self._undo_stack[-1]
        if len(belief) > self.max_support:
            # Systematic resampling is unbiased, where keeping the likeliest members is not.
            points = (self.rng.random() + np.arange(self.max_support)) / self.max_support
            copies = np.diff(points.searchsorted(np.cumsum(list(belief.values()))), prepend=0)
            belief, _ = condition_mapping_belief(zip(belief, copies.tolist(), strict=True))
            self.exact = False
        self._undo_stack = [belief]

    @override
    def key(self) -> Hashable:
        return frozenset((m, round(p, KEY_DECIMALS)) for m, p in self._undo_stack[-1].items())

    @override
    def freeze(self) -> None:
        # The posterior mean becomes the known model, so that only the state is tracked.
        self.prior, self.learning = self.transitions, False
        self._undo_stack = [_create_uncounted_belief(self.belief)]


def _create_uncounted_belief(states: Floats) -> JointBelief:
    return {(state, ()): p for state, p in enumerate(states.tolist()) if p}


def _increment_count(counts: Counts, transition: tuple[int, int, int]) -> Counts:
    table = dict(counts)
    table[transition] = table.get(transition, 0) + 1
    return tuple(sorted(table.items()))
