"""The empirical MDP over the states of a state map."""

import math
from collections import deque
from typing import override

import numpy as np

from aixi.core.arrays import Floats, Ints
from aixi.core.decision_problems import (
    COUNT,
    MASK_PENALTY,
    REWARD_SQUARES,
    REWARD_SUM,
    TERMINAL_STATE,
    CountedMDP,
    Hierarchy,
    HierarchyModel,
    RewardScale,
    Trajectory,
)
from aixi.models.context_tree.duration import fit_duration_slope
from aixi.models.context_tree.percept_trees import get_action_groups
from aixi.models.context_tree.state_map import StateMap
from aixi.models.features.feature_set import FeatureSet
from aixi.models.features.history_table import TERMINATED, TERMINATION
from aixi.models.features.rows import factorize_tuples
from aixi.models.trees.arrays import route_items
from aixi.models.trees.regression import find_parents, fit_additive_effects, grow_forest

MAX_PAIR_COUNT = 2**19
MIN_STATE_CAPACITY = 64
FOREST_TREE_COUNT = 4
MAX_FOREST_ENTRIES = 1_000_000
MAX_SCALED_REWARD = 1e6
"""A reward far outside the fitted range causes a refit; until then it must not overflow."""
UNSEEN_TRANSITION_NATS = 3.0


