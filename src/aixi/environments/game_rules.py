"""The rules of two-player zero-sum games of alternating moves, and their minimax values."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping, Sequence
from itertools import accumulate
from typing import Any, override

from gymnasium import Space, spaces

from aixi.core.errors import InputError, InputTypeError, LimitError, validate_integer

AGENT, OPPONENT = 0, 1
MAX_POSITIONS = 500_000


class Game[Position: Hashable](ABC):
    """The base class for two-player games with hashable positions and alternating moves."""

    observation_space: Space[Any]
    move_count: int
    """Moves are numbered from 0 up to this."""
    start: Position

    @abstractmethod
    def moves(self, position: Position, player: int) -> Mapping[int, Position]:
        """Each legal move of ``player``, with the position that it leads to."""

    @abstractmethod
    def outcome(self, position: Position, player: int) -> float | None:
        """The agent's payoff if the game is over with ``player`` to move, else None."""

    def observation(self, position: Position) -> Any:
        """What the agent sees: a member of ``observation_space``."""
        return position

    def render(self, position: Position) -> str:
        return str(position)


def get_legal_moves[Position: Hashable](
    game: Game[Position], position: Position, player: int
) -> Mapping[int, Position]:
    """The moves of a game that is not over, or InputError if there are none."""
    moves = game.moves(position, player)
    if not moves:
        raise InputError(f"the position {position!r} has neither a move nor an outcome")
    return moves


class Minimax[Position: Hashable]:
    """V(x) = max over the agent's moves, or min over the opponent's, of V(x′); each found once."""

    def __init__(self, game: Game[Position]) -> None:
        self.game = game
        self._values: dict[tuple[Position, int], float] = {}

    def value(self, position: Position, player: int) -> float:
        """The agent's payoff under best play by both, with ``player`` to move."""
        values, stack, expanded = self._values, [(position, player)], set()
        while stack:
            turn = stack[-1]
            payoff = values[turn] if turn in values else self.game.outcome(*turn)
            if payoff is None:
                mover = turn[1]
                after = [(next_, 1 - mover) for next_ in get_legal_moves(self.game, *turn).values()]
                if unknown := [child for child in after if child not in values]:
                    if turn in expanded:
                        raise InputError(f"minimax needs a game that ends; {turn[0]!r} recurs")
                    if len(values) + len(stack) > MAX_POSITIONS:
                        raise LimitError(
                            f"the game has over {MAX_POSITIONS:,} positions, the limit for "
                            "minimax; use a random opponent or your own"
                        )
                    expanded.add(turn)
                    stack += unknown
                    continue
                payoff = (max if mover == AGENT else min)(values[child] for child in after)
            values[stack.pop()] = payoff
        return values[position, player]

    def list_best_moves(self, position: Position, player: int) -> list[int]:
        best = self.value(position, player)
        moves = self.game.moves(position, player)
        return [move for move, after in moves.items() if self.value(after, 1 - player) == best]


type Cells = tuple[int, ...]
_LINES = ((0, 1, 2), (3, 4, 5), (6, 7, 8), (0, 3, 6), (1, 4, 7), (2, 5, 8), (0, 4, 8), (2, 4, 6))


class TicTacToe(Game[Cells]):
    """Nine squares in reading order: 0 is empty, 1 the agent's, 2 the opponent's."""

    move_count = 9
    start = (0,) * 9

    def __init__(self, win: float = 2.0, draw: float = 1.0, loss: float = -2.0) -> None:
        self.observation_space = spaces.MultiDiscrete([3] * 9)
        self.win, self.draw, self.loss = win, draw, loss

    @override
    def moves(self, position: Cells, player: int) -> dict[int, Cells]:
        return {
            square: (*position[:square], player + 1, *position[square + 1 :])
            for square, mark in enumerate(position)
            if not mark
        }

    @override
    def outcome(self, position: Cells, player: int) -> float | None:
        for first, second, third in _LINES:
            if position[first] == position[second] == position[third] != 0:
                return self.win if position[first] == AGENT + 1 else self.loss
        return self.draw if all(position) else None

    @override
    def render(self, position: Cells) -> str:
        marks = [".XO"[mark] for mark in position]
        return "\n".join(" ".join(marks[row : row + 3]) for row in (0, 3, 6))


class Nim(Game[Cells]):
    """Take any number from one heap; taking the last wins.

    Moves run through the heaps in turn: take 1 from the first, 2 from the first, and so on.
    """

    def __init__(self, heaps: Sequence[int] = (3, 4, 5)) -> None:
        if isinstance(heaps, str) or not isinstance(heaps, Sequence):
            raise InputTypeError(f"heaps must be a list of integers, not {heaps!r}")
        validate_integer("the number of heaps", len(heaps), maximum=100)
        self.start = tuple(validate_integer("a heap", heap, maximum=1000) for heap in heaps)
        self.observation_space = spaces.MultiDiscrete([heap + 1 for heap in self.start])
        *self._first_moves, self.move_count = accumulate(self.start, initial=0)

    @override
    def moves(self, position: Cells, player: int) -> dict[int, Cells]:
        return {
            first + taken - 1: (*position[:heap], position[heap] - taken, *position[heap + 1 :])
            for heap, first in enumerate(self._first_moves)
            for taken in range(1, position[heap] + 1)
        }

    @override
    def outcome(self, position: Cells, player: int) -> float | None:
        if any(position):
            return None
        return -1.0 if player == AGENT else 1.0

    @override
    def render(self, position: Cells) -> str:
        return "\n".join(f"{heap:3} {'|' * heap}" for heap in position)
