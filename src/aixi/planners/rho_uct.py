"""ρUCT (Veness et al. 2011): Monte-Carlo tree search over histories, under any model ρ.

The search is written once, against ``aixi.core.simulator.Simulator``. Any ``Model`` is searched as
plain Python. A model offers its compiled form with one more method::

    def simulator(self, depth: int) -> Simulator: ...

It returns a module-level ``NamedTuple`` of arrays and numbers, positioned at the model's current
history, whose methods ``step``, ``allows`` and ``rewind`` Numba can compile without allocating.
They keep mutable state in scratch arrays of the tuple, with capacity for ``depth`` steps, and leave
the model unchanged.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from aixi.core.arrays import Bools, Floats, Ints
from aixi.core.discounts import Discount
from aixi.core.errors import InputError, InputTypeError, validate_finite_float, validate_integer
from aixi.core.model import Model
from aixi.core.planner import Plan, validate_mask
from aixi.core.simulator import ModelSimulator, Simulator
from aixi.jit.decorators import inline, kernel
from aixi.jit.generators import get_generator_handle, open_generator

MAX_SIMULATIONS = 10_000_000
MAX_DEPTH = 100_000
STEPS_PER_CALL = 4000
"""SIGINT is handled between compiled calls."""

_SQRT_LOGS = np.sqrt([math.log(max(visits, 1)) for visits in range(512)])

ROOT = NONE = 0
NODE = np.dtype(
    [(name, np.int32) for name in ("visits", "edge", "parent", "first_action", "considered")]
    + [("key", np.int64)],
    align=True,
)
EDGE = np.dtype(
    [("total", np.float64)] + [(name, np.int32) for name in ("visits", "action", "sibling")],
    align=True,
)


class Branch(NamedTuple):
    """An action that was tried at a node, and the node for each percept key that followed it."""

    visits: int
    value: float
    children: dict[int, int]


class SearchTree(NamedTuple):
    """Decision nodes (histories) and their edges (actions). Node 0 is the root; edge 0 is none.

    A node holds the first of its edges, each edge the next as ``sibling``; a node is found in the
    hash table ``slots`` by its ``parent`` edge and its percept's ``key``.
    """

    nodes: np.ndarray
    edges: np.ndarray
    slots: Ints
    sizes: Ints
    """The numbers of nodes and of edges in use."""
    reward_range: Floats

    def branches(self, node: int = ROOT) -> dict[int, Branch]:
        """The actions tried at a node. Values are discounted as seen from the root."""
        branches = {}
        edge = int(self.nodes["edge"][node])
        while edge != NONE:
            total, visits, action, sibling = self.edges[edge].item()
            children = np.flatnonzero(self.nodes["parent"] == edge)
            keys = self.nodes["key"][children].tolist()
            branches[action] = Branch(
                visits, total / visits, dict(zip(keys, children.tolist(), strict=True))
            )
            edge = sibling
        return branches


class _Search(NamedTuple):
    """The constants of a search, buffers for the path of one simulation, and the result."""

    legal: Bools
    weights: Floats
    remaining_weights: Floats
    exploration: float
    path: np.ndarray
    prefix_returns: Floats
    values: Floats


@dataclass(frozen=True)
class RhoUCT:
    """The Monte-Carlo tree search planner ρUCT, for any model and discount.

    Q(h, a) ≈ the mean return of the simulations through ha, each of which picks

        argmaxₐ Q(h, a) / (m·(β − α)) + C·√(ln T(h) / T(ha))

    inside the tree, adds one node, and continues with uniformly random actions. T counts visits, m
    is the remaining discount weight, C is ``exploration``, and [α, β] spans ``reward_range``
    and the rewards sampled in the search.
    """

    discount: Discount
    simulations: int = 500
    exploration: float = math.sqrt(2)
    reward_range: tuple[float, float] | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.discount, Discount):
            raise InputTypeError(
                f"discount must be a Discount such as Horizon(5), got {self.discount!r}"
            )
        validate_integer("the horizon", self.discount.get_depth(), maximum=MAX_DEPTH)
        validate_integer("the number of simulations", self.simulations, maximum=MAX_SIMULATIONS)
        if validate_finite_float("the exploration constant", self.exploration) < 0:
            raise InputError(f"the exploration constant must not be negative: {self.exploration}")

    def plan(self, model: Model, legal: Bools, rng: np.random.Generator, cycle: int = 0) -> Plan:
        """Estimate Q for each legal action. ``Plan.tree`` is the ``SearchTree``.

        Args:
            model: The environment model ρ, which is left unchanged.
            legal: The mask for the first action, shape [action_count].
            rng: The source of randomness for the simulations.
            cycle: The current cycle, which selects the discount weights.
        """
        legal = validate_mask(legal)
        weights = self.discount.weights(cycle)
        horizon = len(weights)
        search = _Search(
            legal.copy(),
            weights,
            np.empty(horizon),
            float(self.exploration),
            np.empty(horizon, np.uint32),
            np.empty(horizon),
            np.empty(len(legal)),
        )
        tree = self._allocate_tree()
        make_simulator = getattr(type(model), "simulator", None)
        simulate: Callable[..., None]
        if make_simulator is None:
            simulator, simulate, generator = ModelSimulator(model), _run_simulations, rng
        else:
            simulator, simulate = make_simulator(model, horizon), _run_simulations_compiled
            generator = get_generator_handle(rng)

        batch_size = max(STEPS_PER_CALL // horizon, 1)
        try:
            for completed in range(0, self.simulations, batch_size):
                count = min(batch_size, self.simulations - completed)
                simulate(simulator, tree, search, count, generator)
        except BaseException:
            simulator.rewind()
            raise
        return Plan(search.values, tree)

    def _allocate_tree(self) -> SearchTree:
        capacity = int(self.simulations) + 1  # A simulation adds at most one node and one edge.
        return SearchTree(
            np.zeros(capacity, NODE),
            np.zeros(capacity, EDGE),
            np.zeros(2 << capacity.bit_length(), np.int32),
            np.array((1, 1), np.int64),
            np.array(self.reward_range or (np.inf, -np.inf), float),
        )


@inline
def _run_simulations(
    simulator: Simulator, tree: SearchTree, search: _Search, count: int, rng: np.random.Generator
) -> None:
    horizon = len(search.weights)
    if tree.nodes[ROOT]["visits"] == 0:
        _sum_remaining_weights(search)
    for _ in range(count):
        node, is_in_tree, length, total_return = ROOT, True, 0, 0.0
        for depth in range(horizon):
            edge = _select_edge(simulator, tree, search, node, depth, rng) if is_in_tree else NONE
            if edge == NONE:
                action = _sample_legal_action(simulator, len(search.legal), rng)
            else:
                action = int(tree.edges[edge]["action"])
                search.path[length], search.prefix_returns[length] = edge, total_return
                length += 1
            is_last = depth == horizon - 1
            key, reward, terminated = simulator.step(action, is_last, rng)
            total_return += search.weights[depth] * reward
            _extend_range(tree.reward_range, reward)
            if terminated:
                _extend_range(tree.reward_range, 0.0)
            if terminated or is_last:
                break
            is_in_tree = edge != NONE
            if is_in_tree:
                node = _visit_child(tree, edge, key)
                is_in_tree = tree.nodes[node]["visits"] > 1
        simulator.rewind()
        _back_up(tree, search, length, total_return)
    _write_root_values(tree, search.values)


@kernel
def _run_simulations_compiled(
    simulator: Simulator, tree: SearchTree, search: _Search, count: int, generator_handle: Any
) -> None:
    _run_simulations(simulator, tree, search, count, open_generator(generator_handle))


@inline
def _sum_remaining_weights(search: _Search) -> None:
    total = 0.0
    for depth in range(len(search.weights) - 1, -1, -1):
        total += search.weights[depth]
        search.remaining_weights[depth] = total


@inline
def _write_root_values(tree: SearchTree, values: Floats) -> None:
    for action in range(len(values)):
        values[action] = -math.inf
    edge = int(tree.nodes[ROOT]["edge"])
    while edge != NONE:
        record = tree.edges[edge]
        values[record["action"]] = record["total"] / record["visits"]
        edge = int(record["sibling"])


@inline
def _select_edge(
    simulator: Simulator,
    tree: SearchTree,
    search: _Search,
    node: int,
    depth: int,
    rng: np.random.Generator,
) -> int:
    """The edge of an untried action while there is one, then that of the highest upper bound."""
    record, action_count = tree.nodes[node], len(search.legal)
    if record["considered"] == 0:
        record["first_action"] = int(rng.random() * action_count)
    while record["considered"] < action_count:
        action = record["first_action"] + record["considered"]
        action -= action_count if action >= action_count else 0
        record["considered"] += 1
        if search.legal[action] if depth == 0 else simulator.allows(action):
            new_edge = int(tree.sizes[1])
            tree.sizes[1] += 1
            tree.edges[new_edge]["action"], tree.edges[new_edge]["sibling"] = action, record["edge"]
            record["edge"] = new_edge
            return new_edge
    spread = tree.reward_range[1] - tree.reward_range[0]
    scale = search.remaining_weights[depth] * (spread if spread > 0 else 1.0)
    visits = record["visits"]
    is_tabulated = visits < len(_SQRT_LOGS)
    sqrt_log = _SQRT_LOGS[np.uint32(visits)] if is_tabulated else math.sqrt(math.log(visits))
    bonus = search.exploration * scale * sqrt_log
    best, best_bound, edge = NONE, -math.inf, int(record["edge"])
    while edge != NONE:
        candidate = tree.edges[np.uint32(edge)]
        bound = (candidate["total"] + bonus * math.sqrt(candidate["visits"])) / candidate["visits"]
        if bound > best_bound and (depth == 0 or simulator.allows(candidate["action"])):
            best, best_bound = edge, bound
        edge = int(candidate["sibling"])
    return best


@inline
def _visit_child(tree: SearchTree, edge: int, key: int) -> int:
    """Visit the node that this percept leads to, adding it if it is new."""
    slot_mask = len(tree.slots) - 1
    slot = (edge * 40_503 + key % 1_000_000_007 * 9_973) & slot_mask
    node = int(tree.slots[slot])
    while node != NONE and (tree.nodes[node]["parent"] != edge or tree.nodes[node]["key"] != key):
        slot = (slot + 1) & slot_mask
        node = int(tree.slots[slot])
    if node == NONE:
        node = int(tree.sizes[0])
        tree.sizes[0] += 1
        tree.slots[slot], tree.nodes[node]["parent"], tree.nodes[node]["key"] = node, edge, key
    tree.nodes[node]["visits"] += 1
    return node


@inline
def _sample_legal_action(simulator: Simulator, action_count: int, rng: np.random.Generator) -> int:
    while True:
        action = int(rng.random() * action_count)
        if simulator.allows(action):
            return action


@inline
def _back_up(tree: SearchTree, search: _Search, length: int, total_return: float) -> None:
    tree.nodes[ROOT]["visits"] += 1
    for depth in range(length):
        edge = tree.edges[search.path[depth]]
        edge["visits"] += 1
        edge["total"] += total_return - search.prefix_returns[depth]


@inline
def _extend_range(reward_range: Floats, reward: float) -> None:
    if reward < reward_range[0]:
        reward_range[0] = reward
    if reward > reward_range[1]:
        reward_range[1] = reward
