"""The contextual bandit that outcome trees define."""

import copy
from collections.abc import Hashable, Mapping
from typing import Self, override

import numpy as np

from aixi.core.arrays import Floats, Ints
from aixi.core.bandit_problem import ActionForecast, BanditProblem
from aixi.core.decision_problems import RewardScale
from aixi.models.action_features.outcome_tree import OutcomeTree
from aixi.models.feature_language.evaluator import ProgramEvaluator
from aixi.models.features.history_table import (
    REWARD,
    TERMINATION,
    HistoryTable,
)

COUNT, TOTAL, SQUARES = range(3)
MAX_SCALED_REWARD = 1e6


class OutcomeProblem(BanditProblem):
    """Follows the leaf of every action, and the moments of the outcomes at each leaf.

    Args:
        trees: The tree of the reward, and that of the termination if it has one, by column.

    Attributes:
        leaves: By column, the leaf of each action after the last row, shape [action_count].
        moments: By column, shape [3, node_count]. Rewards are divided by ``scale.unit``.
        final_counts: The terminations at each leaf of the reward's tree, which predict the
            termination if that has no tree of its own. They are 0 if episodes have a fixed length.
    """

    def __init__(
        self, table: HistoryTable, trees: Mapping[int, OutcomeTree], scale: RewardScale
    ) -> None:
        self.table, self.trees, self.scale = table, dict(trees), scale
        self.evaluator = ProgramEvaluator(table, [*tree.tests for tree in trees.values()])
        self.moments = {c: np.zeros((3, len(tree.trees.nodes))) for c, tree in trees.items()}
        self.leaves: dict[int, Ints] = {}
        self.final_counts = np.zeros(len(trees[REWARD].trees.nodes))

    def count_rows(self, rows: Ints) -> dict[int, Ints]:
        """Count the cycles at ``rows``, and return their leaves by column."""
        leaves = self._find_leaves(self.evaluator.evaluate_rows(rows - 1))
        for column, moments in self.moments.items():
            outcomes = self._scale_outcomes(rows, column)
            for power in (COUNT, TOTAL, SQUARES):
                moments[power] += np.bincount(leaves[column], outcomes**power, moments.shape[1])
        if not self.scale.has_fixed_length:
            np.add.at(self.final_counts, leaves[REWARD], self._scale_outcomes(rows, TERMINATION))
        self.replay_episode()
        return leaves

    def replay_episode(self) -> None:
        """Evaluate the current episode again, up to the table's last row."""
        self.evaluator.evaluate_rows(np.array([self.table.row_count - 1]))
        self.leaves = self._find_leaves(self.evaluator.evaluate_candidates(is_new_row=False))

    def copy_tracker(self) -> Self:
        """Return a problem that follows the same table independently."""
        return copy.deepcopy(self, {id(self.table): self.table, id(self.trees): self.trees})

    @override
    def observe_row(self, is_learning: bool) -> None:
        table, row = self.table, self.table.row_count - 1
        if is_learning and table.episode_steps[row]:
            for column, moments in self.moments.items():
                outcome = float(self._scale_outcomes(row, column))
                moments[:, self.leaves[column][table.action_indices[row]]] += 1, outcome, outcome**2
            if table.numbers[row, TERMINATION] and not self.scale.has_fixed_length:
                self.final_counts[self.leaves[REWARD][table.action_indices[row]]] += 1
        self.leaves = self._find_leaves(self.evaluator.evaluate_candidates(is_new_row=True))

    @override
    def forecast_actions(self) -> ActionForecast:
        # Each leaf has one pseudo-count of the overall mean, with the variance of the reward range.
        moments, unit = self.moments[REWARD], self.scale.unit
        counts, totals, squares = moments[:, self.leaves[REWARD]]
        means = (totals + moments[TOTAL].sum() / moments[COUNT].sum()) / (counts + 1)
        variances = (np.maximum(squares - totals**2 / np.maximum(counts, 1), 0) + 0.25) / (
            counts + 1
        )
        final_rate = self.final_counts.sum() / moments[COUNT].sum()
        final_counts = self.final_counts[self.leaves[REWARD]]
        # A gain that only sometimes terminates is taken to complete the episode, so is not avoided.
        final_counts = final_counts * ((2 * final_counts > counts) | (totals <= 0))
        terminations = (final_counts + final_rate) / (counts + 1)
        if TERMINATION in self.moments:
            visits, totals, _ = self.moments[TERMINATION][:, self.leaves[TERMINATION]]
            terminations = (totals + 0.5) / (visits + 1)
        return ActionForecast(means * unit, np.sqrt(variances / (counts + 1)) * unit, terminations)

    @override
    def get_situation(self) -> Hashable:
        return tuple(self.leaves[REWARD].tolist())

    def _scale_outcomes(self, rows: Ints | int, column: int) -> Floats:
        unit = self.scale.unit if column == REWARD else 1.0
        limit = MAX_SCALED_REWARD * unit
        return np.asarray(
            np.minimum(np.maximum(self.table.numbers[rows, column], -limit), limit) / unit
        )

    def _find_leaves(self, values: Floats) -> dict[int, Ints]:
        leaves, start = {}, 0
        for column, tree in self.trees.items():
            leaves[column] = tree.find_leaves(values[start : start + len(tree.tests)])
            start += len(tree.tests)
        return leaves
