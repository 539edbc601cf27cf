"""Cross-fitted off-policy evaluation.

For each fold, the model fitted to the other folds gives a value by backward induction. The fold's
own rows then correct it by their temporal-difference errors δ:

    value = V₀(initial state) + Σₜ Σᵢ wₜᵢ · δₜᵢ

There are two choices of w. *Importance* weights, state occupancy × π(a | s) / propensity, make the
estimate doubly robust (Kallus and Uehara 2020). *Pooled* weights are those with which the Gaussian
processes average the rows, so they borrow from similar actions and vary much less.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from aixi.agents.offline.improvement import compute_frontier_depths
from aixi.agents.offline.intervals import Estimate, ValueEstimate, compute_min_event_size
from aixi.agents.offline.outcome_model import OutcomeModel
from aixi.core.arrays import Bools, Floats

FRONTIER_DEPTH, FRONTIER_RATIO = 2, 10.0
"""Occupancy of the outermost rows beyond this multiple of the log's counts as leaving the data."""
MAX_ERROR_RATIO = 1.3
"""The doubly robust estimate is reported if its standard error is within this factor."""
MAX_DISAGREEMENT = 2.0
"""Standard errors by which it may differ from the pooled estimate before that is distrusted."""


class Evaluation(NamedTuple):
    """Both estimates of a policy's value, and what the log does not cover."""

    pooled: Estimate
    doubly_robust: Estimate
    uncovered_fraction: float
    """The fraction of the policy's decisions for which the log has no comparable row."""
    uncovered_margin: float
    """How much the value could differ if those had the logged range of outcomes."""
    bounds: tuple[float, float]
    has_propensities: bool

    def select_estimates(self) -> list[Estimate]:
        """Return the estimate to report and then the other, if the interval must span both."""
        pooled, robust = self.pooled, self.doubly_robust
        if robust.standard_error <= MAX_ERROR_RATIO * pooled.standard_error:
            return [robust] if self.has_propensities else [robust, pooled]
        difference = robust.subtract_estimate(pooled)
        agree = abs(difference.mean) <= MAX_DISAGREEMENT * difference.standard_error
        return [pooled] if agree else [robust, pooled]

    def compute_interval(self) -> ValueEstimate:
        means, lowers, uppers = zip(
            *(e.compute_interval() for e in self.select_estimates()), strict=True
        )
        mean = float(np.clip(means[0], *self.bounds))
        lower = max(min(lowers) - self.uncovered_margin, min(self.bounds[0], *lowers))
        upper = min(max(uppers) + self.uncovered_margin, max(self.bounds[1], *uppers))
        return ValueEstimate(mean, float(min(lower, mean)), float(max(upper, mean)))


class _FoldResult(NamedTuple):
    direct_terms: Floats
    """V₀ in each initial row, divided by their number, shape [row_count]."""
    corrections: Floats
    """Σₜ wₜᵢ · δₜᵢ for pooled and for importance weights, shape [2, row_count]."""
    weights: Floats
    """Σₜ step_weightₜ · wₜᵢ, shape [2, row_count]."""
    bias_variance: float
    cell_variance: float
    uncovered_fraction: float
    uncovered_margin: float


