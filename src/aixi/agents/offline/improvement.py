"""Policy improvement that departs from the logged behaviour only where the posterior favours it."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import xlogy

from aixi.agents.offline.dataset import Dataset
from aixi.agents.offline.outcome_model import OutcomeModel
from aixi.core.arrays import Floats, Ints
from aixi.models.offline.decision_tree import DecisionTree, TreeSearch

IMITATE = -1
"""The choice to act as the log's authors did."""
MAX_SWEEPS = 150
SWEEP_TOLERANCE = 1e-3
"""Value iteration stops at a change of this many standard deviations of the reward."""
FRONTIER_WINDOW = 0.3
"""In standard deviations of a feature."""
DISTILLATION_ROUNDS = 3
UNSUPPORTED_COST = 0.05
"""As a fraction of the mean attainable gain."""


class Rule(NamedTuple):
    """A decision tree whose leaves each give an action's index or ``IMITATE``."""

    tree: DecisionTree
    choices: Ints


def build_imitation_rule() -> Rule:
    return Rule(DecisionTree(), np.array([IMITATE]))


def compute_rule_probabilities(rule: Rule, dataset: Dataset) -> Floats:
    """Return the policy at each row, shape [row_count, action_count]."""
    choices = rule.choices[rule.tree.find_leaves(dataset.features)]
    departs = (choices != IMITATE) & dataset.is_supported[np.arange(len(dataset)), choices]
    indicators = choices[:, None] == np.arange(dataset.action_count)
    return np.where(departs[:, None], indicators, dataset.logged_probabilities)


def compute_frontier_depths(model: OutcomeModel) -> Floats:
    """Return, for each row, how many rows lie at or just beyond it along its most extreme feature.

    A depth of 1 is the edge of the data. Only the model's ordered features count.
    """
    features = model.dataset.features
    depths = np.full(len(features), np.inf)
    for kernel in (model.reward.basis.kernel, model.successor.basis.kernel):
        for encoding in kernel.encodings:
            if encoding.positions is None or encoding.column == kernel.action_column:
                continue
            positions = encoding.encode_values(features[:, encoding.column])[:, 0]
            ordered = np.sort(positions)
            for low, high in ((-FRONTIER_WINDOW, 0), (0, FRONTIER_WINDOW)):
                ends = np.searchsorted(ordered, positions + high, "right")
                depths = np.minimum(depths, ends - np.searchsorted(ordered, positions + low))
    return depths


