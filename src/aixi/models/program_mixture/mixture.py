"""The universal mixture within bounds: ξ(x₁…xₖ | a₁…aₖ) = Σ 2^−l(q) over programs that fit."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from typing import override

import numpy as np

from aixi.core.arrays import Ints
from aixi.core.errors import validate_integer
from aixi.core.explanation import Hypothesis
from aixi.core.model import Model, Percept
from aixi.machines import instructions as op
from aixi.machines.enumerator import MAX_BOUND
from aixi.machines.machine import Machine, get_machine
from aixi.machines.program import MAX_ACTIONS, MAX_STEPS
from aixi.models.program_mixture.pool import ProgramPool, compute_code_length

SHOWN_PROGRAMS = 5
MAX_CAPACITY = 10_000
MAX_STEPS_PER_CYCLE = 1_000_000


@dataclass
class _Situation:
    """The programs that explain a history, and the percepts that their symbols stand for."""

    rows: Ints
    percepts: list[Percept]
    cycle: tuple[int, Percept] | None = None
    extensions: dict[int, Ints] = field(default_factory=dict)


class ProgramMixture(Model):
    """All chronological programs of up to ``bits`` that answer within ``patience`` steps a cycle.

    After each real cycle the bound widens towards ``most_bits``, for up to ``steps`` machine
    steps, if no program is left or a longer one could still lead. The shortest ``capacity``
    programs are kept. A percept that has not yet been seen is given an observation below 0 and a
    better reward than any so far. Without ``normalize``, ξ is the semimeasure itself.
    """

    def __init__(
        self,
        actions: int,
        *,
        machine: str | Machine = "counter",
        bits: int = 12,
        most_bits: int = 28,
        steps: int = 5_000_000,
        patience: int = 32,
        capacity: int = 256,
        normalize: bool = False,
    ) -> None:
        self.min_bits = validate_integer("bits", bits, maximum=MAX_BOUND)
        self.most_bits = max(
            validate_integer("most_bits", most_bits, maximum=MAX_BOUND), self.min_bits
        )
        self.steps = validate_integer("steps", steps, maximum=MAX_STEPS)
        self.normalize = normalize
        self.learning = True
        self.pool = ProgramPool(
            get_machine(machine),
            validate_integer("the number of actions", actions, maximum=MAX_ACTIONS),
            validate_integer("patience", patience, maximum=MAX_STEPS_PER_CYCLE),
            validate_integer("capacity", capacity, maximum=MAX_CAPACITY),
        )
        self._situations: list[_Situation] = []
        self._extend_search()

    @override
    def distribution(self, action: int) -> Mapping[Percept, float]:
        current, extensions = self._situations[-1], self._get_extensions(action)
        if not len(extensions):
            return {}
        normalizer_bits = compute_code_length(extensions if self.normalize else current.rows)
        masses = np.bincount(
            extensions[:, op.OUTPUT], np.exp2(normalizer_bits - extensions[:, op.BITS])
        ).tolist()
        percepts = [*current.percepts, self._make_unseen_percept(len(current.percepts))]
        return {percept: mass for percept, mass in zip(percepts, masses, strict=False) if mass}

    @override
    def probability(self, action: int, percept: Percept) -> float:
        percepts = self._situations[-1].percepts
        named = percept if percept in percepts else self._make_unseen_percept(len(percepts))
        return self.distribution(action).get(named, 0.0)

    @override
    def update(self, action: int, percept: Percept) -> None:
        percepts, extensions = self._situations[-1].percepts, self._get_extensions(action)
        if percept not in percepts:
            percepts = [*percepts, percept]
        rows = self.pool.select_shortest(
            extensions[extensions[:, op.OUTPUT] == percepts.index(percept)]
        )
        self._situations.append(_Situation(rows, percepts, (action, percept)))

    @override
    def undo(self) -> None:
        self._situations.pop()

    @override
    def start(self, observation: int) -> float:
        self.commit()
        self.pool.start_episode()
        self._extend_search()
        return 1.0

    @override
    def commit(self) -> None:
        cycles = [situation.cycle for situation in self._situations if situation.cycle]
        for action, percept in cycles:
            self.pool.record_cycle(action, percept)
        if cycles:
            self._extend_search()

    @override
    def key(self) -> Hashable:
        current = self._situations[-1]
        return current.rows[:, op.HIGHEST :].tobytes(), tuple(current.percepts)

    @override
    def freeze(self) -> None:
        self.learning = False

    @override
    def hypotheses(self) -> list[Hypothesis]:
        rows = self._situations[-1].rows
        normalizer_bits = compute_code_length(rows)
        return [
            Hypothesis(
                self.pool.format_program(row),
                2 ** (normalizer_bits - int(row[op.BITS])),
                float(row[op.BITS]),
            )
            for row in rows[:SHOWN_PROGRAMS]
        ]

    def _extend_search(self) -> None:
        if self.learning:
            self.pool.resume_search(self.steps, self.most_bits, self.min_bits)
        self._situations = [_Situation(self.pool.rows, list(self.pool.percepts))]

    def _get_extensions(self, action: int) -> Ints:
        current = self._situations[-1]
        if action not in current.extensions:
            current.extensions[action] = self.pool.extend_programs(
                current.rows, action, op.ANY, self.pool.bound, len(current.percepts)
            )
        return current.extensions[action]

    def _make_unseen_percept(self, symbol: int) -> Percept:
        rewards = [percept.reward for percept in self.pool.percepts] or [0.0]
        best, worst = max(rewards), min(rewards)
        return Percept(-2 - symbol, best + (best - worst or abs(best) or 1.0))
