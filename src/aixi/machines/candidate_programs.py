"""The programs that AIXItl chooses among. Each reads recent cycles, then claims and acts."""

import itertools
from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple

from aixi.machines.proofs import Situation

INSTRUCTIONS = ("copy", "next", "seek", "won", "lost", "paid", "unpaid")
INSTRUCTION_BITS = 3
"""The eighth code word is ``claim``, which ends a program and is followed by a numerator."""
CLAIM_BITS = 5
CLAIM_SCALE = 2**CLAIM_BITS
MIN_PROGRAM_BITS = INSTRUCTION_BITS + CLAIM_BITS


class CandidateProgram(NamedTuple):
    """A body of instructions, and the claim that it makes if it gets to their end in time.

    It has an action, at first 0, and a cursor on the latest cycle. ``copy`` takes the action at
    the cursor, ``next`` the next action, and ``seek`` repeats ``next`` while the action is one
    that has recently gone unpaid. The rest test the cycle at the cursor and move it a cycle back:
    ``paid``, ``unpaid``, and ``won`` and ``lost``, which also ask that its action was this one.
    A program that fails a test, or looks past what is recalled, stops and claims 0.
    """

    body: tuple[str, ...]
    numerator: int

    @property
    def bits(self) -> int:
        return MIN_PROGRAM_BITS + INSTRUCTION_BITS * len(self.body)

    @property
    def text(self) -> str:
        return " ".join([*self.body, f"claim {self.numerator}/{CLAIM_SCALE}"])

    def run(self, situation: Situation, actions: int, max_steps: int) -> tuple[Fraction, int]:
        """Its claim and its action. If it overruns ``max_steps``, the claim is 0."""
        claims, action = run_body(self.body, situation, actions, max_steps)
        return Fraction(self.numerator * claims, CLAIM_SCALE), action


def run_body(
    body: tuple[str, ...], situation: Situation, actions: int, max_steps: int
) -> tuple[bool, int]:
    """Whether the body gets to its claim, which takes a step too, and the action that it leaves."""
    action, cursor, instruction_index = 0, len(situation) - 1, 0
    for _ in range(max_steps):
        if instruction_index == len(body):
            return True, action
        instruction = body[instruction_index]
        instruction_index += 1
        if instruction in ("next", "seek"):
            if instruction == "next" or (action, 0) in situation:
                action = (action + 1) % actions
                instruction_index = instruction_index - (instruction == "seek")
        elif cursor < 0:
            break
        elif instruction == "copy":
            action = situation[cursor][0]
        else:
            (taken, paid), cursor = situation[cursor], cursor - 1
            if paid != (instruction in ("won", "paid")):
                break
            if taken != action and instruction in ("won", "lost"):
                break
    return False, action


def enumerate_program_bodies(max_bits: int) -> Iterator[tuple[str, ...]]:
    """The body of every program of up to ``max_bits``, shortest first."""
    for length in range((max_bits - MIN_PROGRAM_BITS) // INSTRUCTION_BITS + 1):
        yield from itertools.product(INSTRUCTIONS, repeat=length)
