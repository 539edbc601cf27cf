"""The functional form: whole policies p against deterministic environments q."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from aixi.core.arrays import Floats
from aixi.core.errors import ImpossiblePerceptError, InputError, LimitError, validate_integer
from aixi.core.model import Percept
from aixi.planners.policy_values import Cycles

type Environment = Callable[[tuple[int, ...]], Percept]
"""q: from the actions so far to the latest percept."""
MAX_POLICIES = 200_000
MAX_HISTORIES = 20_000
MAX_HORIZON = 100


def interaction(policy: Callable[[Cycles], int], environment: Environment, cycles: int) -> Cycles:
    """ω(p, q): the one history that a policy and an environment produce together."""
    history: Cycles = ()
    actions: tuple[int, ...] = ()
    while len(history) < cycles and not (history and history[-1][1].terminated):
        actions += (policy(history),)
        history += ((actions[-1], environment(actions)),)
    return history


def total_reward(
    policy: Callable[[Cycles], int], environment: Environment, last: int, first: int = 1
) -> float:
    """V(p, q) = r_first + … + r_last, with cycles counted from 1."""
    history = interaction(policy, environment, validate_integer("the last cycle", last))
    return sum(x.reward for _, x in history[validate_integer("the first cycle", first) - 1 :])


class BestPolicy(NamedTuple):
    policy: dict[Cycles, int]
    """The action after each history that the policy can reach."""
    values: Floats
    """For each next action, the value of the best policy that takes it."""
    policies_tried: int


def best_policy(
    environments: Mapping[Environment, float],
    actions: int,
    horizon: int,
    history: Sequence[tuple[int, Percept]] = (),
) -> BestPolicy:
    """argmaxₚ Σ_q μ(q)·V(p, q) / 𝒩 over the next ``horizon`` cycles, by trying every policy.

    The sum runs over the environments that agree with ``history``, and 𝒩 is their weight.

    Args:
        environments: The positive weight μ(q) of each deterministic environment.
        actions: The number of actions.
        horizon: The number of cycles to plan.
        history: The (action, percept) pairs so far.

    Raises:
        ImpossiblePerceptError: If no environment is consistent with ``history``.
        LimitError: If the search exceeds ``MAX_POLICIES`` or ``MAX_HISTORIES``.
    """
    validate_integer("the number of actions", actions)
    validate_integer("the horizon", horizon, maximum=MAX_HORIZON)
    if not all(0 < weight < math.inf for weight in environments.values()):
        raise InputError("each environment needs a positive, finite weight")
    past = tuple(history)
    replay = {past[:cycle]: action for cycle, (action, _) in enumerate(past)}
    prefix = tuple(action for action, _ in past)
    consistent = {
        q: weight
        for q, weight in environments.items()
        if all(q(prefix[: cycle + 1]) == percept for cycle, (_, percept) in enumerate(past))
    }
    if not consistent:
        raise ImpossiblePerceptError("every environment assigns probability 0 to the history")
    policies = _PolicyEnumerator(actions, len(past) + horizon)
    policy_count = policies.count_policies(past, list(consistent))
    values, best, best_value = np.full(actions, -np.inf), {}, -math.inf
    for policy in policies.iterate_policies(past):
        select_action = (replay | policy).__getitem__
        value = sum(
            weight * total_reward(select_action, q, len(past) + horizon, len(past) + 1)
            for q, weight in consistent.items()
        ) / sum(consistent.values())
        values[policy[past]] = max(values[policy[past]], value)
        if value > best_value:
            best, best_value = policy, value
    return BestPolicy(best, values, policy_count)


class _PolicyEnumerator:
    """Every assignment of actions to the histories that the environments can generate."""

    def __init__(self, actions: int, last: int) -> None:
        self.actions, self.last = actions, last
        self.successors: dict[tuple[Cycles, int], list[Cycles]] = {}

    def count_policies(self, history: Cycles, environments: list[Environment]) -> int:
        total = 0
        for action in range(self.actions):
            prefix = (*(earlier for earlier, _ in history), action)
            groups: dict[Cycles, list[Environment]] = {}
            for q in environments:
                if len(prefix) < self.last and not (percept := q(prefix)).terminated:
                    groups.setdefault((*history, (action, percept)), []).append(q)
            self.successors[history, action] = list(groups)
            total += math.prod(self.count_policies(*group) for group in groups.items())
            if total > MAX_POLICIES or len(self.successors) > MAX_HISTORIES:
                raise LimitError(
                    f"there are over {MAX_POLICIES:,} policies or {MAX_HISTORIES:,} histories to "
                    "try: shorten the horizon, or use Expectimax, which gives the same values"
                )
        return total

    def iterate_policies(self, history: Cycles) -> Iterator[dict[Cycles, int]]:
        for action in range(self.actions):
            for parts in product(*map(self.iterate_policies, self.successors[history, action])):
                yield {history: action} | {h: a for part in parts for h, a in part.items()}
