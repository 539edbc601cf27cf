"""Environments with an unbounded counter: a short program models them, no finite automaton."""

import math
from collections.abc import Iterable
from typing import override

from gymnasium import spaces

from aixi.core.errors import make_unknown_name_error
from aixi.core.world import Outcome, World

OPTIMA = frozendict({"runs": 1.0, "squares": 1.0, "balance": 0.5})


class Counter(World[int]):
    """Two actions, nothing to observe, and a reward of 1 or 0 by one of three rules.

    ``runs``: the action that pays changes after 1, 2, 3, … cycles.
    ``squares``: action 1 pays in cycles 1, 4, 9, …, and action 0 in the others.
    ``balance``: a cycle pays if both actions have then been taken equally often.
    """

    def __init__(self, rule: str = "runs") -> None:
        if rule not in OPTIMA:
            raise make_unknown_name_error("rule", str(rule), OPTIMA)
        self.rule = rule
        self.optimum = OPTIMA[rule]
        self.observation_space = spaces.Discrete(1)
        self.action_space = spaces.Discrete(2)

    @override
    def openings(self) -> Iterable[Outcome]:
        return [Outcome(1.0, 0, 0)]

    @override
    def outcomes(self, state: int, action: int) -> Iterable[Outcome]:
        count = state + (2 * action - 1 if self.rule == "balance" else 1)
        if self.rule == "balance":
            is_rewarded = count == 0
        elif self.rule == "squares":
            is_rewarded = action == (math.isqrt(count) ** 2 == count)
        else:
            finished_runs = (math.isqrt(8 * state + 1) - 1) // 2
            is_rewarded = action != finished_runs % 2
        return [Outcome(1.0, count, 0, float(is_rewarded))]

    @override
    def render(self, state: int) -> str:
        return f"count {state}"
