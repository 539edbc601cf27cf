"""An agent composed of a model and a planner."""

import copy
from typing import Any, override

import numpy as np
from gymnasium import Space

from aixi.agents.base import BaseAgent
from aixi.core.arrays import Bools, Floats
from aixi.core.errors import InputError, InputTypeError
from aixi.core.explanation import Explanation
from aixi.core.model import Model, Percept
from aixi.core.planner import Plan, Planner, select_best_action


class ModelAgent(BaseAgent):
    """An agent that takes the best action that ``planner`` finds under ``model``."""

    def __init__(
        self,
        observation_space: Space[Any],
        action_space: Space[Any],
        model: Model,
        planner: Planner,
        seed: int | None = None,
    ) -> None:
        super().__init__(observation_space, action_space, seed)
        if not isinstance(model, Model):
            raise InputTypeError(f"the model must be an instance of aixi.Model, not {model!r:.60}")
        if isinstance(planner, type) or not hasattr(planner, "plan"):
            raise InputTypeError(f"the planner must be an object with plan(), not {planner!r:.60}")
        self.model = model
        self.planner = planner

    @override
    def explain(self) -> Explanation:
        values = {}
        if self.in_episode:
            rng = copy.deepcopy(self.rng)
            values = self._labelled(self._compute_action_values(self._legal, rng))
        heading = f"{type(self.model).__name__} with {type(self.planner).__name__}"
        return Explanation.of(heading, self.model.hypotheses(), action_values=values)

    @override
    def _start(self, observation: int) -> None:
        self.model.start(observation)

    @override
    def _act(self, legal: Bools) -> int:
        return select_best_action(self._compute_action_values(legal, self.rng), self.rng)

    def _compute_action_values(self, legal: Bools, rng: np.random.Generator) -> Floats:
        """The planner's values. The mask is applied here too, in case the planner ignores it."""
        plan = self.planner.plan(self.model, legal, rng, self.cycles)
        planner_type = type(self.planner)
        if not isinstance(plan, Plan) or np.shape(plan.values) != legal.shape:
            raise InputTypeError(
                f"{planner_type.__name__}.plan must return a Plan with a value for each of the "
                f"{len(legal)} actions, not {plan!r:.60}"
            )
        values = np.where(legal, plan.values, -np.inf)
        if not values[values.argmax()] > -np.inf:  # As max(), at a third of the cost.
            raise InputError(f"{planner_type.__name__}.plan gave NaN, or −∞ for every legal action")
        return values

    @override
    def _perceive(self, action: int, percept: Percept, legal: Bools) -> None:
        self.model.update(action, percept)
        self.model.commit()
        self.model.refit(self.rng)

    @override
    def _freeze(self) -> None:
        self.model.freeze()
