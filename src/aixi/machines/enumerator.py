"""One depth-first pass over the tree of programs, branching on each cell at its first use."""

import numpy as np

from aixi.core.arrays import Ints
from aixi.jit import simd
from aixi.jit.decorators import inline_as, kernel_with
from aixi.machines import instructions as op
from aixi.machines.interpreter import at, execute_program, get_block_address
from aixi.machines.machine import CHARGED, LENGTH, NEEDED, VALUE, Machine, build_option_table

# What a pass reports. The last four concern what a printing program does after the string.
REFUTED, EXPLAINS, HALTS, READS_MORE, WRITES_0, WRITES_1 = range(6)
EVENTS = 6
# The settings and the progress of a pass, in one array.
BOUND, END, RUNS_PAST_END, ONLY_NEW, SYMBOLS, SHARD, SHARD_COUNT = range(7)
ROOT, LEVEL, RUNNING, SPENT, FOUND, STATUS = range(7, 13)
# Beside each saved state: the cell that it waits for, and the options still to try.
REQUESTED_ADDRESS, KIND, OPTION, LAST_OPTION = range(4)

STATE_VECTOR_SIZE = 32
MAX_BOUND = 60
SPLIT_BITS = 12
MAX_STEPS_PER_CALL = 20_000_000
"""A call returns after this many steps, so that Python can handle SIGINT."""
NO_CUTOFF = 2**62


def _copy_state_by_vector(source: Ints, target: Ints, stack: int) -> None:
    # One vector covers all but deep or wide states.
    simd.store(target, 0, simd.load(source, 0, STATE_VECTOR_SIZE))
    if stack + 2 * source[op.DEPTH] > STATE_VECTOR_SIZE:
        for index in range(STATE_VECTOR_SIZE, stack + 2 * source[op.DEPTH]):
            target[index] = source[index]


@inline_as(_copy_state_by_vector)
def _copy_state(source: Ints, target: Ints, stack: int) -> None:
    target[:] = source


@kernel_with(_nrt=False)
def _run_pass(
    control: Ints,
    shape: Ints,
    options: Ints,
    step_limits: Ints,
    inputs: Ints,
    expected: Ints,
    outputs: Ints,
    roots: Ints,
    code: Ints,
    state: Ints,
    cells: Ints,
    frames: Ints,
    choices: Ints,
    event_counts: Ints,
    cutoffs: Ints,
    found: Ints,
    last_step: int,
) -> bool:
    """Run the next option or root to its next event, repeatedly. Return whether the pass ended."""
    size, actions, bound = len(state), shape[op.ACTIONS], control[BOUND]
    stack = op.COUNTERS + shape[op.COUNTER_COUNT]
    level, step_count, running = control[LEVEL], control[SPENT], control[RUNNING]
    done = False
    while step_count < last_step:
        if not running and level > 0:
            frame, choice = frames[at(level - 1)], choices[at(level - 1)]
            requested_address, index = choice[REQUESTED_ADDRESS], choice[OPTION]
            option = options[at(choice[KIND]), at(index)]
            if index > choice[LAST_OPTION] or frame[op.CHARGE] + option[NEEDED] > bound:
                code[at(requested_address)] = op.UNREAD
                level -= 1
                continue
            choice[OPTION] = index + 1
            charge, path = frame[op.CHARGE] + option[CHARGED], frame[op.PATH_HASH]
            if frame[op.CHARGE] < SPLIT_BITS:
                path = (path * 31 + index + 1) & 0xFFFFFF
                if charge >= SPLIT_BITS and path % control[SHARD_COUNT] != control[SHARD]:
                    continue
            _copy_state(frame, state, stack)
            cell, value = frame[op.CELLS_READ], option[VALUE]
            cells[at(2 * cell)], cells[at(2 * cell + 1)] = requested_address, value
            code[at(requested_address)] = (value << op.VALUE_SHIFT) + get_block_address(
                cell, actions
            )
            state[op.BITS] = frame[op.BITS] + option[LENGTH]
            state[op.CHARGE], state[op.CELLS_READ], state[op.PATH_HASH] = charge, cell + 1, path
        elif not running:
            root = control[ROOT]
            if root > 0:
                for cell in range(roots[root - 1, op.CELLS_READ]):
                    code[cells[2 * cell]] = op.UNREAD
            if root == len(roots):
                done = True
                break
            for index in range(size):
                state[index] = roots[root, index]
            state[op.POSITION] = 0
            for cell in range(state[op.CELLS_READ]):
                requested_address = roots[root, size + 2 * cell]
                value = roots[root, size + 2 * cell + 1]
                cells[2 * cell], cells[2 * cell + 1] = requested_address, value
                code[requested_address] = (value << op.VALUE_SHIFT) + get_block_address(
                    cell, actions
                )
            control[ROOT] = root + 1

        remaining_bits = bound - state[op.CHARGE] if bound > state[op.CHARGE] else 0
        stage = state[op.STAGE]
        initial_steps = state[op.STEPS]
        step_limit = step_limits[at(remaining_bits)]
        end = control[END] + (stage > 0)
        status, requested_address, kind = execute_program(
            state, code, shape, inputs, expected, outputs, end, step_limit, last_step - step_count
        )
        step_count += state[op.STEPS] - initial_steps
        control[STATUS], output_delay = status, state[op.MAX_OUTPUT_DELAY]
        event, running = HALTS if stage else REFUTED, 0
        if output_delay > step_limit or status == op.OUT_OF_MEMORY:
            continue
        if status == op.NEEDS_CELL:
            if stage == 1:
                event, state[op.STAGE] = READS_MORE, 2
            if options[at(kind), 0, NEEDED] <= remaining_bits and 2 * state[op.CELLS_READ] < len(
                cells
            ):
                _copy_state(state, frames[at(level)], stack)
                choice, first, last = choices[at(level)], 0, options.shape[1] - 1
                if kind == op.PERCEPT:
                    last = first = expected[state[op.POSITION]]
                    if first == op.ANY:
                        first, last = 0, control[SYMBOLS]
                choice[REQUESTED_ADDRESS], choice[KIND] = requested_address, kind
                choice[OPTION], choice[LAST_OPTION] = first, last
                level += 1
            if stage != 1:
                continue
        elif status == op.OUT_OF_STEPS:
            running = 1 if state[op.STEPS] - state[op.LAST_OUTPUT_STEP] < step_limit else 0
            continue
        elif status == op.REACHED:
            event = WRITES_0 + state[op.OUTPUT] if stage else EXPLAINS
            if control[RUNS_PAST_END] and not stage:
                state[op.STAGE] = running = 1

        if (
            control[ONLY_NEW]
            and remaining_bits > 0
            and output_delay <= step_limits[at(remaining_bits - 1)]
        ):
            continue  # An earlier pass has counted it.
        if state[op.CHARGE] < SPLIT_BITS and control[SHARD] > 0:
            continue  # The first shard counts it.
        bits, log_steps = state[op.BITS], 0
        while event != REFUTED and 1 << log_steps < state[op.STEPS]:
            log_steps += 1
        if control[ONLY_NEW]:
            event_counts[at(event), at(bits), at(log_steps)] += 1
        if bits <= cutoffs[at(event), 0] or bits + log_steps <= cutoffs[at(event), 1]:
            state[op.EVENT], row = event, found[control[FOUND]]
            for index in range(size):
                row[index] = state[index] if index < stack + 2 * state[op.DEPTH] else 0
            for index in range(len(cells)):
                row[size + index] = cells[index] if index < 2 * state[op.CELLS_READ] else op.UNREAD
            control[FOUND] += 1
            if control[FOUND] == len(found):
                break
    control[LEVEL], control[SPENT], control[RUNNING] = level, step_count, running
    return done


