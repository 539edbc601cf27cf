"""ξ(label | row, examples): one Bayes mixture over every family of hypotheses.

The stacked ensemble has prior 0.2, or 0.55 if a column holds more than 8 distinct numbers. The rest
is split 40:24:18:18 among rules, counts, trees and parities. For speed, prediction skips families
under 1% of the posterior and ensemble members under 3% of the stack, and votes with a sample of 100
rules from each family.
"""

from collections.abc import Sequence

import numpy as np

from aixi.core.arrays import Floats, Ints
from aixi.core.bayes import compute_posterior_from_bits
from aixi.core.errors import InputError, LimitError, validate_finite_float
from aixi.core.explanation import Explanation, Hypothesis
from aixi.models.supervised.columns import ColumnEncoder, RawColumn
from aixi.models.supervised.conditions import Conditions
from aixi.models.supervised.counts import MAX_COUNTED_CLASSES, CountingRules
from aixi.models.supervised.family import EncodedRows, HypothesisFamily, TrainingSet, normalize_rows
from aixi.models.supervised.parities import Parities
from aixi.models.supervised.rounding import round_bits, round_probabilities
from aixi.models.supervised.rules import RuleLists
from aixi.models.supervised.stacked_ensemble import StackedEnsemble
from aixi.models.supervised.trees import Trees
from aixi.models.supervised.weighting import convert_weights_to_counts

MAX_ROWS = 500_000
MAX_COLUMNS = 5_000
MAX_CELLS = 20_000_000
MAX_CLASSES = 100
MAX_EFFORT = 100
MAX_CODED_ROWS = 10_000
"""Code lengths are computed on this many rows. Only the forests train on the others."""
ROW_BATCH_SIZE = 1024
MIN_FAMILY_WEIGHT = 0.01
"""A family with less posterior weight than this takes no part in predictions."""
RULE_PRIORS = frozendict(rules=0.4, counts=0.24, trees=0.18, parities=0.18)
ENSEMBLE_PRIOR, CONTINUOUS_ENSEMBLE_PRIOR = 0.2, 0.55
"""Exact rules are more probable over categorical columns than over continuous ones."""


class ExampleMixture:
    """The posterior w ∝ 2^−(prior bits + label bits) over the families, and its predictions.

    Args:
        names: The column names.
        raw: The columns, each of shape [row_count].
        labels: Indices into ``classes``, shape [row_count]. Every class must occur.
        classes: The class names.
        effort: Scales the operation budget of each search.
        seed: Seeds the searches.
        weights: Each row's positive weight. See ``convert_weights_to_counts``.

    Raises:
        InputError: ``effort`` is not in (0, ``MAX_EFFORT``].
        LimitError: There are too many rows, columns, cells or classes.
    """

    def __init__(
        self,
        names: Sequence[str],
        raw: Sequence[RawColumn],
        labels: Ints,
        classes: Sequence[str],
        effort: float = 1.0,
        seed: int | None = 0,
        weights: Floats | None = None,
    ) -> None:
        _validate_size(len(labels), len(names), len(classes), effort)
        rng = np.random.default_rng(seed)
        self.classes = list(classes)
        self.columns = ColumnEncoder(names, raw)
        values = self.columns.encode_columns(raw)
        order = _sort_rows(values, labels)
        self.class_factors: Floats = np.ones(len(classes))
        if weights is not None:
            max_rows = min(MAX_ROWS, MAX_CELLS // len(names))
            counts, self.class_factors = convert_weights_to_counts(
                weights[order], labels[order], max_rows, rng.spawn(1)[0]
            )
            order = order.repeat(counts)
        order = order[rng.permutation(len(order))]
        values, labels = values[order], labels[order].astype(np.int64)
        self.conditions = Conditions(self.columns, values[:MAX_CODED_ROWS])
        sample = TrainingSet(
            self.conditions, values[:MAX_CODED_ROWS], labels[:MAX_CODED_ROWS], len(classes)
        )

        self.families: list[HypothesisFamily] = [Trees(sample, effort)]
        if len(classes) > 1 and self.conditions.tests:
            self.families.append(RuleLists(sample, effort, rng))
            if self.conditions.column_count > 1 and len(classes) <= MAX_COUNTED_CLASSES:
                self.families.append(CountingRules(sample, effort, rng))
                if len(classes) == 2:
                    self.families.append(Parities(sample, effort, rng))
            self.families.append(
                StackedEnsemble(self.columns, values, labels, MAX_CODED_ROWS, effort, rng)
            )
        ensemble_prior = (
            CONTINUOUS_ENSEMBLE_PRIOR if self.conditions.continuous_count else ENSEMBLE_PRIOR
        )
        priors = {name: (1 - ensemble_prior) * prior for name, prior in RULE_PRIORS.items()}
        priors[StackedEnsemble.name] = ensemble_prior
        bits = [family.bits - np.log2(priors[family.name]) for family in self.families]
        self.bits = round_bits(np.array(bits))
        self.weights = compute_posterior_from_bits(self.bits)

    def predict_probabilities(self, raw: Sequence[RawColumn]) -> Floats:
        """Return the posterior predictive probabilities, shape [row_count, class_count]."""
        values = self.columns.encode_columns(raw)
        result = np.zeros((len(values), len(self.classes)))
        families = [
            (weight, family)
            for weight, family in zip(self.weights, self.families, strict=True)
            if weight > MIN_FAMILY_WEIGHT
        ]
        literals = np.concatenate([family.used_literals for _, family in families])
        for start in range(0, len(values), ROW_BATCH_SIZE):
            batch = values[start : start + ROW_BATCH_SIZE]
            rows = EncodedRows(batch, self.conditions.compute_truth_table(batch, literals))
            for weight, family in families:
                result[start : start + len(batch)] += weight * family.predict_probabilities(rows)
        return round_probabilities(normalize_rows(result * self.class_factors))

    def get_best_rule(self) -> Hypothesis:
        """Return the best hypothesis of the best rule family, with that family's weight."""
        readable = [
            i for i, family in enumerate(self.families) if not isinstance(family, StackedEnsemble)
        ]
        return self._describe_family(min(readable, key=lambda i: self.bits[i]))

    def explain(self) -> Explanation:
        hypotheses = []
        for index in np.argsort(self.bits, kind="stable"):
            text, weight, bits = self._describe_family(int(index))
            hypotheses.append(Hypothesis(f"{self.families[index].name}: {text}", weight, bits))
        return Explanation.of("A Bayes mixture over families of hypotheses", hypotheses)

    def _describe_family(self, index: int) -> Hypothesis:
        text = self.families[index].describe_best(self.conditions, self.classes)
        return Hypothesis(text, float(self.weights[index]), float(self.bits[index]))


def _sort_rows(values: Floats, labels: Ints) -> Ints:
    """Return an order of the rows by class and content, so that their given order has no effect."""
    rows = np.column_stack([labels, values]).astype(">f8", order="C")
    return np.argsort(rows.view(f"V{rows.shape[1] * rows.itemsize}").ravel(), kind="stable")


def _validate_size(rows: int, columns: int, classes: int, effort: float) -> None:
    if not 0 < validate_finite_float("the effort", effort) <= MAX_EFFORT:
        raise InputError(f"the effort must be above 0 and at most {MAX_EFFORT}, got {effort}")
    for name, size, limit in (
        ("rows", rows, MAX_ROWS),
        ("columns", columns, MAX_COLUMNS),
        ("cells", rows * columns, MAX_CELLS),
        ("classes", classes, MAX_CLASSES),
    ):
        if size > limit:
            raise LimitError(f"the examples have {size:,} {name}; the limit is {limit:,}")
