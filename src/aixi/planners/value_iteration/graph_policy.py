"""The policy of a weighted set of deterministic environments."""

from collections.abc import Hashable
from typing import override

import numpy as np

from aixi.core.arrays import Bools, Floats
from aixi.core.decision_problems import ENDED, UNSPECIFIED, DeterministicProblem, StateGraph
from aixi.core.policy import Policy
from aixi.planners.value_iteration.information import InformationPrior

DEFAULT_DISCOUNT = 0.95
SWEEP_COUNT = 128
MAX_CACHED_TABLES = 12

type ActionValueTable = dict[Hashable, Floats]


class GraphPolicy(Policy):
    """Value iteration over the states that each environment can soon reach.

    An unexplored state has the lowest value. So has an outcome that an environment leaves
    unspecified, except while exploring, when it has the highest.
    """

    problem: DeterministicProblem

    def __init__(
        self,
        problem: DeterministicProblem,
        discount: float | None,
        prior: InformationPrior,
        rng: np.random.Generator,
    ) -> None:
        self.problem, self.discount = problem, discount or DEFAULT_DISCOUNT
        self.tables: list[tuple[ActionValueTable, ActionValueTable]] = []
        self.weighted_values: list[tuple[float, Floats, Floats]] = []
        self._solve_current_states()

    @override
    def observe_row(self, is_learning: bool) -> None:
        self._solve_current_states()

    @override
    def compute_action_values(self, legal: Bools) -> Floats:
        return sum((weight * values for weight, values, _ in self.weighted_values), 0.0 * legal)

    @override
    def compute_exploration_values(self, legal: Bools, horizon: float) -> Floats:
        return sum((weight * values for weight, _, values in self.weighted_values), 0.0 * legal)

    def _solve_current_states(self) -> None:
        tables, weighted_values = [], []
        for key, weight in self.problem.get_weighted_states():
            pair = next((pair for pair in self.tables if key in pair[0]), None)
            if pair is None:
                graph = self.problem.build_graph(key)
                low, high = graph.reward_range
                # A tie with the highest reward must go to the action that is known to earn it.
                optimistic = high - 0.01 * (high - low) if high > low else high + (abs(high) or 1)
                pair = self._solve_graph(graph, low), self._solve_graph(graph, optimistic)
            tables.append(pair)
            weighted_values.append((weight, pair[0][key], pair[1][key]))
        older = [pair for pair in self.tables if all(pair is not used for used in tables)]
        self.tables, self.weighted_values = (tables + older)[:MAX_CACHED_TABLES], weighted_values

    def _solve_graph(self, graph: StateGraph, unspecified_reward: float) -> ActionValueTable:
        discount, next_states = self.discount, graph.next_states
        rewards = np.where(next_states == UNSPECIFIED, unspecified_reward, graph.rewards)
        values = np.full(next_states.shape[1] + 3, graph.reward_range[0] / (1 - discount))
        values[UNSPECIFIED], values[ENDED] = unspecified_reward / (1 - discount), 0.0
        for _ in range(SWEEP_COUNT):
            action_values = rewards + discount * values[next_states]
            if np.array_equal(best := action_values.max(axis=0), values[:UNSPECIFIED]):
                break
            values[:UNSPECIFIED] = best
        return dict(zip(graph.interior_keys, action_values.T, strict=False))
