"""Value iteration on a counted MDP whose estimates shrink towards those of similar pairs.

With n visits, the reward and the next value of a state-action pair are each

    (1 − w)·(the pair's mean) + w·(the mean of similar pairs),   w = k/(k + n),

where k is the variance within pairs over the variance between them: an empirical Bayes posterior
mean. Every value is then an average of values, so the iteration converges.
"""

import math

from aixi.core.arrays import Floats, Ints
from aixi.core.decision_problems import (
    COUNT,
    MASK_PENALTY,
    REWARD_SQUARES,
    REWARD_SUM,
    TERMINAL_STATE,
)
from aixi.jit.decorators import inline, kernel

NEXT_SUM, NEXT_SQUARES, REWARD_PRIOR, NEXT_PRIOR, CREDIT, VALUE, ERROR = range(7)
REWARD_SCALE, NEXT_SCALE = 7, 8
"""The rows of ``estimates``. VALUE is Q, and ERROR is its posterior standard deviation.

The two scales multiply ``variances`` for each pair.
"""
ESTIMATE_COUNT = 9
REWARD_WITHIN, REWARD_BETWEEN, NEXT_WITHIN, NEXT_BETWEEN = range(4)
"""The entries of ``variances``."""
DAMPING = 0.8
"""Less than a full step, so that the values of periodic chains converge."""
TOLERANCE = 1e-4
HEAVY_TAIL_COUNT = 30
"""Past this count a pair's own mean gains weight faster than a Gaussian prior would allow."""


@kernel
def compute_shrinkage_priors(
    pair_nodes: Ints,
    parents: Ints,
    is_pooled: bool,
    counts: Floats,
    totals: Floats,
    sums: Floats,
    priors: Floats,
) -> None:
    """Set each pair's prior to the mean of the other pairs in its nodes, shrunk up the trees.

    Args:
        pair_nodes: Shape [pair_count, tree_count].
        parents: Shape [node_count].
        is_pooled: If true, the prior is the plain mean of every visit in the pair's node.
        counts: The visits of each pair.
        totals: The sum of each pair's targets.
        sums: Scratch space, shape [node_count, 2].
        priors: The output for each pair.
    """
    pair_count, tree_count = pair_nodes.shape
    parent_weight = 1e-3 if is_pooled else 1.0
    for node in range(len(parents)):
        sums[node, 0] = sums[node, 1] = 0.0
    for pair in range(pair_count):
        if counts[pair] > 0:
            factor = 1.0 if is_pooled else 1 / (counts[pair] + 1)
            for tree in range(tree_count):
                sums[pair_nodes[pair, tree], 0] += factor * counts[pair]
                sums[pair_nodes[pair, tree], 1] += factor * totals[pair]
    for node in range(len(parents) - 1, tree_count - 1, -1):
        sums[parents[node], 0] += sums[node, 0]
        sums[parents[node], 1] += sums[node, 1]
    for node in range(len(parents)):  # Add the parent's mean as one more pair.
        sums[node, 1] += parent_weight * sums[parents[node], 1] / sums[parents[node], 0]
        sums[node, 0] += parent_weight
    for pair in range(pair_count):
        factor = 0.0 if is_pooled else 1 / (counts[pair] + 1)
        weight, total = factor * counts[pair], factor * totals[pair]
        prior = 0.0
        for tree in range(tree_count):
            node = pair_nodes[pair, tree]
            prior += (sums[node, 1] - total) / (sums[node, 0] - weight)
        priors[pair] = prior / tree_count


@inline
def _shrink_mean(total: float, count: float, prior: float, within: float, between: float) -> float:
    if count == 0:
        return prior
    prior_weight = within / (within + count * between * (1 + count / HEAVY_TAIL_COUNT) + 1e-300)
    return total / count + prior_weight * (prior - total / count)


@inline
def _compute_variance(
    total: float, squares: float, count: float, within: float, between: float
) -> float:
    """Return the posterior variance of a mean."""
    if count == 0:
        return between
    noise = (max(squares - total * total / count, 0.0) + within) / count
    return noise * between / (noise + count * between + 1e-300)


