"""The invariants of saved hidden Markov models and their policies."""

from typing import Any

import numpy as np

from aixi.core.decision_problems import BeliefProblem
from aixi.models.features.feature_set import FeatureSet
from aixi.models.features.history_table import FIRST_FIELD, HistoryTable
from aixi.models.hmm.model import HiddenMarkovModel, HmmFits
from aixi.models.hmm.parameters import HmmParameters
from aixi.models.hmm.problem import HmmProblem
from aixi.models.hmm.sequence import SymbolSequence
from aixi.serialization.invariants import Invariants, is_in_range


def check_symbol_sequence(sequence: SymbolSequence) -> Invariants:
    yield "each pair occurs", np.unique(sequence.pairs).size == len(sequence.transition_of_pair) > 0
    yield (
        "transition symbols begin with their actions",
        [m[0] for m in sequence.transition_symbols] == sequence.action_of_transition.tolist(),
    )
    for pooling, groups in zip(sequence.poolings, sequence.groupings, strict=True):
        yield (
            "poolings are those of the groupings",
            all(map(np.array_equal, pooling, sequence._build_pooling(groups), strict=True)),
        )


def check_hmm_parameters(parameters: HmmParameters) -> Invariants:
    sequence = parameters.sequence
    fit = parameters.fit
    (transition_count, observation_count, state_count) = parameters.emissions.shape
    yield "there is a state", state_count > 0 and len(parameters.visited_beliefs) > 0
    yield (
        "symbols are the sequence's",
        (transition_count, observation_count)
        == (len(sequence.transition_symbols), len(sequence.observations)),
    )
    yield (
        "each transition symbol has counts",
        fit.counts.transitions.shape == parameters.transitions.shape,
    )
    yield "each pair has counts", len(fit.counts.emissions) == len(sequence.transition_of_pair)
    yield "the pooling exists", fit.pooling_index < len(sequence.poolings)
    yield "identified actions exist", len(parameters.identified_counts) <= sequence.action_count + 1


def _check_sequence_rows(sequence: SymbolSequence, table: HistoryTable) -> Invariants:
    yield "actions are the table's", sequence.action_count == table.actions.count
    yield "rows exist", (sequence.rows < table.row_count).all()
    yield (
        "relevant fields exist",
        is_in_range(sequence.relevant_columns, FIRST_FIELD, table.percept_width),
    )


def check_hmm_fits(fits: HmmFits, features: FeatureSet) -> Invariants:
    yield "the fit is of its class", isinstance(fits, HmmFits) and len(fits.models) > 0
    for parameters in fits.models:
        yield from _check_sequence_rows(parameters.sequence, features.table)


def check_hmm_model(model: HiddenMarkovModel) -> Invariants:
    if model.fit is not None:
        yield from check_hmm_fits(model.fit, model.features)
        beliefs = [model.belief, *(state for _, state in model._undo_stack if state is not None)]
        yield (
            "beliefs have the fit's states",
            {b.shape for b in beliefs} == {model.fit.models[0].final_belief.shape},
        )


def check_hmm_problem(problem: HmmProblem) -> Invariants:
    parameters = problem.parameters
    yield from _check_sequence_rows(parameters.sequence, problem.table)
    yield (
        "sizes are those of the parameters",
        problem.rewards.shape == (parameters.sequence.action_count, parameters.fit.state_count),
    )


def check_belief_policy(policy: Any) -> Invariants:
    yield "the problem is a POMDP", isinstance(policy.problem, BeliefProblem)
    yield (
        "sizes are the problem's",
        policy.values.rewards.shape == policy.bonuses.shape == policy.problem.rewards.shape,
    )
    yield "there is an α-vector", len(policy.values.projected_vectors) > 0
