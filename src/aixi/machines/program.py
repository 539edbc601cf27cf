"""Programs as text that parses back, and running one of them."""

import re
from collections.abc import Sequence
from itertools import chain, count
from typing import NamedTuple

import numpy as np

from aixi.core.arrays import Ints
from aixi.core.errors import (
    InputError,
    InputTypeError,
    LimitError,
    make_unknown_name_error,
    validate_integer,
)
from aixi.machines import instructions as op
from aixi.machines.enumerator import END, STATUS, ProgramEnumerator
from aixi.machines.interpreter import get_block_address, get_datum_address, get_table_address
from aixi.machines.machine import ARMS, Machine, Word, get_machine

MAX_STRING = 1_000_000
MAX_STEPS = 10**13
MAX_NUMBER = 2**30
MAX_ACTIONS = 256
RUN_STEPS = 10**8
_TOKEN = re.compile(r"\w+(?:\[\d+,\d+\])?=\w*|\w+|\S")
_ENTRY = re.compile(r"(percept|successor)\[(\d{1,9}),(\d{1,9})\]=(\d{1,9})")
_TABLES = frozendict({"successor": op.SUCCESSOR, "percept": op.PERCEPT})
_OUTCOMES = frozendict(
    {
        op.REACHED: "running",
        op.HALTED: "halted",
        op.NEEDS_CELL: "out of program",
        op.OUT_OF_STEPS: "out of steps",
        op.OUT_OF_MEMORY: "out of memory",
    }
)


def parse_bits(name: str, string: object, limit: int = MAX_STRING) -> Ints:
    """A string of the digits 0 and 1, as an array."""
    if not isinstance(string, str):
        raise InputTypeError(f"{name} must be a string of 0s and 1s, not {type(string).__name__}")
    if len(string) > limit:
        raise LimitError(f"{name} has {len(string):,} symbols; the limit is {limit:,}")
    if other := re.search("[^01]", string):
        raise InputError(
            f"{name} must hold only 0s and 1s, but symbol {other.start() + 1} is {other[0]!r}"
        )
    return np.frombuffer(string.encode(), np.uint8).astype(np.int64) - ord("0")


class Run(NamedTuple):
    symbols: list[int]
    outcome: str
    """``halted``, ``running``, or ``out of`` ``program``, ``steps`` or ``memory``."""
    steps: int


