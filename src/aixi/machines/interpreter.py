"""The interpreter that every machine shares: it runs until it needs a cell that is unread."""

import numpy as np

from aixi.core.arrays import Ints
from aixi.jit.decorators import inline
from aixi.machines import instructions as op

at = np.uint64
"""An unsigned index, which avoids Numba's check for negative indices."""


@inline
def get_table_address(kind: int, row: int, action: int, actions: int) -> int:
    return 1 + (row + op.SIGNALS * (kind == op.SUCCESSOR)) * actions + action


@inline
def get_block_address(cell: int, actions: int) -> int:
    """Return the first address of the block that the ``cell``-th cell read owns."""
    return 1 + 2 * op.SIGNALS * actions + cell * (actions + 3)


@inline
def get_datum_address(index: int, actions: int) -> int:
    return get_block_address(index + 1, actions) - 1


@inline
def execute_program(
    state: Ints,
    code: Ints,
    shape: Ints,
    inputs: Ints,
    expected: Ints,
    outputs: Ints,
    end: int,
    max_steps_per_symbol: int,
    max_steps: int,
) -> tuple[int, int, int]:
    """Run a program, updating ``state`` in place, until it stops or needs an unread cell.

    Args:
        state: The registers and the stack, shape [state_size].
        code: The cells by address; UNREAD where not yet read.
        shape: The machine's parameters, indexed by ACTIONS, MODULUS and so on.
        inputs: The given bits or, if chronological, the action of each cycle.
        expected: The symbol required at each position, or ANY.
        outputs: Receives the symbols at the positions where ``expected`` is ANY.
        end: The number of output symbols at which to stop.
        max_steps_per_symbol: The step limit between two outputs.
        max_steps: The step limit of this call.

    Returns:
        The status and, after NEEDS_CELL, the address and kind of that cell.
    """
    actions, modulus = shape[op.ACTIONS], shape[op.MODULUS]
    stack = op.COUNTERS + shape[op.COUNTER_COUNT]
    address, position, steps = state[op.ADDRESS], state[op.POSITION], state[op.STEPS]
    top = stack + 2 * state[op.DEPTH]
    a = state[at(op.COUNTERS + state[op.HEAD])]
    last_step = steps + max_steps
    status, requested_address, kind = op.NEEDS_CELL, 0, op.INSTRUCTION
    while True:
        if position == end:
            status = op.REACHED
            break
        if position > 0 and position == state[op.STOP_POSITION]:
            status = op.HALTED
            break
        action = inputs[at(position)] if actions else 0
        if action == op.NEW_EPISODE:
            for index in range(op.IDLE_PASSES, stack):
                state[index] = 0
            state[op.COUNTERS + 1] = shape[op.SECOND_COUNTER]
            address, a, top, position = 0, 0, stack, position + 1
            continue
        if state[op.ROTATION]:
            action = (action + actions - state[op.ROTATION]) % actions
        if steps >= last_step or steps - state[op.LAST_OUTPUT_STEP] >= max_steps_per_symbol:
            status = op.OUT_OF_STEPS
            break

        requested_address, kind = address, op.INSTRUCTION
        word = code[at(requested_address)]
        if word == op.UNREAD:
            break
        operation, block = word >> op.VALUE_SHIFT, word & op.BLOCK_MASK
        next_address, signal, operand = block, -1, 0

        if operation == op.ECHO or op.SET <= operation <= op.ON:
            if operation == op.ON:
                requested_address, kind = block + 1 + action, op.ARM
            elif operation == op.STEP:
                if not 0 <= a < op.SIGNALS:
                    status = op.HALTED
                    break
                requested_address = get_table_address(op.SUCCESSOR, a, action, actions)
                kind = op.SUCCESSOR
            elif operation == op.SET or operation == op.TAKE:
                requested_address, kind = block + 1, op.NUMBER
            else:
                requested_address, kind = get_datum_address(state[op.DATA_INDEX], actions), op.DATUM
            if requested_address >= len(code):
                status = op.OUT_OF_MEMORY
                break
            if code[at(requested_address)] == op.UNREAD:
                break
            operand = code[at(requested_address)] >> op.VALUE_SHIFT
            if operation == op.ON:
                operation = operand
            elif kind == op.DATUM:
                state[op.DATA_INDEX] += 1

        halts = False
        if operation == op.END:
            opener = op.FOREVER if top == stack else state[at(top - 2)] >> op.VALUE_SHIFT
            body = 0 if top == stack else (state[at(top - 2)] & op.BLOCK_MASK) + 1
            if opener == op.FOREVER:
                state[op.IDLE_PASSES] += 1
                halts, next_address = state[op.IDLE_PASSES] > op.MAX_IDLE_PASSES, body
            elif opener == op.REPEAT and state[at(top - 1)] > 1:
                state[at(top - 1)] -= 1
                next_address = body
            elif opener == op.WHILE and a > 0:
                next_address = body
            else:
                next_address, top = body - 1, top - 2
        elif operation <= op.ONE:
            signal = operation
        elif operation == op.BIT:
            halts, signal = a < 0, a & 1
        elif operation == op.SIGN:
            signal = (a != 0) + (a < 0)
        elif operation == op.SHOW:
            halts, signal = not 0 <= a < op.SIGNALS, a
        elif operation == op.LAST:
            passes_left = state[at(top - 1)] if top > stack else 0
            halts, signal = passes_left == 0, int(passes_left == 1)
        elif operation == op.ECHO:
            signal = operand
        elif operation <= op.FOREVER:
            if a > 0 or operation == op.FOREVER:
                if top == stack + 2 * op.MAX_NESTING:
                    status = op.OUT_OF_MEMORY
                    break
                state[at(top)], state[at(top + 1)] = word, a if operation == op.REPEAT else 0
                next_address, top = block + 1, top + 2
        elif operation == op.INC:
            a = 0 if a + 1 == modulus and modulus else a + 1
        elif operation == op.DEC:
            a = modulus - 1 if a == 0 else a - 1
        elif operation == op.CLEAR:
            a = 0
        elif operation == op.HALF:
            a >>= 1
        elif operation == op.DOUBLE or operation == op.ADD:
            a += (a or 1) if operation == op.DOUBLE else state[op.COUNTERS + 1]
            if not -op.MAX_COUNTER < a < op.MAX_COUNTER:
                status = op.OUT_OF_MEMORY
                break
        elif operation == op.SWAP or operation == op.TURN:
            other = op.COUNTERS + 1 + (operation - op.SWAP)
            a, state[other] = state[other], a
        elif operation == op.LEFT or operation == op.RIGHT:
            # The tape is folded: cells 0, −1, 1, −2, … lie at 0, 1, 2, 3, …
            head = state[op.HEAD]
            outward = (head & 1) == (operation == op.LEFT)
            moved = head + 2 if outward else head - 2 if head > 1 else 1 - head
            if op.COUNTERS + moved >= stack:
                status = op.OUT_OF_MEMORY
                break
            state[op.COUNTERS + head], state[op.HEAD] = a, moved
            a = state[op.COUNTERS + moved]
        elif operation == op.INPUT:
            if actions:
                a = action % modulus if modulus else action
            elif state[op.INPUT_INDEX] < len(inputs):
                a = inputs[state[op.INPUT_INDEX]]
                state[op.INPUT_INDEX] += 1
            else:
                a = modulus - 1
        elif operation == op.SET or operation == op.COIN:
            a = operand
        elif operation == op.TAKE:
            if state[op.STOP_POSITION] == 0:
                state[op.STOP_POSITION] = position + operand
        elif operation == op.STEP:
            # States are numbered in order of first use, so each automaton is written one way.
            a, halts = operand, operand > state[op.HIGHEST] + 1
            if operand > state[op.HIGHEST]:
                state[op.HIGHEST] = operand
        elif operation == op.ROTATE:
            state[op.ROTATION] = (state[op.ROTATION] + 1) % actions
        elif operation == op.HOLD:
            signal, next_address = 0, address
        elif operation == op.FAIL:
            signal, next_address = 0, 0
        elif operation == op.HALT:
            halts = True

        if halts:
            steps += 1
            status = op.HALTED
            break
        if signal >= 0:
            symbol = 1 if signal else 0
            if actions:
                requested_address = get_table_address(op.PERCEPT, signal, action, actions)
                kind = op.PERCEPT
                if code[at(requested_address)] == op.UNREAD:
                    break
                symbol = code[at(requested_address)] >> op.VALUE_SHIFT
            if expected[at(position)] == op.ANY:
                outputs[position] = state[op.OUTPUT] = symbol
            elif expected[at(position)] != symbol:
                steps += 1
                status = op.MISMATCH
                break
            if steps + 1 - state[op.LAST_OUTPUT_STEP] > state[op.MAX_OUTPUT_DELAY]:
                state[op.MAX_OUTPUT_DELAY] = steps + 1 - state[op.LAST_OUTPUT_STEP]
            state[op.LAST_OUTPUT_STEP], state[op.IDLE_PASSES] = steps + 1, 0
            position += 1
            if operation == op.FAIL:
                top = stack
        address = next_address
        steps += 1

    state[op.ADDRESS], state[op.POSITION], state[op.STEPS] = address, position, steps
    state[op.DEPTH] = (top - stack) >> 1
    state[at(op.COUNTERS + state[op.HEAD])] = a
    if steps - state[op.LAST_OUTPUT_STEP] > state[op.MAX_OUTPUT_DELAY]:
        state[op.MAX_OUTPUT_DELAY] = steps - state[op.LAST_OUTPUT_STEP]
    return status, requested_address, kind
