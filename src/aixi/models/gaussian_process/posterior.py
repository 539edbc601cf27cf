"""The Bayes mixture over the structured covariance's hyperparameters and over output warpings."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from aixi.core.arrays import Floats, Ints
from aixi.core.bayes import compute_log_sum_exp
from aixi.jit.array_copy import copy_matrix
from aixi.jit.decorators import kernel
from aixi.models.gaussian_process.function_space import (
    compute_log_evidence,
    compute_target_norm,
    condition_queries,
    factorize_covariance,
    pad_width,
)
from aixi.models.gaussian_process.hyperparameters import (
    PROPOSAL_UNIFORMS,
    compute_log_prior,
    propose_change,
)
from aixi.models.gaussian_process.structured_covariance import (
    Domain,
    compute_covariances,
    compute_features,
    compute_noise_variance,
)
from aixi.models.gaussian_process.warping import OutputWarping


class Prediction(NamedTuple):
    """Each sample's Gaussian, in the units of its targets. Shapes: [sample_count, query_count]."""

    means: Floats
    variances: Floats
    """Excluding noise."""


class Samples(NamedTuple):
    """Draws from the posterior. The first axis of each array is the sample."""

    params: Ints
    warping_indices: Ints
    factors: Floats
    """[U | U⁻ᵀy], shape [sample_count, point_count, padded width]."""
    amplitudes: Floats
    noise_variances: Floats


class Posterior:
    """ξ(f | results) = Σ w(θ, warping | results)·p(f | θ, warping, results), estimated by MCMC.

    Args:
        domain: The settings.
        positions: Shape [point_count, setting_count]. Points beyond the warpings' targets are
            pending: each is assumed to return its posterior mean, so it only reduces variances.
        warpings: The results under each candidate warping.
        params: The initial state of the Markov chain.
        sample_count: The number of samples, which are evenly spaced along the chain.
        step_count: The total number of Metropolis steps.
        rng: Drives the chain.
    """

    def __init__(
        self,
        domain: Domain,
        positions: Floats,
        warpings: Sequence[OutputWarping],
        params: Ints,
        sample_count: int,
        step_count: int,
        rng: np.random.Generator,
    ) -> None:
        self.domain, self._features = domain, compute_features(domain, positions)
        point_count, targets = len(positions), np.array([w.targets for w in warpings])
        result_count = targets.shape[1]
        self.samples = Samples(
            np.tile(params, (sample_count, 1, 1)),
            np.zeros(sample_count, np.int64),
            np.zeros((sample_count, point_count, pad_width(point_count + 1))),
            np.zeros(sample_count),
            np.zeros(sample_count),
        )
        _run_metropolis(
            self.samples,
            domain.category_counts,
            compute_features(domain, positions[:result_count]),
            targets,
            np.array([warping.log_weight for warping in warpings]),
            rng.random((sample_count, step_count // sample_count + 1, PROPOSAL_UNIFORMS + 2)),
        )
        self.warping_names = [warpings[index].name for index in self.samples.warping_indices]
        self.targets = targets[self.samples.warping_indices]
        """The results under each sample's warping, shape [sample_count, result_count]."""
        _condition_samples(self.samples, domain.category_counts, self._features, self.targets)

    def predict_positions(self, positions: Floats) -> Prediction:
        """Predict at ``positions``, shape [query_count, setting_count]."""
        queries = compute_features(self.domain, np.ascontiguousarray(positions))
        moments = _predict_queries(
            self.samples, self.domain.category_counts, self._features, queries
        )
        return Prediction(*moments[:, :, : len(positions)])


@kernel
def _run_metropolis(
    samples: Samples,
    category_counts: Ints,
    features: Floats,
    targets: Floats,
    log_weights: Floats,
    uniforms: Floats,
) -> None:
    """Fill ``samples.params`` and ``samples.warping_indices``, starting from ``params[0]``.

    The stationary distribution is w(θ | data) ∝ w(θ)·Σ_y w(y)·p(y | θ), where y ranges over the
    rows of ``targets``, shape [warping_count, result_count]. The warping is then drawn given θ.
    """
    warping_count, result_count = targets.shape
    proposal = np.empty(samples.params.shape[1:], np.int64)
    factor = np.zeros((result_count, pad_width(result_count + warping_count)))
    log_joints, score, warping_index = np.empty(warping_count), -math.inf, 0
    for sample in range(len(uniforms)):
        params = samples.params[sample]
        copy_matrix(samples.params[max(sample - 1, 0)], params)
        for step in range(uniforms.shape[1]):
            variates = uniforms[sample, step]
            copy_matrix(params, proposal)
            if sample or step:
                propose_change(proposal, category_counts, variates)
            compute_covariances(
                proposal, category_counts, features, features, factor, np.bool_(True)
            )
            for row in range(result_count):
                for warping in range(warping_count):
                    factor[row, result_count + warping] = targets[warping, row]
            log_determinant = factorize_covariance(factor, compute_noise_variance(proposal))
            for warping in range(warping_count):
                log_evidence = compute_log_evidence(factor, log_determinant, result_count + warping)
                log_joints[warping] = log_weights[warping] + log_evidence
            log_total = compute_log_sum_exp(log_joints)
            proposed_score = log_total + compute_log_prior(proposal, category_counts)
            if proposed_score >= score + math.log(variates[-1]):
                score, remainder = proposed_score, variates[-2]
                copy_matrix(proposal, params)
                for warping in range(warping_count):
                    if remainder >= 0:
                        warping_index = warping
                    remainder -= math.exp(log_joints[warping] - log_total)
        samples.warping_indices[sample] = warping_index


@kernel
def _condition_samples(
    samples: Samples, category_counts: Ints, features: Floats, targets: Floats
) -> None:
    """Fill the factors, amplitudes and noise variances of ``samples``."""
    result_count = targets.shape[1]
    for sample in range(len(targets)):
        params, factor = samples.params[sample], samples.factors[sample]
        point_count, noise = len(factor), compute_noise_variance(params)
        compute_covariances(params, category_counts, features, features, factor, np.bool_(True))
        for row in range(result_count):
            factor[row, point_count] = targets[sample, row]
        factorize_covariance(factor, noise)
        for row in range(result_count, point_count):
            factor[row, point_count] = 0.0  # A pending point has no innovation.
        amplitude = compute_target_norm(factor, result_count, point_count) / max(
            result_count - 2, 1
        )
        samples.amplitudes[sample], samples.noise_variances[sample] = amplitude, amplitude * noise


@kernel
def _predict_queries(
    samples: Samples, category_counts: Ints, features: Floats, queries: Floats
) -> Floats:
    """Return the means and variances, shape [2, sample_count, padded query count]."""
    point_count, width = samples.factors.shape[1], queries.shape[1]
    moments = np.empty((2, len(samples.params), width))
    covariances = np.empty((point_count + 1, width))
    for sample in range(len(samples.params)):
        compute_covariances(
            samples.params[sample], category_counts, features, queries, covariances, np.bool_(False)
        )
        condition_queries(samples.factors[sample], point_count, covariances, moments[0, sample])
        for query in range(width):
            moments[1, sample, query] = samples.amplitudes[sample] * covariances[point_count, query]
    return moments
