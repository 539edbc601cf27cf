import numpy as np
import pytest

from aixi.models.gaussian_process import function_space
from aixi.models.gaussian_process.covariance import MATERN_COEFFICIENTS, compute_matern


@pytest.mark.parametrize("count", [1, 15, 16, 37])
def test_factorization_matches_dense_formulas(count):
    rng, noise = np.random.default_rng(count), 0.01
    points, y = rng.normal(size=(count + 16, 3)), rng.normal(size=count)
    distances = np.linalg.norm(points - points[:, None], axis=2)
    joint = compute_matern(distances, MATERN_COEFFICIENTS[2])
    gram, cross = joint[:count, :count] + noise * np.eye(count), joint[:count, count:]
    factor = np.zeros((count, function_space.pad_width(count + 1)))
    factor[:, :count], factor[:, count] = np.triu(joint[:count, :count]), y

    log_determinant = function_space.factorize_covariance(factor, noise)
    actual = function_space.compute_log_evidence(factor, log_determinant, count)
    norm = y @ np.linalg.solve(gram, y)
    assert actual == pytest.approx(-np.linalg.slogdet(gram)[1] / 2 - count / 2 * np.log(norm))

    covariances, means = np.vstack([cross, np.ones(16)]), np.empty(16)
    function_space.condition_queries(factor, count, covariances, means)
    assert means == pytest.approx(cross.T @ np.linalg.solve(gram, y))
    assert covariances[-1] == pytest.approx(1 - np.diag(cross.T @ np.linalg.solve(gram, cross)))
