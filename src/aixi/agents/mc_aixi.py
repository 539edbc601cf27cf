"""MC-AIXI-CTW (Veness et al. 2011): ρUCT on factored context tree weighting."""

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, override

import numpy as np
from gymnasium import Space

from aixi.agents.model_agent import ModelAgent
from aixi.agents.percept_coding import PerceptCodingAgent, resolve_settings
from aixi.core.arrays import Bools, Floats
from aixi.core.discounts import Discount, Horizon
from aixi.core.errors import validate_integer
from aixi.core.explanation import Explanation
from aixi.models.ctw.model import DEFAULT_MEMORY, MEGABYTE, FactoredCTW
from aixi.models.ctw.percept_code import PerceptCode
from aixi.planners.rho_uct import RhoUCT


class MCAIXICTW(PerceptCodingAgent, ModelAgent):
    """An ε-greedy agent whose ``planner`` estimates Q under factored CTW."""

    heading = "MC-AIXI-CTW"
    model: FactoredCTW
    planner: Any

    def __init__(
        self,
        observation_space: Space[Any],
        action_space: Space[Any],
        model: FactoredCTW,
        planner: Any,
        epsilon: float,
        epsilon_decay: float,
        rewards_known: bool = True,
        seed: int | None = None,
    ) -> None:
        super().__init__(observation_space, action_space, model, planner, seed)
        self._initialize_learning(model, epsilon, epsilon_decay, rewards_known)

    @override
    def explain(self) -> Explanation:
        model, code = self.model, self.model.code
        growth = "; it is full, and gains no new contexts" if model.full else ""
        levels = " ".join(f"{reward:.4g}" for reward in code.rewards)
        details = [
            f"Model: {code.bits} context trees over the last {model.depth} bits, with "
            f"{model.node_count:,} nodes in {model.bytes_used / MEGABYTE:.1f} of "
            f"{model.memory:,} MB{growth}.",
            f"It has coded its percepts in {abs(model.log_probability) / math.log(2):,.1f} bits.",
            f"Rewards{', rounded' if self._max_rounding_error else ''}: {levels}.",
            f"Planner: {self.planner.simulations:,} simulations of "
            f"{self.planner.discount.get_depth(self.cycles):,} cycles.",
            f"Probability of a random action now: {self.exploration_rate:.1%}.",
        ]
        heading = f"{self.heading} after {self.cycles:,} cycles"
        return Explanation.of(heading, (), details, ModelAgent.explain(self).action_values)

    @override
    def _compute_action_values(self, legal: Bools, rng: np.random.Generator) -> Floats:
        return ModelAgent._compute_action_values(self, legal, rng)

    @override
    def _create_model(self, code: PerceptCode) -> FactoredCTW:
        return type(self.model)(code, self.model.actions, self.model.depth, self.model.memory)

    @override
    def _set_model(self, model: FactoredCTW) -> None:
        reward_range = float(model.code.rewards[0]), float(model.code.rewards[-1])
        self.model, self.planner = model, replace(self.planner, reward_range=reward_range)


def convert_horizon(horizon: int | Discount) -> Discount:
    if isinstance(horizon, Discount):
        return horizon
    return Horizon(validate_integer("the horizon", horizon))


def mc_aixi_ctw(
    observation_space: Space[Any],
    action_space: Space[Any],
    *,
    rewards: Iterable[float] | None = None,
    depth: int | None = None,
    horizon: int | Discount | None = None,
    simulations: int | None = None,
    epsilon: float = 0.99,
    epsilon_decay: float | None = None,
    exploration: float = math.sqrt(2),
    memory: int = DEFAULT_MEMORY,
    seed: int | None = None,
) -> MCAIXICTW:
    """Build MC-AIXI-CTW. A setting that is None is derived from the two spaces.

    A reward outside a given ``rewards`` raises an error. Learned levels are refitted when their
    squared rounding error has doubled, and a frozen agent reads an unseen reward as the nearest
    known one. A code bit that must be 0 is not predicted, so the real percepts' probabilities sum
    to 1. While an array of the trees grows, its old copy briefly adds to ``memory``.

    Args:
        observation_space: The environment's observation space.
        action_space: The environment's action space.
        rewards: The possible rewards; learned if None.
        depth: The context length in bits.
        horizon: The search depth in cycles, or any discount.
        simulations: The number of ρUCT simulations per decision.
        epsilon: The probability of a random action at cycle 0.
        epsilon_decay: The factor applied to that probability in each cycle.
        exploration: ρUCT's exploration constant.
        memory: The limit on the size of the trees, in megabytes.
        seed: The seed of the agent's random generator.
    """
    settings = resolve_settings(
        observation_space,
        action_space,
        depth=depth,
        horizon=horizon,
        simulations=simulations,
        epsilon_decay=epsilon_decay,
    )
    code = PerceptCode(settings.observation_sizes, [0.0] if rewards is None else rewards)
    return MCAIXICTW(
        observation_space,
        action_space,
        FactoredCTW(code, settings.action_count, settings.depth, memory),
        RhoUCT(convert_horizon(settings.horizon), settings.simulations, exploration),
        epsilon,
        settings.epsilon_decay,
        rewards_known=rewards is not None,
        seed=seed,
    )