class OffPolicyEvaluator:
    """Evaluates policies that are given by their action probabilities in each row."""

    def __init__(self, model: OutcomeModel) -> None:
        self.model, self.dataset = model, (dataset := model.dataset)
        self.held_out: list[Bools] = [dataset.folds == fold for fold in np.unique(dataset.folds)]
        self.fold_models = [model.select_rows(~is_held_out) for is_held_out in self.held_out]
        self.is_frontier = compute_frontier_depths(model) <= FRONTIER_DEPTH
        # Where most actions were tried, the absence of another is attributed to sampling.
        is_tried = dataset.behaviour.counts[dataset.situations] > 0
        self.is_uncovered = ~is_tried & (is_tried.mean(axis=1, keepdims=True) <= 0.5)

    def evaluate_policy(self, policy: Floats, unlogged: Floats | float = 0.0) -> Evaluation:
        return self.evaluate_policies([policy] * len(self.fold_models), unlogged)

    def evaluate_policies(
        self, policies: Sequence[Floats], unlogged: Floats | float = 0.0
    ) -> Evaluation:
        """Evaluate ``policies[k]``, which must not depend on the outcomes in fold k, on that fold.

        Args:
            policies: Each of shape [row_count, action_count].
            unlogged: Each row's probability that was moved there from actions that the log lacks.
        """
        dataset, rewards = self.dataset, self.dataset.log.rewards
        results = [
            self._evaluate_fold(model, policy, unlogged)
            for model, policy in zip(self.fold_models, policies, strict=True)
        ]
        direct_terms, corrections, weights = (
            np.sum([r[field] * mask for r, mask in zip(results, self.held_out, strict=True)], 0)
            for field in range(3)
        )
        bias_variance, cell_variance, uncovered_fraction, margin = np.mean(
            [r[3:] for r in results], axis=0
        )
        direct_value = direct_terms.sum()
        start_terms = direct_terms - direct_value * dataset.is_start / dataset.is_start.sum()
        estimates = [
            Estimate(
                float(direct_value + terms.sum()),
                np.bincount(dataset.clusters, terms + start_terms),
                self._compute_event_sizes(terms, row_weights),
                cell_variance,
            )
            for terms, row_weights in zip(corrections, weights, strict=True)
        ]
        bounds = np.array([rewards.min(), rewards.max()])
        if dataset.is_episodic:
            bounds = np.sort(np.outer(bounds, [1, len(dataset.step_weights)]).ravel())[[0, -1]]
        pooled = estimates[0]._replace(bias_variance=bias_variance + cell_variance)
        has_propensities = dataset.log.propensities is not None
        return Evaluation(
            pooled, estimates[1], uncovered_fraction, margin, tuple(bounds), has_propensities
        )

    def _compute_event_sizes(self, terms: Floats, weights: Floats) -> tuple[float, float]:
        """Return the effect of one more row with a typical weight and an extreme error."""
        sizes = np.abs(weights)
        is_typical = sizes > 0.1 * (typical := sizes @ sizes / (sizes.sum() or 1))
        errors = terms[is_typical] / weights[is_typical]
        extremes = typical * np.array([-errors.min(initial=0), errors.max(initial=0)])
        below, above = extremes.clip(compute_min_event_size(self.dataset.log))
        return below, above

    def _evaluate_fold(
        self, model: OutcomeModel, policy: Floats, unlogged: Floats | float
    ) -> _FoldResult:
        dataset, log = self.dataset, self.dataset.log
        logged = np.arange(len(dataset)), log.actions
        propensities = log.propensities
        if propensities is None:
            propensities = dataset.logged_probabilities[logged]
        ratios = policy[logged] / propensities
        uncovered = np.vecdot(policy, self.is_uncovered) + unlogged
        policy_rewards = np.vecdot(model.expected_rewards, policy)
        basis = model.successor.basis.average_actions(policy)
        steps = list(self.model.iterate_occupancies(basis, len(dataset.step_weights)))
        # Rows with unknown successors cannot correct the model, so the others count for more.
        successor_ratios = ratios * dataset.is_complete / (dataset.is_complete.mean() or 1)

        values, corrections = np.zeros(len(dataset)), np.zeros((2, len(dataset)))
        total_occupancy, noise_occupancy, exposure, spread = np.zeros((4, len(dataset)))
        for step, (occupancy, flow) in reversed(list(enumerate(steps))):
            step_weight = dataset.step_weights[step]
            weights, low, high = model.fit_successor_values(values)
            errors = dataset.get_successor_values(values)
            errors -= (model.successor.basis.logged @ weights).clip(low, high)
            noise = np.sqrt(errors**2 @ self.model.successor.precisions / len(errors))
            noise_occupancy += noise * occupancy
            corrections[0] += flow * errors
            corrections[1] += occupancy * successor_ratios * errors
            total_occupancy += step_weight * occupancy
            exposure += (step_weight * np.ptp(log.rewards) + high - low) * occupancy
            spread += (step_weight * log.rewards.std() + values.std()) * occupancy
            values = step_weight * policy_rewards + (basis @ weights).clip(low, high)

        basis_sum = total_occupancy @ model.reward.basis.average_actions(policy)
        reward_weights = np.array(
            [self.model.reward.compute_row_weights(basis_sum), total_occupancy * ratios]
        )
        corrections += reward_weights * (log.rewards - model.expected_rewards[logged])
        reward_noise = self.model.reward.estimate_noise(log.rewards)
        # An action that a cell lacks has an error like the spread of all outcomes.
        is_guessed = ~dataset.is_tried & ~self.is_uncovered
        cell_errors = np.bincount(dataset.cells, spread * np.vecdot(policy, is_guessed))
        frontier_occupancy = total_occupancy[self.is_frontier].sum()
        excess = (
            frontier_occupancy - FRONTIER_RATIO * total_occupancy.sum() * self.is_frontier.mean()
        )
        if excess > 0:
            uncovered = np.maximum(uncovered, self.is_frontier * excess / frontier_occupancy)
        return _FoldResult(
            values * dataset.is_start / dataset.is_start.sum(),
            corrections,
            reward_weights,
            self.model.reward.compute_prior_variance(reward_noise * basis_sum)
            + self.model.successor.compute_prior_variance(noise_occupancy @ basis),
            float(cell_errors @ cell_errors) * bool(dataset.behaviour.cell_features),
            float(np.clip(total_occupancy @ uncovered / total_occupancy.sum(), 0, 1)),
            max(float(exposure @ uncovered), 0.0),
        )
