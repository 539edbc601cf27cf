"""The proof checker for VA(p): on every history, p's claim is at most its own value under ξ.

A value is V = (1 − γ)·E[r₁ + γr₂ + γ²r₃ + …]. This file is all that has to be trusted.
"""

from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from typing import NamedTuple

type Situation = tuple[tuple[int, int], ...]
"""What ξ and the programs recall: the latest actions, each with its reward, oldest first."""


class Branch(NamedTuple):
    probability: Fraction
    reward: int
    situation: Situation


class Environment(NamedTuple):
    """A bounded ξ that begins in the empty situation, with rewards from 0 to 1."""

    branches: Mapping[Situation, Sequence[Sequence[Branch]]]
    """What can follow each action in each situation."""
    gamma: Fraction


class Proof(NamedTuple):
    """An invariant, and for each of its situations a lemma: V(s) ≥ lemmas[s] / 2^precision."""

    lemmas: Mapping[Situation, int]
    precision: int

    @property
    def bits(self) -> int:
        return len(self.lemmas) * self.precision


def proves_valid(
    proof: Proof, program: Callable[[Situation], tuple[Fraction, int]], xi: Environment
) -> bool:
    """Whether the proof shows that ``program``, which gives (claim, action), never overclaims.

    Every history stays within the invariant, by induction, whoever chooses its actions. There
    the lemmas u obey u ≤ Tu for p's Bellman operator T, which is monotone and a contraction, so
    claim ≤ u ≤ Tu ≤ T²u ≤ … → V.
    """
    if not all(0 <= lemma < 2**proof.precision for lemma in proof.lemmas.values()):
        return False
    bound = {s: Fraction(lemma, 2**proof.precision) for s, lemma in proof.lemmas.items()}
    if () not in bound or not bound.keys() <= xi.branches.keys() or not 0 <= xi.gamma < 1:
        return False
    for situation, choices in ((s, xi.branches[s]) for s in bound):
        if any(branch.situation not in bound for choice in choices for branch in choice):
            return False
        claim, action = program(situation)
        backed_up = sum(
            probability * ((1 - xi.gamma) * reward + xi.gamma * bound[following])
            for probability, reward, following in choices[action]
        )
        if not claim <= bound[situation] <= backed_up:
            return False
    return True
