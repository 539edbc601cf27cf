"""Maximisation of the acquisition function over the positions of a space."""

import math
from collections.abc import Set

import numpy as np

from aixi.core.arrays import Floats
from aixi.problems.minimization.acquisition import ExpectedImprovement
from aixi.problems.minimization.space import Position
from aixi.problems.minimization.surrogate import Surrogate

MAX_ENUMERATED_POSITIONS = 1000
_ELITE_COUNT = 6
_MAX_PROBES = 160
_PROBE_STEPS = np.array([0.5, -0.5, 2, -2, 0.125, -0.125])
"""The changes tried in an ordered setting, in units of the search radius."""
_LINE_STEPS = np.array([[0.2], [0.35], [0.5], [0.7], [1.4]])


class CandidateSearch:
    """Scores random global and local candidates, then refines the best of each by local search.

    A small space is enumerated instead.
    """

    def __init__(
        self,
        surrogate: Surrogate,
        acquisition: ExpectedImprovement,
        excluded: Set[Position],
        rng: np.random.Generator,
    ) -> None:
        self._surrogate, self._excluded, self._rng = surrogate, excluded, rng
        self._acquisition = acquisition
        self._sizes, self._is_ordered = surrogate.space.sizes, surrogate.space.is_ordered
        self._elite = self._snap_positions(
            surrogate.positions[surrogate.eligible_rows[:_ELITE_COUNT]]
        )
        slot_count = max(_MAX_PROBES // len(self._sizes), 2)
        probe_counts = np.minimum(
            self._sizes - 1, np.where(self._is_ordered, len(_PROBE_STEPS), 16)
        )
        self._probe_settings, self._probe_slots = np.nonzero(
            np.arange(slot_count) < probe_counts[:, None]
        )

    def select_position(self) -> Position | None:
        """Return the best position found, or None if all candidates are excluded."""
        surrogate, space = self._surrogate, self._surrogate.space
        if space.size <= MAX_ENUMERATED_POSITIONS:
            indices = np.unravel_index(self._rng.permutation(space.size), self._sizes.astype(int))
            pools, step_count = [np.column_stack(indices).astype(float)], 0
        else:
            effort = math.sqrt(surrogate.effort)
            count = math.ceil(surrogate.config.candidate_count * effort)
            pools = [self._sample_local_candidates(count), self._sample_global_candidates(count)]
            step_count = math.ceil(surrogate.config.local_search_steps * effort)
        scores = self._score_positions(np.vstack(pools)).reshape(len(pools), -1)
        self._acquisition.lower_threshold(max(float(scores.max()), 0.0))
        optima = [
            self._search_locally(pool[ranks[: len(pool) // 4 + 8]], step_count)
            for pool, ranks in zip(pools, np.argsort(-scores, kind="stable"), strict=True)
        ]
        position, score = max(optima, key=lambda optimum: optimum[1])
        return tuple(position.tolist()) if score >= 0 else None

    def _score_positions(self, positions: Floats) -> Floats:
        scores = self._acquisition.score_positions(positions)
        scores[[tuple(position) in self._excluded for position in positions.tolist()]] = -1
        return scores

    def _snap_positions(self, positions: Floats) -> Floats:
        return np.asarray(np.minimum(np.maximum(np.rint(positions), 0), self._sizes - 1))

    def _sample_uniform(self, count: int) -> Floats:
        return np.asarray(np.floor(self._rng.random((count, len(self._sizes))) * self._sizes))

    def _sample_global_candidates(self, count: int) -> Floats:
        """Return uniform positions, and elite ones with some settings redrawn."""
        uniform, rng = self._sample_uniform(count), self._rng
        is_redrawn = rng.random(uniform.shape) < 2 * rng.random((count, 1)) + 1 / len(self._sizes)
        return np.where(
            is_redrawn, uniform, self._elite[rng.integers(len(self._elite), size=count)]
        )

    def _sample_local_candidates(self, count: int) -> Floats:
        """Return the best positions, moved along their differences and perturbed at many scales."""
        rng, shape = self._rng, (count, len(self._sizes))
        base, first, second = self._elite[rng.integers(len(self._elite), size=(3, count))]
        base[: count // 2] = self._elite[0]
        scales = np.ldexp(self._sizes, -rng.integers(1, 10, (count, 1)))
        moved = base + (first - second) * rng.random((count, 1)) * rng.integers(2, size=(count, 1))
        moved += scales * (rng.random(shape) - rng.random(shape))
        crossovers = np.where(rng.random(shape) < 0.3, first, base)
        mutants = np.where(
            rng.random(shape) < 1 / shape[1], self._sample_uniform(count), crossovers
        )
        return self._snap_positions(np.where(self._is_ordered, moved, mutants))

    def _search_locally(self, pool: Floats, step_count: int) -> tuple[Floats, float]:
        """Improve the best position of ``pool`` by single changes and combinations of them."""
        scores = self._score_positions(pool)
        position, score = pool[scores.argmax()], float(scores.max())
        radius = float(self._measure_distances(self._surrogate.positions, position).min()) / 2
        for _ in range(step_count):
            probes = self._make_probes(position, radius)
            probe_scores = self._score_positions(probes)
            if probe_scores.max() <= score:
                radius /= 8
                continue
            combinations = self._combine_probes(position, probes, probe_scores - score)
            candidates = np.vstack([probes, combinations])
            scores = np.concatenate([probe_scores, self._score_positions(combinations)])
            best = candidates[scores.argmax()]
            radius = max(float(self._measure_distances(best, position)), radius / 4)
            position, score = best, float(scores.max())
        return position, score

    def _measure_distances(self, positions: Floats, origin: Floats) -> Floats:
        """Return the largest difference in an ordered setting, as a fraction of its size."""
        return np.asarray(
            (np.abs(positions - origin) * self._is_ordered / self._sizes).max(axis=-1)
        )

    def _make_probes(self, position: Floats, radius: float) -> Floats:
        """Return positions that each differ from ``position`` in one setting."""
        settings, slots, rng = self._probe_settings, self._probe_slots, self._rng
        sizes, current = self._sizes[settings], position[settings]
        steps = _PROBE_STEPS[slots % len(_PROBE_STEPS)]
        lengths = np.abs(steps) * radius * sizes * (0.5 + rng.random(len(slots)))
        shifted = current + np.copysign(np.maximum(lengths, slots // 2 + 1), steps)
        rotation = np.floor(rng.random() * sizes)
        other_categories = (current + 1 + (rotation + slots) % (sizes - 1)) % sizes
        is_stepped = self._is_ordered[settings] & (sizes > len(_PROBE_STEPS) + 1)
        probes = np.tile(position, (len(slots), 1))
        probes[np.arange(len(slots)), settings] = np.where(is_stepped, shifted, other_categories)
        return self._snap_positions(probes)

    def _combine_probes(self, position: Floats, probes: Floats, gains: Floats) -> Floats:
        """Apply the best change, the best two and so on, then all at several step lengths."""
        ranked = np.argsort(-gains, kind="stable")[: np.count_nonzero(gains > 0)]
        first_of_setting = np.unique(self._probe_settings[ranked], return_index=True)[1]
        moves = (probes[ranked[np.sort(first_of_setting)]] - position).cumsum(axis=0)
        scaled_moves = moves[-1] * np.where(self._is_ordered, _LINE_STEPS, 1.0)
        return self._snap_positions(
            position + np.vstack([moves[:: -(len(moves) // 11 + 1)], scaled_moves])
        )