class Program:
    """A program, from its text. With ``actions`` it is chronological.

    >>> program = Program("inc repeat { bit } again")
    >>> program.bits, program.run(length=10)
    (18, '1001110000')
    """

    def __init__(self, text: str, machine: str | Machine = "counter", actions: int = 0) -> None:
        if not isinstance(text, str):
            raise InputTypeError(f"a program must be text, not {type(text).__name__}")
        if len(text) > 8 * MAX_STRING:
            raise LimitError(f"the program has over {8 * MAX_STRING:,} characters, the limit")
        self.machine = get_machine(machine)
        self.actions = validate_integer("the number of actions", actions, 0, MAX_ACTIONS)
        self.text = " ".join(text.split())
        parser = _Parser(self.text, self.machine, self.actions)
        self.cells, self.bits = parser.cells, parser.bits

    def __repr__(self) -> str:
        return f"Program({self.text!r})"

    def run(self, given: str = "", length: int | None = None, steps: int = RUN_STEPS) -> str:
        """What it prints until it stops, or its first ``length`` symbols."""
        if self.actions:
            raise InputError("a chronological program needs actions: call trace(actions)")
        max_length = (
            MAX_STRING + 1 if length is None else validate_integer("length", length, 0, MAX_STRING)
        )
        run = self.trace(parse_bits("the given string", given), max_length, steps)
        if run.outcome in ("out of steps", "out of memory"):
            raise LimitError(f"the program ran {run.outcome} after {run.steps:,} steps")
        if len(run.symbols) > MAX_STRING:
            raise LimitError(f"the program prints over {MAX_STRING:,} symbols: give a length")
        return "".join(map(str, run.symbols))

    def trace(
        self, inputs: Sequence[int] | Ints = (), length: int | None = None, steps: int = RUN_STEPS
    ) -> Run:
        """Run the program and report why it stopped.

        Args:
            inputs: The given bits or, if the program is chronological, one action for each cycle.
            length: The maximum number of output symbols.
            steps: The maximum number of machine steps.

        Raises:
            InputError: An input is not a valid bit or action.
        """
        validate_integer("steps", steps, maximum=MAX_STEPS)
        given = np.array(inputs)
        choices = self.actions or 2
        if given.ndim != 1 or not np.isin(given, range(choices)).all():
            raise InputError(f"each input must be an integer from 0 to {choices - 1}")
        given = given.astype(np.int64)
        max_length = len(given) if self.actions else MAX_STRING + 1
        length = (
            max_length if length is None else min(validate_integer("length", length, 0), max_length)
        )
        enumerator = ProgramEnumerator(
            self.machine, self.actions, np.array([steps]), len(self.cells), rows=1
        )
        enumerator.control[END] = length
        enumerator.begin_pass(self.make_root_row(enumerator), bound=-1)
        expected, outputs = np.full(length, op.ANY), np.zeros(length, np.int64)
        while not enumerator.done and enumerator.step_count < steps:
            enumerator.resume_pass(given, expected, outputs, steps)
        written = outputs[: enumerator.state[op.POSITION]].tolist()
        return Run(written, _OUTCOMES[int(enumerator.control[STATUS])], enumerator.step_count)

    def make_root_row(self, enumerator: ProgramEnumerator) -> Ints:
        """The program as a root for ``enumerator``, with nothing charged so far."""
        row, size = enumerator.make_empty_program(), self.machine.state_size
        row[0, op.CELLS_READ] = len(self.cells)
        row[0, size : size + 2 * len(self.cells)] = list(chain.from_iterable(self.cells.items()))
        return row


