"""The compiled interpreter of feature programs.

It runs one instruction at a time over a block of rows, and keeps each aggregate's state between
blocks, so a row costs the same however long the episode is.
"""

import math
from typing import NamedTuple

import numpy as np

from aixi.core.arrays import Floats, Ints
from aixi.jit.decorators import inline, kernel
from aixi.models.feature_language.program import (
    ADD,
    AND,
    ANY,
    COUNT,
    DISTINCT,
    EQUAL,
    FIRST,
    GREATER,
    LAST,
    LESS,
    MAX,
    MAX_INDEX,
    MAX_KEYS,
    MEAN,
    MIN,
    MODE,
    PREVIOUS,
    SUBTRACT,
)

OPERATOR, SOURCE, WHERE, SINCE, KEY, PROBE, ARGUMENT, RELATION, MODULUS, CONSTANT = range(10)
"""The columns of an instruction: the fields of ``Program``, with a register for each operand."""
INSTRUCTION_WIDTH = 10
OPERANDS = slice(SOURCE, RELATION)
ABSENT = 0
"""The register of an absent operand, which holds zeros."""
QUERY_STEP = -1
"""Marks a row that reads the aggregates for another candidate action, and does not update them."""

_EPOCH, _SIZE, _VALUE, _TAG = range(4)
"""The entries of an aggregate's header, and of each slot after it. A slot counts as empty unless
it has the header's epoch, so incrementing that clears the table."""
_SLOT_WIDTH = 4
HEADER_SIZE, BUFFER_SIZE, TABLE_SIZE = 4, 4 + MAX_INDEX, 4 + _SLOT_WIDTH * MAX_KEYS
"""The state of a plain aggregate, of one with an argument, and of one with keys."""


class RowBlock(NamedTuple):
    """Consecutive rows, as the interpreter reads them. The first three have shape [row_count].

    Attributes:
        steps: 0 where an episode begins, ``QUERY_STEP``, or else any positive number.
        neighbors: The actions in each relation to each action, padded with −1,
            shape [relation_count, action_count, max_neighbor_count].
    """

    steps: Ints
    actions: Ints
    candidates: Ints
    neighbors: Ints


@inline
def _combine_values(operator: int, left: float, right: float) -> float:
    if operator == ADD:
        return left + right
    if operator == SUBTRACT:
        return left - right
    if operator == AND:
        holds = (left > 0) & (right > 0)
    elif operator == EQUAL:
        holds = left == right
    else:
        holds = ((left > right) & (operator != LESS)) | ((left < right) & (operator != GREATER))
    return 1.0 if holds else 0.0


@inline
def _accumulate_value(operator: int, size: float, total: float, value: float) -> float:
    """Return the accumulator after one more value. ``size`` counts those before it."""
    if size == 0 or operator == LAST:
        return value
    if operator == MIN:
        return value if value < total else total
    if operator == MAX:
        return value if value > total else total
    return total if operator == FIRST else total + value


@inline
def _finish_aggregate(operator: int, size: float, total: float) -> float:
    if operator == COUNT:
        return size
    if operator == ANY:
        return 1.0 if size else 0.0
    if size == 0:
        return math.nan if FIRST <= operator <= LAST or MEAN <= operator <= MODE else 0.0
    return total / size if operator == MEAN else total


@inline
def _find_slot(tag: float) -> int:
    return HEADER_SIZE + _SLOT_WIDTH * (int(tag) & (MAX_KEYS - 1))


@inline
def _count_slot(state: Floats, slot: int, tag: float) -> float:
    is_current = state[slot + _EPOCH] == state[_EPOCH] and state[slot + _TAG] == tag
    return float(state[slot + _SIZE]) if is_current else 0.0


@inline
def _update_slot(state: Floats, operator: int, tag: float, value: float) -> float:
    """Add ``value`` to the aggregate of ``tag``, and return how many values that has."""
    slot = _find_slot(tag)
    size = _count_slot(state, slot, tag)
    state[slot + _VALUE] = _accumulate_value(operator, size, state[slot + _VALUE], value)
    state[slot + _EPOCH], state[slot + _SIZE], state[slot + _TAG] = state[_EPOCH], size + 1, tag
    return size + 1


