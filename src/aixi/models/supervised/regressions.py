"""Additive models and Gaussian processes: mixtures of probit regressions over hyperparameters."""

import math
from typing import NamedTuple

import numpy as np

from aixi.core.arrays import Floats, Ints
from aixi.core.bayes import compute_posterior_from_bits, compute_total_bits
from aixi.models.supervised.family import compute_subset_bits
from aixi.models.supervised.features import (
    Basis,
    DesignMatrix,
    build_additive_basis,
    build_kernel_basis,
)
from aixi.models.supervised.probit import LowRankProbit, Probit
from aixi.models.supervised.rounding import round_bits

MIN_FLIP_RATE = 1e-3
SCREENED_ROWS = 1000
SUBSET_SIZES = (1, 2, 3, 4, 6, 8, 12, 16, 32, 64)
MAX_FITS = 5
VARIANCE_FACTORS = 12
"""The rank of the predictive variance, divided among the classes."""
ADDITIVE_PRIOR = frozendict(
    {
        (0.5, MIN_FLIP_RATE): 0.03,
        (1.2, MIN_FLIP_RATE): 0.1,
        (3.0, MIN_FLIP_RATE): 0.2,
        (8.0, MIN_FLIP_RATE): 0.2,
        (25.0, MIN_FLIP_RATE): 0.12,
        (8.0, 0.07): 0.35,
    }
)
"""The prior over (the deviation of the latent score, the rate of flipped labels)."""
KERNEL_PRIOR = frozendict(
    {(3.0, MIN_FLIP_RATE): 0.4, (10.0, MIN_FLIP_RATE): 0.3, (10.0, 0.07): 0.3}
)
KERNEL_PRECISIONS = (1.0, 0.3, 3.0)
SUBSET_PRIOR = 0.3


class RegressionConfig(NamedTuple):
    column_count: int
    """The number of columns used, in order of importance."""
    shape: float
    """For an additive model, 1 to include spline features; for a kernel, its precision."""
    scale: float
    flip_rate: float = MIN_FLIP_RATE


class Fit(NamedTuple):
    config: RegressionConfig
    basis: Basis
    probit: Probit
    bits: float


class FittedRegression(NamedTuple):
    """A regression ready to predict: its scores are ``slopes @ inputs.T + intercepts``."""

    basis: Basis
    slopes: Floats
    intercepts: Floats
    probit: LowRankProbit

    def predict_probabilities(self, inputs: Floats) -> Floats:
        """Map the result of ``basis.compute_inputs`` to shape [row_count, class_count]."""
        scores = self.slopes @ inputs.T + self.intercepts
        return self.probit.convert_scores(scores.reshape(*self.probit.weights.shape[:2], -1))


def compute_label_bits(probabilities: Floats, labels: Ints) -> float:
    return float(-np.log2(probabilities[np.arange(len(labels)), labels]).sum())


class RegressionData(NamedTuple):
    """The examples as vectors. ``ranking`` lists the columns, the most important first."""

    design: DesignMatrix
    vectors: Floats
    labels: Ints
    class_count: int
    ranking: Ints


