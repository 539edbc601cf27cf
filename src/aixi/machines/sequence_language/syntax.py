"""The language's operators: their sorts, text templates and codeword lengths.

Indices start at 0, but ``prime(1)`` is 2. ``number(L, b)`` reads digits in base b, ``order(x, y)``
is the period of the powers of x modulo y, and ``is_residue(x, c, y)`` says whether x is a c-th
power modulo the prime y. ``partitions(L)`` gives the coefficients of Π 1/(1 − zᵖ) over the parts p,
and ``euler(L)`` those of Π (1 − zⁱ)^−L[i − 1]. ``expansion`` omits a leading "0.".
"""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

# The sorts of expression, and the two kinds of data that an operator can carry.
INTEGER, LIST, TEST, REAL, NATURAL, NUMBERS = "I", "L", "T", "R", "N", "S"


class Operator(NamedTuple):
    sort: str
    bits: int
    template: str
    """The text form, with the placeholders A, B and C for the arguments."""
    argument_sorts: str = ""
    bound_variables: str = ""
    """The variables that the operator binds in argument A."""


OPERATORS = frozendict(
    {
        "constant": Operator(INTEGER, 2, "A", "N"),
        "n": Operator(INTEGER, 2, "n"),
        "k": Operator(INTEGER, 6, "k"),
        "add": Operator(INTEGER, 4, "A + B", "II"),
        "subtract": Operator(INTEGER, 5, "A - B", "II"),
        "multiply": Operator(INTEGER, 4, "A * B", "II"),
        "quotient": Operator(INTEGER, 5, "A // B", "II"),
        "remainder": Operator(INTEGER, 5, "A % B", "II"),
        "power": Operator(INTEGER, 6, "A ** B", "II"),
        "divide": Operator(INTEGER, 7, "A / B", "II"),
        "negative": Operator(INTEGER, 7, "-A", "I"),
        "xor": Operator(INTEGER, 8, "A ^ B", "II"),
        "bit_and": Operator(INTEGER, 8, "A & B", "II"),
        "previous": Operator(INTEGER, 4, "a[n - A]", "N"),
        "item": Operator(INTEGER, 6, "A[B]", "LI"),
        "sum": Operator(INTEGER, 6, "sum(A)", "L"),
        "len": Operator(INTEGER, 6, "len(A)", "L"),
        "product": Operator(INTEGER, 7, "product(A)", "L"),
        "max": Operator(INTEGER, 7, "max(A)", "L"),
        "min": Operator(INTEGER, 8, "min(A)", "L"),
        "count": Operator(INTEGER, 7, "count(A, B)", "LN"),
        "number": Operator(INTEGER, 8, "number(A, B)", "LN"),
        "if": Operator(INTEGER, 8, "A if B else C", "ITI"),
        "truth": Operator(INTEGER, 8, "int(A)", "T"),
        "floor": Operator(INTEGER, 7, "floor(A)", "R"),
        "abs": Operator(INTEGER, 8, "abs(A)", "I"),
        "isqrt": Operator(INTEGER, 7, "isqrt(A)", "I"),
        "gcd": Operator(INTEGER, 7, "gcd(A, B)", "II"),
        "binomial": Operator(INTEGER, 7, "binomial(A, B)", "II"),
        "prime": Operator(INTEGER, 7, "prime(A)", "I"),
        "prime_count": Operator(INTEGER, 8, "prime_count(A)", "I"),
        "totient": Operator(INTEGER, 8, "totient(A)", "I"),
        "moebius": Operator(INTEGER, 9, "moebius(A)", "I"),
        "jacobi": Operator(INTEGER, 9, "jacobi(A, B)", "II"),
        "order": Operator(INTEGER, 9, "order(A, B)", "II"),
        # Two macros, which are printed and evaluated as their expansions.
        "polynomial": Operator(INTEGER, 6, "", "S"),
        "linear": Operator(LIST, 4, "", "SS"),
        "integers": Operator(LIST, 3, "integers(A)", "N"),
        "primes": Operator(LIST, 5, "primes"),
        "a": Operator(LIST, 8, "a"),
        "literal": Operator(LIST, 3, "A", "S"),
        "for_n": Operator(LIST, 3, "[A for n in B]", "IL", "n"),
        "for_k": Operator(LIST, 7, "[A for k in B]", "IL", "k"),
        "filter": Operator(LIST, 4, "[n for n in B if A]", "TL", "n"),
        "join": Operator(LIST, 7, "join(A for n in B)", "LL", "n"),
        "recur": Operator(LIST, 3, "recur(B, A)", "IS", "na"),
        "triangle": Operator(LIST, 7, "triangle(B, A)", "IS", "nka"),
        "prepend": Operator(LIST, 5, "A + B", "SL"),
        "drop": Operator(LIST, 6, "A[B:]", "LN"),
        "cycle": Operator(LIST, 5, "cycle(A)", "S"),
        "substitution": Operator(LIST, 7, "substitution(A, B)", "SS"),
        "interleave": Operator(LIST, 6, "interleave(A, B)", "LL"),
        "sums": Operator(LIST, 5, "sums(A)", "L"),
        "divisor_sums": Operator(LIST, 8, "divisor_sums(A)", "L"),
        "convolve": Operator(LIST, 7, "convolve(A, B)", "LL"),
        "partitions": Operator(LIST, 12, "partitions(A)", "L"),
        "euler": Operator(LIST, 9, "euler(A)", "L"),
        "complement": Operator(LIST, 8, "complement(A)", "L"),
        "indicator": Operator(LIST, 8, "indicator(A)", "L"),
        "sums_of": Operator(LIST, 8, "sums_of(A, B)", "NL"),
        "range": Operator(LIST, 7, "range(A, B)", "II"),
        "repeat": Operator(LIST, 8, "repeat(A, B)", "LL"),
        "distinct": Operator(LIST, 7, "distinct(A)", "L"),
        "reverse": Operator(LIST, 7, "reverse(A)", "L"),
        "runs": Operator(LIST, 8, "runs(A)", "L"),
        "digits": Operator(LIST, 5, "digits(A, B)", "IN"),
        "divisors": Operator(LIST, 6, "divisors(A)", "I"),
        "factors": Operator(LIST, 6, "factors(A)", "I"),
        "prime_powers": Operator(LIST, 7, "prime_powers(A)", "I"),
        "expansion": Operator(LIST, 5, "expansion(A, B)", "RN"),
        "continued": Operator(LIST, 7, "continued_fraction(A)", "R"),
        "equal": Operator(TEST, 2, "A == B", "II"),
        "unequal": Operator(TEST, 3, "A != B", "II"),
        "less": Operator(TEST, 3, "A < B", "II"),
        "at_most": Operator(TEST, 4, "A <= B", "II"),
        "in": Operator(TEST, 3, "A in B", "IS"),
        "not": Operator(TEST, 4, "not A", "T"),
        "and": Operator(TEST, 4, "A and B", "TT"),
        "is_prime": Operator(TEST, 3, "is_prime(A)", "I"),
        "contains": Operator(TEST, 5, "contains(A, B)", "LS"),
        "is_residue": Operator(TEST, 5, "is_residue(A, B, C)", "INI"),
        "real_constant": Operator(REAL, 2, "A", "N"),
        "real_n": Operator(REAL, 4, "n"),
        "pi": Operator(REAL, 3, "pi"),
        "e": Operator(REAL, 4, "e"),
        "sqrt": Operator(REAL, 3, "sqrt(A)", "R"),
        "log": Operator(REAL, 4, "log(A)", "R"),
        "exp": Operator(REAL, 5, "exp(A)", "R"),
        "root": Operator(REAL, 5, "root(A, B)", "RN"),
        "real_add": Operator(REAL, 4, "A + B", "RR"),
        "real_subtract": Operator(REAL, 4, "A - B", "RR"),
        "real_multiply": Operator(REAL, 4, "A * B", "RR"),
        "real_divide": Operator(REAL, 4, "A / B", "RR"),
    }
)
_VARIABLES_READ = frozendict(
    {"n": "n", "real_n": "n", "polynomial": "n", "k": "k", "a": "a", "previous": "na"}
)


