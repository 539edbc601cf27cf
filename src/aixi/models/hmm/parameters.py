"""A fitted hidden Markov model's smoothed parameters, and its belief filter."""

import numpy as np

from aixi.core.arrays import Floats, Ints
from aixi.jit.decorators import kernel
from aixi.models.features.history_table import FIRST_FIELD, HistoryTable
from aixi.models.hmm.baum_welch import Counts, run_forward_backward, sum_by_group
from aixi.models.hmm.fitting import HmmFit
from aixi.models.hmm.sequence import SymbolSequence

BACKOFF_COUNT = 0.05
BELIEF_FLOOR = 1e-6
MAX_VISITED_BELIEFS = 300
UNSEEN = -1
CERTAINTY_POWER = 4
"""A visit at belief b identifies the outcome of a state about as well as b to this power would."""


@kernel
def _filter_belief(
    transitions: Floats,
    emissions: Floats,
    transition: int,
    observation: int,
    belief: Floats,
    out: Floats,
) -> float:
    """Write the next belief to ``out``, and return the percept's probability."""
    total = 0.0
    for next_state in range(len(belief)):
        out[next_state] = transition == UNSEEN
        if transition != UNSEEN:
            for state in range(len(belief)):
                out[next_state] += belief[state] * transitions[transition, state, next_state]
            if observation != UNSEEN:
                out[next_state] *= emissions[transition, observation, next_state]
        total += out[next_state]
    for state in range(len(belief)):
        out[state] = out[state] * (1 - BELIEF_FLOOR) / total + BELIEF_FLOOR / len(belief)
    return 0.0 if min(transition, observation) == UNSEEN else total


class HmmParameters:
    """b′(s′) ∝ Σₛ b(s)·T[transition, s, s′]·O[transition, o, s′], over the fitted symbols.

    Attributes:
        transitions: T, shape [transition_count, state_count, state_count].
        emissions: O, shape [transition_count, observation_count, state_count].
        final_belief: The belief after the last fitted row, shape [state_count].
        visited_beliefs: A sample of the earlier beliefs, shape [belief_count, state_count].
        outcome_nats: The maximum-likelihood code length of the rewards and terminations.
    """

    def __init__(self, sequence: SymbolSequence, fit: HmmFit) -> None:
        self.sequence, self.fit = sequence, fit
        self.transition_ids = {key: index for index, key in enumerate(sequence.transition_symbols)}
        self.observation_ids = {key: index for index, key in enumerate(sequence.observations)}
        self.transitions, self.emissions = self._smooth_transitions(), self._smooth_emissions()
        pairs, transition_of_pair = sequence.pairs, sequence.transition_of_pair
        beliefs = np.empty((len(pairs) + 3, fit.state_count + 1))
        pair_emissions = self.emissions[transition_of_pair, sequence.observation_of_pair]
        unused = Counts(np.zeros_like(self.transitions), np.zeros_like(pair_emissions))
        run_forward_backward(
            pairs, transition_of_pair, self.transitions, pair_emissions, beliefs, unused
        )
        filtered = beliefs[1:-2, :-1]
        self.final_belief: Floats = filtered[-1].copy()
        self.visited_beliefs: Floats = filtered[:: len(filtered) // MAX_VISITED_BELIEFS + 1].copy()
        outcomes = beliefs[:-3, :-1] * self.transitions.sum(axis=2)[transition_of_pair[pairs]]
        self.identified_counts = sum_by_group(
            beliefs[:-3, :-1] ** CERTAINTY_POWER,
            sequence.action_of_transition[transition_of_pair[pairs]],
        )
        self.outcome_nats = float(-np.log(outcomes.sum(axis=1)).sum())

    def is_fully_observable(self) -> bool:
        """Return whether the observation determines the state in all but three cycles."""
        joint = sum_by_group(self.fit.counts.emissions, self.sequence.observation_of_pair)
        return bool(joint.max(axis=1).sum() > joint.sum() - 3)

    def filter_symbols(
        self, belief: Floats, action: int, symbols: list[int]
    ) -> tuple[Floats, float]:
        """Return the belief after a table row, and the row's probability: 0 if it is unseen."""
        transition = (action + 1 if symbols[0] else 0, *symbols[:FIRST_FIELD])
        observation = tuple([symbols[column] for column in self.sequence.relevant_columns])
        ids = (
            self.transition_ids.get(transition, UNSEEN),
            self.observation_ids.get(observation, UNSEEN),
        )
        next_belief = np.empty_like(belief)
        probability = _filter_belief(self.transitions, self.emissions, *ids, belief, next_belief)
        return next_belief, probability

    def filter_to_present(self, table: HistoryTable) -> tuple[Floats, Floats, Floats]:
        """Return the belief, and the expected and identified visits of each action and state."""
        sequence, belief = self.sequence, self.final_belief
        visits = np.zeros((sequence.action_count + 1, self.fit.state_count))
        np.add.at(visits, sequence.action_of_transition, self.fit.counts.transitions.sum(axis=2))
        identified = np.zeros_like(visits)
        identified[: len(self.identified_counts)] = self.identified_counts
        for row in range(sequence.rows[-1] + 1, table.row_count):
            action = int(table.action_indices[row])
            index = action + 1 if table.episode_steps[row] else 0
            visits[index] += belief
            identified[index] += belief**CERTAINTY_POWER
            belief, _ = self.filter_symbols(belief, action, table.symbols[row].tolist())
        return belief, visits[1:], identified[1:]

    def _smooth_transitions(self) -> Floats:
        """Back each state's expected counts off to those of its action over all states."""
        counts, actions = self.fit.counts.transitions, self.sequence.action_of_transition
        overall = _normalize_by_action(counts.sum(axis=1, keepdims=True) + 0.01, actions)
        smoothed = counts + BACKOFF_COUNT * overall
        smoothed[0] = overall[0]
        return np.ascontiguousarray(_normalize_by_action(smoothed, actions))

    def _smooth_emissions(self) -> Floats:
        """Back each state's expected counts off to those of its symbol's group over all states."""
        sequence, groups = self.sequence, self.sequence.groupings[self.fit.pooling_index]
        counts = np.zeros((groups.max() + 1, len(sequence.observations), self.fit.state_count))
        indices = groups[sequence.transition_of_pair], sequence.observation_of_pair
        np.add.at(counts, indices, self.fit.counts.emissions)
        overall = counts.sum(axis=2, keepdims=True) + 1e-3
        counts += BACKOFF_COUNT * overall / overall.sum(axis=1, keepdims=True)
        return np.ascontiguousarray((counts / counts.sum(axis=1, keepdims=True))[groups])


def _normalize_by_action(counts: Floats, actions: Ints) -> Floats:
    return np.asarray(counts / sum_by_group(counts.sum(axis=2, keepdims=True), actions)[actions])
