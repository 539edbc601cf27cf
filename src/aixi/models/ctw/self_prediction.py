"""Factored CTW of the percepts, paired with a second mixture that predicts the agent's actions."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import override

from aixi.core.model import Percept
from aixi.models.ctw.model import DEFAULT_MEMORY, FactoredCTW
from aixi.models.ctw.percept_code import PerceptCode

MAX_CONTEXT_BITS = 30
"""The policy mixture reads the lowest bits of each percept's code, at most this many."""


class SelfPredictingCTW(FactoredCTW):
    """ξ(percept | history, action), with ``policy``, the mixture ζ(action | history).

    ``policy`` is a ``FactoredCTW`` with the roles exchanged: its action is the code of the latest
    percept, and its observation is the action that follows. Each mixture may take ``memory`` MB.
    """

    def __init__(
        self, code: PerceptCode, actions: int, depth: int, memory: int = DEFAULT_MEMORY
    ) -> None:
        super().__init__(code, actions, depth, memory)
        context_count = 1 << min(code.bits, MAX_CONTEXT_BITS)
        self.policy = FactoredCTW(PerceptCode([actions], [0.0]), context_count, depth, memory)

    def compute_action_probability(self, action: int) -> float:
        """Return ζ(action | history)."""
        return self.policy.probability(self._get_policy_context(), Percept(action, 0.0))

    @contextmanager
    def assume_action(self, action: int) -> Iterator[FactoredCTW]:
        """Yield ζ conditioned on ``action`` as the next action."""
        self.policy.update(self._get_policy_context(), Percept(action, 0.0))
        try:
            yield self.policy
        finally:
            self.policy.undo()

    @override
    def update(self, action: int, percept: Percept) -> None:
        context = self._get_policy_context()
        super().update(action, percept)
        self.policy.update(context, Percept(action, 0.0))

    @override
    def undo(self) -> None:
        super().undo()
        self.policy.undo()

    @override
    def commit(self) -> None:
        super().commit()
        self.policy.commit()

    @override
    def freeze(self) -> None:
        super().freeze()
        self.policy.freeze()

    def _get_policy_context(self) -> int:
        return self._history % self.policy.actions
