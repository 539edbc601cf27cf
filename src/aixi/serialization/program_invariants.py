"""The invariants of saved program searches, whose states address the interpreter's memory."""

from typing import Any

import numpy as np

from aixi.machines import enumerator, interpreter
from aixi.machines import instructions as op
from aixi.machines.enumerator import ProgramEnumerator
from aixi.machines.machine import MAX_SEARCHED_OPERAND
from aixi.models.program_mixture.pool import MAX_HISTORY, ProgramPool
from aixi.serialization.invariants import Invariants, are_equal, is_in_range
lazy from aixi.models.program_mixture.mixture import ProgramMixture
lazy from aixi.models.program_mixture.model import MAX_ACTIONS


def _check_cells(search: ProgramEnumerator, addresses: Any, values: Any) -> Invariants:
    yield "cell addresses exist", is_in_range(addresses, 0, len(search.code))
    offsets = addresses - interpreter.get_datum_address(0, search.actions)
    is_datum = (offsets >= 0) & (offsets % (search.actions + 3) == 0)
    limits = np.where(is_datum, 2, MAX_SEARCHED_OPERAND + 1)
    yield "cell values are in range", is_in_range(values, 0, limits)


def _check_machine_states(search: ProgramEnumerator, states: Any) -> Invariants:
    """``states`` has shape [state_count, state_size or more]."""
    limits = {
        op.ADDRESS: len(search.code),
        op.HEAD: search.machine.counters,
        op.DEPTH: op.MAX_NESTING + 1,
        op.CELLS_READ: len(search.cells) // 2 + 1,
        op.ROTATION: max(search.actions, 1),
        op.DATA_INDEX: len(search.code),
        op.STAGE: 1 if search.actions else 3,
    } | dict.fromkeys((op.BITS, op.CHARGE, op.POSITION, op.STEPS, op.LAST_OUTPUT_STEP), 2**62)
    yield "registers are in range", is_in_range(states[:, list(limits)], 0, [*limits.values()])
    stack = states[:, op.COUNTERS + search.machine.counters :: 2][:, : op.MAX_NESTING]
    open_blocks = stack[np.arange(op.MAX_NESTING) < states[:, [op.DEPTH]]] & op.BLOCK_MASK
    yield "open blocks exist", is_in_range(open_blocks, 0, len(search.code) - 1)


