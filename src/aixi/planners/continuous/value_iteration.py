"""Fitted value iteration on sampled states of a continuous problem. It has no error bound."""

import math
from typing import NamedTuple

import numpy as np

from aixi.core.arrays import Floats, Ints
from aixi.core.continuous_problem import ContinuousProblem
from aixi.core.distances import compute_squared_distances
from aixi.planners.continuous.interpolation import (
    Interpolator,
    select_farthest_points,
)
from aixi.planners.continuous.simulation import Lookahead, draw_noise, repeat_actions

MAX_PLANNED_ACTIONS, MAX_PLANNED_LEVELS = 9, 5
"""The backups maximize over this many actions, or levels of one gridded field without noise."""
SAMPLE_COUNT = 6
"""The next states of each action at each node, where they are random."""
MIN_STEP, MAX_REPEATS = 1.5, 8
"""In a deterministic problem, an action is repeated until it moves this many node spacings."""
SMOOTHING, NOISY_SMOOTHING = 0.03, 0.3
MAX_SWEEPS, TOLERANCE = 200, 1e-3
WORST_ACTION_WEIGHT = 0.35
"""The weight of the worst action in a backup, where reward comes from the episode's length alone.
All safe states then have equal optimal values, and errors of interpolation would choose among them.
"""
NOVELTY_BANDWIDTH = 2.0
"""In node spacings."""
METRIC_POWER, MIN_RELEVANCE = 0.35, 3e-3
"""A direction is scaled by (its fraction of the squared gradient + MIN_RELEVANCE) to this power."""
EXTRAPOLATION_MARGIN = 0.2


class ValueFunction(NamedTuple):
    """Interpolated values, which stay near the range [low, high] of the nodes' values."""

    interpolator: Interpolator
    weights: Floats
    constant: float
    low: float
    high: float

    def compute_values(self, coordinates: Floats) -> Floats:
        values = self.interpolator.compute_basis(coordinates) @ self.weights + self.constant
        margin = EXTRAPOLATION_MARGIN * (self.high - self.low)
        return np.minimum(np.maximum(values, self.low - margin), self.high + margin)

    def adapt_metric(self) -> Floats:
        """Return a metric that shrinks the directions in which the value hardly changes."""
        gradients = self.interpolator.compute_gradients(self.weights)
        gradients /= np.sqrt(np.linalg.norm(gradients, axis=1, keepdims=True)) + 1e-12
        eigenvalues, eigenvectors = np.linalg.eigh(gradients.T @ gradients)
        fractions = np.maximum(eigenvalues, 0) / (eigenvalues[-1] + 1e-30)
        scale_factors = (fractions + MIN_RELEVANCE) ** METRIC_POWER
        return np.asarray(
            self.interpolator.metric @ eigenvectors * scale_factors / scale_factors.max()
        )


