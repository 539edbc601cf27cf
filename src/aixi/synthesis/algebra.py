"""Exact linear algebra: solve modulo a large prime, then recover the fractions."""

import math
from collections.abc import Sequence
from fractions import Fraction
from itertools import pairwise

from aixi.machines.sequence_language.syntax import Expression, make, make_weighted_sum

PRIME = 2**127 - 1
type Column = tuple[Expression, Sequence[int]]
"""An expression and its value in each equation."""


def _reconstruct_fraction(residue: int) -> Fraction | None:
    """The fraction of numbers below 2⁶⁰ that is congruent to ``residue``, if there is one."""
    older, newer, older_factor, factor = PRIME, residue, 0, 1
    while newer >> 60:
        quotient = older // newer
        older, newer = newer, older - quotient * newer
        older_factor, factor = factor, older_factor - quotient * factor
    return None if abs(factor) >> 60 else Fraction(newer, factor)


def reconstruct_integers(residues: Sequence[int]) -> list[int] | None:
    """Return the smallest integers proportional to the residues' fractions, or None."""
    fractions = [
        fraction for fraction in map(_reconstruct_fraction, residues) if fraction is not None
    ]
    if len(fractions) < len(residues):
        return None
    scale = math.lcm(*(fraction.denominator for fraction in fractions))
    return [int(fraction * scale) for fraction in fractions]


def find_linear_relation(
    known: Sequence[Sequence[int]], targets: Sequence[Sequence[int]], redundancy: int
) -> tuple[list[int], list[int]] | None:
    """Find integer weights with Σ wᵢ·knownᵢ = Σ vⱼ·targetⱼ and v ≠ 0, modulo ``PRIME``.

    Args:
        known: Shape [known_count, equation_count]. Earlier columns are preferred.
        targets: Shape [target_count, equation_count].
        redundancy: The minimum number of equations beyond those that determine the weights.

    Returns:
        (w, v), or None if there is no such relation.
    """
    columns, row_count = [*known, *targets], len(targets[0])
    basis: list[tuple[int, list[int]]] = []
    for index, column in enumerate(columns):
        # Beneath its values, each column records the columns that it is made from.
        vector = [value % PRIME for value in column] + [0] * index + [1]
        for pivot, reduced in basis:
            if factor := vector[pivot] % PRIME:
                vector[: len(reduced)] = [
                    x - factor * y for x, y in zip(vector, reduced, strict=False)
                ]
        vector = [value % PRIME for value in vector]
        pivot = next(i for i, value in enumerate(vector) if value)
        if pivot < row_count:
            inverse = pow(vector[pivot], -1, PRIME)
            basis.append((pivot, [value * inverse % PRIME for value in vector]))
        elif index >= len(known):
            weights = reconstruct_integers(vector[row_count:])
            if weights is None or sum(map(bool, weights)) - 1 + redundancy > row_count:
                return None
            return [-weight for weight in weights[: len(known)]], weights[len(known) :]
    return None


def list_differences(terms: Sequence[int]) -> list[int]:
    return [later - earlier for earlier, later in pairwise(terms)]


def make_division(numerator: Expression, denominator: int) -> Expression:
    return numerator if denominator == 1 else make("divide", numerator, denominator)


def find_combination(
    columns: Sequence[Column], target: Sequence[int], redundancy: int
) -> Expression | None:
    """Express ``target`` as a rational linear combination of ``columns``, or return None."""
    found = find_linear_relation([values for _, values in columns], [target], redundancy)
    if found is None:
        return None
    weights, (divisor,) = found
    parts = [(weight, part) for weight, (part, _) in zip(weights, columns, strict=True)]
    parts.sort(key=lambda item: (item[0] < 0, item[1].operator == "constant"))
    return make_division(make_weighted_sum(parts), divisor)


def find_shortest_recurrence(terms: Sequence[int]) -> tuple[int, list[int] | None]:
    """Run the Berlekamp–Massey algorithm modulo ``PRIME``.

    Returns:
        The seed length, and c with Σ cᵢ·a(n − i) = 0 after the seed. c is None if rational
        reconstruction fails.
    """
    current, previous, length, gap, last_error = [1], [1], 0, 1, 1
    for index in range(len(terms)):
        error = sum(c * terms[index - lag] for lag, c in enumerate(current[: index + 1])) % PRIME
        if error:
            factor = error * pow(last_error, -1, PRIME)
            corrected = current + [0] * (len(previous) + gap - len(current))
            for lag, weight in enumerate(previous, gap):
                corrected[lag] = (corrected[lag] - factor * weight) % PRIME
            if 2 * length <= index:
                previous, length, gap, last_error = current, index + 1 - length, 0, error
            current = corrected
        gap += 1
    return length, reconstruct_integers(current)
