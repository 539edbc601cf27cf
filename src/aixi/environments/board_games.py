"""A game against an opponent: a cycle is the agent's move and the opponent's reply."""

from collections.abc import Callable, Collection, Hashable, Iterator, Mapping, Sequence
from numbers import Real
from typing import Any, override

import numpy as np
from gymnasium import spaces

from aixi.core.arrays import Bools
from aixi.core.errors import (
    InputError,
    InputTypeError,
    make_unknown_name_error,
    validate_finite_float,
    validate_probability,
)
from aixi.core.model import PROBABILITY_TOLERANCE
from aixi.core.payoffs import ROCK_PAPER_SCISSORS, solve_maximin, validate_payoff_matrix
from aixi.core.spaces import Fields
from aixi.core.world import Outcome, World
from aixi.environments.game_rules import (
    AGENT,
    OPPONENT,
    Game,
    Minimax,
    Nim,
    TicTacToe,
    get_legal_moves,
)

type Strategy = Callable[[Any, list[int]], int | Mapping[int, float]]
"""Given the position and the legal moves: a move, or the probability of each move."""
OUTCOME_CACHE_SIZE = 200_000


class _Opponent:
    """A strategy of the user's, or minimax mixed with uniformly random moves."""

    def __init__(self, opponent: str | Strategy, error_rate: float) -> None:
        validate_probability("the error rate", error_rate)
        error_rates = {"minimax": 0.0, "fallible": float(error_rate), "random": 1.0}
        if not callable(opponent) and not isinstance(opponent, str):
            raise InputTypeError(f"the opponent must be a name or a function, not {opponent!r}")
        if isinstance(opponent, str) and opponent not in error_rates:
            raise make_unknown_name_error("opponent", opponent, error_rates)
        self.strategy = None if isinstance(opponent, str) else opponent
        self.error_rate = error_rates[opponent] if isinstance(opponent, str) else 1.0

    def get_reply_distribution(
        self, position: Any, moves: Collection[int], best: Callable[[], Mapping[int, float]]
    ) -> dict[int, float]:
        """The probability of each reply that can happen. ``best`` gives the minimax strategy."""
        if self.strategy is None:
            probabilities = dict.fromkeys(moves, self.error_rate / len(moves))
            for move, probability in best().items() if self.error_rate < 1 else ():
                probabilities[move] += (1 - self.error_rate) * probability
        else:
            choice = self.strategy(position, list(moves))
            pairs = list(choice.items()) if isinstance(choice, Mapping) else [(choice, 1.0)]
            valid = all(m in list(moves) and isinstance(p, Real) and p >= 0 for m, p in pairs)
            if (
                not valid
                or abs(sum(probability for _, probability in pairs) - 1) > PROBABILITY_TOLERANCE
            ):
                raise InputError(
                    f"the opponent gave {choice!r} at {position!r}; it must give one of the moves "
                    f"{list(moves)}, or probabilities for them that sum to 1"
                )
            probabilities = {int(move): float(probability) for move, probability in pairs}
        return {move: probability for move, probability in probabilities.items() if probability > 0}


