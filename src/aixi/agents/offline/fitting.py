"""The steps from a log to a checked rule."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from aixi.agents.offline.checked_rule import CheckedRule
from aixi.agents.offline.config import OfflineConfig
from aixi.agents.offline.dataset import Dataset
from aixi.agents.offline.evaluation import Evaluation, OffPolicyEvaluator
from aixi.agents.offline.improvement import (
    IMITATE,
    Rule,
    RulePlanner,
    build_imitation_rule,
    compute_rule_probabilities,
)
from aixi.agents.offline.intervals import (
    Estimate,
    ValueEstimate,
    compute_baseline_interval,
    estimate_logged_value,
)
from aixi.agents.offline.outcome_model import OutcomeModel, fit_outcome_model
from aixi.agents.offline.posterior import ActionValuePosterior
from aixi.core.arrays import Floats
from aixi.core.errors import InputTypeError, validate_integer
from aixi.formats.log_file import Log

type ProgressCallback = Callable[[int, int], object]
"""Receives the completed and the total number of steps."""


@dataclass(frozen=True)
class FitResult:
    fit: CheckedRule
    evaluator: OffPolicyEvaluator
    evaluation: Evaluation | None
    """Of the rule, unless that only imitates."""

    @property
    def dataset(self) -> Dataset:
        return self.evaluator.dataset

    @property
    def model(self) -> OutcomeModel:
        return self.evaluator.model

    @cached_property
    def advantages(self) -> tuple[Floats, Floats]:
        """Each action's advantage over the policy in each row, and its standard deviation."""
        planner = RulePlanner(self.model, np.random.default_rng(0), is_pessimistic=False)
        policy = compute_rule_probabilities(self.fit.rule, self.dataset)
        values = planner.compute_policy_values(policy)
        action_values = self.model.compute_action_values(values)
        means = action_values - np.vecdot(action_values, policy)[:, None]
        return means, planner.compute_advantage_deviations(values, policy)


def build_dataset(
    log: Log, seed: int, config: OfflineConfig
) -> tuple[Dataset, np.random.Generator]:
    """Validate a user's arguments, and return the dataset and the generator for later steps."""
    if not isinstance(log, Log):
        raise InputTypeError(f"log must be the result of read_log, got a {type(log).__name__}")
    rng = np.random.default_rng(validate_integer("seed", seed, minimum=0))
    return Dataset(log, config, rng), rng


def estimate_gain(evaluation: Evaluation, dataset: Dataset) -> Estimate:
    """Return the policy's gain over the logged behaviour, by the less favourable estimate."""
    baseline = estimate_logged_value(dataset.log, dataset.clusters, dataset.is_episodic)
    gains = [estimate.subtract_estimate(baseline) for estimate in evaluation.select_estimates()]
    gain = min(gains, key=lambda estimate: estimate.mean)
    return gain._replace(mean=gain.mean - evaluation.uncovered_margin)


def is_gain_supported(evaluation: Evaluation, dataset: Dataset, min_score: float) -> bool:
    """Return whether the gain exceeds ``min_score`` standard errors."""
    gain, log = estimate_gain(evaluation, dataset), dataset.log
    # One row must not decide, which also excludes gains that are rounding errors.
    min_gain = np.ptp(log.rewards) / (log.is_start.sum() if dataset.is_episodic else len(log))
    return bool(min_gain and gain.mean > min_score * gain.standard_error + min_gain)


def _find_confirmed_rule(
    evaluator: OffPolicyEvaluator, rng: np.random.Generator, report_step: Callable[[], object]
) -> tuple[Rule, Evaluation, ValueEstimate] | None:
    """Return the least pessimistic rule whose gain the held-out rows confirm, if there is one."""
    dataset, config = evaluator.dataset, evaluator.dataset.config
    if not (dataset.is_supported.sum(axis=1) > 1).any():
        return None
    planners = [RulePlanner(model, rng) for model in evaluator.fold_models]
    for pessimism_scale in config.pessimism_scales:
        evaluation = evaluator.evaluate_policies(
            [compute_rule_probabilities(p.find_rule(pessimism_scale), dataset) for p in planners]
        )
        report_step()
        if not is_gain_supported(evaluation, dataset, config.min_gain_score):
            continue
        rule = RulePlanner(evaluator.model, rng).find_rule(pessimism_scale)
        final = evaluator.evaluate_policy(compute_rule_probabilities(rule, dataset))
        if (rule.choices != IMITATE).any() and is_gain_supported(final, dataset, 0):
            # The folds' rules saw fewer rows, so the upper limit also spans the final rule's.
            value = evaluation.compute_interval()
            return (
                rule,
                evaluation,
                value._replace(upper=max(value.upper, final.compute_interval().upper)),
            )
    return None


def fit_rule(
    log: Log, seed: int, config: OfflineConfig, progress: ProgressCallback | None = None
) -> FitResult:
    """Return a confirmed rule, or else one that imitates the logged behaviour."""
    steps, step_count = itertools.count(1), 4 + len(config.pessimism_scales)

    def report_step() -> None:
        if progress:
            progress(next(steps), step_count)

    report_step()
    dataset, rng = build_dataset(log, seed, config)
    baseline_value = compute_baseline_interval(log)
    report_step()
    model = fit_outcome_model(
        dataset,
        lambda m: RulePlanner(m, rng).compute_improved_values(config.pessimism_scales[0])[0],
        rng,
    )
    report_step()
    evaluator = OffPolicyEvaluator(model)
    confirmed = _find_confirmed_rule(evaluator, rng, report_step)
    if not confirmed and dataset.is_persistent:  # A faithful imitation holds its actions too.
        dataset.fit_situations(True, dataset.behaviour.cell_features)
    rule, evaluation, value = confirmed or (build_imitation_rule(), None, baseline_value)
    policy = compute_rule_probabilities(rule, dataset)
    values = RulePlanner(model, rng, is_pessimistic=False).compute_policy_values(policy)
    fit = CheckedRule(
        rule,
        dataset.behaviour,
        dataset.tracker,
        ActionValuePosterior(model, policy, values),
        dataset.log,
        config.min_support,
        value,
        baseline_value,
    )
    if progress:
        progress(step_count, step_count)
    return FitResult(fit, evaluator, evaluation)
