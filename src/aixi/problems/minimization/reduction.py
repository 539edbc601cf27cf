"""FMμ and FMξ: yₖ = argmin_yₖ Σ_zₖ … min_y_T Σ_z_T (α₁z₁ + … + α_T·z_T)·ρ(y₁z₁ … y_T·z_T)."""

from dataclasses import dataclass

from aixi.agents.model_agent import ModelAgent
from aixi.core.discounts import Horizon
from aixi.core.model import Model, Percept
from aixi.environments.function_minimization import FunctionMinimization
from aixi.planners.expectimax.planner import Expectimax


def fm_mu(world: FunctionMinimization, seed: int | None = None) -> ModelAgent:
    """Exact expectimax over the calls that remain, with ρ the true prior μ."""
    return _make_agent(
        world, world.build_true_prior(), Expectimax(Horizon(len(world.alphas))), seed
    )


def fm_xi(world: FunctionMinimization, seed: int | None = None) -> ModelAgent:
    """Exact expectimax with ρ = ξ, which requires the points and values but not the class."""
    return _make_agent(
        world, world.hypothesis_class(), Expectimax(Horizon(len(world.alphas))), seed
    )


def fm_greedy(world: FunctionMinimization, seed: int | None = None) -> ModelAgent:
    """Select the point with the lowest expected next value under the true prior μ."""
    return _make_agent(
        world, world.build_true_prior(), Expectimax(Horizon(1), _LowValue(world.levels)), seed
    )


@dataclass(frozen=True)
class _LowValue:
    levels: list[float]

    def __call__(self, model: Model, action: int, percept: Percept, probability: float) -> float:
        return -self.levels[percept.observation - 1]


def _make_agent(
    world: FunctionMinimization, model: Model, planner: Expectimax, seed: int | None
) -> ModelAgent:
    return ModelAgent(world.observation_space, world.action_space, model, planner, seed)
