"""Self-AIXI (Catt et al. 2023) with context tree weighting for both of its mixtures.

It follows a published restatement of the definition, not the full paper. The mixture of actions
reads at most 30 bits of each percept.
"""

from collections.abc import Iterable
from typing import Any, override

from gymnasium import Space

from aixi.agents.mc_aixi import MCAIXICTW, convert_horizon
from aixi.agents.percept_coding import resolve_settings
from aixi.agents.policy_rollouts import PolicyRollouts
from aixi.core.discounts import Discount
from aixi.models.ctw.model import DEFAULT_MEMORY, FactoredCTW
from aixi.models.ctw.percept_code import PerceptCode
from aixi.models.ctw.self_prediction import SelfPredictingCTW


class SelfAIXI(MCAIXICTW):
    """a = argmaxₐ Q(h, a) under the environment mixture ξ and the mixture ζ of its own policy."""

    heading = "Self-AIXI"

    @override
    def _set_model(self, model: FactoredCTW) -> None:
        self.model = model  # Unlike ρUCT, the rollouts need no reward range.


def self_aixi(
    observation_space: Space[Any],
    action_space: Space[Any],
    *,
    rewards: Iterable[float] | None = None,
    depth: int | None = None,
    horizon: int | Discount | None = None,
    simulations: int | None = None,
    epsilon: float = 0.99,
    epsilon_decay: float | None = None,
    memory: int = DEFAULT_MEMORY,
    seed: int | None = None,
) -> SelfAIXI:
    """Build Self-AIXI. The settings and their defaults are those of ``mc_aixi_ctw``."""
    overrides = {"depth": depth, "horizon": horizon, "simulations": simulations}
    settings = resolve_settings(
        observation_space, action_space, epsilon_decay=epsilon_decay, **overrides
    )
    code = PerceptCode(settings.observation_sizes, [0.0] if rewards is None else rewards)
    model = SelfPredictingCTW(code, settings.action_count, settings.depth, memory)
    planner = PolicyRollouts(convert_horizon(settings.horizon), settings.simulations)
    exploration = epsilon, settings.epsilon_decay
    return SelfAIXI(
        observation_space, action_space, model, planner, *exploration, rewards is not None, seed
    )
