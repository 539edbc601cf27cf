"""The output distribution of all small two-symbol Turing machines (Delahaye and Zenil)."""

from collections import Counter

import numpy as np

from aixi.core.arrays import Ints
from aixi.core.errors import validate_integer
from aixi.jit.decorators import kernel_with

MAX_HALTING_STEPS = frozendict({1: 1, 2: 6, 3: 21, 4: 107})
"""The busy beaver numbers: a machine that has not halted after these steps never does."""
MAX_OUTPUT_LENGTH = 16
"""No halting machine of up to four states visits more cells."""
_STEP, _HEAD, _LOW, _HIGH, _ENTRY, _OPTION, _USED, _WEIGHT = range(8)
_UNREAD = -1


@kernel_with(_nrt=False)
def _count_outputs(
    states: int, limit: int, table: Ints, tapes: Ints, frames: Ints, counts: Ints
) -> None:  # fmt: skip
    """Add the machines that halt on a tape of 0s to ``counts[1 followed by their output]``.

    A frame is a machine that has come to an unread entry, with the tape at that moment. States
    are named in order of first use and the first move is to the right; the frame's weight is the
    number of machines that are alike but for those names. An entry is 4·state + 2·right + symbol.
    """
    level, is_new = 0, True
    while level >= 0:
        frame, tape = frames[level], tapes[level]
        head, low, high, used = frame[_HEAD], frame[_LOW], frame[_HIGH], frame[_USED]
        if is_new and high - low < MAX_OUTPUT_LENGTH:
            output = 1
            for cell in range(low, high + 1):
                output = 2 * output + (tape[cell] if cell != head else 0)
            machines = frame[_WEIGHT] * (4 * states + 2) ** (2 * states - 1 - level)
            counts[output] += machines
            counts[output + (1 << (high - head))] += machines
        is_new, option = False, frame[_OPTION]
        # With no other entry left to halt on, a machine that continues from this one never halts.
        if option >= 4 * (used + (used < states)) or level == 2 * states - 1:
            table[frame[_ENTRY]] = _UNREAD
            level -= 1
            continue
        frame[_OPTION] += 1
        if level == 0 and not option & 2:
            continue
        table[frame[_ENTRY]] = rule = option
        work = tapes[level + 1]
        for cell in range(len(tape)):
            work[cell] = tape[cell]
        step, entry = frame[_STEP], 0
        while rule != _UNREAD and step < limit - 1:
            work[head] = rule & 1
            head += (rule & 2) - 1
            low, high = low if low < head else head, high if high > head else head
            entry = 2 * (rule >> 2) + work[head]
            rule, step = table[entry], step + 1
            if high - low >= MAX_OUTPUT_LENGTH:
                step = limit
        if rule == _UNREAD and step < limit:
            level, is_new, is_first_use = level + 1, True, option >> 2 == used
            child = frames[level]
            child[_STEP], child[_HEAD], child[_LOW], child[_HIGH] = step, head, low, high
            child[_ENTRY], child[_OPTION], child[_USED] = entry, 0, used + is_first_use
            child[_WEIGHT] = frame[_WEIGHT] * (states - used if is_first_use else 1)


def halting_counts(states: int = 4) -> dict[str, int]:
    """How many of the 2·(4n+2)^(2n) runs, on either blank symbol, halt with each output."""
    states = validate_integer("the number of states", states, maximum=max(MAX_HALTING_STEPS))
    frames = np.zeros((2 * states + 1, _WEIGHT + 1), np.int64)
    frames[0, [_HEAD, _LOW, _HIGH]] = MAX_OUTPUT_LENGTH
    frames[0, [_USED, _WEIGHT]] = 1
    tapes = np.zeros((2 * states + 1, 2 * MAX_OUTPUT_LENGTH + 1), np.int8)
    counts = np.zeros(2 ** (MAX_OUTPUT_LENGTH + 1), np.int64)
    _count_outputs(
        states, MAX_HALTING_STEPS[states], np.full(2 * states, _UNREAD), tapes, frames, counts
    )
    totals: Counter[str] = Counter()
    for index in np.flatnonzero(counts).tolist():
        output = f"{index:b}"[1:]
        # A machine that halts at once never moves, so it is its own mirror image.
        for image in (output, output[::-1])[: min(len(output), 2)]:
            totals[image] += int(counts[index])
            totals[image.translate(str.maketrans("01", "10"))] += int(counts[index])
    return dict(sorted(totals.items(), key=lambda item: (-item[1], len(item[0]), item[0])))


def turing_distribution(states: int = 4) -> dict[str, float]:
    """Return the exact output distribution of all two-symbol Turing machines with ``states``.

    D(x): the fraction of halting runs that leave x on the visited cells, in descending order.

    It covers both blank symbols, and relies on two busy beaver results: a halting four-state
    machine takes at most 107 steps and visits at most 16 cells.

    >>> round(turing_distribution(2)["0"], 6)
    0.328515
    """
    counts = halting_counts(states)
    total = sum(counts.values())
    return {output: count / total for output, count in counts.items()}
