"""How much each future reward counts: V = Σᵢ γᵢ·rᵢ."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from aixi.core.arrays import Floats
from aixi.core.errors import InputError, validate_finite_float, validate_integer

MAX_TAIL_MASS = 1e-3
"""An infinite-horizon discount is truncated where at most this fraction of its weight remains."""


class Discount(ABC):
    """The weights of future rewards, after ``cycle`` completed cycles."""

    @abstractmethod
    def get_depth(self, cycle: int = 0) -> int:
        """Return the number of cycles to look ahead."""

    def weights(self, cycle: int = 0) -> Floats:
        """Return the weight of each of those cycles relative to the first, shape [depth]."""
        return np.ones(self.get_depth(cycle))


@dataclass(frozen=True)
class Horizon(Discount):
    """A moving horizon: the next ``cycles`` rewards count equally."""

    cycles: int

    def __post_init__(self) -> None:
        validate_integer("the horizon", self.cycles)

    def get_depth(self, cycle: int = 0) -> int:
        return self.cycles


@dataclass(frozen=True)
class Lifetime(Discount):
    """The rewards up to cycle ``cycles`` count equally. Past it, only the next one counts."""

    cycles: int

    def __post_init__(self) -> None:
        validate_integer("the lifetime", self.cycles)

    def get_depth(self, cycle: int = 0) -> int:
        return max(self.cycles - cycle, 1)


@dataclass(frozen=True)
class Geometric(Discount):
    """The geometric discount γᵢ = gammaⁱ."""

    gamma: float

    def __post_init__(self) -> None:
        if not 0 < validate_finite_float("the discount", self.gamma) < 1:
            raise InputError(f"the discount must lie strictly between 0 and 1, not {self.gamma}")

    def get_depth(self, cycle: int = 0) -> int:
        return math.ceil(math.log(MAX_TAIL_MASS) / math.log(self.gamma))

    def weights(self, cycle: int = 0) -> Floats:
        return np.asarray(float(self.gamma) ** np.arange(self.get_depth()))


@dataclass(frozen=True)
class Power(Discount):
    """A power-law discount, whose horizon grows with the cycle number.

    γᵢ = i^−exponent for cycle number i, so the horizon grows with i, up to ``limit``.
    """

    exponent: float = 2.0
    limit: int = 1000

    def __post_init__(self) -> None:
        if validate_finite_float("the exponent", self.exponent) <= 1:
            raise InputError(f"a power discount needs an exponent above 1, not {self.exponent}")
        validate_integer("the limit", self.limit)

    def get_depth(self, cycle: int = 0) -> int:
        # The tail past cycle n is about n^(1 − exponent).
        log_growth = min(math.log(MAX_TAIL_MASS) / (1 - self.exponent), math.log(self.limit + 1))
        return min(math.ceil((cycle + 1) * math.exp(log_growth)) - cycle, self.limit)

    def weights(self, cycle: int = 0) -> Floats:
        cycle_numbers = cycle + 1.0 + np.arange(self.get_depth(cycle))
        return np.asarray((cycle_numbers / cycle_numbers[0]) ** -self.exponent)


@dataclass(frozen=True)
class Hyperbolic(Discount):
    """A hyperbolic discount, which is time-inconsistent.

    γₖ = (1 + rate·k)^−exponent for a reward k cycles ahead, up to ``limit`` cycles.

    The ratio of two cycles' weights changes as they approach, so plans are time-inconsistent.
    """

    rate: float = 1.0
    exponent: float = 1.0
    limit: int = 1000

    def __post_init__(self) -> None:
        for name, value in (("the rate", self.rate), ("the exponent", self.exponent)):
            if validate_finite_float(name, value) <= 0:
                raise InputError(f"{name} of a hyperbolic discount must be positive, not {value}")
        validate_integer("the limit", self.limit)

    def get_depth(self, cycle: int = 0) -> int:
        return self.limit

    def weights(self, cycle: int = 0) -> Floats:
        return np.asarray((1.0 + self.rate * np.arange(self.limit)) ** -self.exponent)
