"""The decision problem in which an action decides only the next reward and termination."""

from abc import abstractmethod
from typing import NamedTuple

from aixi.core.arrays import Floats
from aixi.core.decision_problems import DecisionProblem


class ActionForecast(NamedTuple):
    """What each action brings now. Each array has shape [action_count]."""

    rewards: Floats
    """The posterior mean of the expected reward."""
    reward_errors: Floats
    """Its posterior standard deviation."""
    termination_probabilities: Floats


class BanditProblem(DecisionProblem):
    """A contextual bandit, whose context is any function of the history."""

    @abstractmethod
    def forecast_actions(self) -> ActionForecast:
        """Return the forecast at the current state."""
