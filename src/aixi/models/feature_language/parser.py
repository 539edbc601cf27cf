"""Parses and type-checks the text of a feature program. The text is never executed."""

import ast
import math
from functools import reduce

from aixi.core.errors import InputError, InputTypeError, LimitError, make_unknown_name_error
from aixi.models.feature_language import program as language
from aixi.models.feature_language.columns import get_column_names
from aixi.models.feature_language.evaluator import MAX_NEIGHBOR_FIELDS
from aixi.models.feature_language.formatting import AGGREGATE_NAMES, RELATION_TEXTS
from aixi.models.feature_language.program import Program, reads_candidate, select_field
from aixi.models.features.history_table import HistoryTable

MAX_TEXT_LENGTH = 500
MAX_OPERATORS = 200
MAX_MODULUS = 2**31
_FUNCTIONS = frozendict(
    {name: operator for operator, name in AGGREGATE_NAMES.items()}, previous=language.PREVIOUS
)
_RELATIONS = frozendict(
    {text: relation for relation, text in RELATION_TEXTS.items()}
    | {"candidate == action": language.SAME}
)
_OPERATORS: frozendict[type, int] = frozendict(
    {
        ast.Add: language.ADD,
        ast.Sub: language.SUBTRACT,
        ast.Eq: language.EQUAL,
        ast.NotEq: language.NOT_EQUAL,
        ast.Gt: language.GREATER,
        ast.Lt: language.LESS,
    }
)


def parse_program(text: str, table: HistoryTable) -> Program:
    """Return the program that ``text`` denotes over the columns of ``table``.

    Raises:
        InputError: If it is not a well-typed program. The message quotes the faulty part.
    """
    if not isinstance(text, str):
        raise InputTypeError(f"a feature must be the text of a program, got {text!r:.60}")
    if len(text) > MAX_TEXT_LENGTH:
        raise LimitError(f"a feature has {len(text):,} characters; the limit is {MAX_TEXT_LENGTH}")
    try:
        return _Parser(table).parse_term(ast.parse(text.strip(), mode="eval").body)
    except (SyntaxError, ValueError, OverflowError, RecursionError) as error:
        reason = error.msg if isinstance(error, SyntaxError) else error
        raise InputError(f"the feature {text!r} is not valid: {reason}") from None


