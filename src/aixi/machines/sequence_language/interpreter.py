"""Compiles an expression to a closure over the variables (n, k, a), with a step budget."""

import math
import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import accumulate, chain, count, cycle, islice
from typing import Any

from aixi.machines.sequence_language import arithmetic, lists, reals
from aixi.machines.sequence_language.lists import LazyList, StepBudget
from aixi.machines.sequence_language.syntax import (
    LIST,
    OPERATORS,
    A,
    Expression,
    expand_macro,
    find_free_variables,
)

type CompiledExpression = Callable[[int, int, Sequence[int]], Any]
EVALUATION_ERRORS = (ArithmeticError, ValueError)
"""What a program raises when it is undefined or out of steps."""

_FUNCTIONS: frozendict[str, Callable[..., Any]] = frozendict(
    {
        "add": operator.add,
        "subtract": operator.sub,
        "multiply": operator.mul,
        "quotient": operator.floordiv,
        "remainder": operator.mod,
        "power": arithmetic.compute_power,
        "divide": arithmetic.divide_exactly,
        "negative": operator.neg,
        "xor": operator.xor,
        "bit_and": operator.and_,
        "item": lists.get_item,
        "sum": sum,
        "len": len,
        "product": math.prod,
        "max": max,
        "min": min,
        "count": operator.countOf,
        "number": arithmetic.from_digits,
        "truth": int,
        "abs": abs,
        "isqrt": math.isqrt,
        "gcd": math.gcd,
        "binomial": math.comb,
        "prime": arithmetic.get_prime,
        "prime_count": arithmetic.count_primes,
        "totient": arithmetic.compute_totient,
        "moebius": arithmetic.compute_moebius,
        "jacobi": arithmetic.compute_kronecker,
        "order": arithmetic.compute_order,
        "equal": operator.eq,
        "unequal": operator.ne,
        "less": operator.lt,
        "at_most": operator.le,
        "in": lambda value, values: value in values,
        "contains": lists.contains_block,
        "not": operator.not_,
        "is_prime": arithmetic.is_prime,
        "is_residue": arithmetic.is_residue,
        "reverse": lambda items: items[::-1],
        "digits": arithmetic.to_digits,
        "divisors": arithmetic.list_divisors,
        "factors": arithmetic.list_factors,
        "prime_powers": arithmetic.list_prime_powers,
    }
)
_GENERATORS: frozendict[str, Callable[..., Iterable[int]]] = frozendict(
    integers=count,
    primes=lambda: map(arithmetic.get_prime, count(1)),
    range=range,
    prepend=chain,
    drop=lambda items, dropped: islice(items, dropped, None),
    cycle=cycle,
    substitution=lists.iterate_fixed_point,
    sums=accumulate,
    interleave=lists.interleave_items,
    complement=lists.iterate_complement,
    indicator=lists.iterate_multiplicities,
    repeat=lists.repeat_items,
    distinct=lists.iterate_distinct,
    runs=lists.iterate_run_lengths,
)
_BUDGETED_GENERATORS: frozendict[str, Callable[..., Iterable[int]]] = frozendict(
    divisor_sums=lists.iterate_divisor_sums,
    convolve=lists.convolve_series,
    partitions=lists.count_partitions,
    euler=lists.apply_euler_transform,
    sums_of=lists.iterate_sumset,
)
_EAGER_OPERATORS = ("len", "product", "number", "reverse", "contains")


def _bignum_steps(bit_count: int) -> int:
    """Return the step cost of quadratic-time arithmetic on ``bit_count`` bits."""
    return (bit_count >> 9) ** 2


def _trial_division_steps(*arguments: int) -> int:
    return 20 + (math.isqrt(abs(arguments[-1])) >> 4)


def _product_steps(first: int, second: int) -> int:
    return (first.bit_length() + 64) * (second.bit_length() + 64) >> 17


