"""A user's parameterised family of Markov models, on a grid or on particles."""

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import override

import numpy as np
from numpy.typing import ArrayLike

from aixi.core.arrays import Floats
from aixi.core.errors import InputError, validate_integer
from aixi.core.model import PROBABILITY_TOLERANCE, Percept
from aixi.core.probability_tables import validate_finite_table
from aixi.models.markov import MarkovFamily
from aixi.models.mixture import Prior, compute_log

type Rule = Callable[..., Mapping[Percept, ArrayLike]]
"""``rule(state, action, **parameters)``: each percept's probability, at all points at once."""
MAX_POINTS = 1_000_000
MAX_CACHED_NUMBERS = 4_000_000
METROPOLIS_STEPS = 4


class _ParametricFamily(MarkovFamily):
    """ξ(x | s, a) = ∫ P(x | s, a, θ)·B(θ) dθ, with B held as weights on points."""

    def __init__(self, rule: Rule, parameters: list[str], points: Floats, prior: Prior) -> None:
        self.rule, self.parameters, self.points = rule, parameters, points
        self._tables: dict[tuple[int, int], tuple[list[Percept], Floats]] = {}
        super().__init__(self._format_names(), prior)

    def _format_names(self) -> list[str]:
        pattern = ", ".join(name.replace("%", "%%") + "=%.4g" for name in self.parameters)
        return [pattern % tuple(point) for point in self.points.T.tolist()]

    @property
    def mean(self) -> dict[str, float]:
        """The posterior mean of each parameter."""
        return dict(zip(self.parameters, (self.points @ self.weights).tolist(), strict=True))

    def _evaluate_rule(
        self, points: Floats, state: int, action: int
    ) -> tuple[list[Percept], Floats]:
        probabilities = self.rule(state, action, **dict(zip(self.parameters, points, strict=True)))
        table = np.array(
            [np.broadcast_to(p, points.shape[1]) for p in probabilities.values()], float
        )
        if not ((table >= 0).all() and (table.sum(0) <= 1 + PROBABILITY_TOLERANCE).all()):
            raise InputError(
                f"the rule's probabilities in state {state} after action {action} must be "
                "non-negative and sum to at most 1 at every point"
            )
        return list(probabilities), table.T

    @override
    def likelihoods(self, action: int) -> tuple[Sequence[Percept], Floats]:
        if (self.state, action) not in self._tables:
            percepts, table = self._evaluate_rule(self.points, self.state, action)
            if len(self._tables) * table.size > MAX_CACHED_NUMBERS:
                self._tables.clear()
            self._tables[self.state, action] = percepts, table
        return self._tables[self.state, action]


class ParameterGrid(_ParametricFamily):
    """Every combination of the values that ``axes`` gives each parameter."""

    def __init__(self, rule: Rule, axes: Mapping[str, ArrayLike], prior: Prior = None) -> None:
        values = [validate_finite_table(name, axis).ravel() for name, axis in axes.items()]
        validate_integer("the number of parameters", len(values), maximum=32)
        validate_integer(
            "the number of grid points", math.prod(map(len, values)), maximum=MAX_POINTS
        )
        points = np.array([axis.ravel() for axis in np.meshgrid(*values, indexing="ij")])
        super().__init__(rule, list(axes), points, prior)


class Particles(_ParametricFamily):
    """A uniform prior on the box that ``ranges`` gives, as ``count`` weighted random points.

    When the effective sample size falls below ``count`` / 2, ``commit`` resamples the points and
    moves each by Metropolis steps on the exact posterior (resample-move; Gilks and Berzuini, 2001).
    """

    def __init__(
        self,
        rule: Rule,
        ranges: Mapping[str, tuple[float, float]],
        count: int = 1000,
        seed: int = 0,
    ) -> None:
        box = validate_finite_table("the ranges", list(ranges.values()))
        if box.shape != (len(ranges), 2) or (box[:, 0] >= box[:, 1]).any():
            raise InputError("each range must be a pair (low, high) with low below high")
        self.low, self.high = box[:, :1], box[:, 1:]
        self.rng = np.random.default_rng(seed)
        shape = len(ranges), validate_integer("the number of particles", count, 2, MAX_POINTS)
        super().__init__(rule, list(ranges), self.rng.uniform(self.low, self.high, shape), None)
        self._transition_counts: dict[tuple[int, int, Percept], int] = {}
        self._pending: list[tuple[int, int, Percept]] = []

    @override
    def advance(self, action: int, percept: Percept) -> None:
        self._pending.append((self.state, action, percept))
        super().advance(action, percept)

    @override
    def retreat(self) -> None:
        super().retreat()
        self._pending.pop()

    @override
    def commit(self) -> None:
        super().commit()
        pending, self._pending = self._pending, []
        if self.learning:
            for transition, repeat_count in Counter(pending).items():
                self._transition_counts[transition] = (
                    self._transition_counts.get(transition, 0) + repeat_count
                )
            if len(self.weights) * (self.weights @ self.weights) > 2:
                self._resample_and_move()

    def _compute_log_likelihood(self, points: Floats) -> Floats:
        total = np.zeros(points.shape[1])
        for (state, action, percept), repeat_count in self._transition_counts.items():
            percepts, table = self._evaluate_rule(points, state, action)
            total += repeat_count * compute_log(table[:, percepts.index(percept)])
        return total

    def _resample_and_move(self) -> None:
        count = len(self.weights)
        points = self.points[:, self.rng.choice(count, count, p=self.weights)]
        proposal_scale = np.maximum(points.std(1, keepdims=True), (self.high - self.low) / count**2)
        log_likelihoods = self._compute_log_likelihood(points)
        for _ in range(METROPOLIS_STEPS):
            proposals = points + self.rng.normal(
                0, proposal_scale / math.sqrt(len(points)), points.shape
            )
            proposals = np.where(
                ((self.low <= proposals) & (proposals <= self.high)).all(0), proposals, points
            )
            proposal_log_likelihoods = self._compute_log_likelihood(proposals)
            is_accepted = proposal_log_likelihoods - log_likelihoods > -self.rng.exponential(
                size=count
            )
            points = np.where(is_accepted, proposals, points)
            log_likelihoods = np.where(is_accepted, proposal_log_likelihoods, log_likelihoods)
        self.points, self._tables = points, {}
        self.names, self.log_weights = self._format_names(), np.full(count, -math.log(count))
