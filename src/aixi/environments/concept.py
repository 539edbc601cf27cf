"""Concept learning: say whether each observation is in a hidden concept."""

import math
from collections import Counter
from typing import override

import numpy as np
from gymnasium import spaces

from aixi.core.errors import LimitError, validate_integer
from aixi.core.world import Outcome, World
from aixi.models.concept_class import ConceptClass, list_conjunctions
from aixi.models.formulas import AND, OR, Formula, parse_formula
from aixi.models.mixture import Family

MAX_BITS = 1024
MAX_LISTED_BITS = 12
MAX_CLASS_BITS = 6


class Concept(World[int]):
    """The state is the observation oₖ, of uniform bits. The guess aₖ is judged a cycle late:

    rₖ₊₁ = 0 if aₖ = c(oₖ), and −1 otherwise. ``bits`` is 4, or more if the formula needs it.

    ``formula`` combines ``p1``, ``p2``, … with ``and``, ``or``, ``xor`` and ``not`` (or ``& | ^
    ~``, or ``∧ ∨ ⊕ ¬``) and parentheses.
    """

    optimum = 0.0

    def __init__(self, formula: str | Formula = "p1 & ~p3", bits: int | None = None) -> None:
        self.formula = parse_formula(formula)
        width = max(self.formula.width, 4) if bits is None else bits
        self.bits = validate_integer(
            "the number of bits", width, max(self.formula.width, 1), MAX_BITS
        )
        self.observation_space = spaces.MultiBinary(self.bits)
        self.action_space = spaces.Discrete(2)

    def get_reward(self, state: int, action: int) -> float:
        bits = np.array([digit == "1" for digit in self.render(state)])
        return 0.0 if action == self.formula.holds(bits) else -1.0

    @override
    def openings(self) -> list[Outcome]:
        if self.bits > MAX_LISTED_BITS:
            raise LimitError(f"observations are listed only up to {MAX_LISTED_BITS} bits")
        return [Outcome(0.5**self.bits, index, index) for index in range(2**self.bits)]

    @override
    def outcomes(self, state: int, action: int) -> list[Outcome]:
        reward = self.get_reward(state, action)
        return [initial._replace(reward=reward) for initial in self.openings()]

    @override
    def draw_opening(self, rng: np.random.Generator) -> Outcome:
        index = int.from_bytes(rng.bytes(-(-self.bits // 8))) % 2**self.bits
        return Outcome(0.5**self.bits, index, index)

    @override
    def draw_outcome(self, state: int, action: int, rng: np.random.Generator) -> Outcome:
        return self.draw_opening(rng)._replace(reward=self.get_reward(state, action))

    @override
    def render(self, state: int) -> str:
        return f"{state:0{self.bits}b}"

    def hypothesis_class(self) -> Family:
        """Conjunctions and disjunctions, each length half as likely as the last; or any table."""
        validate_integer(
            "the number of bits for a Bayesian agent", self.bits, maximum=MAX_CLASS_BITS
        )
        formulas = list_conjunctions(self.bits)
        formulas += [
            Formula(OR, formula.operands) for formula in formulas if _count_literals(formula) > 1
        ]
        length_counts = Counter(map(_count_literals, formulas))
        prior = [
            math.ldexp(1 / length_counts[_count_literals(formula)], -_count_literals(formula))
            for formula in formulas
        ]
        return ConceptClass(formulas, self.bits, [*prior, 0.1], or_any_table=True)


def _count_literals(formula: Formula) -> int:
    return len(formula.operands) if formula.operator in (AND, OR) else 1
