"""Meet-in-the-middle search: solves for the outermost operator and its constants."""

from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np

from aixi.core.arrays import Floats, Ints
from aixi.machines.sequence_language.syntax import ONE, Expression, make
from aixi.synthesis.algebra import Column, find_combination
from aixi.synthesis.enumeration import ExpressionTable, hash_rows
from aixi.synthesis.functions import MAX_MAGNITUDE

_TOLERANCE = 1e-12
_MAX_PAIRS = 6
_SCREENING_REDUNDANCY = 4
_FILTER_BITS = 18
_MIN_TERMS_FOR_PAIRS = 10
_MAX_FACTOR_ROWS = 4000


def _get_column(table: ExpressionTable, row: int, window: slice) -> Column:
    return table.get_expression(row), table.values[row, window].astype(np.int64).tolist()


@cache
def _get_random_directions(point_count: int) -> Floats:
    return np.random.default_rng(0).standard_normal((point_count, 3))


def _build_projection(spans: Floats) -> Floats:
    """Return three random directions orthogonal to ``spans``, and one to all but its last.

    ``spans`` has shape [point_count, span_count], and the result [4, point_count].
    """
    basis, random = np.linalg.qr(spans)[0], _get_random_directions(len(spans))
    return np.vstack([(random - basis @ (basis.T @ random)).T, basis[:, -1]])


def _screen_rows(table: ExpressionTable, window: slice, spans: Floats) -> Ints:
    """Return the rows that lie in ``spans`` at the first few points, a necessary condition."""
    points = slice(spans.shape[1] + _SCREENING_REDUNDANCY)
    residuals = table.values[:, window][:, points] @ _build_projection(spans[points])[0]
    return np.flatnonzero(np.abs(residuals) <= 10 * _TOLERANCE * table.magnitudes)


def _find_parallel_pairs(
    table: ExpressionTable, rows: Ints, projections: Floats
) -> list[tuple[int, int]]:
    """Find pairs of rows that are proportional, up to a multiple of the target."""
    rows = rows[np.argsort(projections[1, rows] / projections[0, rows])]
    sorted_projections = projections.take(rows, axis=1)
    slopes = sorted_projections[1:] / sorted_projections[0]
    close = np.abs(np.diff(slopes)) <= 1e-8 * (1 + np.abs(slopes[:, 1:]))
    same_line = close[0] & close[1]
    groups = np.concatenate([[0], np.cumsum(~same_line)])
    pairs = []
    for group in np.unique(groups[1:][same_line & ~close[2]])[:200]:
        members = np.arange(*np.searchsorted(groups, [group, group + 1]))
        members = members[np.lexsort((rows[members], table.bits[rows[members]]))]
        distances = np.abs(slopes[2, members] - slopes[2, members[0]])
        partner = int(np.argmax(distances > distances.max() / 1e3))
        first, second = rows[members[[0, partner]]]
        pairs.append((int(table.bits[first] + table.bits[second]), int(first), int(second)))
    return [(first, second) for _, first, second in sorted(pairs)[:_MAX_PAIRS]]


def match_sums(
    table: ExpressionTable,
    window: slice,
    target: Sequence[int],
    free: Sequence[Column] = (),
    pairs: bool = True,
) -> Iterator[Expression]:
    """Solve target = α·f + β·g + a constant + multiples of ``free``, for f and g in ``table``.

    In the orthogonal complement of the target, f vanishes or f and g are parallel, which sorting
    detects. If ``pairs`` is false, β is 0.
    """
    if max(map(abs, target)) >= MAX_MAGNITUDE:
        return
    free = [(ONE, [1] * len(target)), *free]
    if len(target) < len(free) + 2 or find_combination(free, target, redundancy=0):
        return
    spans = np.array([*(values for _, values in free), target], dtype=np.float64).T
    pairs &= len(target) >= _MIN_TERMS_FOR_PAIRS
    all_rows = np.arange(len(table.bits))
    screened = slice(None) if pairs else _screen_rows(table, window, spans)
    projections = _build_projection(spans) @ table.values[screened, window].T
    sizes, tolerance = np.abs(projections), _TOLERANCE * table.magnitudes[screened]
    is_single = (sizes[0] + sizes[1] <= tolerance) & (sizes[3] > 1e3 * tolerance)
    choices: list[tuple[int, ...]] = [
        (row,) for row in table.select_shortest(all_rows[screened][is_single], 2 * _MAX_PAIRS)
    ]
    if pairs:
        choices += _find_parallel_pairs(table, all_rows[sizes[0] > 1e6 * tolerance], projections)
    for rows in choices:
        columns = [_get_column(table, row, window) for row in rows]
        if found := find_combination([*columns, *free], target, redundancy=1):
            yield found


