"""The dependence of an episode's final reward on its duration."""

import math

import numpy as np

from aixi.core.arrays import Floats, Ints

MIN_RESIDUAL_FRACTION = 1e-12
SLOPE_NATS = 5.0
"""The prior cost of a slope other than 0."""


def fit_duration_slope(pairs: Ints, durations: Ints, rewards: Floats) -> float:
    """Return β in reward = f(pair) + β·duration, or 0 unless β shortens a Gaussian code.

    Args:
        pairs: The state and action that ended each episode, shape [episode_count].
        durations: The cycles of each episode.
        rewards: The final reward of each episode.
    """
    _, ids, counts = np.unique(pairs, return_inverse=True, return_counts=True)
    degrees_of_freedom = len(pairs) - len(counts) - 1
    if degrees_of_freedom < 1:
        return 0.0
    x, y = (values - (np.bincount(ids, values) / counts)[ids] for values in (durations, rewards))
    if x @ x == 0 or y @ y <= MIN_RESIDUAL_FRACTION * (rewards @ rewards):
        return 0.0
    residual_fraction = max(float(1 - (x @ y) ** 2 / (x @ x) / (y @ y)), MIN_RESIDUAL_FRACTION)
    saved_nats = -degrees_of_freedom / 2 * math.log(residual_fraction)
    return float(x @ y / (x @ x)) if saved_nats > SLOPE_NATS + math.log(len(pairs)) / 2 else 0.0