class _Parser:
    def __init__(self, table: HistoryTable) -> None:
        self.table, self.operator_count = table, 0
        self.columns = {name: column for column, name in get_column_names(table).items()}

    def parse_term(self, node: ast.expr) -> Program:
        self.operator_count += 1
        if self.operator_count > MAX_OPERATORS:
            raise LimitError(f"it expands to too many operators; the limit is {MAX_OPERATORS}")
        match node:
            case ast.Name() | ast.Subscript():
                if (name := ast.unparse(node)) not in self.columns:
                    raise make_unknown_name_error("field", name, self.columns)
                return select_field(self.columns[name])
            case ast.BinOp(left, ast.Mod(), right):
                modulus = _parse_count(right, "a modulus", MAX_MODULUS)
                dividend = self.parse_term(left)
                if dividend.modulus or dividend.operator == language.FIELD:
                    dividend = Program(language.ADD, dividend)
                return dividend._replace(modulus=modulus)
            case ast.BinOp(left, operator, right) if type(operator) in _OPERATORS:
                return self._parse_binary(_OPERATORS[type(operator)], left, right)
            case ast.Compare(left, [comparison], [right]) if type(comparison) in _OPERATORS:
                return self._parse_binary(_OPERATORS[type(comparison)], left, right)
            case ast.Compare(left, [ast.GtE() | ast.LtE() as comparison], [right]):
                strict = ast.Gt() if isinstance(comparison, ast.GtE) else ast.Lt()
                return self._parse_disjunction(
                    [ast.Compare(left, [test], [right]) for test in (strict, ast.Eq())]
                )
            case ast.BoolOp(ast.And(), operands):
                return self._parse_conjunction(operands)
            case ast.BoolOp(ast.Or(), operands):
                return self._parse_disjunction(operands)
            case ast.UnaryOp(ast.Not(), operand):
                return Program(language.EQUAL, self._parse_predicate(operand))
            case ast.UnaryOp(ast.USub(), operand):
                return Program(language.SUBTRACT, argument=self.parse_term(operand))
            case ast.Call(ast.Name("now" | "adjacent" | "near")):
                raise InputError(
                    f"{ast.unparse(node)} is allowed only in where=, as one `key == now(value)` "
                    "and one relation of (action, candidate), joined to the rest by `and`"
                )
            case ast.Call(ast.Name(name)):
                return self._parse_call(name, node)
        raise InputError(f"{ast.unparse(node)} is not a field, an operation or an aggregate")

    def _parse_binary(self, operator: int, left: ast.expr, right: ast.expr) -> Program:
        if (number := _parse_number(left)) is None:
            source: Program | None = self.parse_term(left)
        else:
            source = Program(language.ADD, constant=number) if number else None
        if (number := _parse_number(right)) is None:
            return Program(operator, source, argument=self.parse_term(right))
        return Program(operator, source, constant=number)

    def _parse_predicate(self, node: ast.expr) -> Program:
        predicate = self.parse_term(node)
        if predicate.operator not in language.PREDICATES:
            raise InputError(f"{ast.unparse(node)} is a number, where a condition is expected")
        return predicate

    def _parse_conjunction(self, nodes: list[ast.expr]) -> Program:
        return self._join_predicates(language.AND, nodes)

    def _parse_disjunction(self, nodes: list[ast.expr]) -> Program:
        return Program(language.GREATER, self._join_predicates(language.ADD, nodes))

    def _join_predicates(self, operator: int, nodes: list[ast.expr]) -> Program:
        predicates = map(self._parse_predicate, nodes)
        return reduce(lambda left, right: Program(operator, left, argument=right), predicates)

    def _parse_call(self, name: str, call: ast.Call) -> Program:
        if name not in _FUNCTIONS:
            raise make_unknown_name_error("function", name, _FUNCTIONS)
        operator = _FUNCTIONS[name]
        source_count = int(operator not in (language.COUNT, language.ANY))
        if len(call.args) != source_count:
            expected = "one positional argument" if source_count else "keyword arguments only"
            raise InputError(f"{name}() takes {expected}, got {ast.unparse(call)}")
        program = Program(operator, self.parse_term(call.args[0]) if call.args else None)
        for keyword in call.keywords:
            if keyword.arg not in (allowed := _list_keywords(operator)):
                listed = ", ".join(allowed) or "no keywords"
                raise InputError(f"{name}() takes {listed}, got {ast.unparse(keyword)}")
            if keyword.arg == "where":
                program = self._parse_where(program, keyword.value)
            elif keyword.arg == "since":
                program = program._replace(since=self._parse_predicate(keyword.value))
            elif _parse_number(keyword.value) is None:
                program = program._replace(argument=self.parse_term(keyword.value))
            else:
                count = _parse_count(keyword.value, f"the {keyword.arg}", language.MAX_INDEX)
                program = program._replace(constant=float(count))
        self._check_aggregate(program, ast.unparse(call))
        return program

    def _parse_where(self, program: Program, node: ast.expr) -> Program:
        is_conjunction = isinstance(node, ast.BoolOp) and isinstance(node.op, ast.And)
        filters = []
        for condition in node.values if is_conjunction else [node]:  # type: ignore[attr-defined]
            match condition:
                case _ if ast.unparse(condition) in _RELATIONS and not program.relation:
                    program = program._replace(relation=_RELATIONS[ast.unparse(condition)])
                case ast.Compare(
                    key, [ast.Eq()], [ast.Call(ast.Name("now"), [probe], [])]
                ) | ast.Compare(ast.Call(ast.Name("now"), [probe], []), [ast.Eq()], [key]) if (
                    not program.key
                ):
                    program = program._replace(
                        key=self.parse_term(key), probe=self.parse_term(probe)
                    )
                case _:
                    filters.append(condition)
        return program._replace(where=self._parse_conjunction(filters) if filters else None)

    def _check_aggregate(self, program: Program, text: str) -> None:
        per_row = filter(None, (program.source, program.where, program.since, program.key))
        if any(reads_candidate(operand, self.table.column_count) for operand in per_row):
            raise InputError(
                f"{text} reads the candidate at past cycles; write `key == now(candidate)`"
            )
        has_argument = program.argument or program.constant
        if (program.key or program.relation) and (
            has_argument or program.operator >= language.MODE
        ):
            raise InputError(
                f"{text} combines now() or a relation with index=, window=, mode() or distinct()"
            )
        actions = self.table.actions
        if program.relation and actions.count > language.MAX_KEYS:
            raise LimitError(f"{text} needs at most {language.MAX_KEYS:,} actions")
        if program.relation > language.SAME and len(actions.sizes) > MAX_NEIGHBOR_FIELDS:
            raise LimitError(f"{text} needs an action of at most {MAX_NEIGHBOR_FIELDS} fields")


def _list_keywords(operator: int) -> tuple[str, ...]:
    if operator == language.PREVIOUS:
        return ()
    if operator in (language.FIRST, language.LAST):
        return "where", "since", "index"
    has_window = operator == language.COUNT or language.SUM <= operator <= language.MAX
    return ("where", "since", "window") if has_window else ("where", "since")


def _parse_number(node: ast.expr) -> float | None:
    match node:
        case ast.Constant(int() | float() as number) if math.isfinite(number):
            return float(number)
        case ast.UnaryOp(ast.USub(), operand) if (magnitude := _parse_number(operand)) is not None:
            return -magnitude
    return None


def _parse_count(node: ast.expr, name: str, maximum: int) -> int:
    number = _parse_number(node)
    if number is None or not (number.is_integer() and 1 <= number <= maximum):
        raise InputError(
            f"{name} must be an integer from 1 to {maximum:,}, got {ast.unparse(node)}"
        )
    return int(number)
