"""The class of Bayesian regressions on real and ordered fields."""

import math
from typing import Any, override

import numpy as np
from gymnasium import Env

from aixi.core.arrays import Floats
from aixi.core.blas_threads import limit_generator_threads
from aixi.core.model import Percept
from aixi.core.plot import Plot
from aixi.core.policy import Policy
from aixi.models.features.feature_set import FeatureSet
from aixi.models.features.history_table import FIRST_FIELD, REWARD
from aixi.models.model_class import Description, FitRound, ModelClass, Search
lazy from aixi.models.regression.description import describe_fit
lazy from aixi.models.regression.dynamics import insert_readings
lazy from aixi.models.regression.dynamics_search import find_dynamics
lazy from aixi.models.regression.environment import RegressionEnv
lazy from aixi.models.regression.field_search import FieldSearch
lazy from aixi.models.regression.fit import RegressionFit, build_fit
lazy from aixi.models.regression.plots import plot_effects, plot_policy
lazy from aixi.models.regression.problem import RegressionProblem

MAX_FIELDS, MAX_DISCRETE_FIELDS = 256, 16
"""The most observation fields with which the class applies, if some or if none is continuous."""
MIN_ROWS, MIN_DISCRETE_ROWS = 12, 30
MIN_ORDERED_VALUES, MIN_REWARD_VALUES = 8, 5
"""Order is a useful hypothesis about a field with this many values. Fewer fit in a table."""
RETRY_GROWTH, MAX_RETRY_CYCLES, MIN_LOG_WEIGHT = 3, 1000, -25.0
"""On discrete fields, a class below this weight waits for this growth, up to this many cycles."""
EXCESS_FRACTION, EXCESS_NATS = 0.5, 0.05
"""How much more a new cycle is expected to cost than a fitted one."""
SURPRISE_NATS, MAX_EXCESS_NATS, MIN_REFIT_GROWTH = 4.0, 20.0, 1.1
"""A termination that costs the first, or a run of cycles that exceeds its expected cost by the
second, calls for a refit once the history has grown by the third."""
LONG_EPISODE_CYCLES = 100


