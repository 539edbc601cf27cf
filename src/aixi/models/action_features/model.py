"""The class of decision trees over features of the history and of the candidate action."""

import math
from typing import NamedTuple, override

import numpy as np

from aixi.core.arrays import Floats, Ints
from aixi.core.decision_problems import RewardScale
from aixi.core.model import Percept
from aixi.models.action_features.discovery import Discoveries, FeatureDiscovery, SearchSchedule
from aixi.models.action_features.event_programs import list_timer_programs
from aixi.models.action_features.outcome_tree import (
    OutcomeTree,
    grow_outcome_tree,
    is_delayed_effect,
    is_relative,
    reads_state,
)
from aixi.models.action_features.problem import COUNT, OutcomeProblem
from aixi.models.context_tree.leaf_counts import LeafCounts
from aixi.models.context_tree.percept_trees import MICROSECONDS_PER_ENTRY, get_action_groups
from aixi.models.context_tree.search import grow_tree
from aixi.models.feature_language.columns import get_candidate_columns, list_cell_columns
from aixi.models.feature_language.evaluator import ProgramEvaluator
from aixi.models.feature_language.program import MAX_KEYS, Program, select_field
from aixi.models.features.feature_set import FeatureSet
from aixi.models.features.history_table import FIRST_FIELD, REWARD, TERMINATION, HistoryTable
from aixi.models.model_class import Description, FitRound, ModelClass, Search
from aixi.models.trees.arrays import allocate_trees
lazy from aixi.models.action_features.description import describe_outcome_trees

MIN_LOG_WEIGHT = -40.0
"""Further behind the leading class, the trees are dropped until a search finds new programs."""
MIN_RELATIVE_GAIN = 8.0
"""The class applies if relations to the candidate action save this many nats."""
MAX_CONTROL_FRACTION = 0.25
"""If the evidence that actions control observations is this fraction of that gain, the trees read
observations only in relation to the candidate action."""
MAX_CHARGED_FRACTION = 0.5
"""Such trees are charged at most this fraction of their gain, so they lead where context trees
cannot express the relation."""
MAX_TESTED_FIELDS = 8
MAX_SHORTFALL_DEVIATIONS, MIN_REFIT_GROWTH = 4.0, 1.03
"""A refit is due when a leaf's new rewards fall this many standard errors short of its fitted
mean, provided that the history has grown by this factor."""


class ActionFeatureFit(NamedTuple):
    trees: dict[int, OutcomeTree]
    """By percept column. Empty if the class does not apply."""
    control_nats: float
    """What it costs to code the observations as independent of the action."""
    state_programs: dict[Program, float]
    """The programs that this round adds to the ``FeatureSet``, with their costs."""
    schedule: SearchSchedule
    scale: RewardScale


