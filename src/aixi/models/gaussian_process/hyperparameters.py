"""The discrete hyperparameters of the structured covariance, their prior, and MCMC proposals.

The hyperparameters are a matrix of small integers. Their prior is 2^−(code length in bits).
"""

import math

import numpy as np

from aixi.core.arrays import Floats, Ints
from aixi.jit.decorators import inline

COMPONENTS = (
    "additive",
    "sparse pairs",
    "neighbouring pairs",
    "all pairs",
    "bowl",
    "smooth",
    "rough",
    "noise",
)
SHAPE_NAMES = ("quadratic", "matern_long", "matern_short", "brownian", "exponential", "logarithmic")

# The rows. OVERALL is indexed as below. RELEVANCE and SHAPE have a level for each setting. The
# rest list the sparse pairs: a flag and two settings.
OVERALL, RELEVANCE, SHAPE, PAIRED, FIRST, SECOND = range(6)
ADDITIVE, SPARSE_PAIRS, NEIGHBOURS, ALL_PAIRS, BOWL, SMOOTH, ROUGH, NOISE = range(8)
INVERSE_LENGTH_SCALE, SMOOTHNESS = 8, 9

COMPONENT_LEVELS, RELEVANCE_LEVELS, SHAPE_COUNT = 11, 6, len(SHAPE_NAMES)
SCALE_LEVELS, UNIT_SCALE_LEVEL = 16, 7
PROPOSAL_UNIFORMS = 5
"""The number of uniform variates that ``propose_change`` reads."""


def make_initial_hyperparameters(setting_count: int) -> Ints:
    params = np.zeros((SECOND + 1, max(setting_count, SMOOTHNESS + 1)), np.int64)
    params[OVERALL, [ADDITIVE, SMOOTH, NOISE]] = 9, 9, 5
    params[OVERALL, [INVERSE_LENGTH_SCALE, SMOOTHNESS]] = UNIT_SCALE_LEVEL, 2
    params[RELEVANCE], params[SHAPE] = RELEVANCE_LEVELS - 2, 1
    return params


@inline
def _compute_variance_weight(level: int) -> float:
    return 0.0 if level == 0 else float(1 << 2 * level)


@inline
def compute_variance_fraction(params: Ints, row: int, column: int, column_count: int) -> float:
    """Return the variance weight of one entry, normalised over its row."""
    total = 1e-300
    for other in range(column_count):
        total += _compute_variance_weight(params[row, other])
    return _compute_variance_weight(params[row, column]) / total


@inline
def _compute_kt_nats(
    levels: Ints, category_counts: Ints, ordered_only: bool, alphabet: int
) -> float:
    """Return the Krichevsky–Trofimov code length of the settings' levels, up to a constant."""
    probability = 1.0
    for level in range(alphabet):
        count = 0.5
        for setting in range(len(category_counts)):
            if levels[setting] == level and not (ordered_only and category_counts[setting]):
                probability *= count
                count += 1
    return -math.log(probability)


@inline
def compute_log_prior(params: Ints, category_counts: Ints) -> float:
    """Return ln w(``params``), up to a constant. An absent component costs no level."""
    nats = _compute_kt_nats(params[RELEVANCE], category_counts, False, RELEVANCE_LEVELS)
    nats += _compute_kt_nats(params[SHAPE], category_counts, True, SHAPE_COUNT)
    nats += _compute_kt_nats(params[PAIRED], category_counts, False, 2)
    for component in range(len(COMPONENTS)):
        nats += math.log(COMPONENT_LEVELS - 1) if params[OVERALL, component] else 0.0
    scale_offset = (params[OVERALL, INVERSE_LENGTH_SCALE] - UNIT_SCALE_LEVEL) / 2.5
    return float(-nats - scale_offset * scale_offset / 2)


@inline
def _propose_level(level: int, level_count: int, kind: float, uniform: float) -> int:
    """Return an adjacent level (cyclically) or any other one, with equal probability."""
    if kind < 0.5:
        return (level + (1 if uniform < 0.5 else level_count - 1)) % level_count
    return (level + 1 + int(uniform * (level_count - 1))) % level_count


@inline
def propose_change(params: Ints, category_counts: Ints, uniforms: Floats) -> None:
    """Apply a symmetric proposal: change one field, or exchange two levels throughout a row."""
    setting_count = len(category_counts)
    choice, field, kind, uniform = uniforms[0], uniforms[1], uniforms[2], uniforms[3]
    setting = int(field * setting_count)
    if choice < 0.08:
        level = params[OVERALL, INVERSE_LENGTH_SCALE]
        params[OVERALL, INVERSE_LENGTH_SCALE] = _propose_level(
            level, SCALE_LEVELS, kind / 1.5, uniform
        )
    elif choice < 0.11:
        params[OVERALL, SMOOTHNESS] = 1 + int(uniform * 4)
    elif choice < 0.45:
        component = int(field * len(COMPONENTS))
        level = params[OVERALL, component]
        params[OVERALL, component] = _propose_level(level, COMPONENT_LEVELS, kind, uniform)
    elif choice < 0.6 and params[OVERALL, SPARSE_PAIRS]:
        params[PAIRED, setting] = int(kind * 2)
        params[FIRST, setting] = int(uniform * setting_count)
        params[SECOND, setting] = int(uniforms[4] * setting_count)
    else:
        row = SHAPE if not category_counts[setting] and uniforms[4] < 0.4 else RELEVANCE
        old = params[row, setting]
        new = _propose_level(old, SHAPE_COUNT if row == SHAPE else RELEVANCE_LEVELS, kind, uniform)
        for other in range(setting_count):
            level = params[row, other]
            if other == setting or (choice > 0.92 and level in (old, new)):
                params[row, other] = old + new - level
