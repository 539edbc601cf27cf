"""The class of input-output hidden Markov models, with the number of states inferred."""

import math
from typing import NamedTuple, override

import numpy as np

from aixi.core.arrays import Floats
from aixi.core.decision_problems import RewardScale
from aixi.core.model import Percept
from aixi.core.world import World
from aixi.models.features.formatting import format_count
from aixi.models.features.history_table import FIRST_FIELD, REWARD
from aixi.models.hmm.fitting import remap_counts
from aixi.models.hmm.parameters import HmmParameters
from aixi.models.hmm.problem import HmmProblem
from aixi.models.hmm.search import StructureSearch
from aixi.models.hmm.sequence import SymbolSequence
from aixi.models.model_class import Description, FitRound, ModelClass, Search
lazy from aixi.models.hmm.description import describe_hmm, export_hmm

MAX_ACTIONS = 32
MAX_OBSERVATIONS = 32
MAX_ACTION_PERCEPT_PAIRS = 600
MIN_ROWS = 12
BASE_SEARCH_WORK = 2_500_000
SEARCH_WORK_PER_ROW = 1_200
MAX_FAILED_PROPOSALS = 8
PRIOR_PENALTY_NATS = 6.0
"""The prior against this class, whose search has more freedom to fit noise than the others."""
SAMPLING_TEMPERATURE = 5.0
BEHIND_NATS, BEHIND_GROWTH, MIN_SKIPPED_ROWS = 10.0, 1.4, 300
"""A class this far behind is searched again only when the history has grown by this factor."""


class HmmFits(NamedTuple):
    models: list[HmmParameters]
    """The model with the shortest code, then the best larger ones."""
    scale: RewardScale
    cycle_count: int


class HiddenMarkovModel(ModelClass[HmmFits]):
    """Predicts the reward, the termination and the relevant fields through a hidden state."""

    ignores_irrelevant_columns = True
    belief: Floats

    @override
    def get_name(self) -> str:
        return format_count(self.get_fit().models[0].fit.state_count, "hidden state")

    @override
    def search_fit(
        self, fit_round: FitRound, log_weight: float, rng: np.random.Generator
    ) -> Search[HmmFits | None]:
        rows, findings = fit_round.rows, fit_round.findings
        if self.table.actions.count > MAX_ACTIONS or len(rows) < MIN_ROWS:
            return None
        if (
            findings.state_labels is None and log_weight < 0
        ):  # The trees are idle, and it is behind.
            return None
        is_behind = log_weight < -BEHIND_NATS
        if (
            self.fit
            and is_behind
            and MIN_SKIPPED_ROWS < fit_round.cycle_count < BEHIND_GROWTH * self.fit.cycle_count
        ):
            return self.fit
        sequence = SymbolSequence(self.table, rows, findings.relevant_columns)
        # Observations that never repeat, such as real readings, teach nothing as symbols.
        is_too_wide = len(sequence.observations) > min(MAX_OBSERVATIONS, len(rows) - 1)
        if is_too_wide or len(sequence.transition_of_pair) > MAX_ACTION_PERCEPT_PAIRS:
            return None
        starts = [
            (remap_counts(model.fit, model.sequence, sequence), model.fit.pooling_index)
            for model in (self.fit.models[:2] if self.fit else [])
        ]
        labels = [
            sequence.observation_ids if findings.state_labels is None else findings.state_labels,
            *self.features.evaluate_rows(sequence.rows)[findings.informative_features],
        ]
        budget = fit_round.compute * (BASE_SEARCH_WORK + SEARCH_WORK_PER_ROW * len(rows))
        effort = fit_round.compute / (3 if self.fit and is_behind else 1)
        search = StructureSearch(sequence, labels, rng)
        fits = yield from search.find_fits(starts, budget, math.ceil(effort * MAX_FAILED_PROPOSALS))
        return HmmFits(
            [HmmParameters(sequence, fit) for fit in fits], fit_round.scale, fit_round.cycle_count
        )

    @override
    def install_fit(self, fit: HmmFits, fit_round: FitRound) -> Floats:
        best = fit.models[0]
        if fit.cycle_count < fit_round.cycle_count:
            return np.array(self.encode_jointly(math.inf))
        self.fit, self.belief = fit, best.filter_to_present(self.table)[0]
        columns = [*range(FIRST_FIELD), *best.sequence.relevant_columns]
        nats = PRIOR_PENALTY_NATS + best.fit.nats + float(fit_round.frequency_nats[columns].sum())
        # Without hidden state the model is a context tree. One that codes the observations well
        # and the rewards badly has left the rewards to the agent's own good choices.
        excess_nats = best.outcome_nats - fit_round.findings.max_outcome_nats
        has_context_model = fit_round.findings.state_labels is not None
        if has_context_model and (best.is_fully_observable() or excess_nats > 0):
            nats = math.inf
        return np.array(self._assign_to_columns(nats))

    @override
    def compute_code_lengths(
        self, action: int, percept: Percept, symbols: list[int]
    ) -> list[float]:
        best = self.get_fit().models[0]
        probability = best.filter_symbols(self.belief, action, symbols)[1]
        return self._assign_to_columns(-math.log(probability) if probability else math.inf)

    @override
    def observe_row(self, is_learning: bool) -> None:
        table, best = self.table, self.get_fit().models[0]
        action = int(table.action_indices[table.row_count - 1])
        self.belief, _ = best.filter_symbols(self.belief, action, table.get_last_symbols())

    @override
    def get_tracker_state(self) -> Floats | None:
        return self.belief if self.fit else None

    @override
    def set_tracker_state(self, state: Floats | None) -> None:
        if state is not None:
            self.belief = state

    @override
    def build_problem(self) -> HmmProblem:
        models, scale, _ = self.get_fit()
        return HmmProblem(self.table, models[0], scale)

    @override
    def sample_problem(self, rng: np.random.Generator) -> HmmProblem | None:
        """Draw the best larger model of the search, or else a split of one state."""
        (best, *larger), scale, _ = self.get_fit()
        if larger and rng.logistic() * SAMPLING_TEMPERATURE > larger[0].fit.nats - best.fit.nats:
            return HmmProblem(self.table, larger[0], scale)
        fit = StructureSearch(best.sequence, [], rng).sample_larger_fit(best.fit)
        return fit and HmmProblem(self.table, HmmParameters(best.sequence, fit), scale)

    @override
    def describe_problem(self, problem: HmmProblem) -> Description:
        return describe_hmm(problem)

    @override
    def export_problem(self, problem: HmmProblem) -> World[int]:
        return export_hmm(problem)

    def _assign_to_columns(self, nats: float) -> list[float]:
        by_column = [math.nan] * self.table.percept_width
        for column in (*range(FIRST_FIELD), *self.get_fit().models[0].sequence.relevant_columns):
            by_column[column] = 0.0
        by_column[REWARD] = nats
        return by_column
