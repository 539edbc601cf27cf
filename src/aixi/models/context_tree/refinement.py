"""The posterior over state maps that split every state by one more feature."""

import numpy as np

from aixi.core.arrays import Floats, Ints
from aixi.core.decision_problems import REFINEMENT_VARIANCE_FRACTION
from aixi.models.features.rows import factorize_tuples

MAX_FEATURE_VALUES = 64
MAX_EVIDENCE_NATS = 5.0
"""Rewards are seldom Gaussian, so the evidence of a Gaussian model is trusted only this far."""


def compute_refinement_evidence(contexts: Ints, pairs: Ints, rewards: Floats) -> Floats:
    """Return the log Bayes factor for splitting every state-action pair by each feature.

    Under the split, the mean reward of each part is Gaussian about that of its pair, with a fixed
    fraction of the pair's variance.

    Args:
        contexts: The features before each cycle, shape [feature_count, cycle_count].
        pairs: The id of each cycle's state and action, counted from 0, shape [cycle_count].
        rewards: Shape [cycle_count].
    """
    counts = np.bincount(pairs)
    residuals = rewards - (np.bincount(pairs, rewards) / counts)[pairs]
    deviations = np.sqrt(np.bincount(pairs, residuals**2) / counts)[pairs]
    is_random = deviations > 1e-6 * np.ptp(rewards)
    evidence = np.zeros(len(contexts))
    if not is_random.any() or np.ptp(rewards) == 0:
        return evidence
    scores, pairs = residuals[is_random] / deviations[is_random], pairs[is_random]
    pairs = factorize_tuples(pairs[None])[1]
    ratio = REFINEMENT_VARIANCE_FRACTION / (1 - REFINEMENT_VARIANCE_FRACTION)
    unsplit = np.log1p(ratio * np.bincount(pairs)).sum()
    for feature, values in enumerate(np.minimum(contexts[:, is_random], MAX_FEATURE_VALUES)):
        parts = values * (pairs.max() + 1) + pairs
        precisions = 1 + ratio * np.bincount(parts)
        fit = ratio * np.bincount(parts, scores) ** 2 / precisions - np.log(precisions)
        evidence[feature] = (fit.sum() + unsplit) / 2
    return np.clip(evidence, -MAX_EVIDENCE_NATS, MAX_EVIDENCE_NATS)
