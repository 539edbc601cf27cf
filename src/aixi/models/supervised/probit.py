"""Bayesian probit regression, by expectation propagation (EP).

P(y | x, w) = ε + (1 − 2ε)·Φ(y·w·x), with w ~ N(0, I) and a Gaussian in place of the posterior.
The first sweep predicts each label from those before it, which is a code for the labels. Later
sweeps predict each from all the others.
"""

import math
from typing import NamedTuple

import numpy as np

from aixi.core.arrays import Floats, Ints
from aixi.jit.decorators import inline, kernel

OPERATIONS_PER_BATCH = 2e8
POWER_ITERATIONS = 2
MAX_SAMPLED_ROWS = 1000


@inline
def _compute_probability(mean: float, variance: float, flip_rate: float) -> float:
    return flip_rate + (0.5 - flip_rate) * math.erfc(-mean / math.sqrt(2 + 2 * variance))


@kernel
def _update_sites(
    features: Floats,
    signs: Floats,
    flip_rate: float,
    mean: Floats,
    covariance: Floats,
    sites: Floats,
    projection: Floats,
    probabilities: Floats,
) -> None:
    """Record each row's cavity P(y = 1), then update its site."""
    size = len(mean)
    for row in range(len(features)):
        score_mean, variance = 0.0, 0.0
        for j in range(size):
            projection[j] = 0.0
        for i in range(size):  # The covariance is symmetric; in this order the loop vectorises.
            feature = features[row, i]
            for j in range(size):
                projection[j] += covariance[i, j] * feature
        for i in range(size):
            score_mean += mean[i] * features[row, i]
            variance += projection[i] * features[row, i]
        precision, shift = sites[row, 0], sites[row, 1]
        remaining = max(1 - precision * variance, 1e-9)
        cavity_mean = (score_mean - variance * shift) / remaining
        cavity_variance = variance / remaining
        probabilities[row] = _compute_probability(cavity_mean, cavity_variance, flip_rate)
        scale_factor = math.sqrt(1 + cavity_variance)
        margin = signs[row] * cavity_mean / scale_factor
        density = (1 - 2 * flip_rate) * math.exp(-margin * margin / 2) / math.sqrt(2 * math.pi)
        ratio = density / _compute_probability(signs[row] * cavity_mean, cavity_variance, flip_rate)
        # A likely flip would widen the posterior; clipping at 0 keeps EP stable.
        curvature = max(ratio * (margin + ratio), 0.0) / scale_factor**2
        gradient = signs[row] * ratio / scale_factor
        sites[row, 0] = curvature / (1 - curvature * cavity_variance)
        sites[row, 1] = (cavity_mean + cavity_variance * gradient) * sites[row, 0] + gradient
        change = sites[row, 0] - precision
        gain = 1 / (1 + change * variance)
        for i in range(size):
            mean[i] += projection[i] * (sites[row, 1] - shift - change * score_mean) * gain
            scale = projection[i] * change * gain
            for j in range(size):
                covariance[i, j] -= scale * projection[j]


class Probit:
    """One regression for two classes; with more, one for each class against the rest."""

    def __init__(self, size: int, labels: Ints, class_count: int, flip_rate: float) -> None:
        targets = np.arange(class_count) if class_count > 2 else np.ones(1)
        self.signs = np.where(labels == targets[:, None], 1.0, -1.0)
        self.flip_rate = flip_rate if class_count == 2 else flip_rate / 2
        self.means = np.zeros((len(targets), size))
        self.covariances = np.tile(np.eye(size), (len(targets), 1, 1))
        self.sites = np.zeros((*self.signs.shape, 2))

    def run_sweep(self, features: Floats) -> Floats:
        """Run one EP sweep over ``features``, shape [row_count, feature_count].

        Returns:
            Each row's cavity prediction, which excludes its label, shape [row_count, class_count].
        """
        probabilities, projection = np.empty(self.signs.shape), np.empty(features.shape[1])
        batch_size = int(OPERATIONS_PER_BATCH / features.shape[1] ** 2) + 1
        for target, posterior in enumerate(zip(self.means, self.covariances, strict=True)):
            for start in range(0, len(features), batch_size):
                part = target, slice(start, start + batch_size)
                _update_sites(
                    features[part[1]],
                    self.signs[part],
                    self.flip_rate,
                    *posterior,
                    self.sites[part],
                    projection,
                    probabilities[part],
                )
        return _normalize_targets(probabilities)

    def compress_posterior(self, features: Floats, rank: int) -> LowRankProbit:
        """Approximate each score's variance by ``rank`` directions and a constant.

        The directions carry the most variance over the training ``features``. The constant
        restores their mean leave-one-out variance.
        """
        features = features[:MAX_SAMPLED_ROWS]
        rank = min(rank, *features.shape)
        weights, residuals = [], []
        for mean, covariance, sites in zip(self.means, self.covariances, self.sites, strict=True):
            projected = features @ covariance
            directions = features[:rank].T + 1e-3 * np.eye(len(mean), rank)
            for _ in range(POWER_ITERATIONS):
                directions = np.linalg.qr(features.T @ (projected @ directions))[0]
            # Nyström: Σ ≈ ΣZ(ZᵀΣZ)⁻¹ZᵀΣ, which is exact at full rank.
            eigenvalues, vectors = np.linalg.eigh(directions.T @ covariance @ directions)
            factor = covariance @ directions @ vectors / np.sqrt(eigenvalues.clip(1e-12))
            variances = (projected * features).sum(axis=1)
            if rank < len(mean):
                variances /= (1 - sites[: len(features), 0] * variances).clip(1e-2)
            explained = np.square(features @ factor).sum(axis=1)
            weights.append(np.vstack([mean, factor.T]))
            residuals.append(max(float(np.mean(variances - explained)), 0.0))
        return LowRankProbit(np.array(weights), np.array(residuals), self.flip_rate)


class LowRankProbit(NamedTuple):
    """A fitted ``Probit`` whose cost for a row is linear in the feature count."""

    weights: Floats
    """The mean, then the covariance's factors, shape [target_count, 1 + rank, feature_count]."""
    residual_variances: Floats
    flip_rate: float

    def convert_scores(self, scores: Floats) -> Floats:
        """Map ``weights`` times the features, shape [target_count, 1 + rank, row_count]."""
        probabilities = np.empty((len(scores), scores.shape[2]))
        _convert_scores(scores, self.residual_variances.copy(), self.flip_rate, probabilities)
        return _normalize_targets(probabilities)


@kernel
def _convert_scores(
    scores: Floats, residual_variances: Floats, flip_rate: float, probabilities: Floats
) -> None:
    for target in range(len(scores)):
        for row in range(scores.shape[2]):
            variance = residual_variances[target]
            for factor in range(1, scores.shape[1]):
                variance += scores[target, factor, row] * scores[target, factor, row]
            mean = scores[target, 0, row]
            probabilities[target, row] = _compute_probability(mean, variance, flip_rate)


def _normalize_targets(probabilities: Floats) -> Floats:
    """Map shape [target_count, row_count] to distributions, shape [row_count, class_count]."""
    if len(probabilities) == 1:
        return np.stack([1 - probabilities[0], probabilities[0]], axis=1)
    return np.asarray((probabilities / probabilities.sum(axis=0)).T)
