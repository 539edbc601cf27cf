"""The graph of a model's reachable histories, merged where ``Model.key()`` is equal."""

import math
from collections.abc import Hashable, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from aixi.core.arrays import Bools, Ints
from aixi.core.errors import InputTypeError
from aixi.core.model import Model, Percept, get_validated_distribution, list_legal_actions
from aixi.planners.expectimax import search_size
from aixi.planners.expectimax.backward_induction import NO_CHILD, Links

SIZE_CHECK_FRACTION = 1e-3
"""Size estimation starts at this fraction of ``max_branches``."""
ESTIMATE_MARGIN = 10
"""A search that shares nodes fails early only if its estimate is this multiple of the limit."""


class Utility(Protocol):
    def __call__(self, model: Model, action: int, percept: Percept, probability: float, /) -> float:
        """Return the utility of ``percept``, which has ``probability`` before ``model`` updates."""
        ...


class Graph(NamedTuple):
    """Nodes in breadth-first order. A node is expanded once, at whatever depths it recurs."""

    links: Links
    action_count: int
    depth: int
    """The cycles that the graph covers: fewer than requested if the budget was exhausted."""
    percepts: Sequence[Percept]
    percept_indices: Ints
    """For each branch, its index in ``percepts``."""


def build_search_graph(
    model: Model,
    legal: Bools,
    depth: int,
    utility: Utility | None,
    max_branches: int,
    budget: int | None,
) -> Graph:
    """Expand ``model`` breadth-first with ``update`` and ``undo``, and restore its state.

    Args:
        model: The environment model, at the root history.
        legal: The mask for the first action, shape [action_count].
        depth: The search depth in cycles.
        utility: Replaces the reward, if given.
        max_branches: The limit on branches.
        budget: If given, ``depth`` is reduced to yield about this many branches.

    Raises:
        LimitError: If the branch count or its estimate exceeds ``max_branches``.
    """
    builder = _GraphBuilder(len(legal), depth, utility, max_branches, budget)
    try:
        builder.expand_levels(model, legal.nonzero()[0].tolist())
    finally:
        for _ in builder.path:
            model.undo()
    links = (
        np.array(builder.first_choice, np.int64),
        np.array(builder.actions, np.int64),
        np.array(builder.first_branch, np.int64),
        np.array(builder.children, np.int64),
        np.array(builder.probabilities, float),
        np.array(builder.utilities, float),
    )
    percepts = builder.percepts
    return Graph(links, len(legal), builder.depth, percepts, np.arange(len(percepts)))