class Expression(NamedTuple):
    operator: str
    arguments: tuple[Any, ...]

    def get_children(self) -> list[Expression]:
        return [argument for argument in self.arguments if isinstance(argument, Expression)]


def make(operator: str, *arguments: Any) -> Expression:
    """Build an expression, coercing plain integers and lists to constants."""
    argument_sorts = OPERATORS[operator].argument_sorts
    return Expression(
        operator, tuple(map(_coerce_to_sort, argument_sorts, arguments, strict=False))
    )


def _coerce_to_sort(sort: str, value: Any) -> Any:
    if isinstance(value, Expression):
        return value
    if sort == NATURAL:
        return int(value)
    if sort == NUMBERS:
        return tuple(map(int, value))
    if sort == INTEGER:
        return make_constant(value)
    return make("literal" if sort == LIST else "real_constant", value)


def make_constant(value: int) -> Expression:
    return make("constant", value) if value >= 0 else make("negative", make("constant", -value))


N, A = make("n"), make("a")
ONE = make_constant(1)


def find_free_variables(expression: Expression) -> set[str]:
    free = set(_VARIABLES_READ.get(expression.operator, ""))
    for index, child in enumerate(expression.get_children()):
        bound = OPERATORS[expression.operator].bound_variables if index == 0 else ""
        free |= find_free_variables(child) - set(bound)
    return free


def substitute_n(part: Any, argument: Expression) -> Any:
    """Replace n by ``argument`` in an expression without loops or real numbers."""
    if not isinstance(part, Expression):
        return part
    operator, arguments = expand_macro(part)
    inner = tuple(substitute_n(child, argument) for child in arguments)
    return argument if operator == "n" else Expression(operator, inner)


def make_weighted_sum(parts: Iterable[tuple[int, Expression]]) -> Expression:
    """Build Σ weight·part, omitting zero terms and unit factors."""
    total = None
    for weight, part in parts:
        if weight == 0:
            continue
        factor = weight if total is None else abs(weight)
        if part == ONE:
            term = make_constant(factor)
        elif abs(factor) == 1:
            term = part if factor == 1 else make("negative", part)
        else:
            term = make("multiply", factor, part)
        total = term if total is None else make("add" if weight > 0 else "subtract", total, term)
    return make_constant(0) if total is None else total


def make_power(base: Expression, exponent: int) -> Expression:
    return (ONE, base)[exponent] if exponent < 2 else make("power", base, exponent)


def get_macro_basis(operator: str, length: int) -> Sequence[Expression]:
    """Return the ``length`` expressions that the weights of a macro multiply."""
    if operator == "linear":
        return [make("previous", lag + 1) for lag in range(length)]
    return [make_power(N, exponent) for exponent in reversed(range(length))]


def expand_macro(expression: Expression) -> Expression:
    """Expand a macro at the root. Return any other expression unchanged."""
    if OPERATORS[expression.operator].template:
        return expression
    weights, *seed = expression.arguments
    parts = get_macro_basis(expression.operator, len(weights))
    total = make_weighted_sum(zip(weights, parts, strict=True))
    return make("recur", total, *seed) if seed else total
