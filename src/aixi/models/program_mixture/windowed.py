"""A bounded ξ in exact rationals: short programs, conditioned on the latest cycles."""

from fractions import Fraction

import numpy as np

from aixi.core.arrays import Ints
from aixi.machines import instructions as op
from aixi.machines.machine import COUNTER_MACHINE, compute_kraft_sum
from aixi.machines.proofs import Branch, Environment, Situation
from aixi.models.program_mixture.pool import ProgramPool

PROGRAM_BITS = 13
MAX_STEPS_PER_SYMBOL = 32
REWARDS = (0, 1)


def count_situations(actions: int, memory: int) -> int:
    return sum((len(REWARDS) * actions) ** cycles for cycles in range(memory + 1))


def build_windowed_environment(actions: int, memory: int, gamma: Fraction) -> Environment:
    """ξ(r | h, a) ∝ Σ 2^−l(q), over the programs that write the last ``memory`` rewards, then r."""
    pool = ProgramPool(COUNTER_MACHINE, actions, MAX_STEPS_PER_SYMBOL, capacity=2**PROGRAM_BITS)
    branches: dict[Situation, list[list[Branch]]] = {}

    def add_branches(situation: Situation, rows: Ints) -> None:
        branches[situation] = []
        for action in range(actions):
            extensions = [
                pool.extend_programs(rows, action, reward, PROGRAM_BITS) for reward in REWARDS
            ]
            masses = [
                compute_kraft_sum(np.bincount(extension[:, op.BITS]).tolist())
                for extension in extensions
            ]
            choice = []
            for reward, extension, mass in zip(REWARDS, extensions, masses, strict=True):
                longer = (*situation, (action, reward))
                choice.append(Branch(mass / sum(masses), reward, longer[-memory:]))
                if len(longer) <= memory:
                    add_branches(longer, extension)
            branches[situation].append(choice)

    add_branches((), pool.make_empty_program())
    return Environment(branches, gamma)
