"""A Bayes mixture over every relation, and over the link between examples and reward."""

import itertools
import math
from collections.abc import Hashable, Sequence
from typing import override

import numpy as np

from aixi.core.arrays import Bools, Floats
from aixi.core.errors import LimitError
from aixi.core.model import Percept
from aixi.models.mixture import Family, compute_log

MAX_TABLE = 2_000_000
"""Hypotheses times items times the sets of answers that one item could have."""


class RelationClass(Family):
    """Each item has a set of ``right`` rewarded answers, all sets equally likely.

    The class does not assume that the value shown in an example is one of them. The hypotheses are
    that the shown value plus s is, for each s, and that shown values are noise. Each is itself a
    uniform mixture over all relations, which factorises: ``is_consistent[hypothesis, item, set]``.
    An observation is item·(answers + 1) + value, and the value ``answers`` is the question mark.
    """

    def __init__(self, items: int, answers: int, right: int, example_rate: float) -> None:
        if (answers + 1) * max(items, answers) * math.comb(answers, right) > MAX_TABLE:
            raise LimitError(f"the relations need a table of over {MAX_TABLE:,} cells, the limit")
        shifts = [f"the shown value plus {shift} pays" for shift in range(1, answers)]
        super().__init__(["the shown value pays", *shifts, "shown values mean nothing"])
        combinations = itertools.combinations(range(answers), right)
        self.answer_sets = np.array(
            [np.isin(np.arange(answers), combination) for combination in combinations]
        )
        shifted = [np.roll(self.answer_sets, -shift, axis=1) / right for shift in range(answers)]
        examples = example_rate * np.array([*shifted, np.full(self.answer_sets.shape, 1 / answers)])
        # emissions[hypothesis, set, value] = P(item, value | the item has that answer set).
        questions = np.full((*examples.shape[:2], 1), 1 - example_rate)
        self.emissions = np.concatenate([examples, questions], axis=2) / items
        self.is_consistent = np.ones((answers + 1, items, len(self.answer_sets)), bool)
        self.item, self.value = 0, answers if example_rate < 1 else 0
        self._state_stack: list[tuple[int, int, Bools]] = []

    def _compute_consistent_sets(self) -> Bools:
        """Return ``is_consistent`` given the current example, even if learning is off."""
        is_consistent = self.is_consistent.copy()
        is_consistent[:, self.item] &= self.emissions[:, :, self.value] > 0
        return is_consistent

    @override
    def likelihoods(self, action: int) -> tuple[Sequence[Percept], Floats]:
        beliefs = _normalize_rows(self._compute_consistent_sets().astype(float))
        predictions, tables = beliefs @ self.emissions, []
        for is_rewarded in (False, True):
            # The reward is evidence about the next observation if the item repeats.
            joint = beliefs[:, self.item] * (self.answer_sets[:, action] == is_rewarded)
            table = predictions * joint.sum(axis=1)[:, None, None]
            table[:, self.item] = np.einsum("hs,hsv->hv", joint, self.emissions)
            tables.append(table.reshape(len(table), -1))
        count = tables[0].shape[1]
        percepts = [Percept(index, reward) for reward in (0.0, 1.0) for index in range(count)]
        return percepts, np.hstack(tables)

    @override
    def start(self, observation: int) -> float:
        item, value = divmod(observation, self.emissions.shape[2])
        beliefs = _normalize_rows(self.is_consistent[:, item].astype(float))
        probability = self.observe(compute_log((beliefs * self.emissions[:, :, value]).sum(axis=1)))
        self.item, self.value = item, value
        return probability

    @override
    def advance(self, action: int, percept: Percept) -> None:
        self._state_stack.append((self.item, self.value, self.is_consistent))
        if self.learning:
            self.is_consistent = self._compute_consistent_sets()
            self.is_consistent[:, self.item] &= self.answer_sets[:, action] == percept.reward
        self.item, self.value = divmod(percept.observation, self.emissions.shape[2])

    @override
    def retreat(self) -> None:
        self.item, self.value, self.is_consistent = self._state_stack.pop()

    @override
    def commit(self) -> None:
        super().commit()
        self._state_stack.clear()

    @override
    def situation(self) -> Hashable:
        return self.item, self.value, self.is_consistent[self.log_weights > -np.inf].tobytes()


def _normalize_rows(weights: Floats) -> Floats:
    return np.asarray(weights / np.maximum(weights.sum(axis=-1, keepdims=True), 1))
