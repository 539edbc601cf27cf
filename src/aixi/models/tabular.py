"""A small environment as a table, and the belief over its states as a model."""

from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, override

import numpy as np

from aixi.core.arrays import Bools, Floats, Ints
from aixi.core.errors import ImpossiblePerceptError, InputError, InputTypeError, LimitError
from aixi.core.explanation import Hypothesis
from aixi.core.model import PROBABILITY_TOLERANCE, Model, Percept
from aixi.core.pomdp import POMDP
from aixi.core.spaces import Fields
from aixi.core.world import Outcome, World
from aixi.inference.belief import Belief, Rules, Successors, compute_successors
from aixi.jit.decorators import inline

MAX_STATES = 50_000
MAX_TRANSITIONS = 100_000
"""The limit for ``enumerate_transitions``."""
MAX_TABULATED = 2_000_000
"""The limit on the outcomes of all states and actions together."""
ENDED = 0
"""The state after a terminal percept. It is absorbing, with reward 0."""
TERMINAL = -1
"""The index of that state in a ``Transition``, where the other states count from 0."""
SHOWN_STATES = 8


@dataclass(eq=False)
class Table:
    """A ``World`` as a POMDP that indexes complete percepts, so that beliefs use rewards too."""

    pomdp: POMDP
    percepts: list[Percept]
    """The percept of each percept index."""
    openings: dict[int, tuple[float, Belief]]
    """For each initial observation, its probability and the belief that it leads to."""
    legal: Bools
    """[state, action]. A forbidden action's row repeats an allowed one, to keep the maximum."""
    labels: list[str]

    def prepend_initial_step(self) -> POMDP:
        """The POMDP begun one step earlier, in a new last state from which any action starts an
        episode and emits its initial observation.
        """
        pomdp, openings = self.pomdp, list(self.openings.values())
        states = np.concatenate([belief.states for _, belief in openings])
        probabilities = np.concatenate([weight * belief.weights for weight, belief in openings])
        percept_indices = np.repeat(np.arange(len(openings)), [len(b.states) for _, b in openings])
        row_stops = pomdp.row_starts[-1] + len(states) * np.arange(1, pomdp.action_count + 1)

        def extend_column(column: Any, row: Any) -> Any:
            return np.concatenate([column, np.tile(row, pomdp.action_count)])

        return POMDP(
            pomdp.action_count,
            max(pomdp.percept_count, len(openings)),
            np.concatenate([pomdp.row_starts, row_stops]),
            extend_column(pomdp.next_states, states),
            extend_column(pomdp.percept_indices, percept_indices),
            extend_column(pomdp.probabilities, probabilities),
            extend_column(pomdp.rewards, np.zeros(len(states))),
            np.append(np.zeros(pomdp.state_count), 1.0),
        )


class Transition(NamedTuple):
    """One outcome of a legal action. States are indices, and ``next_state`` may be ``TERMINAL``."""

    state: int
    action: int
    percept: Percept
    next_state: int
    probability: float


def _iterate_rows(
    world: World[Any],
    state_indices: dict[Any, int],
    list_actions: Callable[[Any], list[int]],
    max_transitions: int,
) -> Iterator[tuple[int, int, list[tuple[int, Outcome]]]]:
    """Search breadth first from the states in ``state_indices``, and add new states to it.

    Yields:
        A state index, an action, and its possible outcomes as (next state index, outcome).
    """
    states, transition_count = list(state_indices), 0
    for state_index, state in enumerate(states):
        for action in list_actions(state):
            row = []
            for outcome in world.outcomes(state, action):
                if not outcome.probability:
                    continue
                next_index = TERMINAL
                if not outcome.terminated:
                    next_index = state_indices.setdefault(outcome.state, len(states))
                    if next_index == len(states):
                        states.append(outcome.state)
                row.append((next_index, outcome))
                transition_count += 1
                if transition_count > max_transitions:
                    raise LimitError(
                        f"{type(world).__name__} has over {max_transitions:,} transitions, "
                        "the limit for enumerating its outcomes"
                    )
            yield state_index, action, row


def _index_states(outcomes: list[Outcome]) -> dict[Any, int]:
    states = dict.fromkeys(outcome.state for outcome in outcomes)
    return {state: index for index, state in enumerate(states)}


