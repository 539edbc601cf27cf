"""The tunable values of the default agent."""

from dataclasses import dataclass, field

import numpy as np

from aixi.agents.default.registry import MODEL_CLASSES, PLANNERS
from aixi.core.decision_problems import DecisionProblem
from aixi.core.discounts import Geometric
from aixi.core.errors import (
    InputError,
    LimitError,
    make_unknown_name_error,
    validate_finite_float,
    validate_integer,
)
from aixi.core.policy import Policy
from aixi.planners.value_iteration.information import InformationPrior

MAX_COMPUTE = 100
MAX_LIFETIME = 10**12
MAX_DISCOUNT = 1 - 1e-4
"""Values grow as 1/(1 − γ), and far past this, rounding swamps their variances."""


@dataclass(frozen=True)
class AgentConfig:
    """The settings of ``aixi.Agent``. None needs to be changed.

    Attributes:
        discount: γ, or None for the long-run average reward.
        lifetime: The cycles that the agent will have in all, or None if that is unknown.
        compute: Scales the work of the structure searches.
        excluded_classes: The names of model classes to leave out of the mixture.
        min_horizon: Information is valued over this plus the segment's cycles, or over the rest of
            the lifetime if that is less.
        information: The prior beliefs that set the price of an experiment.
        refit_growth: The factor by which the history grows between refits.
        late_refit_growth: The same from ``late_refit_cycles`` on.
        search_microseconds: The estimated search time after which a refit waits for the next cycle.
        negligible_nats: A class this far behind the MAP class has weight 0 until the next refit.
        sampling_temperature: Divides the log posterior when a class is drawn for exploration.
        base_sampling_cycles: After t cycles the first class is drawn at least with probability
            c/(c + t), since the leading class may not contain the environment.
        change_threshold: The initial threshold of the change detector, in nats.
        change_prior: The initial weight of a segment that starts at a suspected change.
        change_margin: The fraction by which that segment must shorten the code to gain weight.
        min_change_cycles: The length of a segment below which no change is suspected.
        change_trial_cycles: The least length of a new segment's trial.
        loop_nats: A frozen agent leaves a loop once the loop's code length passes this.
    """

    discount: float | None = None
    lifetime: int | None = None
    compute: float = 1.0
    excluded_classes: tuple[str, ...] = ()
    min_horizon: int = 1000
    information: InformationPrior = field(default_factory=InformationPrior)
    refit_growth: float = 1.2
    late_refit_growth: float = 1.5
    late_refit_cycles: int = 1000
    search_microseconds: float = 25_000.0
    negligible_nats: float = 25.0
    sampling_temperature: float = 3.0
    base_sampling_cycles: float = 40.0
    change_threshold: float = 8.0
    change_prior: float = 1e-4
    change_margin: float = 0.1
    min_change_cycles: int = 300
    change_trial_cycles: int = 400
    loop_nats: float = 8.0

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            is_number = name not in ("information", "excluded_classes") and value is not None
            if is_number and validate_finite_float(name, value) <= 0:
                raise InputError(f"{name} must be above 0, got {value}")
        if self.compute > MAX_COMPUTE:
            raise LimitError(f"compute is {self.compute}; the limit is {MAX_COMPUTE}")
        if self.discount is not None:
            Geometric(self.discount)
        if self.lifetime is not None:
            validate_integer("the lifetime", self.lifetime, maximum=MAX_LIFETIME)
        for name in self.excluded_classes:
            if name not in (optional := list(MODEL_CLASSES)[1:]):
                raise make_unknown_name_error("optional model class", name, optional)

    def solve_problem(self, problem: DecisionProblem, rng: np.random.Generator) -> Policy:
        """Return the policy that the planner of this kind of problem finds."""
        planner = next((PLANNERS[kind] for kind in type(problem).__mro__ if kind in PLANNERS), None)
        if planner is None:
            raise InputError(f"no planner solves a {type(problem).__name__}: use register_planner")
        discount = self.discount and min(float(self.discount), MAX_DISCOUNT)
        return planner(problem, discount, self.information, rng)
