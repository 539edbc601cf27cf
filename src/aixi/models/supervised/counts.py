"""Counting rules: at least m of k literals, exactly m of k, or a class for each count."""

import math
from collections.abc import Sequence

import numpy as np

from aixi.core.arrays import Floats, Ints
from aixi.jit.decorators import kernel
from aixi.models.supervised.bitsets import (
    Bitsets,
    count_intersection,
    sample_from_bits,
)
from aixi.models.supervised.conditions import Conditions
from aixi.models.supervised.family import (
    EncodedRows,
    RulePosterior,
    TrainingSet,
    compute_subset_bits,
    find_unique_rows,
    tabulate_n_log_n,
)
from aixi.models.supervised.rounding import round_bits

MAX_LITERALS = 16
CHAIN_STEPS = 50
MAX_COUNTED_CLASSES = 8


@kernel
def _run_gibbs(
    truth: Bitsets,
    class_masks: Bitsets,
    source_columns: Ints,
    bits_within: Floats,
    size_bits: Floats,
    entropy_terms: Floats,
    cells: Bitsets,
    counts: Ints,
    scores: Floats,
    rng: np.random.Generator,
    literal_sets: Ints,
    histograms: Ints,
) -> None:
    """Resample one literal per step, scored by the class entropy given the count.

    Step i writes ``literal_sets[i]`` and ``histograms[i]``, which is [count, class] flattened.
    ``beta`` is the chain's inverse temperature.
    """
    class_count, test_count = len(class_masks), len(source_columns)
    size, min_size, beta = 0, 2 + int(rng.random() * 6), 1.0 + 2.0 * rng.random()
    for step in range(len(literal_sets)):
        literals = literal_sets[step]
        for index in range(size):
            literals[index] = literal_sets[step - 1, index]
        if size == MAX_LITERALS or (size >= min_size and rng.random() < 0.75):
            size -= 1
            literals[int(rng.random() * (size + 1))] = literals[size]
            literals[size] = len(truth) - 1
        # cells[count·classes + class]: the rows of that class in which `count` literals hold.
        for cell in range((size + 1) * class_count):
            for word in range(truth.shape[1]):
                cells[cell, word] = class_masks[cell, word] if cell < class_count else np.uint64(0)
        for index in range(size):
            for cell in range((index + 1) * class_count - 1, -1, -1):
                for word in range(truth.shape[1]):
                    moving = cells[cell, word] & truth[literals[index], word]
                    cells[cell + class_count, word] |= moving
                    cells[cell, word] ^= moving
        for cell in range((size + 1) * class_count):
            counts[0, cell] = count_intersection(cells, cell, truth, len(truth) - 2)
        # The last iteration re-evaluates the sampled candidate, to record its histogram.
        sampled = 0
        for iteration in range(2 * test_count + 2):
            if iteration == 2 * test_count + 1:
                sampled = sample_from_bits(scores, rng.random())
            candidate = iteration if iteration <= 2 * test_count else sampled
            literal = candidate if candidate < 2 * test_count else len(truth) - 1
            for cell in range((size + 1) * class_count):
                if candidate % 2 and iteration == candidate:
                    counts[1, cell] = counts[0, cell] - counts[1, cell]
                else:
                    counts[1, cell] = count_intersection(cells, cell, truth, literal)
            entropy = 0.0
            for count in range(size + 2):
                total = 0
                for cell in range(count * class_count, (count + 1) * class_count):
                    row_count = counts[1, cell - class_count] if count else 0
                    if count <= size:
                        row_count += counts[0, cell] - counts[1, cell]
                    histograms[step, cell] = row_count
                    total += row_count
                    entropy -= entropy_terms[row_count]
                entropy += entropy_terms[total]
            if iteration < 2 * test_count:
                scores[iteration] = (
                    beta * entropy + size_bits[size + 1] + bits_within[iteration // 2]
                )
                for index in range(size):
                    if source_columns[literals[index] // 2] == source_columns[iteration // 2]:
                        scores[iteration] = 1e30
            elif iteration == 2 * test_count:
                scores[iteration] = beta * entropy + size_bits[size] + 1e9 * (size < min_size)
        if sampled < 2 * test_count:
            literals[size] = sampled
            size += 1
        if size >= min_size or sampled == 2 * test_count:
            min_size = 2


def format_literals(conditions: Conditions, literals: Ints, separator: str = ", ") -> str:
    return separator.join(
        conditions.format_literal(literal)
        for literal in sorted(literals)
        if literal != conditions.never
    )


def _count_negations(conditions: Conditions, literals: Ints) -> tuple[int, int]:
    """Return a sort key that prefers the equivalent rule with fewer negations."""
    text = format_literals(conditions, literals)
    return text.count("≠") + text.count(">") + text.count("≤"), int((literals % 2).sum())


class CountingRules:
    """The mixture over the sets of conditions, from different columns, that a search has tried."""

    name = "counts"

    def __init__(self, sample: TrainingSet, effort: float, rng: np.random.Generator) -> None:
        conditions = sample.conditions
        size_bits = np.full(MAX_LITERALS + 2, 1e12)
        for size in range(min(MAX_LITERALS, conditions.column_count) + 1):
            # P(size) = 3 / ((size + 1)(size + 2)) from 2 up; then the columns, and yes or no.
            choice = compute_subset_bits(conditions.column_count, size)
            size_bits[size] = math.log2((size + 1) * (size + 2) / 3) + choice + size
        size_bits = round_bits(size_bits)
        literals, histograms = _search_literal_sets(sample, size_bits, effort, rng)
        sizes = (literals != conditions.never).sum(axis=1)
        within = np.zeros(len(sample.truth) // 2)
        within[: len(conditions.source_columns)] = conditions.bits_within
        # Negating every literal gives the same rule: keep one of each pair, with both priors.
        priors = size_bits[sizes] + within[literals // 2].sum(axis=1) - 1
        predictions, pattern_bits, errors = _fit_count_patterns(histograms, sizes, sample)
        self.posterior = RulePosterior(sample, priors + pattern_bits, errors)
        self.literals = literals[self.posterior.retained]
        self.predictions = predictions[self.posterior.retained]
        self.bits = self.posterior.bits

    @property
    def used_literals(self) -> Ints:
        return np.ravel(self.literals)

    def predict_probabilities(self, rows: EncodedRows) -> Floats:
        # by_count[c, set] holds the rows in which exactly c of the set's literals are true.
        max_size = int((self.literals != len(rows.truth) - 1).sum(axis=1).max())
        by_count = np.zeros((max_size + 1, len(self.literals), rows.truth.shape[1]), np.uint64)
        by_count[0] = rows.truth[-2]
        for size, literals in enumerate(self.literals.T[:max_size], 1):
            moving = by_count[:size] & rows.truth[literals]
            by_count[:size] ^= moving
            by_count[1 : size + 1] |= moving
        class_masks = np.zeros((self.posterior.class_count, *by_count.shape[1:]), np.uint64)
        for labels, masks in zip(self.predictions.T, by_count, strict=False):
            class_masks[labels, np.arange(len(labels))] |= masks
        return self.posterior.predict_probabilities(class_masks, len(rows.values))

    def describe_best(self, conditions: Conditions, classes: Sequence[str]) -> str:
        literals = self.literals[0][self.literals[0] != conditions.never]
        predictions = self.predictions[0, : len(literals) + 1].tolist()
        negated = literals ^ 1
        if _count_negations(conditions, negated) < _count_negations(conditions, literals):
            literals, predictions = negated, predictions[::-1]
        for separator, default in ((" and ", predictions[0]), (" or ", predictions[-1])):
            if predictions.count(default) == len(literals) and predictions[-1] != predictions[0]:
                text = format_literals(conditions, literals, separator)
                return f"{classes[predictions[-1]]} if {text}; otherwise {classes[predictions[0]]}"
        clauses = []
        for label in sorted(set(predictions) - {predictions[0]}):
            counts = [count for count, prediction in enumerate(predictions) if prediction == label]
            is_threshold = counts == list(range(counts[0], len(predictions)))
            amount = (
                f"at least {counts[0]}"
                if is_threshold
                else f"exactly {' or '.join(map(str, counts))}"
            )
            clauses.append(f"{classes[label]} if {amount}")
        if not clauses:
            return f"always {classes[predictions[0]]}"
        return (
            f"{', '.join(clauses)} of [{format_literals(conditions, literals)}] hold; "
            f"otherwise {classes[predictions[0]]}"
        )


def _search_literal_sets(
    sample: TrainingSet, size_bits: Floats, effort: float, rng: np.random.Generator
) -> tuple[Ints, Ints]:
    """Distinct sets of two or more literals, and the histogram of each."""
    conditions, steps = sample.conditions, CHAIN_STEPS
    cells = (MAX_LITERALS + 1) * sample.class_count
    step_cost = (
        (len(conditions.source_columns) + 8) * (sample.word_count + 6) * sample.class_count * 6
    )
    chain_count = np.clip(
        effort * min(2e5 * sample.row_count, 3e8) / step_cost / steps, 1, 120 * effort + 1
    )
    prior = conditions.source_columns, conditions.bits_within, size_bits
    data = sample.truth, sample.class_masks, *prior
    entropy_terms = tabulate_n_log_n(sample.row_count)
    scratch = (
        np.zeros((cells, sample.word_count), np.uint64),
        np.zeros((2, cells), np.int64),
        np.zeros(2 * len(conditions.source_columns) + 1),
    )
    literal_sets = np.full((int(chain_count), steps, MAX_LITERALS), conditions.never)
    histograms = np.zeros((int(chain_count), steps, cells), np.int64)
    for chain in range(int(chain_count)):
        _run_gibbs(*data, entropy_terms, *scratch, rng, literal_sets[chain], histograms[chain])
    literals = np.sort(literal_sets.reshape(-1, MAX_LITERALS), axis=1)
    usable = np.flatnonzero(literals[:, 1] != conditions.never)
    canonical = np.where(literals == conditions.never, literals, literals ^ (literals[:, :1] & 1))
    retained = usable[find_unique_rows(canonical[usable])[0]]
    return literals[retained], histograms.reshape(len(literals), -1, sample.class_count)[retained]


def _fit_count_patterns(
    histograms: Ints, sizes: Ints, sample: TrainingSet
) -> tuple[Ints, Floats, Ints]:
    """Return each set's shortest-code map from count to class, its bits and its error count."""
    counts, sets = np.arange(MAX_LITERALS + 1), np.arange(len(sizes))
    # A pattern is the set of counts that get one class, all others getting another.
    patterns = np.concatenate([counts >= counts[1:, None], counts == counts[1:, None]])
    inside = patterns.astype(float) @ histograms
    outside = histograms.sum(axis=1, keepdims=True) - inside
    errors = sample.row_count - (inside.max(axis=2) + outside.max(axis=2)).astype(np.int64)
    bits = np.log2(sizes * sample.class_count * (sample.class_count - 1))[:, None] + np.repeat(
        [1.0, 2.0], MAX_LITERALS
    )
    bits = round_bits(bits)
    best = (bits + sample.noise_bits[errors]).argmin(axis=1)
    bits, errors = bits[sets, best], errors[sets, best]
    predictions = np.where(
        patterns[best],
        inside[sets, best].argmax(1)[:, None],
        outside[sets, best].argmax(1)[:, None],
    )
    table_errors = sample.row_count - histograms.max(axis=2).sum(axis=1)
    table_bits = round_bits(2 + (sizes + 1) * math.log2(sample.class_count))
    use_table = table_bits + sample.noise_bits[table_errors] < bits + sample.noise_bits[errors]
    return (
        np.where(use_table[:, None], histograms.argmax(axis=2), predictions).astype(np.int16),
        np.where(use_table, table_bits, bits),
        np.where(use_table, table_errors, errors),
    )