class GameWorld[Position: Hashable](World[Position]):
    """A ``Game`` against an opponent, as a ``World``.

    Reward comes only at the end of a game. A move that is illegal ends it with ``forfeit``.

    With ``episodic`` each game is an episode and an action mask is given. Without it there is no
    mask, and a finished game goes straight on to the next.

    The opponent is "minimax" (uniform over the best moves), "random", "fallible" (random with
    probability ``error_rate``, otherwise minimax) or a function. ``opponent(position, moves)``
    returns a move or a mapping from moves to probabilities; its results are cached, so it must
    depend on the position alone. Minimax needs a game that always ends.
    """

    def __init__(
        self,
        game: Game[Position],
        opponent: str | Strategy = "minimax",
        *,
        error_rate: float = 0.2,
        first: bool = True,
        episodic: bool = True,
        forfeit: float = -1.0,
    ) -> None:
        if not isinstance(game, Game):
            raise InputTypeError(f"the game must be an instance of Game, not {game!r}")
        self.game, self.minimax = game, Minimax(game)
        self.observation_space = game.observation_space
        self.action_space = spaces.Discrete(game.move_count)
        self.first, self.episodic = first, episodic
        self.forfeit = validate_finite_float("the forfeit", forfeit)
        self._opponent = _Opponent(opponent, error_rate)
        self._fields = Fields(game.observation_space)
        self._outcome_cache: dict[tuple[Position, int], list[Outcome]] = {}
        starts = [(1.0, game.start)] if first else list(self._get_replies(game.start))
        if any(game.outcome(position, AGENT) is not None for _, position in starts):
            raise InputError("the game can be over before the agent has moved")
        self._openings = [
            self._make_outcome(probability, position) for probability, position in starts
        ]

    @override
    def openings(self) -> list[Outcome]:
        return self._openings

    @override
    def outcomes(self, state: Position, action: int) -> list[Outcome]:
        cached = self._outcome_cache.get((state, action))
        if cached is None:
            if len(self._outcome_cache) >= OUTCOME_CACHE_SIZE:
                self._outcome_cache.clear()
            cached = self._outcome_cache[state, action] = list(
                self._generate_outcomes(state, action)
            )
        return cached

    @override
    def legal(self, state: Position) -> Bools | None:
        if not self.episodic:
            return None
        mask = np.zeros(self.game.move_count, bool)
        mask[list(self.game.moves(state, AGENT))] = True
        # A mask may not be empty, and after the last move it is never used.
        return mask if mask.any() else ~mask

    @override
    def render(self, state: Position) -> str:
        return self.game.render(state)

    def _generate_outcomes(self, position: Position, move: int) -> Iterator[Outcome]:
        moves = get_legal_moves(self.game, position, AGENT)
        if move not in moves:
            yield from self._make_final_outcomes(1.0, position, self.forfeit)
        elif (payoff := self.game.outcome(moves[move], OPPONENT)) is not None:
            yield from self._make_final_outcomes(1.0, moves[move], payoff)
        else:
            for probability, after in self._get_replies(moves[move]):
                if (payoff := self.game.outcome(after, AGENT)) is None:
                    yield self._make_outcome(probability, after)
                else:
                    yield from self._make_final_outcomes(probability, after, payoff)

    def _get_replies(self, position: Position) -> Iterator[tuple[float, Position]]:
        def get_minimax_strategy() -> dict[int, float]:
            best = self.minimax.list_best_moves(position, OPPONENT)
            return dict.fromkeys(best, 1 / len(best))

        moves = get_legal_moves(self.game, position, OPPONENT)
        for move, probability in self._opponent.get_reply_distribution(
            position, moves, get_minimax_strategy
        ).items():
            yield probability, moves[move]

    def _make_final_outcomes(
        self, probability: float, position: Position, payoff: float
    ) -> list[Outcome]:
        reward = validate_finite_float("a game's outcome", payoff)
        if self.episodic:
            return [
                self._make_outcome(probability, position)._replace(reward=reward, terminated=True)
            ]
        return [
            initial._replace(probability=probability * initial.probability, reward=reward)
            for initial in self._openings
        ]

    def _make_outcome(self, probability: float, position: Position) -> Outcome:
        return Outcome(probability, position, self._fields.index(self.game.observation(position)))


type LastRound = tuple[int, int] | None


class MatrixGame(World[LastRound]):
    """Both move at once, for ever. The agent picks a row, then sees the opponent's column.

    The position given to a user's opponent is the last round's (row, column), or None.
    """

    def __init__(
        self,
        payoffs: Any = ROCK_PAPER_SCISSORS,
        opponent: str | Strategy = "minimax",
        error_rate: float = 0.2,
    ) -> None:
        self.payoffs = validate_payoff_matrix(payoffs)
        rows, columns = self.payoffs.shape
        self.observation_space, self.action_space = spaces.Discrete(columns), spaces.Discrete(rows)
        self._opponent = _Opponent(opponent, error_rate)
        if self._opponent.strategy is None:
            self._fixed = self._get_replies(None)
            mixed = self.payoffs[:, list(self._fixed)] @ list(self._fixed.values())
            self.optimum = float(mixed.max())

    @override
    def openings(self) -> list[Outcome]:
        return [Outcome(1.0, None, 0)]

    @override
    def outcomes(self, state: LastRound, action: int) -> list[Outcome]:
        remembers = self._opponent.strategy is not None
        rewards = self.payoffs[action].tolist()
        return [
            Outcome(probability, (action, column) if remembers else None, column, rewards[column])
            for column, probability in (
                self._get_replies(state) if remembers else self._fixed
            ).items()
        ]

    @override
    def render(self, state: LastRound) -> str:
        return str(self.payoffs)

    def _get_replies(self, state: LastRound) -> dict[int, float]:
        return self._opponent.get_reply_distribution(
            state,
            range(self.payoffs.shape[1]),
            lambda: dict(enumerate(solve_maximin(-self.payoffs.T)[0].tolist())),
        )


def tic_tac_toe(
    opponent: str | Strategy = "random",
    error_rate: float = 0.2,
    first: bool = True,
    episodic: bool = False,
) -> GameWorld[tuple[int, ...]]:
    """Win +2, draw +1, loss −2, an occupied square −3. By default, the published domain."""
    world = GameWorld(
        TicTacToe(), opponent, error_rate=error_rate, first=first, episodic=episodic, forfeit=-3
    )
    if opponent == "random" and first and not episodic:
        world.optimum = 0.629
    return world


def nim(
    heaps: Sequence[int] = (3, 4, 5),
    opponent: str | Strategy = "minimax",
    error_rate: float = 0.2,
    first: bool = True,
    episodic: bool = True,
) -> GameWorld[tuple[int, ...]]:
    """Win +1, loss −1. The observation is the size of each heap."""
    return GameWorld(Nim(heaps), opponent, error_rate=error_rate, first=first, episodic=episodic)


matrix_game = MatrixGame
