"""Lets a frozen agent leave a loop that its model does not predict."""

from collections.abc import Hashable

import numpy as np

from aixi.core.arrays import Floats

MAX_TRACKED_PAIRS = 10_000
MAX_SUSPENSION_LENGTH = 16
TOLERANCE_NATS = 0.05
"""What a transition may cost through smoothing alone."""


class LoopGuard:
    """Suspends an action of a loop whose transitions keep repeating against the model's odds.

    Under the model, repeated transitions of code length n nats have probability e⁻ⁿ. Past
    ``threshold_nats``, the action that follows is passed over at the next visits to its state,
    twice as many each time. The highest reward, or any new outcome, ends the loop.

    Attributes:
        outcomes: The latest outcome of each state and action.
        suspensions: For each state and action, the visits for which it is still passed over.
    """

    def __init__(self, threshold_nats: float) -> None:
        self.threshold_nats = threshold_nats
        self.outcomes: dict[tuple[Hashable, int], Hashable] = {}
        self.suspensions: dict[Hashable, dict[int, int]] = {}
        self.loop_nats, self.suspension_length = 0.0, 1

    def add_transition(
        self, state: Hashable, action: int, outcome: Hashable, nats: float, is_best_reward: bool
    ) -> None:
        if len(self.outcomes) > MAX_TRACKED_PAIRS:
            self.outcomes = {}
        counts = self.suspensions.pop(state, {})
        counts = {suspended: count - 1 for suspended, count in counts.items() if count > 1}
        is_known = (state, action) in self.outcomes
        previous, self.outcomes[state, action] = self.outcomes.get((state, action)), outcome
        if is_best_reward or (is_known and previous != outcome):
            self.loop_nats = 0.0
            self.suspension_length = 1 if is_best_reward else self.suspension_length
        elif is_known and nats > TOLERANCE_NATS:
            self.loop_nats += nats
            if self.loop_nats > self.threshold_nats:
                counts[action], self.loop_nats = self.suspension_length, self.threshold_nats / 2
                self.suspension_length = min(2 * self.suspension_length, MAX_SUSPENSION_LENGTH)
        if counts:
            self.suspensions[state] = counts

    def demote_suspended(self, state: Hashable, values: Floats) -> Floats:
        """Return ``values`` with the suspended actions below all other legal ones."""
        if state not in self.suspensions:
            return values
        finite = values[np.isfinite(values)]
        demoted = values.copy()
        demoted[list(self.suspensions[state])] -= np.ptp(finite) + abs(finite).max() + 1
        return demoted
