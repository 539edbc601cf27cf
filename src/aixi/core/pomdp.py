"""A finite POMDP as one sparse table."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from aixi.core.arrays import Floats, Ints

MAX_OUTCOMES = 30_000_000


@dataclass(eq=False)
class POMDP:
    """P(next state, percept index, reward | state, action), with only the possible outcomes stored.

    A percept index identifies an observation, or a complete percept. The outcomes of
    row ``state * action_count + action`` lie from ``row_starts[row]`` to ``row_starts[row + 1]``.
    """

    action_count: int
    percept_count: int
    row_starts: Ints
    next_states: Ints
    percept_indices: Ints
    probabilities: Floats
    rewards: Floats
    start: Floats
    """The probability of each state before the first action."""

    def __post_init__(self) -> None:
        # One type for each array, so that each kernel is compiled once.
        self.row_starts = np.ascontiguousarray(self.row_starts, np.int64)
        self.next_states = np.ascontiguousarray(self.next_states, np.uint32)
        self.percept_indices = np.ascontiguousarray(self.percept_indices, np.uint32)
        self.probabilities = np.ascontiguousarray(self.probabilities, np.float64)
        self.rewards = np.ascontiguousarray(self.rewards, np.float64)

    @property
    def state_count(self) -> int:
        return len(self.start)

    @property
    def sizes(self) -> tuple[int, int, int]:
        return self.state_count, self.action_count, self.percept_count

    @property
    def arrays(self) -> tuple[Ints, Ints, Ints, Floats]:
        """The compressed sparse row arrays, as a kernel takes them."""
        return self.row_starts, self.next_states, self.percept_indices, self.probabilities

    @cached_property
    def expected_rewards(self) -> Floats:
        """R[state, action] = Σ probability·reward."""
        totals = np.add.reduceat(self.probabilities * self.rewards, self.row_starts[:-1])
        return np.asarray(totals.reshape(self.state_count, self.action_count))

    def row(self, state: int, action: int) -> slice:
        row = state * self.action_count + action
        return slice(int(self.row_starts[row]), int(self.row_starts[row + 1]))

    def compute_outcome_rows(self) -> Ints:
        """The row of each outcome."""
        return np.repeat(np.arange(len(self.row_starts) - 1), np.diff(self.row_starts))
