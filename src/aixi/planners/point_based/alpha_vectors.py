"""A policy as α-vectors: at belief b, take the action of the vector that maximises α·b."""

from typing import Any

import numpy as np

from aixi.core.arrays import Bools, Floats, Ints
from aixi.inference.belief import Successors
from aixi.jit.decorators import kernel


class AlphaVectors:
    """The ``columns`` of an array [state_count, vector_count], and their ``actions``."""

    def __init__(self, columns: Floats, actions: Ints) -> None:
        self.columns, self.actions, self.count = (
            np.ascontiguousarray(columns),
            actions,
            len(actions),
        )

    def evaluate_children(self, children: Successors, action_mask: Bools) -> Floats:
        """Return max_α α·b′ for each child b′ of an action in ``action_mask``, and −∞ elsewhere."""
        values = np.full(len(children.probabilities), -np.inf)
        blocks = np.zeros(len(self.columns), np.int64)
        vectors = self.columns, np.arange(self.count)[None], np.array([self.count]), blocks
        cached = np.zeros(len(action_mask), np.int64), values, np.zeros(len(values), np.int64)
        csr: Any = tuple(children)
        raise_child_values(vectors, self.count, csr, action_mask, cached)
        return values


@kernel
def raise_child_values(
    vectors: tuple[Floats, Ints, Ints, Ints],
    next_id: int,
    children: tuple[Ints, Ints, Floats, Ints, Ints, Floats],
    action_mask: Bools,
    cached: tuple[Ints, Floats, Ints],
) -> int:
    """Raise the value of each child b′ to max_α α·b′ over the vectors that it has not yet seen.

    Args:
        vectors: The values [state_count, capacity], increasing ids [block_count, capacity], the
            number of vectors [block_count] and the block of each state [state_count].
        next_id: An id above those of all vectors.
        children: The successors of one belief.
        action_mask: The actions whose children to update, shape [action_count].
        cached: The first unseen id [action_count], and each child's value and maximising id
            [child_count]. They are updated in place.

    Returns:
        The operation count.
    """
    columns, vector_ids, counts, blocks = vectors
    first_child, _, _, starts, states, weights = children
    first_unseen_ids, values, best_ids = cached
    sums, operations = np.empty(columns.shape[1], np.float64), 0
    for action in range(len(action_mask)):
        if not action_mask[action]:
            continue
        block, first, count = -1, 0, 0
        for child in range(first_child[action], first_child[action + 1]):
            index, stop = starts[child], starts[child + 1]
            if blocks[states[index]] != block:
                block = blocks[states[index]]
                first = count = counts[block]
                while first > 0 and vector_ids[block, first - 1] >= first_unseen_ids[action]:
                    first -= 1
            new_count = count - first
            if new_count == 0:
                continue
            operations += new_count * (stop - index + 4) // 4
            for slot in range(new_count):
                sums[slot] = 0.0
            # Four states in each pass save loads and stores; the order of the sum is unchanged.
            while index + 4 <= stop:
                w0, row0 = weights[index], columns[states[index]][first:count]
                w1, row1 = weights[index + 1], columns[states[index + 1]][first:count]
                w2, row2 = weights[index + 2], columns[states[index + 2]][first:count]
                w3, row3 = weights[index + 3], columns[states[index + 3]][first:count]
                for slot in range(new_count):
                    partial = sums[slot] + w0 * row0[slot] + w1 * row1[slot]
                    sums[slot] = partial + w2 * row2[slot] + w3 * row3[slot]
                index += 4
            for rest in range(index, stop):
                weight, row = weights[rest], columns[states[rest]][first:count]
                for slot in range(new_count):
                    sums[slot] += weight * row[slot]
            max_value = values[child]
            for slot in range(new_count):
                if sums[slot] >= max_value:
                    max_value, best_ids[child] = sums[slot], vector_ids[block, first + slot]
            values[child] = max_value
        first_unseen_ids[action] = next_id
    return operations
