"""Each kind of solver finds, from the first terms alone, a program that predicts the rest."""

import math
from itertools import accumulate, count, islice

import pytest

from aixi.problems.integers.search import find_programs, is_prose

GIVEN, TOTAL = 25, 35
PRIMES = [n for n in range(2, 2000) if all(n % d for d in range(2, math.isqrt(n) + 1))]


def map_terms(function, start=1):
    return [function(n) for n in range(start, start + TOTAL)]


def filter_terms(test, source=None):
    return list(islice(filter(test, source or count(1)), TOTAL))


def extend_recurrence(seed, rule):
    terms = list(seed)
    while len(terms) < TOTAL:
        terms.append(rule(terms, len(terms)))
    return terms


def list_divisors(n):
    return [d for d in range(1, n + 1) if n % d == 0]


def count_partitions(parts):
    counts = [1] + [0] * TOTAL
    for part in parts:
        for total in range(part, TOTAL + 1):
            counts[total] += counts[total - part]
    return counts[:TOTAL]


def compute_stirling(n, k):
    return (
        int(n == k)
        if k in (0, n)
        else k * compute_stirling(n - 1, k) + compute_stirling(n - 1, k - 1)
    )


CASES = {
    "polynomial": map_terms(lambda n: (n**5 - n) // 30 + 77),
    "late cycle": [9, 40, *([3, 1, 4, 4] * 9)][:TOTAL],
    "linear": extend_recurrence([3, -1, 4], lambda a, n: 5 * a[-1] - 7 * a[-3]),
    "holonomic": map_terms(lambda n: math.comb(2 * n, n) // (n + 1), 0),
    "derangements": extend_recurrence([1], lambda a, n: n * a[-1] + (-1) ** n),
    "interleaving": map_terms(lambda n: PRIMES[n // 2] if n % 2 else 3 ** (n // 2), 0),
    "sums": list(accumulate(map_terms(lambda n: len(list_divisors(n))))),
    "partitions": count_partitions([3, 7, 8, 13]),
    "floors": map_terms(lambda n: math.isqrt(7 * n * n)),
    "quotients": map_terms(lambda n: 937 // n),
    "digits of a root": list(map(int, str(math.isqrt(211 * 10**80))[:TOTAL])),
    "digit function": map_terms(lambda n: n + bin(n).count("1")),
    "divisor function": map_terms(lambda n: sum(d**3 for d in list_divisors(n))),
    "prime function": map_terms(lambda n: 2 * PRIMES[n] - 3 * n, 0),
    "filter": filter_terms(lambda n: len(list_divisors(n)) == 4),
    "digit filter": filter_terms(lambda n: str(n).count("3") == str(n).count("7") == 1),
    "prime filter": filter_terms(lambda p: p % 11 in (3, 4), PRIMES),
    "joined digits": list(map(int, "".join(map(str, PRIMES))[:TOTAL])),
    "congruential": extend_recurrence([5], lambda a, n: (21 * a[-1] + 8) % 1009),
    "collatz": extend_recurrence([27], lambda a, n: 3 * a[-1] + 1 if a[-1] % 2 else a[-1] // 2),
    "self-reference": extend_recurrence([1, 1], lambda a, n: a[n - a[-1]] + a[n - a[-2]]),
    "substitution": map_terms(lambda n: bin(n).count("1") % 2, 0),
    "triangle": [compute_stirling(n, k) for n in range(1, 9) for k in range(1, n + 1)][:TOTAL],
}


@pytest.mark.parametrize("name", CASES)
def test_search_shortest_program_predicts_held_out_terms(name):
    terms = CASES[name]
    programs = find_programs(terms[:GIVEN])
    assert programs[0].run(TOTAL) == terms
    assert [program.bits for program in programs] == sorted(program.bits for program in programs)
    for program in programs[:5]:
        assert program.parse(program.text).run(GIVEN) == terms[:GIVEN]


def test_search_verifies_terms_beyond_solver_prefix():
    assert find_programs(range(5000))[0] == "integers(0)"
    assert find_programs([*range(4999), 0], effort=0.05) == []


def test_search_handles_empty_input_and_large_terms():
    assert find_programs([]) == []
    assert find_programs([7 ** (n * 20) for n in range(90)])[0].run(91)[-1] == 7**1800


@pytest.mark.parametrize(
    ("sequence", "expected"),
    [
        ("the quick brown fox jumps", True),
        (b"the quick brown fox jumps", True),
        ("abcdefghijklmnopqrstuvwxyz", False),
        ("a b a c a b a d a b a", False),
        (bytes(n**3 % 251 for n in range(300)), False),
        ([*b"the quick brown fox jumps"], False),
    ],
)
def test_is_prose_requires_words_and_large_alphabet(sequence, expected):
    assert is_prose(sequence) == expected
