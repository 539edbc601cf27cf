"""Parities of literals, learned under label noise by information-set decoding."""

import math
from collections.abc import Sequence

import numpy as np

from aixi.core.arrays import Floats, Ints
from aixi.jit.decorators import inline, kernel
from aixi.models.supervised.bitsets import Bitsets, count_set_bits, has_bit, pack_bits, unpack_bits
from aixi.models.supervised.conditions import Conditions
from aixi.models.supervised.counts import format_literals
from aixi.models.supervised.family import (
    EncodedRows,
    RulePosterior,
    TrainingSet,
    compute_noise_model,
    compute_subset_bits,
    find_unique_rows,
)
from aixi.models.supervised.rounding import round_bits

MAX_TERMS = 255
SEARCHED_WORDS = 8
"""The search uses the first 512 rows. Its results are scored on all rows."""
TRIALS_PER_BATCH = 200


@inline
def _eliminate_pivot(vectors: Bitsets, pivot: int, row: int) -> None:
    for other in range(len(vectors)):
        if other != pivot and has_bit(vectors, other, row):
            for word in range(vectors.shape[1]):
                vectors[other, word] ^= vectors[pivot, word]


@kernel
def _decode_information_sets(
    start: Bitsets,
    word_count: int,
    size_bits: Floats,
    noise_bits: Floats,
    vectors: Bitsets,
    order: Ints,
    rng: np.random.Generator,
    found: Bitsets,
) -> None:
    """Write to ``found[trial]`` the best parity seen in Gaussian elimination on random rows.

    A vector is a bitset of rows in its first ``word_count`` words, then the bitset of terms whose
    sum it is. The last vector holds the labels, so after elimination it holds a parity's errors.
    Adding one more vector to it allows for one noisy pivot row, or one more term.
    """
    terms, row_count, width = len(start) - 1, len(noise_bits) - 1, start.shape[1]
    for trial in range(len(found)):
        for vector in range(terms + 1):
            for word in range(width):
                vectors[vector, word] = start[vector, word]
        best = np.inf
        for rank in range(min(terms, 8 + int(rng.random() ** 2 * row_count))):
            sampled = rank + int(rng.random() * (terms - rank))
            order[rank], order[sampled] = order[sampled], order[rank]
            row = int(rng.random() * row_count)
            for _ in range(row_count):
                if has_bit(vectors, order[rank], row):
                    _eliminate_pivot(vectors, order[rank], row)
                    break
                row = row + 1 if row + 1 < row_count else 0
            for vector in range(terms):
                errors, size = 0, 0
                for word in range(word_count):
                    errors += count_set_bits(vectors[terms, word] ^ vectors[vector, word])
                for word in range(word_count, width):
                    size += count_set_bits(vectors[terms, word] ^ vectors[vector, word])
                bits = size_bits[size] + noise_bits[min(errors, row_count - errors)]
                if bits < best:
                    best = bits
                    for word in range(word_count, width):
                        found[trial, word - word_count] = (
                            vectors[terms, word] ^ vectors[vector, word]
                        )


class Parities:
    """The mixture over the visited parities of two or more terms. Requires two classes."""

    name = "parities"

    def __init__(self, sample: TrainingSet, effort: float, rng: np.random.Generator) -> None:
        terms = _select_terms(sample)
        # Half the prior goes to short parities, half evenly to all sizes; a bit says odd or even.
        size_bits = np.full(len(terms) + 1, 1e6)
        for size in range(2, len(terms) + 1):
            prior = (3 / ((size + 1) * (size + 2)) + 1 / len(terms)) / 2
            size_bits[size] = 1 - math.log2(prior) + compute_subset_bits(len(terms), size)
        size_bits = round_bits(size_bits)
        included = _search_parities(sample, terms, size_bits, effort, rng)
        sizes = included.sum(axis=1)
        literals = np.sort(np.where(included, terms, sample.conditions.never), axis=1)
        odd = np.zeros((len(literals), sample.word_count), np.uint64)
        for column in literals.T[: sizes.max()]:
            odd ^= sample.truth[column]
        errors = np.bitwise_count(odd ^ sample.class_masks[1]).sum(axis=1, dtype=np.int64)
        flipped = 2 * errors > sample.row_count
        errors = np.where(flipped, sample.row_count - errors, errors)
        self.posterior = RulePosterior(sample, size_bits[sizes], errors)
        retained = self.posterior.retained
        self.literals = literals[retained, : sizes[retained].max()]
        self.even_class = flipped[retained]
        self.bits = self.posterior.bits

    @property
    def used_literals(self) -> Ints:
        return self.literals.ravel()

    def predict_probabilities(self, rows: EncodedRows) -> Floats:
        second_class = np.bitwise_xor.reduce(rows.truth[self.literals.T])
        second_class[self.even_class] ^= rows.truth[-2]
        class_masks = np.stack([second_class ^ rows.truth[-2], second_class])
        return self.posterior.predict_probabilities(class_masks, len(rows.values))

    def describe_best(self, conditions: Conditions, classes: Sequence[str]) -> str:
        even = int(self.even_class[0])
        terms = format_literals(conditions, self.literals[0])
        return f"{classes[1 - even]} if an odd number of [{terms}] hold; otherwise {classes[even]}"


def _select_terms(sample: TrainingSet) -> Ints:
    """Return the candidate literals. A column with over 5 tests gives its most balanced one."""
    source_columns = sample.conditions.source_columns
    literals = 2 * np.arange(len(source_columns))
    sizes = np.bitwise_count(sample.truth[literals]).sum(axis=1, dtype=np.int64)
    ranked = np.lexsort((np.abs(2 * sizes - sample.row_count), source_columns))
    most_balanced = ranked[np.unique(source_columns[ranked], return_index=True)[1]]
    low_cardinality = np.flatnonzero(np.bincount(source_columns)[source_columns] <= 5)
    return np.asarray(literals[np.union1d(most_balanced, low_cardinality)][:MAX_TERMS])


def _search_parities(
    sample: TrainingSet, terms: Ints, size_bits: Floats, effort: float, rng: np.random.Generator
) -> Ints:
    """Distinct parities, each as a flag for every term."""
    word_count = min(sample.word_count, SEARCHED_WORDS)
    row_count = min(sample.row_count, 64 * word_count)
    # The constant term is omitted from the term sets: the score takes the better of odd and even.
    sets = np.vstack([sample.truth[[*terms, sample.conditions.always]], sample.class_masks[1]])
    start = np.hstack([sets[:, :word_count], pack_bits(np.eye(len(sets), len(terms), dtype=bool))])
    noise_bits = compute_noise_model(row_count, 2)[0]
    trial_cost = len(start) * min(len(start), 8 + row_count // 3) * (start.shape[1] + 2)
    batch_count = np.clip(
        effort * 1.5e5 * row_count / trial_cost / TRIALS_PER_BATCH, 1, 10 * effort + 1
    )
    found = np.zeros((int(batch_count), TRIALS_PER_BATCH, start.shape[1] - word_count), np.uint64)
    scratch = start.copy(), np.arange(len(start) - 1)
    for batch in found:
        _decode_information_sets(start, word_count, size_bits, noise_bits, *scratch, rng, batch)
    included = unpack_bits(found.reshape(-1, found.shape[2]), len(terms))
    return included[find_unique_rows(included)[0]]
