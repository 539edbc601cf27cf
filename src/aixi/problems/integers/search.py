"""The search for short programs that output given integers, limited by steps, not time."""

import math
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import islice, takewhile

from aixi.core.errors import InputError, validate_finite_float
from aixi.machines.sequence_language.lists import StepBudget
from aixi.machines.sequence_language.parser import fold_macros
from aixi.machines.sequence_language.prefix_code import count_bits
from aixi.machines.sequence_language.syntax import Expression
from aixi.problems.integers.drift import Trend, Uniform, compute_code_length
from aixi.problems.integers.program import STEPS_PER_TERM, Program
from aixi.synthesis.solvers import constants, filters, formulas, listings, recurrences, transforms
from aixi.synthesis.task import Solver, Task

MAX_SEQUENCE_LENGTH = 1_000_000
MAX_SOLVER_TERMS = 100
"""Solvers see this many terms. Their programs are then checked against all."""
MAX_TERM_BITS = 4096
"""Solvers see the terms up to the first with more bits than this."""
STAGE_STEPS, PROGRAM_STEPS = 1_000_000, 400_000
"""The steps that each stage may spend on running programs, and on one program."""
MAX_EFFORT = 20
_MAX_CHECKED, _MAX_KEPT = 8, 2
"""How many programs of each stage are run, and kept, if there are over ``MAX_SOLVER_TERMS``."""
STOP_COMPRESSION_RATIO = 0.4
"""The search stops once a program's length is at most this fraction of the noise code length."""
STOP_BITS, _FAST_STAGE_COUNT = 24, 3
"""It also stops after the fast stages if a program has at most this many bits."""
_MIN_PROSE_SYMBOLS, _MAX_WORD_LENGTH = 12, 16
"""Prose has this many distinct symbols, and three or more words of less than this mean length."""

_DIRECT_SOLVERS: tuple[Solver, ...] = (
    recurrences.propose_cycles,
    recurrences.propose_polynomials,
    recurrences.propose_linear,
)


def _filter_solutions(task: Task, candidates: Iterable[Expression]) -> Iterator[Expression]:
    return (found for found in dict.fromkeys(candidates) if task.is_solved_by(found))


def _solve_transformed(task: Task, solvers: Sequence[Solver]) -> Iterator[Expression]:
    for transform in transforms.list_transforms(task):
        programs = []
        for part in map(task.with_terms, transform.parts):
            found = _filter_solutions(
                part, (program for solve in solvers for program in solve(part))
            )
            shortest = min(map(fold_macros, found), key=count_bits, default=None)
            if shortest is None:
                break
            programs.append(shortest)
        else:
            yield transform.rebuild(*programs)


def _list_stages(task: Task) -> list[tuple[Solver, ...]]:
    """Return the solvers in stages, cheapest first. The search may stop after any stage."""
    width, size = formulas.get_table_width(task), int(formulas.LARGE_TABLE_SIZE * task.effort)
    closed_forms = partial(
        formulas.propose_closed_forms, width=width, candidates=size, thorough=False
    )
    inner = (
        filters.propose_simple_filters,
        constants.propose_floors,
        recurrences.propose_piecewise,
    )
    return [
        (
            *_DIRECT_SOLVERS,
            listings.propose_list_programs,
            transforms.propose_finite_products,
            partial(_solve_transformed, solvers=_DIRECT_SOLVERS),
        ),
        (
            recurrences.propose_holonomic,
            recurrences.propose_rational_series,
            recurrences.propose_congruential,
        ),
        (
            listings.propose_power_sums,
            listings.propose_substitutions,
            constants.propose_expansions,
            constants.propose_continued_fractions,
            formulas.propose_short_formulas,
            formulas.propose_linear_triangles,
            *inner,
        ),
        (filters.propose_filters, formulas.propose_multiplicative),
        (formulas.propose_long_formulas,),
        (partial(_solve_transformed, solvers=(*_DIRECT_SOLVERS, *inner, closed_forms)),),
        (formulas.propose_recursive_formulas, formulas.propose_triangle_formulas),
    ]


def find_alternatives(terms: Sequence[int]) -> list[Program]:
    """Return illustrative programs with other continuations and negligible weight."""
    if any(abs(term) >> MAX_TERM_BITS for term in terms[:MAX_SOLVER_TERMS]):
        return []
    return list(map(Program.from_expression, recurrences.propose_alternative_polynomials(terms)))


def validate_effort(effort: object) -> float:
    value = validate_finite_float("the effort", effort)
    if not 0 < value <= MAX_EFFORT:
        raise InputError(f"the effort must be above 0 and at most {MAX_EFFORT}, got {effort}")
    return value


def is_prose(sequence: object) -> bool:
    """Return whether ``sequence`` is text that begins with words in a large alphabet."""
    if not isinstance(sequence, str | bytes):
        return False
    start = sequence[:MAX_SOLVER_TERMS]
    return len(set(start)) >= _MIN_PROSE_SYMBOLS and _MAX_WORD_LENGTH * len(start.split()) > max(
        len(start), 2 * _MAX_WORD_LENGTH
    )


def find_programs(
    terms: Sequence[int], effort: float = 1.0, *, direct_only: bool = False
) -> list[Program]:
    """Programs whose output begins with ``terms``, shortest first.

    The search is heuristic: a shorter program may exist.

    Args:
        terms: The integers to explain.
        effort: Scales the number of expressions enumerated and of steps run.
        direct_only: Look only for cycles, polynomials and linear recurrences.

    Raises:
        InputError: ``effort`` is outside (0, ``MAX_EFFORT``].

    >>> find_programs([2, 3, 5, 7, 11, 13])[0]
    'primes'
    """
    effort = validate_effort(effort)
    all_terms = tuple(map(int, terms))
    prefix = tuple(
        takewhile(lambda term: term.bit_length() <= MAX_TERM_BITS, all_terms[:MAX_SOLVER_TERMS])
    )
    if not prefix:
        return []
    task = Task(prefix, StepBudget(0), int(PROGRAM_STEPS * effort), effort)
    step_limit = task.trial_steps + STEPS_PER_TERM * len(all_terms)
    full_task = Task(all_terms, StepBudget(3 * step_limit), step_limit, effort)
    noise_bits = min(
        compute_code_length(model, prefix) for model in (Uniform(signed=True), Trend(1))
    )
    found: dict[Expression, int] = {}
    for stage_number, stage in enumerate(
        [_DIRECT_SOLVERS] if direct_only else _list_stages(task), 1
    ):
        task.budget.remaining = int(STAGE_STEPS * effort)
        proposed = (candidate for solve in stage for candidate in solve(task))
        fitting = {fold_macros(program): None for program in _filter_solutions(task, proposed)}
        ranked = sorted(fitting, key=count_bits)
        if len(all_terms) > len(prefix):
            ranked = list(islice(_filter_solutions(full_task, ranked[:_MAX_CHECKED]), _MAX_KEPT))
        found |= {program: count_bits(program) for program in ranked}
        stop_bits = max(
            STOP_COMPRESSION_RATIO * noise_bits, STOP_BITS * (stage_number >= _FAST_STAGE_COUNT)
        ) / max(effort, 1)
        if min(found.values(), default=math.inf) <= stop_bits:
            break
    return [Program.from_expression(program) for program in sorted(found, key=found.__getitem__)]
