"""Rollouts sampled from factored CTW, conditioned on their own earlier percepts.

CTW is a Bayes mixture over suffix trees S with Krichevsky–Trofimov leaves, so

    Pw(future | history) = Σ_S w(S | history) · Π_leaves Pₑ(future bits at the leaf | its counts).

A simulation therefore draws S from the posterior and updates the counts at its leaves. That is
exactly the distribution of updating every node on every path, but it visits only the contexts down
to the leaf, and undoing it takes one increment. S is drawn lazily: each of its choices is a hash of
the simulation's salt and the position of the choice.
"""

import math
from typing import NamedTuple

import numpy as np

from aixi.core.arrays import Floats
from aixi.core.simulator import Simulator
from aixi.jit.decorators import inline, kernel
from aixi.jit.splitmix import GOLDEN_GAMMA, mix_hash
from aixi.models.ctw.bit_rows import (
    Row,
    count_trailing_zeros,
    find_first_difference,
    get_bit,
    hash_span,
    set_bit,
    shift_up,
    write_field,
)
from aixi.models.ctw.trees import EMPTY, Trees, get_count, get_witness, is_free

LEAF = np.dtype([("hash", np.uint64), ("salt", np.uint64), ("count", np.int32, 2)])
_LINK_STRIDE = GOLDEN_GAMMA << np.uint64(12)
"""A choice hashes (link·2¹² + position)·γ, and every position is below 2¹²."""


class CTWSimulator(NamedTuple):
    trees: Trees
    history: Row
    rewards: Floats
    action_bits: int
    reward_bits: int
    observation_bits: int
    learning: bool
    row: Row
    leaves: np.ndarray
    """A hash table of the simulated counts. An entry with another salt is empty."""
    salt: Row
    """One word, which is 0 at the real history."""

    def step(self, action: int, last: bool, rng: np.random.Generator) -> tuple[int, float, bool]:
        row, percept_bits = self.row, len(self.trees.layout)
        if not self.salt[0]:
            for word in range(len(row)):
                row[word] = self.history[word]
        if not self.salt[0] or not self.learning:
            self.salt[0] = mix_hash(np.uint64(rng.random() * 2.0**53) + np.uint64(1))
        shift_up(row, self.action_bits + percept_bits)
        write_field(row, percept_bits, action)
        outcome, matches_maximum = 0, False
        for position in range(percept_bits - 1, (self.observation_bits if last else 0) - 1, -1):
            free, matches_maximum = is_free(self.trees.layout, row, position, matches_maximum)
            bit = _draw_bit(self, position, rng.random()) if free else 0
            set_bit(row, position, bit)
            if position >= self.observation_bits:
                outcome = 2 * outcome + bit
        if percept_bits < 64:
            key = row[0] & ((np.uint64(1) << np.uint64(percept_bits)) - np.uint64(1))
        else:
            key = hash_span(row, 0, percept_bits, GOLDEN_GAMMA) >> np.uint64(1)
        reward = self.rewards[np.uint64(outcome & ((1 << self.reward_bits) - 1))]
        return int(np.int64(key)), reward, outcome >> self.reward_bits == 1

    def allows(self, action: int) -> bool:
        return True

    def rewind(self) -> None:
        self.salt[0] = 0


@kernel
def draw_percept(simulator: Simulator, action: int, rng: np.random.Generator) -> None:
    """Take one step, which leaves the percept's code in ``simulator.row``."""
    simulator.step(action, False, rng)


@inline
def _draw_bit(simulator: CTWSimulator, position: int, uniform_sample: float) -> int:
    trees, salt, leaves = simulator.trees, simulator.salt[0], simulator.leaves
    leaf_hash, link = _find_leaf(trees, simulator.row, position, salt)
    slot_mask = np.uint64(len(leaves) - 1)
    slot = leaf_hash >> np.uint64(20) & slot_mask
    # Arithmetic replaces the branches that would be mispredicted, on whether the leaf is new.
    while (leaves[slot]["salt"] == salt) & (leaves[slot]["hash"] != leaf_hash):
        slot = (slot + np.uint64(1)) & slot_mask
    leaf = leaves[slot]
    is_old = int(leaf["salt"] == salt)
    zeros, ones = is_old * leaf["count"][0], is_old * leaf["count"][1]
    if link != EMPTY:
        zeros += (1 - is_old) * get_count(trees, link, position, 0)
        ones += (1 - is_old) * get_count(trees, link, position, 1)
    bit = int(uniform_sample * (zeros + ones + 1.0) < ones + 0.5)
    leaf["hash"], leaf["salt"] = leaf_hash, salt
    leaf["count"][0], leaf["count"][1] = zeros + 1 - bit, ones + bit
    return bit


@inline
def _find_leaf(trees: Trees, row: Row, position: int, salt: np.uint64) -> tuple[np.uint64, int]:
    """A hash of the leaf of S that the context reaches, and the link that holds its counts."""
    start = chain_start = position + 1
    link, first_word = int(trees.nodes[np.uint64(position)]["child"][0]), row[0]
    if link != EMPTY:
        tree_salt = salt + np.uint64(position) * GOLDEN_GAMMA
        # Follow the branches alone; one comparison at the end checks the chains between them.
        while True:
            random_word = mix_hash(tree_salt + np.uint64(link) * _LINK_STRIDE)
            if link < 0:
                chain_end = trees.end
                break
            node = trees.nodes[np.uint64(link)]
            chain_end = int(node["branch"])
            if np.int64(random_word >> np.uint64(11)) < math.ceil(node["stop"] * 2.0**53):
                break
            # The descent is latency-bound, so no load's address depends on ``chain_end``.
            if chain_end < 64:
                side = int(np.int64(first_word >> np.uint64(chain_end))) & 1
            else:
                side = get_bit(row, chain_end)
            left, right = int(node["child"][0]), int(node["child"][1])
            chain_start, link = chain_end + 1, int(left + side * (right - left))
        # Each context of the chain is the leaf with probability ½, given that one of them is.
        leaf_hash, level = mix_hash(random_word), chain_end
        if chain_start < chain_end:
            offset = count_trailing_zeros(leaf_hash)
            if chain_end < trees.end:
                offset = int(np.int64(np.uint32(offset) % np.uint32(chain_end - chain_start + 1)))
            level = min(chain_start + offset, chain_end)
        witness_row = trees.rows[np.uint64(get_witness(trees, link))]
        chain_start = find_first_difference(row, witness_row, start, level) + 1
        if chain_start > level:
            return leaf_hash, link
    # In an unvisited context the posterior equals the prior.
    leaf_hash = hash_span(row, start, chain_start, salt)
    while chain_start < trees.end and leaf_hash & np.uint64(1):
        leaf_hash = mix_hash(leaf_hash + np.uint64(1 + get_bit(row, chain_start)) * GOLDEN_GAMMA)
        chain_start += 1
    return leaf_hash, EMPTY
