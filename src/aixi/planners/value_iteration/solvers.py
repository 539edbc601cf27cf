"""Value and policy iteration for a finite Markov decision process, given as dense tables."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from aixi.core.arrays import Floats, Ints
from aixi.core.discounts import Geometric
from aixi.core.errors import InputError, LimitError, validate_finite_float
from aixi.core.probability_tables import validate_probability_table, validate_reward_table
from aixi.planners.value_iteration.mdp import MAX_ITERATIONS, MDP


class Solution(NamedTuple):
    action_values: Floats
    """Q[state, action]."""
    iterations: int

    @property
    def values(self) -> Floats:
        return np.asarray(self.action_values.max(1))

    @property
    def policy(self) -> Ints:
        return np.asarray(self.action_values.argmax(1))


def _build_mdp(transitions: ArrayLike, rewards: ArrayLike, gamma: float) -> MDP:
    probabilities = validate_probability_table("transitions", transitions, "state, action, state")
    table = validate_reward_table(rewards, *probabilities.shape[:2])
    expected_rewards = np.einsum("sat,sat->sa", probabilities, table)
    rows = probabilities.reshape(-1, len(probabilities))
    return MDP(rows, expected_rewards, Geometric(gamma).gamma)


def value_iteration(
    transitions: ArrayLike, rewards: ArrayLike, gamma: float, tolerance: float = 1e-9
) -> Solution:
    """V ← maxₐ Σ P(s′ | s, a)·[r + γ·V(s′)], until V is within ``tolerance`` of the optimum.

    With Δ the last change, V* lies between V + γ·min Δ / (1 − γ) and V + γ·max Δ / (1 − γ).

    Args:
        transitions: P(s′ | s, a), shape [state_count, action_count, state_count].
        rewards: r, shape [state_count, action_count] or that of ``transitions``.
        gamma: The discount factor γ, below 1.
        tolerance: The maximum absolute error of V.

    Raises:
        LimitError: If V has not converged after ``MAX_ITERATIONS`` sweeps.
    """
    mdp = _build_mdp(transitions, rewards, gamma)
    if validate_finite_float("the tolerance", tolerance) <= 0:
        raise InputError(f"the tolerance must be positive, not {tolerance}")
    values: Floats = np.zeros(len(mdp.rewards))
    for sweep in range(1, MAX_ITERATIONS + 1):
        previous_values, values = values, mdp.compute_backup(values).max(1)
        change = values - previous_values
        low, high = gamma / (1 - gamma) * np.array([change.min(), change.max()])
        is_rounding_error = np.ptp(change) <= 4 * np.spacing(abs(values).max())
        if high - low <= 2 * tolerance or is_rounding_error:
            return Solution(mdp.compute_backup(values + (low + high) / 2), sweep)
    raise LimitError(f"value iteration needs over {MAX_ITERATIONS:,} sweeps: use policy_iteration")


def policy_iteration(transitions: ArrayLike, rewards: ArrayLike, gamma: float) -> Solution:
    """Solve V = r_π + γ·P_π·V, make π greedy for V, and repeat until π is unchanged. Exact.

    The arguments are those of ``value_iteration``.
    """
    mdp = _build_mdp(transitions, rewards, gamma)
    return Solution(*mdp.iterate_policy(lambda values: 1e-13 * abs(values).max()))
