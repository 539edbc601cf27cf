"""The checker is sound and the search complete, against exhaustive evaluation."""

import itertools
import random
from fractions import Fraction
from functools import cache

from aixi.machines.proof_search import ProofSearch
from aixi.machines.proofs import Branch, Environment, Proof, proves_valid

SITUATIONS = [(), ((0, 0),), ((0, 1),)]
GAMMA = Fraction(1, 2)


def sample_xi(rng):
    def choice():
        probability = Fraction(rng.randrange(8), 7)
        return [
            Branch(p, r, rng.choice(SITUATIONS))
            for r, p in enumerate((1 - probability, probability))
        ]

    return Environment({s: [choice(), choice()] for s in SITUATIONS}, GAMMA)


def compute_value_ceiling(xi, policy, start, depth=30):
    @cache
    def value(situation, left):
        if not left:
            return Fraction(1)
        choice = xi.branches[situation][policy[situation]]
        return sum(p * ((1 - GAMMA) * r + GAMMA * value(s, left - 1)) for p, r, s in choice)

    return value(start, depth)


def enumerate_proofs(max_bits):
    for size in (1, 2, 3):
        for invariant in itertools.combinations(SITUATIONS, size):
            for precision in range(max_bits // size + 1):
                for lemmas in itertools.product(range(2**precision), repeat=size):
                    yield Proof(dict(zip(invariant, lemmas, strict=True)), precision)


def test_checker_is_sound_and_complete_on_short_proofs():
    rng, verdicts = random.Random(0), []
    for _ in range(60):
        xi = sample_xi(rng)
        policy = {s: rng.randrange(2) for s in SITUATIONS}
        claims = {s: Fraction(rng.randrange(5), 8) for s in SITUATIONS}
        program = {s: (claims[s], policy[s]) for s in SITUATIONS}.__getitem__
        provable = any(proves_valid(proof, program, xi) for proof in enumerate_proofs(6))
        search = ProofSearch(xi, 6)
        assert proves_valid(search.find_strongest_proof(policy), program, xi) == provable
        valid = all(claims[s] <= compute_value_ceiling(xi, policy, s) for s in search.invariant)
        assert valid or not provable
        verdicts.append((valid, provable))
    assert min(verdicts.count((True, True)), verdicts.count((False, False))) >= 5


def test_checker_requires_invariant_to_cover_untaken_actions():
    heaven, hell = [Branch(Fraction(1), 1, ())], [Branch(Fraction(1), 0, SITUATIONS[1])]
    xi = Environment({(): [heaven, hell], SITUATIONS[1]: [hell, hell]}, GAMMA)
    assert not proves_valid(Proof({(): 1}, 1), lambda s: (Fraction(1, 2), 0), xi)
    proof = Proof({(): 1, SITUATIONS[1]: 0}, 1)
    assert not proves_valid(proof, lambda s: (Fraction(1, 2), 0), xi)
    assert proves_valid(proof, lambda s: (Fraction(s == (), 2), 0), xi)
