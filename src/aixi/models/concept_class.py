"""A Bayes mixture over formulas, with reward 0 for a correct label and −1 otherwise."""

from collections.abc import Hashable, Sequence
from typing import override

import numpy as np

from aixi.core.arrays import Floats
from aixi.core.errors import InputError, LimitError, validate_integer
from aixi.core.model import Percept
from aixi.models.formulas import (
    AND,
    OR,
    Formula,
    decode_literal,
    iterate_literal_codes,
    join_formulas,
    list_observations,
)
from aixi.models.mixture import Family, Prior, compute_log

MAX_TRUTH_TABLE = 10**8
"""Formulas times observations."""
MAX_CONJUNCTION_BITS = 10
REWARDS = (-1.0, 0.0)


def list_conjunctions(bits: int) -> list[Formula]:
    """The 3ⁿ + 1 conjunctions that differ as concepts, shortest first."""
    validate_integer(
        "the number of bits for listing conjunctions", bits, maximum=MAX_CONJUNCTION_BITS
    )
    sets = (codes for size in range(bits + 1) for codes in iterate_literal_codes(bits, size))
    return [Formula(OR), *(join_formulas(AND, map(decode_literal, codes)) for codes in sets)]


class ConceptClass(Family):
    """Observations are uniform, and one formula says which are in the concept.

    ``or_any_table`` adds a last hypothesis that is consistent with every concept: a uniform
    prior over all truth tables, which predicts only the labels already observed.
    """

    def __init__(
        self,
        formulas: Sequence[Formula],
        bits: int,
        prior: Prior = None,
        or_any_table: bool = False,
    ) -> None:
        if len(formulas) << bits > MAX_TRUTH_TABLE:
            raise LimitError(
                f"the formulas' truth tables exceed {MAX_TRUTH_TABLE:,} entries, the limit"
            )
        super().__init__([*map(str, formulas), *["any truth table"] * or_any_table], prior)
        observations = list_observations(bits)
        for formula in formulas:
            if formula.width > bits:
                raise InputError(f"{formula} needs more than the observation's {bits} bits")
        self.truth = np.array([formula.holds(observations) for formula in formulas])
        self.or_any_table = or_any_table
        self.observation = 0
        self.known_labels = np.full(len(observations), 0.5)
        self._state_stack: list[tuple[int, float]] = []

    def predict_labels(self) -> Floats:
        """Each hypothesis's probability that the current observation is in the concept."""
        return np.append(
            self.truth[:, self.observation],
            [self.known_labels[self.observation]] * self.or_any_table,
        )

    def _compute_reward_probabilities(self, action: int) -> Floats:
        correct = self.predict_labels() if action else 1 - self.predict_labels()
        return np.stack([1 - correct, correct], axis=1) / len(self.known_labels)

    @override
    def likelihoods(self, action: int) -> tuple[Sequence[Percept], Floats]:
        percepts = [
            Percept(index, reward) for index in range(len(self.known_labels)) for reward in REWARDS
        ]
        return percepts, np.tile(self._compute_reward_probabilities(action), len(self.known_labels))

    @override
    def log_likelihoods(self, action: int, percept: Percept) -> Floats:
        is_valid = 0 <= percept.observation < len(self.known_labels) and not percept.terminated
        matches = (np.array(REWARDS) == percept.reward) & is_valid
        return compute_log(self._compute_reward_probabilities(action) @ matches)

    @override
    def start(self, observation: int) -> float:
        self.observation = observation
        return 1 / len(self.known_labels)

    @override
    def advance(self, action: int, percept: Percept) -> None:
        self._state_stack.append((self.observation, float(self.known_labels[self.observation])))
        if self.learning:
            self.known_labels[self.observation] = action == (percept.reward == 0)
        self.observation = percept.observation

    @override
    def retreat(self) -> None:
        self.observation, previous_label = self._state_stack.pop()
        self.known_labels[self.observation] = previous_label

    @override
    def commit(self) -> None:
        super().commit()
        self._state_stack.clear()

    @override
    def situation(self) -> Hashable:
        return self.observation, self.known_labels.tobytes()
