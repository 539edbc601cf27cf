"""The programs that can be operands of longer ones, with their values and description lengths."""

import math

import numpy as np

from aixi.core.arrays import Bools, Floats, Ints
from aixi.models.feature_language import interpreter
from aixi.models.feature_language import program as language
from aixi.models.feature_language.evaluator import read_block
from aixi.models.feature_language.interpreter import (
    ABSENT,
    ARGUMENT,
    CONSTANT,
    INSTRUCTION_WIDTH,
    MODULUS,
    OPERANDS,
    OPERATOR,
    RELATION,
    SOURCE,
    run_instructions,
)
from aixi.models.feature_language.program import Program, select_field
from aixi.models.feature_search.constants import list_comparisons
from aixi.models.features.history_table import HistoryTable

POOL_CAPACITY = 1200
BATCH_SIZE = 128

# The prior is a probabilistic grammar, with one distribution of operators for each type.
_NUMBER_OPERATORS = {
    language.FIELD: 0.45,
    language.PREVIOUS: 0.15,
    language.ADD: 0.03,
    language.SUBTRACT: 0.03,
    language.COUNT: 0.11,
    language.FIRST: 0.04,
    language.LAST: 0.09,
    language.SUM: 0.04,
    language.MEAN: 0.02,
    language.MIN: 0.012,
    language.MAX: 0.012,
    language.MODE: 0.008,
    language.DISTINCT: 0.008,
}
_PREDICATE_OPERATORS = {
    language.EQUAL: 0.42,
    language.NOT_EQUAL: 0.12,
    language.GREATER: 0.12,
    language.LESS: 0.04,
    language.AND: 0.15,
    language.ANY: 0.15,
}
OPERATOR_COSTS = -np.log([p for _, p in sorted((_NUMBER_OPERATORS | _PREDICATE_OPERATORS).items())])
RELATION_COSTS = -np.log([0.85, 0.1, 0.025, 0.025])
MODULUS_COSTS = -np.log([0.8, 1.0, 0.12, 0.05, 0.02, 0.01])
"""By modulus, for counts and arithmetic. The last entry stands for every larger modulus."""
_PRESENCE = np.array([0.5, 0.2, 0.1, 0.15])
"""The probability that an aggregate has a ``where``, a ``since``, a ``key`` and an argument."""
_CONSTANT_PROBABILITY = 0.7
"""The probability that an argument is a constant."""


