"""The Bayes mixture of the model classes fitted to the history since one change point."""

import math
from collections import Counter
from typing import Any, NamedTuple

import numpy as np

from aixi.agents.default.config import AgentConfig
from aixi.agents.default.refit import RefitJob
from aixi.core.arrays import Floats
from aixi.core.bayes import compute_log_sum_exp
from aixi.core.decision_problems import DecisionProblem
from aixi.core.model import Percept
from aixi.core.policy import Policy
from aixi.models.features.history_table import FIRST_FIELD, REWARD
from aixi.models.model_class import OUTCLASSED_NATS_PER_ROW, FitRound, ModelClass


class Member:
    """A model class with its code length in nats, and its policy once that is needed."""

    def __init__(self, model: ModelClass[Any], nats: float = math.inf) -> None:
        self.model, self.nats = model, nats
        self.policy: Policy | None = None
        self.is_active = False


class Prediction(NamedTuple):
    """The code lengths of one percept, in nats."""

    nats: float
    relevant_nats: float
    """The part of ``nats`` that is not spent on irrelevant fields."""
    member_nats: list[float]


class Segment:
    """Weighs the classes by their evidence at each refit, and by Bayes' rule between refits.

    The first class codes every percept. Each other class defers to it with probability 1/(t + 2),
    so that no percept is impossible. A class far behind the MAP member has weight 0 until the next
    refit, and costs no time.
    """

    def __init__(self, models: list[ModelClass[Any]], config: AgentConfig) -> None:
        self.members, self.config = [Member(model) for model in models], config
        self.base, self.map_member = self.members[0], self.members[0]
        self.cycle_count = len(models[0].table.get_cycle_rows(models[0].first_row))
        self.fitted_cycle_count = self.searched_row_count = 0
        self.relevant_columns: list[int] = []
        self.irrelevant_columns: list[int] = []
        self.job: RefitJob | None = None

    @property
    def is_fitted(self) -> bool:
        return self.base.model.fit is not None

    def compute_log_weights(self) -> Floats:
        log_joint = -np.array([member.nats for member in self.members])
        return np.asarray(log_joint - compute_log_sum_exp(log_joint))

    def count_rewards(self) -> Counter[int]:
        """Count the reward symbols of the cycles that the segment has learned from."""
        table = self.base.model.table
        rows = table.get_cycle_rows(self.base.model.first_row)[: self.cycle_count]
        return Counter(table.symbols[rows, REWARD].tolist())

    def advance_search(self, rng: np.random.Generator, restart: bool = False) -> None:
        """Do one cycle's part of the searches. ``restart`` completes a new round at once."""
        config, base = self.config, self.base.model
        for member in self.members:
            member.model.continue_search(config.compute)
        if restart or (self.job is None and self._is_refit_due()):
            fit_round = FitRound.from_history(base.features, base.first_row, config.compute)
            log_weights = [self.map_member.nats - member.nats for member in self.members]
            models = [member.model for member in self.members]
            self.job = RefitJob(models, log_weights, fit_round, int(rng.integers(2**63)))
        is_urgent = restart or not self.is_fitted
        if self.job and self.job.run_steps(math.inf if is_urgent else config.search_microseconds):
            self._install_fits(self.job)
            self.job = None

    def ensure_policy(self, member: Member, rng: np.random.Generator) -> Policy:
        if member.policy is None:
            member.policy = self.config.solve_problem(member.model.build_problem(), rng)
        return member.policy

    def draw_policy(self, rng: np.random.Generator) -> Policy | None:
        """Draw a class from the tempered posterior, and solve a hypothesis that it samples."""
        config, members = self.config, self.members
        scores = self.compute_log_weights() / config.sampling_temperature
        member = members[(scores + rng.gumbel(size=len(members))).argmax()]
        base_probability = config.base_sampling_cycles / (
            self.cycle_count + config.base_sampling_cycles
        )
        base_lag = (self.base.nats - self.map_member.nats) / self.searched_row_count
        if rng.random() < base_probability and base_lag < OUTCLASSED_NATS_PER_ROW:
            member = self.base
        if not member.is_active:
            return None
        problem: DecisionProblem | None = member.model.sample_problem(rng)
        if problem is None and member is not self.map_member:
            problem = member.model.build_problem()
        return None if problem is None else config.solve_problem(problem, rng)

    def predict_cycle(self, action: int, percept: Percept, symbols: list[int]) -> Prediction:
        base_nats = self.base.model.compute_code_lengths(action, percept, symbols)
        base_total, deferral = sum(base_nats), 1 / (self.cycle_count + 2)
        member_nats, best, mass, total = [], self.map_member.nats, 0.0, 0.0
        for member in self.members:
            nats = base_total
            if member.is_active and member is not self.base:
                own_nats = member.model.compute_code_lengths(action, percept, symbols)
                own_total = sum(
                    [b if math.isnan(n) else n for n, b in zip(own_nats, base_nats, strict=True)]
                )
                nats = -float(
                    np.logaddexp(math.log1p(-deferral) - own_total, math.log(deferral) - base_total)
                )
            member_nats.append(nats)
        shortest = min(member_nats)
        for member, nats in zip(self.members, member_nats, strict=True):
            if member.is_active:
                weight = math.exp(best - member.nats)
                mass, total = mass + weight * math.exp(shortest - nats), total + weight
        nats = shortest - math.log(mass / total + 1e-300)
        irrelevant_nats = sum([base_nats[column] for column in self.irrelevant_columns])
        return Prediction(nats, nats - irrelevant_nats, member_nats)

    def observe_row(self, prediction: Prediction | None, is_learning: bool) -> None:
        """Track the table's last row. ``prediction`` is its code length, if it is to count."""
        map_index = self.members.index(self.map_member)
        for index, member in enumerate(self.members):
            if member.is_active or member.model.is_incremental:
                member.model.observe_row(is_learning)
            if member.policy and not member.model.has_withdrawn:
                member.policy.observe_row(is_learning)
            if prediction:
                member.nats += prediction.member_nats[index if member.is_active else map_index]
        self.cycle_count += prediction is not None
        self.members = [member for member in self.members if not member.model.has_withdrawn]
        self._select_map_member()

    def _select_map_member(self) -> None:
        active = [member for member in self.members if member.is_active]
        self.map_member = min(active, key=lambda member: member.nats, default=self.base)

    def _is_refit_due(self) -> bool:
        config, fitted_count = self.config, self.fitted_cycle_count
        is_late = fitted_count >= config.late_refit_cycles
        growth = config.late_refit_growth if is_late else config.refit_growth
        return (
            self.cycle_count >= growth * fitted_count + 3 * self.is_fitted
            or any(member.model.needs_refit for member in self.members)
            or any(m.policy.problem.is_full for m in self.members if m.policy)
        )

    def _install_fits(self, job: RefitJob) -> None:
        fit_round, fits = job.fit_round, dict(zip(map(id, job.models), job.fits, strict=True))
        base_nats = self.base.model.install_fit(job.fits[0], fit_round)
        for member in self.members:
            nats = base_nats
            if member is not self.base:
                fit = member.model.fit = fits.get(id(member.model), member.model.fit)
                nats = (
                    np.array(math.inf) if fit is None else member.model.install_fit(fit, fit_round)
                )
            member.nats = float(np.where(np.isnan(nats), base_nats, nats).sum())
            member.policy = None
        limit = min(member.nats for member in self.members) + self.config.negligible_nats
        for member in self.members:
            member.is_active = member.nats < limit or member is self.base
        self.relevant_columns = fit_round.findings.relevant_columns
        fields = range(FIRST_FIELD, self.base.model.table.percept_width)
        self.irrelevant_columns = sorted(set(fields) - set(self.relevant_columns))
        self.fitted_cycle_count, self.searched_row_count = (
            fit_round.cycle_count,
            len(fit_round.rows),
        )
        self._select_map_member()
