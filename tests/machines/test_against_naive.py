"""The compiled, lazy search against a plain interpreter that is handed every tape in turn."""

import itertools
import random
from collections import Counter
from contextlib import suppress
from fractions import Fraction
from functools import cache

import pytest

from aixi.core.model import Percept
from aixi.machines import enumerator as events
from aixi.machines.machine import ARMS, MACHINES
from aixi.machines.program import Program
from aixi.machines.search import STEP_LIMITS, StringSearch
from aixi.models.program_mixture.mixture import ProgramMixture

BF_NAMES = {"+": "inc", "-": "dec", ".": "show", ",": "input", "%": "coin", "#": "halt"}
BF_NAMES |= {"[": "while", "]": "}"}
BLOCKS = ("repeat", "while", "if", "forever")


class Stop(Exception):
    pass


class Restart(Exception):
    pass


@cache
def build_canonical_code(words):
    code, value, length = {}, 0, 0
    for word in words:
        value <<= word.bits - length
        length = word.bits
        code[f"{value:0{length}b}"] = word.name
        value += 1
    return code


class NaiveInterpreter:
    """Reads ``tape`` as it needs to. ``log`` gets each (symbol, bits read, longest pause)."""

    def __init__(self, machine, tape, inputs=(), actions=0, length=12, step_limit=200):
        self.machine, self.tape, self.actions = machine, iter(tape), actions
        self.inputs, self.length, self.step_limit = list(inputs), length, step_limit
        self.code = build_canonical_code(machine.get_instructions(actions))
        self.counters = Counter({1: 0 if machine.modulus else 1})
        self.head = self.read = self.output_delay = self.max_delay = self.idle = 0
        self.highest = self.rotation = self.stop_at = 0
        self.main, self.tables, self.data, self.log = [], {}, "", []
        try:
            while True:
                with suppress(Restart):
                    self.forever(self.main)
        except Stop as stop:
            self.outcome = stop.args[0]

    def read_bit(self):
        read_bit = next(self.tape, None)
        if read_bit is None:
            raise Stop("out of program")
        self.read += 1
        return int(read_bit)

    def word(self, code):
        bits = ""
        while bits not in code:
            bits += str(self.read_bit())
            if len(bits) > 8:
                raise Stop("no such word")
        return code[bits]

    def read_unary(self):
        return next(count for count in itertools.count() if self.read_bit())

    def read_datum(self):
        self.data += str(self.read_bit())
        return int(self.data[-1])

    def action(self):
        return (self.inputs[len(self.log)] - self.rotation) % self.actions

    def read_entry(self, table, row):
        key = f"{table}[{row},{self.action()}]"
        if key not in self.tables:
            self.tables[key] = 2 * self.read_unary() + self.read_bit()
        return self.tables[key]

    def count_step(self):
        self.output_delay += 1
        self.max_delay = max(self.max_delay, self.output_delay)
        if self.output_delay > self.step_limit:
            raise Stop("out of steps")

    def require(self, condition):
        if not condition:
            raise Stop("halted")

    def write(self, signal):
        symbol = self.read_entry("percept", signal) if self.actions else min(signal, 1)
        self.log.append((symbol, self.read, self.max_delay))
        self.output_delay = self.idle = 0
        if len(self.log) == self.length:
            raise Stop("running")
        self.require(len(self.log) != self.stop_at)

    def forever(self, block):
        while True:
            self.run(block)
            self.idle += 1
            self.require(self.idle <= 2)

    def run(self, block, passes_left=0):
        for index in itertools.count():
            if index == len(block):
                block.append({"name": self.word(self.code), "body": [], "arms": {}})
            node = block[index]
            self.count_step()
            name = BF_NAMES.get(node["name"], node["name"])
            if name == "}":
                return
            while name == "on":
                if self.action() not in node["arms"]:
                    node["arms"][self.action()] = self.word(build_canonical_code(ARMS))
                name = node["arms"][self.action()]
                if name in ("hold", "fail"):
                    self.write(0)
                    if name == "fail":
                        raise Restart
                    name = "on"
                    self.count_step()
            self.execute_instruction(name, node, passes_left)

    def execute_instruction(self, name, node, passes_left):
        counters, a, modulus = self.counters, self.counters[self.head], self.machine.modulus
        if name in ("set", "take") and "number" not in node:
            number = 1
            for _ in range(self.read_unary()):
                number = 2 * number + self.read_bit()
            node["number"] = number
        signals = {"0": 0, "1": 1, "bit": a % 2, "sign": (a != 0) + (a < 0), "show": a}
        values = {"inc": a + 1, "dec": a - 1, "clear": 0, "double": 2 * a or 1, "half": a // 2}
        values |= {"add": a + counters[1], "set": node.get("number")}
        if name in signals:
            self.require({"bit": a >= 0, "show": 0 <= a < 16}.get(name, True))
            self.write(signals[name])
        elif name in values:
            counters[self.head] = values[name] % modulus if modulus else values[name]
            if abs(counters[self.head]) >= 2**60:
                raise Stop("out of memory")
        elif name == "last":
            self.require(passes_left)
            self.write(int(passes_left == 1))
        elif name == "echo":
            self.write(self.read_datum())
        elif name == "coin":
            counters[self.head] = self.read_datum()
        elif name == "input" and self.actions:
            counters[self.head] = self.action()
        elif name == "input":
            counters[self.head] = self.inputs.pop(0) if self.inputs else modulus - 1
        elif name in ("swap", "turn"):
            other = 1 if name == "swap" else 2
            counters[0], counters[other] = counters[other], a
        elif name in "<>":
            self.head += 1 if name == ">" else -1
            if abs(self.head) > 16:
                raise Stop("out of memory")
        elif name == "take":
            self.stop_at = self.stop_at or len(self.log) + node["number"]
        elif name == "step":
            self.require(0 <= a < 16)
            counters[0] = self.read_entry("successor", a)
            self.require(counters[0] <= self.highest + 1)
            self.highest = max(self.highest, counters[0])
        elif name == "rotate":
            self.rotation += 1
        elif name == "repeat":
            for left in range(a, 0, -1):
                self.run(node["body"], left)
        elif name == "while":
            while counters[self.head] > 0:
                self.run(node["body"])
        elif name == "if" and a > 0:
            self.run(node["body"])
        elif name == "forever":
            self.forever(node["body"])
        self.require(name != "halt")

    def text(self):
        def format_block(block, closer):
            for node in block:
                name = node["name"]
                if name in "}]":
                    yield closer or "again"
                    return
                yield f"{name} {node['number']}" if "number" in node else name
                if name in (*BLOCKS, "["):
                    yield from ["{"] * (name != "[")
                    yield from format_block(node["body"], "]" if name == "[" else "}")
                if name == "on":
                    yield f"({' '.join(node['arms'].get(a, '?') for a in range(self.actions))})"
            yield f"? {closer}"

        entries = [f"{key}={value}" for key, value in self.tables.items()]
        return " ".join([*format_block(self.main, ""), *entries, f"data={self.data}"])


def enumerate_tapes(bits):
    return itertools.product("01", repeat=bits)


@pytest.mark.parametrize("machine", MACHINES.values(), ids=MACHINES)
@pytest.mark.parametrize("actions", [0, 2, 3])
def test_interpreter_matches_naive_on_random_tapes(machine, actions):
    rng, compared, names = random.Random(actions), 0, set()
    for _ in range(700):
        inputs = [rng.randrange(actions or 2) for _ in range(12)]
        naive = NaiveInterpreter(machine, rng.choices("01", k=400), inputs, actions)
        if naive.outcome in ("running", "halted"):
            program = Program(naive.text(), machine, actions)
            run = program.trace(inputs, 12)
            assert run.symbols == [symbol for symbol, _, _ in naive.log], program
            assert (run.outcome, program.bits) == (naive.outcome, naive.read), program
            compared += 1
            names.update(program.text.split())
    assert compared > 400
    assert {word.name for word in machine.get_instructions(actions)} <= names


@pytest.mark.parametrize("machine", MACHINES.values(), ids=MACHINES)
def test_m_and_k_agree_with_naive_enumeration(machine):
    bits = 12
    runs = [
        NaiveInterpreter(machine, tape, [1, 0], length=6, step_limit=STEP_LIMITS[bits - 6])
        for tape in enumerate_tapes(bits)
    ]
    for string in ("0", "10", "010", "0000", "11111"):
        prints = [
            run for run in runs if [s for s, _, _ in run.log[: len(string)]] == [*map(int, string)]
        ]
        final_outputs = [run.log[len(string) - 1] for run in prints]
        in_time = [
            read
            for _, read, output_delay in final_outputs
            if output_delay <= STEP_LIMITS[bits - read]
        ]
        halting = [
            run.read
            for run in prints
            if run.outcome == "halted"
            and len(run.log) == len(string)
            and run.max_delay <= STEP_LIMITS[bits - run.read]
        ]
        search = StringSearch(string, machine, given="10")
        search.run(10**7, bits, 1, None)
        assert search.compute_mass(events.EXPLAINS) == Fraction(len(in_time), 2**bits) > 0
        assert search.compute_mass(events.HALTS) == Fraction(len(halting), 2**bits)
        assert search.get_best_programs(events.EXPLAINS)[0].bits == min(in_time)
        assert [f.bits for f in search.get_best_programs(events.HALTS)[:1]] == sorted(halting)[:1]


def compute_search_cost(naive):
    """The bound that a search needs: the length, as if closed, less what the tables are let off."""
    text = naive.text().replace("(", " ").replace(")", " ").split()
    charge = naive.read + 2 * sum(token in BLOCKS for token in text) + 4 * text.count("on")

    def sum_discounts(block):
        return sum(
            2 * (n["name"] == "}") + 2 * len(n["arms"]) + sum_discounts(n["body"]) for n in block
        )

    for key, value in naive.tables.items():
        charge -= 2 + value // 2 if key.startswith("percept") else 1
    return charge - sum_discounts(naive.main)


def test_xi_agrees_with_naive_enumeration():
    machine, actions, bound = MACHINES["counter"], [0, 1, 0], 9
    masses, pending = Counter(), [""]
    while pending:  # Every tape, cut short only once it is past the bound.
        tape = pending.pop()
        naive = NaiveInterpreter(machine, tape, actions, 2, length=3, step_limit=32)
        if naive.outcome == "running" and compute_search_cost(naive) <= bound:
            masses[tuple(symbol for symbol, _, _ in naive.log)] += Fraction(1, 2**naive.read)
        elif naive.outcome == "out of program" and not tape.endswith("00000"):
            within = (
                compute_search_cost(naive) <= bound + 4
                and max(naive.tables.values(), default=0) <= 2
            )
            pending += [tape + "0", tape + "1"] * within
    for symbols in [(0, 0, 0), (0, 1, 0), (0, 0, 1), (0, 1, 1), (0, 1, 2)]:
        model = ProgramMixture(2, bits=bound, most_bits=bound, capacity=10**4)
        xi = 1.0
        for action, symbol in zip(actions, symbols, strict=True):
            xi *= model.probability(action, Percept(symbol, 0.0))
            model.update(action, Percept(symbol, 0.0))
            model.commit()
        assert xi == pytest.approx(float(masses[symbols]), rel=1e-12)
        assert xi > 0
