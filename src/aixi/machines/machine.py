"""The machines: which operations each has, their names, and the lengths of their code words.

On the counter machine, ``double`` turns 0 into 1, and ``sign`` writes 0, 1 or 2 for a = 0, a > 0 or
a < 0. A program halts at ``bit`` if a < 0, at ``show`` unless 0 ≤ a ≤ 15, at ``last`` outside a
``repeat``, and after three passes of an infinite loop without output. Only the first ``take``
counts. ``on`` has one arm for each action; the arms ``hold`` and ``fail`` write 0, then repeat the
``on`` or restart. ``step`` sets a to ``successor[a, action]``, and halts if that exceeds all
earlier successors by more than 1. ``rotate`` lowers each later action by 1, cyclically.

In chronological mode the percept is ``percept[signal, action]``. A table entry is read from the
tape at its first use. Each episode restarts the program.

The BF machine is that of the AIQ test, made deterministic and self-delimiting: ``.`` prints 0 for a
blank cell and otherwise 1, ``,`` reads the given string, ``%`` reads a bit of the program tape,
``#`` halts, and an unmatched ``]`` restarts.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cache
from typing import NamedTuple

import numpy as np

from aixi.core.arrays import Ints
from aixi.core.errors import InputError, InputTypeError, make_unknown_name_error
from aixi.machines import instructions as op

MAX_SEARCHED_OPERAND = 4095
"""A search tries operands up to this. Larger ones, of 25 bits or more, stay unresolved."""
VALUE, LENGTH, CHARGED, NEEDED = range(4)
NO_OPTION = 2**20


def compute_kraft_sum(counts: Sequence[int]) -> Fraction:
    """Σ 2^−l, over ``counts[l]`` code words of each length l."""
    return sum((Fraction(count, 2**bits) for bits, count in enumerate(counts)), Fraction(0))


class Word(NamedTuple):
    name: str
    operation: int
    bits: int


def _make_code_words(*groups: tuple[int, str]) -> tuple[Word, ...]:
    return tuple(
        Word(name, _OPERATIONS.get(name, getattr(op, name.upper(), -1)), bits)
        for bits, names in groups
        for name in names.split()
    )


_OPERATIONS = frozendict(
    {
        "0": op.ZERO,
        "1": op.ONE,
        "}": op.END,
        "+": op.INC,
        "-": op.DEC,
        "<": op.LEFT,
        ">": op.RIGHT,
        ".": op.SHOW,
        ",": op.INPUT,
        "[": op.WHILE,
        "]": op.END,
        "%": op.COIN,
        "#": op.HALT,
    }
)
ARMS = _make_code_words((2, "pass inc"), (3, "dec clear hold fail"))


@dataclass(frozen=True)
class Machine:
    """A monotone machine. ``printing`` and ``chronological`` are its code in the two modes.

    Code words are canonical: assigned in the order listed, shortest first.
    """

    name: str
    printing: tuple[Word, ...]
    chronological: tuple[Word, ...]
    counters: int
    second_counter: int = 0
    """What the second counter holds at the start. The others hold 0."""
    modulus: int = 0
    """Counters wrap at this, or are unbounded if it is 0."""

    def __post_init__(self) -> None:
        if self.counters < 3:
            raise InputError(f"a machine needs at least 3 counters, not {self.counters}")
        for words in (self.printing, self.chronological):
            if compute_kraft_sum(np.bincount([word.bits for word in words]).tolist()) > 1:
                raise InputError(f"the code words of {self.name} are too short to be prefix-free")

    def get_instructions(self, actions: int) -> tuple[Word, ...]:
        """The instructions of the mode with this many actions. Printing mode has none."""
        return self.chronological if actions else self.printing

    def count_cell_bits(self, kind: int, value: int, actions: int) -> int:
        """The length of the code word for ``value`` in a cell of this kind."""
        if kind in (op.INSTRUCTION, op.ARM):
            words = ARMS if kind == op.ARM else self.get_instructions(actions)
            return next(word.bits for word in words if word.operation == value)
        if kind == op.NUMBER:
            return 2 * value.bit_length() - 1  # Elias gamma.
        return 1 if kind == op.DATUM else 2 + value // 2  # Rice.

    @property
    def state_size(self) -> int:
        return op.COUNTERS + self.counters + 2 * op.MAX_NESTING


COUNTER_MACHINE = Machine(
    "counter",
    printing=_make_code_words(
        (3, "} 0 1"),
        (4, "inc repeat bit echo halt take"),
        (5, "last set input forever"),
        (6, "sign dec double swap"),
        (7, "add half while if coin clear turn"),
    ),
    chronological=_make_code_words(
        (2, "}"),
        (4, "0 1 bit sign last inc repeat on"),
        (5, "show step set"),
        (6, "dec double swap add rotate if forever"),
        (7, "clear half while input turn"),
    ),
    counters=3,
    second_counter=1,
)
_BF_WORDS = _make_code_words((3, "] . + - [ %"), (4, "> < , #"))
BF_MACHINE = Machine("bf", _BF_WORDS, _BF_WORDS, counters=33, modulus=5)
MACHINES = frozendict({machine.name: machine for machine in (COUNTER_MACHINE, BF_MACHINE)})


def get_machine(machine: str | Machine) -> Machine:
    if isinstance(machine, Machine):
        return machine
    if not isinstance(machine, str):
        raise InputTypeError(f"the machine must be a name or a Machine, not {machine!r}")
    if machine.lower() not in MACHINES:
        raise make_unknown_name_error("machine", machine, MACHINES)
    return MACHINES[machine.lower()]


def _compute_search_cost(machine: Machine, kind: int, value: int, actions: int) -> int:
    """What a search charges for a cell. For a printing program, that is its length.

    A chronological program is charged in advance for closing its blocks and filling its arms. The
    history determines a percept and soon refutes a wrong successor, so those are charged less.
    Otherwise the search would spend its time on programs that can explain nothing.
    """
    bits = machine.count_cell_bits(kind, value, actions)
    if not actions:
        return bits
    closing, shortest_arm = machine.count_cell_bits(op.INSTRUCTION, op.END, actions), ARMS[0].bits
    if kind == op.INSTRUCTION:
        blocks_opened = (value in op.BLOCKS) - (value == op.END)
        return bits + closing * blocks_opened + shortest_arm * actions * (value == op.ON)
    return {op.ARM: bits - shortest_arm, op.SUCCESSOR: bits - 1, op.PERCEPT: 0}.get(kind, bits)


@cache
def build_option_table(machine: Machine, actions: int) -> Ints:
    """For each kind of cell, its options in order of the remaining bits that they require.

    After a silent instruction nothing is decided until another is read, so it needs that much more.
    """
    instructions = [word.operation for word in machine.get_instructions(actions)]
    min_cost = min(
        _compute_search_cost(machine, op.INSTRUCTION, value, actions) for value in instructions
    )
    values = {
        op.INSTRUCTION: instructions,
        op.ARM: [word.operation for word in ARMS],
        op.NUMBER: list(range(1, MAX_SEARCHED_OPERAND + 1)),
        op.DATUM: [0, 1],
        op.SUCCESSOR: list(range(op.SIGNALS)),
        op.PERCEPT: list(range(MAX_SEARCHED_OPERAND)),
    }
    table = np.full((len(values), MAX_SEARCHED_OPERAND + 1, 4), NO_OPTION, np.int64)
    for kind, choices in values.items():
        options = []
        for value in choices:
            charge = _compute_search_cost(machine, kind, value, actions)
            silent = kind == op.INSTRUCTION and value > op.ECHO and value not in (op.END, op.HALT)
            needed = charge + min_cost * (silent or kind == op.NUMBER)
            options.append((value, machine.count_cell_bits(kind, value, actions), charge, needed))
        table[kind, : len(options)] = sorted(options, key=lambda option: option[NEEDED])
    return table
