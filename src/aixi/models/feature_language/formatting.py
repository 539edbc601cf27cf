"""Feature programs as text, in the syntax that ``parse_program`` reads."""

from collections.abc import Mapping

from aixi.models.feature_language import program as language
from aixi.models.feature_language.program import Program

AGGREGATE_NAMES = frozendict(
    enumerate(
        ("count", "any", "first", "last", "sum", "mean", "min", "max", "mode", "distinct"),
        language.COUNT,
    )
)
RELATION_TEXTS = frozendict(
    {
        language.SAME: "action == candidate",
        language.ADJACENT: "adjacent(action, candidate)",
        language.NEAR: "near(action, candidate)",
    }
)
_CONJUNCTION, _COMPARISON, _ADDITION, _REMAINDER, _ATOM = range(5)
"""Precedence levels."""
_INFIX_OPERATORS = frozendict(
    {
        language.AND: ("and", _CONJUNCTION),
        language.EQUAL: ("==", _COMPARISON),
        language.NOT_EQUAL: ("!=", _COMPARISON),
        language.GREATER: (">", _COMPARISON),
        language.LESS: ("<", _COMPARISON),
        language.ADD: ("+", _ADDITION),
        language.SUBTRACT: ("-", _ADDITION),
    }
)


def format_program(program: Program, names: Mapping[int, str], min_level: int = 0) -> str:
    """Return ``program`` as text, in parentheses if its precedence is below ``min_level``."""
    if program.modulus:
        dividend = program._replace(modulus=0)
        if dividend.operator == language.ADD and not (dividend.argument or dividend.constant):
            dividend = dividend.source or dividend
        text = f"{format_program(dividend, names, _REMAINDER)} % {program.modulus}"
        level = _REMAINDER
    elif program.operator in _INFIX_OPERATORS:
        symbol, level = _INFIX_OPERATORS[program.operator]
        left = _format_operand(program.source, 0.0, names, level + (level == _COMPARISON))
        right = _format_operand(program.argument, program.constant, names, level + 1)
        text = f"{left} {symbol} {right}"
    elif program.operator == language.FIELD:
        text, level = names[int(program.constant)], _ATOM
    else:
        name = AGGREGATE_NAMES.get(program.operator, "previous")
        text, level = f"{name}({', '.join(_list_arguments(program, names))})", _ATOM
    return f"({text})" if level < min_level else text


def format_number(number: float) -> str:
    return repr(float(number)).removesuffix(".0")


def _format_operand(
    operand: Program | None, constant: float, names: Mapping[int, str], min_level: int = 0
) -> str:
    return format_program(operand, names, min_level) if operand else format_number(constant)


def _list_arguments(program: Program, names: Mapping[int, str]) -> list[str]:
    arguments = [format_program(program.source, names)] if program.source else []
    conditions = [RELATION_TEXTS[program.relation]] if program.relation else []
    if program.key and program.probe:
        key = format_program(program.key, names, _ADDITION)
        conditions.append(f"{key} == now({format_program(program.probe, names)})")
    if program.where:
        conditions.append(format_program(program.where, names))
    if conditions:
        arguments.append(f"where={' and '.join(conditions)}")
    if program.since:
        arguments.append(f"since={format_program(program.since, names)}")
    if program.argument or program.constant:
        keyword = "index" if program.operator in (language.FIRST, language.LAST) else "window"
        value = _format_operand(program.argument, program.constant, names)
        arguments.append(f"{keyword}={value}")
    return arguments
