"""Sequential detection of a change in the environment's dynamics."""

import math
from collections.abc import Hashable

RECENT_OUTCOME_COUNT = 3
RECENT_OUTCOME_WEIGHT = 0.25
MAX_KEY_COUNT = 100_000


class CusumDetector:
    """A CUSUM (Page 1954) of ln(q/ξ), where q mixes ξ with the latest outcomes of the same key.

    While ξ is the true distribution, q/ξ has mean 1, so the statistic passes a threshold h about
    once in eʰ cycles. An outcome's probability under ξ is raised to its frequency for the key, if
    that is higher, so that an environment which ξ has yet to learn does not seem to have changed.

    Attributes:
        start_row: The row at which the statistic last rose from 0: the estimated change point.
    """

    def __init__(self, threshold: float) -> None:
        self.threshold = threshold
        self.recent_outcomes: dict[Hashable, tuple[Hashable, ...]] = {}
        self.outcome_counts: dict[Hashable, dict[Hashable, int]] = {}
        self.statistic = 0.0
        self.start_row = 0

    def add_outcome(self, key: Hashable, outcome: Hashable, nats: float, row: int) -> bool:
        """Add an outcome that ξ coded in ``nats``; return whether a change is detected."""
        if len(self.recent_outcomes) > MAX_KEY_COUNT:
            self.recent_outcomes.clear()
            self.outcome_counts.clear()
        recent = self.recent_outcomes.get(key, ())
        self.recent_outcomes[key] = (outcome, *recent[: RECENT_OUTCOME_COUNT - 1])
        counts = self.outcome_counts.setdefault(key, {})
        if outcome in recent:
            nats = min(nats, math.log(sum(counts.values()) / counts[outcome]))
        counts[outcome] = counts.get(outcome, 0) + 1
        if self.statistic == 0:
            self.start_row = row
        if recent:
            ratio = recent.count(outcome) / len(recent) * math.exp(min(max(nats, 0), 700))
            gain = math.log(1 + RECENT_OUTCOME_WEIGHT * (ratio - 1))
            self.statistic = max(self.statistic + gain, 0.0)
        return self.statistic > self.threshold + math.log(row)
