import numpy as np
import pytest
from scipy.special import expit, logsumexp
from scipy.stats import multivariate_normal, norm

from aixi.models.gaussian_process.weight_space import (
    Targets,
    compute_addition_gain,
    compute_removal_loss,
    fit_weights,
)

GROUPS = np.array([0, 0, 1, 1, 1])
RNG = np.random.default_rng(0)
FEATURES = RNG.normal(size=(40, 5))
VALUES = FEATURES @ [1, -1, 0.2, 0, 0.3] + RNG.normal(0, 0.5, 40)
NOISE = 4.0


def fit_fixed(variances, column_count=5):
    """Fit with the noise at its floor, and no updates of the variances."""
    targets, variances = Targets(VALUES, False, np.ones(40), NOISE), np.array(variances)
    arguments = GROUPS[:column_count], variances, variances, np.zeros(column_count), 0
    return fit_weights(FEATURES[:, :column_count], targets, *arguments)


def test_gaussian_posterior_equals_function_space_formulas():
    posterior, prior = fit_fixed([2.0, 0.3]), np.diag(np.array([2.0, 0.3])[GROUPS])
    covariance = FEATURES @ prior @ FEATURES.T + NOISE * np.eye(40)
    gain = prior @ FEATURES.T @ np.linalg.inv(covariance)
    assert posterior.log_evidence == pytest.approx(
        multivariate_normal(cov=covariance).logpdf(VALUES)
    )
    assert posterior.mean == pytest.approx(gain @ VALUES)
    assert posterior.root.T @ posterior.root == pytest.approx(prior - gain @ FEATURES @ prior)


def test_addition_gain_and_removal_loss_equal_the_change_of_evidence():
    smaller = fit_fixed([2.0], 2)
    gain, variance = compute_addition_gain(smaller, FEATURES[:, :2], FEATURES[:, 2:])
    larger = fit_fixed([2.0, variance])
    expected = larger.log_evidence - smaller.log_evidence
    assert gain == pytest.approx(expected, abs=1e-8)
    assert compute_removal_loss(larger, GROUPS, 1) == pytest.approx(expected, abs=1e-8)


def test_logistic_evidence_is_close_to_quadrature():
    inputs, labels = FEATURES[:, :1], 1.0 * (VALUES > 0)
    targets, one = Targets(labels, True, np.ones(40), 0), np.ones(1)
    actual = fit_weights(inputs, targets, GROUPS[:1], one, one, np.zeros(1), 0).log_evidence
    grid = np.linspace(-6, 6, 1201)
    log_likelihoods = np.log(expit((2 * labels[:, None] - 1) * inputs * grid)).sum(axis=0)
    assert actual == pytest.approx(logsumexp(log_likelihoods + norm.logpdf(grid), b=0.01), abs=0.1)
