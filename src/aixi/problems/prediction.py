"""Sequence prediction by a mixture of programs and statistical models, weighted by code length.

A program has weight 2^−bits, plus that of its equivalent forms. A statistical model has weight
2^−(its code length + its own description). A pattern can end, so at each step a program passes part
of its weight to the statistical models. The probabilities are heuristic: they are Bayes' rule over
the programs found, not over all programs.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Any, NamedTuple

import numpy as np

from aixi.core.bayes import compute_posterior_from_bits
from aixi.core.errors import InputError, InputTypeError, LimitError, validate_integer
from aixi.machines.sequence_language.prefix_code import compute_symmetry_bits
from aixi.models.context_mixing.sizes import Progress
from aixi.problems.integers import search
from aixi.problems.integers.numbering import NO_ITEM, Numbering, choose_numbering
from aixi.problems.integers.program import STEPS_PER_TERM, Program
from aixi.problems.statistical import StatisticalMixture
from aixi.problems.streams.symbols import as_sequence, index_symbols

MAX_COUNT = 100_000
_MAX_PROGRAMS, _PRUNING_MARGIN_BITS = 32, 60
_MIN_LOOKAHEAD = 10
_BEST_STEPS, _BEST_STEPS_PER_ITEM, _ALTERNATIVE_STEPS = 1_000_000, 2_000, 150_000
_MAX_FAILURES = 6


class Explanation(NamedTuple):
    program: Program
    bits: int
    posterior: float
    """The weight, including equivalent forms and longer programs with the same continuation."""


class StatisticalModel(NamedTuple):
    name: str
    bits: float
    posterior: float


@dataclass(frozen=True)
class Prediction:
    next: list[Any]
    """Each item is the likeliest after those before it."""
    probabilities: dict[Any, float]
    """For the first item, likeliest first."""
    open_ended: bool
    """For numbers, true: what ``probabilities`` leaves of 1 belongs to all other numbers."""
    confidence: float
    """The probability that all of ``next`` is right."""
    explanations: list[Explanation]
    """Programs that print the sequence, likeliest first."""
    forecasts: list[Any]
    """The next item by each of the explanations."""
    models: list[StatisticalModel]
    """The statistical models, which hold the rest of the posterior."""
    legend: str
    """How the programs number items that are not integers."""


@dataclass
class _ProgramExpert:
    """A program as a component of the mixture."""

    program: Program
    continuation: list[Any]
    weight: float
    confirmed: float
    """The number of terms predicted, excluding those that the program's bits could store."""

    def compute_hazard(self, step: int) -> float:
        """Return the probability that the pattern ends at ``step``, which falls with evidence."""
        confirmed = self.confirmed + step
        return 1 / (3 + confirmed + confirmed**2 / 2) if step < len(self.continuation) else 1.0


def _parse_user_programs(texts: Iterable[str], terms: Sequence[int]) -> list[Program]:
    if isinstance(texts, str) or not isinstance(texts, Iterable):
        raise InputTypeError("programs must be a list of strings")
    programs = [Program.parse(text) for text in texts]
    for program in programs:
        output = program.run(len(terms) + 1)
        for index, (given, term) in enumerate(zip(output, terms, strict=False), 1):
            if given != term:
                raise InputError(f"{program} does not print the sequence: term {index} differs")
        if len(output) <= len(terms):
            raise InputError(
                f"{program} ends, fails or runs out of steps at term {len(output) + 1}"
            )
    return programs


def _run_continuations(
    programs: list[Program],
    user_programs: list[Program],
    numbering: Numbering,
    length: int,
    count: int,
    effort: float,
) -> Iterator[tuple[Program, tuple[Any, ...]]]:
    """Yield each program with its continuation, omitting programs that have none."""
    term_count, failures = length + max(count, _MIN_LOOKAHEAD), 0
    steps = int(effort * (_BEST_STEPS + _BEST_STEPS_PER_ITEM * count))
    for program in programs:
        if program in user_programs or failures < _MAX_FAILURES:
            output = program.run(
                term_count,
                None if program in user_programs else steps + STEPS_PER_TERM * term_count,
            )
            items = map(numbering.decode_item, output[length:])
            if continuation := tuple(takewhile(lambda item: item is not NO_ITEM, items)):
                yield program, continuation
            failures += len(output) < term_count
            steps = int(effort * _ALTERNATIVE_STEPS)


def _build_experts(
    runs: list[tuple[Program, tuple[Any, ...]]],
    user_programs: list[Program],
    length: int,
    noise_bits: float,
) -> list[_ProgramExpert]:
    """Build one expert for each distinct continuation and for each user program."""
    lengths = [program.bits - compute_symmetry_bits(program.expression) for program, _ in runs]
    weights = compute_posterior_from_bits(np.array([*lengths, noise_bits]))
    experts: dict[tuple[Any, ...], _ProgramExpert] = {}
    for (program, continuation), bits, weight in zip(runs, lengths, weights.tolist(), strict=False):
        confirmed = length * max(1 - bits / noise_bits, 0)
        key = (program,) if program in user_programs else continuation
        experts.setdefault(
            key, _ProgramExpert(program, list(continuation), 0, confirmed)
        ).weight += weight
    return sorted(experts.values(), key=lambda expert: -expert.weight)


