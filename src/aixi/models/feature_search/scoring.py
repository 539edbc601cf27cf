"""Scores many features at once by how much each shortens the code of a target.

Within a group of cycles, the symbols are coded either by the group's frequencies b, or by a
Dirichlet centred on b for each value of the feature. The group's gain is ln(½ + ½·R), where R is
the likelihood ratio Πᵢ (n(valueᵢ, symbolᵢ)/b(symbolᵢ) + α)/(n(valueᵢ) + α) of the second code, and
n counts the cycles before cycle i.
"""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from aixi.core.arrays import Bools, Floats, Ints
from aixi.inference.dirichlet import CONCENTRATION
from aixi.jit.decorators import inline, kernel
from aixi.models.features.rows import factorize_tuples

INTERVAL_COUNT = 12
MAX_MODULUS = 256
"""A feature with a wider range, or with fractions, is scored in ``INTERVAL_COUNT`` intervals."""
SEEN_TABLE_SIZE = 2**18
_HASH_MULTIPLIER = 0x2545F4914F6CDD1D
_MAX_PRODUCT = 1e150
"""A larger product of likelihoods is moved to a sum of logarithms."""


class Target(NamedTuple):
    """Symbols to predict, in groups whose frequencies are known. Shapes are [cycle_count].

    Attributes:
        actions: The ``action_field`` of each cycle. If ``modulus`` is not 0, a feature that does
            not read the candidate action is scored as (action − feature) % modulus.
        accepts_candidate: Whether features that read the candidate action are scored.
    """

    groups: Ints
    symbols: Ints
    accepts_candidate: bool = False
    actions: Floats | None = None
    modulus: int = 0
    action_field: int = 0

    def compute_residuals(self) -> Floats:
        """Return −ln of each symbol's frequency in its group."""
        pairs = factorize_tuples(np.stack([self.groups, self.symbols]))[1]
        return np.asarray(np.log(np.bincount(self.groups)[self.groups] / np.bincount(pairs)[pairs]))


_ROW, _SYMBOL, _ACTION = range(3)
"""The columns of an entry. They are unsigned, which spares each index a test of its sign."""
_TARGET, _START, _STOP, _MODULUS, _ACCEPTS_CANDIDATE = range(5)
_TOTAL = 0
"""The column of ``counts`` before those of the symbols."""


class FeatureScorer:
    """Scores features against ``targets``, and skips any whose values it has seen before.

    Args:
        positions: The index in a feature's values of the row before each cycle, or −1 for a cycle
            that is not scored, shape [cycle_count].
    """

    def __init__(self, targets: list[Target], positions: Ints) -> None:
        self.target_count = len(targets)
        entries, weights, groups, entry_count = [], [], [], 0
        differences = np.zeros((1, MAX_MODULUS + 1), np.int64)
        for index, target in enumerate(targets):
            cycles = np.flatnonzero(positions >= 0)
            cycles = cycles[np.argsort(target.groups[cycles], kind="stable")]
            residuals = Target(target.groups[cycles], target.symbols[cycles]).compute_residuals()
            cycles, residuals = cycles[residuals > 0], residuals[residuals > 0]
            symbols = 1 + np.unique(target.symbols[cycles], return_inverse=True)[1]
            actions: Floats = np.zeros(len(cycles))
            if target.actions is not None:
                actions = len(differences) + target.actions[cycles] % target.modulus
                differences = np.vstack([differences, _tabulate_differences(target.modulus)])
            entries.append(np.column_stack([positions[cycles], symbols, actions]))
            weights.append(np.exp(residuals))
            sizes = np.unique(target.groups[cycles], return_counts=True)[1]
            for start, stop in pairwise(
                entry_count + np.cumulative_sum(sizes, include_initial=True)
            ):
                groups.append((index, start, stop, target.modulus, target.accepts_candidate))
            entry_count += len(cycles)
        self.entries = np.concatenate(entries).astype(np.uint32)
        self.weights, self.differences = np.concatenate(weights), differences.astype(np.uint16)
        self.groups = np.array(groups, np.int64).reshape(-1, 5)
        self.counts = np.zeros((MAX_MODULUS + 1, self.entries[:, _SYMBOL].max(initial=0) + 1))
        self.seen = np.zeros(SEEN_TABLE_SIZE, np.int64)

    def score_features(self, values: Floats, reads_candidate: Bools) -> Floats:
        """Return the nats gained, shape [feature_count, target_count].

        A feature that is constant, or repeats an earlier one, has NaN.

        Args:
            values: Shape [feature_count, row_count].
        """
        gains = np.zeros((len(values), self.target_count))
        codes, cells = np.zeros(values.shape[1], np.uint16), np.zeros(len(self.entries), np.uint16)
        tables = self.entries, self.weights, self.groups, self.differences, self.counts, self.seen
        _score_features(
            values, values.view(np.int64), reads_candidate, *tables, codes, cells, gains
        )
        return gains


