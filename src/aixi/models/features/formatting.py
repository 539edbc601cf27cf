"""Text for the estimates that the model classes describe."""

import math
from collections.abc import Sequence

NORMAL_QUANTILE = 1.96
"""Of a two-sided 95% interval."""


def format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def format_names(names: Sequence[str], max_count: int) -> str:
    """Join at most ``max_count`` names, and count the rest."""
    rest = f" and {len(names) - max_count:,} more" if len(names) > max_count else ""
    return ", ".join(names[:max_count]) + rest


def format_fraction(count: float, total: float) -> str:
    """Return ``count``/``total`` as a percentage, with its 95% Wilson interval."""
    fraction, weight = min(count / total, 1.0), NORMAL_QUANTILE**2 / total
    centre = (fraction + weight / 2) / (1 + weight)
    margin = math.sqrt(weight * fraction * (1 - fraction) + weight**2 / 4) / (1 + weight)
    digits = 1 if 0 < min(fraction, 1 - fraction) < 0.02 else 0
    low, high = 100 * max(centre - margin, 0), 100 * (centre + margin)
    return f"{100 * fraction:.{digits}f}% ({low:.{digits}f}–{high:.{digits}f})"