def _select_nodes(points: Floats, visited_count: int, count: int) -> Ints:
    """Place half of the nodes where the agent spends its time, and spread the rest evenly."""
    frequent = select_farthest_points(points[: min(count // 2, visited_count)], count // 2)
    nodes = np.union1d(frequent, select_farthest_points(points, count - len(frequent)))
    return nodes[np.unique(points[nodes].round(3), axis=0, return_index=True)[1]]


class NodeGraph:
    """Nodes, and the expected basis functions after each action at each node.

    Args:
        states: The candidates for nodes, from ``sample_states``.
        work: About the multiplications in one sweep. It sets the number of nodes.
    """

    def __init__(
        self,
        problem: ContinuousProblem,
        states: Floats,
        metric: Floats,
        work: float,
        discount: float,
        rng: np.random.Generator,
    ) -> None:
        is_line = problem.action_steps.size == 1 and problem.action_steps.any()
        limit = MAX_PLANNED_LEVELS if is_line and not problem.noise_width else MAX_PLANNED_ACTIONS
        actions = problem.actions[select_farthest_points(problem.actions, limit)]
        sample_count = SAMPLE_COUNT if problem.noise_width else 1
        count = int(math.sqrt(work / (len(actions) * (1 + sample_count / 3) + 2)))
        coordinates = problem.embed_states(states)
        nodes = _select_nodes(coordinates @ metric, len(problem.visited_states), count)
        self.interpolator = interpolator = Interpolator.from_nodes(coordinates[nodes], metric)
        self.smoothing = NOISY_SMOOTHING if problem.noise_width else SMOOTHING
        self.has_fixed_length = problem.scale.has_fixed_length
        self.is_continuing, self.repeat_count = problem.scale.is_continuing, 1

        def look_ahead(noise: Floats | None) -> Lookahead:
            pairs = np.tile(states[nodes], (len(actions), 1)), np.repeat(actions, len(nodes), 0)
            return repeat_actions(problem, *pairs, noise, discount, self.repeat_count)

        if problem.noise_width:
            noise = draw_noise(len(nodes), sample_count, problem.noise_width, rng)
            ahead = look_ahead(np.tile(noise, (len(actions), 1, 1)))
        else:
            ahead = look_ahead(None)
            reached = problem.embed_states(ahead.states[:, 0]) @ metric
            moves = reached - np.tile(interpolator.nodes, (len(actions), 1))
            step = np.linalg.norm(moves, axis=1).mean() / interpolator.spacing
            self.repeat_count = max(round(MIN_STEP / max(step, MIN_STEP / MAX_REPEATS)), 1)
            if self.repeat_count > 1:
                ahead = look_ahead(None)
        self.returns = ahead.returns.astype(np.float32)
        self.discounts = ahead.discounts.astype(np.float32)
        self.basis = np.zeros((len(ahead.states), len(nodes)), np.float32)
        for next_states in ahead.states.swapaxes(0, 1):
            self.basis += interpolator.compute_basis(problem.embed_states(next_states))
        self.basis /= sample_count

    def compute_novelty(self, visited: Floats) -> Floats:
        """Return 1/√(1 + a kernel count of the ``visited`` coordinates) at each node."""
        metric, nodes, spacing = self.interpolator
        squares = compute_squared_distances(nodes, visited @ metric, dtype=np.float32)
        exponents = np.minimum(squares / (2 * (NOVELTY_BANDWIDTH * spacing) ** 2), 50)
        return np.asarray(1 / np.sqrt(1 + np.exp(-exponents).sum(axis=1)))

    def _compute_survival_fraction(self) -> float:
        """Return the fraction of a cycle's reward that is earned merely by not terminating."""
        if self.is_continuing or self.has_fixed_length:
            return 0.0
        returns = self.returns[self.discounts >= 0.9 * self.discounts.max()]
        low, high = np.quantile(returns, [0.1, 0.9]).tolist()
        return float(low / high) if low > 0 else 0.0

    def iterate_values(self, bonuses: Floats | float = 0.0) -> ValueFunction:
        """Iterate the Bellman backup, with ``bonuses`` paid for each cycle at the nodes."""
        solver = self.interpolator.build_solver(self.smoothing)
        values = np.zeros(len(self.interpolator.nodes), np.float32)
        weights = np.zeros(len(values) + 1, np.float32)
        caution = WORST_ACTION_WEIGHT * self._compute_survival_fraction()
        for _ in range(MAX_SWEEPS):
            # Interpolation can overshoot, which would let the values diverge.
            reached = np.clip(self.basis @ weights[:-1] + weights[-1], values.min(), values.max())
            backups = (self.returns + self.discounts * reached).reshape(-1, len(values))
            best, worst = backups.max(axis=0), backups.min(axis=0)
            changes = best + caution * (worst - best) + self.repeat_count * bonuses - values
            values += changes
            weights = solver @ (values - values.mean())
            weights[-1] += values.mean()
            error = np.ptp(changes) if self.is_continuing else np.abs(changes).max()
            if error <= TOLERANCE * np.ptp(values):
                break
        limits = float(values.min()), float(values.max())
        return ValueFunction(self.interpolator, weights[:-1], float(weights[-1]), *limits)
