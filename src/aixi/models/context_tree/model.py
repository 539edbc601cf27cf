"""The class of context trees over features of the history."""

from typing import NamedTuple, override

import numpy as np

from aixi.core.arrays import Floats, Ints
from aixi.core.decision_problems import RewardScale
from aixi.core.model import Percept
from aixi.core.world import World
from aixi.models.context_tree.leaf_counts import LeafCounts
from aixi.models.context_tree.percept_trees import PerceptTrees, build_inputs, search_percept_trees
from aixi.models.context_tree.problem import ContextProblem
from aixi.models.context_tree.refinement import compute_refinement_evidence
from aixi.models.context_tree.state_map import StateMap
from aixi.models.context_tree.state_search import ScoredStateMap, StateSearch
from aixi.models.features.history_table import FIRST_FIELD, REWARD
from aixi.models.features.rows import factorize_tuples, subsample_rows
from aixi.models.model_class import Description, FitRound, ModelClass, Search
lazy from aixi.models.context_tree.description import describe_contexts, export_contexts

MAX_COUNTED_ROWS = 200_000
OUTCOME_TOLERANCE, OUTCOME_MARGIN_NATS = 1.3, 10.0
MAX_SAMPLING_ROWS = 2000
SAMPLED_FEATURE_COUNT = 12
MIN_ROWS_PER_PAIR = 0.7
"""A finer state map is sampled only where the history could fill its table."""
NEGLIGIBLE_LOG_WEIGHT = -60.0
MAX_NARROW_COLUMNS, WIDE_BEHIND_GROWTH = 18, 4.0
"""Wider trees of negligible weight are searched again once the history has grown by this factor."""


class ContextFit(NamedTuple):
    percept_trees: PerceptTrees
    relevant_columns: list[int]
    states: ScoredStateMap
    scale: RewardScale
    row_count: int
    """The rows on which the percept trees were grown."""
    cycle_count: int
    """The cycles of which those rows were a sample."""


