"""Finds proofs for the checker. Nothing here is trusted."""

import math
from collections.abc import Mapping

from aixi.machines.proofs import Environment, Proof, Situation

MAX_PRECISION = 64


class ProofSearch:
    """Finds the strongest proof of up to ``max_bits``, so it succeeds whenever any proof would.

    The situations within reach are the least invariant, which leaves the most bits for each
    lemma. Of all lemmas with that precision that obey u ≤ Tu, there is a greatest (Tarski), and
    u ← ⌊Tu⌋ from above reaches it.
    """

    def __init__(self, xi: Environment, max_bits: int) -> None:
        index: dict[Situation, int] = {(): 0}
        self.invariant: list[Situation] = [()]
        for situation in self.invariant:
            for branch in (branch for choice in xi.branches[situation] for branch in choice):
                if index.setdefault(branch.situation, len(index)) == len(self.invariant):
                    self.invariant.append(branch.situation)
        self.precision = min(max_bits // len(self.invariant), MAX_PRECISION)
        # Tu as integers: (gain + Σ weight·u[child]) / scale.
        self._backups: list[list[tuple[int, list[tuple[int, int]], int]]] = []
        for situation in self.invariant:
            self._backups.append([])
            for choice in xi.branches[situation]:
                scale = math.lcm(*(b.probability.denominator for b in choice))
                scale *= xi.gamma.denominator
                gain = sum(b.probability * b.reward for b in choice) * (1 - xi.gamma) * scale
                links = [
                    (int(b.probability * xi.gamma * scale), index[b.situation]) for b in choice
                ]
                self._backups[-1].append((int(gain) << self.precision, links, scale))

    def find_strongest_proof(self, policy: Mapping[Situation, int]) -> Proof:
        """The proof with the greatest lemmas about the value of these actions."""
        backups = [row[policy[s]] for s, row in zip(self.invariant, self._backups, strict=True)]
        lemmas, changed = [2**self.precision - 1] * len(backups), True
        while changed:
            changed = False
            for index, (gain, links, scale) in enumerate(backups):
                lemma = (gain + sum(weight * lemmas[child] for weight, child in links)) // scale
                if lemma < lemmas[index]:
                    lemmas[index], changed = lemma, True
        return Proof(dict(zip(self.invariant, lemmas, strict=True)), self.precision)