def enumerate_transitions(world: World[Any]) -> tuple[dict[Any, int], list[Transition]]:
    """Return the index of each reachable state, and every transition of a legal action.

    Raises:
        LimitError: There are more than ``MAX_TRANSITIONS``.
    """
    actions = list(range(Fields(world.action_space, "action", finite=True).count))

    def list_legal_actions(state: Any) -> list[int]:
        mask = world.legal(state)
        return actions if mask is None else np.flatnonzero(mask).tolist()

    state_indices = _index_states([outcome for outcome in world.openings() if outcome.probability])
    rows = _iterate_rows(world, state_indices, list_legal_actions, MAX_TRANSITIONS)
    return state_indices, [
        Transition(state, action, Percept(*outcome[2:]), next_state, outcome.probability)
        for state, action, row in rows
        for next_state, outcome in row
    ]


def tabulate(world: World[Any]) -> Table:
    """Return every reachable state of ``world`` with every outcome, as a sparse table.

    Raises:
        LimitError: There are more than ``MAX_STATES`` states or ``MAX_TABULATED`` outcomes.
        InputError: The outcomes of an action are not a probability distribution.
    """
    if not isinstance(world, World):
        raise InputTypeError(f"only a World can be tabulated, not {type(world).__name__}")
    action_count = Fields(world.action_space, "action", finite=True).count
    masks = [np.ones(action_count, bool)]

    def list_row_actions(state: Any) -> list[int]:
        mask = world.legal(state)
        masks.append(masks[ENDED] if mask is None else np.asarray(mask, bool))
        return list(np.where(masks[-1], np.arange(action_count), masks[-1].argmax()).tolist())

    starts = [outcome for outcome in world.openings() if outcome.probability]
    state_indices = _index_states([outcome for outcome in starts if not outcome.terminated])
    percept_indices: dict[tuple[int, float, bool], int] = {(0, 0.0, True): 0}
    entries, row_starts = [(ENDED, 0, 1.0)] * action_count, list(range(action_count + 1))
    # Adding 1 to each index maps TERMINAL to ENDED.
    for _, _, row in _iterate_rows(world, state_indices, list_row_actions, MAX_TABULATED):
        if len(state_indices) > MAX_STATES:
            raise LimitError(
                f"the environment has over {MAX_STATES:,} states, the limit for a table"
            )
        for next_state, outcome in row:
            percept_index = percept_indices.setdefault(outcome[2:], len(percept_indices))
            entries.append((next_state + 1, percept_index, outcome.probability))
        row_starts.append(len(entries))
    states = [None, *state_indices]
    percepts = [
        Percept(int(index), float(reward), bool(flag)) for index, reward, flag in percept_indices
    ]
    next_states, entry_percepts, probabilities = np.array(entries).T
    start_states = [ENDED if o.terminated else state_indices[o.state] + 1 for o in starts]
    start_weights = np.array([outcome.probability for outcome in starts])
    observations = np.array([outcome.observation for outcome in starts])
    pomdp = POMDP(
        action_count,
        len(percepts),
        np.array(row_starts),
        next_states,
        entry_percepts,
        probabilities,
        np.array([percept.reward for percept in percepts])[entry_percepts.astype(int)],
        np.bincount(start_states, start_weights, len(states)).astype(float),
    )
    _validate_and_normalize_rows(pomdp, states)
    openings = {}
    for observation in np.unique(observations).tolist():
        weights = start_weights * (observations == observation)
        joint = np.bincount(start_states, weights).astype(float)
        openings[observation] = (float(joint.sum()), Belief.from_dense(joint))
    label = str if "\n" in world.render(states[-1]) else world.render
    return Table(pomdp, percepts, openings, np.array(masks), ["ended", *map(label, states[1:])])


def _validate_and_normalize_rows(pomdp: POMDP, states: list[Any]) -> None:
    is_valid = (pomdp.probabilities > 0) & np.isfinite(pomdp.rewards)
    masses = np.where(is_valid, pomdp.probabilities, np.inf)
    totals = np.bincount(pomdp.compute_outcome_rows(), masses, len(pomdp.row_starts) - 1)
    for row in np.flatnonzero(np.abs(totals - 1) > PROBABILITY_TOLERANCE)[:1]:
        state, action = divmod(int(row), pomdp.action_count)
        raise InputError(
            f"the outcomes of action {action} in state {states[state]!r} must have finite rewards "
            "and probabilities that are not negative and sum to 1"
        )
    pomdp.probabilities /= np.repeat(totals, np.diff(pomdp.row_starts))


class _BeliefNode(NamedTuple):
    belief: Belief
    successor_cache: dict[int, tuple[Successors, dict[Percept, int]]]
    """For each queried action, its successors and the child index of each percept."""


