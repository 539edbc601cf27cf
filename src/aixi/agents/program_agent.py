"""AIXI: expectimax in the mixture of all programs within bounds."""

import math
from typing import Any, override

from gymnasium import Space

from aixi.agents.model_agent import ModelAgent
from aixi.core.discounts import Horizon
from aixi.core.explanation import Explanation
from aixi.core.spaces import Fields
from aixi.models.program_mixture.mixture import ProgramMixture
from aixi.planners.expectimax.planner import Expectimax

TARGET_ACTION_SEQUENCES = 16
MAX_DEFAULT_HORIZON = 4


class ProgramAgent(ModelAgent):
    """AIξ whose explanation adds the search progress and the programs' percept encoding."""

    model: ProgramMixture

    @override
    def explain(self) -> Explanation:
        pool, explanation = self.model.pool, super().explain()
        details = [f"Searched programs of up to {pool.bound} bits, in {pool.steps:,} steps."]
        if pool.percepts and len(pool.rows):
            details.append(f"Percept {pool.format_legend(self.observations, self.actions)}.")
        if not len(pool.rows):
            details.append("None of them explains the history, so it acts at random.")
        return Explanation.of(
            "AIXI: expectimax over programs",
            explanation.hypotheses,
            details,
            explanation.action_values,
        )


def aixi(
    observation_space: Space[Any],
    action_space: Space[Any],
    *,
    horizon: int | None = None,
    machine: str = "counter",
    bits: int = 12,
    most_bits: int = 28,
    steps: int = 5_000_000,
    patience: int = 32,
    capacity: int = 256,
    seed: int | None = None,
) -> ProgramAgent:
    """aₖ = argmax Σ … max Σ (rₖ + … + rₘ)·Σ 2^−l(q), with ξ normalised at each cycle.

    The settings are those of ``ProgramMixture``. More actions reduce the default horizon.
    """
    Fields(observation_space, finite=True)  # Raises before the search is compiled.
    action_count = Fields(action_space, "action", finite=True).count
    if horizon is None:
        depth = int(math.log(TARGET_ACTION_SEQUENCES, max(action_count, 2)) + 0.5)
        horizon = min(max(depth, 1), MAX_DEFAULT_HORIZON)
    planner = Expectimax(Horizon(horizon))
    model = ProgramMixture(
        action_count, machine=machine, bits=bits, most_bits=most_bits, steps=steps,
        patience=patience, capacity=capacity, normalize=True,
    )  # fmt: skip
    return ProgramAgent(observation_space, action_space, model, planner, seed)
