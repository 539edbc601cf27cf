"""Sequence prediction as an environment: an action guesses the next symbol, and right pays 1."""

from collections.abc import Sequence
from itertools import product
from typing import override

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike

from aixi.core.arrays import Floats
from aixi.core.errors import InputError, InputTypeError, validate_integer, validate_probability
from aixi.core.model import Model, Percept, get_validated_distribution
from aixi.core.probability_tables import validate_probability_table
from aixi.core.world import Outcome, World
from aixi.models.markov import MarkovFamily
from aixi.models.mixture import Family

MAX_SYMBOLS = 256
MAX_PATTERN = 100_000
MAX_PATTERNS = 5000
"""The most patterns in a hypothesis class. Past it, agents use the general class."""
DEFAULT_PATTERN_COUNT = 200


class SequencePrediction(World[int]):
    """μ(r₁…rₖ | a₁…aₖ) comes from μ(z₁…zₖ) by rₖ = 1 if aₖ = zₖ, else 0.

    The source repeats ``pattern``, whose symbols are numbers from 0 or the digits of a string,
    and with probability ``noise`` puts another symbol in place of one. Or it is a Markov
    ``chain[last symbol, next symbol]`` that starts after symbol 0. The observation is constant,
    as in the theory, unless ``reveal`` shows the symbol.
    """

    def __init__(
        self,
        pattern: str | int | Sequence[int] = "00101",
        noise: float = 0.0,
        symbols: int | None = None,
        chain: ArrayLike | None = None,
        reveal: bool = False,
    ) -> None:
        validate_probability("the noise", noise)
        if reveal not in (True, False):
            raise InputTypeError(f"reveal must be true or false, not {reveal!r}")
        self.reveal = bool(reveal)
        self.pattern = None if chain is not None else _parse_pattern(pattern)
        if self.pattern is None:
            self.table = validate_probability_table("chain", chain, "symbol, symbol")  # type: ignore[arg-type]
        else:
            min_symbols = max(max(self.pattern) + 1, 2)
            size = validate_integer(
                "symbols", min_symbols if symbols is None else symbols, min_symbols, MAX_SYMBOLS
            )
            self.table = np.where(np.eye(size, dtype=bool), 1 - noise, noise / (size - 1))
            self.optimum = float(self.table.max())
        self.action_space = spaces.Discrete(len(self.table))
        self.observation_space = spaces.Discrete(len(self.table) if reveal else 1)

    @override
    def openings(self) -> list[Outcome]:
        return [Outcome(1.0, 0, 0)]

    @override
    def outcomes(self, state: int, action: int) -> list[Outcome]:
        pattern = self.pattern
        probabilities = self.table[state if pattern is None else pattern[state]].tolist()
        return [
            Outcome(
                probability,
                symbol if pattern is None else (state + 1) % len(pattern),
                symbol * self.reveal,
                float(symbol == action),
            )
            for symbol, probability in enumerate(probabilities)
            if probability
        ]

    def hypothesis_class(self) -> Family | None:
        if self.pattern is None:
            return None
        size = len(self.table)
        default_length = max(
            n for n in range(1, 9) if n == 1 or size**n <= DEFAULT_PATTERN_COUNT / 2
        )
        longest = max(default_length, len(self.pattern))
        if size ** min(longest, 64) > MAX_PATTERNS:
            return None
        return Patterns(self.table, longest, self.reveal)


def _parse_pattern(pattern: str | int | Sequence[int]) -> list[int]:
    if type(pattern) is int:  # As the command line reads digits that do not begin with 0.
        pattern = str(pattern)
    if isinstance(pattern, str) and not (pattern.isascii() and pattern.isdigit()):
        raise InputError(f"a pattern given as text must be digits, not {pattern!r}")
    if not isinstance(pattern, Sequence):
        raise InputTypeError(f"the pattern must be a list such as [0, 1, 1], not {pattern!r}")
    validate_integer("the length of the pattern", len(pattern), maximum=MAX_PATTERN)
    numbers = map(int, pattern) if isinstance(pattern, str) else pattern
    return [validate_integer("a symbol", number, 0, MAX_SYMBOLS - 1) for number in numbers]


class Patterns(MarkovFamily):
    """Every repeating pattern of up to ``longest`` symbols, seen through the reduction.

    A pattern of n of the Z symbols has prior weight (2Z)⁻ⁿ. ``channel[meant, sent]`` is the noise.
    """

    def __init__(self, channel: Floats, longest: int, reveal: bool) -> None:
        symbols = range(len(channel))
        patterns = [p for n in range(1, longest + 1) for p in product(symbols, repeat=n)]
        self.channel, self.reveal = channel, reveal
        self.periods = np.array([len(pattern) for pattern in patterns])
        self.starts = self.periods.cumsum() - self.periods
        self.symbols = np.concatenate(patterns)
        names = ["repeat " + " ".join(map(str, pattern)) for pattern in patterns]
        super().__init__(names, (2.0 * len(channel)) ** -self.periods)

    @override
    def likelihoods(self, action: int) -> tuple[Sequence[Percept], Floats]:
        table = self.channel[self.symbols[self.starts + self.state % self.periods]]
        if self.reveal:
            return [Percept(z, float(z == action)) for z in range(len(self.channel))], table
        right = table[:, action]
        return [Percept(0, 0.0), Percept(0, 1.0)], np.array([1 - right, right]).T

    @override
    def start(self, observation: int) -> float:
        return super().start(0)

    def get_next_state(self, action: int, percept: Percept) -> int:
        return self.state + 1


def likeliest_symbol(model: Model) -> int:
    """Θ_ρ = argmax_z ρ(z | z₁…zₖ₋₁), for a model whose observations are the symbols."""
    probabilities: dict[int, float] = {}
    for percept, probability in get_validated_distribution(model, 0).items():
        probabilities[percept.observation] = (
            probabilities.get(percept.observation, 0.0) + probability
        )
    return max(sorted(probabilities), key=probabilities.__getitem__)
