"""Keeps the programs of highest posterior for each target, judged on all of the cycles."""

from typing import NamedTuple

import numpy as np

from aixi.core.arrays import Floats, Ints
from aixi.models.feature_language.evaluator import ProgramEvaluator
from aixi.models.feature_language.interpreter import OPERATOR
from aixi.models.feature_language.program import COUNT, Program, reads_candidate
from aixi.models.feature_search.pool import ProgramPool
from aixi.models.feature_search.scoring import FeatureScorer, Target
from aixi.models.features.history_table import HistoryTable

RESCORED_PER_TARGET, RESULTS_PER_TARGET, PARENTS_PER_TARGET = 12, 4, 2
MIN_GAIN_NATS = 2.0
MIN_COST_WEIGHT = 0.3
MAX_UNSCREENED, UNSCREENED_NATS = 32, 11.0


class Finding(NamedTuple):
    program: Program
    cost: float
    """The description length, in nats."""
    target: int
    gain: float
    """The nats that the program saves in coding that target."""


class Ranking:
    """The leading findings of a search.

    Args:
        rows: The cycles of ``targets``.
        window_fraction: The fraction of those on which the search screens its programs.

    Attributes:
        scored_entries: The work done so far, in cycles × targets × programs.
    """

    def __init__(
        self, table: HistoryTable, rows: Ints, targets: list[Target], window_fraction: float
    ) -> None:
        self.table, self.rows, self.targets = table, rows, targets
        self.window_fraction, self.scored_entries = window_fraction, 0
        self.findings: list[list[Finding]] = [[] for _ in targets]
        self._scorer: FeatureScorer | None = None

    def score_programs(self, programs: list[Program]) -> Floats:
        """Return the gains on all of the cycles, as ``FeatureScorer.score_features`` does."""
        self._scorer = self._scorer or FeatureScorer(self.targets, np.arange(len(self.rows)))
        values = ProgramEvaluator(self.table, programs).evaluate_rows(self.rows - 1)
        readers = np.array([reads_candidate(p, self.table.column_count) for p in programs])
        self.scored_entries += values.size * len(self.targets)
        return self._scorer.score_features(np.ascontiguousarray(values), readers)

    def add_generation(
        self, pool: ProgramPool, instructions: Floats, costs: Floats, gains: Floats
    ) -> list[int]:
        """Rank the instructions that gain most on the window. Returns the indices of the best.

        Args:
            costs: In ascending order.
            gains: On the window, shape [instruction_count, target_count].
        """
        scores = gains - max(self.window_fraction, MIN_COST_WEIGHT) * costs[:, None]
        order = np.argsort(np.where(gains > MIN_GAIN_NATS, -scores, np.inf), axis=0, kind="stable")
        top_items = order[:RESCORED_PER_TARGET]
        items = np.unique(top_items[np.take_along_axis(gains, top_items, 0) > MIN_GAIN_NATS])
        # A window can lack the rare events that a program explains, so the shortest skip it.
        is_aggregate = (instructions[:, OPERATOR] >= COUNT) & ~np.isnan(gains[:, 0])
        items = np.union1d(
            items, np.flatnonzero(is_aggregate & (costs < UNSCREENED_NATS))[:MAX_UNSCREENED]
        )
        programs = [pool.build_program(instruction) for instruction in instructions[items]]
        gains = gains[items]
        if self.window_fraction < 1 and programs:
            gains = self.score_programs(programs)
        parent_items = set[int]()
        for target, findings in enumerate(self.findings):
            new = {
                Finding(program, float(costs[item]), target, float(gain)): int(item)
                for item, program, gain in zip(items, programs, gains[:, target], strict=True)
                if gain > MIN_GAIN_NATS
            }
            findings[:] = sorted([*findings, *new], key=lambda f: f.cost - f.gain)[
                :RESULTS_PER_TARGET
            ]
            parents = [new[f] for f in findings if f in new and f.gain > MIN_COST_WEIGHT * f.cost]
            parent_items.update(parents[:PARENTS_PER_TARGET])
        return sorted(parent_items)