class ProgramEnumerator:
    """The working memory of a pass, which can stop at any step and resume later.

    A program is a row: its state, then the address and the value of each cell that it has read.
    A pass extends each of its roots in every way that is charged at most ``bound`` bits, and gives
    a program that is k bits below the bound ``step_limits[k]`` steps for each symbol.
    """

    def __init__(
        self, machine: Machine, actions: int, step_limits: Ints, max_cells: int, rows: int = 256
    ) -> None:
        self.machine, self.actions, self.step_limits = machine, actions, step_limits
        self.control = np.zeros(STATUS + 1, np.int64)
        self.control[SHARD_COUNT] = 1
        self.shape = np.array([actions, machine.modulus, machine.counters, machine.second_counter])
        self.code = np.full(get_block_address(max_cells + 1, actions), op.UNREAD, np.int64)
        self.state = np.zeros(machine.state_size, np.int64)
        self.cells = np.zeros(2 * max_cells, np.int64)
        self.frames = np.zeros((min(max_cells, 4096) + 1, machine.state_size), np.int64)
        self.choices = np.zeros((len(self.frames), 4), np.int64)
        self.found = np.zeros((rows, machine.state_size + 2 * max_cells), np.int64)
        self.event_counts = np.zeros((0, 0, 0), np.int64)
        self.cutoffs = np.full((EVENTS, 2), -1, np.int64)
        """An event is reported up to these lengths: in bits, and in bits + log₂ steps."""
        self.roots = self.make_empty_program()
        self.done = True

    def make_empty_program(self) -> Ints:
        """Return the empty program, shape [1, row_size]."""
        row = np.zeros((1, self.found.shape[1]), np.int64)
        row[0, op.COUNTERS + 1] = self.machine.second_counter
        return row

    @property
    def step_count(self) -> int:
        return int(self.control[SPENT])

    @property
    def bound(self) -> int:
        return int(self.control[BOUND])

    def begin_pass(self, roots: Ints, bound: int) -> None:
        if not self.done:
            self.code[:] = op.UNREAD
        self.roots, self.done = roots, False
        self.control[BOUND] = bound
        self.control[ROOT:SPENT] = 0

    def resume_pass(self, inputs: Ints, expected: Ints, outputs: Ints, last_step: int) -> Ints:
        """Run until ``last_step`` at most; return the reported programs, one per row."""
        self.control[FOUND] = 0
        options = build_option_table(self.machine, self.actions)
        self.done = _run_pass(
            self.control, self.shape, options, self.step_limits,
            inputs, expected, outputs, self.roots, self.code, self.state, self.cells, self.frames,
            self.choices, self.event_counts, self.cutoffs, self.found,
            min(last_step, self.step_count + MAX_STEPS_PER_CALL),
        )  # fmt: skip
        return self.found[: self.control[FOUND]].copy()
