"""Point-based solving: sound bounds on a POMDP's value, and a policy that earns the lower."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from aixi.core.arrays import Bools, Floats
from aixi.core.errors import (
    InputError,
    InputTypeError,
    LimitError,
    validate_finite_float,
    validate_integer,
)
from aixi.core.planner import Plan
from aixi.core.pomdp import POMDP
from aixi.inference.belief import BeliefModel, compute_successors
from aixi.planners.point_based.alpha_vectors import AlphaVectors
from aixi.planners.point_based.hsvi import BeliefSearch
from aixi.planners.point_based.partition import MIN_PARTITIONED_STATES

MAX_HORIZON = 10_000
MAX_STAGE_VALUES = 20_000_000
"""The limit on horizon × states × actions."""
TRIAL_GAP_FRACTION = 0.5
"""The fraction of the root's gap that a trial targets."""
MIN_PRECISION = 1e-9


@dataclass(frozen=True)
class Solution:
    """lower ≤ V*(start) ≤ upper, up to floating-point rounding. The policy earns ``lower`` or more.

    ``policy[k]`` holds the vectors for k steps to go; without a horizon there is one set.
    """

    lower: float
    upper: float
    stopped: str
    """``converged``, ``interrupted``, or what ran out: ``time``, ``operations`` or ``memory``."""
    discount: float
    policy: list[AlphaVectors]

    def action(self, belief: Floats, steps_left: int = -1) -> int:
        """The policy's action, given the probability of each state."""
        vectors = self.policy[min(steps_left, len(self.policy) - 1)]
        return int(vectors.actions[np.argmax(belief @ vectors.columns)])

    def plan(self, model: BeliefModel, legal: Bools, rng: object = None, cycle: int = 0) -> Plan:
        """Q(b, a) = R(b, a) + γ·Σ P(x | b, a)·max_α α·b′: a ``Planner`` over the vectors."""
        belief, children = model.belief, compute_successors(model.pomdp, model.belief)
        next_vectors = self.policy[max(len(self.policy) - 2, 0)]
        values = next_vectors.evaluate_children(children, np.array(legal))
        rewards = belief.weights @ model.pomdp.expected_rewards[belief.states]
        next_values = np.add.reduceat(children.probabilities * values, children.first_child[:-1])
        return Plan(rewards + (self.discount or math.ulp(0)) * next_values)  # 0·∞ would be NaN.


def solve(
    pomdp: POMDP,
    discount: float,
    horizon: int | None = None,
    *,
    seconds: float | None = 10.0,
    operations: int | None = None,
    precision: float = 1e-4,
    watcher: Callable[[float, float], None] | None = None,
    interrupted: Callable[[], bool] | None = None,
) -> Solution:
    """Bound the optimal value by heuristic search value iteration (Smith and Simmons 2004).

    Args:
        pomdp: The model, with its start distribution.
        discount: The discount factor in [0, 1]; 1 requires a ``horizon``.
        horizon: The number of steps, or None for an infinite horizon.
        seconds: The time budget, or None for no limit.
        operations: The operation budget. With ``seconds=None`` the result is deterministic.
        precision: The relative gap between the bounds at which to stop.
        watcher: Called with the lower and upper bound after each trial.
        interrupted: The search returns its current bounds once this returns True.

    Raises:
        InputError: If an argument is out of range.
        LimitError: If horizon × states × actions exceeds ``MAX_STAGE_VALUES``.
    """
    if not isinstance(pomdp, POMDP):
        raise InputTypeError(
            f"solve takes a POMDP, such as read_pomdp(path).pomdp, not {type(pomdp).__name__}"
        )
    if not 0 <= validate_finite_float("the discount", discount) <= 1:
        raise InputError(f"the discount must lie between 0 and 1, not {discount}")
    if horizon is None and discount == 1:
        raise InputError("with discount 1 the value needs a horizon: give one (--horizon H)")
    if horizon is not None:
        horizon = validate_integer("the horizon", horizon, maximum=MAX_HORIZON)
        size = horizon * pomdp.expected_rewards.size
        if size > MAX_STAGE_VALUES:
            raise LimitError(
                f"horizon × states × actions is {size:,}; the limit is {MAX_STAGE_VALUES:,}"
            )
    for name, number in (("the time in seconds", seconds), ("the precision", precision)):
        if number is not None and validate_finite_float(name, number) < 0:
            raise InputError(f"{name} must not be negative, not {number}")
    max_operations = (
        math.inf if operations is None else validate_integer("operations", operations, 0)
    )
    _load_kernels(pomdp.state_count)
    max_seconds = math.inf if seconds is None else seconds
    search = BeliefSearch(pomdp, float(discount), horizon, max_seconds, max_operations, interrupted)
    while True:
        root = search.root
        magnitude = min(abs(root.lower), abs(root.upper))
        min_gap = MIN_PRECISION * max(magnitude, search.min_reward_magnitude)
        target_gap = max(precision * magnitude, min_gap)
        stopped = "converged" if root.upper - root.lower <= target_gap else search.get_stop_reason()
        if stopped:
            policy = search.extract_policy()
            lower = float(np.einsum("s,sv->v", pomdp.start, policy[-1].columns).max())
            return Solution(lower, max(root.upper, lower), stopped, search.discount, policy)
        search.run_trial(TRIAL_GAP_FRACTION * (root.upper - root.lower))
        search.sweep_if_due()
        if watcher:
            watcher(root.lower, root.upper)


def _load_kernels(state_count: int) -> None:
    """Solve a trivial POMDP, so that compiling does not count against ``seconds``."""
    size = MIN_PARTITIONED_STATES if state_count >= MIN_PARTITIONED_STATES else 1
    zeros, ones = np.zeros(size, int), np.ones(size)
    pomdp = POMDP(1, 1, np.arange(size + 1), zeros, zeros, ones, ones, ones / size)
    BeliefSearch(pomdp, 0.5, 2).run_trial(1.0)
