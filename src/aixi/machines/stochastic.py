"""Complete programs as semimeasures: the bits of data that they read are fair coins."""

from collections.abc import Iterator

import numpy as np

from aixi.core.arrays import Ints
from aixi.machines import instructions as op
from aixi.machines.enumerator import END, EXPLAINS, NO_CUTOFF, ProgramEnumerator
from aixi.machines.machine import Machine
from aixi.machines.program import Program

MAX_STEPS_PER_SYMBOL = 256
MAX_COINS = 512


def complete_programs(machine: Machine, max_bits: int) -> Iterator[str]:
    """The text of every printing program of up to ``max_bits`` in which no code is unread."""
    closer = next(word for word in machine.printing if word.operation == op.END)

    def generate_suffixes(remaining_bits: int, depth: int) -> Iterator[str]:
        if remaining_bits < (depth + 1) * closer.bits:
            return
        for name, operation, bits in machine.printing:
            left = remaining_bits - bits
            if operation == op.END and not depth:
                yield "again"
            elif operation in (op.SET, op.TAKE):
                for number in range(1, 2 ** max((left + 1) // 2, 0)):
                    rests = generate_suffixes(
                        left - machine.count_cell_bits(op.NUMBER, number, 0), depth
                    )
                    yield from (f"{name} {number} {rest}" for rest in rests)
            else:
                opens = operation in op.BLOCKS
                head = name + " {" * (opens and name.isalpha())
                rests = generate_suffixes(left, depth + opens - (operation == op.END))
                yield from (f"{head} {rest}" for rest in rests)

    return generate_suffixes(max_bits, 0)


def compute_likelihoods(
    programs: list[Program], string: Ints, steps_per_program: int
) -> list[float]:
    """Return a lower bound on each ν_p(string) = P(the output of p begins with ``string``)."""
    max_cells = MAX_COINS + max(len(program.cells) for program in programs)
    enumerator = ProgramEnumerator(
        programs[0].machine, 0, np.full(MAX_COINS + 1, MAX_STEPS_PER_SYMBOL), max_cells
    )
    enumerator.control[END] = len(string)
    enumerator.cutoffs[EXPLAINS] = NO_CUTOFF
    probabilities = []
    for program in programs:
        enumerator.begin_pass(program.make_root_row(enumerator), MAX_COINS)
        probability, last_step = 0.0, enumerator.step_count + steps_per_program
        while not enumerator.done and enumerator.step_count < last_step:
            found = enumerator.resume_pass(string[:0], string, string[:0], last_step)
            probability += float(np.exp2(-found[:, op.BITS]).sum())
        probabilities.append(probability)
    return probabilities
