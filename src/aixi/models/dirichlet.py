"""The uncountable class of all transition probabilities, as Dirichlet posteriors."""

import math
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import compress
from typing import NamedTuple, override

import numpy as np
from numpy.typing import ArrayLike
lazy from scipy.special import digamma

from aixi.core.arrays import Bools, Floats
from aixi.core.errors import InputError, validate_finite_float, validate_integer
from aixi.core.model import Model, Percept
from aixi.core.probability_tables import validate_reward_table
from aixi.models.markov import list_next_state_percepts
from aixi.models.mixture import KEY_DECIMALS, Family, ParameterSample

type Row = tuple[int, Hashable, int]
"""A hypothesis, a context of that hypothesis, and an action."""
NO_ACTION = -1
MAX_MEMORY = 16


class RecentHistory(NamedTuple):
    """The suffix of the episode that the longest contexts need."""

    observations: tuple[int, ...]
    cycles: tuple[tuple[int, Percept], ...]


class Dirichlet(Family):
    """ξ(x | c, a) = (n(c, a, x) + α) / Σₓ′ (n(c, a, x′) + α), mixed over the kinds of context c.

    ``percepts[a]`` lists what can follow action a. The hypotheses are the contexts: the last
    1 … ``observations`` observations and the last 1 … ``memory`` whole cycles. Each step back
    halves the prior. By default α is 1 over the number of percepts. ``masks`` gives the legal
    actions after each observation that has a mask.
    """

    continuous = True

    def __init__(
        self,
        percepts: Sequence[Sequence[Percept]],
        memory: int = 0,
        concentration: float | None = None,
        masks: Mapping[int, Bools | None] | None = None,
        observations: int = 1,
    ) -> None:
        self.memory = validate_integer("the memory", memory, 0, MAX_MEMORY)
        self.observations = validate_integer("observations", observations, 1, MAX_MEMORY)
        if (
            concentration is not None
            and validate_finite_float("the concentration", concentration) <= 0
        ):
            raise InputError(f"the concentration must be positive, not {concentration}")
        if not all(percepts):
            raise InputError("each action needs at least one percept that can follow it")
        names = [
            f"percepts depend on the last {kind if k == 1 else f'{k} {kind}s'}"
            for kind, max_length in (("observation", observations), ("cycle", memory))
            for k in range(1, max_length + 1)
        ]
        super().__init__(names, 0.5 ** np.r_[0:observations, 1 : memory + 1])
        self.percepts = [list(dict.fromkeys(row)) for row in percepts]
        self.concentration, self.masks = concentration, dict(masks or {})
        self.counts: dict[Row, list[int]] = {}
        self._recent_stack = [self._create_initial_history(0)]
        self._pending: list[tuple[RecentHistory, int, int]] = []
        self._committed_count = 0
        self._parameter_sample: ParameterSample | None = None

    def get_alphabet(self, observation: int, action: int) -> list[Percept]:
        """Return the percepts that can follow ``action`` after ``observation``."""
        return self.percepts[action]

    def _create_initial_history(self, observation: int) -> RecentHistory:
        return RecentHistory(
            (observation,), ((NO_ACTION, Percept(observation, 0.0)),)[: self.memory]
        )

    def _list_contexts(self, recent: RecentHistory) -> list[Hashable]:
        return [
            *(recent.observations[-k:] for k in range(1, self.observations + 1)),
            *(recent.cycles[-k:] for k in range(1, self.memory + 1)),
        ]

    def _list_rows(self, recent: RecentHistory, action: int) -> list[Row]:
        return [
            (index, context, action) for index, context in enumerate(self._list_contexts(recent))
        ]

    def _compute_pseudocounts(self, rows: list[Row], size: int) -> Floats:
        counts = np.array([self.counts.get(row) or [0] * size for row in rows])
        return np.asarray(counts + (self.concentration or 1 / size))

    def _get_percepts_and_rows(self, action: int) -> tuple[list[Percept], list[Row]]:
        recent = self._recent_stack[-1]
        return self.get_alphabet(recent.observations[-1], action), self._list_rows(recent, action)

    @override
    def likelihoods(self, action: int) -> tuple[Sequence[Percept], Floats]:
        percepts, rows = self._get_percepts_and_rows(action)
        alphas = self._compute_pseudocounts(rows, len(percepts))
        if self._parameter_sample is None:
            return percepts, alphas / alphas.sum(1, keepdims=True)
        rng, sampled_rows = self._parameter_sample
        selected = int(self.log_weights.argmax())
        if rng is None:
            return percepts, np.tile(self._estimate_row(rows[selected], percepts), (len(rows), 1))
        if rows[selected] not in sampled_rows:
            sampled_rows[rows[selected]] = rng.dirichlet(alphas[selected])
        return percepts, np.tile(sampled_rows[rows[selected]], (len(rows), 1))

    def _estimate_row(self, row: Row, percepts: list[Percept]) -> Floats:
        """Return the frequencies of ``percepts`` with one pseudo-count of the highest reward."""
        rewards = np.array([percept.reward for percept in percepts])
        is_highest = rewards == rewards.max()
        counts = is_highest / is_highest.sum() + self.counts.get(row, 0)
        return np.asarray(counts / counts.sum())

    @override
    def start(self, observation: int) -> float:
        self._recent_stack = [self._create_initial_history(observation)]
        return 1.0

    @override
    def advance(self, action: int, percept: Percept) -> None:
        recent = self._recent_stack[-1]
        if self.learning:
            percepts, rows = self._get_percepts_and_rows(action)
            index = percepts.index(percept)
            for row in rows:
                self.counts.setdefault(row, [0] * len(percepts))[index] += 1
            self._pending.append((recent, action, index))
        observations = (*recent.observations, percept.observation)[-self.observations :]
        cycles = (*recent.cycles, (action, percept))[-self.memory :] if self.memory else ()
        self._recent_stack.append(RecentHistory(observations, cycles))

    @override
    def retreat(self) -> None:
        self._recent_stack.pop()
        if self.learning:
            recent, action, index = self._pending.pop()
            for row in self._list_rows(recent, action):
                self.counts[row][index] -= 1
                if not any(self.counts[row]):
                    del self.counts[row]

    @override
    def legal(self) -> Bools | None:
        return self.masks.get(self._recent_stack[-1].observations[-1])

    @override
    def situation(self) -> Hashable:
        recent: Hashable = self._recent_stack[-1]
        if self._fixed_weights:  # With the weights fixed, a context of weight 0 has no effect.
            is_relevant = (self.weights > 10.0**-KEY_DECIMALS).tolist()
            recent = tuple(compress(self._list_contexts(self._recent_stack[-1]), is_relevant))
        return recent, self._committed_count, tuple(sorted(self._pending))

    @override
    def commit(self) -> None:
        super().commit()
        self._committed_count += len(self._pending)
        del self._recent_stack[:-1], self._pending[:]

    @override
    def information_gain(self, action: int, percept: Percept) -> float:
        """The gain about the context, plus the mean of KL(Dir(α + eₓ) ‖ Dir(α)), in bits."""
        percepts, rows = self._get_percepts_and_rows(action)
        alphas = self._compute_pseudocounts(rows, len(percepts))
        percept_alpha, total = alphas[:, percepts.index(percept)], alphas.sum(1)
        parameter_gain = (
            np.log(total / percept_alpha) + digamma(percept_alpha + 1) - digamma(total + 1)
        )
        joint = self.weights * percept_alpha / total
        context_gain = super().information_gain(action, percept) if len(rows) > 1 else 0.0
        return context_gain + float(joint @ parameter_gain / joint.sum()) / math.log(2)

    @contextmanager
    @override
    def select_hypothesis(
        self, index: int, draws: ParameterSample | None = None
    ) -> Iterator[Model]:
        try:
            self._parameter_sample = draws
            with super().select_hypothesis(index) as model:
                yield model
        finally:
            self._parameter_sample = None


class DirichletTransitions(Dirichlet):
    """A Markov decision process with observed states, known rewards and unknown transitions."""

    def __init__(
        self, states: int, actions: int, rewards: ArrayLike, concentration: float | None = None
    ) -> None:
        super().__init__([], 0, concentration)
        sizes = validate_integer("states", states), validate_integer("actions", actions)
        self.rewards = validate_reward_table(rewards, *sizes)

    @override
    def start(self, observation: int) -> float:
        return super().start(validate_integer("the state", observation, 0, len(self.rewards) - 1))

    @override
    def get_alphabet(self, observation: int, action: int) -> list[Percept]:
        return list_next_state_percepts(self.rewards, observation, action)

    @property
    def transitions(self) -> Floats:
        """The posterior mean of P[s, a, s′]."""
        states, actions, _ = self.rewards.shape
        rows: list[Row] = [(0, (s,), a) for s in range(states) for a in range(actions)]
        alphas = self._compute_pseudocounts(rows, states).reshape(self.rewards.shape)
        return np.asarray(alphas / alphas.sum(2, keepdims=True))