def _check_programs(search: ProgramEnumerator, rows: Any) -> Invariants:
    yield "programs have the enumerator's width", rows.shape[1] == search.found.shape[1]
    yield from _check_machine_states(search, rows)
    cells = rows[:, len(search.state) :].reshape(len(rows), len(search.cells) // 2, 2)
    is_read = np.arange(cells.shape[1]) < rows[:, [op.CELLS_READ]]
    yield from _check_cells(search, *cells[is_read].T)


def check_enumerator(search: ProgramEnumerator) -> Invariants:
    control, max_cells, actions = search.control, len(search.cells) // 2, search.actions
    level, machine = control[enumerator.LEVEL], search.machine
    shape = [actions, machine.modulus, machine.counters, machine.second_counter]
    yield "only the bound can be −1", (np.delete(control, enumerator.BOUND) >= 0).all()
    yield "shape is the machine's", search.shape.tolist() == shape
    yield "state has the machine's size", len(search.state) == machine.state_size
    yield (
        "code holds all cells",
        len(search.code) == interpreter.get_block_address(max_cells + 1, actions),
    )
    yield "there is a frame per cell", len(search.frames) > max_cells >= level
    yield "found has capacity", len(search.found) > 0 and len(search.cells) % 2 == 0
    yield (
        "each bound has a step limit",
        control[enumerator.BOUND] <= enumerator.MAX_BOUND < len(search.step_limits),
    )
    modes = control[
        [enumerator.RUNS_PAST_END, enumerator.ONLY_NEW, enumerator.SHARD, enumerator.SHARD_COUNT]
    ]
    if actions:
        yield "the mode is chronological search", modes.tolist() == [0, 0, 0, 1]
    else:
        yield "the mode is string search", modes[:2].tolist() == [1, 1] and modes[2] < modes[3]
    yield "the root exists", control[enumerator.ROOT] <= len(search.roots)
    yield "read cells exist", is_in_range(search.cells[::2], 0, len(search.code))
    addresses = np.flatnonzero(search.code != op.UNREAD)
    words = search.code[addresses]
    yield "blocks exist", is_in_range(words & op.BLOCK_MASK, 0, len(search.code) - actions - 2)
    yield from _check_cells(search, addresses, words >> op.VALUE_SHIFT)
    yield from _check_programs(search, search.roots)
    frames = search.frames[:level]
    yield from _check_machine_states(search, np.vstack([frames, search.state]))
    yield (
        "each level reads a cell",
        is_in_range(frames[:, op.CELLS_READ], np.arange(level), max_cells),
    )
    is_running = control[enumerator.RUNNING]
    yield "the state is at its level", not is_running or search.state[op.CELLS_READ] >= level
    limits = [len(search.code), op.PERCEPT + 1, MAX_SEARCHED_OPERAND + 2, MAX_SEARCHED_OPERAND + 1]
    yield "choices are in range", is_in_range(search.choices[:level], 0, limits)


def check_shard(shard: Any) -> Invariants:
    search, symbol_count = shard.enumerator, len(shard.expected)
    yield "the machine prints", search.actions == 0
    yield "the search ends at the string's end", search.control[enumerator.END] == symbol_count - 1
    shape = enumerator.EVENTS, enumerator.MAX_BOUND + 1, 64
    yield "each event has its counts", search.event_counts.shape == shape
    states = np.vstack([search.frames[: search.control[enumerator.LEVEL]], search.state])
    columns = [op.POSITION, op.BITS, op.OUTPUT, op.INPUT_INDEX]
    limits = [symbol_count + 1, enumerator.MAX_BOUND + 1, 2, len(shard.given) + 1]
    yield "the search is within the strings", is_in_range(states[:, columns], 0, limits)


def check_program_pool(pool: ProgramPool) -> Invariants:
    searcher, stepper, (actions, symbols) = pool._searcher, pool._stepper, pool._history
    yield "the enumerators are distinct", searcher is not stepper
    yield "the machine is chronological", searcher.actions > 0
    yield (
        "the enumerators match",
        are_equal(searcher, stepper, "shape") and len(searcher.cells) == len(stepper.cells),
    )
    yield "the stepper runs one cycle", stepper.control[enumerator.END] == 1
    yield "history holds all cycles", min(pool.length, MAX_HISTORY) <= len(actions)
    yield "actions exist", is_in_range(actions, op.NEW_EPISODE, searcher.actions)
    yield "symbols are in range", is_in_range(symbols, 0, MAX_SEARCHED_OPERAND + 1)
    yield "symbols index the percepts", pool.symbols == {p: i for i, p in enumerate(pool.percepts)}
    states = np.vstack([searcher.frames[: searcher.control[enumerator.LEVEL]], searcher.state])
    yield "the search is within the history", (states[:, op.POSITION] <= pool.length).all()
    yield from _check_programs(stepper, pool.rows)


def check_program_mixture(mixture: ProgramMixture) -> Invariants:
    yield "there is a current state", len(mixture._situations) > 0
    for state in mixture._situations:
        for rows in (state.rows, *state.extensions.values()):
            yield from _check_programs(mixture.pool._stepper, rows)


def check_program_model(model: Any) -> Invariants:
    action_count = model.table.actions.count
    yield (
        "the pool has the table's actions",
        model.pool._stepper.actions == min(action_count, MAX_ACTIONS),
    )


def check_program_problem(problem: Any) -> Invariants:
    yield "the pool has the actions", problem.pool._stepper.actions == problem.action_count
