"""Enumerates the shortest programs that apply one operator to programs of a pool.

Each production of the grammar is a product of independent choices, and gets an equal fraction of
the budget, so that one with many short forms does not crowd out the rest.
"""

from collections.abc import Iterator, Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from aixi.core.arrays import Bools, Floats, Ints
from aixi.models.feature_language import program as language
from aixi.models.feature_language.interpreter import (
    ARGUMENT,
    CONSTANT,
    INSTRUCTION_WIDTH,
    KEY,
    MODULUS,
    OPERATOR,
    PROBE,
    RELATION,
    SINCE,
    SOURCE,
    WHERE,
)
from aixi.models.feature_search.pool import OPERATOR_COSTS, RELATION_COSTS, ProgramPool

MAX_ENUMERATED_INDEX = 128
CONVERSION_NATS = 1.5
"""What it adds to a predicate's priority to use it as a number."""
OMISSION_NATS = 1.5
"""The priority of leaving out an optional clause, a little below that of the shortest predicate."""


class Choices(NamedTuple):
    """Partial instructions, whose other columns are 0, in ascending order of cost."""

    instructions: Floats
    costs: Floats


def make_choices(column: int, values: Sequence[float] | Ints | Floats, costs: Floats) -> Choices:
    instructions = np.zeros((len(costs), INSTRUCTION_WIDTH))
    instructions[:, column] = values
    return _select_cheapest(instructions, costs, len(costs))


def merge_choices(*alternatives: Choices) -> Choices:
    instructions, costs = map(np.concatenate, zip(*alternatives, strict=True))
    return _select_cheapest(instructions, costs, len(costs))


