"""The Bellman backup and policy iteration for a finite MDP with dense or sparse transitions."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
lazy from scipy import sparse
lazy from scipy.sparse.linalg import spsolve

from aixi.core.arrays import Floats, Ints
from aixi.core.errors import LimitError

MAX_ITERATIONS = 100_000


class MDP(NamedTuple):
    transitions: Floats | sparse.csr_array
    """P(s′ | s, a), shape [state_count × action_count, state_count]."""
    rewards: Floats
    """The expected reward R(s, a), shape [state_count, action_count]."""
    discount: float

    def compute_backup(self, values: Floats) -> Floats:
        """Return Q(s, a) = R(s, a) + γ·Σ P(s′ | s, a)·V(s′) for V of shape [state_count]."""
        next_values = (self.transitions @ values).reshape(self.rewards.shape)
        return np.asarray(self.rewards + self.discount * next_values)

    def evaluate_policy(self, policy: Ints) -> Floats:
        """Solve V = R_π + γ·P_π·V. ``policy`` and V have shape [state_count]."""
        rows = np.arange(len(policy)) * self.rewards.shape[1] + policy
        discounted, rewards = self.discount * self.transitions[rows], self.rewards.ravel()[rows]
        if isinstance(discounted, np.ndarray):
            return np.linalg.solve(np.eye(len(policy)) - discounted, rewards)
        system = (sparse.eye_array(len(policy)) - discounted).tocsc()
        return np.asarray(spsolve(system, rewards)).reshape(-1)

    def iterate_policy(self, get_min_gain: Callable[[Floats], ArrayLike]) -> tuple[Floats, int]:
        """Run policy iteration (Howard 1960) until a policy repeats.

        Args:
            get_min_gain: Maps the current policy's values to the gain below which a state keeps
                its action, so that rounding errors do not alternate between tied actions.

        Returns:
            The optimal Q, shape [state_count, action_count], and the iteration count.
        """
        policy, visited = self.rewards.argmax(axis=1), set()
        for iteration in range(1, MAX_ITERATIONS + 1):
            visited.add(policy.tobytes())
            action_values = self.compute_backup(self.evaluate_policy(policy))
            values = action_values[np.arange(len(policy)), policy]
            improves = action_values.max(axis=1) > np.add(values, get_min_gain(values))
            policy = np.where(improves, action_values.argmax(axis=1), policy)
            if policy.tobytes() in visited:
                return action_values, iteration
        raise LimitError(f"policy iteration exceeded the limit of {MAX_ITERATIONS:,} iterations")
