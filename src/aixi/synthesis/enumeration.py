"""Bottom-up enumeration of integer expressions, pruned by observational equivalence."""

from bisect import bisect_right
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from itertools import count, product
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from aixi.core.arrays import Bools, Floats, Ints
from aixi.machines.sequence_language.prefix_code import count_bits
from aixi.machines.sequence_language.syntax import (
    OPERATORS,
    Expression,
    N,
    make,
    make_constant,
    substitute_n,
)
from aixi.synthesis.functions import (
    MAX_MAGNITUDE,
    Point,
    evaluate_at,
    list_unary_functions,
    make_points,
)

_CONSTANTS = range(11)
_SMALL_ARGUMENT, _LARGE_ARGUMENT, _ROWS_WITH_LARGE_ARGUMENTS = 1 << 9, 1 << 20, 12
_MAX_BITS = 64
_PASCAL_SIZE = 128


def _cast_to_integers(function: Callable[[Ints, Ints], Ints]) -> Callable[[Floats, Floats], Floats]:
    return lambda x, y: function(x.astype(np.int64), y.astype(np.int64)).astype(np.float64)


@cache
def _build_pascal_table() -> Floats:
    """Return binomial coefficients, padded with NaN for out-of-range arguments."""
    table = np.full((_PASCAL_SIZE + 2, _PASCAL_SIZE + 2), np.nan)
    table[1:-1, 1:-1] = 0
    table[1:-1, 1] = 1
    for row in range(2, _PASCAL_SIZE + 1):
        table[row, 2:-1] = table[row - 1, 1:-2] + table[row - 1, 2:-1]
    return table


def _look_up_binomial(top: Floats, bottom: Floats) -> Floats:
    table = _build_pascal_table()
    row, column = (np.clip(side + 1, 0, len(table) - 1).astype(np.intp) for side in (top, bottom))
    return table.take(row * len(table) + column)


_BINARY: frozendict[str, Callable[[Floats, Floats], Floats]] = frozendict(
    add=np.add,
    subtract=np.subtract,
    multiply=np.multiply,
    quotient=lambda x, y: np.floor(x / y),
    remainder=lambda x, y: x - y * np.floor(x / y),
    power=lambda x, y: np.rint(x ** np.where(y < 0, np.nan, y)),
    gcd=_cast_to_integers(np.gcd),
    binomial=_look_up_binomial,
    xor=_cast_to_integers(np.bitwise_xor),
    bit_and=_cast_to_integers(np.bitwise_and),
)
_COMMUTATIVE = ("add", "multiply", "gcd", "xor", "bit_and")


class _MemoizedFunction:
    """One function's values, each computed by the interpreter when first needed."""

    def __init__(self, function: Expression) -> None:
        self.function, self.bits = function, count_bits(function) - count_bits(N)
        self._value_by_argument: dict[int, float] = {}

    def __call__(self, arguments: list[int]) -> Floats:
        known = self._value_by_argument
        if new := [argument for argument in arguments if argument not in known]:
            values = evaluate_at(self.function, make_points(new)).tolist()
            known.update(zip(new, values, strict=True))
        return np.array([known[argument] for argument in arguments])


@cache
def _get_unary_functions() -> list[_MemoizedFunction]:
    return [_MemoizedFunction(function) for function in list_unary_functions()]


@cache
def _get_hash_multipliers(width: int) -> Ints:
    return np.random.default_rng(0).integers(-(2**63), 2**63, width) | 1


def hash_rows(values: Floats | Bools) -> Ints:
    """Hash ``values`` of shape [row_count, point_count] to shape [row_count]."""
    multipliers = _get_hash_multipliers(values.shape[-1])
    return np.asarray(np.einsum("rp,p", values.astype(np.int64), multipliers))


type Rule = Expression | _MemoizedFunction | str


def find_first_occurrences(keys: Ints) -> Ints:
    """For each key, return the index of its first occurrence. Faster than a stable sort."""
    order = np.argsort(keys)
    sorted_keys = keys[order]
    is_new = np.ones(len(keys), bool)
    is_new[1:] = sorted_keys[1:] != sorted_keys[:-1]
    first_indices = np.empty_like(order)
    first_indices[order] = np.minimum.reduceat(order, np.flatnonzero(is_new))[is_new.cumsum() - 1]
    return first_indices


