"""Exact planning: the maximum over actions and the mean over percepts, in chronological order."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from aixi.core.arrays import Bools, Floats, Ints
from aixi.core.discounts import Discount
from aixi.core.errors import InputError, InputTypeError, LimitError, validate_integer
from aixi.core.model import Model, Percept
from aixi.core.planner import Plan, validate_mask
from aixi.inference.belief import Rules
from aixi.planners.expectimax.backward_induction import (
    NO_CHILD,
    compute_action_values,
    run_backward_induction,
)
from aixi.planners.expectimax.belief_graph import build_belief_graph
from aixi.planners.expectimax.search_graph import Graph, Utility, build_search_graph
from aixi.planners.expectimax.search_size import make_search_limit_error

MAX_BRANCHES = 2_000_000
MAX_DEPTH = 100_000
BACKUPS_PER_BRANCH = 100
"""The approximate cost of expanding a branch relative to one backup of it."""


@dataclass(frozen=True)
class Expectimax:
    """The exact planner, for any model and discount.

    Q(h, a) = Σₓ ρ(x | h, a)·[γₖ·u(x) + maxₐ′ Q(hax, a′)], to the discount's depth.

    The utility u is the reward unless ``utility`` replaces it. The missing mass of a semimeasure
    has value 0. Histories with equal ``Model.key()`` share a node. ``Plan.tree`` is a ``Node``.
    A ``budget`` reduces the depth so that the graph has about that many branches.

    The built-in models' keys treat probabilities that agree to 12 decimals as equal; a
    ``TabularModel`` uses a 64-bit hash of 10 decimals. A search that is heuristically estimated to
    exceed ``max_branches`` raises ``LimitError`` early.
    """

    discount: Discount
    utility: Utility | None = None
    max_branches: int = MAX_BRANCHES
    budget: int | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.discount, Discount):
            raise InputTypeError(
                f"discount must be a Discount such as Horizon(5), got {self.discount!r}"
            )
        validate_integer("max_branches", self.max_branches)
        if self.budget is not None:
            validate_integer("the budget", self.budget, maximum=self.max_branches // 2)

    def plan(
        self, model: Model, legal: Bools, rng: np.random.Generator | None = None, cycle: int = 0
    ) -> Plan:
        """Compute Q for each action at the model's current history, which is left unchanged.

        Args:
            model: The environment model ρ.
            legal: The mask for the first action, shape [action_count].
            rng: Unused; the search is deterministic.
            cycle: The current cycle, which selects the discount weights.

        Raises:
            LimitError: If the search exceeds ``max_branches`` or ``MAX_DEPTH``.
            InputError: If a reward or utility is not finite.
        """
        legal = validate_mask(legal)
        depth = self.discount.get_depth(cycle)
        if depth > MAX_DEPTH:
            raise LimitError(f"the look-ahead is {depth:,}; the limit is {MAX_DEPTH:,}")
        rules = getattr(model, "rules", None)
        if isinstance(rules, Rules) and self.utility is None and self.budget is None:
            graph = build_belief_graph(rules, model.belief, legal, depth, self.max_branches)  # type: ignore[attr-defined]
        else:
            graph = build_search_graph(
                model, legal, depth, self.utility, self.max_branches, self.budget
            )
        root = _evaluate_root(graph, self.discount.weights(cycle)[: graph.depth], self.max_branches)
        values, all_finite = root.compute_values()
        if not all_finite:
            raise InputError(f"{type(model).__name__} gives a reward or utility that is not finite")
        return Plan(values, root)


class _Search(NamedTuple):
    graph: Graph
    weights: Floats
    max_branches: int
    state_values: Floats
    offsets: Ints


def _evaluate_root(graph: Graph, weights: Floats, max_branches: int) -> Node:
    max_backups = max_branches * BACKUPS_PER_BRANCH
    state_values, offsets, backup_count = run_backward_induction(graph.links, weights, max_backups)
    if backup_count > max_backups:
        raise make_search_limit_error(len(weights), f"about {backup_count:,} backups", max_backups)
    return Node(_Search(graph, weights, max_branches, state_values, offsets), 0, 0)


class Branch(NamedTuple):
    percept: Percept
    probability: float
    node: Node | None
    """None where the episode or the look-ahead ends."""


@dataclass(frozen=True)
class Node:
    """A history in the search tree. Nodes with the same ``index`` share one model state."""

    _search: _Search
    index: int
    depth: int

    def __repr__(self) -> str:
        return f"Node(index={self.index}, depth={self.depth}, values={self.values})"

    @property
    def size(self) -> int:
        """The number of distinct model states in the whole search."""
        return len(self._search.graph.links[0]) - 1

    @property
    def horizon(self) -> int:
        """The remaining search depth, in cycles."""
        return len(self._search.weights) - self.depth

    def truncate_horizon(self, cycles: int) -> Node:
        """Return the root of the same graph, evaluated over only its first ``cycles`` cycles."""
        search = self._search
        return _evaluate_root(search.graph, search.weights[:cycles], search.max_branches)

    @property
    def values(self) -> Floats:
        """Q of each action, weighted as seen from the root; −∞ for an illegal one."""
        return self.compute_values()[0]

    def compute_values(self) -> tuple[Floats, bool]:
        """``values``, and whether those of the legal actions are all finite."""
        graph, weights, _, state_values, offsets = self._search
        weight, next_offset = weights[self.depth], offsets[self.depth + 1]
        return compute_action_values(
            graph.links, self.index, weight, state_values, next_offset, graph.action_count
        )

    def branches(self, action: int) -> list[Branch]:
        """Return each percept that can follow ``action``, with its probability and child node."""
        links, _, _, percepts, percept_indices = self._search.graph
        first_choice, actions, first_branch, children, probabilities, _ = links
        branches = []
        for choice in range(first_choice[self.index], first_choice[self.index + 1]):
            if actions[choice] == action:
                for branch in range(first_branch[choice], first_branch[choice + 1]):
                    percept, child = percepts[percept_indices[branch]], int(children[branch])
                    is_leaf = child == NO_CHILD or self.horizon == 1
                    node = None if is_leaf else Node(self._search, child, self.depth + 1)
                    branches.append(Branch(percept, float(probabilities[branch]), node))
        return branches
