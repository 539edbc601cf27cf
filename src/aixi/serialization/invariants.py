"""The invariants of saved objects that span several fields, above all those that kernels rely on.

Kernels have no bounds checks, so each index that one takes from saved state is checked here or by
its type in ``schemas.toml``. A check yields (invariant, whether it holds) and stops at the first
failure. It runs after all types have been validated, and after the checks of the objects it holds.
Objects of the layers above this package are typed ``Any``.
"""

import copy
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

lazy from aixi.core.history import History
lazy from aixi.core.pomdp import POMDP
lazy from aixi.core.spaces import Fields
lazy from aixi.inference.belief import Belief, Successors
lazy from aixi.machines import aiq_machine
lazy from aixi.models.context_mixing import state as stream_state
lazy from aixi.models.context_mixing.mixture import StreamMixture
lazy from aixi.models.ctw.model import FactoredCTW
lazy from aixi.models.ctw.percept_code import PerceptCode
lazy from aixi.models.ctw.trees import NODE
lazy from aixi.models.opponent import contexts as opponent_contexts
lazy from aixi.models.opponent.model import OpponentModel
lazy from aixi.models.tabular import TabularModel

type Invariants = Iterator[tuple[str, Any]]


def is_in_range(values: Any, start: Any, stop: Any) -> bool:
    """Whether start ≤ value < stop for all ``values``, with NumPy broadcasting."""
    is_wide = isinstance(stop, int) and stop >= 2**63
    values = np.asarray(values, object if is_wide else None)
    return bool(((start <= values) & (values < stop)).all())


def _are_offsets(offsets: Any, item_count: int) -> bool:
    """Whether ``offsets`` partitions ``item_count`` items into consecutive ranges."""
    is_sorted = (offsets[:-1] <= offsets[1:]).all()
    return bool(is_sorted and offsets[0] == 0 and offsets[-1] == item_count)


def are_equal(first: Any, second: Any, *attributes: str) -> bool:
    return all(np.array_equal(getattr(first, name), getattr(second, name)) for name in attributes)


def _have_equal_shapes(actual: Any, expected: Any) -> bool:
    arrays = {name: value for name, value in vars(expected).items() if hasattr(value, "shape")}
    return all(getattr(actual, name).shape == array.shape for name, array in arrays.items())


def check_dataclass(instance: Any) -> Invariants:
    """The constructor of a built-in dataclass raises ``InputError`` for invalid settings."""
    if type(instance).__module__.startswith("aixi."):
        yield "the constructor accepts the fields", copy.replace(instance) is not None


def check_space_fields(fields: Fields) -> Invariants:
    blocks = fields.blocks
    yield (
        "a block has one size per element",
        all(len(b.sizes) == math.prod(b.shape) for b in blocks),
    )
    yield "each member has a name, or none has", len(fields.value_names) in (0, fields.count)
    if grid := fields.grid:
        yield "each field has levels", len(grid.levels) == sum(len(b.sizes) for b in blocks)
        yield "sizes are those of the grid", fields.sizes == tuple(map(len, grid.levels))
        yield "count is that of the grid", fields.count == len(grid.codes) > 0
        yield "levels exist", is_in_range(grid.codes, 0, fields.sizes)
        return
    yield "sizes are those of the blocks", fields.sizes == tuple(*b.sizes for b in blocks)
    yield "count is the product of the sizes", fields.count == math.prod(fields.sizes)


def check_history(history: History) -> Invariants:
    flags, action_count = np.array(history._flags, int), history.action_fields.count
    yield (
        "columns have one length",
        {len(history._actions), len(history._observations), len(flags)} == {len(history)},
    )
    yield (
        "each episode has an initial observation",
        len(history._initial_observations) == (flags & 4 > 0).sum(),
    )
    yield (
        "actions are in their space",
        is_in_range(history._actions, 0, history.action_fields.index_limit),
    )
    for observations in (history._observations, history._initial_observations):
        count = history.observation_fields.count
        yield "observations are in their space", is_in_range(observations, 0, count)
    yield (
        "masks have one flag per action",
        all(len(mask) == action_count for mask in history._masks),
    )
    yield "mask indices exist", is_in_range(history._mask_indices, -1, len(history._masks))