def multiply_choices(factors: Sequence[Choices], count: int) -> Choices:
    """Return the ``count`` cheapest combinations of one choice from each factor."""

    def multiply_pair(first: Choices, second: Choices) -> Choices:
        # At least i·j pairs are as cheap as the i-th of one list with the j-th of the other.
        ranks = np.arange(min(len(first.costs), count))
        lengths = np.minimum(count // (ranks + 1), len(second.costs))
        left = np.repeat(ranks, lengths)
        right = np.arange(len(left)) - np.repeat(np.cumsum(lengths) - lengths, lengths)
        costs = first.costs[left] + second.costs[right]
        kept = np.argsort(costs, kind="stable")[:count]
        combined = first.instructions[left[kept]] + second.instructions[right[kept]]
        return Choices(combined, costs[kept])

    return reduce(multiply_pair, factors)


def _select_cheapest(instructions: Floats, costs: Floats, count: int) -> Choices:
    order = np.argsort(costs, kind="stable")[:count]
    return Choices(instructions[order], costs[order])


def _choose_operators(*operators: int) -> Choices:
    return make_choices(OPERATOR, operators, OPERATOR_COSTS[list(operators)])


def _make_optional(choices: Choices, omission_cost: float = OMISSION_NATS) -> Choices:
    return merge_choices(make_choices(OPERATOR, [0], np.array([omission_cost])), choices)


class Grammar:
    """The productions over the programs now in ``pool``.

    Args:
        relations: The relations to the candidate action that the action space allows.
        count: The most instructions that a production is to give.
    """

    def __init__(self, pool: ProgramPool, relations: list[int], count: int) -> None:
        self.pool, self.count = pool, count
        operators = pool.get_operators()
        self.is_predicate = np.isin(operators, language.PREDICATES)
        self.is_number = ~self.is_predicate
        self.is_discrete = self.is_number & pool.is_integer[: pool.size]
        self.is_index = self.is_discrete & np.isin(operators, (language.FIELD, language.COUNT))
        self.is_stored = ~pool.reads_candidate[: pool.size]
        self.relations = make_choices(RELATION, relations, RELATION_COSTS[relations])
        self.where = _make_optional(self._choose(WHERE, self.is_predicate & self.is_stored))
        self.since = _make_optional(self._choose(SINCE, self.is_predicate & self.is_stored), 0.5)
        self.sources = self._choose(SOURCE, self.is_stored, CONVERSION_NATS)
        self.moduli = make_choices(MODULUS, [0, 2, 3, 4], np.array([0.0, 1.0, 2.0, 3.0]))

    def enumerate_instructions(self, parents: Floats) -> Floats:
        """Return each production's cheapest instructions, and the mutations of ``parents``."""
        productions = [*self._list_productions(), *self._list_mutations(parents)]
        products = [multiply_choices(factors, self.count).instructions for factors in productions]
        instructions = np.concatenate(products)
        return instructions[self._find_well_typed(instructions)]

    def _choose(self, column: int, is_allowed: Bools, predicate_cost: float = 0.0) -> Choices:
        registers = np.flatnonzero(is_allowed[1:]) + 1
        costs = self.pool.priorities[registers] + predicate_cost * self.is_predicate[registers]
        return make_choices(column, registers, costs)

    def _choose_constant_tests(self) -> Choices:
        tests = [
            (operator, register, constant)
            for register, comparisons in self.pool.comparisons.items()
            for listed, constant in comparisons
            for operator in (listed, language.NOT_EQUAL)[: 1 + (listed == language.EQUAL)]
        ]
        instructions = np.zeros((len(tests), INSTRUCTION_WIDTH))
        instructions[:, [OPERATOR, SOURCE, CONSTANT]] = np.reshape(tests, (-1, 3))
        operators, registers = instructions[:, [OPERATOR, SOURCE]].astype(np.int64).T
        costs = (
            OPERATOR_COSTS[operators] + (self.pool.priorities + self.pool.constant_costs)[registers]
        )
        return _select_cheapest(instructions, costs, 4 * self.count)

    def _choose_keys(self) -> Choices:
        keys = self._choose(KEY, self.is_discrete & self.is_stored)
        return multiply_choices([keys, self._choose(PROBE, self.is_discrete)], self.count)

    def _list_productions(self) -> Iterator[list[Choices]]:
        where, since, sources, moduli = self.where, self.since, self.sources, self.moduli
        left, right = self._choose(SOURCE, self.is_number), self._choose(ARGUMENT, self.is_number)
        yield [self._choose_constant_tests()]
        yield [_choose_operators(language.EQUAL, language.NOT_EQUAL, language.GREATER), left, right]
        yield [_choose_operators(language.ADD, language.SUBTRACT), moduli, left, right]
        conjuncts = [self._choose(column, self.is_predicate) for column in (SOURCE, ARGUMENT)]
        yield [_choose_operators(language.AND), *conjuncts]

        counters = _choose_operators(language.COUNT, language.ANY)
        yield [counters, where]
        windows = make_choices(CONSTANT, [0, 4, 8, 16], np.array([0.0, 2.0, 1.0, 1.0]))
        yield [_choose_operators(language.COUNT), since, windows]
        yield [counters, moduli, where, since]
        reducers = _choose_operators(*range(language.FIRST, language.OPERATOR_COUNT))
        reductions = multiply_choices([reducers, sources], self.count)
        yield [reductions, where]
        yield [reductions, moduli, where, since]
        aggregates, keys = merge_choices(counters, reductions), self._choose_keys()
        yield [aggregates, keys, where]
        yield [self.relations, aggregates, where, _make_optional(keys, 0.0)]

        indices = np.arange(2.0, MAX_ENUMERATED_INDEX + 1)
        yield [
            _choose_operators(language.LAST),
            sources,
            make_choices(CONSTANT, indices, np.log(indices) / 2),
        ]
        yield [reductions, make_choices(CONSTANT, indices, 2 * np.log(indices)), where]
        selectors = _choose_operators(language.FIRST, language.LAST)
        is_field = self.pool.get_operators() == language.FIELD
        fields = self._choose(SOURCE, is_field & self.is_stored)
        yield [selectors, sources, where, self._choose(ARGUMENT, self.is_index & is_field)]
        yield [selectors, fields, where, self._choose(ARGUMENT, self.is_index & ~is_field)]

    def _list_mutations(self, parents: Floats) -> Iterator[list[Choices]]:
        """Yield each parent with one operand, or its operator or modulus, chosen anew."""
        is_aggregate, columns = parents[:, OPERATOR] >= language.COUNT, np.arange(INSTRUCTION_WIDTH)
        operators = _choose_operators(*range(language.COUNT, language.OPERATOR_COUNT))
        arguments = _make_optional(self._choose(ARGUMENT, self.is_discrete))
        for group, column, choices in (
            (parents[is_aggregate], WHERE, self.where),
            (parents[is_aggregate], SINCE, self.since),
            (parents[is_aggregate], OPERATOR, operators),
            (parents[is_aggregate] * (columns != SOURCE), OPERATOR, operators),
            (parents, MODULUS, self.moduli),
            (parents, SOURCE, self.sources),
            (parents[parents[:, CONSTANT] == 0], ARGUMENT, arguments),
        ):
            if len(group):
                cleared = group * (columns != column)
                yield [Choices(cleared, np.zeros(len(group))), choices]

    def _find_well_typed(self, instructions: Floats) -> Bools:
        codes = instructions[:, :CONSTANT].astype(np.int64)
        operators, sources, arguments = codes[:, [OPERATOR, SOURCE, ARGUMENT]].T
        is_counter = (operators == language.COUNT) | (operators == language.ANY)
        is_valid = (sources == 0) == is_counter
        can_wrap = np.isin(
            operators, (language.ADD, language.SUBTRACT, language.COUNT, language.SUM)
        )
        is_whole = self.pool.is_integer[sources] | is_counter
        is_valid &= (codes[:, MODULUS] == 0) | (can_wrap & is_whole)
        is_keyed = (codes[:, KEY] != 0) | (codes[:, RELATION] != 0)
        has_argument = (arguments != 0) | (instructions[:, CONSTANT] != 0)
        is_valid &= (operators < language.MODE) | (is_whole & ~is_keyed & ~has_argument)
        takes_no_argument = is_keyed | np.isin(operators, (language.ANY, language.PREVIOUS))
        is_valid &= ~(takes_no_argument & has_argument)
        is_valid &= (operators != language.COUNT) | (arguments == 0)
        is_valid &= (operators >= language.COUNT) | (sources != arguments)
        are_predicates = self.is_predicate[sources] & self.is_predicate[arguments]
        is_valid &= (operators != language.AND) | (are_predicates & (sources < arguments))
        return np.asarray(is_valid)