@inline
def _read_buffer(state: Floats, operator: int, size: int, index: float) -> float:
    """Return the value at ``index``, or the aggregate of the latest ``index`` values."""
    if not 1 <= index <= MAX_INDEX:
        return math.nan
    count = int(index)
    if FIRST <= operator <= LAST:
        position = count - 1 if operator == FIRST else size - count
        return (
            float(state[HEADER_SIZE + (position & (MAX_INDEX - 1))]) if count <= size else math.nan
        )
    count, total = count if count < size else size, 0.0
    for age in range(count):
        value = state[HEADER_SIZE + ((size - 1 - age) & (MAX_INDEX - 1))]
        total = _accumulate_value(operator, float(age), total, value)
    return _finish_aggregate(operator, float(count), total)


@inline
def _run_aggregate(
    instruction: Floats, registers: Floats, block: RowBlock, state: Floats, output: Floats
) -> None:
    operator, relation = int(instruction[OPERATOR]), int(instruction[RELATION])
    source, where = registers[int(instruction[SOURCE])], registers[int(instruction[WHERE])]
    key, probe = registers[int(instruction[KEY])], registers[int(instruction[PROBE])]
    since, argument = registers[int(instruction[SINCE])], registers[int(instruction[ARGUMENT])]
    constant, minimum = instruction[CONSTANT], 0.0 if instruction[WHERE] else -1.0
    is_keyed = instruction[KEY] != ABSENT or relation != 0
    is_indexed = instruction[ARGUMENT] != ABSENT or constant != 0
    size, total = state[_SIZE], state[_VALUE]
    steps, neighbors = block.steps, block.neighbors
    stride = neighbors.shape[1] if relation else 1
    for row in range(len(steps)):
        if steps[row] != QUERY_STEP:
            if steps[row] == 0 or since[row] > 0:
                state[_EPOCH] += 1
                size, total = 0.0, 0.0
            value = source[row]
            if where[row] > minimum and not math.isnan(value + key[row]):
                if is_keyed:
                    # A row updates the slot of each action that it is related to.
                    for index in range(neighbors.shape[2]):
                        neighbor = neighbors[relation, block.actions[row], index]
                        if neighbor < 0 or (relation != 0 and steps[row] == 0):
                            break
                        _update_slot(state, operator, key[row] * stride + neighbor, value)
                elif operator >= MODE:
                    frequency = _update_slot(state, operator, value, value)
                    if operator == DISTINCT:
                        size, total = 1.0, total + (1.0 if frequency == 1 else 0.0)
                    elif frequency > size or (frequency == size and value < total):
                        size, total = frequency, value
                else:
                    if is_indexed and (operator != FIRST or size < MAX_INDEX):
                        state[HEADER_SIZE + (int(size) & (MAX_INDEX - 1))] = value
                    total = _accumulate_value(operator, size, total, value)
                    size += 1.0
        if is_keyed:
            tag = probe[row] * stride + (block.candidates[row] if relation else 0)
            slot = _find_slot(0.0 if math.isnan(tag) else tag)
            count = _count_slot(state, slot, tag)
            output[row] = _finish_aggregate(operator, count, state[slot + _VALUE])
        elif is_indexed:
            output[row] = _read_buffer(state, operator, int(size), argument[row] + constant)
        else:
            output[row] = _finish_aggregate(operator, size, total)
    state[_SIZE], state[_VALUE] = size, total


@kernel
def run_instructions(
    instructions: Floats,
    registers: Floats,
    first_output: int,
    block: RowBlock,
    states: Floats,
    state_offsets: Ints,
) -> None:
    """Write the values of instruction i to ``registers[first_output + i]``.

    Args:
        instructions: Shape [instruction_count, INSTRUCTION_WIDTH].
        registers: The value of each register at each row, shape [register_count, row_count].
        states: Instruction i keeps its state from ``state_offsets[i]`` on. Instructions can share
            one if the block begins an episode.
    """
    for index in range(len(instructions)):
        instruction, state = instructions[index], states[state_offsets[index] :]
        operator, output = int(instruction[OPERATOR]), registers[first_output + index]
        source = registers[int(instruction[SOURCE])]
        if operator >= COUNT:
            _run_aggregate(instruction, registers, block, state, output)
        elif operator == PREVIOUS:
            for row in range(len(output)):
                if block.steps[row] != QUERY_STEP:
                    state[_VALUE] = state[_TAG] if block.steps[row] else math.nan
                    state[_TAG] = source[row]
                output[row] = state[_VALUE]
        else:
            argument, constant = registers[int(instruction[ARGUMENT])], instruction[CONSTANT]
            for row in range(len(output)):
                output[row] = _combine_values(operator, source[row], argument[row] + constant)
        modulus = instruction[MODULUS]
        if modulus:
            for row in range(len(output)):
                output[row] -= modulus * np.floor(output[row] / modulus)
