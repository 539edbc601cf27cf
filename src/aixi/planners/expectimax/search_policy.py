"""The policy of any ``Model``, by a bounded expectimax search at each cycle."""

from typing import override

import numpy as np

from aixi.core.arrays import Bools, Floats
from aixi.core.decision_problems import ModelProblem
from aixi.core.discounts import Geometric
from aixi.core.policy import Policy
from aixi.planners.expectimax.planner import Expectimax
from aixi.planners.value_iteration.information import InformationPrior

DEFAULT_DISCOUNT = 0.98
MAX_BRANCHES = 1500


class SearchPolicy(Policy):
    """Searches as deep as ``MAX_BRANCHES`` allows."""

    problem: ModelProblem

    def __init__(
        self,
        problem: ModelProblem,
        discount: float | None,
        prior: InformationPrior,
        rng: np.random.Generator,
    ) -> None:
        self.problem = problem
        self.planner = Expectimax(Geometric(discount or DEFAULT_DISCOUNT), budget=MAX_BRANCHES)

    @override
    def compute_action_values(self, legal: Bools) -> Floats:
        return self.planner.plan(self.problem.model, legal).values
