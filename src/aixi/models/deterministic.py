"""A deterministic environment q, a function from the actions so far to a percept, as a model."""

from collections.abc import Callable, Mapping
from typing import override

from aixi.core.errors import ImpossiblePerceptError
from aixi.core.model import Model, Percept


class Deterministic(Model):
    """μ(x₁…xₖ | a₁…aₖ) = 1 if q gives those percepts, else 0."""

    def __init__(self, environment: Callable[[tuple[int, ...]], Percept]) -> None:
        self.environment = environment
        self.actions: list[int] = []

    @override
    def distribution(self, action: int) -> Mapping[Percept, float]:
        return {self.environment((*self.actions, action)): 1.0}

    @override
    def update(self, action: int, percept: Percept) -> None:
        if percept not in self.distribution(action):
            raise ImpossiblePerceptError(f"the environment assigns probability 0 to {percept}")
        self.actions.append(action)

    @override
    def undo(self) -> None:
        self.actions.pop()
