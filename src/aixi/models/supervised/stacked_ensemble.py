"""A stacked ensemble of regressions and forests, weighted by held-out likelihood."""

import math
from collections.abc import Sequence

import numpy as np

from aixi.core.arrays import Bools, Floats, Ints
from aixi.core.bayes import compute_posterior_from_bits
from aixi.models.supervised.columns import ColumnEncoder
from aixi.models.supervised.conditions import Conditions, select_frequent_values
from aixi.models.supervised.family import EncodedRows, normalize_rows
from aixi.models.supervised.features import DesignMatrix
from aixi.models.supervised.forest import Forest
from aixi.models.supervised.regressions import RegressionData, Regressions, compute_label_bits

MEMBERS = ("additive", "kernel", "random forest", "greedy forest")
MEMBER_PRIOR = np.array([2.0, 0.5, 1.0, 0.3])
"""Dirichlet pseudo-counts of the stacking weights, one for each member."""
OVERFIT_PENALTY_BITS = 10
"""A penalty for the overfitting of the stacking weights to the held-out rows."""
CLASS_PSEUDO_COUNT = 2
"""Predictions are reweighted to the class frequencies smoothed by this pseudo-count."""
EXPONENTS = np.geomspace(0.6, 4, 15)
MIN_MEMBER_WEIGHT = 0.03
"""A forest or regression with less stacking weight than this is dropped before predicting."""