class TabularModel(Model):
    """b′(s′) ∝ Σₛ b(s)·P(s′, percept | s, action) over a ``Table``. Planners run it compiled."""

    def __init__(self, table: Table) -> None:
        self.table, self.pomdp = table, table.pomdp
        self._has_masks = not table.legal.all()
        _, rewards, terminal = map(np.array, zip(*table.percepts, strict=True))
        self.rules = Rules(
            self.pomdp.arrays, self.pomdp.sizes, table.legal, terminal, rewards, table.percepts
        )
        self._undo_stack = [_BeliefNode(Belief.from_dense(self.pomdp.start), {})]

    @property
    def belief(self) -> Belief:
        return self._undo_stack[-1].belief

    @override
    def distribution(self, action: int) -> Mapping[Percept, float]:
        if self.belief.states[0] == ENDED:
            return {}
        branches, child_indices = self._get_successors(action)
        return dict(zip(child_indices, branches.probabilities.tolist(), strict=True))

    @override
    def update(self, action: int, percept: Percept) -> None:
        branches, child_indices = self._get_successors(action)
        if percept not in child_indices:
            raise ImpossiblePerceptError(
                f"the table assigns probability 0 to {percept} after action {action}"
            )
        self._undo_stack.append(_BeliefNode(branches.belief(child_indices[percept]), {}))

    @override
    def undo(self) -> None:
        del self._undo_stack[-1]

    @override
    def start(self, observation: int) -> float:
        if observation not in self.table.openings:
            raise ImpossiblePerceptError(f"no episode starts with observation {observation}")
        probability, belief = self.table.openings[observation]
        self._undo_stack = [_BeliefNode(belief, {})]
        return probability

    @override
    def commit(self) -> None:
        del self._undo_stack[:-1]

    @override
    def key(self) -> Hashable:
        return self.belief.key()

    @override
    def legal(self) -> Bools | None:
        """The actions that some possible state allows."""
        return np.asarray(self.table.legal[self.belief.states].any(0)) if self._has_masks else None

    @override
    def hypotheses(self) -> list[Hypothesis]:
        states, weights = self.belief
        indices = np.argsort(-weights, kind="stable")[:SHOWN_STATES]
        return [Hypothesis(self.table.labels[states[i]], float(weights[i])) for i in indices]

    def simulator(self, depth: int) -> TabularSimulator:
        return TabularSimulator(
            *self.pomdp.arrays,
            self.pomdp.rewards,
            self.rules.terminal,
            self.table.legal,
            *self.belief,
            np.full(1, _NOT_SAMPLED),
        )

    def _get_successors(self, action: int) -> tuple[Successors, dict[Percept, int]]:
        belief, successor_cache = self._undo_stack[-1]
        if action not in successor_cache:
            if not 0 <= action < self.pomdp.action_count:
                raise InputError(f"there is no action {action}")
            if self._has_masks and not self.table.legal[belief.states, action].any():
                raise InputError(f"the environment's mask forbids action {action} here")
            branches, percepts = compute_successors(self.pomdp, belief, action), self.table.percepts
            percept_indices = enumerate(branches.percept_indices.tolist())
            successor_cache[action] = (
                branches,
                {percepts[percept_index]: child for child, percept_index in percept_indices},
            )
        return successor_cache[action]


_NOT_SAMPLED = -1


class TabularSimulator(NamedTuple):
    """Samples one state from the belief and simulates from it, which needs no belief update."""

    row_starts: Ints
    next_states: Ints
    percept_indices: Ints
    probabilities: Floats
    rewards: Floats
    terminal: Bools
    legal: Bools
    belief_states: Ints
    belief_weights: Floats
    state: Ints

    def step(self, action: int, last: bool, rng: np.random.Generator) -> tuple[int, float, bool]:
        if self.state[0] == _NOT_SAMPLED:
            index = _sample_index(self.belief_weights, 0, len(self.belief_weights), rng)
            self.state[0] = self.belief_states[index]
        row = self.state[0] * self.legal.shape[1] + action
        outcome = _sample_index(
            self.probabilities, self.row_starts[row], self.row_starts[row + 1], rng
        )
        self.state[0], percept_index = self.next_states[outcome], self.percept_indices[outcome]
        return np.int64(percept_index), self.rewards[outcome], self.terminal[percept_index]  # type: ignore[return-value]

    def allows(self, action: int) -> bool:
        state = self.belief_states[0] if self.state[0] == _NOT_SAMPLED else self.state[0]
        return bool(self.legal[state, action])

    def rewind(self) -> None:
        self.state[0] = _NOT_SAMPLED


@inline
def _sample_index(probabilities: Floats, first: int, stop: int, rng: np.random.Generator) -> int:
    if stop - first > 1:
        threshold = rng.random()
        for index in range(first, stop - 1):
            threshold -= probabilities[index]
            if threshold < 0:
                return index
    return stop - 1
