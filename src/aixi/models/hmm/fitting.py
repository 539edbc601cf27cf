"""Fits a hidden Markov model with a given number of states by EM, and computes its code length.

The code length is the Cheeseman–Stutz approximation of the evidence: the code length of the
expected complete data, less the entropy of the hidden path.
"""

import math
from typing import NamedTuple

import numpy as np

from aixi.core.arrays import Floats, Ints
from aixi.models.hmm.baum_welch import (
    Counts,
    compute_code_length,
    normalize_counts,
    run_forward_backward,
    sum_by_group,
)
from aixi.models.hmm.sequence import Key, SymbolSequence
from aixi.models.model_class import Search

MAX_ITERATIONS = 40
COUNT_SHRINKAGE = 0.7
MIN_STATE_VISITS = 2.5
SELF_TRANSITION_WEIGHT = 0.3
"""The extra prior mass on a transition from a state to itself."""
MICROSECONDS_PER_WORK = 0.015
ITERATION_OVERHEAD = 4000
"""The fixed work of an EM iteration, in addition to row_count × (4 + state_count)."""


class HmmFit(NamedTuple):
    """The result of EM on one ``SymbolSequence``."""

    nats: float
    """The code length of the sequence, including the number of states."""
    log_likelihood: float
    counts: Counts
    pooling_index: int
    """The tying of the emissions, as an index into the sequence's ``poolings``."""
    path: Ints
    """The most probable state after each row given the rows so far, shape [row_count]."""

    @property
    def state_count(self) -> int:
        return int(self.counts.transitions.shape[1])

    @property
    def half_penalty_code_length(self) -> float:
        """The code length with half the complexity penalty, which favours larger models."""
        return (self.nats - self.log_likelihood) / 2


def remap_counts(fit: HmmFit, old: SymbolSequence, new: SymbolSequence) -> Counts:
    """Return the counts of ``fit``, fitted to ``old``, indexed by the symbols of ``new``."""

    def remap_rows(counts: Floats, old_keys: list[Key], new_keys: list[Key]) -> Floats:
        indices = {key: index for index, key in enumerate(old_keys)}
        padded = np.concatenate([counts, np.full_like(counts[:1], 0.02)])
        return np.asarray(padded[[indices.get(key, -1) for key in new_keys]])

    return Counts(
        remap_rows(fit.counts.transitions, old.transition_symbols, new.transition_symbols),
        remap_rows(fit.counts.emissions, old.list_pair_keys(), new.list_pair_keys()),
    )


