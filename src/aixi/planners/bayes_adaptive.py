"""Planning with a posterior: held fixed, or updated inside the look-ahead."""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

import numpy as np

from aixi.core.arrays import Bools
from aixi.core.discounts import Discount
from aixi.core.errors import InputTypeError, validate_integer
from aixi.core.model import Model
from aixi.core.planner import Plan
from aixi.planners.expectimax.planner import MAX_BRANCHES, Expectimax
from aixi.planners.expectimax.search_graph import Utility

DEFAULT_BUDGET = 400
FIXED_MODEL_FACTOR = 50
"""The budget multiplier for a fixed posterior with a ``key``, whose nodes merge often."""


@runtime_checkable
class PosteriorModel(Protocol):
    def fix_weights(self) -> AbstractContextManager[Model]:
        """Return a view of the model that tracks the history with its posterior fixed."""
        ...


@dataclass(frozen=True)
class CertaintyEquivalent:
    """U(s) = maxₐ Σ ξ(s′ | s, a)·[r + γ·U(s′)] with ξ fixed. Information has no value."""

    discount: Discount
    utility: Utility | None = None
    budget: int | None = None

    def plan(
        self, model: Model, legal: Bools, rng: np.random.Generator | None = None, cycle: int = 0
    ) -> Plan:
        if not isinstance(model, PosteriorModel):
            raise InputTypeError(f"{type(model).__name__} has no posterior to hold fixed")
        planner = Expectimax(self.discount, self.utility, budget=self.budget)
        with model.fix_weights() as fixed:
            return planner.plan(fixed, legal, rng, cycle)


@dataclass(frozen=True)
class BayesAdaptive:
    """Expectimax over ξ, exact if ``budget`` branches reach the discount's depth m.

    If they reach only d cycles, certainty equivalence values the rest, as a heuristic:
    Q ≈ Q_adaptive(d) + Q_fixed(m) − Q_fixed(d). ``Plan.tree`` is the adaptive part. A
    model with no ``key`` is searched to depth d only.
    """

    discount: Discount
    utility: Utility | None = None
    budget: int = DEFAULT_BUDGET

    def __post_init__(self) -> None:
        validate_integer(
            "the budget", self.budget, maximum=MAX_BRANCHES // (2 * FIXED_MODEL_FACTOR)
        )

    def get_fixed_model_budget(self, model: Model) -> int:
        """Return the branch budget for a search with the posterior of ``model`` fixed."""
        return self.budget * (1 if model.key() is None else FIXED_MODEL_FACTOR)

    def plan(
        self, model: Model, legal: Bools, rng: np.random.Generator | None = None, cycle: int = 0
    ) -> Plan:
        adaptive = Expectimax(self.discount, self.utility, budget=self.budget)
        adaptive_plan = adaptive.plan(model, legal, rng, cycle)
        if adaptive_plan.tree.horizon == self.discount.get_depth(cycle) or model.key() is None:
            return adaptive_plan
        fixed = CertaintyEquivalent(self.discount, self.utility, self.get_fixed_model_budget(model))
        fixed_plan = fixed.plan(model, legal, rng, cycle)
        values = adaptive_plan.values.copy()
        truncated = fixed_plan.tree.truncate_horizon(adaptive_plan.tree.horizon)
        values[legal] += fixed_plan.values[legal] - truncated.values[legal]
        return Plan(values, adaptive_plan.tree)