class StackedEnsemble:
    """An additive model, a Gaussian process and two forests, stacked.

    Forests have no marginal likelihood, so ``bits`` is an estimate: the regressions' code length,
    minus what stacking saves over them on held-out rows.
    """

    name = "smooth"
    used_literals: Ints = np.zeros(0, np.int64)

    def __init__(
        self,
        columns: ColumnEncoder,
        values: Floats,
        labels: Ints,
        encoded_count: int,
        effort: float,
        rng: np.random.Generator,
    ) -> None:
        """Train the forests on all rows, and the regressions on the first ``encoded_count``."""
        self.design = DesignMatrix(values[:encoded_count], columns.is_text)
        imputed = self.design.impute_missing(values)
        is_text = np.append(columns.is_text, np.zeros(len(self.design.nan_columns), bool))
        column_pool = _build_column_pool(imputed[:encoded_count], is_text)
        base_candidates = math.ceil(math.sqrt(len(column_pool)))
        tree_count = int(
            np.clip(effort * 1e6 / len(labels), 10 + 50 * min(effort, 1), 10 + 240 * effort)
        )
        self.forests = [
            Forest(imputed, is_text, column_pool, labels, candidate_count, tree_count, rng)
            for candidate_count in (base_candidates, min(2 * len(column_pool), 8 * base_candidates))
        ]
        importance = sum(forest.importance for forest in self.forests) + np.zeros(len(is_text))
        importance[self.design.nan_columns] += importance[values.shape[1] :]
        used = np.unique(self.design.source_columns)
        ranking = used[np.argsort(-importance[used], kind="stable")]
        self.top_columns = [columns.names[column] for column in ranking[:5]]

        classes, labels = int(labels.max()) + 1, labels[:encoded_count]
        self.class_weights = 1 + CLASS_PSEUDO_COUNT / np.bincount(labels, minlength=classes).clip(1)
        vectors = np.ascontiguousarray(self.design.transform_rows(values[:encoded_count]))
        data = RegressionData(self.design, vectors, labels, classes, ranking)
        self.regressions = [Regressions(data, is_additive, effort) for is_additive in (True, False)]
        self.exponents = [
            _estimate_exponent(forest.held_out[:encoded_count], labels) for forest in self.forests
        ]
        calibrated_votes = [
            _apply_temperature(forest.held_out[:encoded_count], exponent)
            for forest, exponent in zip(self.forests, self.exponents, strict=True)
        ]
        held_out = np.array([*(model.held_out for model in self.regressions), *calibrated_votes])
        self.weights = _fit_stacking_weights(held_out[:, np.arange(len(labels)), labels])
        baseline = min(self.regressions, key=lambda model: model.bits)
        stacked_bits = compute_label_bits(np.tensordot(self.weights, held_out, axes=1), labels)
        self.bits = baseline.bits - max(
            compute_label_bits(baseline.held_out, labels) - stacked_bits - OVERFIT_PENALTY_BITS, 0.0
        )
        self._prune_members(tree_count)

    def _prune_members(self, tree_count: int) -> None:
        """Share ``tree_count`` trees by weight, which minimises the variance of the vote."""
        self.weights = self.weights * (self.weights >= MIN_MEMBER_WEIGHT)
        self.weights /= self.weights.sum()
        for forest, weight in zip(self.forests, self.weights[2:], strict=True):
            forest.trees = forest.trees.truncate(
                max(math.ceil(weight * tree_count), tree_count // 10, 1)
            )
        self.is_feature_used = np.zeros(len(self.design.source_columns), bool)
        for regressions, weight in zip(self.regressions, self.weights[:2], strict=True):
            if weight:
                regressions.prune_models(MIN_MEMBER_WEIGHT / weight)
                for model in regressions.models:
                    self.is_feature_used[model.basis.selected] = True

    def predict_probabilities(self, rows: EncodedRows) -> Floats:
        vectors = self.design.transform_rows(rows.values, self.is_feature_used)
        imputed = self.design.impute_missing(rows.values)
        total = np.zeros((len(imputed), len(self.class_weights)))
        for regressions, weight in zip(self.regressions, self.weights[:2], strict=True):
            if weight:
                total += weight * regressions.predict_probabilities(vectors)
        for forest, exponent, weight in zip(
            self.forests, self.exponents, self.weights[2:], strict=True
        ):
            if weight:
                total += weight * _apply_temperature(
                    forest.predict_probabilities(imputed), exponent
                )
        return normalize_rows(total * self.class_weights)

    def describe_best(self, conditions: Conditions, classes: Sequence[str]) -> str:
        weights = ", ".join(
            f"{s:.0%} {name}" for s, name in zip(self.weights, MEMBERS, strict=True)
        )
        return f"{weights}; the columns that matter most: {', '.join(self.top_columns)}"


def _build_column_pool(imputed: Floats, is_text: Bools) -> Ints:
    """Return the columns that splits sample from. A text column appears up to 3 times."""
    copies = (imputed.min(axis=0) < imputed.max(axis=0)).astype(np.int64)
    for index in np.flatnonzero(is_text):
        value_count = len(select_frequent_values(imputed[:, index], is_text))
        copies[index] = value_count and np.clip(value_count - 1, 1, 3)
    return np.repeat(np.arange(len(copies)), copies)


def _apply_temperature(votes: Floats, exponent: float) -> Floats:
    return normalize_rows(votes**exponent)


def _estimate_exponent(votes: Floats, labels: Ints) -> float:
    """Return the posterior mean of the inverse temperature that calibrates ``votes``."""
    bits = np.array(
        [compute_label_bits(_apply_temperature(votes, exponent), labels) for exponent in EXPONENTS]
    )
    return float(compute_posterior_from_bits(bits + 3 * np.log(EXPONENTS / 1.3) ** 2) @ EXPONENTS)


def _fit_stacking_weights(likelihoods: Floats) -> Floats:
    """Return the MAP weights s for the log-likelihood Σᵢ log Σₘ sₘ·likelihoods[m, i], by EM."""
    weights = MEMBER_PRIOR / MEMBER_PRIOR.sum()
    for _ in range(100):
        responsibilities = weights * (likelihoods @ (1 / (weights @ likelihoods))) + MEMBER_PRIOR
        weights = responsibilities / responsibilities.sum()
    return np.asarray(weights)