class RulePlanner:
    """Fitted value iteration on a lower bound of each advantage, distilled into a decision tree.

    If ``is_pessimistic``, a state near the edge of the data is charged as if one more row there
    had the worst reward, so that a rule does not lead out of the data.
    """

    def __init__(
        self, model: OutcomeModel, rng: np.random.Generator, is_pessimistic: bool = True
    ) -> None:
        self.model, self.dataset, self.rng = model, model.dataset, rng
        rewards = self.dataset.log.rewards[model.is_training]
        # Without a model of transitions, the charge is only noise that would hide them.
        is_pessimistic &= bool(model.successor.basis.kernel.encodings)
        self.penalties = (
            is_pessimistic * (rewards.mean() - rewards.min()) / compute_frontier_depths(model)
        )
        self.tolerance = SWEEP_TOLERANCE * rewards.std()

    @cached_property
    def logged_values(self) -> Floats:
        return self.compute_policy_values(self.dataset.logged_probabilities)

    @cached_property
    def logged_deviations(self) -> Floats:
        return self.compute_advantage_deviations(
            self.logged_values, self.dataset.logged_probabilities
        )

    def compute_policy_values(self, probabilities: Floats) -> Floats:
        """Return the discounted value of each row's state under a policy."""
        model, values = self.model, np.zeros(len(self.dataset))
        rewards = np.vecdot(model.expected_rewards, probabilities) - self.penalties
        basis = model.successor.basis.average_actions(probabilities)
        for _ in range(MAX_SWEEPS):
            weights, low, high = model.fit_successor_values(values)
            successor_values = (basis @ weights).clip(low, high)
            previous, values = values, rewards + self.dataset.config.discount * successor_values
            if self._has_converged(values - previous):
                break
        return values

    def compute_improved_values(self, pessimism_scale: float) -> tuple[Floats, Floats]:
        """Return the improved state values, and the margins subtracted from the advantages."""
        values, margins = self.logged_values, pessimism_scale * self.logged_deviations
        for _ in range(MAX_SWEEPS):
            logged_values, gains = self._compute_gains(values, margins)
            previous, values = values, logged_values + gains.max(axis=1).clip(0) - self.penalties
            if self._has_converged(values - previous):
                break
        return values, margins

    def compute_advantage_deviations(self, values: Floats, reference: Floats) -> Floats:
        """Return the posterior standard deviation of each advantage over ``reference``."""
        model, dataset = self.model, self.dataset
        draw_count, variances = dataset.config.posterior_draws, np.zeros(dataset.is_supported.shape)
        for regression, targets in (
            (model.reward, dataset.log.rewards),
            (model.successor, dataset.get_successor_values(values)),
        ):
            if not regression.basis.kernel.encodings:
                continue
            noise = regression.estimate_noise(targets)
            for weights in regression.draw_deviations(noise, draw_count, self.rng):
                deviations = regression.basis.predict_actions(weights)
                deviations -= np.vecdot(deviations, reference)[:, None]
                variances += deviations**2 / draw_count
        return np.sqrt(variances)

    def find_rule(self, pessimism_scale: float) -> Rule:
        """Return a short rule that is nearly as good as the improved policy.

        An error costs in proportion to how often the rule itself meets it, so each tree is fitted
        with more weight on the states that the earlier ones visit (as in DAgger; Ross et al. 2011).
        """
        model, dataset = self.model, self.dataset
        gains = self._compute_gains(*self.compute_improved_values(pessimism_scale))[1]
        visits, candidates = np.ones(len(dataset)), []
        while True:
            rule = self._distil_rule(gains, visits)
            if not model.successor.basis.kernel.encodings:
                return rule
            policy = compute_rule_probabilities(rule, dataset)
            candidates.append((self.compute_policy_values(policy)[model.is_training].mean(), rule))
            if len(candidates) == DISTILLATION_ROUNDS:
                return max(candidates, key=lambda candidate: candidate[0])[1]
            step_count = min(len(dataset.step_weights), round(1 / (1 - dataset.config.discount)))
            steps = model.iterate_occupancies(
                model.successor.basis.average_actions(policy), step_count
            )
            occupancy = np.sum([occupancy for occupancy, _ in steps], axis=0).clip(0)
            visits = visits + occupancy / occupancy.mean()

    def _has_converged(self, changes: Floats) -> bool:
        """A change common to all states affects no choice, unless the terminal state misses it."""
        span = np.ptp(np.append(changes, 0) if self.dataset.is_episodic else changes)
        return bool(span <= self.tolerance)

    def _compute_gains(self, values: Floats, margins: Floats) -> tuple[Floats, Floats]:
        """Return the value of imitating for one cycle, and each action's lower bound above that."""
        action_values = self.model.compute_action_values(values)
        logged_values = np.vecdot(action_values, self.dataset.logged_probabilities)
        gains = action_values - logged_values[:, None] - margins
        return logged_values, gains * self.dataset.is_supported

    def _distil_rule(self, gains: Floats, visits: Floats) -> Rule:
        model, dataset = self.model, self.dataset
        rows = np.flatnonzero(model.is_training)
        rows = self.rng.permutation(rows)[: dataset.config.max_search_rows]
        # Column 0 is imitation, which wins a tie.
        gains = np.column_stack([np.zeros(len(rows)), gains[rows]])
        # An unsupported choice falls back on imitation, but a rule that says so is clearer.
        gains[:, 1:] -= UNSUPPORTED_COST * gains.max(axis=1).mean() * ~dataset.is_supported[rows]
        spreads, visits = gains.max(axis=1) - gains.mean(axis=1), visits[rows] / visits[rows].mean()
        gains *= visits[:, None]
        attainable = float(gains.max(axis=1).sum())
        if attainable <= 1e-6 * self.tolerance * len(rows):
            return build_imitation_rule()
        weights = visits * (np.sqrt(spreads / spreads.mean()) + 0.1)
        columns = (
            model.reward.basis.kernel.state_columns | model.successor.basis.kernel.state_columns
        )
        tree = TreeSearch(
            dataset.features[rows],
            {column: dataset.tracker.specs[column] for column in sorted(columns)},
            np.eye(gains.shape[1])[gains.argmax(axis=1)] * weights[:, None],
            _compute_negative_entropies,
            len(rows) / 1000,
            lambda leaf_rows: float(gains[leaf_rows].sum(axis=0).max()),
            dataset.config.min_split_gain_fraction * attainable,
        ).build_tree()
        totals = np.zeros((tree.leaf_count, gains.shape[1]))
        np.add.at(totals, tree.find_leaves(dataset.features[rows]), gains)
        return Rule(tree, totals.argmax(axis=1) - 1)


def _compute_negative_entropies(sums: Floats) -> Floats:
    sums = sums.clip(0)
    totals = sums.sum(axis=1)
    return np.asarray(xlogy(sums, sums).sum(axis=1) - xlogy(totals, totals))
