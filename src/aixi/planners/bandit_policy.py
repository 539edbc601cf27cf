"""The policy of a contextual bandit."""

import math
from typing import override

import numpy as np

from aixi.core.arrays import Bools, Floats
from aixi.core.bandit_problem import ActionForecast, BanditProblem
from aixi.core.policy import Policy

DEFAULT_DISCOUNT = 0.999


class BanditPolicy(Policy):
    """Values each action as if the current context recurred until the episode terminates.

    With r the expected reward and p the probability of termination,
    Q(a) = r(a) + γ·(1 − p(a))·V, where V = maxₐ r(a)/(1 − γ·(1 − p(a))). This is exact where p does
    not depend on the action and actions do not affect later contexts, and otherwise a heuristic.
    """

    problem: BanditProblem

    def __init__(self, problem: BanditProblem, discount: float | None, *_: object) -> None:
        self.problem, self.discount = problem, discount or DEFAULT_DISCOUNT

    @override
    def compute_action_values(self, legal: Bools) -> Floats:
        return self._evaluate_actions(self.problem.forecast_actions(), legal)

    @override
    def compute_value_errors(self, legal: Bools) -> Floats:
        return self.problem.forecast_actions().reward_errors

    @override
    def compute_exploration_values(self, legal: Bools, horizon: float) -> Floats:
        """Return an upper confidence bound on Q, whose level falls to the mean with ``horizon``."""
        forecast = self.problem.forecast_actions()
        bonuses = math.sqrt(math.log(max(horizon, 1.0)) / 2) * forecast.reward_errors
        return self._evaluate_actions(forecast, legal) + bonuses

    def _evaluate_actions(self, forecast: ActionForecast, legal: Bools) -> Floats:
        if not forecast.termination_probabilities.any():
            return forecast.rewards
        continuations = self.discount * (1 - forecast.termination_probabilities)
        value = np.max((forecast.rewards / (1 - continuations))[legal])
        return np.asarray(forecast.rewards + continuations * value)
