"""Hutter's EX: supervised learning as a reinforcement problem."""

from collections.abc import Iterable
from typing import override

import numpy as np
from gymnasium import spaces

from aixi.core.errors import InputError, InputTypeError, validate_integer, validate_probability
from aixi.core.world import Outcome, World
from aixi.models.mixture import Family
from aixi.models.relation_class import RelationClass

MAX_ITEMS = 1024
MAX_ANSWERS = 64


class Examples(World[tuple[int, int]]):
    """An observation is an example (z, v) ∈ R or a question (z, ?); ? is the value ``answers``.

    The action y answers the latest z, and pays 1 if (z, y) ∈ R. ``relation`` lists the pairs of R;
    without it, ``relation_seed`` draws ``right`` answers for each item. ``example_rate`` is the
    fraction of observations that are examples: at 0 there is only reward to learn from.
    """

    optimum = 1.0

    def __init__(
        self,
        items: int = 6,
        answers: int = 4,
        right: int = 1,
        example_rate: float = 0.5,
        relation_seed: int = 0,
        relation: Iterable[tuple[int, int]] | None = None,
    ) -> None:
        self.items = validate_integer("the number of items", items, 1, MAX_ITEMS)
        self.answers = validate_integer("the number of answers", answers, 2, MAX_ANSWERS)
        validate_integer("the number of right answers", right, 1, answers)
        self.example_rate = validate_probability("the example rate", example_rate)
        if relation is None:
            rng = np.random.default_rng(validate_integer("the relation's seed", relation_seed, 0))
            relation = [(z, v) for z in range(items) for v in rng.permutation(answers)[:right]]
        self.right_answers = self._group_answers(relation)
        self.observation_space = spaces.MultiDiscrete([items, answers + 1])
        self.action_space = spaces.Discrete(answers)

    def _group_answers(self, relation: Iterable[tuple[int, int]]) -> list[set[int]]:
        try:
            pairs = [(item, answer) for item, answer in relation]
        except TypeError, ValueError:
            raise InputTypeError("the relation must be a list of (item, answer) pairs") from None
        grouped: list[set[int]] = [set() for _ in range(self.items)]
        for item, answer in pairs:
            validate_integer("an item of the relation", item, 0, self.items - 1)
            grouped[item].add(validate_integer("an answer", answer, 0, self.answers - 1))
        if not all(grouped):
            raise InputError(f"the relation gives item {grouped.index(set())} no answer")
        return grouped

    @override
    def openings(self) -> list[Outcome]:
        observations = []
        for item, right in enumerate(self.right_answers):
            probabilities = dict.fromkeys(sorted(right), self.example_rate / len(right))
            for value, probability in (
                probabilities | {self.answers: 1 - self.example_rate}
            ).items():
                if probability:
                    index = item * (self.answers + 1) + value
                    observations.append(Outcome(probability / self.items, (item, value), index))
        return observations

    @override
    def outcomes(self, state: tuple[int, int], action: int) -> list[Outcome]:
        reward = float(action in self.right_answers[state[0]])
        return [observation._replace(reward=reward) for observation in self.openings()]

    @override
    def render(self, state: tuple[int, int]) -> str:
        return f"({state[0]}, {'?' if state[1] == self.answers else state[1]})"

    def hypothesis_class(self) -> Family:
        sizes = set(map(len, self.right_answers))
        if len(sizes) > 1:
            raise InputError("a Bayesian agent needs every item to have as many right answers")
        return RelationClass(self.items, self.answers, sizes.pop(), self.example_rate)
