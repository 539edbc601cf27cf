"""Factored action-conditional context tree weighting (Veness et al. 2011)."""

import math
from typing import Any, NamedTuple, override

import numpy as np

from aixi.core.arrays import Ints
from aixi.core.errors import ImpossiblePerceptError, InputError, validate_integer
from aixi.core.model import Model, Percept
from aixi.models.ctw.bit_rows import pack_row, unpack_row
from aixi.models.ctw.percept_code import PerceptCode
from aixi.models.ctw.simulator import LEAF, CTWSimulator, draw_percept
from aixi.models.ctw.trees import ALL_TREES, GROW, NODE, PREDICT, UPDATE, Trees, visit_trees

MAX_DEPTH = 2048
MAX_MEMORY = 65_536
DEFAULT_MEMORY = 512
MAX_LISTED_PERCEPTS = 4096
MAX_SIMULATED_BITS = 2**22
MEGABYTE = 2**20


class _UndoRecord(NamedTuple):
    """The state that one update overwrote."""

    history: int
    log_probability: float
    sizes: Ints
    touched: Ints
    nodes: np.ndarray


class FactoredCTW(Model):
    """ξ(percept | history, action) = Πᵢ Pwⁱ(bit i | the percept's earlier bits, action, history).

    Tree i mixes all suffix trees of depth at most ``depth`` + i, each S with prior 2^−Γ(S). The
    history begins as zeros. Once the trees fill ``memory`` megabytes they gain no more contexts,
    and the existing ones continue to be updated.
    """

    def __init__(
        self, code: PerceptCode, actions: int, depth: int, memory: int = DEFAULT_MEMORY
    ) -> None:
        self.code = code
        self.actions = validate_integer("the number of actions", actions)
        self.depth = validate_integer("the depth", depth, minimum=0, maximum=MAX_DEPTH)
        self.memory = validate_integer("the memory in megabytes", memory, maximum=MAX_MEMORY)
        self.learning = True
        self.full = False
        self.log_probability = 0.0
        """ln ξ of the percepts learned so far."""
        self._action_bits = (self.actions - 1).bit_length()
        self._words = (code.bits + max(self.depth, self._action_bits)) // 64 + 1
        self._history = 0
        self._sizes = np.array([code.bits, 0])
        self._trees = Trees(
            np.zeros(2 * code.bits + 1, NODE),
            np.zeros((1, self._words), np.uint64),
            code.build_layout(),
            code.bits + self.depth,
        )
        self._undo_stack: list[_UndoRecord] = []

    @property
    def node_count(self) -> int:
        return int(self._sizes[0]) - self.code.bits

    @property
    def bytes_used(self) -> int:
        return int(self._trees.nodes.nbytes + self._trees.rows.nbytes)

    @override
    def distribution(self, action: int) -> dict[Percept, float]:
        count = math.prod(self.code.sizes)
        validate_integer("the number of percepts to list", count, maximum=MAX_LISTED_PERCEPTS)
        return {
            percept: self.probability(action, percept) for percept in self.code.iterate_percepts()
        }

    @override
    def probability(self, action: int, percept: Percept) -> float:
        if not self.code.can_encode(percept):
            return 0.0
        history = self._append_cycle(action, self.code.encode_percept(percept))
        return math.exp(self._visit_trees(history, PREDICT)[0])

    @override
    def sample(self, action: int, rng: np.random.Generator) -> Percept:
        simulator = self.simulator(1)
        draw_percept(simulator, self._validate_action(action), rng)
        return self.code.decode_percept(unpack_row(simulator.row))

    @override
    def update(self, action: int, percept: Percept) -> None:
        if not self.code.can_encode(percept):
            raise ImpossiblePerceptError(f"{percept} is outside the model's code for percepts")
        history = self._append_cycle(action, self.code.encode_percept(percept))
        sizes = self._sizes.copy()
        if self.learning:
            self.full = not self._reserve_capacity()
            mode = UPDATE if self.full else GROW
            log_likelihood, touched, nodes = self._visit_trees(history, mode)
        else:
            log_likelihood, touched, nodes = 0.0, sizes[:0], np.empty(0, NODE)
        record = _UndoRecord(self._history, self.log_probability, sizes, touched, nodes)
        self._undo_stack.append(record)
        self._history = history
        self.log_probability += log_likelihood

    @override
    def undo(self) -> None:
        if not self._undo_stack:
            raise InputError("there is no update to undo")
        self._history, self.log_probability, self._sizes, touched, nodes = self._undo_stack.pop()
        self._trees.nodes[touched] = nodes

    @override
    def start(self, observation: int) -> float:
        """Append the initial observation to the context as a cycle, without predicting it."""
        self._history = self._append_cycle(0, self.code.encode_observation(observation))
        return 1.0

    @override
    def commit(self) -> None:
        self._undo_stack.clear()

    @override
    def freeze(self) -> None:
        self.learning = False

    def simulator(self, depth: int) -> CTWSimulator:
        leaves = depth * self.code.bits
        if not 0 <= leaves <= MAX_SIMULATED_BITS:
            name = "the horizon times the bits of a percept"
            validate_integer(name, leaves, 0, MAX_SIMULATED_BITS)
        return CTWSimulator(
            self._trees,
            pack_row(self._history, self._words),
            self.code.rewards,
            self._action_bits,
            self.code.widths[1],
            self.code.observation_bits,
            self.learning,
            np.empty(self._words, np.uint64),
            np.zeros(max(4 << leaves.bit_length(), 512), LEAF),
            np.zeros(1, np.uint64),
        )

    def _validate_action(self, action: int) -> int:
        if not 0 <= action < self.actions:
            raise InputError(f"the action {action} is not one of the model's {self.actions}")
        return int(action)

    def _append_cycle(self, action: int, code: int) -> int:
        """The history with one more cycle, cut to the bits that a context can reach."""
        context = self._history << self._action_bits | self._validate_action(action)
        return (context << self.code.bits | int(code)) & ((1 << self._trees.end) - 1)

    def _visit_trees(self, history: int, mode: int) -> tuple[float, Ints, np.ndarray]:
        max_path_length = min(self._trees.end, int(self._sizes[1])) + 4
        capacity = self.code.bits * max_path_length
        touched, journal = np.empty(capacity, np.int64), np.empty(capacity, NODE)
        row = pack_row(history, self._words)
        log_probability, count = visit_trees(
            self._trees, row, mode, self._sizes, touched, journal, ALL_TREES
        )
        return log_probability, touched[:count], journal[:count]

    def _reserve_capacity(self) -> bool:
        """Reserve capacity for one cycle and a spare node. Return False if over ``memory``."""
        node_count, row_count = self._sizes.tolist()
        for field, required in ("nodes", node_count + self.code.bits + 1), ("rows", row_count + 1):
            old = getattr(self._trees, field)
            if required > len(old):
                available_count = (self.memory * MEGABYTE - self.bytes_used) // old.strides[0]
                if required > len(old) + available_count:
                    return False
                length = min(required + required // 4 + 16, len(old) + available_count)
                grown: Any = np.zeros((length, *old.shape[1:]), old.dtype)
                grown[: len(old)] = old
                self._trees = self._trees._replace(**{field: grown})
        return True
