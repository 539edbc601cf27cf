"""Propositional formulas over the bits p1, p2, … of an observation."""

import ast
import itertools
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from aixi.core.arrays import Bools
from aixi.core.errors import InputError, InputTypeError, LimitError, validate_integer

AND, OR, XOR, NOT, BIT = "∧", "∨", "⊕", "¬", "p"
MAX_TEXT = 2000
MAX_DEPTH = 50
MAX_LISTED_BITS = 20
_SPELLINGS = frozendict(
    {
        "&": r"∧|&&|\band\b",
        "|": r"∨|\|\||\bor\b",
        "^": r"⊕|\bxor\b",
        "~": r"¬|!|\bnot\b",
    }
)
_OPERATORS = frozendict({ast.BitAnd: AND, ast.BitOr: OR, ast.BitXor: XOR})
_REDUCTIONS = frozendict({AND: np.logical_and, OR: np.logical_or, XOR: np.logical_xor})


class Formula(NamedTuple):
    """An operator and its operands, or one bit, counted from 0. An empty ∧ is true.

    >>> formula = parse_formula("p1 and not (p2 or p3)")
    >>> print(formula, formula.holds(np.array([1, 0, 0], bool)))
    p1 ∧ ¬(p2 ∨ p3) True
    """

    operator: str
    operands: tuple[Formula, ...] = ()
    bit: int = -1

    def holds(self, bits: Bools) -> Bools:
        """Return the truth values, shape [...], for ``bits`` of shape [..., bit_count]."""
        if self.operator == BIT:
            return np.asarray(bits, bool)[..., self.bit]
        if self.operator == NOT:
            return ~self.operands[0].holds(bits)
        truth = np.full(np.shape(bits)[:-1], self.operator == AND)
        for operand in self.operands:
            truth = _REDUCTIONS[self.operator](truth, operand.holds(bits))
        return truth

    @property
    def width(self) -> int:
        """The number of bits that an observation needs."""
        return max([self.bit + 1, *(operand.width for operand in self.operands)])

    def __str__(self) -> str:
        if self.operator == BIT:
            return f"p{self.bit + 1}"
        parts = [
            f"({operand})" if len(operand.operands) > 1 else str(operand)
            for operand in self.operands
        ]
        if self.operator == NOT:
            return NOT + parts[0]
        return f" {self.operator} ".join(parts) or ("true" if self.operator == AND else "false")


def join_formulas(operator: str, operands: Iterable[Formula]) -> Formula:
    parts = tuple(operands)
    return parts[0] if len(parts) == 1 else Formula(operator, parts)


def decode_literal(code: int) -> Formula:
    """The literal whose code is 2·bit, plus 1 if it is negated."""
    variable = Formula(BIT, bit=code // 2)
    return Formula(NOT, (variable,)) if code % 2 else variable


def iterate_literal_codes(bits: int, size: int) -> Iterator[tuple[int, ...]]:
    """Every set of ``size`` literals on different bits."""
    for code_pairs in itertools.combinations([(2 * bit, 2 * bit + 1) for bit in range(bits)], size):
        yield from itertools.product(*code_pairs)


def list_observations(bits: int) -> Bools:
    """Return every observation in index order, shape [2**bits, bits]."""
    validate_integer(
        "the number of bits whose observations are listed", bits, maximum=MAX_LISTED_BITS
    )
    return np.indices((2,) * bits, np.int8).reshape(bits, -1).T.astype(bool)


def parse_formula(text: str | Formula) -> Formula:
    """Parse text such as ``p1 & ~p2``, ``p1 and not p2`` or ``p1 ∧ ¬p2``."""
    if isinstance(text, Formula):
        return text
    if not isinstance(text, str | bool):
        raise InputTypeError(f"a formula must be text such as 'p1 & ~p2', not {text!r}")
    source = " ".join(str(text).lower().split())
    if len(source) > MAX_TEXT:
        raise LimitError(f"the formula has {len(source):,} characters; the limit is {MAX_TEXT:,}")
    for symbol, spellings in _SPELLINGS.items():
        source = re.sub(spellings, symbol, source)
    try:
        return _convert_node(ast.parse(source, mode="eval").body, 0)
    except SyntaxError, RecursionError, MemoryError:
        raise InputError(
            f"cannot read the formula {text!r}: use p1, p2, … with and, or, xor, not and brackets"
        ) from None


def _convert_node(node: ast.expr, depth: int) -> Formula:
    if depth > MAX_DEPTH:
        raise LimitError(f"the formula is nested more than {MAX_DEPTH} deep, the limit")
    match node:
        case ast.Name(id="true" | "false" as name):
            return Formula(AND if name == "true" else OR)
        case ast.Name(id=name) if re.fullmatch(r"p[1-9]\d*", name):
            return Formula(BIT, bit=int(name[1:]) - 1)
        case ast.UnaryOp(op=ast.Invert()):
            return Formula(NOT, (_convert_node(node.operand, depth + 1),))
        case ast.BinOp(op=operator) if type(operator) in _OPERATORS:
            chain: list[ast.expr] = []
            while isinstance(node, ast.BinOp) and type(node.op) is type(operator):
                chain.insert(0, node.right)
                node = node.left
            operands = tuple(_convert_node(operand, depth + 1) for operand in (node, *chain))
            return Formula(_OPERATORS[type(operator)], operands)
    raise SyntaxError
