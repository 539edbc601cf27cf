"""Hutter's two classes in which no learner can do well at once."""

from collections.abc import Sequence
from typing import override

import numpy as np
from gymnasium import spaces

from aixi.core.arrays import Floats
from aixi.core.errors import InputTypeError, validate_integer
from aixi.core.model import Percept
from aixi.core.world import Outcome, World
from aixi.models.markov import MarkovFamily
from aixi.models.mixture import Family, Mixture
from aixi.models.world_model import WorldModel

MAX_ACTIONS = 1024


class HeavenHell(World[str]):
    """The first action opens one of two doors. The door ``heaven`` pays 1 for ever, the other 0."""

    optimum = 1.0

    def __init__(self, heaven: int = 1) -> None:
        self.heaven = validate_integer("the door to heaven", heaven, 0, 1)
        self.observation_space, self.action_space = spaces.Discrete(1), spaces.Discrete(2)

    @override
    def openings(self) -> list[Outcome]:
        return [Outcome(1.0, "at the doors", 0)]

    @override
    def outcomes(self, state: str, action: int) -> list[Outcome]:
        if state == "at the doors":
            state = "heaven" if action == self.heaven else "hell"
        return [Outcome(1.0, state, 0, float(state == "heaven"))]

    def hypothesis_class(self) -> Family:
        return Mixture({f"heaven is door {door}": WorldModel(HeavenHell(door)) for door in (0, 1)})


class Needle(World[int]):
    """Of ``actions`` actions only ``needle`` pays 1; by default it is two thirds of the way along.

    With ``hint``, each observation reveals the next bit of the needle, lowest first and round
    again: it is twice the bit's index plus the bit, plus 1.
    """

    optimum = 1.0

    def __init__(self, actions: int = 16, needle: int | None = None, hint: bool = False) -> None:
        self.actions = validate_integer("the number of actions", actions, 2, MAX_ACTIONS)
        given = 2 * actions // 3 if needle is None else needle
        self.needle = validate_integer("the needle", given, 0, actions - 1)
        if hint not in (True, False):
            raise InputTypeError(f"hint must be true or false, not {hint!r}")
        self.hint_bits = (self.actions - 1).bit_length() if hint else 0
        self.observation_space = spaces.Discrete(1 + 2 * self.hint_bits)
        self.action_space = spaces.Discrete(self.actions)

    @override
    def openings(self) -> list[Outcome]:
        return [Outcome(1.0, 0, 0)]

    @override
    def outcomes(self, state: int, action: int) -> list[Outcome]:
        reward = float(action == self.needle)
        if not self.hint_bits:
            return [Outcome(1.0, 0, 0, reward)]
        observation = 1 + 2 * state + (self.needle >> state & 1)
        return [Outcome(1.0, (state + 1) % self.hint_bits, observation, reward)]

    @override
    def render(self, state: int) -> str:
        return f"Action {self.needle} of {self.actions} pays"

    def hypothesis_class(self) -> Family:
        return Needles(self.actions, self.hint_bits)


class Needles(MarkovFamily):
    """Each action is the needle with the same prior weight, so K(μ) = log₂ of their number."""

    def __init__(self, actions: int, hint_bits: int) -> None:
        super().__init__([f"action {action} pays" for action in range(actions)])
        self.needles, self.hint_bits = np.arange(actions), hint_bits

    @override
    def likelihoods(self, action: int) -> tuple[Sequence[Percept], Floats]:
        observations, kinds = [0], (self.needles == action).astype(np.intp)
        if self.hint_bits:
            bit_index = (self.state + 1) // 2 % self.hint_bits
            observations = [1 + 2 * bit_index, 2 + 2 * bit_index]
            kinds = kinds + 2 * (self.needles >> bit_index & 1)
        percepts = [
            Percept(observation, reward) for observation in observations for reward in (0.0, 1.0)
        ]
        return percepts, np.eye(len(percepts))[kinds]
