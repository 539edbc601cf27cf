"""A solved decision problem."""

from abc import ABC, abstractmethod

import numpy as np

from aixi.core.arrays import Bools, Floats
from aixi.core.decision_problems import DecisionProblem


class Policy(ABC):
    """A planner's solution of ``problem``, kept up to date as the problem tracks the history.

    Values are in the units of the rewards. Only differences between actions have a meaning.
    """

    problem: DecisionProblem

    def observe_row(self, is_learning: bool) -> None:
        """Follow the history's last row, which was just added."""
        self.problem.observe_row(is_learning)

    @abstractmethod
    def compute_action_values(self, legal: Bools) -> Floats:
        """Return Q(current state, a), shape [action_count]. Later results do not change."""

    def compute_value_errors(self, legal: Bools) -> Floats:
        """Return the posterior standard deviation of each Q, or zeros if it is not estimated."""
        return np.zeros(len(legal))

    def refine_action(self, action: int) -> Floats | None:
        """Return the numbers of a better action near the candidate ``action``, or None to keep it.

        It is called only where the candidates are a grid. The result has shape [field_count], and
        must equal the candidate in each field that is not gridded.
        """
        return None

    def compute_exploration_values(self, legal: Bools, horizon: float) -> Floats:
        """Return Q plus the value of the information that each action brings or leads to.

        Args:
            legal: The actions that can be taken, shape [action_count].
            horizon: The number of future cycles in which the information can be used.
        """
        return self.compute_action_values(legal)
