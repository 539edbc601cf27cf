"""Percepts as strings of bits, and rewards as a small set of levels."""

import heapq
import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import product

import numpy as np

from aixi.core.arrays import Bools, Floats
from aixi.core.errors import InputError, InputTypeError, validate_finite_float, validate_integer
from aixi.core.model import Percept

MAX_PERCEPT_BITS = 1024
MAX_EXACT_REWARDS = 32
QUANTIZED_LEVEL_COUNT = 16


class PerceptCode:
    """Termination (if it can happen), the reward's rank, then each field of the observation.

    Each is a binary number, and the code's highest bit is the first to be predicted.

    >>> code = PerceptCode([3, 2], rewards=[-1, 0, 1])
    >>> f"{code.encode_percept(Percept(observation=5, reward=0)):0{code.bits}b}"
    '01101'
    """

    def __init__(
        self, sizes: Sequence[int], rewards: Iterable[float], terminates: bool = False
    ) -> None:
        if not isinstance(rewards, Iterable):
            raise InputTypeError(f"rewards must list the possible rewards, not {rewards!r}")
        self.rewards = np.array(sorted({validate_finite_float("each reward", r) for r in rewards}))
        if not len(self.rewards):
            raise InputError("rewards must list at least one possible reward")
        self.terminates = terminates
        self.observation_sizes = tuple(sizes)
        self.sizes = (1 + terminates, len(self.rewards), *sizes)
        self.widths = tuple((size - 1).bit_length() for size in self.sizes)
        self.bits = validate_integer(
            "the length of a percept in bits", sum(self.widths), 0, MAX_PERCEPT_BITS
        )
        self.observation_bits = sum(self.widths[2:])
        self._ranks = {reward: rank for rank, reward in enumerate(self.rewards.tolist())}

    def can_encode(self, percept: Percept) -> bool:
        return (
            0 <= percept.observation < math.prod(self.observation_sizes)
            and percept.reward in self._ranks
            and (self.terminates or not percept.terminated)
        )

    def encode_percept(self, percept: Percept) -> int:
        outcome = percept.terminated << self.widths[1] | self._ranks[percept.reward]
        return outcome << self.observation_bits | self.encode_observation(percept.observation)

    def encode_observation(self, observation: int) -> int:
        if len(self.observation_sizes) == 1:
            return observation
        code = shift = 0
        for size, width in zip(self.sizes[:1:-1], self.widths[:1:-1], strict=True):
            observation, field = divmod(observation, size)
            code |= field << shift
            shift += width
        return code

    def decode_percept(self, code: int) -> Percept:
        observation, shift = 0, self.observation_bits
        for size, width in zip(self.sizes[2:], self.widths[2:], strict=True):
            shift -= width
            observation = observation * size + (code >> shift) % (1 << width)
        terminated, rank = divmod(
            code % (1 << self.bits) >> self.observation_bits, 1 << self.widths[1]
        )
        return Percept(observation, float(self.rewards[rank]), bool(terminated))

    def iterate_percepts(self) -> Iterator[Percept]:
        observations = range(math.prod(self.observation_sizes))
        terminated_values = (False, True)[: self.sizes[0]]
        return map(Percept._make, product(observations, self._ranks, terminated_values))

    def round_percept(self, percept: Percept) -> Percept:
        """Return the nearest percept that can be encoded."""
        reward = percept.reward
        if reward not in self._ranks:
            reward = float(self.rewards[np.abs(self.rewards - reward).argmin()])
        return Percept(percept.observation, reward, percept.terminated and self.terminates)

    def build_layout(self) -> Bools:
        """Return flags [bits, 2]: the position starts a field; the bit of the field's maximum."""
        flags = [
            (bit_index == width - 1, (size - 1) >> bit_index & 1)
            for size, width in zip(self.sizes[::-1], self.widths[::-1], strict=True)
            for bit_index in range(width)
        ]
        return np.array(flags, bool).reshape(-1, 2)


def quantize_rewards(rewards: Floats) -> tuple[Floats, float]:
    """Return quantisation levels for ``rewards`` and the total squared quantisation error.

    Up to ``MAX_EXACT_REWARDS`` distinct rewards are kept exactly. Otherwise the group with the
    largest squared error is split at its mean until there are ``QUANTIZED_LEVEL_COUNT`` groups, so
    an outlier gets its own level.
    """
    distinct = np.unique(rewards)
    if len(distinct) <= MAX_EXACT_REWARDS:
        return distinct, 0.0
    scale = float(np.abs(distinct).max())  # Squares of the rewards themselves could overflow.
    ordered = np.sort(rewards) / scale

    def make_group(start: int, end: int) -> tuple[float, int, int]:
        return -float(ordered[start:end].var()) * (end - start), start, end

    groups = [make_group(0, len(ordered))]
    while len(groups) < QUANTIZED_LEVEL_COUNT and groups[0][0] < 0:
        _, start, end = heapq.heappop(groups)
        cut = start + int(np.searchsorted(ordered[start:end], ordered[start:end].mean()))
        cut = min(max(cut, start + 1), end - 1)
        heapq.heappush(groups, make_group(start, cut))
        heapq.heappush(groups, make_group(cut, end))
    levels = np.unique([ordered[start:end].mean() for _, start, end in groups])
    return levels * scale, -sum(error for error, _, _ in groups) * scale * scale
