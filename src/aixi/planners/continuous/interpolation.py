"""Interpolation of a function of the state between scattered nodes."""

from typing import NamedTuple, Self

import numpy as np
lazy from scipy import linalg

from aixi.core.arrays import Floats, Ints
from aixi.core.distances import compute_squared_distances

SHAPE_PARAMETER = 0.5
"""c in the basis function √(distance² + c²), in node spacings."""
DEFINITE_OFFSET = 100.0
"""This times the largest basis function, less the basis, is positive definite."""
MIN_SQUARED_DISTANCE = 1e-3
"""Nearer points count as one. It exceeds the rounding error of single precision."""


def select_farthest_points(points: Floats, count: int) -> Ints:
    """Return the indices of at most ``count`` distinct points, each farthest from those before."""
    columns = np.ascontiguousarray(points.T, np.float32)
    norms = (columns**2).sum(axis=0)
    selected, distances = [int(norms.argmax())], np.full(len(points), np.inf, np.float32)
    while len(selected) < count:
        last = selected[-1]
        np.minimum(distances, norms + norms[last] - 2 * columns[:, last] @ columns, out=distances)
        if distances[index := int(distances.argmax())] < MIN_SQUARED_DISTANCE:
            break
        selected.append(index)
    return np.array(selected)


class Interpolator(NamedTuple):
    """Multiquadric radial basis functions (Hardy 1971) in a linear map of the coordinates.

    Unlike an average of neighbours they follow a trend, so values do not diffuse.

    Attributes:
        metric: The map, shape [coordinate_count, coordinate_count].
        nodes: The nodes after that map, shape [node_count, coordinate_count].
        spacing: The median distance from a node to the next.
    """

    metric: Floats
    nodes: Floats
    spacing: float

    @classmethod
    def from_nodes(cls, coordinates: Floats, metric: Floats) -> Self:
        nodes = coordinates @ metric
        squares = compute_squared_distances(nodes, nodes, dtype=np.float32)
        np.fill_diagonal(squares, 100.0)
        median = max(float(np.median(squares.min(axis=1))), MIN_SQUARED_DISTANCE)
        return cls(metric, nodes, median**0.5)

    def compute_basis(self, coordinates: Floats) -> Floats:
        """Return the basis functions at each point, shape [point_count, node_count]."""
        return self._compute_radii(coordinates @ self.metric)

    def build_solver(self, smoothing: float) -> Floats:
        """Return the matrix from the nodes' values to the weights and, last, the constant term.

        ``smoothing`` is the nugget in node spacings. It averages out errors in the values.
        """
        # For weights that sum to 0, adding a constant changes nothing, and permits Cholesky.
        radii = self._compute_radii(self.nodes).astype(float)
        system = DEFINITE_OFFSET * radii.max() - radii
        system[np.diag_indices(len(radii))] += smoothing * self.spacing
        inverse = linalg.inv(system, overwrite_a=True, check_finite=False, assume_a="pos")
        sums = inverse.sum(axis=0)
        fractions = sums / sums.sum()
        return np.vstack([np.outer(sums, fractions) - inverse, fractions], dtype=np.float32)

    def compute_gradients(self, weights: Floats) -> Floats:
        """Return the gradient by the mapped coordinates at each node."""
        slopes = weights / self._compute_radii(self.nodes)
        return np.asarray(slopes.sum(axis=1)[:, None] * self.nodes - slopes @ self.nodes)

    def _compute_radii(self, points: Floats) -> Floats:
        offset = (SHAPE_PARAMETER * self.spacing) ** 2 + MIN_SQUARED_DISTANCE
        squares = compute_squared_distances(points, self.nodes, offset, np.float32)
        return np.sqrt(np.abs(squares, out=squares), out=squares)
