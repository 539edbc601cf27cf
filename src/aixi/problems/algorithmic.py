"""Kolmogorov complexity and Solomonoff's M, bounded by running programs."""

import math
from dataclasses import dataclass, field
from fractions import Fraction
from typing import NamedTuple

from aixi.core.errors import LimitError, make_unknown_name_error, validate_integer
from aixi.machines import enumerator as events
from aixi.machines import instructions as op
from aixi.machines.enumerator import MAX_BOUND
from aixi.machines.machine import Machine, get_machine
from aixi.machines.program import MAX_STEPS, Program, parse_bits
from aixi.machines.search import TOP_PROGRAM_COUNT, FoundProgram, StringSearch
from aixi.machines.stochastic import complete_programs, compute_likelihoods

STEPS = 20_000_000
KINDS = frozendict(
    {
        "prefix": (events.HALTS,),
        "plain": (events.HALTS, events.READS_MORE),
        "monotone": (events.EXPLAINS,),
    }
)
MAX_MIXTURE_BITS = 24
MAX_MIXTURE_STRING = 256
EXACT_LEVIN_BITS = 28
"""Past this, a program can hold an operand larger than the search tries."""


@dataclass(frozen=True)
class ShortestProgram:
    """An upper bound on a complexity, with the program that proves it."""

    bits: int
    text: str
    kind: str
    found: bool
    """False if no program within the budget beat the literal one, which this then is."""
    literal_bits: int
    searched_bits: int
    """Every program up to this length was run, for a limited number of steps."""
    program: Program = field(repr=False, compare=False)
    given: str = field(repr=False)
    length: int = field(repr=False)

    def run(self) -> str:
        """Its output. A monotone program may print for ever, so it is stopped after the string."""
        length = self.length if self.kind == "monotone" else None
        return self.program.run(self.given, length, MAX_STEPS)

    def __str__(self) -> str:
        note = "" if self.found else " (literal: no shorter program was found within the budget)"
        return f"{self.kind} complexity ≤ {self.bits:,} bits{note}: {self.text}"


class WeightedProgram(NamedTuple):
    text: str
    bits: int
    share: float
    """Its fraction of the lower bound."""


@dataclass(frozen=True)
class UniversalPrior:
    """lower ≤ M(x) ≤ lower + unresolved."""

    lower: float
    unresolved: float
    bits: float
    """−log₂ lower, which stays finite where ``lower`` underflows."""
    next: dict[str, float]
    """M(xb) / M(x), as a ratio of lower bounds. What is missing from 1 is not redistributed."""
    programs: list[WeightedProgram]
    found: bool
    """False if the search found no program, so that the bound is the literal one's."""
    steps: int
    searched_bits: int

    def __str__(self) -> str:
        note = "" if self.found else " (literal: no program was found within the budget)"
        lines = [
            f"M ≥ 2^−{self.bits:,.2f}{note}, with at most {self.unresolved:.3g} unresolved",
            "next: " + ", ".join(f"{symbol} at {mass:.3f}" for symbol, mass in self.next.items()),
            *(f"{share:7.1%} {bits:3} bits  {text}" for text, bits, share in self.programs),
        ]
        return "\n".join(lines)

    def normalized(self) -> dict[str, float]:
        """``next``, scaled to sum to 1."""
        return {symbol: mass / sum(self.next.values()) for symbol, mass in self.next.items()}


class LevinResult(NamedTuple):
    kt: float
    """l(p) + log₂ steps, for the best program p whose output begins with the string."""
    text: str
    bits: int
    steps: int
    exact: bool
    """Whether the search went far enough to exclude any smaller value."""


class MixturePrior(NamedTuple):
    lower: float
    programs: list[WeightedProgram]
    class_size: int
    """The number of complete programs in the mixture."""


