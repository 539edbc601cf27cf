"""Monte-Carlo evaluation of each action under a learned policy mixture, with no search."""

from dataclasses import dataclass

import numpy as np

from aixi.core.arrays import Bools, Floats
from aixi.core.discounts import Discount
from aixi.core.errors import validate_integer
from aixi.core.planner import Plan, validate_mask
from aixi.jit.decorators import kernel
from aixi.models.ctw.self_prediction import SelfPredictingCTW
from aixi.models.ctw.simulator import CTWSimulator
from aixi.planners.rho_uct import MAX_DEPTH, MAX_SIMULATIONS, STEPS_PER_CALL


@dataclass(frozen=True)
class PolicyRollouts:
    """Q(h, a) ≈ the mean return of rollouts that take a, then draw percepts from ξ, actions from ζ.

    The legal actions share the ``simulations`` equally. Both mixtures learn within a rollout.
    """

    discount: Discount
    simulations: int = 500

    def __post_init__(self) -> None:
        validate_integer("the horizon", self.discount.get_depth(), maximum=MAX_DEPTH)
        validate_integer("the number of simulations", self.simulations, maximum=MAX_SIMULATIONS)

    def plan(
        self, model: SelfPredictingCTW, legal: Bools, rng: np.random.Generator, cycle: int = 0
    ) -> Plan:
        actions = np.flatnonzero(validate_mask(legal)).tolist()
        weights = self.discount.weights(cycle)
        rollout_count = max(self.simulations // len(actions), 1)
        batch_size = max(STEPS_PER_CALL // len(weights), 1)
        values = np.full(len(legal), -np.inf)
        for action in actions:
            total = 0.0
            with model.assume_action(action) as policy:
                simulators = model.simulator(len(weights)), policy.simulator(len(weights))
                for completed in range(0, rollout_count, batch_size):
                    count = min(batch_size, rollout_count - completed)
                    total += _sum_returns(*simulators, action, weights, count, rng)
            values[action] = total / rollout_count
        return Plan(values)


@kernel
def _sum_returns(
    environment: CTWSimulator,
    policy: CTWSimulator,
    first_action: int,
    weights: Floats,
    count: int,
    rng: np.random.Generator,
) -> float:
    context_mask = np.uint64((1 << policy.action_bits) - 1)
    action_mask = np.uint64((1 << environment.action_bits) - 1)
    total = 0.0
    for _ in range(count):
        action = first_action
        for depth in range(len(weights)):
            is_last = depth == len(weights) - 1
            _key, reward, terminated = environment.step(action, is_last, rng)
            total += weights[depth] * reward
            if terminated or is_last:
                break
            policy.step(int(np.int64(environment.row[0] & context_mask)), False, rng)
            action = int(np.int64(policy.row[0] & action_mask))
        environment.rewind()
        policy.rewind()
    return total
