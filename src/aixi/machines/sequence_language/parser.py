"""Converts programs to and from text. ``ast`` parses the notation; Python never executes it."""

import ast
from functools import cache
from typing import Any

from aixi.core.errors import InputError, validate_integer
from aixi.machines.sequence_language.prefix_code import count_bits
from aixi.machines.sequence_language.syntax import (
    INTEGER,
    LIST,
    NATURAL,
    NUMBERS,
    ONE,
    OPERATORS,
    REAL,
    TEST,
    Expression,
    expand_macro,
    get_macro_basis,
    make,
)

_PLACEHOLDERS = "ABC"
_MAX_MACRO_LENGTH = 64
_MAX_CONSTANT_BITS = 14_000
_SORT_NAMES = frozendict(
    {
        INTEGER: "an integer",
        LIST: "a list",
        TEST: "a test",
        REAL: "a real number",
        NATURAL: "a plain natural number",
        NUMBERS: "a list of one or more plain integers",
    }
)


@cache
def _parse_template(operator: str) -> ast.expr:
    return ast.parse(OPERATORS[operator].template, mode="eval").body


def _fill_template(pattern: Any, arguments: tuple[Any, ...]) -> Any:
    if isinstance(pattern, ast.Name) and pattern.id in _PLACEHOLDERS:
        return _build_ast(arguments[_PLACEHOLDERS.index(pattern.id)])
    if isinstance(pattern, ast.AST):
        fields = {
            name: _fill_template(value, arguments) for name, value in ast.iter_fields(pattern)
        }
        return type(pattern)(**fields)
    return (
        [_fill_template(item, arguments) for item in pattern]
        if isinstance(pattern, list)
        else pattern
    )


def _build_ast(part: Any) -> Any:
    if isinstance(part, Expression):
        part = expand_macro(part)
        return _fill_template(_parse_template(part.operator), part.arguments)
    return ast.Constant(part) if isinstance(part, int) else ast.List(list(map(_build_ast, part)))


class _GeneratorUnwrapper(ast.NodeTransformer):
    def visit_GeneratorExp(self, node: ast.GeneratorExp) -> ast.Name:
        return ast.Name(ast.unparse(self.generic_visit(node))[1:-1])


def format_expression(expression: Expression) -> str:
    # ast.unparse puts redundant parentheses around a generator argument.
    return ast.unparse(_GeneratorUnwrapper().visit(_build_ast(expression)))


def _match_template(pattern: Any, node: Any, bindings: dict[str, ast.expr]) -> bool:
    if isinstance(pattern, ast.Name) and pattern.id in _PLACEHOLDERS:
        bindings[pattern.id] = node
        return isinstance(node, ast.expr) and not isinstance(node, ast.Slice)
    if type(pattern) is not type(node):
        return False
    if isinstance(pattern, ast.AST):
        fields = ast.iter_fields(pattern)
        return all(_match_template(value, getattr(node, name), bindings) for name, value in fields)
    if isinstance(pattern, list):
        pairs = zip(pattern, node, strict=False)
        return len(pattern) == len(node) and all(_match_template(*pair, bindings) for pair in pairs)
    return bool(pattern == node)


def _parse_literal(node: ast.expr, sort: str) -> Any:
    """Return the natural number or integer list in ``node``, or None if it is neither."""
    match node:
        case ast.Constant(value=value) if sort == NATURAL and type(value) is int:
            validate_integer(
                "the number of bits in a constant", value.bit_length(), 0, _MAX_CONSTANT_BITS
            )
            return value
        case ast.List(elts=items) if sort == NUMBERS and items:
            return tuple(map(_parse_signed, items))
    return None


def _parse_signed(node: ast.expr) -> int:
    match node:
        case ast.UnaryOp(op=ast.USub(), operand=operand):
            return -int(_parse_node(operand, NATURAL))
    return int(_parse_node(node, NATURAL))


def _parse_node(node: ast.expr, sort: str) -> Any:
    if (data := _parse_literal(node, sort)) is not None:
        return data
    if isinstance(node, ast.BoolOp) and len(node.values) > 2:
        node = ast.BoolOp(node.op, [ast.BoolOp(node.op, node.values[:-1]), node.values[-1]])
    last_error = None
    for name, operator in OPERATORS.items():
        bindings: dict[str, ast.expr] = {}
        if operator.sort != sort or not operator.template:
            continue
        if operator.template == "A" and _parse_literal(node, operator.argument_sorts) is None:
            continue
        if _match_template(_parse_template(name), node, bindings):
            try:
                parts = [
                    _parse_node(bindings[p], s)
                    for p, s in zip(_PLACEHOLDERS, operator.argument_sorts, strict=False)
                ]
                return fold_macro(make(name, *parts))
            except InputError as error:
                last_error = error
    raise last_error or InputError(
        f"{ast.unparse(node)!r} is not {_SORT_NAMES[sort]} of the language"
    )


def parse_expression(text: str, sort: str = LIST) -> Expression:
    """Parse ``text`` as an expression of the given ``sort``.

    Raises:
        InputError: The text is not such an expression.
        LimitError: A constant has too many bits.
    """
    try:
        node = ast.parse(text.strip(), mode="eval").body
    except (SyntaxError, ValueError) as error:
        raise InputError(f"the program cannot be read: {error.args[0]}") from None
    expression: Expression = _parse_node(node, sort)
    return expression


def _collect_weights(expression: Expression) -> dict[Expression, int]:
    """Map each term of a sum to its coefficient."""
    match expand_macro(expression):
        case ("add" | "subtract" as operator, (left, right)):
            sign = 1 if operator == "add" else -1
            return _collect_weights(left) | {
                part: sign * w for part, w in _collect_weights(right).items()
            }
        case ("negative", (inner,)):
            return {part: -weight for part, weight in _collect_weights(inner).items()}
        case ("multiply", (left, right)) if set(factor := _collect_weights(left)) == {ONE}:
            return {right: factor[ONE]}
        case ("constant", (value,)):
            return {ONE: value}
    return {expression: 1}


def _expand_macros(part: Any) -> Any:
    if not isinstance(part, Expression):
        return part
    operator, arguments = expand_macro(part)
    return Expression(operator, tuple(map(_expand_macros, arguments)))


@cache
def _get_macro_lengths(operator: str) -> dict[Expression, int]:
    """Map each basis expression to the length of the shortest macro that includes it."""
    parts = get_macro_basis(operator, _MAX_MACRO_LENGTH)
    return {part: i + 1 for i, part in enumerate(parts if operator == "linear" else parts[::-1])}


def fold_macro(expression: Expression) -> Expression:
    """Replace a sum or recurrence by a macro, if one has the same text and a shorter code."""
    match expression:
        case ("recur", (total, seed)):
            operator, rest = "linear", [seed]
        case ("add" | "subtract" | "multiply" | "negative", _):
            operator, total, rest = "polynomial", expression, []
        case _:
            return expression
    weights, lengths = _collect_weights(total), _get_macro_lengths(operator)
    if not weights.keys() <= lengths.keys():
        return expression
    parts = get_macro_basis(operator, max(lengths[part] for part in weights))
    macro = make(operator, [weights.get(part, 0) for part in parts], *rest)
    same = expand_macro(macro) == _expand_macros(expression)
    return min(expression, macro, key=count_bits) if same else expression


def fold_macros(part: Any) -> Any:
    """Return the canonical form of an expression, which parsing its text would give."""
    if not isinstance(part, Expression):
        return part
    operator, arguments = expand_macro(part)
    return fold_macro(Expression(operator, tuple(map(fold_macros, arguments))))