class ProgramPool:
    """Programs as instructions over one window of rows. A program's index is its register.

    Attributes:
        costs: Each program's description length in nats, shape [POOL_CAPACITY].
        priorities: The cost at which it is enumerated as an operand. A program that explains some
            of the residual has a priority below its cost, so the search grows from it.
        comparisons: The tests against constants of those programs that are compared with any.
    """

    def __init__(self, table: HistoryTable, field_costs: dict[int, float], window: range) -> None:
        columns = np.array(list(field_costs))
        fields, self.block = read_block(table, columns, window.start, window.stop)
        self.block.steps[0] = 0
        self.size = 1 + len(columns)
        self.registers = np.empty((POOL_CAPACITY + BATCH_SIZE, len(window)))
        self.registers[ABSENT], self.registers[1 : self.size] = 0.0, fields
        self.instructions = np.zeros((POOL_CAPACITY, INSTRUCTION_WIDTH))
        self.instructions[1 : self.size, CONSTANT] = columns
        self.costs = np.zeros(POOL_CAPACITY)
        self.costs[1 : self.size] = OPERATOR_COSTS[language.FIELD] + [*field_costs.values()]
        self.priorities = self.costs.copy()
        self.reads_candidate = np.zeros(POOL_CAPACITY, bool)
        self.reads_candidate[1 : self.size] = columns >= table.column_count
        self.is_integer = np.zeros(POOL_CAPACITY, bool)
        self.constant_costs = np.full(POOL_CAPACITY, math.log(16))
        self.comparisons: dict[int, list[tuple[int, float]]] = {}
        self.states = np.zeros(interpreter.TABLE_SIZE)
        self._registers_by_program = {
            select_field(column): register for register, column in enumerate(field_costs, 1)
        }
        self._classify_registers(1)

    def add_program(self, program: Program | None) -> int:
        """Add ``program`` and its subprograms, whose fields the pool has. Returns its register."""
        if program is None:
            return ABSENT
        if program not in self._registers_by_program:
            operands = [self.add_program(operand) for operand in program.operands]
            row = program.operator, *operands, program.relation, program.modulus, program.constant
            self._registers_by_program[program] = self.add_instructions(np.array([row], float))[0]
        return self._registers_by_program[program]

    def add_instructions(self, instructions: Floats) -> range:
        """Evaluate and keep ``instructions``, and return their registers."""
        added = slice(self.size, self.size + len(instructions))
        self._run_instructions(instructions, added.start)
        self.instructions[added] = instructions
        self.costs[added] = self.priorities[added] = self.compute_costs(instructions)
        self.reads_candidate[added] = self.find_candidate_readers(instructions)
        self.size = added.stop
        self._classify_registers(added.start)
        return range(added.start, added.stop)

    def add_comparisons(self, register: int) -> None:
        """Let the enumeration compare the program in ``register`` with constants."""
        if self.instructions[register, OPERATOR] in language.PREDICATES:
            return
        if comparisons := list_comparisons(self.registers[register]):
            self.comparisons[register] = comparisons
            self.constant_costs[register] = math.log(len({value for _, value in comparisons}))

    def evaluate_batch(self, instructions: Floats) -> Floats:
        """Return the values of at most ``BATCH_SIZE`` instructions, valid until the next call."""
        self._run_instructions(instructions, POOL_CAPACITY)
        return self.registers[POOL_CAPACITY : POOL_CAPACITY + len(instructions)]

    def compute_costs(self, instructions: Floats) -> Floats:
        """Return −ln of each instruction's probability under the grammar, operands included."""
        codes = instructions[:, :CONSTANT].astype(np.int64)
        operators, constants = codes[:, OPERATOR], instructions[:, CONSTANT]
        costs = OPERATOR_COSTS[operators] + self.costs[codes[:, OPERANDS]].sum(axis=1)
        is_aggregate, has_term = operators >= language.COUNT, codes[:, ARGUMENT] != ABSENT
        has_argument = has_term | (constants != 0)
        is_present = np.column_stack(
            [codes[:, interpreter.WHERE : interpreter.PROBE], has_argument]
        )
        clause_costs = -np.log(np.where(is_present, _PRESENCE, 1 - _PRESENCE)).sum(axis=1)
        costs += is_aggregate * (clause_costs + RELATION_COSTS[codes[:, RELATION]])
        is_comparison = (operators >= language.EQUAL) & (operators <= language.LESS)
        is_arithmetic = (operators == language.ADD) | (operators == language.SUBTRACT)
        magnitudes = np.maximum(abs(constants), 1)
        constant_costs = np.where(
            is_comparison,
            self.constant_costs[codes[:, SOURCE]],
            np.log(magnitudes) + np.log1p(magnitudes),
        )
        argument_costs = np.where(
            has_term,
            -math.log(1 - _CONSTANT_PROBABILITY),
            constant_costs - math.log(_CONSTANT_PROBABILITY),
        )
        costs += argument_costs * (is_comparison | is_arithmetic | (is_aggregate & has_argument))
        has_modulus = is_arithmetic | (operators == language.COUNT) | (operators == language.SUM)
        return np.asarray(costs + has_modulus * MODULUS_COSTS.take(codes[:, MODULUS], mode="clip"))

    def find_candidate_readers(self, instructions: Floats) -> Bools:
        """Flag the instructions whose value depends on the candidate action."""
        is_inherited = self.reads_candidate[instructions[:, OPERANDS].astype(np.int64)].any(axis=1)
        return np.asarray(is_inherited | (instructions[:, RELATION] != 0))

    def get_operators(self) -> Ints:
        return self.instructions[: self.size, OPERATOR].astype(np.int64)

    def build_program(self, instruction: Floats) -> Program:
        """Return the syntax tree of an instruction over this pool's registers."""
        operator, *registers, relation, modulus = instruction[:CONSTANT].astype(np.int64).tolist()
        operands = [self.build_program(self.instructions[r]) if r else None for r in registers]
        return Program._make([operator, *operands, relation, modulus, float(instruction[CONSTANT])])

    def _run_instructions(self, instructions: Floats, first_output: int) -> None:
        offsets = np.zeros(len(instructions), np.int64)
        run_instructions(
            instructions, self.registers, first_output, self.block, self.states, offsets
        )

    def _classify_registers(self, start: int) -> None:
        values = self.registers[start : self.size]
        self.is_integer[start : self.size] = ~(np.floor(values) < values).any(axis=1)
