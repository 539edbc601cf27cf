"""The acquisition function: expected improvement, adjusted for the remaining budget."""

import math

import numpy as np

from aixi.core.arrays import Floats
from aixi.jit.decorators import kernel
from aixi.problems.minimization.surrogate import Surrogate

_SIGNIFICANT_BITS = 24
"""Scores are rounded to this precision, so that rounding errors do not decide a tie."""
_SUCCESS_EXPONENT = 4


class ExpectedImprovement:
    """Scores x by P(the call succeeds)⁴·E max(0, threshold − f(x)), in units of median − minimum.

    A logistic distribution replaces each Gaussian: its heavier tails allow for misspecification.
    Expected improvement ignores what a call teaches later calls, so heuristics lower the threshold
    and discourage the bounds, the vicinity of known points and large steps from the best point.
    """

    def __init__(self, surrogate: Surrogate, remaining_calls: int) -> None:
        self._surrogate, self._remaining_calls = surrogate, remaining_calls
        posterior, rows = surrogate.value_posterior, surrogate.eligible_rows
        targets = posterior.targets
        self._units = np.maximum(targets[:, [targets.shape[1] // 2]] - targets[:, :1], 0.1)
        self._noise_variances = posterior.samples.noise_variances[:, None]
        incumbents = targets[:, rows]
        if surrogate.noisy:
            incumbents = posterior.predict_positions(surrogate.positions[rows]).means
        if len(surrogate.pending):
            expected = posterior.predict_positions(surrogate.pending).means
            incumbents = np.hstack([incumbents, expected])
        self._thresholds = incumbents.min(axis=1, keepdims=True)

        space, config = surrogate.space, surrogate.config
        remaining = (remaining_calls - 1) / (remaining_calls + surrogate.call_count)
        self._bound_penalty = config.bound_penalty * math.sqrt(remaining)
        # Later calls are spaced more closely, so that a long search converges before its end.
        fading = remaining * min(config.full_effort_results / surrogate.call_count, 1)
        self._spacing = (
            0.0 if surrogate.noisy else config.initial_spacing * fading * math.sqrt(fading)
        )
        self._inverse_widths = np.where(space.is_ordered, 1 / space.sizes, 1.0)
        self._known = np.vstack([surrogate.positions, surrogate.pending])
        self._best = surrogate.positions[rows[0]]
        self._best_extremities = np.square(self._measure_extremities(self._best))
        self._corner_discount = config.corner_discount / max(int(space.is_ordered.sum()), 1)

    def lower_threshold(self, max_score: float) -> None:
        """Discount the gain that later calls would reach anyway, by a heuristic estimate of it."""
        margin = self._surrogate.config.exploration_margin * math.log(self._remaining_calls)
        self._thresholds = self._thresholds - margin * max_score * self._units

    def score_positions(self, positions: Floats) -> Floats:
        """Return a score ≥ 0 for each row of ``positions``."""
        extremities = self._measure_extremities(positions)
        scores = self._compute_gains(positions, 1 - self._corner_discount * extremities.sum(axis=1))
        excess = np.maximum(extremities * extremities - self._best_extremities, 0)
        scores /= (1 + self._bound_penalty * excess).prod(axis=1)
        offsets = (positions - self._best) * self._inverse_widths * self._surrogate.space.is_ordered
        squared_distances = (offsets * offsets).sum(axis=1)
        scores /= np.square(1 + self._surrogate.config.distance_penalty * squared_distances)
        if self._spacing:
            distances = _find_nearest_distances(positions, self._known, self._inverse_widths)
            scores *= np.square(np.square(np.minimum(distances / self._spacing, 1.0)))
        mantissas, exponents = np.frexp(scores * self._weigh_success(positions))
        mantissas = np.rint(np.ldexp(mantissas, _SIGNIFICANT_BITS))
        return np.asarray(np.ldexp(mantissas, exponents - _SIGNIFICANT_BITS))

    def _measure_extremities(self, positions: Floats) -> Floats:
        """Return each ordered setting's squared offset from its middle, which is 1 at a bound."""
        offsets = (2 * positions + 1) * self._inverse_widths - 1
        return np.asarray(offsets * offsets * self._surrogate.space.is_ordered)

    def _compute_gains(self, positions: Floats, deviation_factors: Floats) -> Floats:
        means, variances = self._surrogate.value_posterior.predict_positions(positions)
        total_variances, weights = variances + self._noise_variances, 1 / self._units
        if (
            self._surrogate.noisy
        ):  # Discount positions whose variance is small relative to the noise.
            weights = weights * (1 - np.sqrt(self._noise_variances / total_variances))
        else:  # For a deterministic function, the noise component is part of the signal.
            variances = total_variances
        widths = (
            self._surrogate.config.logistic_scale * deviation_factors * np.sqrt(variances) + 1e-12
        )
        gains = widths * np.logaddexp(0, (self._thresholds - means) / widths)
        return np.asarray((weights * gains).sum(axis=0) / len(gains))

    def _weigh_success(self, positions: Floats) -> Floats | float:
        """Return the geometric mean over the samples of P(success) to ``_SUCCESS_EXPONENT``."""
        if (posterior := self._surrogate.failure_posterior) is None:
            return 1.0
        means, variances = posterior.predict_positions(positions)
        midpoint = (posterior.targets.min() + posterior.targets.max()) / 2
        deviations = np.sqrt(variances + posterior.samples.noise_variances[:, None])
        logits = (midpoint - means) / (self._surrogate.config.logistic_scale * deviations)
        log_weights = -_SUCCESS_EXPONENT * np.logaddexp(0, -logits).mean(axis=0)
        # The last bit of np.exp depends on the processor's vector instructions.
        return np.fromiter(map(math.exp, log_weights.tolist()), float)


@kernel
def _find_nearest_distances(queries: Floats, points: Floats, inverse_widths: Floats) -> Floats:
    """Return the Euclidean distance from each row of ``queries`` to the nearest of ``points``."""
    distances = np.empty(len(queries))
    for query in range(len(queries)):
        nearest = math.inf
        for point in range(len(points)):
            squares = 0.0
            for axis in range(len(inverse_widths)):
                offset = (queries[query, axis] - points[point, axis]) * inverse_widths[axis]
                squares += offset * offset
            nearest = min(nearest, squares)
        distances[query] = math.sqrt(nearest)
    return distances
