"""The prefix code, the notation and the interpreter."""

import itertools
import math
import pickle
import random
from fractions import Fraction

import pytest

from aixi.core.errors import InputError, LimitError
from aixi.machines.sequence_language import arithmetic
from aixi.machines.sequence_language.parser import fold_macros, format_expression, parse_expression
from aixi.machines.sequence_language.prefix_code import (
    decode_expression,
    encode_expression,
    get_codewords,
)
from aixi.machines.sequence_language.syntax import OPERATORS, Expression
from aixi.problems.integers.program import Program


def sample_expression(generator, sort, depth):
    if sort == "N":
        return generator.choice([0, 1, 2, 3, 10, 10 ** generator.randrange(30)])
    if sort == "S":
        maximum = generator.choice([6, 6, 10**9])
        return tuple(generator.randrange(-2, maximum) for _ in range(generator.randrange(1, 5)))
    names = [
        name
        for name, operator in OPERATORS.items()
        if operator.sort == sort
        and (depth > 0 or sort == "T" or set(operator.argument_sorts) <= set("NS"))
    ]
    name = generator.choice(names)
    parts = (
        sample_expression(generator, inner, depth - 1) for inner in OPERATORS[name].argument_sorts
    )
    return Expression(name, tuple(parts))


@pytest.fixture(scope="module")
def random_programs():
    generator = random.Random(0)
    return [fold_macros(sample_expression(generator, "L", 3)) for _ in range(400)]


@pytest.mark.parametrize("sort", "ILTR")
def test_codewords_are_prefix_free_and_as_long_as_declared(sort):
    words = get_codewords(sort)
    assert sum(Fraction(1, 2 ** len(word)) for word in words.values()) <= 1
    assert all(len(word) == OPERATORS[name].bits for name, word in words.items())
    assert not any(a.startswith(b) for a, b in itertools.permutations(words.values(), 2))


def test_decode_reads_concatenated_codes_in_order(random_programs):
    stream = iter("".join(map(encode_expression, random_programs)))
    assert [decode_expression(stream) for _ in random_programs] == random_programs
    assert next(stream, None) is None


def test_parse_inverts_format_expression(random_programs):
    assert [
        parse_expression(format_expression(program)) for program in random_programs
    ] == random_programs


def test_run_of_random_program_halts_with_integers(random_programs):
    outputs = [Program.from_expression(program).run(20, steps=3000) for program in random_programs]
    assert {type(term) for terms in outputs for term in terms} == {int}


@pytest.mark.parametrize(
    ("text", "terms"),
    [
        ("recur([1], n * a[n - 1])", [1, 1, 2, 6, 24, 120]),
        ("recur([1], sum([a[k] * a[n - 1 - k] for k in range(0, n)]))", [1, 1, 2, 5, 14, 42]),
        ("triangle([1], a[k - 1] + a[k])", [1, 1, 1, 1, 2, 1, 1, 3, 3, 1]),
        ("[n for n in integers(1) if sum(divisors(n)) == 2 * n]", [6, 28, 496]),
        ("[n for n in integers(0) if contains(digits(n, 2), [1, 0, 1])]", [5, 10, 11, 13, 20]),
        ("join(factors(n) for n in integers(8))", [2, 2, 2, 3, 3, 2, 5, 11]),
        ("partitions(integers(1))", [1, 1, 2, 3, 5, 7, 11, 15, 22, 30, 42]),
        ("partitions([2, 3])", [1, 0, 1, 1, 1, 1, 2, 1, 2]),
        ("euler(cycle([-1]))", [1, -1, -1, 0, 0, 1, 0, 1, 0, 0, 0, 0, -1]),
        ("convolve([1, 1], integers(1))", [1, 3, 5, 7]),
        ("divisor_sums([totient(n) for n in integers(1)])", [1, 2, 3, 4, 5, 6, 7, 8]),
        ("complement(primes)", [1, 4, 6, 8, 9, 10, 12]),
        ("indicator(primes)[1:]", [0, 1, 1, 0, 1, 0, 1]),
        ("[7] + interleave(sums(primes), cycle([0, -1]))", [7, 2, 0, 5, -1, 10, 0]),
        ("repeat(primes, integers(1))", [2, 3, 3, 5, 5, 5]),
        ("runs(substitution([0, 1], [1, 0]))", [1, 2, 1, 1, 2, 2, 2, 1, 1]),
        ("expansion(1 / 3 * 3, 10)", [1, 0, 0, 0]),
        ("expansion(1 / 14, 10)", [0, 7, 1, 4, 2, 8, 5]),
        ("continued_fraction(e)", [2, 1, 2, 1, 1, 4, 1, 1, 6]),
        ("[floor(exp(n * log(2))) for n in integers(200)]", [2**200, 2**201]),
    ],
)
def test_run_returns_expected_terms(text, terms):
    assert Program.parse(text).run(len(terms)) == terms


