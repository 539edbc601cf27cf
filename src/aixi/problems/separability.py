"""Hutter's separability concepts, decided for a small environment from its tables.

A history w has the probability b·M_w·1, where M holds a matrix for each (action, percept). So a
claim about all histories is a claim about two subspaces: the span of the beliefs b·M_w, and the
span of the tests M_w·1.
"""

from functools import cached_property
from typing import Any

import numpy as np

from aixi.core.arrays import Floats
from aixi.core.errors import InputTypeError, LimitError, validate_integer
from aixi.core.model import Percept
from aixi.core.world import World
from aixi.models.tabular import enumerate_transitions
from aixi.problems.forgetting import decide_forgetfulness

MAX_STATES = 200
MAX_ENTRIES = 10_000_000
MAX_SUBSPACES = 20_000
MAX_ORDER = 8
"""The largest Markov order and episode length that are looked for by default."""
TOLERANCE = 1e-9


class Separability:
    """Separability properties of one environment, exact up to 10⁻⁹ in probability.

    ``matrices`` has shape [symbol_count, state_count + 1, state_count + 1], where a symbol is an
    (action, percept) pair.

    Raises:
        InputTypeError: ``world`` is not a ``World``.
        LimitError: It exceeds ``MAX_STATES`` or ``MAX_ENTRIES``.
    """

    def __init__(self, world: World[Any]) -> None:
        if not isinstance(world, World):
            raise InputTypeError(f"separability requires a World, got {world!r}")
        states, steps = enumerate_transitions(world)
        size = validate_integer("the number of states", len(states), maximum=MAX_STATES)
        symbols = sorted({(action, percept) for _, action, percept, _, _ in steps})
        validate_integer(
            "the size of the tables", len(symbols) * size * (size + 1), maximum=MAX_ENTRIES
        )
        self.symbols: list[tuple[int, Percept]] = symbols
        self.actions = np.array([action for action, _ in symbols])
        indices = {symbol: index for index, symbol in enumerate(symbols)}
        # One more state, with no outcomes, follows the end of an episode.
        self.matrices = np.zeros((len(symbols), size + 1, size + 1))
        for state, action, percept, next_state, probability in steps:
            self.matrices[indices[action, percept], state, next_state] += probability
        initial_beliefs: dict[int, Floats] = {}
        for outcome in world.openings():
            if outcome.probability:
                row = initial_beliefs.setdefault(outcome.observation, np.zeros(size + 1))
                row[states[outcome.state]] += outcome.probability
        self.initial_beliefs = np.array(list(initial_beliefs.values()))

    @cached_property
    def _belief_basis(self) -> Floats:
        return _compute_closure(self.initial_beliefs, self.matrices)

    @cached_property
    def _test_basis(self) -> Floats:
        return _compute_closure(
            np.ones((1, self.matrices.shape[1])), self.matrices.transpose(0, 2, 1)
        ).T

    def _have_equal_predictions(self, beliefs: Floats) -> bool:
        """Return whether all beliefs in this span give the same distribution over futures."""
        return len(_compute_basis(beliefs @ self._test_basis)) <= 1

    def deterministic(self) -> bool:
        """The actions so far decide each percept."""
        steps = (self.matrices > 0).astype(float)
        # The pairs of states that share a history.
        joint_support = self.initial_beliefs.T @ self.initial_beliefs > 0
        before = np.zeros_like(joint_support)
        while (joint_support != before).any():
            before = joint_support
            joint_support = before | (steps.transpose(0, 2, 1) @ before @ steps).any(0)
        emits = steps.sum(2)
        conflicts = (emits @ joint_support @ emits.T > 0) & (self.actions[:, None] == self.actions)
        return len(self.initial_beliefs) == 1 and not np.triu(conflicts, 1).any()

    def passive(self) -> bool:
        """An action affects nothing but its own reward, whatever the history."""
        observations = sorted(
            {(percept.observation, percept.terminated) for _, percept in self.symbols}
        )
        futures = np.zeros(
            (
                self.actions.max() + 1,
                len(observations),
                len(self._belief_basis),
                self._test_basis.shape[1],
            )
        )
        for (action, percept), matrix in zip(self.symbols, self.matrices, strict=True):
            index = observations.index((percept.observation, percept.terminated))
            futures[action, index] += self._belief_basis @ matrix @ self._test_basis
        return bool(abs(futures - futures[0]).max() < TOLERANCE)

    def markov(self, order: int) -> bool:
        """Each percept depends on the history only through its last ``order`` cycles."""
        stack = [(self._belief_basis, validate_integer("the order", order, minimum=0))]
        visited = set()
        while stack:
            span, cycles = stack.pop()
            if self._have_equal_predictions(span) or (_make_span_key(span), cycles) in visited:
                continue
            if not cycles:
                return False
            visited.add((_make_span_key(span), cycles))
            if len(visited) > MAX_SUBSPACES:
                raise LimitError(f"order {order} needs over {MAX_SUBSPACES:,} cases, the limit")
            stack += [(_compute_basis(span @ matrix), cycles - 1) for matrix in self.matrices]
        return True

    def markov_order(self, maximum: int = MAX_ORDER) -> int | None:
        """Return the minimum Markov order, or None if it exceeds ``maximum``."""
        return next((order for order in range(maximum + 1) if self.markov(order)), None)

    def factorizable(self, length: int) -> bool:
        """μ is a product of independent episodes, each ``length`` cycles long."""
        validate_integer("the length", length, maximum=1000)
        span = _compute_basis(self.initial_beliefs)
        visited: set[bytes] = set()
        # The spans follow a linear map, and the condition is quadratic in them.
        while len(visited) <= span.shape[1] ** 2:
            for _ in range(length):
                span = _compute_basis(np.concatenate(span @ self.matrices))
            if not self._have_equal_predictions(span):
                return False
            if _make_span_key(span) in visited:
                break
            visited.add(_make_span_key(span))
        return True

    def episode_length(self, maximum: int = MAX_ORDER) -> int | None:
        """Return the minimum independent episode length, or None if it exceeds ``maximum``."""
        return next((length for length in range(1, maximum + 1) if self.factorizable(length)), None)

    def forgetful(self) -> bool | None:
        """Whatever the policy, predictions cease to depend on the first cycles, almost surely.

        True and False are proved. None means that neither proof applies within the limits.
        """
        if self.markov_order() is not None:
            return True
        signatures = np.round(self._test_basis / TOLERANCE)
        equivalence_classes = np.unique(signatures, axis=0, return_inverse=True)[1].ravel()
        return decide_forgetfulness(
            self.initial_beliefs, self.matrices, self.actions, equivalence_classes
        )


def _compute_basis(rows: Floats) -> Floats:
    """Orthonormal rows that span the same space."""
    kept: Floats = rows[abs(rows).max(1, initial=0) > TOLERANCE]
    if not len(kept):
        return kept
    _, sizes, directions = np.linalg.svd(kept, full_matrices=False)
    return np.asarray(directions[sizes > TOLERANCE])


def _compute_closure(rows: Floats, matrices: Floats) -> Floats:
    """The smallest subspace that contains ``rows`` and that every matrix maps into itself."""
    basis = frontier = _compute_basis(rows)
    while len(frontier):
        images = np.concatenate(frontier @ matrices)
        for _ in range(2):  # The second pass removes the rounding error of the first.
            images = images - images @ basis.T @ basis
        frontier = _compute_basis(images)
        frontier = _compute_basis(frontier - frontier @ basis.T @ basis)
        basis = np.concatenate([basis, frontier])
    return basis


def _make_span_key(span: Floats) -> bytes:
    return bytes(np.rint(span.T @ span / TOLERANCE).astype(np.int64).data)
