"""The language's lazy, possibly infinite lists, and the step budget that bounds evaluation."""

import heapq
import operator
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, count, groupby

from aixi.machines.sequence_language.arithmetic import list_divisors, require_domain


class StepLimitError(ArithmeticError):
    """An evaluation has exhausted its ``StepBudget``."""


class StepBudget:
    """A deterministic work limit. One step is about one operator application."""

    __slots__ = ("remaining",)

    def __init__(self, steps: int) -> None:
        self.remaining = steps

    def charge_steps(self, steps: int) -> None:
        if steps > self.remaining:
            raise StepLimitError
        self.remaining -= steps


class LazyList:
    """A list whose items are computed on first access and cached."""

    def __init__(self, source: Iterable[int], budget: StepBudget) -> None:
        self.source, self.budget = iter(source), budget
        self.items: list[int] = []

    def fill_through(self, index: int) -> bool:
        """Compute the items up to ``index``. Return False if the list ends before it."""
        while len(self.items) <= index:
            if (value := next(self.source, None)) is None:
                return False
            self.budget.charge_steps(2 + (value.bit_length() >> 8))
            self.items.append(value)
        return True

    def __iter__(self) -> Iterator[int]:
        index = 0
        while self.fill_through(index):
            self.budget.charge_steps(1)
            yield self.items[index]
            index += 1


type Items = LazyList | Sequence[int]


def get_item(items: Items, index: int) -> int:
    """Return the item at the 0-based ``index``, or 0 if it is out of range."""
    if isinstance(items, LazyList):
        items.fill_through(index)
        items = items.items
    return items[index] if 0 <= index < len(items) else 0


def contains_block(items: tuple[int, ...], block: tuple[int, ...]) -> bool:
    return any(items[i : i + len(block)] == block for i in range(len(items) + 1))


def iterate_run_lengths(items: Items) -> Iterator[int]:
    return (sum(1 for _ in run) for _, run in groupby(items))


def iterate_distinct(items: Items) -> Iterator[int]:
    seen = set()
    for value in items:
        if value not in seen:
            seen.add(value)
            yield value


def interleave_items(first: Items, second: Items) -> Iterator[int]:
    return chain.from_iterable(zip(first, second, strict=False))


def repeat_items(items: Items, times: Items) -> Iterator[int]:
    return (value for value, length in zip(items, times, strict=False) for _ in range(length))


def iterate_fixed_point(first_image: Sequence[int], other_image: Sequence[int]) -> Iterator[int]:
    """Yield the fixed point of a substitution.

    Items equal to the first map to ``first_image``, and all others to ``other_image``.
    """
    word = list(first_image)
    for index, value in enumerate(word):
        if index:
            word += first_image if value == word[0] else other_image
        yield value


def iterate_multiplicities(ascending: Items) -> Iterator[int]:
    """Yield the number of occurrences of 0, 1, 2, … in an ascending list."""
    source = iter(ascending)
    next_item = next(source, None)
    for value in count():
        found = 0
        while next_item is not None and next_item <= value:
            require_domain(next_item == value)
            found, next_item = found + 1, next(source, None)
        yield found


def iterate_complement(ascending: Items) -> Iterator[int]:
    """Yield the positive integers that are not in an ascending list."""
    return (
        value
        for value, found in enumerate(iterate_multiplicities(ascending))
        if value and not found
    )


def iterate_divisor_sums(budget: StepBudget, items: Items) -> Iterator[int]:
    """Σ items(d) over the divisors d of 1, 2, 3, …, with the items numbered from 1."""
    for index in count(1):
        budget.charge_steps(len(list_divisors(index)))
        yield sum(get_item(items, divisor - 1) for divisor in list_divisors(index))


def _convolve_last(budget: StepBudget, first: Sequence[int], second: Sequence[int]) -> int:
    """Σ first[i]·second[−1 − i]."""
    total = sum(map(operator.mul, first, reversed(second), strict=False))
    budget.charge_steps(len(first) * (1 + (total.bit_length() >> 8)) ** 2 // 4)
    return int(total)


def convolve_series(budget: StepBudget, first: Items, second: Items) -> Iterator[int]:
    """The coefficients of the product of two power series."""
    source, left, right = iter(first), [], []
    for index in count():
        if (value := next(source, None)) is not None:
            left.append(value)
        right.append(get_item(second, index))
        yield _convolve_last(budget, left, right)


def apply_euler_transform(budget: StepBudget, exponents: Items) -> Iterator[int]:
    """The coefficients of Π (1 − xⁱ)^−e(i), with the exponents e numbered from 1."""
    weighted = LazyList((index * get_item(exponents, index - 1) for index in count(1)), budget)
    sums, coefficients = [], [1]
    yield 1
    for total in iterate_divisor_sums(budget, weighted):
        sums.append(total)
        coefficients.append(_convolve_last(budget, sums, coefficients) // len(sums))
        yield coefficients[-1]


def count_partitions(budget: StepBudget, parts: Items) -> Iterator[int]:
    """Yield the number of partitions of 0, 1, 2, … into the ascending ``parts``."""
    exponents = iterate_multiplicities(parts)
    require_domain(next(exponents) == 0)
    return apply_euler_transform(budget, LazyList(exponents, budget))


def iterate_sumset(budget: StepBudget, summand_count: int, ascending: Items) -> Iterator[int]:
    """Yield the distinct sums of ``summand_count`` items, with replacement, in ascending order."""
    budget.charge_steps(summand_count)
    items = LazyList(ascending, budget)
    frontier, last = [(summand_count * get_item(items, 0), (0,) * summand_count)], None
    while frontier:
        total, indices = heapq.heappop(frontier)
        budget.charge_steps(8 + summand_count)
        if total != last:
            yield total
        last = total
        # The only parent of a descending index tuple has its last nonzero index decremented.
        nonzero_count = summand_count - indices.count(0)
        for i in range(max(nonzero_count - 1, 0), min(nonzero_count + 1, summand_count)):
            if (i == 0 or indices[i] < indices[i - 1]) and items.fill_through(indices[i] + 1):
                increment = get_item(items, indices[i] + 1) - get_item(items, indices[i])
                child = (*indices[:i], indices[i] + 1, *indices[i + 1 :])
                heapq.heappush(frontier, (total + increment, child))
