"""Starting points for EM: random counts, and splits and merges of the states of a fit."""

from collections.abc import Callable

import numpy as np

from aixi.core.arrays import Floats, Ints
from aixi.models.features.rows import factorize_tuples
from aixi.models.hmm.baum_welch import Counts, sum_by_group
from aixi.models.hmm.fitting import SELF_TRANSITION_WEIGHT, HmmFit
from aixi.models.hmm.sequence import SymbolSequence

MAX_STATES = 32

type Proposal = tuple[Counts, int]
"""The initial counts and pooling index of a run of EM."""


class Proposer:
    """Draws random proposals, each from the best fit so far.

    Args:
        initial_state_labels: Candidate labellings of the rows, each of shape [row_count]. The
            first is a complete assignment of states; the others are features to split states by.
    """

    def __init__(
        self, sequence: SymbolSequence, initial_state_labels: list[Ints], rng: np.random.Generator
    ) -> None:
        self.sequence, self.initial_state_labels, self.rng = sequence, initial_state_labels, rng

    def build_schedule(self) -> list[Callable[[HmmFit], Proposal]]:
        """Return the kinds of proposal in the cyclic order in which the search tries them."""
        return [
            self._propose_arrival_split,
            self._propose_label_split,
            self._propose_random_split,
            self._propose_restart,
            self._propose_arrival_split,
            self._propose_persistent_bit,
            self._propose_label_split,
            self._propose_labelled_restart,
            self._propose_arrival_split,
            self._propose_random_split,
            self._propose_persistent_bit,
            self._propose_restart,
        ]

    def sample_counts(self, state_count: int) -> Counts:
        """Return random counts for ``state_count`` states, in proportion to the symbols' counts."""
        sequence, rng = self.sequence, self.rng
        transition_count = len(sequence.transition_symbols)
        transitions = rng.gamma(0.5, size=(transition_count, state_count, state_count))
        emissions = rng.gamma(1.0, size=(len(sequence.transition_of_pair), state_count))
        keeps_state = rng.random((transition_count, 1, 1)) < SELF_TRANSITION_WEIGHT
        transitions += np.eye(state_count) * state_count * keeps_state
        transitions *= sequence.transition_counts[:, None, None]
        return Counts(transitions + 0.01, emissions * np.bincount(sequence.pairs)[:, None])

    def split_by_arrival(self, fit: HmmFit) -> tuple[Counts, Ints]:
        """Split a state with high outcome entropy by its previous state or transition symbol.

        Returns:
            The counts, and the state of ``fit`` that each state copies, shape [state_count + 1].
        """
        transitions, state_count, rng = fit.counts.transitions, fit.state_count, self.rng
        actions = self.sequence.action_of_transition[1:]
        outcomes = transitions.sum(axis=2)[1:] + 1e-9
        totals = sum_by_group(outcomes, actions)[actions]
        entropies = -(outcomes * np.log(outcomes / totals)).sum(axis=0)
        weights = entropies + 0.3 * np.sqrt(outcomes.sum(axis=0))
        state = rng.choice(state_count, p=weights / weights.sum())
        parents = np.append(np.arange(state_count), state)
        arrivals = transitions[:, :, state].copy()
        by_state = arrivals.sum(axis=0) * (np.arange(state_count) != state)
        is_redirected = np.zeros((len(transitions), state_count + 1), bool)
        if np.count_nonzero(by_state > 1) > 1 and rng.random() < 0.6:
            is_redirected[:, rng.choice(state_count, p=by_state / by_state.sum())] = True
            is_redirected[:, -1] = True
        else:
            by_symbol = np.sqrt(arrivals.sum(axis=1)) + 1e-9
            is_redirected[rng.choice(len(transitions), p=by_symbol / by_symbol.sum())] = True
            is_redirected[:, -1] |= rng.random(len(transitions)) < 0.5
        counts = copy_states(fit.counts, parents)
        counts.transitions[:, :, state] *= 2 * np.where(is_redirected, 0.01, 0.99)
        counts.transitions[:, :, -1] *= 2 * np.where(is_redirected, 0.99, 0.01)
        return counts, parents

    def _propose_arrival_split(self, fit: HmmFit) -> Proposal:
        if fit.state_count >= MAX_STATES:
            return self._propose_restart(fit)
        return self.split_by_arrival(fit)[0], fit.pooling_index

    def _propose_restart(self, fit: HmmFit) -> Proposal:
        state_count = int(self.rng.integers(2, min(fit.state_count + 3, MAX_STATES) + 1))
        return self.sample_counts(state_count), int(self.rng.random() < 0.7)

    def _propose_random_split(self, fit: HmmFit) -> Proposal:
        rng, state_count = self.rng, fit.state_count
        weights = np.sqrt(fit.counts.emissions.sum(axis=0)) + 1e-9
        split_count = min(1 + int(rng.integers(state_count)), MAX_STATES - state_count)
        states = rng.choice(state_count, split_count, replace=False, p=weights / weights.sum())
        return self._split_states(fit.counts, states), fit.pooling_index

    def _propose_persistent_bit(self, fit: HmmFit) -> Proposal:
        """Double the states by a hidden bit that seldom changes, which EM alone rarely finds."""
        if 2 * fit.state_count > MAX_STATES:
            return self._propose_random_split(fit)
        transitions, emissions = self._split_states(fit.counts, np.arange(fit.state_count))
        keeps_bit = np.kron(np.eye(2), np.ones((fit.state_count, fit.state_count)))
        return Counts(transitions * (keeps_bit + 0.03), emissions), 1

    def _propose_labelled_restart(self, fit: HmmFit) -> Proposal:
        """Start from the first labelling, or from a few copies of each observation."""
        if self.rng.random() < 0.5:
            return self._count_labels(self.initial_state_labels[0]), int(self.rng.integers(2))
        counts = self._count_labels(self.sequence.observation_ids)
        state_count = counts.transitions.shape[1]
        copy_count = min(1 + int(self.rng.integers(3)), MAX_STATES // state_count - 1)
        return self._split_states(counts, np.tile(np.arange(state_count), copy_count)), 0

    def _propose_label_split(self, fit: HmmFit) -> Proposal:
        """Split every state by a labelling, by the last action or by the previous state."""
        sequence = self.sequence
        actions = sequence.action_of_transition[sequence.transition_of_pair[sequence.pairs]]
        candidates = [*self.initial_state_labels[1:], actions, np.roll(fit.path, 1)]
        labels = candidates[int(len(candidates) * self.rng.random() ** 1.5)]
        states = factorize_tuples(np.stack([fit.path, labels]))[1]
        return self._count_labels(states), fit.pooling_index

    def _count_labels(self, labels: Ints) -> Counts:
        """Return the counts of ``labels`` as states, merging the rarest beyond ``MAX_STATES``."""
        ranks = np.argsort(np.argsort(-np.bincount(labels), kind="stable"))
        states = np.minimum(ranks[labels], MAX_STATES - 1)
        sequence, state_count = self.sequence, states.max() + 1
        transitions = np.full((len(sequence.transition_symbols), state_count, state_count), 0.02)
        emissions = np.full((len(sequence.transition_of_pair), state_count), 0.002)
        transition_ids = sequence.transition_of_pair[sequence.pairs]
        np.add.at(transitions, (transition_ids, np.roll(states, 1), states), 1)
        np.add.at(emissions, (sequence.pairs, states), 1)
        return Counts(transitions, emissions)

    def _split_states(self, counts: Counts, states: Ints) -> Counts:
        """Append a copy of each of ``states``, and add noise to break the symmetry."""
        parents = np.concatenate([np.arange(counts.transitions.shape[1]), states])
        transitions, emissions = copy_states(counts, parents)
        transitions += 0.1 * transitions.mean(axis=2, keepdims=True)
        return Counts(
            transitions * self.rng.gamma(2.0, 0.5, transitions.shape),
            emissions * self.rng.gamma(4.0, 0.25, emissions.shape),
        )


def copy_states(counts: Counts, parents: Ints) -> Counts:
    """Return counts in which state i copies state ``parents[i]``; copies divide a count equally."""
    fractions = 1 / np.bincount(parents)[parents]
    transitions = counts.transitions[:, parents][:, :, parents] * fractions * fractions[:, None]
    return Counts(np.ascontiguousarray(transitions), counts.emissions[:, parents] * fractions)


def merge_states(counts: Counts, kept_state: int, removed_state: int) -> Counts:
    """Return ``counts`` with those of ``removed_state`` added to ``kept_state``."""
    projection = np.eye(counts.transitions.shape[1])
    projection[removed_state, kept_state] = 1
    projection = np.delete(projection, removed_state, axis=1)
    return Counts(projection.T @ counts.transitions @ projection, counts.emissions @ projection)


def rank_merges(sequence: SymbolSequence, fit: HmmFit) -> list[tuple[int, int]]:
    """Return up to two pairs of states whose merge loses the least likelihood, best first."""
    pooling, state_count = sequence.poolings[fit.pooling_index], fit.state_count
    emissions = sum_by_group(fit.counts.emissions, pooling.entry_of_pair)
    outgoing = fit.counts.transitions[1:].transpose(0, 2, 1).reshape(-1, state_count)
    actions = np.repeat(sequence.action_of_transition[1:], state_count)
    totals = np.concatenate(
        [sum_by_group(outgoing, actions), sum_by_group(emissions, pooling.group_of_entry)]
    )
    first, second = np.triu_indices(state_count, 1)

    def compute_losses(counts: Floats) -> Floats:
        counts = counts[counts.max(axis=1) > 0.05] + 1e-12
        merged = counts[:, first] + counts[:, second]
        terms = (counts * np.log(counts)).sum(axis=0)
        return np.asarray(terms[first] + terms[second] - (merged * np.log(merged)).sum(axis=0))

    losses = compute_losses(np.concatenate([outgoing, emissions])) - compute_losses(totals)
    order = np.argsort(losses)[:2]
    return list(zip(first[order].tolist(), second[order].tolist(), strict=True))
