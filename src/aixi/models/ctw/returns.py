"""Context tree weighting of discretised returns, with periodic augmentation."""

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from aixi.core.arrays import Floats, Ints
from aixi.core.errors import validate_integer
from aixi.core.model import Percept
from aixi.jit.decorators import kernel
from aixi.models.ctw.bit_rows import Row, pack_row
from aixi.models.ctw.model import FactoredCTW
from aixi.models.ctw.percept_code import PerceptCode
from aixi.models.ctw.trees import NODE, PREDICT, Trees, visit_trees

MAX_LEVEL_COUNT = 4096


class ReturnPredictor(FactoredCTW):
    """ψ(level | history, action). A level is coded as an observation; other bits are context."""

    @property
    def level_count(self) -> int:
        return self.code.sizes[-1]

    def extend_context(self, bits: int, width: int) -> None:
        """Append ``width`` bits to the history without predicting them."""
        self._history = (self._history << width | bits) & ((1 << self._trees.end) - 1)

    def compute_mean_level(self, action: int) -> float:
        """Return Σ level·ψ(level | history, action)."""
        row = pack_row(self._append_cycle(action, 0), self._words)
        capacity = self._trees.end + 4
        buffers = np.empty(capacity, np.int64), np.empty(capacity, NODE)
        masses = np.empty(1 << self.code.bits)
        return _compute_mean_level(self._trees, row, masses, self._sizes, *buffers)


@kernel
def _compute_mean_level(
    trees: Trees, row: Row, masses: Floats, sizes: Ints, touched: Ints, journal: np.ndarray
) -> float:
    """Split the mass of each prefix of a level's code between its two extensions, in ``masses``."""
    context_word, masses[0], mean = row[0], 1.0, 0.0
    for position in range(len(trees.layout) - 1, -1, -1):
        for level in range(0, len(masses), 2 << position):
            row[0] = context_word | np.uint64(level)
            log_zero, _ = visit_trees(trees, row, PREDICT, sizes, touched, journal, position)
            one_mass = -masses[level] * math.expm1(log_zero)
            masses[level], masses[level + (1 << position)] = masses[level] - one_mass, one_mass
            mean += one_mass * (1 << position)
    return mean


class _Cycle(NamedTuple):
    action: int
    percept: Percept
    bits: int
    """The code of the percept, followed by that of the next episode's start if there is one."""
    width: int


class ReturnModel:
    """Predicts the return Σₖ weights[k]·rₜ₊ₖ of each action, rounded down to one of M levels.

    A return is known H = len(weights) cycles late. Predictor n therefore sees the history with a
    return inserted after the action of every cycle t ≡ n (mod H), and predicts for those cycles:
    all the earlier returns in its context are known by then. Termination ends a return.
    """

    def __init__(
        self,
        code: PerceptCode,
        action_count: int,
        weights: Floats,
        level_count: int,
        depth: int,
        memory: int,
    ) -> None:
        """``memory`` is the limit for each predictor, in megabytes."""
        validate_integer("the number of return levels", level_count, 2, MAX_LEVEL_COUNT)
        level_code = PerceptCode([level_count], [0.0])
        self.code, self.weights, self.phase = code, weights, 0
        self.predictors = [
            ReturnPredictor(level_code, action_count, depth, memory) for _ in weights
        ]
        self._window: deque[_Cycle] = deque(maxlen=len(weights))

    def compute_action_value(self, action: int) -> float:
        """Return the mean of the predicted return, with each level at its midpoint."""
        minimum, level_width = self._get_quantization()
        return minimum + level_width * (
            self.predictors[self.phase].compute_mean_level(action) + 0.5
        )

    def start(self, observation: int) -> None:
        bits, width = self.code.encode_observation(observation), self.code.bits
        self.predictors[self.phase].extend_context(bits, width)
        if self._window:
            last = self._window.pop()
            self._window.append(
                last._replace(bits=last.bits << width | bits, width=last.width + width)
            )

    def update(self, action: int, percept: Percept) -> None:
        """Append a cycle, and bring the next cycle's predictor up to date."""
        bits = int(self.code.encode_percept(percept))
        self._window.append(_Cycle(action, percept, bits, self.code.bits))
        self.phase = (self.phase + 1) % len(self.weights)
        predictor = self.predictors[self.phase]
        for index, cycle in enumerate(self._window):
            if index == 0 and len(self._window) == len(self.weights):
                predictor.update(cycle.action, Percept(self._compute_oldest_level(), 0.0))
            else:
                predictor.extend_context(cycle.action, (predictor.actions - 1).bit_length())
            predictor.extend_context(cycle.bits, cycle.width)

    def commit(self) -> None:
        self.predictors[self.phase].commit()

    def freeze(self) -> None:
        for predictor in self.predictors:
            predictor.freeze()

    def _get_quantization(self) -> tuple[float, float]:
        """Return the lowest possible return and the width of a level."""
        rewards = self.code.rewards.tolist() + [0.0] * self.code.terminates
        total_weight = float(self.weights.sum())
        span = (max(rewards) - min(rewards)) * total_weight
        return min(rewards) * total_weight, span / self.predictors[0].level_count

    def _compute_oldest_level(self) -> int:
        total = 0.0
        for weight, cycle in zip(self.weights.tolist(), self._window, strict=True):
            total += weight * cycle.percept.reward
            if cycle.percept.terminated:
                break
        minimum, level_width = self._get_quantization()
        level = int((total - minimum) / level_width) if level_width else 0
        return min(level, self.predictors[0].level_count - 1)
