"""The type expressions of ``schemas.toml``, compiled to predicates.

An expression has Python's syntax, and is parsed but never executed:

- ``int``, ``uint`` (at least 0), ``float`` (any real number), ``bool``, ``str``, ``bytes``,
  ``range``, ``None``, ``any``, ``callable``, ``rng``, ``space``, ``sparse``, ``array`` (that of the
  standard library) or a tag;
- ``list[T]``, ``list[T, length]``, ``set[T]``, ``deque[T]``, ``dict[K, V]``, ``tuple[A, B]``,
  ``tuple[T, ...]`` and ``A | B``;
- a NumPy array with a size for each axis: ``float64[states, actions]``, or ``ndarray[_]`` for any
  dtype;
- a number or array with bounds, as in ``0 <= uint32[outcomes] < states``.

A size or bound is an integer expression over names. A name is an integer field of the same object,
or else takes the size of the first axis that it labels. ``_`` matches any size.
"""

import ast
import operator
from array import array
from collections import deque
from collections.abc import Callable
from numbers import Real
from typing import Any

import numpy as np
from gymnasium import Space

type Sizes = dict[str, Any]
type Predicate = Callable[[Any, Sizes], bool]

_CLASSES: frozendict[str, Any] = frozendict(
    any=object,
    int=(int, np.integer, np.bool_),
    float=(float, int, np.bool_, Real),
    bool=(int, np.integer, np.bool_),
    str=str,
    bytes=bytes,
    range=range,
    array=array,
    rng=np.random.Generator,
    space=Space,
    callable=Callable,
)
_COLLECTIONS: frozendict[str, Any] = frozendict(
    list=list, set=(set, frozenset), deque=deque, tuple=tuple
)
_OPERATORS: frozendict[type, Callable[..., Any]] = frozendict(
    {
        ast.Add: operator.add,
        ast.Sub: operator.sub,
        ast.Mult: operator.mul,
        ast.Pow: operator.pow,
        ast.Lt: operator.lt,
        ast.LtE: operator.le,
    }
)


def compile_type(expression: str, has_tag: Callable[[Any, str], bool]) -> Predicate:
    """Return a predicate of a value and of the sizes bound so far, to which it may add."""

    def compile_node(node: ast.expr) -> Predicate:
        match node:
            case ast.Constant(None):
                return lambda value, _: value is None
            case ast.Name("uint"):
                return lambda value, _: isinstance(value, _CLASSES["int"]) and value >= 0
            case ast.Name("sparse"):
                return lambda value, _: type(value).__module__.startswith("scipy.sparse")
            case ast.Name(name) if name in _CLASSES:
                return lambda value, _: isinstance(value, _CLASSES[name])
            case ast.Name(tag):
                return lambda value, _: has_tag(value, tag)
            case ast.BinOp(left, ast.BitOr(), right):
                first, second = compile_node(left), compile_node(right)
                return lambda value, sizes: first(value, sizes) or second(value, sizes)
            case ast.Compare(minimum, comparisons, [item, *maximum]):
                return _compile_bounds(compile_node(item), minimum, comparisons, maximum)
            case ast.Subscript(ast.Name(name), index):
                return compile_generic(
                    name, index.elts if isinstance(index, ast.Tuple) else [index]
                )
        raise SyntaxError(f"{ast.unparse(node)!r} in {expression!r} is not a type")

    def compile_generic(name: str, arguments: list[ast.expr]) -> Predicate:
        if name == "dict":
            is_key, is_item = map(compile_node, arguments)
            return lambda value, sizes: (
                isinstance(value, dict | frozendict)
                and all(is_key(key, sizes) and is_item(item, sizes) for key, item in value.items())
            )
        if name == "tuple" and ast.unparse(arguments[-1]) != "...":
            parts = [compile_node(argument) for argument in arguments]
            return lambda value, sizes: (
                isinstance(value, tuple)
                and len(value) == len(parts)
                and all(is_part(item, sizes) for is_part, item in zip(parts, value, strict=True))
            )
        if name in _COLLECTIONS:
            is_item, lengths = compile_node(arguments[0]), arguments[1:] if name != "tuple" else []
            return lambda value, sizes: (
                isinstance(value, _COLLECTIONS[name])
                and all(_match_size(length, len(value), sizes) for length in lengths)
                and all(is_item(item, sizes) for item in value)
            )
        dtype = None if name == "ndarray" else np.dtype(name)
        return lambda value, sizes: (
            isinstance(value, np.ndarray)
            and (dtype is None or value.dtype == dtype)
            and value.ndim == len(arguments)
            and all(_match_size(*axis, sizes) for axis in zip(arguments, value.shape, strict=True))
        )

    return compile_node(ast.parse(expression, mode="eval").body)


def _compile_bounds(
    is_item: Predicate, minimum: ast.expr, comparisons: list[ast.cmpop], maximum: list[ast.expr]
) -> Predicate:
    is_above, is_below = _OPERATORS[type(comparisons[0])], _OPERATORS[type(comparisons[-1])]
    return lambda value, sizes: (
        is_item(value, sizes)
        and bool(np.all(is_above(_evaluate_size(minimum, sizes), value)))
        and all(np.all(is_below(value, _evaluate_size(bound, sizes))) for bound in maximum)
    )


def _match_size(node: ast.expr, actual: int, sizes: Sizes) -> bool:
    if isinstance(node, ast.Name):
        return bool(node.id == "_" or sizes.setdefault(node.id, actual) == actual)
    return bool(_evaluate_size(node, sizes) == actual)


def _evaluate_size(node: ast.expr, sizes: Sizes) -> Any:
    match node:
        case ast.Name(name):
            return sizes[name]
        case ast.BinOp(left, operation, right):
            operands = _evaluate_size(left, sizes), _evaluate_size(right, sizes)
            return _OPERATORS[type(operation)](*operands)
    return ast.literal_eval(node)