class _PredictiveMixture:
    """ξ(item) = Σ w·[the program holds and prints it] + (the remaining weight)·statistics(item)."""

    def __init__(
        self, experts: list[_ProgramExpert], statistics: StatisticalMixture, is_open_ended: bool
    ) -> None:
        self.experts, self.statistics, self.is_open_ended = experts, statistics, is_open_ended
        self.step = 0

    def compute_distribution(self, extra_items: Iterable[Any]) -> dict[Any, float]:
        masses: dict[Any, float] = {}
        for expert in self.experts:
            if mass := expert.weight * (1 - expert.compute_hazard(self.step)):
                item = expert.continuation[self.step]
                masses[item] = masses.get(item, 0.0) + mass
        rest = max(1 - sum(masses.values()), 0.0)
        items = dict.fromkeys([*masses, *self.statistics.list_modes(), *extra_items])
        probabilities = {item: self.statistics.compute_probability(item) for item in items}
        rest /= 1.0 if self.is_open_ended else math.fsum(probabilities.values())
        return {
            item: masses.get(item, 0.0) + rest * probability
            for item, probability in probabilities.items()
        }

    def update(self, item: Any, probability: float) -> None:
        self.experts = [
            f
            for f in self.experts
            if f.weight and f.continuation[self.step : self.step + 1] == [item]
        ]
        for expert in self.experts:
            expert.weight *= (1 - expert.compute_hazard(self.step)) / probability
        self.statistics.update(item)
        self.step += 1


def predict(
    sequence: Any,
    count: int = 1,
    *,
    effort: float = 1.0,
    programs: Iterable[str] = (),
    progress: Progress | None = None,
) -> Prediction:
    """The next ``count`` items of integers, text, bytes or any hashable items.

    Args:
        sequence: The observed items.
        count: The number of items to predict, at most ``MAX_COUNT``.
        effort: Scales the program search.
        programs: Program texts to add to the mixture. Each must output ``sequence``.
        progress: A callback for the progress of the stream model.

    Returns:
        The greedy continuation, the distribution of its first item, and the posterior.

    Raises:
        InputError: ``sequence`` is empty, an argument is invalid, or a program does not match.
        LimitError: An argument exceeds its limit.

    >>> prediction = predict([3, 1, 4, 1, 5, 9], count=3)
    >>> prediction.next, prediction.explanations[0].program
    ([2, 6, 5], 'expansion(pi, 10)')
    """
    count = validate_integer("the count", count, maximum=MAX_COUNT)
    effort = search.validate_effort(effort)
    items = as_sequence(sequence)
    if not items:
        raise InputError("there is nothing to predict from: the sequence is empty")
    alphabet = index_symbols(items).alphabet
    numbering = choose_numbering(items)
    terms = (
        list(map(numbering.encode_item, items)) if len(items) <= search.MAX_SEQUENCE_LENGTH else []
    )
    user_programs = _parse_user_programs(programs, terms)
    if user_programs and not terms:
        raise LimitError(f"programs are weighed on at most {search.MAX_SEQUENCE_LENGTH:,} items")
    statistics = StatisticalMixture(items, alphabet, numbering, progress)
    found = search.find_programs(terms, effort, direct_only=search.is_prose(items))[:_MAX_PROGRAMS]
    max_bits = min([statistics.bits, *(program.bits for program in found)]) + _PRUNING_MARGIN_BITS
    retained = [program for program in found if program.bits < max_bits]
    candidates = dict.fromkeys([*retained, *search.find_alternatives(terms), *user_programs])
    ranked = sorted(candidates, key=lambda program: program.bits)
    runs = list(_run_continuations(ranked, user_programs, numbering, len(items), count, effort))
    experts = _build_experts(runs, user_programs, len(items), statistics.bits)
    explanations = [Explanation(f.program, f.program.bits, f.weight) for f in experts]
    forecasts = [expert.continuation[0] for expert in experts]
    rest = max(1 - sum(expert.weight for expert in experts), 0.0)
    weighted = zip(statistics.experts, statistics.weights, strict=True)
    models = [
        StatisticalModel(expert.name, expert.bits, rest * weight) for expert, weight in weighted
    ]

    mixture = _PredictiveMixture(experts, statistics, numbering.is_open_ended)
    options = mixture.compute_distribution(alphabet)
    first = dict(sorted(options.items(), key=lambda option: -option[1]))
    upcoming: list[Any] = []
    confidence = 1.0
    while True:
        upcoming.append(best := max(options, key=options.__getitem__))
        confidence *= options[best]
        if len(upcoming) == count:
            break
        mixture.update(best, options[best])
        options = mixture.compute_distribution([best] if numbering.is_open_ended else alphabet)
    open_ended, legend = numbering.is_open_ended, numbering.legend
    return Prediction(
        upcoming, first, open_ended, confidence, explanations, forecasts, models, legend
    )