@inline
def _compute_action_value(
    statistics: Floats, estimates: Floats, variances: Floats, discount: float, pair: int
) -> float:
    count = statistics[COUNT, pair]
    reward = _shrink_mean(
        statistics[REWARD_SUM, pair],
        count,
        estimates[REWARD_PRIOR, pair],
        variances[REWARD_WITHIN],
        variances[REWARD_BETWEEN],
    )
    next_value = _shrink_mean(
        estimates[NEXT_SUM, pair],
        count,
        estimates[NEXT_PRIOR, pair],
        variances[NEXT_WITHIN],
        variances[NEXT_BETWEEN],
    )
    # An untried pair loses one standard deviation, or it would win by the errors of its prior.
    penalty = 0.0
    if count == 0:
        penalty = math.sqrt(
            variances[REWARD_BETWEEN] * estimates[REWARD_SCALE, pair]
            + variances[NEXT_BETWEEN] * estimates[NEXT_SCALE, pair]
        )
    return float(reward + estimates[CREDIT, pair] + discount * next_value - penalty)


@kernel
def evaluate_pairs(
    statistics: Floats, estimates: Floats, variances: Floats, discount: float, start: int, stop: int
) -> None:
    """Set VALUE and ERROR for the pairs from ``start`` up to ``stop``."""
    for pair in range(start, stop):
        variance = _compute_variance(
            statistics[REWARD_SUM, pair],
            statistics[REWARD_SQUARES, pair],
            statistics[COUNT, pair],
            variances[REWARD_WITHIN] * estimates[REWARD_SCALE, pair],
            variances[REWARD_BETWEEN] * estimates[REWARD_SCALE, pair],
        ) + _compute_variance(
            estimates[NEXT_SUM, pair],
            estimates[NEXT_SQUARES, pair],
            statistics[COUNT, pair],
            variances[NEXT_WITHIN] * estimates[NEXT_SCALE, pair],
            variances[NEXT_BETWEEN] * estimates[NEXT_SCALE, pair],
        )
        estimates[ERROR, pair] = math.sqrt(variance)
        estimates[VALUE, pair] = _compute_action_value(
            statistics, estimates, variances, discount, pair
        )


@inline
def average_over_states(values: Floats, weights: Floats) -> float:
    """Return the weighted mean of ``values`` over the states other than the terminal one."""
    weight, total = 1e-300, 0.0
    for state in range(1, len(values)):
        weight += weights[state]
        total += weights[state] * values[state]
    return total / weight


@kernel
def iterate_values(
    statistics: Floats,
    edges: Ints,
    initial_counts: Floats,
    pair_nodes: Ints,
    parents: Ints,
    is_pooled: bool,
    node_sums: Floats,
    estimates: Floats,
    variances: Floats,
    values: Floats,
    discount: float,
    is_continuing: bool,
    max_sweeps: int,
) -> int:
    """Sweep V(s) ← maxₐ Q(s, a) in ``values`` until it converges; return the sweeps made.

    If ``is_continuing``, termination leads on to states in proportion to ``initial_counts``.
    """
    pair_count = len(pair_nodes)
    action_count = pair_count // len(values)
    sweep_count, has_converged = 0, False
    while True:
        if is_continuing:
            values[TERMINAL_STATE] = average_over_states(values, initial_counts)
        for pair in range(pair_count):
            estimates[NEXT_SUM, pair] = estimates[NEXT_SQUARES, pair] = 0.0
        for edge in range(len(edges)):
            pair, value = edges[edge, 0], values[edges[edge, 1]]
            estimates[NEXT_SUM, pair] += edges[edge, 2] * value
            estimates[NEXT_SQUARES, pair] += edges[edge, 2] * value * value
        counts, totals = statistics[COUNT], estimates[NEXT_SUM]
        compute_shrinkage_priors(
            pair_nodes, parents, is_pooled, counts, totals, node_sums, estimates[NEXT_PRIOR]
        )
        if has_converged or sweep_count == max_sweeps:
            return sweep_count + 1
        sweep_count += 1
        min_change, max_change = math.inf, -math.inf
        for state in range(1, len(values)):
            best = -math.inf
            for pair in range(state * action_count, (state + 1) * action_count):
                value = _compute_action_value(statistics, estimates, variances, discount, pair)
                best = max(best, value + statistics[MASK_PENALTY, pair])
            change = best - values[state]
            min_change, max_change = min(min_change, change), max(max_change, change)
            values[state] += DAMPING * change
        if is_continuing:
            has_converged = max_change - min_change < TOLERANCE
            # The change common to all states sums in closed form (MacQueen's extrapolation).
            drift = (min_change + max_change) / 2 * (1 / (1 - discount) - DAMPING)
            for state in range(1, len(values)):
                values[state] += drift
        else:
            has_converged = max(max_change, -min_change) < TOLERANCE
