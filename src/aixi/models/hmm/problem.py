"""The POMDP of a fitted hidden Markov model."""

import math
from collections.abc import Hashable
from typing import override

import numpy as np

from aixi.core.decision_problems import BeliefProblem, RewardScale
from aixi.models.features.history_table import HistoryTable
from aixi.models.hmm.parameters import CERTAINTY_POWER, HmmParameters

MIN_STEP_PROBABILITY = 1e-4
MIN_ALLOWED_VISITS = 0.1
MAX_TRANSITION_NATS = 3.0


class HmmProblem(BeliefProblem):
    """Tracks the belief of ``parameters`` along ``table``. Negligible percepts are left out."""

    def __init__(self, table: HistoryTable, parameters: HmmParameters, scale: RewardScale) -> None:
        self.table, self.parameters, self.scale = table, parameters, scale
        sequence, transitions = parameters.sequence, parameters.transitions[1:]
        self.belief, self.visit_counts, self.identified_counts = parameters.filter_to_present(table)
        self.visited_beliefs = parameters.visited_beliefs
        self.initial_distribution = parameters.transitions[0, 0]
        self.can_discover_observations = table.has_unseen_observations()

        actions, is_last = sequence.action_of_transition[1:] - 1, sequence.is_terminal[1:, None]
        one_hot = np.eye(sequence.action_count)
        by_action, outcomes = one_hot[actions].T, transitions.sum(axis=2)
        transition_rewards = (sequence.mean_rewards[1:, None] - scale.offset) / scale.unit
        self.rewards = by_action @ (outcomes * transition_rewards)
        squares = by_action @ (outcomes * transition_rewards**2)
        self.reward_variances = np.maximum(squares - self.rewards**2, 0)
        is_restricted = ~by_action.any(axis=1)[:, None] | (len(table.masks) > 1)
        self.is_forbidden = (self.visit_counts < MIN_ALLOWED_VISITS) & is_restricted

        steps = transitions[:, None] * parameters.emissions[1:, :, None]
        is_possible = steps.sum(axis=3).max(axis=2) > MIN_STEP_PROBABILITY
        transition_ids, observations = np.nonzero(is_possible & ~is_last)
        steps, self.step_actions = steps[transition_ids, observations], actions[transition_ids]
        # The mass left out must not look like termination, so the other percepts take it up.
        kept_mass = one_hot[self.step_actions].T @ steps.sum(axis=2)
        ratios = by_action @ (outcomes * ~is_last) / (kept_mass + 1e-300)
        self.steps = steps * ratios[self.step_actions][:, :, None]

    @override
    def observe_row(self, is_learning: bool) -> None:
        symbols = self.table.get_last_symbols()
        action = int(self.table.action_indices[self.table.row_count - 1])
        if is_learning and symbols[0]:
            self.visit_counts[action] += self.belief
            self.identified_counts[action] += self.belief**CERTAINTY_POWER
        self.belief, probability = self.parameters.filter_symbols(self.belief, action, symbols)
        self.transition_nats = min(-math.log(probability + 1e-300), MAX_TRANSITION_NATS)

    @override
    def get_state_key(self) -> Hashable:
        symbols = self.table.get_last_symbols()
        return int(self.belief.argmax()), *[
            symbols[c] for c in self.parameters.sequence.relevant_columns
        ]
