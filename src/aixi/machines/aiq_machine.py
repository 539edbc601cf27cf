"""The reference machine of Legg and Veness's intelligence test, and its random programs.

A wrapping tape of 100,000 cells holds five symbols, starts at 2 and persists between cycles. Each
cycle runs the program from its start. ``,`` reads the next of the last 25 actions, newest first.
The first ``.`` writes the reward, and the second writes the observation and ends the cycle, as
``#`` does. ``%`` randomises the cell, and brackets loop while it is not 2.

Sampling draws symbols uniformly up to the first unmatched ``]``, and deletes pairs that cancel.
"""

from collections.abc import Iterator

import numpy as np

from aixi.core.arrays import Ints
from aixi.core.errors import InputError, InputTypeError, LimitError
from aixi.jit.decorators import inline, kernel

SYMBOLS = 5
MIDDLE = 2
TAPE = 100_000
ACTION_HISTORY_LENGTH = 25
MAX_STEPS = 1000
MAX_LENGTH = 100_000
# The memory is one array: the work tape, the actions (newest first), then the two outputs.
ACTIONS = TAPE
REWARD = ACTIONS + ACTION_HISTORY_LENGTH
OBSERVATION = REWARD + 1
OVERRUN = -1

INSTRUCTIONS = "<>+-,.[]%#"
_LEFT, _RIGHT, _UP, _DOWN, _READ, _WRITE, _OPEN, _CLOSE, _RANDOM, _END = range(10)
_CANCELLING_PAIRS = ("+-", "-+", "<>", "><", "[]")
_PROBES, _PROBE_CYCLES, _WARMUP_CYCLES = 5, 200, 4


def allocate_memory() -> Ints:
    return np.full(OBSERVATION + 1, MIDDLE, np.uint8)


def assemble_program(program: str) -> Ints:
    """A row for each instruction: its number and, for a bracket, the index of its partner."""
    if not isinstance(program, str):
        raise InputTypeError(f"a program is text made of {INSTRUCTIONS}, not {program!r}")
    if len(program) > MAX_LENGTH:
        raise LimitError(f"the program has {len(program):,} symbols; the limit is {MAX_LENGTH:,}")
    rows, unclosed = [], []
    for index, symbol in enumerate(program + "#"):
        if symbol not in INSTRUCTIONS:
            raise InputError(f"{symbol!r} is no instruction: use {' '.join(INSTRUCTIONS)}")
        rows.append([INSTRUCTIONS.index(symbol), 0])
        if symbol == "[":
            unclosed.append(index)
        elif symbol == "]":
            if not unclosed:
                raise InputError(f"the ] at position {index + 1} of the program has no [")
            partner = unclosed.pop()
            rows[index][1], rows[partner][1] = partner, index
    if unclosed:
        raise InputError(f"the [ at position {unclosed[-1] + 1} of the program has no ]")
    return np.array(rows, np.int32)


@inline
def _advance_noise(noise: int) -> int:
    """Knuth's linear congruential generator, which expands one seed into a cycle's draws."""
    return (noise * 6364136223846793005 + 1442695040888963407) & (2**63 - 1)


@kernel
def run_cycle(code: Ints, memory: Ints, head: int, action: int, noise: int) -> int:
    """Run one cycle in place. Returns the new head position, or OVERRUN at the limit of steps."""
    for lag in range(ACTION_HISTORY_LENGTH - 1, 0, -1):
        memory[ACTIONS + lag] = memory[ACTIONS + lag - 1]
    memory[ACTIONS] = action
    index = read = written = 0
    for _ in range(MAX_STEPS - 1):
        instruction = code[index, 0]
        if instruction == _LEFT:
            head = (head - 1) % TAPE
        elif instruction == _RIGHT:
            head = (head + 1) % TAPE
        elif instruction == _UP:
            memory[head] = (memory[head] + 1) % SYMBOLS
        elif instruction == _DOWN:
            memory[head] = (memory[head] + SYMBOLS - 1) % SYMBOLS
        elif instruction == _READ:
            memory[head] = memory[ACTIONS + read] if read < ACTION_HISTORY_LENGTH else MIDDLE
            read += 1
        elif instruction == _WRITE:
            memory[REWARD + written] = memory[head]
            written += 1
        elif instruction == _RANDOM:
            noise = _advance_noise(noise)
            memory[head] = (noise >> 31) * SYMBOLS >> 32
        elif instruction != _END and (memory[head] == MIDDLE) == (instruction == _OPEN):
            index = code[index, 1]
        if instruction == _END or written == 2:
            return head
        index += 1
    return OVERRUN


@kernel
def _simulate_runs(code: Ints, memory: Ints, actions: Ints, noises: Ints, rewards: Ints) -> bool:
    """Fill ``rewards`` with one run for each row of ``actions``. Return False on OVERRUN."""
    for run in range(len(actions)):
        for cell in range(len(memory)):
            memory[cell] = MIDDLE
        head = 0
        for cycle in range(actions.shape[1]):
            head = run_cycle(code, memory, head, actions[run, cycle], noises[run, cycle])
            if head == OVERRUN:
                return False
            rewards[run, cycle] = memory[REWARD]
    return True


def simulate_reward_symbols(program: str, actions: Ints, rng: np.random.Generator) -> Ints | None:
    """Run ``program`` from blank memory on each row of ``actions``, shape [run_count, cycle_count].

    Returns:
        The reward symbols, of the same shape, or None if a cycle reaches ``MAX_STEPS``.
    """
    rewards = np.empty(actions.shape, np.int64)
    noises = rng.integers(2**63, size=actions.shape)
    return (
        rewards
        if _simulate_runs(assemble_program(program), allocate_memory(), actions, noises, rewards)
        else None
    )


def _generate_programs(rng: np.random.Generator) -> Iterator[str]:
    """Uniform symbols, # counting as ], up to the first unmatched ]; without cancelling pairs."""
    symbols: list[str] = []
    depth = 0
    while True:
        for index in rng.integers(len(INSTRUCTIONS), size=256).tolist():
            symbols.append(INSTRUCTIONS[_CLOSE if index == _END else index])
            depth += (index == _OPEN) - (symbols[-1] == "]")
            if depth < 0:
                program = "".join(symbols[:-1]) + "#"
                for pair in _CANCELLING_PAIRS:
                    program = program.replace(pair, "")
                yield program
                symbols, depth = [], 0


def is_interactive(program: str, rng: np.random.Generator) -> bool:
    """Whether it reads, writes, never overruns, and rewards random agents differently.

    As in the published test, each agent has its own noise, so purely random rewards pass.
    """
    if "," not in program or "." not in program:
        return False
    rewards = simulate_reward_symbols(
        program, rng.integers(SYMBOLS, size=(_PROBES, _PROBE_CYCLES)), rng
    )
    return rewards is not None and bool((rewards != rewards[0])[:, _WARMUP_CYCLES:].any())


def sample_programs(rng: np.random.Generator) -> Iterator[str]:
    """Return an infinite iterator of programs drawn from the test's distribution."""
    return (program for program in _generate_programs(rng) if is_interactive(program, rng))
