"""A lower bound on a POMDP's value: V(b) ≥ max_α α·b, where each α is the value of a plan."""

from typing import Any

import numpy as np

from aixi.core.arrays import Bools, Floats, Ints
from aixi.core.pomdp import POMDP
from aixi.inference.belief import Belief, Successors
from aixi.jit.decorators import kernel
from aixi.planners.point_based.alpha_vectors import AlphaVectors, raise_child_values
from aixi.planners.point_based.partition import Partition

DOMINATED = -1
UNUSED = -1
PRIME_STRIDE = 2**31 - 1
"""Larger than any number of states, so that stepping by it visits each once."""


class LowerBound:
    """The α-vectors of each block in insertion order, each over the states of its block alone.

    ``columns[state, slot]`` belongs to vector ``vector_ids[block, slot]`` of the state's block. A
    vector is removed only when a newer one dominates it pointwise, so the policy that takes the
    maximising vector's action attains at least the bound.
    """

    def __init__(self, blind_values: Floats, partition: Partition) -> None:
        """``blind_values[state, action]`` is at most the value of repeating that action."""
        self.blind_values, self.partition = blind_values, partition
        block_count, action_count = len(partition.members), blind_values.shape[1]
        self.columns = np.array(blind_values, order="C")
        self.counts = np.full(block_count, action_count)
        self.actions = np.tile(np.arange(action_count), (block_count, 1))
        self.vector_ids, self.next_id = self.actions.copy(), action_count
        self._dominated_counts = [0] * block_count
        self._successor_ids: dict[int, Ints] = {}
        self._dominator_ids: dict[int, int] = {}

    def tighten_bounds(
        self,
        children: Successors,
        action_mask: Bools,
        first_unseen_ids: Ints,
        values: Floats,
        best_ids: Ints,
    ) -> int:
        """Apply ``raise_child_values`` to these vectors, and return the operation count."""
        csr: Any = tuple(children)
        cached = first_unseen_ids, values, best_ids
        return raise_child_values(self._get_arrays(), self.next_id, csr, action_mask, cached)

    def add_backup(
        self,
        pomdp: POMDP,
        discount: float,
        belief: Belief,
        action: int,
        next_bound: LowerBound,
        percept_indices: Ints,
        best_ids: Ints,
    ) -> float:
        """Add α(s) = R(s, a) + γ·Σ P(s′, x | s, a)·αₓ(s′) to the block of ``belief``; return α·b.

        For x in ``percept_indices``, ``best_ids`` names αₓ among the vectors of ``next_bound``.
        """
        block = self.partition.blocks[belief.states[0]]
        if self._dominated_counts[block] > 16 + self.counts[block] // 8:
            self._remove_dominated(block)
        if (slot := self.counts[block]) == self.columns.shape[1]:
            padding = (0, 0), (0, int(slot) // 2 + 8)
            self.columns = np.pad(self.columns, padding)
            self.actions = np.pad(self.actions, padding)
            self.vector_ids = np.pad(self.vector_ids, padding)
        members = self.partition.members[block]
        vector, successor_ids = _compute_backup(
            pomdp.arrays,
            pomdp.percept_count,
            (pomdp.expected_rewards, action, discount),
            members,
            next_bound._get_arrays(),
            percept_indices,
            best_ids,
        )
        value, dominated_slots = _append_vector(
            self.columns, self.actions[block], slot, members, vector, *belief
        )
        if len(self.counts) > 1:
            self._successor_ids[self.next_id] = np.unique(successor_ids)
            dominated_ids = self.vector_ids[block, dominated_slots]
            self._dominator_ids |= dict.fromkeys(dominated_ids.tolist(), self.next_id)
        self.actions[block, slot], self.vector_ids[block, slot] = action, self.next_id
        self._dominated_counts[block] += len(dominated_slots)
        self.counts[block], self.next_id = slot + 1, self.next_id + 1
        return value

    def find_best_id(self, belief: Belief) -> int:
        block = self.partition.blocks[belief.states[0]]
        columns = self.columns[belief.states, : self.counts[block]]
        return int(self.vector_ids[block, np.einsum("s,sv->v", belief.weights, columns).argmax()])

    def resolve_ids(self, vector_ids: set[int]) -> set[int]:
        """Replace each dominated vector by one that dominates it, and omit the blind vectors."""
        resolved = set()
        for vector_id in vector_ids:
            while vector_id in self._successor_ids and vector_id in self._dominator_ids:
                vector_id = self._dominator_ids[vector_id]
            resolved.add(vector_id)
        return {vector_id for vector_id in resolved if vector_id in self._successor_ids}

    def get_successor_ids(self, vector_ids: set[int]) -> set[int]:
        """Return the vectors from which those in ``vector_ids`` were backed up."""
        return {*self._successor_ids[vector_id].tolist() for vector_id in vector_ids}

    def extract_vectors(self, kept_ids: set[int] | None, min_value: float) -> AlphaVectors:
        """Return vectors over all states: the blind ones and ``kept_ids``, or all if it is None.

        Outside its block a vector has ``min_value``, which must bound the value of every plan.
        """
        is_kept = (np.arange(self.actions.shape[1]) < self.counts[:, None]) & (
            self.actions != DOMINATED
        )
        if len(self.counts) == 1:
            return AlphaVectors(self.columns.compress(is_kept[0], axis=1), self.actions[is_kept])
        state_count, first = self.blind_values.shape
        is_kept &= self.vector_ids >= first
        if kept_ids is not None:
            is_kept &= np.isin(self.vector_ids, list(kept_ids))
        actions = np.concatenate([np.arange(first), self.actions[is_kept]])
        columns = np.full((state_count, len(actions)), min_value)
        columns[:, :first] = self.blind_values
        for block in np.flatnonzero(is_kept.any(axis=1)):
            members, slots = self.partition.members[block], np.flatnonzero(is_kept[block])
            columns[members, first : first + len(slots)] = self.columns[np.ix_(members, slots)]
            first += len(slots)
        return AlphaVectors(columns, actions)

    def _get_arrays(self) -> tuple[Floats, Ints, Ints, Ints]:
        return self.columns, self.vector_ids, self.counts, self.partition.blocks

    def _remove_dominated(self, block: int) -> None:
        kept = np.flatnonzero(self.actions[block, : self.counts[block]] != DOMINATED)
        members = self.partition.members[block]
        self.columns[members, : len(kept)] = self.columns[members].take(kept, axis=1)
        for array in (self.actions, self.vector_ids):
            array[block, : len(kept)] = array[block, kept]
        self.counts[block], self._dominated_counts[block] = len(kept), 0


@kernel
def _compute_backup(
    table: tuple[Ints, Ints, Ints, Floats],
    percept_count: int,
    step: tuple[Floats, int, float],
    members: Ints,
    next_vectors: tuple[Floats, Ints, Ints, Ints],
    best_percepts: Ints,
    best_ids: Ints,
) -> tuple[Floats, Ints]:
    """Return the vector over ``members``, and the id of the vector that follows each percept."""
    row_starts, next_states, percept_indices, probabilities = table
    rewards, action, discount = step
    columns, vector_ids, counts, blocks = next_vectors
    ids, slots = np.full(percept_count, best_ids[0]), np.full(percept_count, UNUSED)
    for index in range(len(best_ids)):
        ids[best_percepts[index]] = best_ids[index]
    vector = np.empty(len(members), np.float64)
    for index in range(len(members)):
        row, next_value = members[index] * rewards.shape[1] + action, 0.0
        for outcome in range(row_starts[row], row_starts[row + 1]):
            percept_index, next_state = percept_indices[outcome], next_states[outcome]
            if slots[percept_index] == UNUSED:
                # A missing id is replaced by the next one: any vector gives a valid lower bound.
                block = blocks[next_state]
                low, high = 0, counts[block] - 1
                while low < high:
                    middle = (low + high) // 2
                    if vector_ids[block, middle] < ids[percept_index]:
                        low = middle + 1
                    else:
                        high = middle
                slots[percept_index], ids[percept_index] = low, vector_ids[block, low]
            next_value += probabilities[outcome] * columns[next_state, slots[percept_index]]
        vector[index] = rewards[members[index], action] + discount * next_value
    return vector, ids


@kernel
def _append_vector(
    columns: Floats,
    actions: Ints,
    count: int,
    members: Ints,
    vector: Floats,
    belief_states: Ints,
    belief_weights: Floats,
) -> tuple[float, Ints]:
    """Store ``vector`` in slot ``count``. Return α·b, and the slots that it marks as dominated."""
    candidates, candidate_count = np.empty(count, np.int64), 0
    for slot in range(count):
        candidates[candidate_count] = slot
        candidate_count += actions[slot] != DOMINATED
    step = 0
    while candidate_count and step < len(vector):
        # Adjacent states are correlated, so a strided order eliminates candidates sooner.
        member = step * PRIME_STRIDE % len(vector)
        row, previous_count = columns[members[member]], candidate_count
        candidate_count = 0
        for index in range(previous_count):
            candidates[candidate_count] = candidates[index]
            candidate_count += row[candidates[index]] <= vector[member]
        step += 1
    for index in range(candidate_count):
        actions[candidates[index]] = DOMINATED
    for member in range(len(vector)):
        columns[members[member], count] = vector[member]
    value = 0.0
    for index in range(len(belief_states)):
        value += belief_weights[index] * columns[belief_states[index], count]
    return value, candidates[:candidate_count]