class _Parser:
    def __init__(self, text: str, machine: Machine, actions: int) -> None:
        self.machine, self.actions = machine, actions
        self.cells: dict[int, int] = {}
        self.bits = 0
        self.words = {word.name: word for word in machine.get_instructions(actions)}
        self.closer = next(word for word in self.words.values() if word.operation == op.END)
        tokens: list[str] = _TOKEN.findall(text.lower())
        self.tokens = [token for token in reversed(tokens) if "=" not in token]
        self._parse_block(0, depth=0)
        if self.tokens:
            raise InputError(f"{self.tokens[-1]!r} comes after the end of the program")
        for token in tokens:
            if "=" in token:
                self._parse_entry(token)

    def _store_cell(self, address: int, kind: int, value: int) -> int:
        if address in self.cells:
            raise InputError("the program gives a table entry twice")
        self.cells[address] = value
        self.bits += self.machine.count_cell_bits(kind, value, self.actions)
        return get_block_address(len(self.cells) - 1, self.actions)

    def _pop_token(self, expected: str) -> str:
        if not self.tokens:
            raise InputError(f"the program ends where {expected} should come")
        return self.tokens.pop()

    def _expect_token(self, token: str) -> None:
        if (actual := self._pop_token(repr(token))) != token:
            raise InputError(f"the program has {actual!r} where {token!r} should come")

    def _parse_block(self, address: int, depth: int) -> None:
        if depth > op.MAX_NESTING:
            raise LimitError(f"blocks nest more than {op.MAX_NESTING} deep, the limit")
        while self.tokens or depth:
            token = self._pop_token(repr(self.closer.name))
            if token == "?":
                if depth:
                    self._expect_token(self.closer.name)
                return
            word = (
                self.closer if token == "again" and not depth else _get_code_word(token, self.words)
            )
            block = self._store_cell(address, op.INSTRUCTION, word.operation)
            if word.operation == op.END:
                return
            if word.operation in op.BLOCKS:
                if word.name.isalpha():
                    self._expect_token("{")
                self._parse_block(block + 1, depth + 1)
            elif word.operation in (op.SET, op.TAKE):
                self._parse_number(block + 1, word)
            elif word.operation == op.ON:
                self._parse_arms(block + 1)
            address = block

    def _parse_number(self, address: int, word: Word) -> None:
        token = self._pop_token(f"the number of {word.name}")
        if token != "?":
            if not re.fullmatch("[0-9]{1,18}", token):
                raise InputError(f"{word.name} needs a number up to {MAX_NUMBER:,}, not {token!r}")
            number = validate_integer(f"the number of {word.name}", int(token), maximum=MAX_NUMBER)
            self._store_cell(address, op.NUMBER, number)

    def _parse_arms(self, address: int) -> None:
        self._expect_token("(")
        for action in range(self.actions):
            if (token := self._pop_token(f"the arm for action {action}")) != "?":
                arm = _get_code_word(token, {word.name: word for word in ARMS})
                self._store_cell(address + action, op.ARM, arm.operation)
        self._expect_token(")")

    def _parse_entry(self, token: str) -> None:
        if token.startswith("data="):
            bits = parse_bits("the data", token[5:], 2 * MAX_STRING + 1).tolist()
            first, second = get_datum_address(0, self.actions), get_datum_address(1, self.actions)
            if first in self.cells:
                raise InputError("the program gives its data twice")
            self.cells.update(zip(count(first, second - first), bits, strict=False))
            self.bits += len(bits)
            return
        if not (entry := _ENTRY.fullmatch(token)) or not self.actions:
            raise InputError(f"{token!r} is neither data nor a chronological table entry")
        kind, (row, action, value) = _TABLES[entry[1]], map(int, entry.groups()[1:])
        if row >= op.SIGNALS or action >= self.actions:
            raise InputError(f"{token!r} is outside its {op.SIGNALS}×{self.actions} table")
        self._store_cell(get_table_address(kind, row, action, self.actions), kind, value)


def _get_code_word(token: str, words: dict[str, Word]) -> Word:
    if token not in words:
        raise make_unknown_name_error("instruction", token, words)
    return words[token]


def format_program_row(row: Ints, machine: Machine, actions: int) -> str:
    """The text of a program that a search found, with ``?`` for what it has not yet read."""
    pairs: list[int] = row[machine.state_size :][: 2 * row[op.CELLS_READ]].tolist()
    values = dict(zip(pairs[::2], pairs[1::2], strict=True))
    blocks = {address: get_block_address(cell, actions) for cell, address in enumerate(values)}
    names = {word.operation: word.name for word in (*ARMS, *machine.get_instructions(actions))}

    def format_block(address: int, nested: bool) -> list[str]:
        tokens = []
        while address in values and values[address] != op.END:
            operation, address = values[address], blocks[address]
            tokens.append(names[operation])
            if operation in op.BLOCKS:
                tokens += ["{"] * names[operation].isalpha() + format_block(
                    address + 1, nested=True
                )
            elif operation in (op.SET, op.TAKE):
                tokens.append(str(values.get(address + 1, "?")))
            elif operation == op.ON:
                arms = [values.get(address + 1 + action, -1) for action in range(actions)]
                tokens[-1] += f"({' '.join(names.get(arm, '?') for arm in arms)})"
        if nested:
            return [*tokens, *["?"] * (address not in values), names[op.END]]
        return tokens + ["again"] * (address in values)

    tokens = format_block(0, nested=False)
    data = "".join(str(values.get(get_datum_address(i, actions), "")) for i in range(len(values)))
    tokens += [f"data={data}"] * bool(data)
    for name, kind in _TABLES.items():
        for signal, action in np.ndindex(op.SIGNALS, actions):
            if (address := get_table_address(kind, signal, action, actions)) in values:
                tokens.append(f"{name}[{signal},{action}]={values[address]}")
    return " ".join(tokens)
