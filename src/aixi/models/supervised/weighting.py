"""Sample weights, as repetitions of rows and a factor for each class."""

import numpy as np

from aixi.core.arrays import Floats, Ints


def convert_weights_to_counts(
    weights: Floats, labels: Ints, max_rows: int, rng: np.random.Generator
) -> tuple[Ints, Floats]:
    """Return how often to repeat each row, and a factor on each class's predicted probability.

    Integer weights that sum to at most ``max_rows`` are the counts, exactly. Other weights are
    relative: a class's mean weight becomes its factor, which is Bayes' rule for a change of class
    prior, and its rows are resampled systematically in proportion to their weights.

    Args:
        weights: Positive and finite, shape [row_count].
        labels: Class indices in ascending order, shape [row_count]. Every class must occur.
        max_rows: The limit on the sum of the counts.
        rng: Draws the offset of the resampling.
    """
    class_sizes = np.bincount(labels)
    if (weights % 1 == 0).all() and weights.sum() <= max_rows:
        return weights.astype(np.int64), np.ones(len(class_sizes))
    weights = np.maximum(weights / weights.max(), 1e-200)
    means = np.bincount(labels, weights) / class_sizes
    boundaries = np.floor(np.cumsum(weights / means[labels]) + rng.uniform(0.001, 0.999))
    return np.diff(boundaries, prepend=0).astype(np.int64), means / means.max()
