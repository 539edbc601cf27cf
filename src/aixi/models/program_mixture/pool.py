"""The chronological programs that explain a history, and the search that finds more of them."""

import math

import numpy as np

from aixi.core.arrays import Floats, Ints
from aixi.core.bayes import compute_posterior_from_bits, compute_total_bits
from aixi.core.model import Percept
from aixi.core.spaces import Fields
from aixi.machines import instructions as op
from aixi.machines.enumerator import END, EXPLAINS, MAX_BOUND, NO_CUTOFF, SYMBOLS, ProgramEnumerator
from aixi.machines.machine import MAX_SEARCHED_OPERAND, Machine
from aixi.machines.program import format_program_row

MAX_CELLS = 64
MAX_HISTORY = 2**16
"""Past this many cycles, the programs found are updated but the search stops."""
BRANCH_CAPACITY_FACTOR = 8
STEP_LIMIT = 20_000_000
"""The step limit for extending the programs by one cycle."""
CONVERGENCE_CYCLES = 8
LOW_LOSS_BITS = 0.25
RESTART_MARGIN_BITS = 4


def compute_code_length(rows: Ints) -> float:
    """−log₂ Σ 2^−l(q)."""
    return compute_total_bits(rows[:, op.BITS].astype(float))


def _select_shortest(rows: Ints, count: int) -> Ints:
    return rows[rows[:, op.BITS].argsort(kind="stable")[:count]]


