import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.stats import multivariate_normal

from aixi.models.gaussian_process.covariance import compute_squared_exponential
from aixi.models.offline.feature_spec import FeatureSpec
from aixi.models.offline.kernel import Kernel, fit_encodings
from aixi.models.offline.kernel_search import EvidenceObjective, KernelSearch
from aixi.models.offline.regression import Basis, OnlineRegression, Regression

SPECS = [FeatureSpec("x"), FeatureSpec("colour", False, True), FeatureSpec("action")]
RNG = np.random.default_rng(0)
INPUTS = np.column_stack([RNG.integers(8, size=80), RNG.integers(3, size=(80, 2))]).astype(float)
TARGETS = np.sin(INPUTS[:, 0] / 2) * INPUTS[:, 2] + RNG.normal(0, 0.3, 80)
TARGETS = (TARGETS - TARGETS.mean()) / TARGETS.std()
KERNEL = Kernel(
    fit_encodings(INPUTS, SPECS), np.array([1, 0.5, 0.7]), np.unique(INPUTS, axis=0), 0.2
)
PARAMETERS = np.log([*KERNEL.relevances, KERNEL.noise_ratio])
BASIS = Basis(KERNEL, INPUTS[:, :2], INPUTS[:, 2].astype(int), np.arange(3.0))


def test_code_length_with_all_landmarks_equals_that_of_the_exact_process():
    points = KERNEL.embed_inputs(INPUTS)
    covariance = compute_squared_exponential(points, points) / KERNEL.noise_ratio + np.eye(80)
    covariance *= TARGETS @ np.linalg.solve(covariance, TARGETS) / 80
    expected = multivariate_normal.logpdf(TARGETS, cov=np.eye(80))
    expected -= multivariate_normal.logpdf(TARGETS, cov=covariance)
    actual = EvidenceObjective(KERNEL, INPUTS, TARGETS, np.ones(80)).compute_nats(PARAMETERS)
    assert actual == pytest.approx(expected, abs=0.1)


def test_gradient_equals_finite_differences():
    kernel = KERNEL._replace(landmarks=KERNEL.landmarks[::3])
    compute = EvidenceObjective(kernel, INPUTS, TARGETS, np.ones(80)).compute_nats_and_gradient
    expected = approx_fprime(PARAMETERS, lambda parameters: compute(parameters)[0], 1e-6)
    assert compute(PARAMETERS)[1] == pytest.approx(expected, abs=1e-3)


def test_search_drops_the_irrelevant_input():
    kernel = KernelSearch(INPUTS, TARGETS, SPECS, np.random.default_rng(0)).find_kernel(
        KERNEL.encodings
    )
    assert [encoding.column for encoding in kernel.encodings] == [0, 2]


def test_row_weights_reproduce_a_prediction():
    regression, basis_sum = Regression(BASIS, np.arange(80) < 60), BASIS.logged[70:].mean(axis=0)
    expected = basis_sum @ regression.fit_weights(TARGETS)
    assert regression.compute_row_weights(basis_sum) @ TARGETS == pytest.approx(expected)


def test_online_updates_equal_the_batch_posterior():
    online = OnlineRegression(Regression(BASIS, np.arange(80) < 60), TARGETS)
    for row, target in zip(INPUTS[60:], TARGETS[60:], strict=True):
        online.add_row(row[:2], int(row[2]), target)
    batch = OnlineRegression(Regression(BASIS, np.ones(80, bool)), TARGETS)
    batch.noise = online.noise
    pairs = zip(
        online.predict_actions(INPUTS[0, :2]), batch.predict_actions(INPUTS[0, :2]), strict=True
    )
    for actual, expected in pairs:
        assert actual == pytest.approx(expected, abs=1e-6)
