"""Finds the programs that explain what the context trees and the outcome trees leave over."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from aixi.core.arrays import Bools, Floats, Ints
from aixi.models.action_features.event_programs import is_one_episode, list_visit_programs
from aixi.models.context_tree.percept_trees import (
    MAX_ACTION_GROUPS,
    MICROSECONDS_PER_ENTRY,
    SIGNIFICANT_NATS,
    get_action_groups,
)
from aixi.models.context_tree.search import grow_tree
from aixi.models.feature_language import program as language
from aixi.models.feature_language.evaluator import ProgramEvaluator
from aixi.models.feature_language.program import (
    Program,
    reads_candidate,
    select_field,
    walk_program,
)
from aixi.models.feature_search.ranking import Finding
from aixi.models.feature_search.scoring import MAX_MODULUS, Target
from aixi.models.feature_search.search import MIN_WINDOW_CYCLES, search_programs
from aixi.models.features.feature_set import MAX_PROGRAM_SYMBOLS, FeatureSet
from aixi.models.features.history_table import FIRST_FIELD, REWARD, TERMINATION
from aixi.models.features.rows import factorize_tuples
from aixi.models.model_class import FitRound, Search
from aixi.models.trees.arrays import BY_ACTION, allocate_trees, route_items

RECENT_LAG = 3
MIN_RESIDUAL_NATS = 6.0
MIN_CYCLES_PER_GROUP = 12
MAX_TARGET_SYMBOLS = 32
MAX_RELATED_FIELDS = 2
MAX_NEW_STATE_FEATURES = 2
RELATION_NATS = 3.0
"""The description length of a comparison or a difference with the candidate action."""
BASE_MICROSECONDS, MICROSECONDS_PER_CYCLE = 8_000, 20
FULL_BUDGET_NATS, MIN_BUDGET_FRACTION = 0.1, 0.25
"""The budget shrinks in proportion where a new cycle leaves less than these nats unexplained."""
DEEP_SEARCH_FACTOR, CONTINUING_DEEP_SEARCH_FACTOR = 36, 3
"""The second holds while the history is one episode, in which most aggregates soon saturate."""
DEEP_SEARCH_GROWTH, SHALLOW_SEARCH_GROWTH, CONTINUING_GROWTH_FACTOR = 1.4, 2.0, 1.6
"""The history grows by one of these before the next search, times the third in one episode."""
FIRST_SEARCH_CYCLES = 60


class SearchSchedule(NamedTuple):
    """A search is deep while there is progress, or while no action is known to matter."""

    last_cycle_count: int = 0
    next_cycle_count: int = FIRST_SEARCH_CYCLES
    has_progress: bool = False


class Discoveries(NamedTuple):
    """Programs with their costs."""

    state_programs: dict[Program, float]
    """Those to add to the ``FeatureSet``."""
    outcome_programs: dict[Program, float]
    """Those that an outcome tree should try."""
    schedule: SearchSchedule


class _TreeCode(NamedTuple):
    nats: float
    leaves: Ints
    gains: Floats


class FeatureDiscovery:
    """One search over the cycles of ``fit_round``."""

    def __init__(self, features: FeatureSet, fit_round: FitRound) -> None:
        self.features, self.table, self.fit_round = features, features.table, fit_round
        self.rows, table = fit_round.rows, features.table
        self.contexts, self.costs = features.evaluate_rows(self.rows - 1), features.costs
        self.actions = get_action_groups(table, table.action_indices[self.rows])
        relevant = fit_round.findings.relevant_columns
        self.is_current = features.find_current_features([*range(FIRST_FIELD, table.percept_width)])
        self.is_recent = features.lags < RECENT_LAG
        self.is_recent[fit_round.findings.informative_features] = True
        columns = [REWARD] if fit_round.scale.has_fixed_length else [REWARD, TERMINATION]
        self.outcomes = factorize_tuples(table.symbols[self.rows][:, columns].T)[1]
        self.observations = factorize_tuples(table.symbols[self.rows][:, relevant].T)[1]
        self.pairs = factorize_tuples(
            np.vstack([self.contexts[features.find_current_features(relevant)], self.actions])
        )[1]
        self.has_few_observations = 0 < self.observations.max() < MAX_TARGET_SYMBOLS

    def find_programs(
        self,
        known: Mapping[Program, float],
        outcome_leaves: Ints | None,
        schedule: SearchSchedule,
        rng: np.random.Generator,
    ) -> Search[Discoveries]:
        """Search within a budget proportional to the cycles since the last search.

        Args:
            known: The programs in use, with their costs.
            outcome_leaves: Each cycle's leaf in the reward's outcome tree, if that is competitive.
        """
        table, rows, fit_round = self.table, self.rows, self.fit_round
        coarse = yield from self._code_symbols(self.outcomes, self.is_current, 0 * self.actions)
        fine = yield from self._code_symbols(self.outcomes, self.is_recent, self.actions)
        targets = self._list_targets(coarse.leaves, fine.leaves, outcome_leaves)
        residuals = targets[0].compute_residuals()
        is_deep = schedule.has_progress or fine.nats > coarse.nats - SIGNIFICANT_NATS
        visit_programs, findings, is_leading = {}, [], outcome_leaves is not None
        if not is_leading:
            visit_programs = list_visit_programs(table, rows)
        max_cost = float(residuals.sum()) if is_leading else fine.nats
        if max_cost > MIN_RESIDUAL_NATS:
            depth = 1.0 if is_deep else 0.5 if is_leading else 0.0
            budget = self._compute_budget(schedule, residuals, depth)
            findings = yield from search_programs(
                table,
                rows,
                targets,
                known,
                max_cost,
                budget,
                rng,
                fit_round.findings.relevant_columns,
            )
        findings = self._drop_weak_findings(findings, targets)
        state_programs = yield from self._select_state_programs(findings)
        has_progress = any(targets[f.target].groups is outcome_leaves for f in findings)
        has_progress |= bool(state_programs)
        growth = DEEP_SEARCH_GROWTH if is_deep or has_progress else SHALLOW_SEARCH_GROWTH
        if is_one_episode(table, rows) and not has_progress:
            growth *= CONTINUING_GROWTH_FACTOR
        return Discoveries(
            visit_programs | state_programs,
            self._list_outcome_programs(findings, targets),
            SearchSchedule(
                fit_round.cycle_count, int(growth * fit_round.cycle_count), has_progress
            ),
        )

    def _compute_budget(self, schedule: SearchSchedule, residuals: Floats, depth: float) -> float:
        """Return microseconds, with the factor of a deep search raised to the power ``depth``."""
        new_count = self.fit_round.cycle_count - schedule.last_cycle_count
        fraction = min(float(residuals[-new_count:].mean()) / FULL_BUDGET_NATS, 1.0)
        is_continuing = is_one_episode(self.table, self.rows)
        factor = math.pow(
            CONTINUING_DEEP_SEARCH_FACTOR if is_continuing else DEEP_SEARCH_FACTOR, depth
        )
        budget = BASE_MICROSECONDS + MICROSECONDS_PER_CYCLE * new_count
        return self.fit_round.compute * budget * max(fraction * factor, MIN_BUDGET_FRACTION)

    def _list_targets(
        self, coarse_leaves: Ints, fine_leaves: Ints, outcome_leaves: Ints | None
    ) -> list[Target]:
        """Return the best model's residual, then targets for programs that would replace it."""
        targets = [Target(fine_leaves, self.outcomes, accepts_candidate=True)]
        if outcome_leaves is not None:
            targets = [
                Target(outcome_leaves, self.outcomes),
                *self._relate_to_actions(outcome_leaves),
            ]
        targets.append(Target(self._group_by_action(coarse_leaves), self.outcomes))
        targets += self._relate_to_actions(coarse_leaves)
        if self.has_few_observations and outcome_leaves is None:
            targets.append(Target(self.pairs, self.observations))
        return targets

    def _drop_weak_findings(self, findings: list[Finding], targets: list[Target]) -> list[Finding]:
        """Keep a replacement only if it explains at least half of what the best model does."""
        residuals = [target.compute_residuals().sum() for target in targets]
        return [
            finding
            for finding in findings
            if targets[finding.target].symbols is not self.outcomes
            or finding.gain > (residuals[finding.target] - residuals[0]) / 2
        ]

    def _code_symbols(
        self,
        symbols: Ints,
        is_allowed: Bools,
        groups: Ints,
        extra: tuple[Ints, Floats] | None = None,
    ) -> Search[_TreeCode]:
        """Grow a context tree on the allowed features, followed by any ``extra`` ones and costs."""
        contexts, costs = self.contexts[is_allowed], self.costs[is_allowed]
        extra_contexts, extra_costs = extra or (0 * self.contexts[:1], np.array([np.inf]))
        contexts, costs = np.vstack([contexts, extra_contexts]), np.append(costs, extra_costs)
        trees, roots = allocate_trees(1, min(len(symbols), 2000) + 64), np.zeros_like(symbols)
        nats, gains = grow_tree(trees, roots, contexts, costs, groups, symbols)
        yield 300 + contexts.size * MICROSECONDS_PER_ENTRY
        leaves = route_items(trees, contexts, roots[:, None])[:, 0]
        leaves = leaves * MAX_ACTION_GROUPS + groups * trees.nodes[leaves, BY_ACTION]
        return _TreeCode(nats, leaves, gains[-len(extra_costs) :])

    def _group_by_action(self, leaves: Ints) -> Ints:
        """Group the cycles by action and observation or, if those are too many, by leaf."""
        is_dense = MIN_CYCLES_PER_GROUP * self.pairs.max() < min(len(leaves), 2 * MIN_WINDOW_CYCLES)
        return self.pairs if is_dense else factorize_tuples(np.stack([leaves, self.actions]))[1]

    def _relate_to_actions(self, groups: Ints) -> list[Target]:
        """Return targets for features that read the candidate action or are compared with it."""
        table, targets = self.table, list[Target]()
        for field, size in enumerate(table.actions.sizes):
            actions = table.numbers[self.rows, table.percept_width + field]
            if size <= MAX_MODULUS and np.array_equal(actions, np.floor(actions)):
                targets.append(Target(groups, self.outcomes, not targets, actions, size, field))
        return targets[:MAX_RELATED_FIELDS] or [Target(groups, self.outcomes, True)]

    def _list_outcome_programs(
        self, findings: list[Finding], targets: list[Target]
    ) -> dict[Program, float]:
        table, programs = self.table, {}
        for program, cost, index, _ in findings:
            target = targets[index]
            if target.symbols is not self.outcomes:
                continue
            if target.actions is None or reads_candidate(program, table.column_count):
                programs[program] = cost
                continue
            candidate = select_field(table.column_count + target.action_field)
            difference = Program(language.SUBTRACT, candidate, argument=program)
            equality = difference._replace(operator=language.EQUAL)
            for relation in (equality, difference, difference._replace(modulus=target.modulus)):
                programs[relation] = cost + RELATION_NATS
        return programs

    def _select_state_programs(self, findings: list[Finding]) -> Search[dict[Program, float]]:
        """Return the findings that context trees would use, charged their full description."""
        programs, symbols = self._encode_state_programs(findings)
        if not programs:
            return {}
        extra = symbols, np.array(list(programs.values()))
        gains, is_any = np.zeros(len(programs)), np.ones_like(self.is_recent)
        for target in (self.outcomes, self.observations)[: 1 + self.has_few_observations]:
            for is_allowed in (self.is_recent, is_any):  # The first test is the cheaper.
                before = yield from self._code_symbols(target, is_allowed, self.actions)
                after = yield from self._code_symbols(target, is_allowed, self.actions, extra)
                if after.nats > before.nats - SIGNIFICANT_NATS:
                    break
            else:
                gains += after.gains
        ranked = np.argsort(-gains, kind="stable")[:MAX_NEW_STATE_FEATURES]
        return dict([list(programs.items())[i] for i in ranked if gains[i] > SIGNIFICANT_NATS])

    def _encode_state_programs(self, findings: list[Finding]) -> tuple[dict[Program, float], Ints]:
        """Return the new programs that can be part of a state, and their symbols at the cycles."""
        costs = {
            program: cost
            for program, cost, _, _ in findings
            if program not in self.features.programs
            and not reads_candidate(program, self.table.column_count)
            and any(node.operator >= language.COUNT for node in walk_program(program))
        }
        values = (
            ProgramEvaluator(self.table, list(costs)).evaluate_rows(self.rows - 1) if costs else ()
        )
        ranks = [np.unique(row, return_inverse=True)[1] for row in values]
        symbols = [np.minimum(row, MAX_PROGRAM_SYMBOLS - 1) for row in ranks]
        # A count takes its values in ascending order, so the largest ones share the last symbol.
        kept = [
            index
            for index, program in enumerate(costs)
            if program.operator == language.COUNT or ranks[index].max() < MAX_PROGRAM_SYMBOLS
        ]
        programs = dict([list(costs.items())[index] for index in kept])
        return programs, np.array([symbols[index] for index in kept], np.int32)
