import subprocess
import sys

import numpy as np
import pytest
from scipy.special import logsumexp

from aixi.core import bayes
from aixi.core.errors import ImpossiblePerceptError
from aixi.jit.decorators import kernel


@kernel
def run_compiled(log_weights, weights, likelihoods, prior):
    evidence = bayes.update_fixed_share(weights, likelihoods, prior, 0.1)
    return bayes.compute_log_sum_exp(log_weights), evidence


@pytest.mark.parametrize("values", [[0.5, -2], [1e4, 1e4], [-1e4, -np.inf], [-np.inf, -np.inf]])
def test_log_sum_exp_matches_scipy_in_python_and_in_a_kernel(values):
    values = np.array(values)
    compiled, _ = run_compiled(values, np.ones(1), np.ones(1), np.ones(1))
    assert [bayes.compute_log_sum_exp(values), compiled] == pytest.approx([logsumexp(values)] * 2)


def test_update_fixed_share_equals_condition_then_fixed_share():
    weights, likelihoods, prior = np.random.default_rng(0).dirichlet(np.ones(5), 3)
    log_posterior, log_evidence = bayes.condition(np.log(weights), np.log(likelihoods))
    expected = 0.9 * np.exp(log_posterior) + 0.1 * prior
    actual = bayes.apply_fixed_share(weights * likelihoods, prior, 0.1, np.exp(log_evidence))
    assert actual == pytest.approx(expected)
    assert run_compiled(prior, weights, likelihoods, prior)[1] == pytest.approx(
        np.exp(log_evidence)
    )
    assert weights == pytest.approx(expected)


def test_code_lengths_give_posterior_and_total_without_underflow():
    bits = np.array([5001.0, 5002.0, 5002.0])
    assert bayes.compute_posterior_from_bits(bits).tolist() == [0.5, 0.25, 0.25]
    assert bayes.compute_total_bits(bits) == pytest.approx(5000)
    assert bayes.compute_total_bits(np.empty(0)) == np.inf


def test_condition_raises_on_zero_evidence():
    with pytest.raises(ImpossiblePerceptError, match="probability 0"):
        bayes.condition(np.array([0, -np.inf]), np.array([-np.inf, 0]))


def test_inference_modules_import_without_numba():
    code = "import sys, aixi.core.bayes, aixi.inference.belief; print('numba' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
