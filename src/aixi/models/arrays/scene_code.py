"""The code length of a set of distinct scenes, by one rule for the cells at every position."""

import math

import numpy as np

from aixi.core.arrays import Floats, Ints
from aixi.core.spaces import Fields
from aixi.models.arrays.decoding import Plane
from aixi.models.context_tree.search import grow_tree
from aixi.models.trees.arrays import allocate_trees


def compute_scene_nats(
    observations: Fields, planes: list[Plane], scenes: Floats, previous_scenes: Floats
) -> float:
    """Return the code length of ``scenes`` given ``previous_scenes``, in nats.

    Each plane has one context tree. It predicts a cell from the same cell of the previous scene and
    of the preceding channel, the preceding cell on each axis, and the cell's coordinates.

    Args:
        scenes: Shape [scene_count, field_count], as is ``previous_scenes``.
    """
    nats = 0.0
    previous_channels: dict[int, list[Ints]] = {}
    for plane in planes:
        cells = np.stack([scenes[:, plane.fields], previous_scenes[:, plane.fields]])
        values, (symbols, previous_symbols) = np.unique(cells, return_inverse=True)
        if not observations.is_real[plane.fields].any():
            size = max(observations.sizes[field] for field in plane.fields.flat)
            nats += len(values) * math.log(max(size / len(values), 1))
        contexts = [previous_symbols, *previous_channels.get(plane.array, [])]
        previous_channels[plane.array] = [symbols]
        for axis, coordinates in enumerate(np.indices(symbols.shape)[1:], 1):
            contexts += [np.where(coordinates, 1 + np.roll(symbols, 1, axis), 0), coordinates]
        inputs = np.array(contexts, np.int32).reshape(len(contexts), -1)
        costs, groups = np.full(len(inputs), math.log(len(inputs))), np.zeros_like(inputs[0])
        trees, roots = allocate_trees(1, symbols.size // 8 + 64), np.zeros(symbols.size, np.int64)
        nats += grow_tree(trees, roots, inputs, costs, groups, symbols.ravel().astype(np.int32))[0]
        nats += (len(values) - 1) / 2 * math.log(symbols.size)
    return nats
