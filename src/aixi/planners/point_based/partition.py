"""The fully observed part of a POMDP's state, found from the model's table.

The states are split into blocks such that each belief reachable from the start lies within one
block. The block is then the observed variable of a mixed-observability model (Ong et al. 2010), and
each block has bounds of its own, over its states alone.

A policy's vector holds the lowest possible value in the states of other blocks. A policy that
exceeds 64 MiB keeps only the vectors needed to attain the lower bound.
"""

from typing import NamedTuple, Self

import numpy as np

from aixi.core.arrays import Ints
from aixi.core.pomdp import POMDP
from aixi.jit.decorators import kernel

MIN_PARTITIONED_STATES = 256
"""A smaller model has one block: its vectors are cheap, and then informative at every belief."""
MAX_PASSES = 32
"""A model has one block if the partition takes more work than this many passes over its table."""
UNREACHED = -1


class Partition(NamedTuple):
    """``blocks[state]`` is a state's block; ``members[block]`` lists its states in order."""

    blocks: Ints
    members: list[Ints]

    @classmethod
    def from_pomdp(cls, pomdp: POMDP) -> Self:
        """Find the finest partition in which the start lies within one block, as do the next
        states of each block, action and percept. The unreachable states form a block too.
        """
        labels: Ints = np.zeros(pomdp.state_count, np.int64)
        if pomdp.state_count >= MIN_PARTITIONED_STATES:
            start_states = np.flatnonzero(pomdp.start)
            max_outcomes = MAX_PASSES * len(pomdp.percept_indices)
            labels = _label_states(pomdp.arrays, pomdp.sizes, start_states, max_outcomes)
        _, blocks, sizes = np.unique(labels, return_inverse=True, return_counts=True)
        return cls(blocks, np.split(blocks.argsort(kind="stable"), sizes.cumsum()[:-1]))


@kernel
def _label_states(
    table: tuple[Ints, Ints, Ints, np.ndarray],
    sizes: tuple[int, int, int],
    start_states: Ints,
    max_outcomes: int,
) -> Ints:
    """Label each state with a member of its block, by merging blocks until none must be merged."""
    row_starts, next_states, percept_indices, _ = table
    state_count, action_count, percept_count = sizes
    # Each block is a circular linked list. The queue holds the blocks that are new or have grown.
    labels, next_members = np.full(state_count, UNREACHED), np.arange(state_count)
    block_sizes, members = np.full(state_count, 1), np.arange(state_count)
    queue, head, tail = np.full(2 * state_count, start_states[0]), 0, 1
    last_queued = np.full(state_count, 0)
    targets, target_stamps, stamp = np.full(percept_count, 0), np.full(percept_count, 0), 0
    for index in range(len(start_states)):
        labels[start_states[index]] = start_states[0]
        next_members[start_states[index - 1]] = start_states[index]
    block_sizes[start_states[0]] = len(start_states)
    while head < tail:
        member, head = queue[head], head + 1
        if labels[member] != member or last_queued[member] >= head:
            continue
        member_count = block_sizes[member]
        for index in range(member_count):
            members[index], member = member, next_members[member]
        for action in range(action_count):
            stamp += 1
            for index in range(member_count):
                row = members[index] * action_count + action
                max_outcomes -= row_starts[row + 1] - row_starts[row]
                for outcome in range(row_starts[row], row_starts[row + 1]):
                    state, percept_index = np.int64(next_states[outcome]), percept_indices[outcome]
                    if labels[state] == UNREACHED:
                        labels[state] = state
                        queue[tail], last_queued[state], tail = state, tail, tail + 1
                    if target_stamps[percept_index] != stamp:
                        target_stamps[percept_index], targets[percept_index] = stamp, state
                    large, small = labels[targets[percept_index]], labels[state]
                    if large == small:
                        continue
                    if block_sizes[large] < block_sizes[small]:
                        large, small = small, large
                    for _ in range(block_sizes[small]):
                        labels[small], small = large, next_members[small]
                    block_sizes[large] += block_sizes[small]
                    after_small = next_members[small]
                    next_members[small], next_members[large] = next_members[large], after_small
                    queue[tail], last_queued[large], tail = large, tail, tail + 1
        if max_outcomes < 0:
            return np.full(state_count, 0)
    return labels