class ContextTreeModel(ModelClass[ContextFit]):
    """Predicts each percept column by a tree, and plans on states made of the same features."""

    ignores_irrelevant_columns = True
    counts: LeafCounts
    has_new_outcome = False

    @override
    def get_name(self) -> str:
        return "contexts"

    @override
    def search_fit(
        self, fit_round: FitRound, log_weight: float, rng: np.random.Generator
    ) -> Search[ContextFit]:
        features, rows, previous = self.features, fit_round.rows, self.fit
        is_behind, findings = log_weight < NEGLIGIBLE_LOG_WEIGHT, fit_round.findings
        findings.are_trees_behind = is_behind
        is_wide = self.table.percept_width > MAX_NARROW_COLUMNS
        is_idle = (is_behind and is_wide) or fit_round.is_outclassed(log_weight)
        if (
            previous
            and is_idle
            and fit_round.cycle_count < WIDE_BEHIND_GROWTH * previous.cycle_count
        ):
            findings.relevant_columns = previous.relevant_columns
            return previous
        probed_feature = previous.percept_trees.probed_feature if previous else 0
        trees = yield from search_percept_trees(features, rows, probed_feature)
        relevant = self.select_relevant_columns(trees)
        if previous and is_behind and len(rows) > 800:
            states = previous.states
        else:
            search = StateSearch(features, rows, trees, relevant)
            states = yield from search.find_best_map(previous.states if previous else None)
        findings.relevant_columns = relevant
        findings.informative_features = trees.select_informative_features(features, relevant)
        contexts = features.evaluate_rows(fit_round.context_rows)
        findings.state_labels = factorize_tuples(states.state_map.compute_descriptors(contexts))[1]
        findings.max_outcome_nats = min(
            OUTCOME_TOLERANCE * (trees.compute_outcome_nats(features, rows) + OUTCOME_MARGIN_NATS),
            float(trees.nats[:FIRST_FIELD].sum()) + OUTCOME_MARGIN_NATS,
        )
        yield 500 + contexts.size / 100
        return ContextFit(
            trees, relevant, states, fit_round.scale, len(rows), fit_round.cycle_count
        )

    def select_relevant_columns(self, trees: PerceptTrees) -> list[int]:
        """Return the observation's columns that every state depends on."""
        return trees.find_relevant_columns(self.features)

    @override
    def install_fit(self, fit: ContextFit, fit_round: FitRound) -> Floats:
        table, trees = self.table, fit.percept_trees
        rows = subsample_rows(table.get_cycle_rows(self.first_row), 2 * len(fit_round.rows) + 100)
        inputs = build_inputs(self.features, trees.feature_count, rows)
        counts = LeafCounts(table, rows, trees.find_leaf_ids(inputs, table.action_indices[rows]))
        self.fit, self.counts, self.has_new_outcome = fit, counts, False
        self._last_leaf_ids: list[int] = []
        return trees.nats * (len(fit_round.rows) / fit.row_count) + fit_round.frequency_nats

    @override
    def compute_code_lengths(
        self, action: int, percept: Percept, symbols: list[int]
    ) -> list[float]:
        trees = self.get_fit().percept_trees
        inputs = np.empty((trees.feature_count + len(symbols), 1), np.int32)
        inputs[: trees.feature_count] = self.features.current[: trees.feature_count]
        inputs[trees.feature_count :, 0] = symbols
        self._last_leaf_ids = trees.find_leaf_ids(inputs, np.array([action], np.int32))[0].tolist()
        return self.counts.compute_code_lengths(self._last_leaf_ids, symbols)

    @override
    def observe_row(self, is_learning: bool) -> None:
        if not is_learning:
            return
        symbols = self.table.get_last_symbols()
        if symbols[REWARD] == 0:
            self.counts.add_initial_observation(symbols)
            return
        rewards, endings = self.counts.overall[:FIRST_FIELD]
        self.has_new_outcome |= symbols[0] not in rewards or symbols[1] not in endings
        self.counts.add_cycle(self._last_leaf_ids, symbols)

    @property
    @override
    def needs_refit(self) -> bool:
        return self.has_new_outcome

    @override
    def build_problem(self) -> ContextProblem:
        return self._count_states(self.get_fit().states.state_map)

    @override
    def sample_problem(self, rng: np.random.Generator) -> ContextProblem | None:
        """Split every state by one more feature, drawn from the posterior over such splits."""
        fit, features, table = self.get_fit(), self.features, self.table
        state_map, costs = fit.states.state_map, fit.percept_trees.feature_costs
        rows = subsample_rows(table.get_cycle_rows(self.first_row), MAX_SAMPLING_ROWS)
        contexts = features.evaluate_rows(rows - 1)
        first_items, states = factorize_tuples(state_map.compute_descriptors(contexts))
        max_state_count = (table.row_count - self.first_row) / MIN_ROWS_PER_PAIR
        max_state_count /= table.actions.count
        if len(first_items) >= max_state_count:
            return None
        scores = rng.gumbel(size=len(costs)) - costs
        candidates = np.argsort(-scores)[:SAMPLED_FEATURE_COUNT]
        pairs = factorize_tuples(np.stack([states, table.action_indices[rows]]))[1]
        rewards = table.rewards[rows] / fit.scale.unit
        evidence = compute_refinement_evidence(contexts[candidates], pairs, rewards)
        for feature in candidates[np.argsort(-scores[candidates] - evidence)].tolist():
            state_count = len(factorize_tuples(np.stack([states, contexts[feature]]))[0])
            if len(first_items) < state_count <= max_state_count:
                return self._count_states(state_map.add_feature(feature))
        return None

    @override
    def describe_problem(self, problem: ContextProblem) -> Description:
        fit = self.get_fit()
        return describe_contexts(fit.percept_trees, fit.relevant_columns, problem)

    @override
    def export_problem(self, problem: ContextProblem) -> World[int]:
        return export_contexts(problem, self.first_row)

    def create_problem(self, state_map: StateMap, rows: Ints, scale: RewardScale) -> ContextProblem:
        """Return the MDP of the cycles at ``rows``."""
        return ContextProblem(self.features, state_map, rows, scale)

    def _count_states(self, state_map: StateMap) -> ContextProblem:
        rows = subsample_rows(self.table.get_cycle_rows(self.first_row), MAX_COUNTED_ROWS)
        return self.create_problem(state_map, rows, self.table.compute_reward_scale(rows))
