"""Evaluates feature programs over a history table."""

import math
from collections.abc import Sequence
from functools import lru_cache
from itertools import product

import numpy as np

from aixi.core.arrays import Floats, Ints
from aixi.models.feature_language import interpreter
from aixi.models.feature_language.columns import read_columns
from aixi.models.feature_language.interpreter import QUERY_STEP, RowBlock, run_instructions
from aixi.models.feature_language.program import (
    ADJACENT,
    COUNT,
    FIELD,
    MAX_KEYS,
    MODE,
    NEAR,
    SAME,
    UNRELATED,
    Program,
    walk_program,
)
from aixi.models.features.history_table import HistoryTable

MAX_NEIGHBOR_FIELDS = 3
"""Actions with more fields than this have no neighbours."""
BLOCK_ROWS = 4096


@lru_cache(maxsize=16)
def build_neighbors(sizes: tuple[int, ...], action_count: int) -> Ints:
    """Return ``RowBlock.neighbors`` for actions whose fields have these ``sizes``."""
    is_grid = len(sizes) <= MAX_NEIGHBOR_FIELDS and math.prod(sizes) == action_count <= MAX_KEYS
    offsets = [step for step in product((-1, 0, 1), repeat=len(sizes) * is_grid) if any(step)]
    neighbors = np.full((NEAR + 1, action_count, max(len(offsets), 1)), -1, np.int32)
    neighbors[UNRELATED, :, 0], neighbors[SAME, :, 0] = 0, np.arange(action_count)
    for index, offset in enumerate(offsets):
        fields = np.indices(sizes).reshape(len(sizes), -1).T + offset
        is_inside = ((fields >= 0) & (fields < sizes)).all(axis=1)
        moved = np.where(is_inside, np.ravel_multi_index(tuple(fields.T), sizes, "clip"), -1)
        neighbors[NEAR, :, index] = moved
        neighbors[ADJACENT, :, index] = moved if np.count_nonzero(offset) == 1 else -1
    return np.sort(neighbors)[..., ::-1].copy()


def read_block(
    table: HistoryTable, columns: Ints, start: int, stop: int
) -> tuple[Floats, RowBlock]:
    """Read rows from ``start`` up to ``stop``, each with the next row's action as its candidate.

    Returns:
        The values of ``columns``, shape [len(columns), stop − start], and the block.
    """
    rows = np.arange(start, stop)
    next_rows = np.minimum(rows + 1, table.row_count - 1)
    actions, neighbors = table.action_indices, _get_neighbors(table)
    candidate_numbers = table.numbers[next_rows, table.percept_width :]
    values = read_columns(table, columns, rows, actions[next_rows], candidate_numbers)
    return values, RowBlock(table.episode_steps[rows], actions[rows], actions[next_rows], neighbors)


def _get_neighbors(table: HistoryTable) -> Ints:
    return build_neighbors(table.actions.sizes, table.actions.count)


class ProgramEvaluator:
    """Compiles ``programs``, sharing their common subprograms, and follows ``table`` row by row.

    Attributes:
        columns: The columns that the programs read, in the registers from 1 on.
        outputs: The register of each program.
        states: The state of every instruction after the rows evaluated so far.
    """

    def __init__(self, table: HistoryTable, programs: Sequence[Program]) -> None:
        self.table, self.programs = table, list(programs)
        nodes = dict.fromkeys([*walk_program(program) for program in programs])
        fields = [node for node in nodes if node.operator == FIELD]
        operations = [node for node in nodes if node.operator != FIELD]
        registers = {node: index for index, node in enumerate([None, *fields, *operations])}
        self.columns = np.array([field.constant for field in fields], np.int64)
        self.outputs = np.array([registers[program] for program in programs], np.int64)
        self.instructions = np.zeros((len(operations), interpreter.INSTRUCTION_WIDTH))
        for instruction, node in zip(self.instructions, operations, strict=True):
            operands = [registers[operand] for operand in node.operands]
            instruction[:] = node.operator, *operands, node.relation, node.modulus, node.constant
        self.state_offsets = np.cumsum([0, *map(_get_state_size, operations)])
        self.states = np.zeros(self.state_offsets[-1])

    def evaluate_rows(self, rows: Ints) -> Floats:
        """Restart at the episode of ``rows[0]``, and stop after ``rows[-1]``.

        Args:
            rows: In ascending order, and not empty.

        Returns:
            Each program's value after each of ``rows``, shape [program_count, len(rows)].
        """
        first_row, stop = rows[0] - self.table.episode_steps[rows[0]], rows[-1] + 1
        parts = []
        for start in range(first_row, stop, BLOCK_ROWS):
            end = min(start + BLOCK_ROWS, stop)
            values = self._run_block(*read_block(self.table, self.columns, start, end))
            low, high = np.searchsorted(rows, (start, end))
            parts.append(values[:, rows[low:high] - start])
        return np.hstack(parts)

    def observe_row(self) -> Floats:
        """Follow the table's last row. Returns each program's value, shape [program_count].

        The programs must not read the candidate action.
        """
        table, rows = self.table, slice(self.table.row_count - 1, self.table.row_count)
        actions, numbers = table.action_indices[rows], table.numbers[rows, table.percept_width :]
        fields = read_columns(table, self.columns, np.array([rows.start]), actions, numbers)
        block = RowBlock(table.episode_steps[rows], actions, actions, _get_neighbors(table))
        return self._run_block(fields, block)[:, 0]

    def evaluate_candidates(self, is_new_row: bool) -> Floats:
        """Return each program's value for each action, shape [program_count, action_count].

        Args:
            is_new_row: Whether to follow the table's last row first.
        """
        table, row, count = self.table, self.table.row_count - 1, self.table.actions.count
        rows, candidates = np.full(count, row), np.arange(count, dtype=np.int32)
        numbers = table.actions.candidate_numbers
        fields = read_columns(table, self.columns, rows, candidates, numbers)
        steps = np.full(count, QUERY_STEP, np.int32)
        if is_new_row:
            steps[0] = table.episode_steps[row]
        actions = table.action_indices[rows]
        return self._run_block(fields, RowBlock(steps, actions, candidates, _get_neighbors(table)))

    def _run_block(self, fields: Floats, block: RowBlock) -> Floats:
        first_output = 1 + len(fields)
        registers = np.zeros((first_output + len(self.instructions), len(block.steps)))
        registers[1:first_output] = fields
        run_instructions(
            self.instructions, registers, first_output, block, self.states, self.state_offsets
        )
        return registers.take(self.outputs, axis=0)


def _get_state_size(node: Program) -> int:
    if node.key or node.relation or node.operator >= MODE:
        return interpreter.TABLE_SIZE
    is_indexed = node.operator >= COUNT and (node.argument or node.constant)
    return interpreter.BUFFER_SIZE if is_indexed else interpreter.HEADER_SIZE
