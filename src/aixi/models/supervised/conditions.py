"""The boolean tests on a row from which rules are built, each with its code length."""

import itertools
import math
from enum import Enum
from typing import NamedTuple

import numpy as np

from aixi.core.arrays import Bools, Floats, Ints
from aixi.models.supervised.bitsets import Bitsets, pack_bits
from aixi.models.supervised.columns import ColumnEncoder
from aixi.models.supervised.rounding import round_bits

MAX_EQUALITY_TESTS = 4000
"""Total over the text columns. Each is tested for its 4 to 200 most frequent values."""
MAX_LEVELS = 8
"""A column with at most this many integer values is also tested for equality."""
MAX_THRESHOLDS = 1024
"""Total over the numeric columns. Each gets between 8 and 256."""
MAX_PAIRS = 128
PAIR_PRIOR = 1 / 8
TEST_BATCH_SIZE = 256


class Operator(Enum):
    EQUALS = "equals"
    ABOVE = "above"
    MISSING = "missing"
    SAME_AS = "same as"


class ColumnTest(NamedTuple):
    column: int
    kind: Operator
    operand: float
    """A value, a threshold or another column."""
    true_text: str
    false_text: str

    def evaluate_rows(self, values: Floats) -> Bools:
        column = values[:, self.column]
        if self.kind is Operator.MISSING:
            return np.asarray(np.isnan(column))
        if self.kind is Operator.ABOVE:
            return column > self.operand
        other = values[:, int(self.operand)] if self.kind is Operator.SAME_AS else self.operand
        return np.asarray(column == other)


