"""Statistics over environments, with stratified bootstrap intervals.

The method is that of Agarwal et al. (2021), "Deep Reinforcement Learning at the Edge of the
Statistical Precipice": seeds are resampled within each environment, and the interval is the
percentile interval. Scores are a list with one array [seed_count] for each environment.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from aixi.core.arrays import Floats

RESAMPLE_COUNT = 2000
_BATCH_ITEMS = 2**20


class Estimate(NamedTuple):
    """A statistic and its 95% interval, which is None if an environment has a single seed."""

    value: float
    lower: float | None
    upper: float | None


def estimate_interquartile_mean(scores: Sequence[Floats]) -> Estimate:
    """Return the mean of the middle half of all the scores."""

    def compute_statistic(samples: list[Floats]) -> Floats:
        pooled = np.sort(np.concatenate(samples, axis=1))
        trimmed_count = pooled.shape[1] // 4
        return np.asarray(pooled[:, trimmed_count : pooled.shape[1] - trimmed_count].mean(axis=1))

    return _bootstrap(compute_statistic, scores)


def estimate_improvement_probability(
    scores: Sequence[Floats], baseline_scores: Sequence[Floats]
) -> Estimate:
    """Return P(X > Y) + ½·P(X = Y) for a run of each agent, averaged over the environments."""

    def compute_statistic(samples: list[Floats]) -> Floats:
        pairs = zip(samples[: len(scores)], samples[len(scores) :], strict=True)
        return np.asarray(np.mean([_compute_win_rates(x, y) for x, y in pairs], axis=0))

    return _bootstrap(compute_statistic, [*scores, *baseline_scores])


def _compute_win_rates(x: Floats, y: Floats) -> Floats:
    """The Mann–Whitney U statistic of each row, over the number of pairs. Ties count as ½."""
    rates = np.zeros(len(x))
    # A stable sort ranks ties for x below y in one order, and above it in the other.
    for first, second, is_x_first in ((x, y, True), (y, x, False)):
        order = np.argsort(np.concatenate([first, second], axis=1), kind="stable")
        flags = (order < first.shape[1]) == is_x_first
        rates += (np.cumsum(~flags, axis=1) * flags).sum(axis=1)
    return np.asarray(rates / (2 * x.shape[1] * y.shape[1]))


def _bootstrap(statistic: Callable[[list[Floats]], Floats], strata: Sequence[Floats]) -> Estimate:
    """``statistic`` maps an array [batch_size, seed_count] for each stratum to [batch_size]."""
    value = float(statistic([stratum[None] for stratum in strata])[0])
    if min(map(len, strata)) < 2:
        return Estimate(value, None, None)
    rng = np.random.default_rng(0)
    batch_size = max(_BATCH_ITEMS // sum(map(len, strata)), 1)
    sizes = np.diff([*range(0, RESAMPLE_COUNT, batch_size), RESAMPLE_COUNT])
    values = [statistic([rng.choice(s, (size, len(s))) for s in strata]) for size in sizes]
    return Estimate(value, *np.percentile(np.concatenate(values), [2.5, 97.5]).tolist())
