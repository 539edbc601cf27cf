"""A Gaussian process with finitely many basis functions: y ~ Φw, with w ~ N(0, τ) in each group.

For real targets the evidence is exact given τ and the noise. For binary targets, which have a
logistic link, it is Laplace's approximation. τ and the noise maximize the evidence, by the
fixed-point updates of MacKay (1992).
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from aixi.core.arrays import Floats, Ints
from aixi.models.gaussian_process.gaussian import (
    apply_covariance,
    compute_covariance_root,
    compute_log_determinant,
)

MIN_VARIANCE, MAX_VARIANCE = 1e-7, 1e3
"""The range of τ, for standardized basis functions and targets."""
MAX_NEWTON_STEPS = 12


class Targets(NamedTuple):
    """What a regression predicts.

    Attributes:
        values: Standardized reals, or 0 and 1, shape [row_count].
        row_weights: The relative precision of each real value, shape [row_count].
        min_noise: The lowest noise variance.
    """

    values: Floats
    is_binary: bool
    row_weights: Floats
    min_noise: float


class WeightPosterior(NamedTuple):
    """The Gaussian posterior of the weights.

    Attributes:
        root: R with covariance RᵀR, shape [weight_count, weight_count].
        variances: τ, shape [group_count].
        scores: The derivative of each row's log likelihood by its prediction, shape [row_count].
        precisions: Minus the second derivative, shape [row_count].
        occam_nats: The log likelihood of ``mean`` less ``log_evidence``.
    """

    mean: Floats
    root: Floats
    variances: Floats
    noise: float
    scores: Floats
    precisions: Floats
    log_evidence: float
    occam_nats: float


def _compute_logistic_nats(logits: Floats, labels: Floats) -> float:
    return float((np.logaddexp(0, logits) - labels * logits).sum())


def _find_logistic_mode(
    features: Floats, labels: Floats, prior_variances: Floats, mean: Floats
) -> tuple[Floats, Floats]:
    """Return the mode and the covariance's root, by damped Newton steps from ``mean``."""

    def compute_loss(weights: Floats) -> float:
        penalty = float(weights**2 @ (0.5 / prior_variances))
        return _compute_logistic_nats(features @ weights, labels) + penalty

    loss = compute_loss(mean)
    for _ in range(MAX_NEWTON_STEPS):
        fitted = expit(features @ mean)
        weighted = features * np.sqrt(fitted * (1 - fitted))[:, None]
        root = compute_covariance_root(weighted.T @ weighted, 1 / prior_variances)
        step = apply_covariance(root, (labels - fitted) @ features - mean / prior_variances)
        while (new_loss := compute_loss(mean + step)) > loss + 1e-6:
            step /= 2
        mean, loss, improvement = mean + step, new_loss, loss - new_loss
        if improvement < 0.2:
            break
    return mean, root


def fit_weights(
    features: Floats,
    targets: Targets,
    groups: Ints,
    variances: Floats,
    min_variances: Floats,
    initial_mean: Floats,
    iteration_count: int,
) -> WeightPosterior:
    """Return the posterior after ``iteration_count`` updates of τ and the noise.

    Args:
        features: Φ, shape [row_count, weight_count].
        groups: The group of each weight, shape [weight_count].
        variances: The initial τ, shape [group_count].
        min_variances: The lowest τ, shape [group_count].
        initial_mean: A guess of the weights, shape [weight_count].
    """
    values, row_weights, mean = targets.values, targets.row_weights, initial_mean
    row_count, noise = len(values), 1.0
    if not targets.is_binary:
        weighted = features * np.sqrt(row_weights)[:, None]
        gram, moments = weighted.T @ weighted, (row_weights * values) @ features
        noise = float(row_weights @ (values - features @ mean) ** 2) / row_count
        noise = max(noise, targets.min_noise)
    for iteration in range(iteration_count + 1):
        prior_variances = variances[groups]
        if targets.is_binary:
            mean, root = _find_logistic_mode(features, values, prior_variances, mean)
        else:
            root = compute_covariance_root(gram / noise, 1 / prior_variances)
            mean = apply_covariance(root, moments) / noise
        fitted = features @ mean
        if iteration == iteration_count:
            break
        determined = 1 - np.einsum("ij,ij->j", root, root) / prior_variances
        variances = np.bincount(groups, mean**2) / np.maximum(np.bincount(groups, determined), 1e-9)
        variances = np.minimum(np.maximum(variances, min_variances), MAX_VARIANCE)
        if not targets.is_binary:
            squares = row_weights @ (values - fitted) ** 2
            # One pseudo-row of unit variance keeps a few rows from claiming a perfect fit.
            noise = float((squares + 1 / row_count) / max(row_count - determined.sum(), 1))
            noise = max(noise, targets.min_noise)
    if targets.is_binary:
        nats, probabilities = _compute_logistic_nats(fitted, values), expit(fitted)
        scores, precisions = values - probabilities, probabilities * (1 - probabilities)
    else:
        precisions = row_weights / noise
        scores = precisions * (values - fitted)
        nats = (float(scores @ (values - fitted)) + row_count * math.log(math.tau * noise)) / 2
    occam_nats = (mean**2 / prior_variances + np.log(prior_variances)).sum() / 2
    occam_nats -= compute_log_determinant(root)
    return WeightPosterior(
        mean, root, variances, noise, scores, precisions, -nats - occam_nats, occam_nats
    )


def compute_removal_loss(posterior: WeightPosterior, groups: Ints, group: int) -> float:
    """Return the log evidence lost by removing ``group``: the Savage-Dickey ratio."""
    is_member = groups == group
    root, variance = posterior.root[:, is_member], posterior.variances[group]
    inverse = compute_covariance_root(root.T @ root)
    whitened = inverse @ posterior.mean[is_member]
    prior_nats = len(whitened) * math.log(variance)
    return float(whitened @ whitened - prior_nats) / 2 - compute_log_determinant(inverse)


_TRIAL_VARIANCES = np.geomspace(1e-5, 1e2, 15)


def compute_addition_gain(
    posterior: WeightPosterior, features: Floats, block: Floats
) -> tuple[float, float]:
    """Return the log evidence gained by a new group of basis functions, and its best τ.

    The noise is held fixed, and a logistic likelihood is replaced by its quadratic expansion.
    """
    weighted = block.T * posterior.precisions
    explained = weighted @ features @ posterior.root.T
    eigenvalues, eigenvectors = np.linalg.eigh(weighted @ block - explained @ explained.T)
    projections = posterior.scores @ block @ eigenvectors
    spreads = 1 + _TRIAL_VARIANCES[:, None] * np.maximum(eigenvalues, 0)
    gains = (_TRIAL_VARIANCES[:, None] * projections**2 / spreads - np.log(spreads)).sum(axis=1) / 2
    return float(gains.max()), float(_TRIAL_VARIANCES[gains.argmax()])
