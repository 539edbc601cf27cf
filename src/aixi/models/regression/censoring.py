"""Readings that stop at a bound, as stocks and queues stop at zero."""

import numpy as np
from scipy.special import log_ndtr, ndtri_exp

from aixi.core.arrays import Floats
from aixi.models.regression.regression import spread_evenly

MIN_BOUND_FRACTION, MIN_BOUND_RATIO = 0.04, 1.3
"""An extreme is a bound if it has this fraction of the rows, and this times the next value's."""
MIN_INTERIOR_VALUES = 5
MIN_T_STATISTIC = 4.0
MAX_INPUTS = 6
SELECTION_ROUNDS, EM_ITERATIONS = 2, 15


def impute_censored_values(inputs: Floats, values: Floats) -> Floats:
    """Replace each value at a frequent extreme by a draw of what it would have been unbounded.

    The draws come from a linear Tobit model (Tobin 1958), fitted by stochastic EM.

    Args:
        inputs: Shape [row_count, input_count].
        values: Standard scores, shape [row_count].
    """
    levels, counts = np.unique(values, return_counts=True)
    is_bound = counts[[0, -1]] >= max(MIN_BOUND_FRACTION * len(values), 3)
    is_bound &= counts[[0, -1]] > MIN_BOUND_RATIO * counts[[1, -2] if len(levels) > 1 else [0, 0]]
    signs = 1.0 * (is_bound[0] & (values == levels[0])) - (is_bound[1] & (values == levels[-1]))
    rows = np.flatnonzero(signs)
    if not len(rows) or len(levels) - 2 < MIN_INTERIOR_VALUES:
        return values
    scores = (inputs - inputs.mean(axis=0)) / (inputs.std(axis=0) + 1e-9)
    latent, signs, log_uniform = values.copy(), signs[rows], np.log(spread_evenly(len(rows)))
    for _ in range(SELECTION_ROUNDS):
        # Only significant inputs are used, or the draws would pass off errors as evidence.
        features = _select_inputs(scores, latent)
        projection = np.linalg.pinv(features)
        for _ in range(EM_ITERATIONS):
            means = features @ (projection @ latent)
            deviation = (latent - means).std() + 1e-6
            limits = signs * (values[rows] - means[rows]) / deviation
            latent[rows] = means[rows] + signs * deviation * ndtri_exp(
                log_ndtr(limits) + log_uniform
            )
    return latent


def _select_inputs(scores: Floats, values: Floats) -> Floats:
    """Return a constant column and the columns that forward selection finds significant."""
    selected: list[Floats] = [np.ones(len(values))]
    remainders, residuals = scores.copy(), values - values.mean()
    for _ in range(min(MAX_INPUTS, len(values) // 5)):
        norms = np.einsum("ij,ij->j", remainders, remainders) + 1e-3
        gains = (residuals @ remainders) ** 2 / norms
        best = int(gains.argmax())
        if gains[best] < MIN_T_STATISTIC**2 * residuals.var() + 1e-6:
            break
        direction = remainders[:, best] / np.sqrt(norms[best])
        residuals = residuals - direction * (direction @ residuals)
        remainders -= np.outer(direction, direction @ remainders)
        selected.append(scores[:, best])
    return np.column_stack(selected)