def test_pi_agrees_with_machins_formula():
    def arctan_of_inverse(x):
        return sum((-1) ** k * (10**620 // x ** (2 * k + 1) // (2 * k + 1)) for k in range(450))

    digits = str(16 * arctan_of_inverse(5) - 4 * arctan_of_inverse(239))[:600]
    assert Program.parse("expansion(pi, 10)").run(600) == list(map(int, digits))


def test_sums_of_matches_brute_force():
    choices = itertools.combinations_with_replacement(range(1, 15), 3)
    expected = sorted({sum(n * n for n in choice) for choice in choices})[:100]
    assert Program.parse("sums_of(3, [n * n for n in integers(1)])").run(100) == expected


def test_number_theory_agrees_with_its_definitions():
    for n in range(1, 80):
        divisors = tuple(d for d in range(1, n + 1) if n % d == 0)
        assert arithmetic.list_divisors(n) == divisors
        assert arithmetic.is_prime(n) == (len(divisors) == 2)
        assert arithmetic.compute_totient(n) == sum(math.gcd(n, k) == 1 for k in range(n))
        assert sum(map(arithmetic.compute_moebius, divisors)) == (n == 1)
        assert arithmetic.compute_order(6, n) == len({pow(6, k, n) for k in range(10, 100)})
    for p, value in itertools.product((3, 7, 13, 31), range(-5, 20)):
        for degree in (2, 3, 6):
            solvable = any((x**degree - value) % p == 0 for x in range(p))
            assert arithmetic.is_residue(value, degree, p) == solvable
        assert (
            arithmetic.compute_kronecker(value, p)
            == sum((x * x - value) % p == 0 for x in range(p)) - 1
        )
    large = range(65_400, 66_500)
    assert [n for n in large if arithmetic.is_prime(n)] == [
        n for n in large if len(arithmetic.list_factors(n)) == 1
    ]
    assert not arithmetic.is_prime(3_215_031_751)  # Passes the test to the bases 2, 3, 5 and 7.


@pytest.mark.parametrize(
    ("text", "terms"),
    [
        ("[n for n in integers(0) if n < 2]", [0, 1]),
        ("[6 / n for n in integers(1)]", [6, 3, 2]),
        ("[9 ** 9 ** 9 ** n for n in integers(0)]", [9**9]),
        ("[sum(primes) for n in integers(0)]", []),
        ("continued_fraction(sqrt(4))", []),
    ],
)
def test_run_stops_at_error_or_step_limit(text, terms):
    assert Program.parse(text).run(9, steps=20_000) == terms


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("n *", "cannot be read"),
        ("n * n", "not a list"),
        ("[k for n in primes]", "uses k outside"),
        ("[print(n) for n in primes]", r"'print\(n\)' is not an integer"),
        ("cycle([1.5])", "not a plain natural"),
    ],
)
def test_parse_raises_on_invalid_text(text, message):
    with pytest.raises(InputError, match=message):
        Program.parse(text)


def test_parse_raises_on_deep_nesting():
    with pytest.raises(LimitError, match="nested"):
        Program.parse(f"[{' + '.join(['n'] * 3000)} for n in primes]")


def test_program_round_trips_through_pickle():
    assert pickle.loads(pickle.dumps(Program.parse("primes[2:]"))).run(2) == [5, 7]
