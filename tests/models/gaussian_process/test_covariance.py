import numpy as np
import pytest
from scipy import integrate, special, stats
from scipy.spatial.distance import cdist

from aixi.models.gaussian_process import covariance


@pytest.mark.parametrize("row", range(5))
def test_compute_matern_averages_the_bessel_form(row):
    def compute_weighted_matern(x):
        nu = row + 0.5
        matern = 2 ** (1 - nu) / special.gamma(nu) * x**nu * special.kv(nu, x)
        return matern * stats.gamma.pdf(x, 8, scale=1.7 / 8)

    expected = integrate.quad(compute_weighted_matern, 1e-9, 40)[0]
    assert covariance.compute_matern(1.7, covariance.MATERN_COEFFICIENTS[row]) == pytest.approx(
        expected
    )


def test_squared_exponential_matches_its_definition():
    first, second = np.split(np.random.default_rng(0).normal(size=(9, 3)), [4])
    expected = np.exp(-cdist(first, second, "sqeuclidean"))
    assert covariance.compute_squared_exponential(first, second) == pytest.approx(expected)


def test_fourier_features_approximate_the_matern_correlation():
    distances = np.linspace(0, 3, 7)
    coordinates = np.column_stack([np.ones(7), distances])
    spectrum = covariance.build_matern_spectrum(1, 200)
    features = covariance.compute_fourier_features(coordinates, spectrum)
    scaled = 5**0.5 * distances
    expected = (1 + scaled + scaled**2 / 3) * np.exp(-scaled)
    assert features @ features[0] / 100 == pytest.approx(expected, abs=0.02)
