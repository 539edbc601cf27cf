"""The evidence of counts under Dirichlet priors."""

import math

from aixi.jit.decorators import inline

CONCENTRATION = 2.0
"""The total pseudo-count α of the broad Dirichlet prior."""
SPARSE_CONCENTRATION = 0.02
"""The total pseudo-count of the prior that expects nearly deterministic outcomes."""


@inline
def compute_log_rising_factorial(start: float, count: float) -> float:
    """Return ln Γ(start + count) − ln Γ(start)."""
    return math.lgamma(start + count) - math.lgamma(start)


@inline
def compute_random_odds(frequency: float, count: float) -> float:
    """Return the posterior odds of a Dirichlet source against a constant one.

    Args:
        frequency: The base probability of the only symbol observed.
        count: How many times it was observed.
    """
    log_evidence = compute_log_rising_factorial(
        CONCENTRATION * frequency, count
    ) - compute_log_rising_factorial(CONCENTRATION, count)
    return math.exp(log_evidence) / frequency
