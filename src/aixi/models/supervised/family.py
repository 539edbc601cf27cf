"""The training data, interface and label-noise model that the hypothesis families share."""

import math
from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from aixi.core.arrays import Floats, Ints
from aixi.core.bayes import compute_posterior_from_bits, compute_total_bits
from aixi.models.supervised.bitsets import Bitsets, pack_bits, unpack_bits
from aixi.models.supervised.conditions import Conditions
from aixi.models.supervised.rounding import round_bits, round_probabilities

MAX_RETAINED = 400
SAMPLE_COUNT = 100
"""A family predicts with a systematic sample of this size from its best ``MAX_RETAINED`` rules."""
PRUNING_MARGIN_BITS = 14
NOISELESS_PRIOR = 0.4


class EncodedRows(NamedTuple):
    values: Floats
    truth: Bitsets


class HypothesisFamily(Protocol):
    """A mixture of hypotheses of one form, fitted to the examples."""

    name: str
    bits: float
    """−log₂ Σ prior·likelihood: the length of the family's code for the labels."""

    @property
    def used_literals(self) -> Ints:
        """The literals whose truth ``predict_probabilities`` reads."""

    def predict_probabilities(self, rows: EncodedRows) -> Floats: ...

    def describe_best(self, conditions: Conditions, classes: Sequence[str]) -> str:
        """Return the most probable hypothesis as text."""


class TrainingSet:
    """The training examples as bitsets.

    Attributes:
        truth: The rows in which each literal is true, shape [literal_count, word_count].
        class_masks: The rows of each class, shape [class_count, word_count].
    """

    def __init__(
        self, conditions: Conditions, values: Floats, labels: Ints, class_count: int
    ) -> None:
        self.conditions = conditions
        self.truth = conditions.compute_truth_table(values)
        self.labels = labels
        self.class_masks = pack_bits(labels == np.arange(class_count)[:, None])
        self.row_count = len(labels)
        self.class_count = class_count
        self.word_count = self.truth.shape[1]
        self.noise_bits, self.noise_rates = compute_noise_model(self.row_count, max(class_count, 2))


def compute_noise_model(row_count: int, class_count: int) -> tuple[Floats, Floats]:
    """Marginalise the label-noise rate ε for each count e of a rule's errors.

    P(labels | rule) = Σ P(ε)·(1 − ε)^(row_count − e)·(ε / (class_count − 1))^e. The prior has a
    point mass at ε = 0 and a density that vanishes at the error rate of uniform guessing.

    Returns:
        −log₂ P(labels | rule) and E[ε | e], each of shape [row_count + 1].
    """
    grid = (np.arange(64) + 0.5) / 64
    rates, prior = grid**2 * (1 - 1 / class_count), grid * (1 - grid**2) ** 2
    errors = np.arange(row_count + 1)[:, None]
    joint = errors * np.log2(rates / (class_count - 1)) + (row_count - errors) * np.log2(1 - rates)
    maximum = joint.max(axis=1)
    scaled = np.exp2(joint - maximum[:, None]) * prior * (1 - NOISELESS_PRIOR) / prior.sum()
    totals = scaled.sum(axis=1)
    totals[0] += NOISELESS_PRIOR * 2 ** -maximum[0]
    return round_bits(-maximum - np.log2(totals)), scaled @ rates / totals


def normalize_rows(weights: Floats) -> Floats:
    """Scale each row of ``weights`` to sum to 1."""
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))


def find_unique_rows(rows: Ints) -> tuple[Ints, Ints]:
    """Return the index of each unique row's first occurrence, and the inverse mapping."""
    row_bytes = np.ascontiguousarray(rows).view(f"V{rows.shape[1] * rows.itemsize}")
    return np.unique(row_bytes.ravel(), return_index=True, return_inverse=True)[1:]


def tabulate_n_log_n(max_count: int) -> Floats:
    """Return the entropy terms n·log₂ n for n from 0 to ``max_count``."""
    counts = np.arange(max_count + 1.0)
    return round_bits(counts * np.log2(np.maximum(counts, 1)))


def compute_subset_bits(item_count: int, size: int) -> float:
    """Return log₂ of the binomial coefficient C(``item_count``, ``size``)."""
    return math.log2(math.comb(item_count, size))


class RulePosterior:
    """The pruned posterior over deterministic rules under label noise.

    Args:
        sample: The training examples.
        prior_bits: Each rule's code length, shape [rule_count].
        errors: Each rule's number of misclassified rows, shape [rule_count].
    """

    def __init__(self, sample: TrainingSet, prior_bits: Floats, errors: Ints) -> None:
        bits = round_bits(prior_bits) + sample.noise_bits[errors]
        self.bits = compute_total_bits(bits)
        best = np.argsort(bits, kind="stable")[:MAX_RETAINED]
        best = best[bits[best] < bits[best[0]] + PRUNING_MARGIN_BITS]
        cumulative = round_probabilities(compute_posterior_from_bits(bits[best]).cumsum())
        counts = np.diff(np.rint(cumulative * SAMPLE_COUNT).clip(1), prepend=0)
        self.retained, self.weights = best[counts > 0], counts[counts > 0] / counts.sum()
        self.rates = sample.noise_rates[errors[self.retained]]
        self.class_count = sample.class_count

    def predict_probabilities(self, class_masks: Bitsets, row_count: int) -> Floats:
        """Return shape [row_count, class_count] from the rows that each rule gives each class.

        ``class_masks`` has shape [class_count, retained_count, word_count].
        """
        error_probability = self.rates / (self.class_count - 1)
        vote_weights = self.weights * (1 - self.rates - error_probability)
        votes = np.empty((self.class_count, row_count))
        for label, masks in enumerate(class_masks[1:], 1):
            votes[label] = np.einsum("h,hr->r", vote_weights, unpack_bits(masks, row_count))
        votes[0] = np.maximum(vote_weights.sum() - votes[1:].sum(axis=0), 0)
        return np.asarray(votes.T + self.weights @ error_probability)