class Enumeration:
    """A resumable program search for one string, which bounds K, M, Kt and the speed prior.

    >>> search = Enumeration("010101010101").run(100_000)
    >>> search.shortest("monotone").text, search.run(100_000).prior().next["0"] > 0.9
    ('0 1 again', True)
    """

    def __init__(self, string: str, given: str = "", machine: str | Machine = "counter") -> None:
        self._search = StringSearch(string, get_machine(machine), given)
        self._given = given

    def run(
        self,
        steps: int = STEPS,
        workers: int | None = None,
        scheduler: str | None = None,
        *,
        bits: int = MAX_BOUND,
    ) -> Enumeration:
        """Search for ``steps`` more steps, or until all programs of up to ``bits`` have been run.

        The work is done on ``workers`` cores, or on the Dask cluster at ``scheduler``.
        """
        self._search.run(steps, bits, workers, scheduler)
        return self

    def shortest(self, kind: str = "prefix") -> ShortestProgram:
        """The shortest program so far for ``prefix``, ``plain`` or ``monotone`` complexity."""
        search = self._search
        texts = [f.text for event in _get_events(kind) for f in search.get_best_programs(event)[:1]]
        if kind != "monotone" and self._can_take():
            # K(x) ≤ Km(x) + K(|x|) + c, by stopping a program that would print on.
            shortest = search.get_best_programs(events.EXPLAINS)[:1]
            texts += [f"take {search.length} {finding.text}" for finding in shortest]
        literal = self._build_literal_program(kind)
        best = min([*map(search.parse_program, texts), literal], key=lambda program: program.bits)
        return ShortestProgram(
            best.bits, best.text, kind, best is not literal, literal.bits, search.complete_phase,
            best, self._given, search.length,
        )  # fmt: skip

    def prior(self) -> UniversalPrior:
        """M(x) = Σ 2^−l(p) over the minimal programs whose output begins with x."""
        search, literal = self._search, self._build_literal_program("monotone")
        floor = Fraction(1, 2**literal.bits)
        extension_floor = (
            floor / 2
            if search.length
            else Fraction(1, 2 ** self._build_literal_program("plain", "0").bits)
        )
        after = [
            max(search.compute_mass(e), extension_floor) for e in (events.WRITES_0, events.WRITES_1)
        ]
        lower = max(search.compute_mass(events.EXPLAINS), sum(after), floor)
        bits = math.log2(lower.denominator) - math.log2(lower.numerator)
        found = search.get_best_programs(events.EXPLAINS)[:TOP_PROGRAM_COUNT]
        top_programs = [(f.text, f.bits) for f in found] or [(literal.text, literal.bits)]
        return UniversalPrior(
            float(lower),
            float(1 - search.compute_mass(events.REFUTED) - lower),
            bits,
            {"0": float(after[0] / lower), "1": float(after[1] / lower)},
            [WeightedProgram(text, length, 2 ** (bits - length)) for text, length in top_programs],
            bool(found),
            search.steps,
            search.complete_phase,
        )

    def levin(self) -> LevinResult:
        """Kt(x) = min l(p) + log₂ steps."""
        search, literal = self._search, self._build_literal_program("monotone")
        steps = literal.trace(length=search.length, steps=MAX_STEPS).steps
        known = [
            *search.get_best_programs(events.EXPLAINS),
            FoundProgram(literal.bits, literal.text, steps),
        ]
        best = min(known, key=lambda finding: finding.kt)
        exact = best.kt <= min(search.complete_phase, EXACT_LEVIN_BITS)
        return LevinResult(best.kt, best.text, best.bits, best.steps, exact)

    def speed_prior(self) -> float:
        """A lower bound on Schmidhuber's S(x)."""
        return self._search.compute_speed_mass()

    def _can_take(self) -> bool:
        search = self._search
        return search.length > 0 and any(w.operation == op.TAKE for w in search.machine.printing)

    def _build_literal_program(self, kind: str, more: str = "") -> Program:
        search = self._search
        data = search.string + more
        name = {word.operation: word.name for word in search.machine.printing}
        if not data:
            return search.parse_program(name[op.HALT] if kind == "prefix" else "")
        text = name.get(op.ECHO) or f"{name[op.COIN]} {name[op.SHOW]}"
        if kind != "prefix":
            text += " again"
        elif self._can_take():
            text = f"take {search.length} {text} again"
        else:  # A bit before each symbol says that there is one more.
            coin = name[op.COIN]
            text = f"{coin} {name[op.WHILE]} {text} {coin} {name[op.END]} {name[op.HALT]}"
            data = f"1{'1'.join(data)}0"
        return search.parse_program(f"{text} data={data}")


