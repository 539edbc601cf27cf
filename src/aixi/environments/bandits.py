"""Environments with a single state: a biased coin, and arms that pay 1 or 0."""

from collections.abc import Iterable
from typing import override

from gymnasium import spaces

from aixi.core.errors import InputError, InputTypeError, validate_probability
from aixi.core.world import Outcome, World


class CoinFlip(World[int]):
    """Guess, then see the coin. A right guess pays 1."""

    action_names = observation_names = ("tails", "heads")

    def __init__(self, heads: float = 0.7) -> None:
        self.heads = validate_probability("the probability of heads", heads)
        self.observation_space, self.action_space = spaces.Discrete(2), spaces.Discrete(2)
        self.optimum = max(self.heads, 1 - self.heads)

    @override
    def openings(self) -> list[Outcome]:
        return [Outcome(1.0, 0, 0)]

    @override
    def outcomes(self, state: int, action: int) -> list[Outcome]:
        sides = enumerate((1 - self.heads, self.heads))
        return [
            Outcome(probability, 0, side, float(side == action))
            for side, probability in sides
            if probability
        ]

    @override
    def render(self, state: int) -> str:
        return f"A coin that shows heads with probability {self.heads:g}"


class BernoulliBandit(World[int]):
    """Arm i pays 1 with probability ``arms[i]``. The observation is constant."""

    def __init__(self, arms: Iterable[float] = (0.3, 0.7, 0.5)) -> None:
        if isinstance(arms, str) or not isinstance(arms, Iterable):
            raise InputTypeError(f"arms must be probabilities, such as [0.2, 0.8], not {arms!r}")
        self.arms = tuple(validate_probability("an arm's probability", arm) for arm in arms)
        if not self.arms:
            raise InputError("a bandit needs at least one arm")
        self.observation_space = spaces.Discrete(1)
        self.action_space = spaces.Discrete(len(self.arms))
        self.optimum = max(self.arms)

    @override
    def openings(self) -> list[Outcome]:
        return [Outcome(1.0, 0, 0)]

    @override
    def outcomes(self, state: int, action: int) -> list[Outcome]:
        branches = ((self.arms[action], 1.0), (1 - self.arms[action], 0.0))
        return [
            Outcome(probability, 0, 0, reward) for probability, reward in branches if probability
        ]

    @override
    def render(self, state: int) -> str:
        return "Arms that pay with probability " + ", ".join(f"{arm:g}" for arm in self.arms)