class ProgramPool:
    """``rows`` holds the shortest ``capacity`` programs found that explain the history, in order.

    Percepts become the machine's symbols in order of first appearance, so neither their labels
    nor the scale of rewards matters. A program has ``max_steps_per_cycle`` steps for each cycle.
    """

    def __init__(
        self, machine: Machine, actions: int, max_steps_per_cycle: int, capacity: int
    ) -> None:
        self.capacity = capacity
        self.percepts: list[Percept] = []
        self.symbols: dict[Percept, int] = {}
        self.length = 0
        self._history = np.zeros((2, 64), np.int64)  # Actions above symbols.
        self._searcher, self._stepper = (
            ProgramEnumerator(
                machine, actions, np.full(MAX_BOUND + 1, max_steps_per_cycle), MAX_CELLS, rows=64
            )
            for _ in range(2)
        )
        self._stepper.control[END] = 1
        self._cycle = np.zeros((3, 1), np.int64)
        self.rows = self.make_empty_program()[:0]
        self.bits = math.inf
        self.bound = 0
        """The length that the search has reached, in the bits that it charges."""
        self._low_loss_cycles = 0
        self._dropped_bits = math.inf

    @property
    def steps(self) -> int:
        return self._searcher.step_count

    @property
    def weights(self) -> Floats:
        return compute_posterior_from_bits(self.rows[:, op.BITS].astype(float))

    def make_empty_program(self) -> Ints:
        """Return the empty program, which is a prefix of every program."""
        return self._searcher.make_empty_program()

    def format_program(self, row: Ints) -> str:
        return format_program_row(row, self._stepper.machine, self._stepper.actions)

    def format_legend(self, observations: Fields, actions: Fields) -> str:
        """Return what each percept symbol stands for, and each action that has a name."""
        percepts = [
            f"{symbol} is observation {observations.label(observation)}, "
            f"reward {reward:g}{', the end' * terminated}"
            for symbol, (observation, reward, terminated) in enumerate(self.percepts)
        ]
        names = [f"action {index} is {name}" for index, name in enumerate(actions.value_names)]
        return "; ".join(percepts + names)

    def record_cycle(self, action: int, percept: Percept) -> None:
        symbol = self.symbols.setdefault(percept, len(self.percepts))
        if symbol == len(self.percepts):
            self.percepts.append(percept)
        self._append_cycle(action, min(symbol, MAX_SEARCHED_OPERAND))

    def start_episode(self) -> None:
        """An episode begins, and every program starts again."""
        if self.length:
            self._append_cycle(op.NEW_EPISODE, 0)

    def extend_programs(
        self, rows: Ints, action: int, symbol: int, bound: int, symbols: int = 0
    ) -> Ints:
        """Return the extensions of ``rows`` that output ``symbol`` after ``action``.

        Args:
            rows: The programs to extend, shape [program_count, row_size].
            action: The action of this cycle, or NEW_EPISODE.
            symbol: The required output, or ANY.
            bound: The maximum search cost of an extension, in bits.
            symbols: With ANY, an unread percept is one of this many known symbols, or a new one.
        """
        stepper, cycle = self._stepper, self._cycle
        cycle[0, 0], cycle[1, 0] = action, symbol
        stepper.control[SYMBOLS] = min(symbols, MAX_SEARCHED_OPERAND - 1)
        stepper.begin_pass(rows, bound)
        stepper.cutoffs[EXPLAINS, 0] = NO_CUTOFF
        max_rows = BRANCH_CAPACITY_FACTOR * max(self.capacity, len(rows))
        last_step = stepper.step_count + STEP_LIMIT
        parts, count = [], 0
        while not stepper.done and stepper.step_count < last_step:
            parts.append(stepper.resume_pass(cycle[0], cycle[1], cycle[2], last_step))
            count += len(parts[-1])
            if count > 2 * max_rows:
                parts, count = [_select_shortest(np.concatenate(parts), max_rows)], max_rows
                stepper.cutoffs[EXPLAINS, 0] = parts[0][-1, op.BITS] - 1
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def select_shortest(self, rows: Ints) -> Ints:
        return _select_shortest(rows, self.capacity)

    def has_converged(self) -> bool:
        """Whether further search is unlikely to change what is predicted.

        That is so once no program unseen can be shorter than the best one, or once the pool has
        been predicting well for a while and the search has finished that program's length.
        """
        if not len(self.rows) or not self._searcher.done or self._needs_search_restart():
            return False
        bits, charge = self.rows[0, [op.BITS, op.CHARGE]].tolist()
        return bool(
            self._searcher.bound
            >= (charge if self._low_loss_cycles >= CONVERGENCE_CYCLES else bits)
        )

    def resume_search(self, steps: int, max_bits: int, min_bits: int = 0) -> None:
        """Resume the enumeration, raising the bound by 1 bit each pass, until it converges."""
        searcher, last_step = self._searcher, self.steps + steps
        searcher.control[END] = self.length
        actions, symbols = self._history
        if self._needs_search_restart():
            self._begin_pass(1)
        while searcher.step_count < last_step and self.length <= MAX_HISTORY:
            if searcher.done:
                if searcher.bound >= max_bits or (
                    searcher.bound >= min_bits and self.has_converged()
                ):
                    return
                self._begin_pass(searcher.bound + 1)
            is_full = len(self.rows) == self.capacity
            searcher.cutoffs[EXPLAINS, 0] = self.rows[-1, op.BITS] - 1 if is_full else NO_CUTOFF
            found = searcher.resume_pass(actions, symbols, symbols, last_step)
            if len(found):
                first_cell = searcher.machine.state_size
                distinct = {row[first_cell:].tobytes(): row for row in (*self.rows, *found)}
                self._set_rows(np.array(list(distinct.values())))

    def _needs_search_restart(self) -> bool:
        """Whether a program dropped for capacity could be much shorter than every one kept."""
        shortest_bits = self.rows[0, op.BITS] if len(self.rows) else math.inf
        return bool(shortest_bits > self._dropped_bits + RESTART_MARGIN_BITS)

    def _begin_pass(self, bound: int) -> None:
        self._searcher.begin_pass(self.make_empty_program(), bound)
        self.bound, self._dropped_bits = max(self.bound, bound), math.inf
        self._set_rows(self.rows)

    def _append_cycle(self, action: int, symbol: int) -> None:
        if self.length < MAX_HISTORY:
            if self.length == self._history.shape[1]:
                self._history = np.pad(self._history, ((0, 0), (0, self.length)))
            self._history[0, self.length] = action
            self._history[1, self.length] = symbol
        self.length += 1
        if len(self.rows):
            before = self.bits
            self._set_rows(self.extend_programs(self.rows, action, symbol, self.bound))
            self._low_loss_cycles = (
                self._low_loss_cycles + 1 if self.bits < before + LOW_LOSS_BITS else 0
            )

    def _set_rows(self, rows: Ints) -> None:
        self.rows = self.select_shortest(rows)
        self.bits = compute_code_length(self.rows)
        if len(self.rows) == self.capacity:
            self._dropped_bits = min(self._dropped_bits, int(self.rows[-1, op.BITS]))
