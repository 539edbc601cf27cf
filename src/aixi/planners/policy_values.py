"""The value of a given policy under any model."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from numbers import Integral
from typing import override

import numpy as np

from aixi.core.discounts import Discount
from aixi.core.errors import InputError, validate_integer
from aixi.core.model import PROBABILITY_TOLERANCE, Model, Percept, get_validated_distribution
from aixi.core.spaces import MAX_ACTIONS
from aixi.planners.expectimax.planner import Expectimax

type Cycles = tuple[tuple[int, Percept], ...]
type Policy = Callable[[Cycles], int | Sequence[float]]
"""From the (action, percept) pairs so far to an action, or to a probability for each action."""


def policy_value(
    model: Model, policy: Policy, discount: Discount, *, memory: int | None = None, cycle: int = 0
) -> float:
    """Return the exact value of ``policy`` under ``model``.

    Compute V^π = Σ π(a | h)·ρ(x | h, a)·[γₖ·r + V^π(hax)] exactly.

    Args:
        model: The environment model ρ, at the history to evaluate from.
        policy: The policy π.
        discount: The discount weights γₖ.
        memory: If given, ``policy`` receives only this many of the latest cycles, so histories
            share nodes and long horizons are cheap.
        cycle: The current cycle, which selects the discount weights.
    """
    if memory is not None:
        validate_integer("the memory", memory, minimum=0)
    policy_model = _PolicyModel(model, policy, memory)
    return Expectimax(discount).plan(policy_model, np.ones(1, bool), cycle=cycle).value


class _PolicyModel(Model):
    """A model and a policy as one model without choices. Its observations carry the action."""

    def __init__(self, model: Model, policy: Policy, memory: int | None) -> None:
        self.model, self.policy, self.memory = model, policy, memory
        self.visible_histories: list[Cycles] = [()]

    def _get_action_probabilities(self) -> dict[int, float]:
        choice = self.policy(self.visible_histories[-1])
        if isinstance(choice, Integral):
            return {validate_integer("the policy's action", choice, 0, MAX_ACTIONS - 1): 1.0}
        weights = np.asarray(choice, float)
        if (
            weights.ndim != 1
            or (weights < 0).any()
            or not abs(weights.sum() - 1) < PROBABILITY_TOLERANCE
        ):
            raise InputError(f"a policy must give an action or a distribution, not {choice!r}")
        return {
            action: probability
            for action, probability in enumerate(weights.tolist())
            if probability
        }

    @override
    def distribution(self, action: int) -> Mapping[Percept, float]:
        return {
            percept._replace(
                observation=percept.observation * MAX_ACTIONS + policy_action
            ): probability * p
            for policy_action, probability in self._get_action_probabilities().items()
            for percept, p in get_validated_distribution(self.model, policy_action).items()
        }

    @override
    def update(self, action: int, percept: Percept) -> None:
        observation, policy_action = divmod(percept.observation, MAX_ACTIONS)
        inner_percept = percept._replace(observation=observation)
        visible_history = (*self.visible_histories[-1], (policy_action, inner_percept))
        self.model.update(policy_action, inner_percept)
        is_full = len(visible_history) - 1 == self.memory
        self.visible_histories.append(visible_history[1:] if is_full else visible_history)

    @override
    def undo(self) -> None:
        self.model.undo()
        self.visible_histories.pop()

    @override
    def key(self) -> Hashable | None:
        key = self.model.key()
        return None if key is None or self.memory is None else (key, self.visible_histories[-1])