def check_agent(agent: Any) -> Invariants:
    if hasattr(agent, "_all_actions"):  # A user's agent need not call the constructor.
        yield "masks have one flag per action", len(agent._legal) == agent.actions.count
        yield "the chosen action exists", (agent._choice or 0) < agent.actions.index_limit
        yield "masks allow an action", agent._all_actions.all() and agent._legal.any()


def check_q_lambda(agent: Any) -> Invariants:
    count = agent.actions.count
    yield "valued actions exist", all(max(row, default=0) < count for row in agent.values.values())
    yield "traced pairs have values", all(a in agent.values.get(o, ()) for o, a in agent._traces)
    yield (
        "masks have one bit per action",
        all(len(m) == -(-count // 8) for m in agent._packed_masks.values()),
    )


def check_model_agent(agent: Any) -> Invariants:
    yield "planner has a plan method", callable(getattr(agent.planner, "plan", None))
    if type(agent.model).__module__.startswith("aixi.") and hasattr(agent.model, "pomdp"):
        pomdp = agent.model.pomdp
        yield "model has the agent's actions", pomdp.action_count == agent.actions.count
        is_built_in = type(agent.planner).__module__.startswith("aixi.")
        for vectors in getattr(agent.planner, "policy", ()) if is_built_in else ():
            yield "α-vectors have the model's states", len(vectors.columns) >= pomdp.state_count


def check_belief(belief: Belief) -> Invariants:
    yield "weights sum to 1", abs(belief.weights.sum() - 1) < 1e-6


def check_pomdp(pomdp: POMDP) -> Invariants:
    yield "row_starts partitions the outcomes", _are_offsets(pomdp.row_starts, len(pomdp.rewards))


def check_tabular_model(model: TabularModel) -> Invariants:
    table, pomdp, rules = model.table, model.pomdp, model.rules
    state_count, action_count, percept_count = pomdp.sizes
    yield "pomdp is the table's", pomdp is table.pomdp and len(table.labels) == state_count
    yield "rules have the table's sizes", rules.sizes == pomdp.sizes
    yield (
        "rules have the table's arrays",
        all(map(np.array_equal, rules.table, pomdp.arrays, strict=True)),
    )
    yield "masks match", table.legal.shape == rules.legal.shape == (state_count, action_count)
    columns: tuple[Any, ...] = (table.percepts, rules.percepts, rules.terminal, rules.rewards)
    yield "percept tables have one length", {len(column) for column in columns} == {percept_count}
    yield "each row has an outcome", np.diff(pomdp.row_starts).all()
    yield "there is a current belief", len(model._undo_stack) > 0
    beliefs: list[Belief | Successors] = [belief for _, belief in table.openings.values()]
    for belief, cache in model._undo_stack:
        beliefs += [belief, *(successors for successors, _ in cache.values())]
    yield "believed states exist", all(is_in_range(b.states, 0, state_count) for b in beliefs)


def check_search_graph(graph: Any) -> Invariants:
    first_choice, actions, first_branch, children, _, _ = graph.links
    yield "nodes partition the choices", _are_offsets(first_choice, len(actions))
    yield "choices partition the branches", _are_offsets(first_branch, len(children))
    yield "children exist", is_in_range(children, -1, len(first_choice) - 1)


def check_search_node(node: Any) -> Invariants:
    graph, weights, _, values, offsets = node._search
    first_choice, _, first_branch, children, _, _ = graph.links
    yield "the node exists", node.index < len(first_choice) - 1 and node.depth < len(weights)
    yield "offsets are within the values", (offsets <= len(values)).all()
    nodes = np.array([node.index])
    for offset in offsets[node.depth + 1 :]:
        start, stop = first_branch[first_choice[[nodes.min(), nodes.max() + 1]]]
        nodes = children[start:stop][children[start:stop] >= 0]
        if not len(nodes):
            return
        yield "each descendant has a value", offset + nodes.min() >= 0


def check_percept_code(code: PerceptCode) -> Invariants:
    expected = PerceptCode(code.observation_sizes, code.rewards, code.terminates)
    yield "derived fields match", are_equal(code, expected, *vars(expected))


def check_ctw(model: FactoredCTW) -> Invariants:
    nodes, rows, layout, end = model._trees
    (node_count, row_count), bits = model._sizes.tolist(), model.code.bits
    yield "nodes have the node dtype", nodes.dtype == NODE
    yield "layout is the code's", np.array_equal(layout, model.code.build_layout())
    yield "end is bits + depth", end == bits + model.depth and model._history >> end == 0
    yield "action_bits fits the actions", model._action_bits == (model.actions - 1).bit_length()
    word_count = (bits + max(model.depth, model._action_bits)) // 64 + 1
    yield "rows hold a context", model._words == rows.shape[1] == word_count
    yield "sizes fit the arrays", bits <= node_count < len(nodes) and row_count <= len(rows)
    links, inner = nodes["child"][:node_count], nodes[bits:node_count]
    yield "links exist", is_in_range(links, -row_count, node_count)
    yield "witnesses exist", is_in_range(inner["witness"], 0, row_count)
    yield "counts are not negative", (inner["count"] >= 0).all()
    branches = np.concatenate([np.arange(bits), inner["branch"]])
    parents, children = (links > 0).nonzero()[0], links[links > 0]
    yield "a node has one parent", (np.bincount(children) <= 1).all() and (children >= bits).all()
    yield "branches increase", is_in_range(branches[children], branches[parents] + 1, end + 1)
    level = np.arange(bits)
    for _ in range(min(end, row_count) + 2):
        if not len(level := links[level][links[level] > 0]):
            break
    yield "no path is longer than the number of rows", len(level) == 0


def check_opponent_model(model: OpponentModel) -> Invariants:
    contexts, expected = model.contexts, OpponentModel(model.contexts.payoffs)
    move_count = max(contexts.payoffs.shape)
    yield "arrays match the payoffs", _have_equal_shapes(model, expected)
    yield "context arrays match the payoffs", _have_equal_shapes(contexts, expected.contexts)
    yield (
        "contexts are the game's",
        are_equal(contexts, expected.contexts, "specs", "_stream_target_pairs"),
    )
    yield "forecasters are the game's", are_equal(model, expected, "_forecasters")
    yield "length is within the window", 0 <= contexts._length <= opponent_contexts.WINDOW
    yield "matches are within the orders", (contexts._matches <= opponent_contexts.ORDERS[-1]).all()
    for moves in (
        contexts._history[: len(contexts._origins)],
        contexts._origins,
        contexts.predicted_moves,
    ):
        yield "moves exist", is_in_range(moves, 0, move_count)


def check_aiq(world: Any) -> Invariants:
    yield (
        "code is the program's",
        np.array_equal(world._code, aiq_machine.assemble_program(world.program)),
    )


def check_aiq_state(state: Any) -> Invariants:
    yield "memory has the machine's size", len(state.memory) == aiq_machine.OBSERVATION + 1
    yield "head is on the tape", 0 <= state.head < aiq_machine.TAPE


def check_stream_mixture(mixture: StreamMixture) -> Invariants:
    state, bucket_count = mixture._states[0], len(mixture._match_table)
    yield "states have the state dtype", mixture._states.dtype == stream_state.STATE
    yield (
        "buckets are a power of 2",
        bucket_count.bit_count() == 1 and bucket_count >= stream_state.STRIDES,
    )
    yield "the root has all symbols", (state["high"][0], state["path"][0]) == (mixture.size, 1)
    yield "stride is in range", 2 <= state["stride"] <= stream_state.STRIDES
    yield "time is the length", state["time"] == mixture.length
    yield "match states exist", is_in_range(state["match_states"], 0, stream_state.MATCH_STATES)
    yield "match lengths are not negative", (state["match_lengths"] >= 0).all()
    state["predicted_depth"] = 0  # The cached path holds indices too; the kernel recomputes it.


def check_predictor(predictor: Any) -> Invariants:
    expected = StreamMixture(predictor.alphabet)
    yield "symbols are the alphabet's", are_equal(predictor._mixture, expected, "_symbol_classes")
    indices = {symbol: index for index, symbol in enumerate(predictor.alphabet)}
    yield "indices are the alphabet's", predictor._indices == indices
    for name in (
        "successors",
        "context_features",
        "lane_indices",
        "split_offsets",
        "match_orders",
        "selector_features",
    ):
        yield (
            f"{name} is constant",
            (predictor._mixture._states[name] == expected._states[name]).all(),
        )
