"""Searches for the state map under which rewards and next states have the shortest code."""

from typing import NamedTuple

import numpy as np

from aixi.core.arrays import Bools, Floats, Ints
from aixi.models.context_tree.percept_trees import (
    MAX_ACTION_GROUPS,
    MICROSECONDS_PER_ENTRY,
    SIGNIFICANT_NATS,
    PerceptTrees,
    get_action_groups,
)
from aixi.models.context_tree.search import grow_tree
from aixi.models.context_tree.state_map import StateMap
from aixi.models.features.feature_set import FeatureSet
from aixi.models.features.history_table import CONTINUED, REWARD, TERMINATION
from aixi.models.features.rows import factorize_tuples
from aixi.models.model_class import Search
from aixi.models.trees.arrays import FEATURE, WIDTH, allocate_trees, route_items, trim_trees

MAX_REFINEMENT_PASSES = 10
TOLERANCE_NATS = 15.0
"""Too coarse a state is fatal and too fine a one costs little, so a near miss is accepted."""
MIN_ROWS_PER_PAIR = 5
MAX_SINGLETON_FRACTION = 0.02
"""States count as too many to split singly when this fraction of cycles is in ones seen once."""


class ScoredStateMap(NamedTuple):
    state_map: StateMap
    kept_features: tuple[int, ...]
    """The root features other than the current observation."""
    nats: float
    """The code length of the rewards and next states."""
    reward_nats: float
    node_count: int
    singleton_fraction: float


