"""Agents that classify each observation by a concept, and learn from the delayed reward."""

import itertools
import math
import textwrap
from abc import abstractmethod
from collections.abc import Iterable
from typing import Any, override

import numpy as np
from gymnasium import Space

from aixi.agents.base import BaseAgent
from aixi.core.arrays import Bools
from aixi.core.errors import InputError, LimitError, make_unknown_name_error, validate_integer
from aixi.core.explanation import Explanation
from aixi.core.model import Percept
from aixi.models.concept_class import REWARDS, ConceptClass, list_conjunctions
from aixi.models.formulas import (
    AND,
    OR,
    Formula,
    decode_literal,
    iterate_literal_codes,
    join_formulas,
    parse_formula,
)
from aixi.models.mixture import compute_log
from aixi.problems.concepts.confusion import Confusion

MAX_CLAUSES = 1_000_000
MAX_HYPOTHESIS_CHARACTERS = 400
FORMS = ("cnf", "dnf")


class ConceptAgent(BaseAgent):
    """Base class of concept learners. ``counts`` is the confusion matrix of its predictions."""

    def __init__(
        self, observation_space: Space[Any], action_space: Space[Any], seed: int | None = None
    ) -> None:
        super().__init__(observation_space, action_space, seed)
        if set(self.observations.sizes) != {2} or self.actions.count != 2:
            raise InputError("concept learning needs observations made of bits, and two actions")
        self.bits = len(self.observations.sizes)
        self.counts = Confusion()
        self.observation = 0

    @abstractmethod
    def _predict_label(self) -> bool: ...

    @abstractmethod
    def _learn_label(self, is_positive: bool) -> None:
        """Update on the true label of the current observation."""

    def _unpack_observation(self) -> Bools:
        return np.array(self.observations.unpack_index(self.observation), bool)

    @override
    def _start(self, observation: int) -> None:
        self.observation = observation

    @override
    def _act(self, legal: Bools) -> int:
        return int(self._predict_label()) if legal.all() else int(legal.argmax())

    @override
    def _perceive(self, action: int, percept: Percept, legal: Bools) -> None:
        if percept.reward not in REWARDS:
            raise InputError(f"the reward must be 0 or −1, got {percept.reward:g}")
        is_positive = action == (percept.reward == 0)
        if self.learning:
            self._learn_label(is_positive)
        self.counts = self.counts.add_predictions(action, is_positive)
        self._start(percept.observation)

    def _format_counts(self) -> str:
        counts = self.counts._asdict().items()
        return "So far: " + ", ".join(f"{n} {name.replace('_', ' ')}" for name, n in counts) + "."


class GeneralizingAgent(ConceptAgent):
    """Starts with every clause of at most k literals, and drops those false in a missed positive.

    The default learns conjunctions, with at most n + 1 mistakes on n bits. A k-CNF is a
    conjunction of clauses, and a k-DNF (``form="dnf"``; a disjunction if k = 1) is the negation of
    one, so both reduce to that case.

    The mistake bound is then 1 + Σᵢ₌₁ᵏ C(n, i)·(2ⁱ − 1). It holds only if the concept has that
    form; otherwise mistakes continue.
    """

    def __init__(
        self,
        observation_space: Space[Any],
        action_space: Space[Any],
        form: str = "cnf",
        k: int = 1,
        seed: int | None = None,
    ) -> None:
        super().__init__(observation_space, action_space, seed)
        if str(form).lower() not in FORMS:
            raise make_unknown_name_error("form", str(form), FORMS)
        self.negated = form.lower() == "dnf"
        sizes = range(1, validate_integer("k", k, 1, self.bits) + 1)
        if sum(math.comb(self.bits, size) << size for size in sizes) > MAX_CLAUSES:
            raise LimitError(f"k = {k} gives more than {MAX_CLAUSES:,} clauses, the limit")
        # A clause is a row of literals 2·bit + (1 if negated); a short one repeats its last.
        self.clauses = np.array(
            [
                codes + codes[-1:] * (k - size)
                for size in sizes
                for codes in iterate_literal_codes(self.bits, size)
            ]
        )
        # The first mistake drops a clause for each set of bits; each later one drops at least one.
        self.mistake_bound = len(self.clauses) + 1 - sum(math.comb(self.bits, s) for s in sizes)

    @property
    def hypothesis(self) -> Formula:
        """The current formula, without the clauses that a shorter one makes redundant."""
        kept: dict[frozenset[int], None] = {}
        for clause in map(frozenset, self.clauses.tolist()):
            parts = (itertools.combinations(clause, size) for size in range(1, len(clause)))
            if not any(frozenset(part) in kept for part in itertools.chain(*parts)):
                kept[clause] = None
        outer, inner = (OR, AND) if self.negated else (AND, OR)
        return join_formulas(
            outer,
            (
                join_formulas(inner, (decode_literal(code ^ self.negated) for code in sorted(one)))
                for one in kept
            ),
        )

    @override
    def explain(self) -> Explanation:
        details = [
            textwrap.shorten(f"Hypothesis: {self.hypothesis}", MAX_HYPOTHESIS_CHARACTERS),
            self._format_counts(),
        ]
        return Explanation.of("The generalizing agent", details=details)

    def _evaluate_clauses(self) -> Bools:
        true_literals = (self._unpack_observation()[:, None] != np.array([False, True])).ravel()
        return np.asarray(true_literals[self.clauses].any(axis=1))

    @override
    def _predict_label(self) -> bool:
        return bool(self._evaluate_clauses().all()) != self.negated

    @override
    def _learn_label(self, is_positive: bool) -> None:
        if is_positive != self.negated:
            self.clauses = self.clauses[self._evaluate_clauses()]


class HalvingAgent(ConceptAgent):
    """Predicts by majority vote of the consistent formulas: at most log₂ |H| mistakes.

    It is AIξ with a uniform prior on ``formulas``, which are by default all conjunctions.
    """

    def __init__(
        self,
        observation_space: Space[Any],
        action_space: Space[Any],
        formulas: Iterable[str | Formula] | None = None,
        seed: int | None = None,
    ) -> None:
        super().__init__(observation_space, action_space, seed)
        listed = (
            list_conjunctions(self.bits) if formulas is None else [*map(parse_formula, formulas)]
        )
        self.model = ConceptClass(listed, self.bits)
        self.mistake_bound = len(listed).bit_length() - 1

    @override
    def explain(self) -> Explanation:
        return Explanation.of("The halving agent", self.model.hypotheses(), [self._format_counts()])

    @override
    def _start(self, observation: int) -> None:
        super()._start(observation)
        self.model.start(observation)

    @override
    def _predict_label(self) -> bool:
        return bool(self.model.weights @ self.model.predict_labels() > 0.5)

    @override
    def _learn_label(self, is_positive: bool) -> None:
        self.model.observe(compute_log(self.model.predict_labels() == is_positive))
