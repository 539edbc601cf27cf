"""The tunable values of the minimiser."""

from dataclasses import dataclass


@dataclass(frozen=True)
class MinimizerConfig:
    """Effort is 1 up to ``full_effort_results``, then falls quadratically to ``min_effort``."""

    max_initial_calls: int = 6
    """The most successful calls before the surrogate is used."""
    max_modelled_results: int = 80
    max_reported_results: int = 240
    """The size of the model that estimates the best point of a noisy function."""
    full_effort_results: int = 50
    min_effort: float = 0.08
    sample_count: int = 8
    """Posterior samples for one suggestion, at full effort."""
    step_count: int = 300
    """Metropolis steps for one suggestion, at full effort."""
    steps_per_categorical: int = 55
    """At full effort, the least Metropolis steps for each categorical setting."""
    burn_in_steps: int = 1500
    """Metropolis steps for a new chain."""
    candidate_count: int = 160
    """Global candidates for one suggestion, and as many local ones, at full effort."""
    local_search_steps: int = 5
    """Refinements of the best global candidate, and of the best local one, at full effort."""
    noise_threshold: float = 1e-3
    """The fraction of the results' variance above which noise justifies a repeated call."""
    logistic_scale: float = 0.35
    """Below the 0.55 that matches the predictive variance: small budgets favour exploitation."""
    exploration_margin: float = 0.25
    """Lowers the improvement threshold, per unit of expected improvement × ln(remaining calls)."""
    corner_discount: float = 0.6
    """The fraction by which the predictive deviation is reduced at a corner of the space."""
    bound_penalty: float = 3.0
    """At first, each setting that moves to a bound divides a score by up to 1 plus this."""
    initial_spacing: float = 0.2
    """At first, points closer than this fraction of the settings' widths are discouraged."""
    distance_penalty: float = 1.6
    """A score is divided by (1 + this × d²)², at d widths from the best point."""
