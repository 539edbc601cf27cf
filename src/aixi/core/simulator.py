"""The generative interface through which a Monte-Carlo planner samples trajectories."""

from typing import Protocol

import numpy as np

from aixi.core.errors import InputError
from aixi.core.model import NOTHING_FOLLOWS, PROBABILITY_TOLERANCE, Model, Percept
from aixi.jit.dispatch import compiled_protocol


@compiled_protocol
class Simulator(Protocol):
    """Samples trajectories from ρ(percepts | history, actions). It begins at the real history."""

    def step(self, action: int, last: bool, rng: np.random.Generator) -> tuple[int, float, bool]:
        """Sample a percept and advance. Returns its key, its reward and whether it terminates.

        The key is an integer in [0, 2⁶³) that is unique among the percepts that can follow.
        If ``last``, only the reward is used, and ``rewind`` comes next.
        """
        ...

    def allows(self, action: int) -> bool:
        """Whether the action is legal after the steps so far. At least one must be."""
        ...

    def rewind(self) -> None:
        """Return to the real history."""
        ...


class ModelSimulator:
    """Any ``Model`` as a simulator, through ``sample``, ``update`` and ``undo``."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self._mask = model.legal()
        self._path: list[int] = []
        self._keys: dict[tuple[int, int, Percept], int] = {}
        self._mass: dict[tuple[int, int], float] = {}
        model_type = type(model)
        # The inherited ``sample`` checks its own distribution.
        self._should_check_mass = model_type.sample is not Model.sample and (
            model_type.probability is not Model.probability
            or model_type.distribution is not Model.distribution
        )

    def step(self, action: int, last: bool, rng: np.random.Generator) -> tuple[int, float, bool]:
        action = int(action)
        percept = Percept(*self.model.sample(action, rng))
        if not np.isfinite(percept.reward):
            raise InputError(f"{type(self.model).__name__} gave the reward {percept.reward}")
        key = self._assign_key(action, percept)
        if last or percept.terminated:
            return key, percept.reward, percept.terminated
        self.model.update(action, percept)
        self._path.append(key)
        self._mask = self.model.legal()
        return key, percept.reward, self._mask is not None and not np.any(self._mask)

    def allows(self, action: int) -> bool:
        return self._mask is None or bool(self._mask[action])

    def rewind(self) -> None:
        while self._path:
            self._path.pop()
            self.model.undo()

    def _assign_key(self, action: int, percept: Percept) -> int:
        """Index each simulated history, and check the total mass of its distinct percepts."""
        branch = (self._path[-1] if self._path else -1, action)
        key_count = len(self._keys)
        key = self._keys.setdefault((*branch, percept), key_count)
        if key == key_count and self._should_check_mass and percept != NOTHING_FOLLOWS:
            probability = self.model.probability(action, percept)
            mass = self._mass[branch] = self._mass.get(branch, 0.0) + probability
            if probability < 0 or not mass <= 1 + PROBABILITY_TOLERANCE:
                raise InputError(
                    f"the probabilities that {type(self.model).__name__} gives after action "
                    f"{action} must be non-negative and sum to at most 1; those drawn sum to "
                    f"{mass:.6g}"
                )
        return key
