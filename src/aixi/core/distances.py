"""Euclidean distances between two sets of points."""

import numpy as np

from aixi.core.arrays import Floats


def compute_squared_distances(
    points: Floats, centres: Floats, offset: float = 0.0, dtype: type = np.float64
) -> Floats:
    """Return ``offset`` + |point − centre|², shape [point_count, centre_count].

    It is one matrix product in ``dtype``, so rounding can make an entry slightly negative.
    """
    left: Floats = np.ones((len(points), points.shape[1] + 2), dtype)
    left[:, :-2], left[:, -2] = points, np.einsum("ij,ij->i", points, points) + offset
    right: Floats = np.ones((left.shape[1], len(centres)), dtype)
    right[:-2], right[-1] = -2 * centres.T, np.einsum("ij,ij->i", centres, centres)
    return left @ right
