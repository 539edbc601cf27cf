"""The symbol counts at the leaves of percept trees, and the predictions that they give."""

import math

import numpy as np

from aixi.core.arrays import Ints
from aixi.inference.dirichlet import CONCENTRATION, compute_random_odds
from aixi.models.features.history_table import FIRST_FIELD, HistoryTable
from aixi.models.features.rows import factorize_tuples
lazy from aixi.models.context_tree.field_counts import FieldCounts

TOTAL = 0
"""No percept symbol is 0, so each dictionary of counts keeps its total under that key."""
MAX_LOOP_COLUMNS = 40
"""For a wider percept, array operations over the fields are faster than a loop."""

type Counts = dict[int, int]


class LeafCounts:
    """At each leaf, an even mixture of a constant source and a Dirichlet one.

    Both are centred on the column's overall frequencies b(x) = nₓ/(n + 1). The remaining 1/(n + 1)
    is shared among the symbols not yet seen. A cycle's leaf ids may stop before the fields.

    Args:
        leaf_ids: Shape [len(rows), percept_width].

    Attributes:
        field_counts: The counts of every observation field if the percept is wide, else None.
    """

    def __init__(self, table: HistoryTable, rows: Ints, leaf_ids: Ints) -> None:
        width = table.percept_width
        self.field_counts: FieldCounts | None = None
        if width > MAX_LOOP_COLUMNS:
            self.field_counts = FieldCounts(table, rows, leaf_ids[:, FIRST_FIELD:])
            width, leaf_ids = FIRST_FIELD, leaf_ids[:, :FIRST_FIELD]
        symbols = table.symbols[rows, :width]
        self.alphabet_sizes = [table.get_alphabet_size(column) for column in range(width)]
        self.by_leaf: dict[int, Counts] = {}
        pairs = np.stack([leaf_ids.ravel(), symbols.ravel()])
        first_items, ids = factorize_tuples(pairs)
        for leaf_id, symbol, count in zip(
            *pairs[:, first_items].tolist(), np.bincount(ids).tolist(), strict=True
        ):
            _add_count(self.by_leaf.setdefault(leaf_id, {TOTAL: 0}), symbol, count)
        # Every symbol of the table gets an overall count, so that only a new one is an escape.
        self.overall: list[Counts] = [{TOTAL: 0} for _ in range(width)]
        reward_count, *field_counts = table.get_alphabet_counts()
        known_counts = [reward_count, 0, *field_counts][:width]
        for overall, column, known_count in zip(self.overall, symbols.T, known_counts, strict=True):
            for symbol, count in enumerate(np.bincount(column, minlength=known_count + 1).tolist()):
                if count or 0 < symbol <= known_count:
                    _add_count(overall, symbol, max(count, 1))

    def compute_code_lengths(self, leaf_ids: list[int], symbols: list[int]) -> list[float]:
        nats = [
            -math.log(_predict_symbol(self.by_leaf.get(leaf_id), symbol, overall, size))
            for leaf_id, symbol, overall, size in zip(
                leaf_ids, symbols, self.overall, self.alphabet_sizes, strict=False
            )
        ]
        if self.field_counts and len(leaf_ids) > FIRST_FIELD:
            nats += self.field_counts.compute_code_lengths(leaf_ids, symbols).tolist()
        return nats

    def add_cycle(self, leaf_ids: list[int], symbols: list[int]) -> None:
        for leaf_id, symbol, overall in zip(leaf_ids, symbols, self.overall, strict=False):
            _add_count(self.by_leaf.setdefault(leaf_id, {TOTAL: 0}), symbol, 1)
            _add_count(overall, symbol, 1)
        if self.field_counts and len(leaf_ids) > FIRST_FIELD:
            self.field_counts.add_cycle(leaf_ids, symbols)

    def add_initial_observation(self, symbols: list[int]) -> None:
        for symbol, overall in zip(symbols[FIRST_FIELD:], self.overall[FIRST_FIELD:], strict=False):
            if symbol not in overall:
                _add_count(overall, symbol, 1)
        if self.field_counts:
            self.field_counts.add_initial_observation(symbols)


def _add_count(counts: Counts, symbol: int, count: int) -> None:
    counts[symbol] = counts.get(symbol, 0) + count
    counts[TOTAL] += count


def _compute_frequency(overall: Counts, symbol: int, alphabet_size: float) -> float:
    unseen_count = alphabet_size - (len(overall) - 1)
    if symbol in overall:
        return overall[symbol] / (overall[TOTAL] + (unseen_count > 0))
    return 1 / (overall[TOTAL] + 1) / (unseen_count if unseen_count < math.inf else 1)


def _predict_symbol(
    counts: Counts | None, symbol: int, overall: Counts, alphabet_size: float
) -> float:
    frequency = _compute_frequency(overall, symbol, alphabet_size)
    if counts is None:
        return frequency
    total = counts[TOTAL]
    dirichlet = (counts.get(symbol, 0) + CONCENTRATION * frequency) / (total + CONCENTRATION)
    if len(counts) > 2:
        return dirichlet
    only_symbol = max(counts)
    odds = compute_random_odds(_compute_frequency(overall, only_symbol, alphabet_size), total)
    return ((symbol == only_symbol) + odds * dirichlet) / (1 + odds)