class Conditions:
    """Literal 2t says that test t holds, and 2t + 1 that it fails. The last test always holds.

    A literal's code names a column, one of that column's tests, and yes or no.
    """

    def __init__(self, columns: ColumnEncoder, values: Floats) -> None:
        levels = [np.unique(column[~np.isnan(column)]) for column in values.T]
        is_continuous = np.array([len(unique) > MAX_LEVELS for unique in levels])
        self.continuous_count = int((is_continuous & ~columns.is_text).sum())
        max_splits = int(np.clip(MAX_THRESHOLDS // max(self.continuous_count, 1), 8, 256))
        groups = [
            _build_text_tests(columns, index, column)
            if columns.is_text[index]
            else _build_numeric_tests(columns.names[index], index, column, max_splits)
            for index, column in enumerate(values.T)
        ]
        groups = [group for group in groups if group]
        pairs = _build_pair_tests(columns, levels, {group[0].column for group in groups})
        self.tests = [*itertools.chain(*groups), *pairs]
        self.column_count = len(groups)
        self.always = 2 * len(self.tests)
        self.never = self.always + 1
        column_prior = (1 - PAIR_PRIOR * bool(pairs)) / max(len(groups), 1)
        priors = [column_prior / len(group) for group in groups for _ in group]
        priors += [PAIR_PRIOR / len(pairs) for _ in pairs]
        self.bits = round_bits(np.repeat([*(1 - np.log2(priors)), 0.0], 2))
        # For each test on one column: that column, and the bits that select the test within it.
        self.source_columns = np.array([t.column for group in groups for t in group], np.int64)
        self.bits_within = round_bits(np.log2([len(group) for group in groups for _ in group]))

    def compute_truth_table(self, values: Floats, literals: Ints | None = None) -> Bitsets:
        """Return the rows in which each literal is true, shape [literal_count, word_count].

        If ``literals`` is given, only their entries are valid.
        """
        is_needed = np.full(len(self.tests) + 1, literals is None)
        if literals is not None:
            is_needed[literals // 2] = True
        indices = np.flatnonzero(is_needed[:-1])
        by_column = np.asfortranarray(values) if len(indices) else values
        is_true = np.zeros((len(self.tests) + 1, -(-len(values) // 64)), np.uint64)
        for start in range(0, len(indices), TEST_BATCH_SIZE):
            batch = indices[start : start + TEST_BATCH_SIZE]
            flags = [self.tests[index].evaluate_rows(by_column) for index in batch.tolist()]
            is_true[batch] = pack_bits(np.array(flags))
        is_true[-1] = pack_bits(np.ones(len(values), bool))
        return np.stack([is_true, is_true ^ is_true[-1]], axis=1).reshape(self.never + 1, -1)

    def simplify_conjunction(self, literals: list[int]) -> list[int]:
        """Return sorted ``literals`` without padding or thresholds implied by tighter ones."""
        retained: dict[object, int] = {}
        for literal in sorted(set(literals) - {self.always}):
            test, negated = self.tests[literal // 2], literal % 2
            key = (test.column, negated) if test.kind is Operator.ABOVE else literal
            retained[key] = retained.get(key, literal) if negated else literal
        return sorted(retained.values())

    def format_literal(self, literal: int) -> str:
        test = self.tests[literal // 2]
        return test.false_text if literal % 2 else test.true_text


def select_frequent_values(column: Floats, is_text: Bools) -> Floats:
    """Return the most frequent values of a text column, or none if all values are unique."""
    values, counts = np.unique(column, return_counts=True)
    min_count = 2 if len(values) > max(len(column) / 2, MAX_LEVELS) else 1
    max_values = np.clip(MAX_EQUALITY_TESTS // is_text.sum(), 4, 200)
    frequent = np.sort(np.argsort(-counts, kind="stable")[:max_values])
    return values[frequent[counts[frequent] >= min_count]] if len(values) > 1 else values[:0]


def is_categorical(levels: Floats, row_count: int) -> bool:
    return len(levels) <= min(MAX_LEVELS, row_count / 3) and bool((levels % 1 == 0).all())


def _build_text_tests(columns: ColumnEncoder, index: int, column: Floats) -> list[ColumnTest]:
    name, values = columns.names[index], select_frequent_values(column, columns.is_text)
    categories = [columns.categories[int(value)] for value in values]
    if len(values) == 2 and np.isin(column, values).all():
        true_text, false_text = f"{name} = {categories[1]}", f"{name} = {categories[0]}"
        return [ColumnTest(index, Operator.EQUALS, values[1], true_text, false_text)]
    return [
        ColumnTest(index, Operator.EQUALS, value, f"{name} = {category}", f"{name} ≠ {category}")
        for value, category in zip(values, categories, strict=True)
    ]


def _build_numeric_tests(
    name: str, index: int, column: Floats, max_splits: int
) -> list[ColumnTest]:
    present = np.sort(column[~np.isnan(column)])
    levels = np.unique(present)
    intervals = np.arange(len(levels) - 1)
    if len(intervals) > max_splits:
        quantiles = present[np.arange(1, max_splits + 1) * len(present) // (max_splits + 1)]
        intervals = np.unique(np.minimum(np.searchsorted(levels, quantiles), intervals[-1]))
    has_missing = 0 < len(present) < len(column)
    has_codes = is_categorical(levels, len(column))
    tests = []
    for interval in intervals:
        threshold = _round_between(float(levels[interval]), float(levels[interval + 1]))
        true_text, false_text = f"{name} > {threshold:.15g}", f"{name} ≤ {threshold:.15g}"
        if has_codes and interval == 0:
            false_text = f"{name} = {levels[0]:.15g}"
        if has_codes and interval == len(levels) - 2:
            true_text = f"{name} = {levels[-1]:.15g}"
        if has_missing:
            false_text = f"({false_text} or missing)"
        tests.append(ColumnTest(index, Operator.ABOVE, threshold, true_text, false_text))
    for level in levels[1:-1] if has_codes else ():
        true_text, false_text = f"{name} = {level:.15g}", f"{name} ≠ {level:.15g}"
        tests.append(ColumnTest(index, Operator.EQUALS, level, true_text, false_text))
    if has_missing:
        tests.append(
            ColumnTest(index, Operator.MISSING, 0, f"{name} is missing", f"{name} is given")
        )
    return tests


def _round_between(low: float, high: float) -> float:
    """Return a threshold in [``low``, ``high``) with few digits, so that it prints exactly."""
    threshold = round((low + high) / 2, -math.floor(math.log10(high - low) - 0.5))
    return threshold if low <= threshold < high else low


def _build_pair_tests(
    columns: ColumnEncoder, levels: list[Floats], tested: set[int]
) -> list[ColumnTest]:
    """Equality of two columns that range over the same few values."""
    columns_by_domain: dict[tuple[float, ...], list[int]] = {}
    for index in sorted(tested):
        text = columns.is_text[index]
        domain = [level for level in levels[index] if not text or level != columns.codes.get("")]
        if 2 < len(domain) <= 2 * MAX_LEVELS:
            columns_by_domain.setdefault((text, *domain), []).append(index)
    if sum(math.comb(len(group), 2) for group in columns_by_domain.values()) > MAX_PAIRS:
        return []
    tests = []
    for group in columns_by_domain.values():
        for a, b in itertools.combinations(group, 2):
            left, right = columns.names[a], columns.names[b]
            texts = f"{left} equals {right}", f"{left} differs from {right}"
            tests.append(ColumnTest(a, Operator.SAME_AS, b, *texts))
    return tests
