"""Exact expectations, under a true model μ, of what a learner ξ does along the way."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import override

import numpy as np

from aixi.core.discounts import Horizon
from aixi.core.model import Model, Percept
from aixi.planners.expectimax.planner import Expectimax

type Measure = Callable[[Model, Model], tuple[int, float]]
"""From (μ, ξ) in their current states to the next action, and the quantity to add up."""


def expected_totals(
    truth: Model, learner: Model, measure: Measure, cycles: Sequence[int]
) -> list[float]:
    """E_μ Σₖ₌₁ⁿ quantityₖ for each n in ``cycles``, summed over every history."""
    plan = Expectimax(Horizon(max(cycles))).plan(
        _JointModel(truth, learner, measure), np.ones(1, bool)
    )
    return [float(plan.tree.truncate_horizon(n).values[0]) for n in cycles]


def compute_expected_reward(model: Model, action: int) -> float:
    return sum(percept.reward * p for percept, p in model.distribution(action).items())


class _JointModel(Model):
    """μ and ξ as one model without choices, whose reward is the quantity."""

    def __init__(self, truth: Model, learner: Model, measure: Measure) -> None:
        self.truth, self.learner, self.measure = truth, learner, measure
        self.action_percepts: list[tuple[int, Percept]] = []

    @override
    def distribution(self, action: int) -> Mapping[Percept, float]:
        chosen_action, quantity = self.measure(self.truth, self.learner)
        distribution = {}
        for percept, probability in self.truth.distribution(chosen_action).items():
            if (chosen_action, percept) not in self.action_percepts:
                self.action_percepts.append((chosen_action, percept))
            distribution[
                Percept(self.action_percepts.index((chosen_action, percept)), quantity)
            ] = probability
        return distribution

    @override
    def update(self, action: int, percept: Percept) -> None:
        self.learner.update(*self.action_percepts[percept.observation])
        self.truth.update(*self.action_percepts[percept.observation])

    @override
    def undo(self) -> None:
        self.truth.undo()
        self.learner.undo()

    @override
    def key(self) -> Hashable:
        return self.truth.key(), self.learner.key()
