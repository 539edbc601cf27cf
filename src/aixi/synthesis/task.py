"""A solver's input: the target terms and the remaining step budget."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import islice, pairwise

from aixi.machines.sequence_language.interpreter import iterate_output
from aixi.machines.sequence_language.lists import StepBudget
from aixi.machines.sequence_language.syntax import (
    Expression,
    N,
    expand_macro,
    find_free_variables,
    make,
)

MAX_DROPPED_TERMS = 6


@dataclass(frozen=True)
class Task:
    terms: tuple[int, ...]
    budget: StepBudget
    trial_steps: int
    """The maximum number of steps that one program may take from ``budget``."""
    effort: float

    def with_terms(self, terms: Iterable[int]) -> Task:
        """Return a task for other terms that shares this budget."""
        return replace(self, terms=tuple(terms))

    @property
    def is_ascending(self) -> bool:
        return self.terms[0] >= 0 and all(low < high for low, high in pairwise(self.terms))

    @property
    def max_irregular_terms(self) -> int:
        """The maximum number of leading terms that may deviate from the rule."""
        return min(len(self.terms) // 7, 3)

    @contextmanager
    def allocate_budget(self) -> Iterator[StepBudget]:
        granted = min(self.trial_steps, self.budget.remaining)
        budget = StepBudget(granted)
        yield budget
        self.budget.remaining -= granted - budget.remaining

    def is_solved_by(self, program: Expression) -> bool:
        """Return whether the output of ``program`` starts with the terms."""
        with self.allocate_budget() as budget:
            produced = iterate_output(program, budget)
            return all(term == next(produced, None) for term in self.terms)

    def align_program(self, program: Expression) -> Iterator[Expression]:
        """Yield variants of ``program`` that match after dropping or prepending a few items."""
        width = min(len(self.terms) - self.max_irregular_terms, 6)
        with self.allocate_budget() as budget:
            prefix = tuple(islice(iterate_output(program, budget), width + MAX_DROPPED_TERMS))
        for extra in range(self.max_irregular_terms + 1):
            for dropped in range(len(prefix) - width + 1):
                if prefix[dropped : dropped + width] == self.terms[extra : extra + width]:
                    rest = make("drop", program, dropped) if dropped else program
                    yield prepend_terms(self.terms[:extra], rest)


type Solver = Callable[[Task], Iterable[Expression]]


def prepend_terms(prefix: Sequence[int], rest: Expression) -> Expression:
    return make("prepend", prefix, rest) if prefix else rest


def map_integers(body: Expression, start: int) -> Expression:
    return map_list(body, make("integers", start))


def map_list(body: Expression, source: Expression) -> Expression:
    return source if expand_macro(body) == N else make("for_n", body, source)


def make_recurrences(
    body: Expression, terms: Sequence[int], max_seed_length: int
) -> Iterator[Expression]:
    """Yield ``body`` as a recurrence, for the four seed lengths up to ``max_seed_length``."""
    for length in range(max(max_seed_length - 3, 0), max_seed_length + 1):
        if "a" not in find_free_variables(body):
            yield prepend_terms(terms[:length], map_integers(body, length))
        elif length:
            yield make("recur", body, terms[:length])
