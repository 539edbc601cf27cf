"""Claims about K and M, run on the machines."""

import math
from itertools import accumulate, pairwise

from aixi.core.errors import InputError, validate_integer
from aixi.experiments.demos.results import Check, Result, Table, make_series_table
from aixi.machines.machine import COUNTER_MACHINE
from aixi.machines.program import Program
from aixi.machines.sequence_language.parser import parse_expression
from aixi.machines.sequence_language.prefix_code import count_bits
from aixi.machines.sequence_language.syntax import INTEGER
from aixi.machines.stochastic import complete_programs
from aixi.problems.algorithmic import Enumeration, universal_prior
from aixi.problems.integers.program import Program as SequenceProgram

GROWING_RUNS = "1001110000111110000001111111"
MAX_STRING = 200


def demo_solomonoff(subject: str = GROWING_RUNS) -> Result:
    lengths = range(
        1, validate_integer("the length of the string", len(subject), maximum=MAX_STRING) + 1
    )
    program = Enumeration(subject).run(400_000, workers=1).shortest("monotone")
    found = [universal_prior(subject[:n], 400_000, workers=1).lower for n in lengths]
    # A lower bound for a string is one for its prefixes too.
    masses = [1.0, *reversed(list(accumulate(reversed(found), max)))]
    totals = list(accumulate((1 - after / before) ** 2 for before, after in pairwise(masses)))
    bound = math.log(2) / 2 * program.bits
    return Result(
        f"The string is {subject}, and p is `{program.text}`, of {program.bits} bits. M is "
        "replaced by the lower bounds that a search finds, for which the same proof holds.",
        [Check("Σ(1 − M(xₖ | x₁…xₖ₋₁))²", totals[-1], "≤", bound)],
        [
            make_series_table(
                "symbols", lengths, "Σ(1 − M)²", {"sum": totals, "bound": [bound] * len(totals)}
            )
        ],
    )


def demo_incompressible() -> Result:
    length, max_bits = 20, 18
    programs = [Program(text) for text in complete_programs(COUNTER_MACHINE, max_bits)]
    shortest: dict[tuple[int, ...], int] = {}
    for program in sorted(programs, key=lambda program: program.bits):
        if len(printed := program.trace(length=length, steps=2000).symbols) == length:
            shortest.setdefault(tuple(printed), program.bits)
    savings = [2, 4, 6, 8, 10, 12]
    counts = [sum(size <= length - saved for size in shortest.values()) for saved in savings]
    kraft = sum(2.0**-program.bits for program in programs)
    return Result(
        f"All {len(programs):,} monotone programs of up to {max_bits} bits that read no data were "
        f"run for 2,000 steps, to see which of the {2**length:,} strings of {length} bits they "
        "print. The counts are lower bounds.",
        [
            *(
                Check(f"strings shortened by {saved} bits", count, "≤", 2 ** (length - saved))
                for saved, count in zip(savings, counts, strict=True)
            ),
            Check("Kraft's sum Σ 2^−|p|", kraft, "≤", 1),
        ],
    )


def demo_falling_bounds(
    subject: str = "010011000111000011110000011111" + "0" * 6 + "1" * 6,
) -> Result:
    search, steps = Enumeration(subject), [10**power for power in range(2, 8)]
    rows = []
    for before, total in pairwise([0, *steps]):
        search.run(total - before, workers=1)
        rows.append([total, search.shortest("prefix").bits, search.shortest("monotone").bits])
    checks = [
        Check(
            f"greatest rise of the bound on {name}",
            max(b[i] - a[i] for a, b in pairwise(rows)),
            "≤",
            0,
        )
        for i, name in ((1, "K"), (2, "Km"))
    ]
    return Result(
        f"Programs for {subject} run side by side. The best so far is "
        f"`{search.shortest('monotone').text}`; nothing tells whether it is the last.",
        checks,
        [Table(["steps", "prefix K", "monotone Km"], rows, "bits", log_x=True)],
    )


def demo_berry(subject: str = "len(digits(n, 2))") -> Result:
    """``subject`` claims to compute K(n), in the language of integer sequences."""
    parse_expression(subject, INTEGER)
    threshold = 1
    while True:
        text = f"[n for n in [3 ** n for n in integers(0)] if {threshold} <= ({subject})]"
        size = count_bits(parse_expression(f"{text}[0]", INTEGER))
        if size < threshold:
            break
        threshold = size + 1
    program = SequenceProgram.parse(text)
    if not (first := program.run(1)):
        raise InputError(
            f"the decider called no power of 3 as complex as {threshold} bits before the steps "
            "ran out or its value was undefined, so the program has printed nothing yet"
        )
    claimed = SequenceProgram.parse(f"[{subject} for n in [{first[0]}]]").run(1)[0]
    return Result(
        f"The decider claims K(n) = {subject}. The program {program}[0] asks it for the first "
        f"power of 3 of complexity {threshold} or more, and prints {first[0]}. So that number has "
        "a shorter program than the decider says.",
        [Check("bits of the program, against the claimed K less 1", size, "≤", claimed - 1)],
    )
