"""The predictor of ``LeafCounts``, vectorised over the fields of a wide observation."""

from collections import Counter
from itertools import repeat

import numpy as np
from scipy.special import gammaln

from aixi.core.arrays import Floats, Ints
from aixi.inference.dirichlet import CONCENTRATION
from aixi.models.features.history_table import FIRST_FIELD, HistoryTable

SYMBOL_BITS = 32
"""A count's key is its leaf id or its field, shifted left by this, plus its symbol."""


class FieldCounts:
    """The symbol counts of every observation field, by leaf and overall.

    The methods take a value for each percept column, and read those of the fields.

    Args:
        leaf_ids: Shape [len(rows), field_count].

    Attributes:
        by_leaf: The count of each leaf's symbols, with the leaf's total under the symbol 0.
        first_symbols: One symbol that each leaf has counted.
        overall: The count of each field's symbols.
        totals: The sum of each field's overall counts, shape [field_count].
        unseen_counts: The symbols of each field that have no overall count, shape [field_count].
    """

    def __init__(self, table: HistoryTable, rows: Ints, leaf_ids: Ints) -> None:
        columns = range(FIRST_FIELD, table.percept_width)
        symbols = table.symbols[rows, FIRST_FIELD : table.percept_width]
        leaf_keys = leaf_ids << SYMBOL_BITS
        self.by_leaf = _count_keys(np.append(leaf_keys, leaf_keys + symbols))
        self.first_symbols = {k >> SYMBOL_BITS: k % (1 << SYMBOL_BITS) for k in self.by_leaf}
        self.field_keys = np.arange(len(columns)) << SYMBOL_BITS
        self.overall = _count_keys(self.field_keys + symbols)
        # Every symbol of the table gets an overall count, so that only a new one is an escape.
        first_keys = (self.field_keys + 1).tolist()
        pairs = zip(first_keys, table.field_symbols, strict=True)
        self.overall |= Counter([*range(key, key + len(known)) for key, known in pairs])
        fields = np.array(list(self.overall)) >> SYMBOL_BITS
        self.totals = np.bincount(fields, list(self.overall.values()))
        sizes = np.array([table.get_alphabet_size(column) for column in columns], float)
        self.unseen_counts = sizes - np.bincount(fields)

    def compute_code_lengths(self, leaf_ids: list[int], symbols: list[int]) -> Floats:
        leaves, values = self._select_fields(leaf_ids), self._select_fields(symbols)
        totals = _look_up(self.by_leaf, leaves << SYMBOL_BITS)
        counts = _look_up(self.by_leaf, (leaves << SYMBOL_BITS) + values)
        frequencies = self._compute_frequencies(values)
        dirichlet = (counts + CONCENTRATION * frequencies) / (totals + CONCENTRATION)
        first_symbols = _look_up(self.first_symbols, leaves)
        first_counts = _look_up(self.by_leaf, (leaves << SYMBOL_BITS) + first_symbols)
        first_frequencies = self._compute_frequencies(first_symbols)
        prior_counts = CONCENTRATION * first_frequencies
        log_evidence = gammaln(prior_counts + totals) - gammaln(prior_counts)
        log_evidence -= gammaln(CONCENTRATION + totals) - gammaln(CONCENTRATION)
        odds = np.exp(log_evidence) / first_frequencies
        mixed = ((values == first_symbols) + odds * dirichlet) / (1 + odds)
        return np.asarray(
            -np.log(np.where((first_counts == totals) & (totals > 0), mixed, dirichlet))
        )

    def add_cycle(self, leaf_ids: list[int], symbols: list[int]) -> None:
        leaves, values = self._select_fields(leaf_ids), self._select_fields(symbols)
        leaf_keys = leaves << SYMBOL_BITS
        is_new = _look_up(self.first_symbols, leaves) == 0
        self.first_symbols.update(np.stack([leaves, values], axis=1)[is_new].tolist())
        self.by_leaf.update(np.append(leaf_keys, leaf_keys + values).tolist())
        keys = self.field_keys + values
        self.unseen_counts -= _look_up(self.overall, keys) == 0
        self.overall.update(keys.tolist())
        self.totals += 1

    def add_initial_observation(self, symbols: list[int]) -> None:
        keys = self.field_keys + self._select_fields(symbols)
        is_new = _look_up(self.overall, keys) == 0
        self.overall.update(keys[is_new].tolist())
        self.unseen_counts -= is_new
        self.totals += is_new

    def _select_fields(self, values: list[int]) -> Ints:
        return np.fromiter(values[FIRST_FIELD:], np.int64, len(self.field_keys))

    def _compute_frequencies(self, symbols: Ints) -> Floats:
        counts, unseen = _look_up(self.overall, self.field_keys + symbols), self.unseen_counts
        escape_counts = 1 / np.where(np.isfinite(unseen), np.maximum(unseen, 1), 1)
        return np.asarray(
            np.where(counts > 0, counts, escape_counts) / (self.totals + (unseen > 0))
        )


def _count_keys(keys: Ints) -> Counter[int]:
    """Count ``keys``, which are inserted in ascending order."""
    distinct, counts = np.unique(keys, return_counts=True)
    return Counter(dict(zip(distinct.tolist(), counts.tolist(), strict=True)))


def _look_up(values: dict[int, int], keys: Ints) -> Ints:
    """Return the value of each key, or 0 if it is absent."""
    return np.fromiter(map(values.get, keys.tolist(), repeat(0)), np.int64, len(keys))