class _Fitter:
    """Fits configurations of one model type to the first ``row_count`` examples."""

    def __init__(
        self,
        data: RegressionData,
        row_count: int,
        is_additive: bool,
        budget: float,
    ) -> None:
        design, vectors, labels, class_count, ranking = data
        self.design, self.vectors, self.labels = design, vectors[:row_count], labels[:row_count]
        self.class_count, self.ranking, self.is_additive = class_count, ranking, is_additive
        # A sweep costs rows·size² for each regression.
        max_size = math.sqrt(budget / (len(self.labels) * (class_count if class_count > 2 else 1)))
        self.size = min(int(np.clip(max_size, 48, 512)), len(self.labels))
        self.prior_table = ADDITIVE_PRIOR if is_additive else KERNEL_PRIOR
        self.shapes = (
            (0.0, 1.0)[: 1 + design.is_spline_feature.any()] if is_additive else KERNEL_PRECISIONS
        )
        self.sizes = [size for size in SUBSET_SIZES if size < len(ranking)]
        self.bases: dict[tuple[int, float], Basis] = {}
        self.fits: dict[RegressionConfig, Fit] = {}

    def fit_config(self, config: RegressionConfig) -> Fit:
        if config not in self.fits:
            basis = self._get_basis(config.column_count, config.shape)
            features = basis.compute_features(self.vectors, config.scale)
            probit = Probit(features.shape[1], self.labels, self.class_count, config.flip_rate)
            label_bits = compute_label_bits(probit.run_sweep(features), self.labels)
            bits = float(round_bits(np.array(label_bits + self._compute_prior_bits(config))))
            self.fits[config] = Fit(config, basis, probit, bits)
        return self.fits[config]

    def search_configs(self) -> None:
        """Select the column count, then search shapes and scales for it and for all columns."""
        all_columns = RegressionConfig(len(self.ranking), self.shapes[0], 3.0)
        subsets = [all_columns._replace(column_count=size) for size in self.sizes]
        best = min([all_columns, *subsets], key=lambda config: self.fit_config(config).bits)
        for start in (best, all_columns):
            shaped = [start._replace(shape=shape) for shape in self.shapes]
            shaped.sort(key=lambda config: self.fit_config(config).bits)
            for config in shaped[: 1 + self.is_additive]:
                for scale, flip_rate in self.prior_table:
                    self.fit_config(config._replace(scale=scale, flip_rate=flip_rate))

    def select_best_fits(self) -> list[Fit]:
        fits = sorted(self.fits.values(), key=lambda fit: fit.bits)[:MAX_FITS]
        return [fit for fit in fits if fit.bits < fits[0].bits + 5]

    def _compute_prior_bits(self, config: RegressionConfig) -> float:
        prior = self.prior_table[config.scale, config.flip_rate] / len(self.shapes)
        if config.column_count == len(self.ranking):
            return -math.log2(prior * (1 - SUBSET_PRIOR))
        # The columns were selected using the labels, so the subset must be encoded.
        subset_bits = compute_subset_bits(len(self.ranking), config.column_count)
        return subset_bits - math.log2(prior * SUBSET_PRIOR / len(self.sizes))

    def _get_basis(self, column_count: int, shape: float) -> Basis:
        if (column_count, shape) not in self.bases:
            used = np.isin(self.design.source_columns, self.ranking[:column_count])
            selected = np.flatnonzero(
                used & (~self.design.is_spline_feature | (self.is_additive and shape > 0))
            )
            self.bases[column_count, shape] = (
                build_additive_basis(self.vectors, selected, self.size)
                if self.is_additive
                else build_kernel_basis(self.vectors, selected, self.size, shape)
            )
        return self.bases[column_count, shape]


class Regressions:
    """A mixture of additive or of kernel probit regressions.

    Attributes:
        held_out: EP's leave-one-out predictions, shape [row_count, class_count].
    """

    def __init__(self, data: RegressionData, is_additive: bool, effort: float) -> None:
        row_count = len(data.labels)
        screen = _Fitter(data, SCREENED_ROWS, is_additive, effort * (1e7 if is_additive else 4e6))
        final = _Fitter(data, row_count, is_additive, effort * 4e8)
        screen.search_configs()
        configs = [fit.config for fit in screen.select_best_fits()]
        if row_count > SCREENED_ROWS:  # More rows can support more columns and a larger scale.
            max_scale = max(scale for scale, _ in final.prior_table)
            largest = RegressionConfig(len(data.ranking), configs[0].shape, max_scale)
            configs = [configs[0], largest]
        for config in configs:
            final.fit_config(config)
        tried = final.fits if row_count > SCREENED_ROWS else screen.fits | final.fits
        self.bits = compute_total_bits(np.array([fit.bits for fit in tried.values()]))
        fits = final.select_best_fits()
        self.weights = compute_posterior_from_bits(np.array([fit.bits for fit in fits]))
        self.models: list[FittedRegression] = []
        rank = max(VARIANCE_FACTORS // len(fits[0].probit.means), 1)
        self.held_out = np.zeros((row_count, data.class_count))
        for weight, fit in zip(self.weights, fits, strict=True):
            features = fit.basis.compute_features(data.vectors, fit.config.scale)
            if row_count <= SCREENED_ROWS:  # With many rows, the first sweep nearly converges.
                fit.probit.run_sweep(features)
            self.held_out += weight * fit.probit.run_sweep(features)
            probit = fit.probit.compress_posterior(features, rank)
            weights = probit.weights.reshape(-1, features.shape[1])
            self.models.append(
                FittedRegression(
                    fit.basis, *fit.basis.convert_weights(weights, fit.config.scale), probit
                )
            )

    def prune_models(self, min_weight: float) -> None:
        """Drop the models below ``min_weight``, except the best."""
        count = max(int((self.weights >= min_weight).sum()), 1)
        self.models, self.weights = (
            self.models[:count],
            self.weights[:count] / self.weights[:count].sum(),
        )

    def predict_probabilities(self, vectors: Floats) -> Floats:
        bases = {id(model.basis): model.basis for model in self.models}
        inputs = {key: basis.compute_inputs(vectors) for key, basis in bases.items()}
        predictions = [
            model.predict_probabilities(inputs[id(model.basis)]) for model in self.models
        ]
        return np.tensordot(self.weights, predictions, axes=1)