class _Batch(NamedTuple):
    """Consecutive candidates: ``rule`` applied to each pair of rows in ``left`` × ``right``."""

    first_candidate: int
    rule: Rule
    left: Ints | range = range(1)
    right: range = range(1)


class _UnaryArguments(NamedTuple):
    """The rows of one level that unary functions take, and their distinct values."""

    rows: Ints
    distinct: list[int]
    indices: Ints
    """The index in ``distinct`` of each value, shape [point_count, len(rows)]."""


class ExpressionTable:
    """The shortest expression found for each distinct vector of values.

    ``values`` has shape [row_count, point_count]; ``bits`` and ``magnitudes`` have shape
    [row_count]. The values at one point are contiguous, so that reductions over points vectorise.

    Args:
        leaves: The expressions to combine with each other and with small constants.
        points: The values of (n, k, a) at which expressions are compared.
        candidates: The approximate number of expressions to evaluate.
        extras: Expressions that are added last and are not combined, with their values.
    """

    def __init__(
        self,
        leaves: Sequence[Expression],
        points: Sequence[Point],
        candidates: int,
        extras: Mapping[Expression, Floats] = frozendict(),
    ) -> None:
        given = {
            leaf: evaluate_at(leaf, points) for leaf in [*map(make_constant, _CONSTANTS), *leaves]
        }
        capacity = candidates + len(given) + len(extras)
        self._values = np.empty((len(points), capacity))
        self._bits, self._candidates, self._keys = np.empty((3, capacity), np.int64)
        self._magnitudes = np.empty(capacity)
        self._batches: list[_Batch] = []
        self._levels: dict[int, range] = {}
        self._unary_arguments: dict[int, _UnaryArguments] = {}
        self._row_count = self._pending_count = self._candidate_count = 0
        self._remaining_candidates = candidates
        self.row_of: dict[Expression, int] = {}
        """For each leaf and extra that is defined at every point, the row that holds its values."""
        leaf_bits = {leaf: count_bits(leaf) for leaf in given}
        with np.errstate(all="ignore"):
            for level in count(1):
                start = self._row_count
                level_leaves = {leaf: given[leaf] for leaf in given if leaf_bits[leaf] == level}
                self._append_leaves(level_leaves)
                self._append_unary_candidates(level)
                self._append_binary_candidates(level)
                self._store_pending_rows(list(level_leaves), level)
                if self._row_count > start:
                    self._levels[level] = range(start, self._row_count)
                if self._remaining_candidates <= 0 or level == _MAX_BITS:
                    break
            last_leaves = {leaf: given[leaf] for leaf in given if leaf_bits[leaf] > level}
            self._append_leaves(last_leaves := {**last_leaves, **extras})
            self._store_pending_rows(list(last_leaves), [*map(count_bits, last_leaves)])
        rows = slice(self._row_count)
        self.values, self.bits = self._values[:, rows].T, self._bits[rows]
        self.magnitudes = self._magnitudes[rows]

    def get_expression(self, row: int) -> Expression:
        candidate = int(self._candidates[row])
        index = bisect_right(self._batches, candidate, key=attrgetter("first_candidate")) - 1
        first_candidate, rule, left_rows, right_rows = self._batches[index]
        left_index, right_index = divmod(candidate - first_candidate, len(right_rows))
        left, right = left_rows[left_index], right_rows[right_index]
        if isinstance(rule, Expression):
            return rule
        if isinstance(rule, _MemoizedFunction):
            return substitute_n(rule.function, self.get_expression(left))  # type: ignore[no-any-return]
        return make(rule, self.get_expression(left), self.get_expression(right))

    def select_shortest(self, rows: Ints, max_count: int) -> list[int]:
        chosen: list[int] = rows[np.argsort(self.bits[rows], kind="stable")[:max_count]].tolist()
        return chosen

    def _append_batch(self, values: Floats, rule: Rule, *argument_rows: Any) -> None:
        """Append pending rows with ``values`` of shape [point_count, candidate_count]."""
        start, count = self._row_count + self._pending_count, values.shape[1]
        self._values[:, start : start + count] = values
        self._batches.append(_Batch(self._candidate_count, rule, *argument_rows))
        self._pending_count += count
        self._candidate_count += count

    def _append_leaves(self, leaves: Mapping[Expression, Floats]) -> None:
        for leaf, values in leaves.items():
            self._append_batch(values[:, None], leaf)

    def _get_unary_arguments(self, level: int) -> _UnaryArguments:
        if level not in self._unary_arguments:
            rows = np.arange(self._levels[level].start, self._levels[level].stop)
            values = self._values[:, rows[0] : rows[-1] + 1]
            may_be_large = rows < len(_CONSTANTS) + _ROWS_WITH_LARGE_ARGUMENTS
            limits = np.where(may_be_large, _LARGE_ARGUMENT, _SMALL_ARGUMENT)
            low, high = values.min(axis=0), values.max(axis=0)
            is_valid = (low >= 0) & (low < high) & (high < limits)
            arguments = values[:, is_valid].astype(np.intp)
            is_present = np.zeros(arguments.max(initial=0) + 1, bool)
            is_present[arguments] = True
            distinct, ranks = np.flatnonzero(is_present), np.empty(len(is_present), np.intp)
            ranks[distinct] = np.arange(len(distinct))
            self._unary_arguments[level] = _UnaryArguments(
                rows[is_valid], distinct.tolist(), ranks[arguments]
            )
        return self._unary_arguments[level]

    def _append_unary_candidates(self, level: int) -> None:
        for function in _get_unary_functions():
            if self._remaining_candidates > 0 and level - function.bits in self._levels:
                rows, distinct, indices = self._get_unary_arguments(level - function.bits)
                rows = rows[: self._remaining_candidates]
                values = function(distinct).take(indices[:, : len(rows)])
                self._append_batch(values, function, rows)
                self._remaining_candidates -= len(rows)

    def _append_binary_candidates(self, level: int) -> None:
        for (name, function), (size, first) in product(_BINARY.items(), self._levels.items()):
            other_size = level - OPERATORS[name].bits - size
            second = self._levels.get(other_size)
            if second is None or (name in _COMMUTATIVE and size < other_size):
                continue
            pair_count = min(len(first) * len(second), self._remaining_candidates)
            if not pair_count:
                return
            x = self._values[:, first.start : first[(pair_count - 1) // len(second)] + 1, None]
            y = self._values[:, None, second.start : second.stop]
            values = function(x, y).reshape(len(x), -1)[:, :pair_count]
            self._append_batch(values, name, first, second)
            self._remaining_candidates -= pair_count

    def _store_pending_rows(self, leaves: list[Expression], bits: int | list[int]) -> None:
        """Keep the pending rows that are defined at every point and have new values.

        The first pending rows are those of ``leaves``, which alone may be constant.
        """
        start, stop = self._row_count, self._row_count + self._pending_count
        if start == stop:
            return
        values = self._values[:, start:stop]
        low, high = values.min(axis=0), values.max(axis=0)
        magnitudes = np.maximum(-low, high)
        is_varying = low < high
        is_varying[: len(leaves)] = True
        useful = np.flatnonzero(is_varying & (magnitudes < MAX_MAGNITUDE))
        keys = hash_rows(values.T)[useful]
        first = find_first_occurrences(np.concatenate([self._keys[:start], keys]))
        is_first = first == np.arange(len(first))
        leaf_indices = useful[useful < len(leaves)].tolist()
        leaf_rows = is_first.cumsum()[first[start : start + len(leaf_indices)]] - 1
        for index, row in zip(leaf_indices, leaf_rows.tolist(), strict=True):
            self.row_of[leaves[index]] = row
        kept = useful[is_first[start:]]
        rows = slice(start, start + len(kept))
        self._bits[rows] = np.broadcast_to(bits, stop - start)[kept]
        self._candidates[rows] = self._candidate_count - self._pending_count + kept
        self._keys[rows], self._magnitudes[rows] = keys[is_first[start:]], magnitudes[kept]
        for point_values in self._values:
            point_values[rows] = point_values[start:stop].take(kept)
        self._row_count, self._pending_count = rows.stop, 0
