"""Whether a small environment is forgetful, from the supports of its beliefs.

Take two histories of equal length, and extend both by what really follows the first. Once the
second belief also allows the true state, their predictions merge (Blackwell and Dubins 1962). So
the environment is forgetful if no policy avoids that forever, and not if some policy can make
the predictions differ again and again. Sets of states are the bits of an integer.
"""

from collections.abc import Callable, Iterable
from functools import cache, reduce
from itertools import permutations
from operator import or_

import numpy as np

from aixi.core.arrays import Floats, Ints

MAX_PAIRS = 20_000
type Pair = tuple[int, int]
type Game = dict[Pair, list[list[Pair]]]
"""For each position and each action, the possible successor positions."""


def _list_states(states: int) -> list[int]:
    return [state for state in range(states.bit_length()) if states >> state & 1]


def _compute_support(row: Floats) -> int:
    return sum(1 << state for state in np.flatnonzero(row).tolist())


class _Supports:
    def __init__(self, matrices: Floats, actions: Ints, equivalence_classes: Ints) -> None:
        self.targets = [[_compute_support(row) for row in matrix] for matrix in matrices]
        self.symbols = [np.flatnonzero(actions == a).tolist() for a in np.unique(actions)]
        self.emissions = matrices.sum(2)
        self.equivalent_states = [
            _compute_support(equivalence_classes == label) for label in equivalence_classes
        ]
        self.advance_support = cache(self._advance_support)

    def _advance_support(self, states: int, symbol: int) -> int:
        return reduce(or_, (self.targets[symbol][state] for state in _list_states(states)), 0)

    def find_reachable_pairs(self, initial_beliefs: Floats) -> tuple[list[Pair], bool]:
        """The pairs of supports that histories of one length reach, and whether that is all."""
        pairs: dict[Pair, None] = {}
        level, levels = frozenset(map(_compute_support, initial_beliefs)), set()
        while level not in levels:
            levels.add(level)
            if max(len(pairs), len(levels), len(level) ** 2) > MAX_PAIRS:
                return list(pairs), False
            pairs |= dict.fromkeys(permutations(sorted(level), 2))
            symbols = range(len(self.targets))
            level = frozenset(
                self.advance_support(states, x) for states in level for x in symbols
            ) - {0}
        return list(pairs), True

    def list_moves(self, pair: Pair) -> list[list[Pair]]:
        successors = [
            [(self.advance_support(pair[0], x), self.advance_support(pair[1], x)) for x in xs]
            for xs in self.symbols
        ]
        return [[(actual, other) for actual, other in pairs if actual] for pairs in successors]

    def list_state_moves(self, pair: Pair) -> list[list[Pair]]:
        return [_split_by_state(pairs) for pairs in self.list_moves(pair)]

    def excludes_true_state(self, pair: Pair) -> bool:
        """Whether the second support is nonempty, but lacks a state class of the first."""
        return bool(pair[1]) and any(
            not self.equivalent_states[s] & pair[1] for s in _list_states(pair[0])
        )

    def must_disagree(self, pair: Pair) -> bool:
        """Whether beliefs on these supports must disagree about the next percept."""
        first, second = (self.emissions[:, _list_states(states)] for states in pair)
        gaps = np.maximum(first.min(1) - second.max(1), second.min(1) - first.max(1))
        return bool(gaps.max() > 1e-9)


def _split_by_state(pairs: Iterable[Pair]) -> list[Pair]:
    return [(1 << state, other) for actual, other in pairs for state in _list_states(actual)]


def _build_game(
    starts: list[Pair], moves: Callable[[Pair], list[list[Pair]]], allowed: Callable[[Pair], bool]
) -> tuple[Game, bool]:
    """The allowed positions that are reachable, and whether they fit in ``MAX_PAIRS``."""
    game: Game = {}
    stack = starts[::-1]
    while stack:
        pair = stack.pop()
        if pair not in game and allowed(pair):
            if len(game) == MAX_PAIRS:
                return game, False
            game[pair] = moves(pair)
            stack += [*outcomes for outcomes in game[pair]]
    return game, True


def _can_force(game: Game, pair: Pair, goal: set[Pair]) -> bool:
    return any(outcomes and goal.issuperset(outcomes) for outcomes in game[pair])


def _solve_buchi_game(game: Game, marked: set[Pair]) -> set[Pair]:
    """The positions from which some policy visits ``marked`` forever, for all random outcomes."""
    winning = set(game)
    while True:
        reached = {pair for pair in marked & winning if _can_force(game, pair, winning)}
        while more := {pair for pair in winning - reached if _can_force(game, pair, reached)}:
            reached |= more
        if reached == winning:
            return winning
        winning = reached


def decide_forgetfulness(
    initial_beliefs: Floats, matrices: Floats, actions: Ints, equivalence_classes: Ints
) -> bool | None:
    """Decide forgetfulness by solving Büchi games on pairs of supports.

    Args:
        initial_beliefs: Shape [initial_observation_count, state_count].
        matrices: Shape [symbol_count, state_count, state_count].
        actions: The action of each symbol, shape [symbol_count].
        equivalence_classes: Equal for states with the same future, shape [state_count].

    Returns:
        True or False if proved, otherwise None.
    """
    supports = _Supports(matrices, actions, equivalence_classes)
    pairs, has_all_pairs = supports.find_reachable_pairs(initial_beliefs)
    game, _ = _build_game(pairs, supports.list_moves, supports.excludes_true_state)
    if _solve_buchi_game(game, set(filter(supports.must_disagree, game))):
        return False
    game, is_complete = _build_game(
        _split_by_state(pairs), supports.list_state_moves, supports.excludes_true_state
    )
    return (
        True if has_all_pairs and is_complete and not _solve_buchi_game(game, set(game)) else None
    )
