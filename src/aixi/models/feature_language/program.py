"""The abstract syntax of feature programs.

A program has a value after each row of the history: a number, or none (NaN). A predicate is a
program whose value is 0 or 1, and a comparison with none is false.
"""

import math
from collections.abc import Container, Iterator
from typing import NamedTuple

FIELD, PREVIOUS, ADD, SUBTRACT, EQUAL, NOT_EQUAL, GREATER, LESS, AND = range(9)
COUNT, ANY, FIRST, LAST, SUM, MEAN, MIN, MAX, MODE, DISTINCT = range(9, 19)
"""The operators. Those from ``COUNT`` on are aggregates."""
OPERATOR_COUNT = 19
COMPARISONS = (EQUAL, NOT_EQUAL, GREATER, LESS)
PREDICATES = (*COMPARISONS, AND, ANY)

UNRELATED, SAME, ADJACENT, NEAR = range(4)
"""How a row's action relates to the candidate action: not restricted; equal; one step apart in one
field; or different, and at most one step apart in every field."""

MAX_INDEX = 1024
"""The largest index or window. Beyond it the value is none."""
MAX_KEYS = 4096
"""The slots of an aggregate's hash table. A key displaces any other that has its slot."""


class Program(NamedTuple):
    """One operator with its operands. An absent operand is None.

    An aggregate reduces ``source`` over the selected rows of the episode, the current one included.
    Any other operator combines the current values of ``source`` and ``argument``.

    Attributes:
        where: Selects the rows at which this predicate held.
        since: Selects the rows from the last one at which this predicate held.
        key: Selects the rows at which this had the value that ``probe`` has now.
        argument: The right operand. For ``FIRST`` and ``LAST``, the index of a selected row,
            counted from 1. For another aggregate, the number of latest selected rows to reduce.
        relation: Selects the rows whose action has this relation to the candidate action.
        modulus: If not 0, the value is reduced modulo this.
        constant: Stands for an absent ``argument``; 0 for an aggregate without one. For ``FIELD``,
            a column, as the module ``columns`` numbers them.
    """

    operator: int
    source: Program | None = None
    where: Program | None = None
    since: Program | None = None
    key: Program | None = None
    probe: Program | None = None
    argument: Program | None = None
    relation: int = UNRELATED
    modulus: int = 0
    constant: float = 0.0

    @property
    def operands(self) -> tuple[Program | None, ...]:
        return self.source, self.where, self.since, self.key, self.probe, self.argument


def select_field(column: int) -> Program:
    return Program(FIELD, constant=float(column))


def walk_program(program: Program) -> Iterator[Program]:
    """Yield every subprogram, each after its operands."""
    for operand in filter(None, program.operands):
        yield from walk_program(operand)
    yield program


def list_columns(program: Program) -> list[int]:
    """Return the columns that ``program`` reads."""
    return [int(node.constant) for node in walk_program(program) if node.operator == FIELD]


def compute_min_lag(program: Program, columns: Container[int]) -> float:
    """Return the fewest rows back at which ``program`` reads one of ``columns`` at a fixed lag."""
    if program.operator == FIELD:
        return 0 if program.constant in columns else math.inf
    is_shift = program.operator == LAST and not any(program.operands[1:]) and not program.relation
    if program.operator >= COUNT and not is_shift:
        return math.inf
    shift = max(program.constant - 1, 0) if is_shift else int(program.operator == PREVIOUS)
    operands = filter(None, program.operands)
    return shift + min(compute_min_lag(operand, columns) for operand in operands)


def reads_candidate(program: Program, column_count: int) -> bool:
    """Return whether the value depends on the candidate action, in a table of ``column_count``."""
    has_relation = any(node.relation for node in walk_program(program))
    return has_relation or max(list_columns(program), default=0) >= column_count
