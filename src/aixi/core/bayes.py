"""Bayes' rule over an array of hypotheses.

Kernels can call the functions that are marked ``@inline`` or ``@inline_as``.
"""

import math
from typing import Any

import numpy as np

from aixi.core.arrays import Floats
from aixi.core.errors import ImpossiblePerceptError
from aixi.jit.decorators import inline, inline_as


def _compute_log_sum_exp_by_loop(log_weights: Floats) -> float:
    maximum, total = -math.inf, 0.0
    for index in range(len(log_weights)):
        maximum = max(maximum, log_weights[index])
    for index in range(len(log_weights)):
        total += math.exp(log_weights[index] - maximum)
    return maximum if maximum == -math.inf else maximum + math.log(total)


@inline_as(_compute_log_sum_exp_by_loop)
def compute_log_sum_exp(log_weights: Floats) -> float:
    """Return ln Σ exp(``log_weights``) without overflow, or −∞ if every weight is 0."""
    maximum = float(log_weights.max())
    if maximum == -math.inf:
        return maximum
    return maximum + math.log(np.exp(log_weights - maximum).sum())


def compute_total_bits(bits: Floats) -> float:
    """Return the code length −log₂ Σ 2^−``bits`` of a mixture, or ∞ if ``bits`` is empty."""
    if not len(bits):
        return math.inf
    return -compute_log_sum_exp(-bits * math.log(2)) / math.log(2)


def compute_posterior_from_bits(bits: Floats) -> Floats:
    """Return the posterior w ∝ 2^−``bits``, from code lengths of shape [hypothesis_count]."""
    weights = np.exp2(bits.min() - bits)
    return np.asarray(weights / weights.sum())


def condition(log_weights: Floats, log_likelihoods: Floats) -> tuple[Floats, float]:
    """Apply Bayes' rule in log space: w′ = w·ν(x) / ξ(x), where ξ(x) = Σ w·ν(x).

    Args:
        log_weights: ln w, shape [hypothesis_count].
        log_likelihoods: ln ν(x), shape [hypothesis_count].

    Returns:
        The log posterior ln w′, shape [hypothesis_count], and the log evidence ln ξ(x).

    Raises:
        ImpossiblePerceptError: ξ(x) is 0.
    """
    log_joint = log_weights + log_likelihoods
    log_evidence = compute_log_sum_exp(log_joint)
    if log_evidence == -math.inf:
        raise ImpossiblePerceptError("every hypothesis assigns probability 0 to the percept")
    return log_joint - log_evidence, log_evidence


@inline
def apply_fixed_share(joint: Any, prior: Any, switch_rate: float, evidence: float = 1.0) -> Any:
    """Return (1 − ``switch_rate``)·``joint``/``evidence`` + ``switch_rate``·``prior``.

    This is fixed share (Herbster and Warmuth, 1998). ``joint`` is w·ν(x), or the posterior if
    ``evidence`` is 1. It and ``prior`` are scalars, NumPy arrays (in Python only) or SIMD vectors.
    """
    return joint * ((1 - switch_rate) / evidence) + prior * switch_rate


@inline
def update_fixed_share(
    weights: Floats, likelihoods: Floats, prior: Floats, switch_rate: float
) -> float:
    """Apply Bayes' rule and then fixed share to ``weights`` in place, and return ξ(x).

    This loop is for kernels. All arrays have shape [hypothesis_count], and ξ(x) must be positive.
    """
    evidence = 0.0
    for index in range(len(prior)):
        evidence += weights[index] * likelihoods[index]
    for index in range(len(prior)):
        posterior = weights[index] * likelihoods[index] / evidence
        weights[index] = apply_fixed_share(posterior, prior[index], switch_rate)
    return evidence
