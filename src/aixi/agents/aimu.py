"""AIμ: the agent that plans with the true environment model."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any, override

import numpy as np

from aixi.agents.model_agent import ModelAgent
from aixi.core.arrays import Bools, Floats
from aixi.core.discounts import Discount, Geometric, Horizon
from aixi.core.errors import InputError, InputTypeError, LimitError, validate_integer
from aixi.core.explanation import Explanation
from aixi.core.model import Model
from aixi.core.spaces import Fields
from aixi.core.world import World, get_named_spaces
from aixi.models.tabular import TabularModel, tabulate
from aixi.models.world_model import WorldModel
from aixi.planners.expectimax.planner import Expectimax
from aixi.planners.point_based.solver import solve
from aixi.planners.value_iteration.belief_mdp import BeliefMDP

EXACT_DISCOUNT = 1 - 1e-6
MAX_EPISODE_RETURN_RATIO = 1000
"""A value of more than this many of the largest rewards is shown as a reward per cycle."""
SEARCH_DISCOUNT = 0.99
"""Point-based search slows as the discount nears 1."""
SEARCH_OPERATIONS = 2 * 10**9
SEARCH_DEPTHS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64)
MAX_SEARCH_BRANCHES = 5000


@dataclass(frozen=True)
class DiscountedHorizon(Horizon):
    """γᵢ = gammaⁱ for the next ``cycles`` rewards, and 0 after them."""

    gamma: float

    @override
    def weights(self, cycle: int = 0) -> Floats:
        return np.asarray(self.gamma ** np.arange(self.cycles))


class AIMu(ModelAgent):
    """A ``ModelAgent`` over a true model. ``method`` says how it plans, and how exact that is."""

    def __init__(
        self, world: World[Any], model: Model, planner: Any, method: str, seed: int | None
    ) -> None:
        super().__init__(*get_named_spaces(world), model, planner, seed)
        self.method = method

    @override
    def explain(self) -> Explanation:
        explanation = super().explain()
        heading = "AIμ, which has the true model. Its hypotheses are the hidden states."
        details, values = [self.method], explanation.action_values
        if values and isinstance(self.planner, BeliefMDP):
            # At a discount so near 1, the values themselves are about a million rewards each.
            best = max(values.values())
            values = {action: value - best for action, value in values.items()}
            details.append(self._describe_value(best))
            details.append("Values are counted from that of the best action.")
        return Explanation.of(heading, explanation.hypotheses, details, values)

    def _describe_value(self, value: float) -> str:
        assert isinstance(self.model, TabularModel)
        rules = self.model.rules
        max_return = MAX_EPISODE_RETURN_RATIO * abs(rules.rewards).max()
        # Percept 0 is internal to the table: it follows termination.
        if rules.terminal[1:].any() and abs(value) <= max_return:
            return f"It expects {value:.4g} in the rest of the episode."
        return f"It expects {value * (1 - EXACT_DISCOUNT):.4g} a cycle in the long run."

    @override
    def _compute_action_values(self, legal: Bools, rng: np.random.Generator) -> Floats:
        # Apply the true model's mask even if the caller passes none.
        model_mask = self.model.legal()
        if model_mask is not None and (legal & model_mask).any():
            legal = legal & model_mask
        return super()._compute_action_values(legal, rng)


def aimu(
    world: World[Any],
    seed: int | None = None,
    horizon: int | None = None,
    discount: float | Discount | None = None,
    operations: int = SEARCH_OPERATIONS,
) -> AIMu:
    """Build AIμ for ``world``.

    With ``horizon`` or ``discount`` it uses expectimax. Otherwise it uses the first feasible of
    policy iteration on the belief MDP, point-based search and depth-limited expectimax.

    Args:
        world: The true environment.
        seed: The seed for tie-breaking.
        horizon: The search depth in cycles.
        discount: A geometric discount factor, or a ``Discount`` if ``horizon`` is None.
        operations: The operation budget of the point-based search.

    Raises:
        LimitError: If the outcomes of ``world`` cannot be enumerated.
    """
    if not isinstance(world, World):
        raise InputTypeError(
            f"aimu takes a World, such as env.unwrapped.world, not {type(world).__name__}; "
            "for a Model of your own, use ModelAgent"
        )
    validate_integer("operations", operations)
    try:
        world_model = WorldModel(world)
        world_model.distribution(int(_get_legal_mask(world_model, world).argmax()))
    except LimitError as error:
        raise LimitError(f"AIμ needs every outcome listed, but {error}") from None
    weights = None if horizon is None and discount is None else _build_discount(horizon, discount)
    try:
        model: Model = TabularModel(tabulate(world))
    except LimitError:
        model = world_model
    if weights is not None:
        return AIMu(world, model, Expectimax(weights), f"Exact expectimax under {weights}.", seed)
    if not isinstance(model, TabularModel):
        planner = _build_deepest_planner(model, _get_legal_mask(model, world))
        method = f"Too many states to solve; exact expectimax under {planner.discount}."
        return AIMu(world, model, planner, method, seed)
    table = model.table
    with suppress(LimitError):
        initial_beliefs = [belief for _, belief in table.openings.values()]
        belief_mdp = BeliefMDP(table.pomdp, initial_beliefs, EXACT_DISCOUNT)
        count = len(belief_mdp.action_values)
        method = f"Optimal at discount {EXACT_DISCOUNT}, over all {count:,} reachable beliefs."
        return AIMu(world, model, belief_mdp, method, seed)
    solution = solve(
        table.prepend_initial_step(), SEARCH_DISCOUNT, seconds=None, operations=operations
    )
    method = (
        f"Point-based search at discount {SEARCH_DISCOUNT}: its policy has a value of at least "
        f"{solution.lower / SEARCH_DISCOUNT:.5g}, and none above "
        f"{solution.upper / SEARCH_DISCOUNT:.5g}."
    )
    return AIMu(world, model, solution, method, seed)


def _get_legal_mask(model: Model, world: World[Any]) -> Bools:
    mask = model.legal()
    return (
        np.ones(Fields(world.action_space, "action", finite=True).count, bool)
        if mask is None
        else mask
    )


def _build_discount(horizon: int | None, discount: float | Discount | None) -> Discount:
    if isinstance(discount, Discount):
        if horizon is not None:
            raise InputError(f"{discount} sets its own horizon; do not give another")
        return discount
    if horizon is not None and (discount is None or discount == 1):
        return Horizon(horizon)
    assert discount is not None
    geometric = Geometric(discount)
    return geometric if horizon is None else DiscountedHorizon(horizon, geometric.gamma)


def _build_deepest_planner(model: Model, legal: Bools) -> Expectimax:
    """Find the maximum depth within the limit. Discounting prevents indefinite procrastination."""
    deepest = DiscountedHorizon(1, SEARCH_DISCOUNT)
    with suppress(LimitError):
        for depth in SEARCH_DEPTHS:
            weights = DiscountedHorizon(depth, SEARCH_DISCOUNT)
            Expectimax(weights, max_branches=MAX_SEARCH_BRANCHES).plan(model, legal)
            deepest = weights
    return Expectimax(deepest)
