"""Exact planning where only finitely many beliefs can be reached: they are the states of an MDP."""

from collections.abc import Iterable

import numpy as np
from scipy import sparse

from aixi.core.arrays import Bools
from aixi.core.errors import LimitError
from aixi.core.planner import Plan
from aixi.core.pomdp import POMDP
from aixi.inference.belief import Belief, BeliefModel, compute_successors
from aixi.planners.value_iteration.mdp import MDP

MAX_UNCERTAIN_BELIEFS = 10_000
"""Point-mass beliefs are not counted."""
MAX_WEIGHTS = 20_000_000
"""The limit on the probabilities computed while listing beliefs."""


class BeliefMDP:
    """Q(b, a) = R(b, a) + γ·Σ P(percept | b, a)·maxₐ′ Q(b′, a′), by sparse policy iteration.

    Beliefs with equal ``key`` count as one. Exceeding either limit raises LimitError.
    """

    def __init__(self, pomdp: POMDP, initial_beliefs: Iterable[Belief], discount: float) -> None:
        self._index_by_key: dict[str, int] = {}
        beliefs, transitions = self._enumerate_beliefs(pomdp, initial_beliefs)
        states, weights = (np.concatenate(part) for part in zip(*beliefs, strict=True))
        row_starts = np.cumsum([0, *(len(belief.states) for belief in beliefs)])
        self.beliefs = sparse.csr_array(
            (weights, states, row_starts), (len(beliefs), pomdp.state_count)
        )
        mdp = MDP(transitions, self.beliefs @ pomdp.expected_rewards, discount)
        self.action_values, _ = mdp.iterate_policy(lambda values: 1e-12 * abs(values))

    def plan(self, model: BeliefModel, legal: Bools, rng: object = None, cycle: int = 0) -> Plan:
        index = self._index_by_key.get(model.belief.key())
        if index is None:  # The key was rounded differently: use the nearest belief.
            dense = np.bincount(*model.belief, minlength=self.beliefs.shape[1])
            index = int((2 * (self.beliefs @ dense) - self.beliefs.power(2).sum(axis=1)).argmax())
        return Plan(np.where(legal, self.action_values[index], -np.inf))

    def _enumerate_beliefs(
        self, pomdp: POMDP, initial_beliefs: Iterable[Belief]
    ) -> tuple[list[Belief], sparse.csr_array]:
        """The reachable beliefs, and P[belief × action, belief′]."""
        beliefs: list[Belief] = []
        point_masses: dict[int, int] = {}

        def get_or_add_index(belief: Belief) -> int:
            index = self._index_by_key.setdefault(belief.key(), len(beliefs))
            if index == len(beliefs):
                beliefs.append(belief)
                if len(belief.states) == 1:
                    point_masses[int(belief.states[0])] = index
            return index

        for start in initial_beliefs:
            get_or_add_index(start)
        child_counts, probabilities, children, weight_count = [], [], [], 0
        for belief in beliefs:  # A breadth-first queue: the loop appends to it.
            next_beliefs = compute_successors(pomdp, belief)
            weight_count += len(next_beliefs.weights)
            if (
                len(beliefs) - len(point_masses) > MAX_UNCERTAIN_BELIEFS
                or weight_count > MAX_WEIGHTS
            ):
                raise LimitError(f"over {len(beliefs):,} beliefs can be reached: too many to list")
            bounds = next_beliefs.starts.tolist()
            first_states = next_beliefs.states[next_beliefs.starts[:-1]].tolist()
            for child, state in enumerate(first_states):
                index = point_masses.get(state) if bounds[child + 1] - bounds[child] == 1 else None
                children.append(
                    get_or_add_index(next_beliefs.belief(child)) if index is None else index
                )
            child_counts.append(next_beliefs.first_child[1:] - next_beliefs.first_child[:-1])
            probabilities.append(next_beliefs.probabilities.copy())
        row_starts = np.concatenate([[0], *child_counts]).cumsum()
        shape = (len(row_starts) - 1, len(beliefs))
        return beliefs, sparse.csr_array(
            (np.concatenate(probabilities), children, row_starts), shape
        )
