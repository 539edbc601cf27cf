"""Thompson sampling around a fitted rule, within a budget of expected loss."""

import copy
import math
from statistics import NormalDist

import numpy as np

from aixi.agents.offline.checked_rule import CheckedRule
from aixi.core.arrays import Bools, Floats
from aixi.formats.log_columns import UNSEEN
from aixi.formats.log_file import Log

EXHAUSTED_FRACTION = 0.01
"""A budget counts as spent once less than this fraction is left."""


def compute_expected_shortfall(mean: float, deviation: float) -> float:
    """Return E[max(−D, 0)] for a normal D."""
    if deviation <= 0:
        return max(-mean, 0.0)
    normal = NormalDist()
    return max(deviation * normal.pdf(mean / deviation) - mean * normal.cdf(-mean / deviation), 0)


class LiveLearner:
    """Tries the action that a posterior draw prefers, and is charged its expected shortfall.

    The shortfall is against the rule's own action, and gains are not credited, so the charges bound
    the posterior expected loss. The model may know nothing of an action that the log lacks in a
    situation, so its value there gets an independent offset with half the rewards' range as prior
    standard deviation.

    Attributes:
        spent: The sum of the charges so far.
        rows: (observation, action, reward, terminated, is_start) for each live cycle.
    """

    def __init__(self, fit: CheckedRule, loss_budget: float) -> None:
        self.log, self.loss_budget, self.spent = fit.log, loss_budget, 0.0
        self.rows: list[tuple[Floats, int, float, bool, bool]] = []
        self.trial: tuple[int, float] | None = None
        self.adopt_fit(fit)

    @property
    def is_exhausted(self) -> bool:
        return self.loss_budget - self.spent <= EXHAUSTED_FRACTION * self.loss_budget

    def adopt_fit(self, fit: CheckedRule) -> None:
        self.posterior = copy.deepcopy(fit.posterior)
        self.is_novel = fit.behaviour.counts < fit.min_support
        self.offset_sums, self.offset_counts = np.zeros((2, *self.is_novel.shape))
        self.offset_variance = float(np.ptp(fit.log.rewards) / 2) ** 2

    def select_action(
        self,
        features: Floats,
        situation: int,
        baseline: int,
        legal: Bools,
        rng: np.random.Generator,
    ) -> int:
        """Return a trial that the budget allows, or else ``baseline``."""
        means, covariance = self.posterior.predict_values(features)
        precisions = 1 + self.offset_counts[situation]
        means += self.offset_sums[situation] / precisions
        covariance += np.diag(self.is_novel[situation] * self.offset_variance / precisions)
        draw = rng.multivariate_normal(means, covariance, check_valid="ignore", method="eigh")
        action = int(np.where(legal, draw, -np.inf).argmax())
        contrast = np.bincount([action, baseline], [1, -1], len(legal))
        deviation = math.sqrt(max(float(contrast @ covariance @ contrast), 0))
        charge = compute_expected_shortfall(float(contrast @ means), deviation)
        self.trial = (action, charge) if self.spent + charge <= self.loss_budget else None
        return action if self.trial else baseline

    def learn_cycle(
        self, features: Floats, situation: int, action: int, reward: float, successor_value: float
    ) -> None:
        """Charge the trial if it was taken, and update the posterior."""
        if self.trial and self.trial[0] == action:
            self.spent += self.trial[1]
        self.trial, posterior = None, self.posterior
        if action == UNSEEN:
            return
        if self.is_novel[situation, action]:
            error = reward + posterior.discount * successor_value
            self.offset_sums[situation, action] += (
                error - posterior.predict_values(features)[0][action]
            )
            self.offset_counts[situation, action] += 1
        else:
            posterior.reward.add_row(features, action, reward)
            posterior.successor.add_row(features, action, successor_value)

    def build_extended_log(self) -> Log:
        """Return the log followed by the live rows, except those with an unlogged action."""
        log = self.log
        old = log.observations, log.actions, log.rewards, log.terminated, log.is_start
        new = zip(*self.rows, strict=True)
        extended = Log(log.schema, *(np.concatenate(pair) for pair in zip(old, new, strict=True)))
        return extended.select_rows(np.flatnonzero(extended.actions != UNSEEN))
