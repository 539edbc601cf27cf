"""The tunable values of offline policy fitting."""

from dataclasses import dataclass


@dataclass(frozen=True)
class OfflineConfig:
    """Every value that tunes ``fit_policy`` and ``evaluate_policy``."""

    max_rows: int = 40_000
    """A larger log is modelled from a random sample of its episodes, or of blocks of rows."""
    max_cells: int = 4_000_000
    """The same limit for rows × actions."""
    max_search_rows: int = 12_000
    """The rows from which the kernels are chosen."""
    fold_count: int = 5
    """The folds of cross-fitting, for up to ``max_search_rows`` rows. A larger sample has 2."""
    max_kernel_rounds: int = 4
    """Each round can trace a delayed effect back by one more cycle."""
    discount: float = 0.98
    """The planner's discount per cycle. Reported values are not discounted."""
    mixing_cycles: int = 150
    """A continuing task is evaluated as stationary after this many cycles."""
    min_support: int = 2
    """A rule takes an action only where the log took it this often in the same situation."""
    pessimism_scales: tuple[float, ...] = (0.5, 2.0)
    """Posterior standard deviations subtracted from an advantage. Each gives a candidate rule."""
    posterior_draws: int = 24
    """The draws from which those standard deviations are estimated."""
    min_split_gain_fraction: float = 0.002
    """The fraction of the attainable gain that each test in a rule must add."""
    min_gain_score: float = 1.5
    """The standard errors by which a rule's held-out gain must exceed 0 for it to be used."""
