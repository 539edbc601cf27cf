import numpy as np
import pytest

from aixi.models.gaussian_process import hyperparameters as prior
from aixi.models.gaussian_process.covariance import MATERN_COEFFICIENTS, compute_matern
from aixi.models.gaussian_process.posterior import Posterior
from aixi.models.gaussian_process.structured_covariance import (
    MEAN_VARIANCE,
    Domain,
    compute_covariances,
    compute_features,
    compute_noise_variance,
)
from aixi.models.gaussian_process.warping import generate_warpings

DOMAIN = Domain(np.array([7.0, 3, 1e9, 2, 1]), np.array([0, 3, 0, 2, 1]))


def sample_positions(count, rng):
    return np.floor(rng.random((count, 5)) * DOMAIN.sizes)


def sample_params(rng):
    params = prior.make_initial_hyperparameters(5)
    for row, (low, high) in enumerate([(1, 5), (0, 5), (0, 6), (0, 2), (0, 5), (0, 5)]):
        params[row] = rng.integers(low, high, params.shape[1])
    return params


def compute_dense_covariance(params, positions):
    features, count = compute_features(DOMAIN, positions), len(positions)
    out = np.empty((count + 1, features.shape[1]))
    compute_covariances(params, DOMAIN.category_counts, features, features, out, False)
    assert out[-1, :count] == pytest.approx(out.diagonal()[:count])
    return out[:-1, :count]


@pytest.mark.parametrize("seed", range(8))
def test_covariance_is_symmetric_and_positive_semidefinite(seed):
    rng = np.random.default_rng(seed)
    covariance = compute_dense_covariance(sample_params(rng), sample_positions(90, rng))
    assert covariance == pytest.approx(covariance.T)
    assert np.linalg.eigvalsh(covariance).min() > -1e-10


def test_smooth_component_reduces_to_matern():
    positions = sample_positions(9, np.random.default_rng(0))
    params = prior.make_initial_hyperparameters(5)
    params[prior.OVERALL, [prior.ADDITIVE, prior.NOISE]] = 0
    params[prior.RELEVANCE, :5] = 0, 0, 1, 0, 0
    distances = np.abs(positions[:, 2] - positions[:, [2]]) / 1e9 * np.sqrt(12 / 2)
    expected = MEAN_VARIANCE + compute_matern(np.sqrt(5) * distances, MATERN_COEFFICIENTS[2])
    assert compute_dense_covariance(params, positions) == pytest.approx(expected)


@pytest.mark.parametrize("pending_count", [0, 3])
def test_posterior_matches_dense_formulas(pending_count):
    rng, count = np.random.default_rng(pending_count), 18
    positions, known = sample_positions(30, rng), count + pending_count
    warpings = list(generate_warpings(rng.normal(size=count)))
    posterior = Posterior(DOMAIN, positions[:known], warpings, sample_params(rng), 2, 20, rng)
    prediction = posterior.predict_positions(positions[known:])
    for sample, params in enumerate(posterior.samples.params):
        joint, y = compute_dense_covariance(params, positions), posterior.targets[sample]
        gram = joint[:known, :known] + compute_noise_variance(params) * np.eye(known)
        cross, coefficients = joint[:known, known:], np.linalg.solve(gram[:count, :count], y)
        assert prediction.means[sample] == pytest.approx(coefficients @ cross[:count], abs=1e-6)
        expected = np.diag(joint[known:, known:] - cross.T @ np.linalg.solve(gram, cross))
        amplitude = y @ coefficients / (count - 2)
        assert prediction.variances[sample] == pytest.approx(amplitude * expected, abs=1e-6)


def test_warping_weights_include_the_jacobian():
    values = np.exp(np.random.default_rng(0).normal(size=9))
    linear, logarithmic, *_ = generate_warpings(values)
    log_ratio = np.log(values.std() / values / np.log(values).std()).sum()
    assert logarithmic.log_weight - linear.log_weight == pytest.approx(log_ratio - 2 * np.log(2))