class _GraphBuilder:
    def __init__(
        self,
        action_count: int,
        depth: int,
        utility: Utility | None,
        max_branches: int,
        budget: int | None,
    ) -> None:
        self.action_count = action_count
        self.first_choice = [0]
        self.actions: list[int] = []
        self.first_branch = [0]
        self.percepts: list[Percept] = []
        self.probabilities: list[float] = []
        self.utilities: list[float] = []
        self.children: list[int] = []
        self.depth = depth
        self._utility, self._max_branches, self._budget = utility, max_branches, budget
        self._parent_edges = [(0, 0, Percept(0, 0.0))]  # (parent, action, percept) per node.
        self._node_by_key: dict[Hashable, int] = {}
        self.path: list[int] = []  # The nodes whose updates are applied to the model.
        self._levels: list[search_size.LevelStatistics] = []

    def expand_levels(self, model: Model, root_actions: list[int]) -> None:
        key = model.key()
        if not isinstance(key, Hashable):
            raise InputTypeError(f"key() must be hashable, such as a tuple, not {key!r:.60}")
        if key is not None and root_actions == list(list_legal_actions(model, self.action_count)):
            self._node_by_key[key] = 0
        limit, nodes = self._max_branches, range(0)
        next_size_check = limit if self._budget else limit * SIZE_CHECK_FRACTION
        for level in range(self.depth):
            previous, nodes = nodes, range(nodes.stop, len(self._parent_edges))
            if level and self._budget:
                self._fit_budget(self._budget, level, len(nodes), len(previous))
            if not nodes or level == self.depth:
                break
            first_level_branch = len(self.children)
            self._levels.append(search_size.LevelStatistics(nodes))
            for node in nodes:
                self._move_to_node(model, node, level)
                actions = list_legal_actions(model, self.action_count) if node else root_actions
                self._expand_node(model, node, actions, level + 1 < self.depth)
                branch_count = len(self.children)
                self._levels[-1].branches = branch_count - first_level_branch
                if branch_count > next_size_check:
                    self._check_size(model, len(root_actions))
                    next_size_check = min(branch_count * (1.05 if self._node_by_key else 10), limit)
            if level + 1 == self.depth:
                break

    def _fit_budget(self, budget: int, level: int, nodes: int, parents: int) -> None:
        """End at the level that passes half of the budget, or before it if it would double it."""
        level_branches = self._levels[-1].branches * nodes / parents
        if len(self.children) + level_branches > 2 * budget and nodes:
            self.depth = level
        elif len(self.children) + level_branches > budget / 2 and nodes:
            self.depth = level + 1

    def _move_to_node(self, model: Model, node: int, level: int) -> None:
        path, descent = self.path, []
        while level > len(path) or (level and path[level - 1] != node):
            descent.append(node)
            node, level = self._parent_edges[node][0], level - 1
        while len(path) > level:
            model.undo()
            del path[-1]
        for node in reversed(descent):
            _, action, percept = self._parent_edges[node]
            model.update(action, percept)
            path.append(node)

    def _expand_node(
        self, model: Model, node: int, actions: Sequence[int], is_below_horizon: bool
    ) -> None:
        utility, children, utilities = self._utility, self.children, self.utilities
        percepts, probabilities = self.percepts, self.probabilities
        for action in actions:
            for percept, probability in [*get_validated_distribution(model, action).items()]:
                if not probability:
                    continue
                percepts.append(percept)
                probabilities.append(probability)
                utilities.append(
                    utility(model, action, percept, probability) if utility else percept.reward
                )
                if is_below_horizon and not percept.terminated:
                    children.append(self._add_child(model, node, action, percept))
                else:
                    children.append(NO_CHILD)
            self.first_branch.append(len(children))
        self.actions += actions
        self.first_choice.append(len(self.actions))

    def _add_child(self, model: Model, node: int, action: int, percept: Percept) -> int:
        model.update(action, percept)
        try:
            key = model.key()
        finally:
            model.undo()
        new_node = len(self._parent_edges)
        child = new_node if key is None else self._node_by_key.setdefault(key, new_node)
        if child == new_node:
            self._parent_edges.append((node, action, percept))
        elif child != node and child in self._levels[-1].nodes:
            self._levels[-1].recapture_count += 1
        return child

    def _check_size(self, model: Model, root_actions: int) -> None:
        """Raise LimitError if the branch count or its estimate exceeds ``max_branches``."""
        limit, action_count = self._max_branches, self.action_count
        if self._node_by_key:
            log10_size, margin = self._estimate_log10_size(model), ESTIMATE_MARGIN
        else:
            self._move_to_node(model, 0, 0)
            legal_fraction = min(root_actions / len(list_legal_actions(model, action_count)), 1)
            log10_size = search_size.estimate_log10_tree_size(model, action_count, self.depth)
            log10_size, margin = log10_size + math.log10(legal_fraction), 1
        if len(self.children) > limit or log10_size > math.log10(margin * limit):
            log10_size = max(log10_size, math.log10(len(self.children)))
            size = search_size.format_branch_estimate(log10_size)
            raise search_size.make_search_limit_error(self.depth, size, limit)

    def _estimate_log10_size(self, model: Model) -> float:
        """Estimate log₁₀ of the branch count; 0 if the model's states may fit in the limit."""
        levels, expanded = self._levels, len(self.first_choice) - 1
        branching_factor = len(self.children) / expanded
        if search_size.estimate_min_state_count(levels) * branching_factor <= self._max_branches:
            return 0.0
        nodes = levels[-1].nodes
        progress = (expanded - nodes.start) / len(nodes)
        sizes = [
            *(level.branches for level in levels[:-1]),
            levels[-1].branches / progress,
        ]
        if len(sizes) < min(self.depth, 3):  # Estimate one more level to measure deceleration.
            sizes.append((len(self._parent_edges) - nodes.stop) / progress * branching_factor)
        log10_size = search_size.extrapolate_log10_size(sizes, self.depth)
        if log10_size <= math.log10(ESTIMATE_MARGIN * self._max_branches):
            return log10_size
        self._move_to_node(model, 0, 0)
        max_length = 4 * len(sizes)
        depth = search_size.sample_episode_length(model, self.action_count, self.depth, max_length)
        return search_size.extrapolate_log10_size(sizes, depth)
