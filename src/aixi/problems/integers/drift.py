"""Statistical models of integers that need no alphabet: noise around a level, or a trend."""

import math
from collections import deque
from collections.abc import Iterable

from aixi.machines.sequence_language.prefix_code import encode_zigzag

MODEL_BITS = 9
"""The prior code length of each statistical model, comparable to a program's length."""
_TAIL_EXPONENT = 3
_MAX_GROWTH_BITS = 1 << 13
"""Bits past which growth is not extrapolated, so that a long forecast stays within memory."""
_TREND_NAMES = ("noise around a level", "a random walk", "a noisy line", "a noisy curve")


class Trend:
    """Each term is near the polynomial through the last ``order`` terms, or near their mean.

    With z = 0, 1, 2, … for the errors 0, −1, 1, …, P(Z ≥ z) = (s / (s + z))³, where the scale s
    follows the recent errors.
    """

    def __init__(self, order: int) -> None:
        self.name, self.order = _TREND_NAMES[order], order
        self.bits = 3 * order
        """The prior code length in excess of ``MODEL_BITS``."""
        self.count, self.total, self.center, self.scale = 0, 0, 0, 8
        self.recent: deque[int] = deque(maxlen=order)

    def compute_bits(self, value: int) -> float:
        """−log₂ P(value), in integers until the last step so that no size overflows."""
        offset = self.scale + encode_zigzag(value - self.center)
        mass = _TAIL_EXPONENT * math.log2(self.scale) + math.log2(3 * offset * (offset + 1) + 1)
        return _TAIL_EXPONENT * (math.log2(offset) + math.log2(offset + 1)) - mass

    def list_modes(self) -> Iterable[int]:
        return (self.center,)

    def update(self, value: int) -> None:
        self.count += 1
        memory = min(self.count + 1, 4 if self.order else 32)
        error = _TAIL_EXPONENT * encode_zigzag(value - self.center)
        self.scale = max((self.scale * (memory - 1) + error) // memory, 1)
        self.total += value
        self.recent.appendleft(value)
        self._update_center()

    def _update_center(self) -> None:
        known = len(self.recent)
        weighted = (-((-1) ** i) * math.comb(known, i) * x for i, x in enumerate(self.recent, 1))
        mean = (2 * self.total + self.count) // (2 * self.count)
        self.center = sum(weighted) if self.order else mean


class Growth(Trend):
    """Each term keeps about the ratio of the last two, and the errors grow with the terms."""

    def __init__(self) -> None:
        super().__init__(2)
        self.name, self.bits = "noisy growth", 10

    def _update_center(self) -> None:
        last, before = self.recent[0], self.recent[-1]
        if not before or last.bit_length() > _MAX_GROWTH_BITS:
            self.center = last
            return
        self.center = last * last // before
        if abs(last) > abs(before):
            self.scale = min(self.scale * abs(last) // abs(before), 8 * abs(self.center))


class Uniform:
    """Terms drawn uniformly from a range: 0 to m − 1, or ±m, with the prior 1 / (m·(m + 1)) on m.

    Summed over the m that hold all n terms so far, the probability of the terms is near
    1 / ((n + 1)·mⁿ⁺¹) for the smallest such m, and this is the predictor that gives that.
    """

    def __init__(self, signed: bool) -> None:
        self.name = "uniform noise of either sign" if signed else "uniform noise"
        self.signed, self.bits, self.count, self.size = signed, 0, 0, 1

    def _to_index(self, value: int) -> int:
        return encode_zigzag(value) if self.signed else value

    def compute_bits(self, value: int) -> float:
        index, power = self._to_index(value), self.count + 1
        if index < 0:
            return math.inf
        if index < self.size:
            return math.log2(self.size) + math.log2(1 + 1 / power)
        # Past the range, P(index ≥ x) = (size / x)^power / (power + 1).
        tail_bits = power * (math.log2(index) - math.log2(self.size)) + math.log2(power + 1)
        if index >> 40:
            return tail_bits + math.log2(index) - math.log2(power)
        return tail_bits - math.log2(-math.expm1(-power * math.log1p(1 / index)))

    def list_modes(self) -> Iterable[int]:
        return ()

    def update(self, value: int) -> None:
        self.count, self.size = self.count + 1, max(self.size, self._to_index(value) + 1)


def make_noise_models() -> list[Trend | Uniform]:
    return [Uniform(signed=False), Uniform(signed=True), *map(Trend, range(4)), Growth()]


def compute_code_length(model: Trend | Uniform, terms: Iterable[int]) -> float:
    """Return the sequential code length of ``terms`` in bits, updating ``model`` with each."""
    total = 0.0
    for term in terms:
        total += model.compute_bits(term)
        model.update(term)
    return total
