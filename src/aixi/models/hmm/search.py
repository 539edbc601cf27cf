"""Searches for the hidden Markov model with the shortest code, over all numbers of states.

The search splits states, merges them and restarts. It is a heuristic, with a budget of work.
"""

import numpy as np

from aixi.core.arrays import Ints
from aixi.models.hmm.baum_welch import Counts, sum_by_group
from aixi.models.hmm.fitting import HmmFit, HmmFitter
from aixi.models.hmm.proposals import (
    MAX_STATES,
    Proposal,
    Proposer,
    copy_states,
    merge_states,
    rank_merges,
)
from aixi.models.hmm.sequence import SymbolSequence
from aixi.models.model_class import Search

SAMPLE_ITERATIONS = 3
PARENT_COUNT = 1.0
"""The number of visits per action that each half of a split state inherits as its prior."""


class StructureSearch:
    """A split-and-merge search on ``sequence``. The arguments are those of ``Proposer``."""

    def __init__(
        self, sequence: SymbolSequence, initial_state_labels: list[Ints], rng: np.random.Generator
    ) -> None:
        self.sequence, self.rng = sequence, rng
        self.fitter = HmmFitter(sequence)
        self.proposer = Proposer(sequence, initial_state_labels, rng)

    def find_fits(
        self, starts: list[Proposal], budget: float, max_failed_proposals: int
    ) -> Search[list[HmmFit]]:
        """Run EM from each of ``starts``, then from proposals.

        Args:
            starts: The first proposals. If empty, the search starts with one state.
            budget: The limit on ``HmmFitter.work``.
            max_failed_proposals: The search ends after this many in a row save at most 1 nat.

        Returns:
            The fit with the shortest code, then the best fit with more states if there is one.
        """
        fitter = self.fitter
        for start in starts or [(self.proposer.sample_counts(1), 1)]:
            yield from self._merge_greedily((yield from fitter.run_em(*start)))
        schedule = self.proposer.build_schedule()
        index, failure_count = int(self.rng.integers(len(schedule))), 0
        while fitter.work < budget and failure_count < max_failed_proposals:
            best = fitter.get_best_fit()
            fit = yield from fitter.run_em(*schedule[index % len(schedule)](best))
            # Without a gain in likelihood, merging the added states would only reproduce ``best``.
            added_count = fit.state_count - best.state_count
            if fit.log_likelihood > best.log_likelihood + 2 * added_count - 2:
                yield from self._merge_greedily(fit)
            has_failed = fitter.get_best_fit().nats > best.nats - 1
            index, failure_count = index + has_failed, (failure_count + 1) * has_failed
        best = fitter.get_best_fit()
        larger = [fit for fit in fitter.best_fits.values() if fit.state_count > best.state_count]
        return [best, *sorted(larger, key=lambda fit: fit.half_penalty_code_length)[:1]]

    def sample_larger_fit(self, best: HmmFit) -> HmmFit | None:
        """Return ``best`` with one random state split, or None if it has ``MAX_STATES`` states."""
        if best.state_count >= MAX_STATES:
            return None
        counts, parents = self.proposer.split_by_arrival(best)
        fit = self.fitter.refine_and_score(counts, best.pooling_index, SAMPLE_ITERATIONS, 0.0)
        prior = copy_states(best.counts, parents).transitions
        actions = self.sequence.action_of_transition
        visits = sum_by_group(prior.sum(axis=2), actions)
        weights = np.minimum(PARENT_COUNT / (visits + 1e-9), 1)[actions]
        weights *= parents == parents[-1]
        transitions = fit.counts.transitions + weights[:, :, None] * prior
        return fit._replace(counts=Counts(transitions, fit.counts.emissions))

    def _merge_greedily(self, fit: HmmFit) -> Search[None]:
        """Merge pairs of states until neither of the two best merges shortens the code."""
        rank = 0
        while rank < min(2, fit.state_count - 1):
            counts = merge_states(fit.counts, *rank_merges(self.sequence, fit)[rank])
            merged = self.fitter.refine_and_score(counts, fit.pooling_index, 2)
            yield self.fitter.collect_cost()
            fit, rank = (merged, 0) if merged.nats < fit.nats else (fit, rank + 1)
