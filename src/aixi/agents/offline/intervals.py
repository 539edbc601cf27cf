"""95% intervals from per-cluster influences, and the model-free value of the logged behaviour."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from aixi.agents.offline.dataset import MAX_CLUSTER_COUNT, assign_blocks, compute_episode_steps
from aixi.core.arrays import Floats, Ints
from aixi.formats.log_file import Log

UNSEEN_EVENT_SCALE = 10.0
"""An interval allows for a reward this many standard deviations out that the log lacks."""
SKEW_SHIFT = 1.5
"""With it, the upper limit for a count of k events is about that of the exact Poisson interval."""


class ValueEstimate(NamedTuple):
    """A reward per cycle or a return per episode, with a 95% interval."""

    mean: float
    lower: float
    upper: float

    def __str__(self) -> str:
        return f"{self.mean:.4g} (95% interval {self.lower:.4g} to {self.upper:.4g})"


class Estimate(NamedTuple):
    """A mean whose error is about the sum of independent ``influences``, one for each cluster."""

    mean: float
    influences: Floats
    event_sizes: tuple[float, float] = (0.0, 0.0)
    """How far one more row with an extreme outcome would move the mean down, and up."""
    bias_variance: float = 0.0

    @property
    def standard_error(self) -> float:
        return math.sqrt(len(self.influences) * self.influences.var(ddof=1) + self.bias_variance)

    def subtract_estimate(self, other: Estimate) -> Estimate:
        """Return the difference, paired by cluster."""
        influences = self.influences - other.influences
        return Estimate(self.mean - other.mean, influences, bias_variance=self.bias_variance)

    def compute_interval(self) -> ValueEstimate:
        """Return Student's interval, widened on each side as if one more extreme row were seen."""
        quantile = stdtrit(len(self.influences) - 1, 0.975)
        below, above = (
            float(quantile * math.hypot(self.standard_error, size) + SKEW_SHIFT * size)
            for size in self.event_sizes
        )
        return ValueEstimate(self.mean, self.mean - below, self.mean + above)


def compute_min_event_size(log: Log) -> float:
    return float(UNSEEN_EVENT_SCALE * log.rewards.std() / len(log))


def has_only_successes(log: Log) -> bool:
    """Return whether every episode terminates with the same reward, above all earlier rewards."""
    final_rewards, rewards = log.rewards[log.is_end], log.rewards[~log.is_end]
    is_uniform = log.terminated[log.is_end].all() and not np.ptp(final_rewards)
    return bool(is_uniform and len(rewards) and final_rewards[0] > rewards.max())


def compute_baseline_interval(log: Log) -> ValueEstimate:
    """Return the value of the logged behaviour.

    If all episodes succeeded with one return, nothing shows how many failures were left out, so the
    interval reaches down to the return without the success.
    """
    clusters, is_episodic = assign_blocks(log) % MAX_CLUSTER_COUNT, bool(log.terminated.any())
    estimate = estimate_logged_value(log, clusters, is_episodic)
    value = estimate.compute_interval()
    if has_only_successes(log) and np.allclose(estimate.influences, 0):
        return value._replace(lower=value.lower - float(np.ptp(log.rewards)))
    return value


def estimate_logged_value(log: Log, clusters: Ints, is_episodic: bool) -> Estimate:
    """Return the mean reward or return of ``log``, with jackknife influences.

    A return is summed cycle by cycle with Kaplan-Meier survival, so truncation does not bias it.
    """
    steps = compute_episode_steps(log) * is_episodic
    sums = np.zeros((3, clusters.max() + 1, steps.max() + 1))
    for table, values in zip(
        sums, np.array([np.ones(len(log)), log.rewards, log.terminated]), strict=True
    ):
        np.add.at(table, (clusters, steps), values)
    totals = sums.sum(axis=1, keepdims=True)
    counts, rewards, terminations = np.concatenate([totals, totals - sums], axis=1)
    counts = counts.clip(1)
    survival = np.insert((1 - terminations / counts).cumprod(axis=1)[:, :-1], 0, 1.0, axis=1)
    mean, *omitted = (survival * rewards / counts).sum(axis=1)
    influences = (mean - np.array(omitted)) * (len(omitted) - 1) / len(omitted)
    outcomes = np.bincount(log.is_start.cumsum() - 1, log.rewards) if is_episodic else log.rewards
    extremes = np.array([mean - outcomes.min(), outcomes.max() - mean]) / len(outcomes)
    below, above = extremes.clip(compute_min_event_size(log))
    return Estimate(float(mean), influences, (below, above))