class ActionFeatureModel(ModelClass[ActionFeatureFit]):
    """Predicts the reward by tests such as ``candidate == first(observation)``.

    One test holds for every action, where a context tree needs a leaf for each action and value.
    Its policy does not plan, so the class holds that there is nothing to plan for: each field of
    the observation follows either from the last observation or from the reward, and past actions
    matter only in relation to the candidate. It is charged for any evidence against that.

    Its search also adds to the shared ``FeatureSet`` the programs that context trees can use.
    """

    tracker: OutcomeProblem
    counts: LeafCounts
    fitted_moments: Floats

    def __init__(self, features: FeatureSet, first_row: int = 0) -> None:
        super().__init__(features, first_row)
        self.inherited_programs = features.action_programs
        self.has_shortfall = False

    @override
    def get_name(self) -> str:
        return "features of the action"

    @override
    def search_fit(
        self, fit_round: FitRound, log_weight: float, rng: np.random.Generator
    ) -> Search[ActionFeatureFit]:
        rows, schedule = fit_round.rows, self.fit.schedule if self.fit else SearchSchedule()
        trees = self.fit.trees if self.fit and log_weight > MIN_LOG_WEIGHT else {}
        programs = {**tree.programs for tree in trees.values()} | self.features.user_programs
        findings, discoveries = fit_round.findings, Discoveries({}, {}, schedule)
        # Programs select and count, so they add little to a leading class of real-valued dynamics.
        is_suspended = self.table.observations.is_real.any() and findings.are_trees_behind
        if is_suspended and not (trees or programs):
            return ActionFeatureFit({}, 0.0, {}, schedule, fit_round.scale)
        if fit_round.cycle_count >= schedule.next_cycle_count and (trees or not is_suspended):
            programs = self.inherited_programs | programs
            features = self.features.restrict_to_row(rows[-1])
            leaves = self._find_leaves(trees[REWARD], rows) if trees else None
            discovery, known = FeatureDiscovery(features, fit_round), features.get_found_programs()
            discoveries = yield from discovery.find_programs(
                known | programs, leaves, schedule, rng
            )
        state_programs, outcome_programs, schedule = discoveries
        has_competitor = findings.state_labels is not None or findings.are_trees_behind
        trees, control_nats = yield from self._fit_trees(
            fit_round, outcome_programs | programs, not has_competitor and log_weight >= 0
        )
        if not (trees or findings.are_trees_behind):
            state_programs |= dict.fromkeys(list_timer_programs(self.table, rows), 0.0)
        return ActionFeatureFit(trees, control_nats, state_programs, schedule, fit_round.scale)

    @override
    def install_fit(self, fit: ActionFeatureFit, fit_round: FitRound) -> Floats:
        table, rows, self.fit, self.has_shortfall = self.table, fit_round.rows, fit, False
        self.features.add_programs(fit.state_programs)
        nats = np.full(table.percept_width, math.nan if fit.trees else math.inf)
        if fit.trees:
            self.features.action_programs = {**tree.programs for tree in fit.trees.values()}
            self.tracker = OutcomeProblem(table, fit.trees, fit.scale)
            leaf_ids = np.zeros((len(rows), table.percept_width), np.int64)
            for column, leaves in self.tracker.count_rows(rows).items():
                leaf_ids[:, column] = 1 + leaves * FIRST_FIELD + column
                nats[column] = fit.trees[column].nats + fit_round.frequency_nats[column]
            self.fitted_moments = self.tracker.moments[REWARD].copy()
            self.counts = LeafCounts(table, rows, leaf_ids)
            nats[REWARD] += fit.control_nats
        return nats

    @override
    def compute_code_lengths(
        self, action: int, percept: Percept, symbols: list[int]
    ) -> list[float]:
        nats = self.counts.compute_code_lengths(self._get_leaf_ids(action), symbols)
        return nats + [math.nan] * (self.table.percept_width - len(nats))

    @override
    def observe_row(self, is_learning: bool) -> None:
        table, row = self.table, self.table.row_count - 1
        if is_learning and table.episode_steps[row]:
            leaf_ids = self._get_leaf_ids(table.action_indices[row])
            self.counts.add_cycle(leaf_ids, table.get_last_symbols())
            self.has_shortfall |= self._detect_shortfall(table.action_indices[row])
        self.tracker.observe_row(is_learning)

    @property
    @override
    def needs_refit(self) -> bool:
        return self.has_shortfall

    @override
    def set_tracker_state(self, state: None) -> None:
        if self.fit:
            self.tracker.replay_episode()

    @override
    def build_problem(self) -> OutcomeProblem:
        return self.tracker.copy_tracker()

    @override
    def describe_problem(self, problem: OutcomeProblem) -> Description:
        return describe_outcome_trees(problem)

    def _get_leaf_ids(self, action: int) -> list[int]:
        by_column = self.tracker.leaves.items()
        return [1 + int(leaves[action]) * FIRST_FIELD + column for column, leaves in by_column]

    def _detect_shortfall(self, action: int) -> bool:
        """Return whether the action's leaf pays less than it did when it was fitted."""
        moments, leaf = self.tracker.moments[REWARD], self.tracker.leaves[REWARD][action]
        old_count, old_total, _ = self.fitted_moments[:, leaf].tolist()
        count, total, squares = moments[:, leaf].tolist()
        if not 0 < old_count < count:
            return False
        shortfall = old_total / old_count - (total - old_total) / (count - old_count)
        variance = max(squares - total**2 / count, 1e-9) / (old_count * (count - old_count))
        is_significant = shortfall > MAX_SHORTFALL_DEVIATIONS * math.sqrt(variance)
        return bool(
            is_significant
            and moments[COUNT].sum() > MIN_REFIT_GROWTH * self.fitted_moments[COUNT].sum()
        )

    def _find_leaves(self, tree: OutcomeTree, rows: Ints) -> Ints:
        return tree.find_leaves(ProgramEvaluator(self.table, tree.tests).evaluate_rows(rows - 1))

    def _fit_trees(
        self, fit_round: FitRound, programs: dict[Program, float], is_standalone: bool
    ) -> Search[tuple[dict[int, OutcomeTree], float]]:
        """Return trees over ``programs`` and some fields, and their charge for control in nats."""
        table = self.table
        columns = [
            REWARD,
            *fit_round.findings.relevant_columns[:MAX_TESTED_FIELDS],
            *get_candidate_columns(table)[:MAX_TESTED_FIELDS],
            *[column for column in list_cell_columns(table) if column > 0],
        ]
        programs = {p: cost for p, cost in programs.items() if not is_delayed_effect(p, table)}
        programs |= dict.fromkeys(map(select_field, columns), 0.0)
        trees = yield from self._grow_trees(fit_round, programs, is_standalone)
        control_nats = (yield from measure_control(table, fit_round)) if trees else 0.0
        if is_standalone or control_nats <= MAX_CONTROL_FRACTION * _sum_relative_gains(trees):
            return trees, control_nats
        programs = {p: cost for p, cost in programs.items() if not reads_state(p, table)}
        trees = yield from self._grow_trees(fit_round, programs, is_standalone)
        return trees, min(control_nats, MAX_CHARGED_FRACTION * _sum_relative_gains(trees))

    def _grow_trees(
        self, fit_round: FitRound, programs: dict[Program, float], is_standalone: bool
    ) -> Search[dict[int, OutcomeTree]]:
        """Return the trees by column, or none if context trees compete and can say the same."""
        table, rows = self.table, fit_round.rows
        can_apply = table.actions.count <= MAX_KEYS and any(is_relative(p, table) for p in programs)
        if not (can_apply or is_standalone):
            return {}
        trees = {}
        for column in (REWARD, TERMINATION):
            symbols = table.symbols[rows, column]
            if column == REWARD or symbols.min() < symbols.max():
                tree = yield from grow_outcome_tree(table, rows, symbols, programs)
                trees[column] = tree
        gains = {column: tree.relative_gain for column, tree in trees.items()}
        # Context trees predict the termination given the new reward, often by a far shorter code.
        nats = gains[REWARD] + sum(tree.nats for tree in trees.values())
        is_longer = (
            gains[REWARD] >= MIN_RELATIVE_GAIN and nats > fit_round.findings.max_outcome_nats
        )
        if is_longer or gains.get(TERMINATION, 0.0) < max(MIN_RELATIVE_GAIN, gains[REWARD]):
            trees.pop(TERMINATION, None)
        return trees if is_standalone or max(gains.values()) >= MIN_RELATIVE_GAIN else {}