def _get_events(kind: str) -> tuple[int, ...]:
    if kind not in KINDS:
        raise make_unknown_name_error("kind of complexity", str(kind), KINDS)
    return KINDS[kind]


def shortest_program(
    string: str,
    steps: int = STEPS,
    *,
    given: str = "",
    kind: str = "prefix",
    machine: str | Machine = "counter",
    workers: int | None = None,
    scheduler: str | None = None,
) -> ShortestProgram:
    """Return an upper bound on K(string | given) that never increases with ``steps``.

    Args:
        string: The output to produce, as 0s and 1s.
        steps: The search budget in machine steps.
        given: The bits that a program may read as input.
        kind: A ``prefix`` program halts by itself, a ``plain`` one may stop at the end of its
            tape, and a ``monotone`` one may continue printing.
        machine: The reference machine or its name.
        workers: The number of processes. The result does not depend on it.
        scheduler: The address of a Dask scheduler to run on.

    >>> shortest_program("0" * 1000, steps=100_000).text
    'take 1000 0 again'
    """
    _get_events(kind)
    return Enumeration(string, given, machine).run(steps, workers, scheduler).shortest(kind)


def universal_prior(
    string: str,
    steps: int = STEPS,
    *,
    given: str = "",
    machine: str | Machine = "counter",
    workers: int | None = None,
    scheduler: str | None = None,
) -> UniversalPrior:
    """Return bounds on M(string | given) that only tighten as ``steps`` grows.

    The arguments are those of ``shortest_program``.
    """
    return Enumeration(string, given, machine).run(steps, workers, scheduler).prior()


def levin_search(
    string: str, steps: int = STEPS, *, given: str = "", machine: str | Machine = "counter"
) -> LevinResult:
    """An upper bound on Kt: phase k runs each program p for 2^(k−l(p)) steps or more."""
    return Enumeration(string, given, machine).run(steps).levin()


def speed_prior(
    string: str, steps: int = STEPS, *, given: str = "", machine: str | Machine = "counter"
) -> float:
    """A lower bound on S(x) = Σᵢ 2^−i Σ 2^−l(p), over the p that print x in 2^(i−l(p)) steps."""
    return Enumeration(string, given, machine).run(steps).speed_prior()


def mixture_prior(
    string: str, bits: int = 18, steps: int = STEPS, *, machine: str | Machine = "counter"
) -> MixturePrior:
    """A lower bound on ξ_U(x) = Σ 2^−l(p)·ν_p(x), over the stochastic programs of ``bits`` or less.

    By Levin's theorem, ξ_U and M differ by at most a constant factor.
    """
    symbols, chosen = parse_bits("the string", string), get_machine(machine)
    if len(symbols) > MAX_MIXTURE_STRING:
        raise LimitError(f"the string has over {MAX_MIXTURE_STRING} symbols, the mixture's limit")
    validate_integer(
        "bits", bits, chosen.count_cell_bits(op.INSTRUCTION, op.END, 0), MAX_MIXTURE_BITS
    )
    validate_integer("steps", steps, maximum=MAX_STEPS)
    programs = [Program(text, chosen) for text in complete_programs(chosen, bits)]
    probabilities = compute_likelihoods(programs, symbols, max(steps // len(programs), 1))
    terms = [
        (probability / 2**p.bits, p)
        for probability, p in zip(probabilities, programs, strict=True)
        if probability
    ]
    total = math.fsum(mass for mass, _ in terms)
    top_terms = sorted(terms, key=lambda term: -term[0])[:TOP_PROGRAM_COUNT]
    return MixturePrior(
        total,
        [WeightedProgram(p.text, p.bits, mass / total) for mass, p in top_terms],
        len(programs),
    )
