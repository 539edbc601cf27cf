"""Payoff matrices, and their maximin mixed strategies."""

from typing import Any

import numpy as np
lazy from scipy.optimize import linprog

from aixi.core.arrays import Floats
from aixi.core.errors import InputError, InputTypeError

ROCK_PAPER_SCISSORS = ((0, -1, 1), (1, 0, -1), (-1, 1, 0))


def validate_payoff_matrix(payoffs: Any) -> Floats:
    """Return the row player's ``payoffs`` as finite floats, shape [row_count, column_count]."""
    try:
        matrix = np.asarray(payoffs)
    except ValueError:
        raise InputError("the rows of the payoffs must all have the same length") from None
    if matrix.dtype.kind not in "biuf":
        raise InputTypeError("the payoffs must be a matrix of numbers")
    if matrix.ndim != 2 or matrix.size == 0:
        raise InputError(f"the payoffs must have rows and columns, not the shape {matrix.shape}")
    if not np.isfinite(matrix).all():
        raise InputError("the payoffs must be finite")
    return matrix.astype(float)


def solve_maximin(payoffs: Floats) -> tuple[Floats, float]:
    """Return the row player's argmaxₚ min_j (p·payoffs)_j, and its value (linear program)."""
    rows, columns = payoffs.shape
    payoff_range = float(np.ptp(payoffs)) or 1.0
    positive = (payoffs - payoffs.min()) / payoff_range + 1
    scaled = linprog(np.ones(rows), A_ub=-positive.T, b_ub=-np.ones(columns)).x.clip(0)
    strategy = scaled / scaled.sum()
    return strategy, float((strategy @ payoffs).min())