def _sum_relative_gains(trees: dict[int, OutcomeTree]) -> float:
    return sum(max(tree.relative_gain, 0.0) for tree in trees.values())


def measure_control(table: HistoryTable, fit_round: FitRound) -> Search[float]:
    """Return the nats by which the observations are better explained as controlled by actions."""
    rows, columns, total = fit_round.rows, fit_round.findings.relevant_columns, 0.0
    symbols, roots = table.symbols[rows].T, np.zeros_like(rows)
    rewards, observations = symbols[[REWARD]], table.symbols[rows - 1].T[columns]
    all_inputs = np.vstack([rewards, observations, symbols[table.action_columns]])
    actions = get_action_groups(table, table.action_indices[rows])
    sampled_columns = columns[:: math.ceil(len(columns) / MAX_TESTED_FIELDS) or 1]
    for column in sampled_columns:
        target, nats = symbols[column].copy(), []
        for inputs, groups in ((all_inputs, actions), (rewards, roots), (observations, roots)):
            trees, costs = allocate_trees(1, 2000), np.full(len(inputs), math.log(len(all_inputs)))
            nats.append(grow_tree(trees, roots, inputs.copy(), costs, groups, target)[0])
        total += (min(nats[1:]) - min(nats)) * len(columns) / len(sampled_columns)
        yield 600 + 2 * all_inputs.size * MICROSECONDS_PER_ENTRY
    return total