class HmmFitter:
    """Runs EM on ``sequence``.

    Attributes:
        work: The cost of all iterations so far, in the units of ``ITERATION_OVERHEAD``.
        best_fits: The scored fit with the shortest code for each number of states.
    """

    def __init__(self, sequence: SymbolSequence) -> None:
        self.sequence = sequence
        self.work = self._reported_work = 0
        self.best_fits: dict[int, HmmFit] = {}

    def get_best_fit(self) -> HmmFit:
        return min(self.best_fits.values(), key=lambda fit: fit.nats)

    def collect_cost(self) -> float:
        """Return the estimated microseconds spent since the last call."""
        cost, self._reported_work = self.work - self._reported_work, self.work
        return cost * MICROSECONDS_PER_WORK

    def run_em(self, counts: Counts, pooling_index: int) -> Search[HmmFit]:
        """Iterate from ``counts`` to convergence, then select a pooling and score the fit."""
        previous = -math.inf
        tolerance = 0.02 + len(self.sequence.pairs) * 3e-5
        for iteration in range(MAX_ITERATIONS):
            counts, log_likelihood, _ = self._run_iteration(counts, pooling_index, 0.0)
            yield self.collect_cost()
            if log_likelihood - previous < (tolerance if iteration > 8 else tolerance / 10):
                break
            previous = log_likelihood
        indices = range(len(self.sequence.poolings))
        pooling_index = min(indices, key=lambda index: self._compute_emission_nats(counts, index))
        return self.refine_and_score(counts, pooling_index, 4)

    def refine_and_score(
        self,
        counts: Counts,
        pooling_index: int,
        iteration_count: int,
        shrinkage: float = COUNT_SHRINKAGE,
    ) -> HmmFit:
        """Run ``iteration_count`` iterations from ``counts``, then score and record the fit."""
        for _ in range(iteration_count):
            counts = self._run_iteration(counts, pooling_index, shrinkage)[0]
        fit = self._score_counts(counts, pooling_index)
        incumbent = self.best_fits.get(fit.state_count)
        if incumbent is None or fit.nats < incumbent.nats:
            self.best_fits[fit.state_count] = fit
        return fit

    def _compute_emission_nats(self, counts: Counts, pooling_index: int) -> float:
        entries, groups, frequencies = self.sequence.poolings[pooling_index]
        action_nats = math.log(self.sequence.action_count) * (pooling_index > 1)
        pooled_counts = sum_by_group(counts.emissions, entries)
        return action_nats + compute_code_length(pooled_counts, groups, frequencies)

    def _score_counts(self, counts: Counts, pooling_index: int) -> HmmFit:
        sequence, state_count = self.sequence, counts.transitions.shape[1]
        counts, log_likelihood, (transitions, emissions, beliefs) = self._run_iteration(
            counts, pooling_index, COUNT_SHRINKAGE
        )
        complete_log_likelihood = (counts.transitions * np.log(transitions)).sum()
        complete_log_likelihood += (counts.emissions * np.log(emissions)).sum()
        # An initial state does not depend on the previous state, so its counts form one row.
        pooled = counts.transitions.copy()
        pooled[0, 0], pooled[0, 1:] = pooled[0].sum(axis=0), 0.0
        outcome_nats = compute_code_length(
            pooled[1:].sum(axis=2),
            sequence.action_of_transition[1:],
            sequence.outcome_frequencies[1:],
        )
        next_state_nats = compute_code_length(
            pooled.reshape(-1, state_count).T,
            np.zeros(state_count, np.int64),
            SELF_TRANSITION_WEIGHT * np.eye(state_count)
            + (1 - SELF_TRANSITION_WEIGHT) / state_count,
        )
        nats = outcome_nats + next_state_nats + self._compute_emission_nats(counts, pooling_index)
        nats -= float(log_likelihood - complete_log_likelihood)
        # The prior on the number of states is 1/(S(S+1)), and S! labellings are one model.
        # Only the states that are visited several times are distinguishable, and so count.
        used_count = np.count_nonzero(counts.emissions.sum(axis=0) >= MIN_STATE_VISITS)
        nats -= math.lgamma(state_count + 1) - math.lgamma(state_count - used_count + 1)
        nats += math.log(state_count * (state_count + 1)) - sequence.initial_nats
        path = beliefs[1:-2, :-1].argmax(axis=1)
        return HmmFit(float(nats), log_likelihood, counts, pooling_index, path)

    def _run_iteration(
        self, counts: Counts, pooling_index: int, shrinkage: float
    ) -> tuple[Counts, float, tuple[Floats, Floats, Floats]]:
        """Run an M-step and an E-step. Return the counts, log likelihood and (T, O, beliefs)."""
        sequence, state_count = self.sequence, counts.transitions.shape[1]
        entries, groups, _ = sequence.poolings[pooling_index]
        transitions = counts.transitions.copy()
        transitions[0] = transitions[0].sum(axis=0)
        totals = np.zeros((sequence.action_count + 1, state_count))
        normalize_counts(transitions, sequence.action_of_transition, totals, shrinkage)
        pooled_emissions = sum_by_group(counts.emissions, entries)[:, :, None]
        totals = np.zeros((len(sequence.transition_symbols) + 2, state_count))
        normalize_counts(pooled_emissions, groups, totals, shrinkage)
        emissions = pooled_emissions[entries, :, 0]
        new_counts = Counts(np.zeros_like(transitions), np.zeros_like(emissions))
        beliefs = np.empty((len(sequence.pairs) + 3, state_count + 1))
        log_likelihood = run_forward_backward(
            sequence.pairs, sequence.transition_of_pair, transitions, emissions, beliefs, new_counts
        )
        self.work += len(sequence.pairs) * (4 + state_count) + ITERATION_OVERHEAD
        return new_counts, log_likelihood, (transitions, emissions, beliefs)