class RegressionModel(ModelClass["RegressionFit"]):
    """Predicts each reading, the reward and the termination by its own Bayesian regression.

    Attributes:
        state: The features of the history that the regressions read.
        pending_nats: The result of the last ``compute_code_lengths``.
        excess_nats: A CUSUM of the code length since the fit, less what the fit expects.
    """

    def __init__(self, features: FeatureSet, first_row: int = 0) -> None:
        super().__init__(features, first_row)
        self.state: Floats = np.zeros(0)
        self.pending_nats: list[float] = []
        self.excess_nats, self.fitted_cycle_count, self.cycle_count = 0.0, 0, 0

    @override
    def get_name(self) -> str:
        return "regression"

    @override
    def search_fit(
        self, fit_round: FitRound, log_weight: float, rng: np.random.Generator
    ) -> Search[RegressionFit | None]:
        is_continuous = self._has_continuous_field()
        if is_continuous:
            is_due = len(self.table.field_symbols) <= MAX_FIELDS and len(fit_round.rows) >= MIN_ROWS
        else:
            is_due = self._is_discrete_search_due(fit_round, log_weight)
        if not is_due:
            return None
        fit = yield from limit_generator_threads(self._find_fit(fit_round, rng))
        if not is_continuous and not _uses_order(fit):
            fit.nats[REWARD] = math.inf  # The tabular classes plan exactly on labels.
        return fit

    @override
    def install_fit(self, fit: RegressionFit, fit_round: FitRound) -> Floats:
        self.state = fit.dynamics.compute_current_state(self.table)
        self.fit, self.excess_nats, self.pending_nats = fit, 0.0, []
        self.fitted_cycle_count = self.cycle_count = fit.cycle_count
        return fit.nats

    @override
    def compute_code_lengths(
        self, action: int, percept: Percept, symbols: list[int]
    ) -> list[float]:
        fit, numbers = self.get_fit(), self.table.pending_numbers[None]
        scores = fit.dynamics.standardizer.standardize_numbers(numbers)
        data = fit.dynamics.build_data(self.state[None], scores[:, self.table.percept_width :])
        insert_readings(data, scores, fit.dynamics.memory.field_count)
        nats: list[float] = fit.compute_row_nats(self.table, data, numbers)[0].tolist()
        self.pending_nats = nats
        return nats

    @override
    def observe_row(self, is_learning: bool) -> None:
        fit, table = self.get_fit(), self.table
        self.state = fit.dynamics.track_row(table, table.row_count - 1, self.state)
        if not (is_learning and self.pending_nats and table.episode_steps[table.row_count - 1]):
            return
        self.cycle_count += 1
        nats = sum([self.pending_nats[column] for column in fit.dynamics.coded_columns])
        if self.excess_nats <= MAX_EXCESS_NATS:
            self.excess_nats = max(
                self.excess_nats + nats - (1 + EXCESS_FRACTION) * fit.mean_nats - EXCESS_NATS, 0
            )
        if table.get_last_cycle()[1].terminated and self._is_termination_unexpected():
            self.excess_nats = math.inf

    @property
    @override
    def needs_refit(self) -> bool:
        has_grown = self.cycle_count >= MIN_REFIT_GROWTH * self.fitted_cycle_count
        return self.fit is not None and has_grown and self.excess_nats > MAX_EXCESS_NATS

    @override
    def get_tracker_state(self) -> Any:
        return self.state

    @override
    def set_tracker_state(self, state: Any) -> None:
        self.state = state

    @override
    def build_problem(self) -> RegressionProblem:
        return RegressionProblem(self.table, self.get_fit(), self.state)

    @override
    def sample_problem(self, rng: np.random.Generator) -> RegressionProblem | None:
        """Draw the weights of the fitted terms, if a plan over several cycles could change."""
        problem = self.build_problem()
        return problem.draw_dynamics(rng) if problem.has_goal and not problem.is_myopic else None

    @override
    def describe_problem(self, problem: RegressionProblem) -> Description:
        return Description(describe_fit(self.table, self.get_fit()))

    @override
    def list_plots(self, policy: Policy) -> list[Plot]:
        fit = self.get_fit()
        return plot_effects(self.table, fit) + plot_policy(self.table, fit, policy)

    @override
    def export_problem(self, problem: RegressionProblem) -> Env[Any, Any]:
        return RegressionEnv(self.table, self.get_fit())

    def _find_fit(self, fit_round: FitRound, rng: np.random.Generator) -> Search[RegressionFit]:
        search = FieldSearch(self.table, fit_round, self.fit and self.fit.dynamics)
        dynamics = yield from find_dynamics(search)
        yield 500 + search.data.size / 10
        return build_fit(self.table, fit_round, dynamics, search.data, rng)

    def _is_termination_unexpected(self) -> bool:
        """Whether it was improbable, or cut short a long episode that was earning rewards."""
        fit, table = self.get_fit(), self.table
        is_long = table.episode_steps[table.row_count - 1] >= LONG_EPISODE_CYCLES
        is_loss = fit.dynamics.standardizer.means[REWARD] > 0 and not fit.scale.has_fixed_length
        return bool(self.pending_nats[REWARD] > SURPRISE_NATS or (is_long and is_loss))

    def _has_continuous_field(self) -> bool:
        table = self.table
        edges = map(table.get_edges, range(FIRST_FIELD, table.percept_width))
        return table.actions.is_grid or any(item is not None for item in edges)

    def _is_discrete_search_due(self, fit_round: FitRound, log_weight: float) -> bool:
        """Search where order could help, and seldom once the other classes are ahead."""
        table, cycle_count = self.table, fit_round.cycle_count
        if len(table.field_symbols) > MAX_DISCRETE_FIELDS or cycle_count < MIN_DISCRETE_ROWS:
            return False
        is_retry_due = RETRY_GROWTH * self.fitted_cycle_count <= cycle_count <= MAX_RETRY_CYCLES
        if log_weight < MIN_LOG_WEIGHT and self.fitted_cycle_count and not is_retry_due:
            return False
        if max(table.actions.sizes) >= MIN_ORDERED_VALUES:
            return True
        columns = table.numbers[fit_round.rows, : table.percept_width].T
        reward_count, _, *counts = [len(np.unique(column)) for column in columns]
        # A lone field with few rewards is usually the index of a state, not a quantity.
        has_quantities = reward_count >= MIN_REWARD_VALUES or len(counts) > 1
        return has_quantities and max(counts, default=0) >= MIN_ORDERED_VALUES


def _uses_order(fit: RegressionFit) -> bool:
    """Whether the outcome depends on the order of an input that has many values."""
    inputs = [*term.inputs for term in fit.dynamics.outcomes.terms]
    columns = {item.column for item in inputs if not item.is_label}
    return any(len(np.unique(fit.data[:, column])) >= MIN_ORDERED_VALUES for column in columns)