# Steps charged before an operator runs, where its work can be far more than one step.
_STEP_COSTS: frozendict[str, Callable[..., int]] = frozendict(
    {
        **dict.fromkeys(("multiply", "quotient", "remainder", "divide", "gcd"), _product_steps),
        **dict.fromkeys(("factors", "divisors", "prime_powers"), _trial_division_steps),
        **dict.fromkeys(("totient", "moebius", "jacobi"), _trial_division_steps),
        "order": lambda base, modulus: 2 * _trial_division_steps(modulus),
        "power": lambda base, exponent: _bignum_steps((abs(base) // 2).bit_length() * exponent),
        "binomial": lambda top, bottom: _bignum_steps(
            top.bit_length() * min(bottom, max(top - bottom, 0))
        ),
        "isqrt": lambda value: _bignum_steps(value.bit_length()),
        "is_prime": lambda value: value.bit_length() ** 3 >> 9,
        "is_residue": lambda value, exponent, modulus: 4 + (modulus.bit_length() ** 3 >> 8),
        "contains": lambda items, block: len(items) * (1 + len(block) // 16),
        "prime": lambda index: 2 + (abs(index) >> 7),
        "prime_count": lambda limit: abs(limit) >> 11,
        "digits": lambda value, base: (
            2 + (value.bit_length() >> 1) + 64 * _bignum_steps(value.bit_length())
        ),
        "product": lambda items: _bignum_steps(sum(map(int.bit_length, items))),
        "number": lambda items, base: 16 * _bignum_steps(len(items) * base.bit_length()),
    }
)


def count_base_steps(expression: Expression) -> int:
    """Return the step cost of one evaluation, excluding the operators' own charges."""
    expanded = expand_macro(expression)
    literal_count = sum(len(part) for part in expanded.arguments if type(part) is tuple)
    return 1 + literal_count // 8 + sum(map(count_base_steps, expanded.get_children()))


def _bind_operator(name: str, budget: StepBudget) -> Callable[..., Any]:
    if name in _GENERATORS:
        return lambda *values: LazyList(_GENERATORS[name](*values), budget)
    if name in _BUDGETED_GENERATORS:
        return lambda *values: LazyList(_BUDGETED_GENERATORS[name](budget, *values), budget)
    function, steps = _FUNCTIONS[name], _STEP_COSTS.get(name)
    if steps is None:
        return function

    def call_charged(*values: Any) -> Any:
        budget.charge_steps(steps(*values))
        return function(*values)

    return call_charged


def _compose_call(
    function: Callable[..., Any], parts: list[CompiledExpression]
) -> CompiledExpression:
    match parts:
        case [only]:
            return lambda n, k, a: function(only(n, k, a))
        case [first, second]:
            return lambda n, k, a: function(first(n, k, a), second(n, k, a))
    return lambda n, k, a: function(*[part(n, k, a) for part in parts])


def _run_loop(
    name: str,
    body: CompiledExpression,
    charge_step: Callable[[], None],
    source: Any,
    n: int,
    k: int,
    a: Any,
) -> Iterator[int]:
    for value in source:
        charge_step()
        if name == "for_n":
            yield body(value, k, a)
        elif name == "for_k":
            yield body(n, value, a)
        elif name == "join":
            yield from body(value, k, a)
        elif body(value, k, a):
            yield value


def _run_recurrence(
    name: str,
    body: CompiledExpression,
    charge_step: Callable[[], None],
    seed: Any,
    n: int,
    k: int,
    a: Any,
) -> Iterator[int]:
    """Yield a recurrence's terms. ``a`` is all earlier terms or a triangle's previous row."""
    terms = list(seed)
    yield from seed
    while name == "recur":
        charge_step()
        terms.append(body(len(terms), k, terms))
        yield terms[-1]
    while True:
        previous_row, terms = terms, []
        for column in range(len(previous_row) + 1):
            charge_step()
            terms.append(body(len(previous_row), column, previous_row))
            yield terms[-1]


def _memoize_list(function: CompiledExpression) -> CompiledExpression:
    """Cache a list without free variables, so that a loop does not recompute it."""
    cached: list[Any] = []

    def get_cached(n: int, k: int, a: Sequence[int]) -> Any:
        if not cached:
            cached.append(function(n, k, a))
        return cached[0]

    return get_cached


def _compile_special_form(expression: Expression, budget: StepBudget) -> CompiledExpression | None:
    """Compile an operator that reads variables or evaluates its arguments lazily."""
    match expression:
        case ("constant" | "literal", (value,)):
            return lambda n, k, a: value
        case ("n", ()):
            return lambda n, k, a: n
        case ("k", ()):
            return lambda n, k, a: k
        case ("a", ()):
            return lambda n, k, a: LazyList(tuple(LazyList(a, budget)), budget)
        case ("previous", (lag,)):
            return lambda n, k, a: lists.get_item(a, n - lag)
        case ("item", (items, index)) if items == A:
            get_index = compile_expression(index, budget)
            return lambda n, k, a: lists.get_item(a, get_index(n, k, a))
        case ("if", parts):
            chosen, test, other = (compile_expression(part, budget) for part in parts)
            return lambda n, k, a: (chosen if test(n, k, a) else other)(n, k, a)
        case ("and", parts):
            first, second = (compile_expression(part, budget) for part in parts)
            return lambda n, k, a: first(n, k, a) and second(n, k, a)
        case ("floor", (real,)):
            return lambda n, k, a: reals.compute_floor(real, n, budget)
        case ("expansion", (real, base)):
            return lambda n, k, a: LazyList(reals.iterate_digits(real, base, n, budget), budget)
        case ("continued", (real,)):
            return lambda n, k, a: LazyList(
                reals.iterate_continued_fraction(real, n, budget), budget
            )
    return None


def compile_expression(part: Any, budget: StepBudget) -> CompiledExpression:
    """Compile an expression to a closure.

    Args:
        part: An expression, or an operator's literal argument.
        budget: Charged whenever the closure runs.

    Returns:
        A function of (n, k, a), which raises one of ``EVALUATION_ERRORS`` on failure.
    """
    if not isinstance(part, Expression):
        return lambda n, k, a: part
    name, arguments = expression = expand_macro(part)
    if special := _compile_special_form(expression, budget):
        return special
    parts = [compile_expression(argument, budget) for argument in arguments]
    if OPERATORS[name].bound_variables:
        body, source = parts
        charge_step = partial(budget.charge_steps, count_base_steps(arguments[0]))
        run = _run_recurrence if "a" in OPERATORS[name].bound_variables else _run_loop

        def evaluate_node(n: int, k: int, a: Sequence[int]) -> Any:
            return LazyList(run(name, body, charge_step, source(n, k, a), n, k, a), budget)
    else:
        if name in _EAGER_OPERATORS:
            parts[0] = _compose_call(tuple, parts[:1])
        evaluate_node = _compose_call(_bind_operator(name, budget), parts)  # type: ignore[assignment]
    is_fixed_list = OPERATORS[name].sort == LIST and not find_free_variables(expression)
    return _memoize_list(evaluate_node) if is_fixed_list else evaluate_node


def iterate_output(expression: Expression, budget: StepBudget) -> Iterator[int]:
    """Yield a program's items until its list ends, is undefined or exhausts ``budget``."""
    try:
        yield from compile_expression(expression, budget)(0, 0, ())
    except EVALUATION_ERRORS:
        return
