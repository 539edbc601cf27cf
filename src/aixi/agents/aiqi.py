"""AIQI (Kim and Lee 2026): Monte-Carlo control with context tree weighting of returns.

It follows the paper's abstract and the implementation in infotheory, not the full paper.
"""

from collections.abc import Iterable
from typing import Any, override

import numpy as np
from gymnasium import Space

from aixi.agents.percept_coding import PerceptCodingAgent, resolve_settings
from aixi.core.arrays import Bools, Floats
from aixi.core.errors import validate_integer, validate_probability
from aixi.core.explanation import Explanation
from aixi.models.ctw.model import DEFAULT_MEMORY
from aixi.models.ctw.percept_code import PerceptCode
from aixi.models.ctw.returns import ReturnModel

MAX_HORIZON = 256


class AIQI(PerceptCodingAgent):
    """a = argmaxₐ Σ z·ψ(z | h, a), where z is the discretised return. It predicts no percept."""

    model: ReturnModel

    def __init__(
        self,
        observation_space: Space[Any],
        action_space: Space[Any],
        model: ReturnModel,
        epsilon: float,
        epsilon_decay: float,
        min_epsilon: float,
        rewards_known: bool = True,
        seed: int | None = None,
    ) -> None:
        super().__init__(observation_space, action_space, seed)
        self.min_epsilon = validate_probability("min_epsilon", min_epsilon)
        self._initialize_learning(model, epsilon, epsilon_decay, rewards_known)

    @property
    @override
    def exploration_rate(self) -> float:
        return max(super().exploration_rate, self.min_epsilon) if self.learning else 0.0

    @override
    def explain(self) -> Explanation:
        predictors = self.model.predictors
        details = [
            f"Model: {len(predictors)}-cycle returns in {predictors[0].level_count:,} levels, from "
            f"the last {predictors[0].depth} bits, with "
            f"{sum(predictor.node_count for predictor in predictors):,} nodes.",
            f"Probability of a random action: {self.exploration_rate:.1%}.",
        ]
        values = self._compute_action_values(self._legal & self.in_episode, self.rng)
        heading = f"AIQI after {self.cycles:,} cycles"
        return Explanation.of(heading, (), details, self._labelled(values))

    @override
    def _compute_action_values(self, legal: Bools, rng: np.random.Generator) -> Floats:
        values = np.full(len(legal), -np.inf)
        for action in np.flatnonzero(legal).tolist():
            values[action] = self.model.compute_action_value(action)
        return values

    @override
    def _create_model(self, code: PerceptCode) -> ReturnModel:
        weights, old = self.model.weights, self.model.predictors[0]
        return ReturnModel(code, old.actions, weights, old.level_count, old.depth, old.memory)


def aiqi(
    observation_space: Space[Any],
    action_space: Space[Any],
    *,
    rewards: Iterable[float] | None = None,
    depth: int | None = None,
    horizon: int = 4,
    discount: float = 0.99,
    return_levels: int = 32,
    epsilon: float = 0.99,
    epsilon_decay: float | None = None,
    min_epsilon: float = 0.01,
    memory: int = DEFAULT_MEMORY,
    seed: int | None = None,
) -> AIQI:
    """Build AIQI. The settings that are not listed here are those of ``mc_aixi_ctw``.

    Args:
        horizon: H, the number of rewards in a return, and the period of the augmentation.
        discount: The factor γ between the weights of consecutive rewards in a return.
        return_levels: M, the number of equal intervals into which returns are discretised.
        min_epsilon: τ, the lower bound on the probability of a random action.
    """
    settings = resolve_settings(
        observation_space, action_space, depth=depth, epsilon_decay=epsilon_decay
    )
    horizon = validate_integer("the horizon", horizon, maximum=MAX_HORIZON)
    model = ReturnModel(
        PerceptCode(settings.observation_sizes, [0.0] if rewards is None else rewards),
        settings.action_count,
        validate_probability("the discount", discount) ** np.arange(horizon),
        return_levels,
        settings.depth,
        max(validate_integer("the memory in megabytes", memory) // horizon, 1),
    )
    exploration = epsilon, settings.epsilon_decay, min_epsilon
    return AIQI(observation_space, action_space, model, *exploration, rewards is not None, seed)
