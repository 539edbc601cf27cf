"""The split point of each binary decision, chosen so that frequent symbols have short paths."""

import numpy as np

from aixi.core.arrays import Ints
from aixi.models.context_mixing.state import MAX_DEPTH, MAX_SPLIT_ALPHABET

type Splits = dict[tuple[int, int], int]
"""For each range (low, high) that a path can reach, the first symbol of its upper part."""


def build_balanced_splits(counts: Ints) -> Splits:
    """Build the decision tree whose splits divide the symbol counts most evenly.

    Args:
        counts: Shape [alphabet_size], with alphabet_size ≤ ``MAX_SPLIT_ALPHABET``.

    >>> build_balanced_splits(np.array([9, 1, 2, 4]))
    {(0, 4): 1, (1, 4): 3, (1, 3): 2}
    """
    cumulative = np.concatenate([[0], np.cumsum(counts + 1 / MAX_SPLIT_ALPHABET)])
    splits: Splits = {}
    ranges = [(0, len(counts), MAX_DEPTH)]
    for low, high, depth_left in ranges:
        if high - low > 1:
            max_width = 1 << depth_left - 1
            candidates = np.arange(
                max(low + 1, high - max_width), min(high - 1, low + max_width) + 1
            )
            middle = int(
                candidates[
                    np.abs(2 * cumulative[candidates] - cumulative[low] - cumulative[high]).argmin()
                ]
            )
            splits[low, high] = middle
            ranges += [(low, middle, depth_left - 1), (middle, high, depth_left - 1)]
    return splits