class StateSearch:
    """Splits a state wherever an earlier cycle helps to predict its reward or its next state.

    Each split gives earlier states something new to predict, so memory spreads backwards to where
    it is needed (McCallum 1996, utile distinctions). The search is a heuristic.
    """

    def __init__(
        self, features: FeatureSet, rows: Ints, percept_trees: PerceptTrees, relevant: list[int]
    ) -> None:
        features = features.restrict_to_row(rows[-1])
        self.features, self.table, self.rows = features, features.table, rows
        self.percept_trees, self.relevant = percept_trees, relevant
        self.before, self.after = features.evaluate_rows(rows - 1), features.evaluate_rows(rows)
        self.groups = get_action_groups(self.table, self.table.action_indices[rows])
        self.is_continued: Bools = self.table.symbols[rows, TERMINATION] == CONTINUED
        self._scored: dict[tuple[int, tuple[int, ...]], ScoredStateMap] = {}

    def find_best_map(self, previous: ScoredStateMap | None) -> Search[ScoredStateMap]:
        """Try in turn each delay and feature that the percept trees found informative."""
        features, trees = self.features, self.percept_trees
        best = yield from self._score_map(0, ())
        delayed = yield from self._score_map(trees.find_reward_delay(features), ())
        best = min(best, delayed, key=lambda scored: scored.nats)
        for feature in trees.select_informative_features(features, self.relevant):
            if feature not in best.state_map.root_features:
                best = _select_better(best, (yield from self._score_extension(best, feature)))
        # Once the agent acts well, few cycles show why, so the previous choice stays a candidate.
        if previous:
            retained = yield from self._score_map(previous.state_map.delay, previous.kept_features)
            best = _select_better(best, retained)
        if (memory := (yield from self._find_missing_memory(best.state_map))) is not None:
            extended = yield from self._score_extension(best, memory)
            best = _select_better(best, extended, TOLERANCE_NATS)
        # With no memory a deterministic policy cannot even alternate between two actions.
        is_memoryless = not best.kept_features and not len(best.state_map.tested_features)
        pair_count = (best.node_count - 1) * self.table.actions.count**2
        if is_memoryless and MIN_ROWS_PER_PAIR * pair_count < len(self.rows):
            last_action = features.find_current_features([self.table.percept_width]).argmax()
            extended = yield from self._score_extension(best, int(last_action))
            if extended.reward_nats < best.reward_nats + TOLERANCE_NATS:
                return extended
        # Where states are too many to split singly, the reward's tree says what to remember,
        # among the features whose next value follows from the cycle itself.
        if (
            best.singleton_fraction > MAX_SINGLETON_FRACTION
            and len(best.state_map.tested_features) >= 2
        ):
            is_simple = (features.lags == 0) & (self.before.max(axis=1) <= MAX_ACTION_GROUPS)
            gains = trees.gains[REWARD, : trees.feature_count] * is_simple
            gains[best.state_map.root_features] = 0
            if gains.max() > 3 * SIGNIFICANT_NATS:
                best = yield from self._score_extension(best, int(gains.argmax()))
        return best

    def _score_extension(self, scored: ScoredStateMap, feature: int) -> Search[ScoredStateMap]:
        return self._score_map(scored.state_map.delay, (*scored.kept_features, feature))

    def _score_map(self, delay: int, kept: tuple[int, ...]) -> Search[ScoredStateMap]:
        if (delay, kept) in self._scored:
            return self._scored[delay, kept]
        features, row_count = self.features, len(self.rows)
        current = np.flatnonzero(features.find_current_features(self.relevant))
        root_features = np.union1d(current, kept).astype(np.int64)
        costs, outcomes = self._get_lag_costs(root_features), self._encode_outcomes(delay)
        root_values = np.hstack([self.before[root_features], self.after[root_features]])
        first_items, roots = factorize_tuples(root_values)
        root_ids = {root_values[:, item].tobytes(): i for i, item in enumerate(first_items, 1)}
        leaves, next_leaves = (roots[:, None] + 1).reshape(2, -1, 1)
        trees = allocate_trees(len(first_items) + 1, row_count // 2 + 64)
        structure_nats = float(features.costs[list(kept)].sum())
        pass_nats = []
        for index in range(MAX_REFINEMENT_PASSES):
            successors = next_leaves[:, 0] * self.is_continued * (index > 0)
            symbols = factorize_tuples(np.stack([outcomes, successors]))[1]
            node_count = trees.used[0]
            nats, _ = grow_tree(trees, leaves[:, 0], self.before, costs, self.groups, symbols)
            pass_nats.append(structure_nats + nats)
            yield self._estimate_cost(costs)
            if index and node_count == trees.used[0]:
                break
            leaves = route_items(trees, self.before, leaves)
            next_leaves = route_items(trees, self.after, next_leaves)
            nodes = trees.nodes[: trees.used[0]]
            tested = nodes[nodes[:, WIDTH] > 0, FEATURE]
            structure_nats = float(features.costs[[*kept, *tested]].sum())
        scored = self._scored[delay, kept] = ScoredStateMap(
            StateMap(root_features, delay, root_ids, trim_trees(trees)),
            kept,
            float(pass_nats[-1]),
            float(pass_nats[0]),
            int(trees.used[0]),
            int(np.count_nonzero(np.bincount(roots[:row_count]) == 1)) / row_count,
        )
        return scored

    def _find_missing_memory(self, state_map: StateMap) -> Search[int | None]:
        """Return a memory that predicts what follows the root features better than lags do.

        The full code would charge it for each state that it doubles, and so be slow to keep it.
        """
        root_features = state_map.root_features
        lag_costs = self._get_lag_costs(root_features)
        is_candidate = self.features.is_program & ~self.features.is_counter
        is_candidate[root_features] = False
        root_values = np.hstack([self.before[root_features], self.after[root_features]])
        roots, next_roots = factorize_tuples(root_values)[1].reshape(2, -1)
        outcomes = self._encode_outcomes(state_map.delay)
        symbols = factorize_tuples(np.stack([outcomes, next_roots * self.is_continued]))[1]

        def grow_with_costs(costs: Floats) -> Search[tuple[float, Floats]]:
            trees = allocate_trees(roots.max() + 1, len(roots) // 2 + 64)
            result = grow_tree(trees, roots, self.before, costs, self.groups, symbols)
            yield self._estimate_cost(costs)
            return result

        costs = np.where(is_candidate, self.percept_trees.feature_costs, lag_costs)
        nats, gains = yield from grow_with_costs(costs)
        gains *= is_candidate
        if gains.max() <= SIGNIFICANT_NATS:
            return None
        lag_nats, _ = yield from grow_with_costs(lag_costs)
        return int(gains.argmax()) if nats < lag_nats - SIGNIFICANT_NATS else None

    def _get_lag_costs(self, root_features: Ints) -> Floats:
        """Return the cost of each earlier reward, action or relevant field, and ∞ for the rest."""
        features = self.features
        columns = [REWARD, *self.relevant, *self.table.action_columns]
        is_usable = np.isin(features.columns, columns)
        is_usable[root_features] = False
        return np.where(is_usable, self.percept_trees.feature_costs, np.inf)

    def _encode_outcomes(self, delay: int) -> Ints:
        """Return one symbol for each cycle's credited reward and its termination."""
        later = self.table.find_later_rows(self.rows, delay)
        rewards = np.where(later < 0, 0, self.table.symbols[later, REWARD])
        return np.asarray(rewards * 2 + self.is_continued)

    def _estimate_cost(self, costs: Floats) -> float:
        return float(300 + len(self.rows) * np.isfinite(costs).sum() * MICROSECONDS_PER_ENTRY)


def _select_better(
    best: ScoredStateMap, other: ScoredStateMap, tolerance: float = 0.0
) -> ScoredStateMap:
    """Return the shorter code, or ``other`` if it codes rewards better and is not far larger."""
    if other.state_map.delay < best.state_map.delay:
        # A state can hold a reward that is already due, which codes it well but guides no action.
        return min(best, other, key=lambda scored: scored.nats)
    gain = best.reward_nats - other.reward_nats
    is_small = other.node_count <= (8 if gain > TOLERANCE_NATS else 3) * best.node_count
    return other if other.nats < best.nats or (gain + tolerance > 0 and is_small) else best
