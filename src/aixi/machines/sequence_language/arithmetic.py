"""The language's integer functions. Each raises ``ValueError`` outside its domain."""

import math
from bisect import bisect_right
from collections.abc import Iterable
from functools import cache, lru_cache
from itertools import groupby

import numpy as np
lazy import gmpy2

_WITNESSES = (2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37, 41)
_MIN_SIEVE_SIZE, _MAX_SIEVE_SIZE = 1 << 16, 1 << 26


def require_domain(condition: bool) -> None:
    if not condition:
        raise ValueError("an argument is outside the domain of its function")


@cache
def _sieve_primes(bit_count: int) -> list[int]:
    sieve = np.ones(1 << bit_count, dtype=bool)
    sieve[:2] = False
    for factor in range(2, math.isqrt(len(sieve)) + 1):
        if sieve[factor]:
            sieve[factor * factor :: factor] = False
    primes: list[int] = np.flatnonzero(sieve).tolist()
    return primes


def list_primes(limit: int) -> list[int]:
    """Return a sorted list that includes every prime up to ``limit``, and possibly more."""
    require_domain(limit < _MAX_SIEVE_SIZE)
    return _sieve_primes(max(limit, _MIN_SIEVE_SIZE - 1).bit_length())


@cache
def _get_small_primes() -> frozenset[int]:
    return frozenset(list_primes(0))


def get_prime(index: int) -> int:
    """Return the prime at the 1-based ``index``."""
    require_domain(index > 0)
    return list_primes(index * (index.bit_length() + 1))[index - 1]


def count_primes(limit: int) -> int:
    return bisect_right(list_primes(limit), limit)


def is_prime(value: int) -> bool:
    """Run the Miller–Rabin test, which is exact below 3·10²⁴ with these witnesses."""
    if value < _MIN_SIEVE_SIZE:
        return value in _get_small_primes()
    if any(value % witness == 0 for witness in _WITNESSES):
        return False
    return all(gmpy2.is_strong_prp(value, witness) for witness in _WITNESSES)


@lru_cache(maxsize=1 << 16)
def list_factors(value: int) -> tuple[int, ...]:
    """Return the prime factors in ascending order, with multiplicity."""
    require_domain(value > 0)
    found = []
    for factor in list_primes(math.isqrt(value)):
        if factor * factor > value:
            break
        while value % factor == 0:
            found.append(factor)
            value //= factor
    return (*found, value) if value > 1 else tuple(found)


def list_prime_powers(value: int) -> tuple[int, ...]:
    return tuple(math.prod(run) for _, run in groupby(list_factors(value)))


@lru_cache(maxsize=1 << 12)
def list_divisors(value: int) -> tuple[int, ...]:
    found = {1}
    for factor in list_factors(value):
        found |= {divisor * factor for divisor in found}
    return tuple(sorted(found))


def compute_totient(value: int) -> int:
    for factor in set(list_factors(value)):
        value -= value // factor
    return value


def compute_moebius(value: int) -> int:
    found = list_factors(value)
    return 0 if len(set(found)) < len(found) else 1 - 2 * (len(found) % 2)


def compute_kronecker(numerator: int, denominator: int) -> int:
    """Return the Kronecker symbol, for a positive ``denominator`` in the factorizable range."""
    require_domain(0 < denominator < _MAX_SIEVE_SIZE**2)
    return int(gmpy2.kronecker(numerator, denominator))


def compute_order(base: int, modulus: int) -> int:
    """Return the eventual period of the powers of ``base`` modulo ``modulus``."""
    modulus = math.prod(factor for factor in list_factors(modulus) if base % factor)
    length = compute_totient(modulus)
    for factor in list_factors(length):
        if pow(base, length // factor, modulus) == 1:
            length //= factor
    return length


def is_residue(value: int, exponent: int, modulus: int) -> bool:
    """Whether x^exponent = value has a solution modulo a prime, by Euler's criterion."""
    require_domain(exponent > 0 and is_prime(modulus))
    return pow(value, (modulus - 1) // math.gcd(exponent, modulus - 1), modulus) <= 1


def to_digits(value: int, base: int) -> tuple[int, ...]:
    require_domain(value >= 0 and base > 1)
    found = [value % base]
    while value := value // base:
        found.append(value % base)
    return tuple(reversed(found))


def from_digits(digits: Iterable[int], base: int) -> int:
    value = 0
    for digit in digits:
        value = value * base + digit
    return value


def divide_exactly(dividend: int, divisor: int) -> int:
    quotient, remainder = divmod(dividend, divisor)
    require_domain(remainder == 0)
    return quotient


def compute_power(base: int, exponent: int) -> int:
    require_domain(exponent >= 0)
    return int(base**exponent)