class ContextProblem(CountedMDP):
    """Counts the transitions between the states of ``state_map``, from the cycles at ``rows``.

    If the states are too many for the table, only the latest rows are counted.

    Attributes:
        descriptors: The feature values of each state, shape [descriptor_length, state_capacity].
        uncredited: The transitions (pair, next state) whose delayed reward is still to come.
        duration_slope: What each cycle of an episode adds to a positive final reward. It is paid
            at each cycle instead, so that the planner sees the cost of a delay.
    """

    descriptors: Ints
    state_ids: dict[bytes, int]

    def __init__(
        self, features: FeatureSet, state_map: StateMap, rows: Ints, scale: RewardScale
    ) -> None:
        self.features, self.table = features, features.table
        self.state_map, self.scale = state_map, scale
        self.action_count, self.cycle_count = self.table.actions.count, len(rows)
        self.max_state_count = max(MAX_PAIR_COUNT // self.action_count, MIN_STATE_CAPACITY)
        self.can_discover_observations = self.table.has_unseen_observations()
        self.uncredited: deque[tuple[int, int]] = deque()
        self.counted_edges = []
        self._trajectory: Trajectory | None = self._count_rows(rows)
        self.parent_ids: dict[bytes, int] = {}
        self.parent_states = None
        if len(state_map.extra_features):
            self.parent_states = np.array([*map(self._find_parent, self.descriptors.T)])
        self.additive_rewards = self._fit_additive_rewards()
        self.state = self._find_current_state()

    @property
    def is_full(self) -> bool:
        return self.state_count + 1 >= self.max_state_count

    @override
    def pop_trajectory(self) -> tuple[Trajectory, Ints]:
        trajectory, self._trajectory = self._trajectory, None
        assert trajectory is not None
        root_values = self.descriptors[: len(self.state_map.root_features), : self.state_count]
        return trajectory, factorize_tuples(root_values)[1]

    @override
    def compute_coarse_states(self) -> Ints | None:
        if self.parent_states is not None or not len(self.state_map.tested_features):
            return self.parent_states
        root_values = self.descriptors[: len(self.state_map.root_features), : self.state_count]
        return factorize_tuples(root_values)[1]

    @override
    def fit_hierarchy(self, targets: Floats, rng: np.random.Generator) -> HierarchyModel:
        if self.parent_states is None:
            return PairForest(self, targets, rng)
        return ParentPairs(self)

    def compute_pair_features(self, pairs: Ints) -> Ints:
        """Return the action's group and fields, then the state's descriptor, for each pair."""
        states, actions = np.divmod(pairs, self.action_count)
        parts = self.table.actions.candidate_codes[actions].T
        rows = [get_action_groups(self.table, actions), *parts, *self.descriptors[:, states]]
        return np.array(rows, np.int32)

    @override
    def observe_row(self, is_learning: bool) -> None:
        table, row, previous_state = self.table, self.table.row_count - 1, self.state
        self.state, self.counted_edges = self._find_current_state(), []
        if table.episode_steps[row] == 0:
            self.initial_counts[self.state] += is_learning
            self.uncredited.clear()
            return
        is_last = table.symbols[row, TERMINATION] == TERMINATED
        first_pair = previous_state * self.action_count
        pair = first_pair + int(table.action_indices[row])
        transition = pair, TERMINAL_STATE if is_last else self.state
        if not is_learning:
            edge = self.edge_ids.get(transition)
            self.transition_nats = UNSEEN_TRANSITION_NATS
            if edge is not None:
                self.transition_nats = math.log(self.statistics[COUNT, pair] / self.edges[edge, 2])
            return
        if len(table.masks) > 1:
            penalties = np.where(table.get_last_mask(), 0.0, -np.inf)
            self.statistics[MASK_PENALTY, first_pair : first_pair + self.action_count] = penalties
        self.uncredited.append(transition)
        if len(self.uncredited) > self.state_map.delay:
            reward = (float(table.rewards[row]) - self.scale.offset) / self.scale.unit
            reward += self.duration_slope
            if is_last and table.rewards[row] > 0:
                reward -= self.duration_slope * table.episode_steps[row]
            reward = min(max(reward, -MAX_SCALED_REWARD), MAX_SCALED_REWARD)
            self._count_transition(self.uncredited.popleft(), reward)
        while is_last and self.uncredited:
            self._count_transition(self.uncredited.popleft(), 0.0)
        self.cycle_count += 1

    def _count_transition(self, transition: tuple[int, int], reward: float) -> None:
        edge = self.edge_ids.setdefault(transition, self.edge_count)
        if edge == self.edge_count:
            if edge == len(self.edges):
                self.edges = np.pad(self.edges, ((0, edge // 2 + 1), (0, 0)))
            self.edges[edge, :2] = transition
            self.edge_count += 1
        self.edges[edge, 2] += 1
        self.statistics[:MASK_PENALTY, transition[0]] += 1, reward, reward * reward
        self.counted_edges.append(edge)

    def _find_current_state(self) -> int:
        descriptor = self.state_map.compute_descriptors(self.features.current)
        key = descriptor.tobytes()
        if key in self.state_ids:
            return self.state_ids[key]
        if self.is_full:  # A learning agent refits before this, so only a frozen one gets here.
            return TERMINAL_STATE
        state = self.state_ids[key] = self.state_count
        if state == len(self.initial_counts):
            extra = state // 2 + 1
            self.statistics = np.pad(self.statistics, ((0, 0), (0, extra * self.action_count)))
            self.descriptors = np.pad(self.descriptors, ((0, 0), (0, extra)))
            self.initial_counts = np.pad(self.initial_counts, (0, extra))
        self.descriptors[:, state] = descriptor[:, 0]
        if self.parent_states is not None:
            self.parent_states = np.append(self.parent_states, self._find_parent(descriptor[:, 0]))
        self.state_count += 1
        return state

    def _find_parent(self, descriptor: Ints) -> int:
        key = descriptor[: -len(self.state_map.extra_features)].tobytes()
        return self.parent_ids.setdefault(key, len(self.parent_ids))

    def _count_rows(self, rows: Ints) -> Trajectory:
        table, delay = self.table, self.state_map.delay
        reward_rows = table.find_later_rows(rows, delay)
        has_ended = (rows + delay <= rows[-1]) & (not self.scale.is_continuing)
        is_credited = (reward_rows >= 0) | has_ended
        rows, reward_rows = rows[is_credited], reward_rows[is_credited]
        while True:
            context_rows = np.union1d(rows - 1, rows)
            batches = np.array_split(context_rows, len(context_rows) // 20_000 + 1)
            contexts = map(self.features.evaluate_rows, batches)
            descriptors = np.hstack([*map(self.state_map.compute_descriptors, contexts)])
            first_items, ids = factorize_tuples(descriptors)
            if len(first_items) <= self.max_state_count // 2:
                break
            rows, reward_rows = rows[len(rows) // 2 :], reward_rows[len(rows) // 2 :]
        self.descriptors = np.pad(descriptors[:, first_items], ((0, 0), (1, 0)))
        self.state_count = len(first_items) + 1
        self.state_ids = {self.descriptors[:, s].tobytes(): s for s in range(1, self.state_count)}
        after = np.searchsorted(context_rows, rows)
        states, is_last = ids[after - 1] + 1, table.symbols[rows, TERMINATION] == TERMINATED
        next_states = np.where(is_last, TERMINAL_STATE, ids[after] + 1)
        pairs = states * self.action_count + table.action_indices[rows]
        rewards = (table.rewards[reward_rows] - self.scale.offset) / self.scale.unit
        rewards = np.clip(rewards, -MAX_SCALED_REWARD, MAX_SCALED_REWARD) * (reward_rows >= 0)
        goals = np.flatnonzero(is_last & (rewards > 0) & (delay == 0))
        durations = table.episode_steps[rows[goals]]
        self.duration_slope = fit_duration_slope(pairs[goals], durations, rewards[goals])
        rewards += self.duration_slope
        rewards[goals] -= self.duration_slope * durations
        pair_count = self.state_count * self.action_count
        self.statistics = np.zeros((4, pair_count))
        for statistic, power in ((COUNT, 0), (REWARD_SUM, 1), (REWARD_SQUARES, 2)):
            self.statistics[statistic] = np.bincount(pairs, rewards**power, pair_count)
        mask_ids, visited = np.zeros(self.state_count, np.int64), np.unique(states)
        mask_ids[states] = table.mask_ids[rows]
        penalties = self.statistics[MASK_PENALTY].reshape(-1, self.action_count)
        penalties[visited] = np.where(table.decode_masks(mask_ids[visited]), 0.0, -np.inf)
        first_items, ids = factorize_tuples(np.stack([pairs, next_states]))
        self.edges = np.stack([pairs[first_items], next_states[first_items], np.bincount(ids)], 1)
        self.edge_ids = {(pair, s): i for i, (pair, s, _) in enumerate(self.edges.tolist())}
        self.edge_count = len(self.edges)
        initial_states = states[table.episode_steps[rows] == 1]
        self.initial_counts = np.bincount(initial_states, minlength=self.state_count).astype(float)
        return Trajectory(rows, pairs, rewards, next_states)

    def _fit_additive_rewards(self) -> Floats:
        codes, pairs = self.table.actions.candidate_codes, np.flatnonzero(self.statistics[COUNT])
        if codes.shape[1] == 1:
            return np.zeros(self.action_count)
        counts, sums = self.statistics[:REWARD_SQUARES, pairs]
        return fit_additive_effects(
            codes, pairs % self.action_count, sums / counts, counts / (counts + 1)
        )


class ParentPairs(HierarchyModel):
    """One tree with a leaf for each pair of the coarser states of ``problem``."""

    def __init__(self, problem: ContextProblem) -> None:
        self.problem, self.leaf_count = problem, len(problem.parent_ids) * problem.action_count

    @override
    def get_hierarchy(self) -> Hierarchy:
        count, parent_states = self.problem.action_count, self.problem.parent_states
        assert parent_states is not None
        nodes = 1 + (parent_states[:, None] * count + np.arange(count)).reshape(-1, 1)
        nodes *= nodes <= self.leaf_count
        return Hierarchy(nodes.astype(np.int32), np.zeros(self.leaf_count + 1, np.int32), True)


class PairForest(HierarchyModel):
    """Random regression trees over the state-action pairs of ``problem``."""

    def __init__(self, problem: ContextProblem, targets: Floats, rng: np.random.Generator) -> None:
        self.problem = problem
        pairs = np.flatnonzero(problem.statistics[COUNT])
        max_count = MAX_FOREST_ENTRIES // (len(problem.descriptors) + 2)
        if len(pairs) > max_count:
            pairs = rng.choice(pairs, max_count, replace=False)
        inputs, counts = problem.compute_pair_features(pairs), problem.statistics[COUNT, pairs]
        weights = counts / (counts + 1)
        self.trees = grow_forest(inputs, targets[pairs], weights, FOREST_TREE_COUNT, rng)
        self.parents = find_parents(self.trees)
        self.pair_nodes = np.zeros((0, FOREST_TREE_COUNT), np.int32)
        self.pair_count = 0

    @override
    def get_hierarchy(self) -> Hierarchy:
        pair_count = self.problem.state_count * self.problem.action_count
        if pair_count > self.pair_count:
            if pair_count > len(self.pair_nodes):
                self.pair_nodes = np.resize(self.pair_nodes, (2 * pair_count, FOREST_TREE_COUNT))
            inputs = self.problem.compute_pair_features(np.arange(self.pair_count, pair_count))
            roots = np.tile(np.arange(FOREST_TREE_COUNT), (inputs.shape[1], 1))
            self.pair_nodes[self.pair_count : pair_count] = route_items(self.trees, inputs, roots)
            self.pair_count = pair_count
        return Hierarchy(self.pair_nodes[:pair_count], self.parents)