def _tabulate_differences(modulus: int) -> Ints:
    """Return 1 + (code − action) % ``modulus``, or 0 for the code 0, shape [action, code]."""
    actions, codes = np.indices((modulus, MAX_MODULUS + 1))
    return np.where(codes, 1 + (codes - actions) % modulus, 0)


@inline
def _encode_values(values: Floats, bits: Ints, seen: Ints, codes: Ints) -> float:
    """Write 0 for none and a small positive code for each other value, unless they are skipped.

    Returns:
        The value of code 1, −∞ if the codes are intervals, or NaN if the feature is skipped.
    """
    digest, low, high, is_integer, has_none = 0, math.inf, -math.inf, True, False
    for row in range(len(values)):  # No term waits for the previous one's product.
        value, word = values[row], (bits[row] ^ (bits[row] >> 32)) + row * _HASH_MULTIPLIER
        word = (word ^ (word >> 29)) * _HASH_MULTIPLIER
        digest += word ^ (word >> 32)
        low, high = value if value < low else low, value if value > high else high
        is_integer &= not np.floor(value) < value
        has_none |= math.isnan(value)
    slot = (digest >> 32) & (len(seen) - 1)
    if seen[slot] == digest or not 0 <= high - low < math.inf or (high == low and not has_none):
        return math.nan
    seen[slot] = digest
    is_exact = is_integer and high - low < MAX_MODULUS
    scale = 1.0 if is_exact else (INTERVAL_COUNT - 1e-6) / (high - low + 1e-300)
    for row in range(len(values)):
        codes[row] = 0 if math.isnan(values[row]) else 1 + int((values[row] - low) * scale)
    return low if is_exact else -math.inf


@kernel
def _score_features(
    values: Floats,
    bits: Ints,
    reads_candidate: Bools,
    entries: Ints,
    weights: Floats,
    groups: Ints,
    differences: Ints,
    counts: Floats,
    seen: Ints,
    codes: Ints,
    cells: Ints,
    gains: Floats,
) -> None:
    for feature in range(len(values)):
        low = _encode_values(values[feature], bits[feature], seen, codes)
        if math.isnan(low):
            for target in range(gains.shape[1]):
                gains[feature, target] = math.nan
            continue
        for group in range(len(groups)):
            start, stop = np.uint64(groups[group, _START]), np.uint64(groups[group, _STOP])
            modulus = 0 if reads_candidate[feature] else groups[group, _MODULUS]
            is_excluded = reads_candidate[feature] and not groups[group, _ACCEPTS_CANDIDATE]
            if is_excluded or (modulus and low == -math.inf):
                continue
            log_ratio, numerator, denominator = 0.0, 1.0, 1.0
            for entry in range(start, stop):
                cell, symbol = codes[entries[entry, _ROW]], entries[entry, _SYMBOL]
                if modulus:  # A constant offset, such as ``low``, only renames the cells.
                    cell = differences[entries[entry, _ACTION], cell]
                numerator *= counts[cell, symbol] * weights[entry] + CONCENTRATION
                denominator *= counts[cell, _TOTAL] + CONCENTRATION
                counts[cell, symbol] += 1
                counts[cell, _TOTAL] += 1
                cells[entry] = cell
                if numerator + denominator > _MAX_PRODUCT:
                    log_ratio += math.log(numerator / denominator)
                    numerator = denominator = 1.0
            for entry in range(start, stop):
                counts[cells[entry], entries[entry, _SYMBOL]] = counts[cells[entry], _TOTAL] = 0
            ratio = numerator / denominator
            if log_ratio:
                log_ratio += math.log(ratio)
                ratio = math.exp(-abs(log_ratio))
            gains[feature, groups[group, _TARGET]] += (log_ratio > 0) * log_ratio + math.log(
                (1 + ratio) / 2
            )