def _find_members(keys: Ints, members: Ints) -> Ints:
    """Return the indices of the hash ``keys`` that are in ``members``, without sorting them all."""
    has_prefix = np.zeros(1 << _FILTER_BITS, bool)
    has_prefix[members >> 64 - _FILTER_BITS] = True
    indices = np.flatnonzero(has_prefix[keys >> 64 - _FILTER_BITS])
    return indices[np.isin(keys[indices], members, kind="sort")]


def match_products(
    table: ExpressionTable, window: slice, target: Sequence[int]
) -> Iterator[Expression]:
    """target = f·g, or g / f, for a short f and any g in the table."""
    targets = np.array(target, dtype=np.float64)
    keys = hash_rows(table.values[:, window])
    factors = table.values[:_MAX_FACTOR_ROWS, window]
    usable = np.flatnonzero((factors != 0).all(axis=1))
    for name, invert in (("multiply", np.divide), ("divide", np.multiply)):
        expected = invert(targets, factors[usable])
        is_valid = ((expected == np.rint(expected)) & (np.abs(expected) < MAX_MAGNITUDE)).all(1)
        expected_keys = hash_rows(expected[is_valid])
        rows = dict(zip(expected_keys[::-1].tolist(), usable[is_valid][::-1].tolist(), strict=True))
        found = _find_members(keys, expected_keys)
        pairs = [(row, rows[int(keys[row])]) for row in table.select_shortest(found, 200)]
        for pair in sorted(pairs, key=lambda pair: table.bits[list(pair)].sum())[:2]:
            yield make(name, *map(table.get_expression, pair))


def match_divisions(
    table: ExpressionTable, window: slice, target: Sequence[int]
) -> Iterator[Expression]:
    """target = c // f, f // c or f % c, for a short f in the table and a constant of any size."""
    targets, values = np.array(target, dtype=np.float64), table.values[:_MAX_FACTOR_ROWS, window]
    if targets.min() < 0:
        return
    constants = (targets * values).max(axis=1)
    fits = (values > 0).all(axis=1) & (constants < ((targets + 1) * values).min(axis=1))
    for row in table.select_shortest(np.flatnonzero(fits), 2):
        yield make("quotient", int(constants[row]), table.get_expression(row))
    constants = np.maximum(np.floor(values / (targets + 1)).max(axis=1) + 1, 1)
    fits = (values // constants[:, None] == targets).all(axis=1)
    for row in table.select_shortest(np.flatnonzero(fits), 2):
        yield make("quotient", table.get_expression(row), int(constants[row]))
    moduli = np.gcd.reduce((values - targets).astype(np.int64), axis=1)
    for row in table.select_shortest(np.flatnonzero(moduli > targets.max()), 2):
        yield make("remainder", table.get_expression(row), int(moduli[row]))


def match_target(
    table: ExpressionTable, window: slice, target: Sequence[int], free: Sequence[Column] = ()
) -> Iterator[Expression]:
    """Yield unverified candidate expressions for ``target``.

    Args:
        window: The slice of the table's points to which ``target`` corresponds.
        target: Shape [window_length].
        free: Columns that a sum may include with any coefficient.
    """
    yield from match_sums(table, window, target, free)
    if max(map(abs, target)) < MAX_MAGNITUDE and len(target) > 3:
        yield from match_products(table, window, target)
        yield from match_divisions(table, window, target)
