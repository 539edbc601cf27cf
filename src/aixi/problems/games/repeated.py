"""A player of repeated matrix games that plays a best response to its opponent model."""

import math
from collections.abc import Sequence
from typing import Any, override

import numpy as np
from gymnasium import spaces

from aixi.agents.base import BaseAgent
from aixi.core.arrays import Bools, Floats
from aixi.core.errors import InputError, LimitError
from aixi.core.explanation import Explanation
from aixi.core.model import Percept
from aixi.core.payoffs import solve_maximin, validate_payoff_matrix
from aixi.core.planner import select_best_action
from aixi.models.opponent.model import OpponentModel

MAX_MOVES = 100
OPTIMISTIC_PRIOR_COUNT = 2
"""An untried pair of moves counts as followed, this many times, by the maximum payoff."""
MAX_AVERAGING_COUNT = 50
"""The next payoff of a pair of moves is averaged over about this many latest occurrences."""


class RepeatedGamePlayer(BaseAgent):
    """row = argmax Σ ξ(column)·[payoff(row, column) + next_payoff(row, column)].

    next_payoff is the mean of the best expected payoff in the rounds that followed that pair of
    moves, so the player accounts for the effect of its move on the opponent.

    While these choices have earned less than the game's value by over (payoff range)·√rounds, it
    plays the maximin strategy. So no opponent can expect to gain much more than that.
    """

    def __init__(self, payoffs: Any, seed: int | None = None, names: Sequence[str] = ()) -> None:
        """``names`` are for ``explain``, in a game where both sides have the same moves."""
        self.payoffs = validate_payoff_matrix(payoffs)
        rows, columns = self.payoffs.shape
        if max(rows, columns) > MAX_MOVES:
            raise LimitError(f"the payoffs are {rows} × {columns}; the limit is {MAX_MOVES} moves")
        if len(names) and not rows == columns == len(set(names)) == len(names):
            raise InputError("names must give each move of a square game a name of its own")
        self._names = list(names) or [str(move) for move in range(max(rows, columns))]
        super().__init__(spaces.Discrete(columns), spaces.Discrete(rows), seed)
        self.model = OpponentModel(self.payoffs)
        self._maximin_strategy, self._game_value = solve_maximin(self.payoffs)
        self._payoff_range = float(np.ptp(self.payoffs))
        self._next_payoffs = np.full((rows, columns), self.payoffs.max())
        self._pair_counts = np.full((rows, columns), OPTIMISTIC_PRIOR_COUNT)
        self._round_count, self._cumulative_advantage = 0, 0.0

    @property
    def is_playing_maximin(self) -> bool:
        """Whether it has fallen back on the maximin strategy."""
        return self._cumulative_advantage < -self._payoff_range * math.sqrt(self._round_count)

    @override
    def explain(self) -> Explanation:
        probabilities = zip(self._names, self.model.prediction, strict=False)
        summary = ", ".join(f"{move} ({probability:.0%})" for move, probability in probabilities)
        details = [f"The opponent's next move: {summary}"]
        if self.is_playing_maximin:
            details.append("It is being outguessed, so it plays the maximin strategy for now.")
        heading = f"A model of the opponent after {self._round_count:,} rounds"
        values = dict(zip(self._names, self._compute_action_values().tolist(), strict=False))
        return Explanation.of(heading, self.model.list_hypotheses(), details, values)

    def _compute_action_values(self) -> Floats:
        return np.asarray((self.payoffs + self._next_payoffs) @ self.model.prediction)

    @override
    def _start(self, observation: int) -> None:
        """No move precedes an episode, so the initial observation is uninformative."""
        self.model.start_episode()

    @override
    def _act(self, legal: Bools) -> int:
        if self.is_playing_maximin:
            strategy = (
                self._maximin_strategy if legal.all() else solve_maximin(self.payoffs[legal])[0]
            )
            return int(self.rng.choice(np.flatnonzero(legal), p=strategy))
        return select_best_action(np.where(legal, self._compute_action_values(), -np.inf), self.rng)

    @override
    def _perceive(self, action: int, percept: Percept, legal: Bools) -> None:
        pair = action, percept.observation
        # Logged actions and masked rounds do not count towards the maximin fallback.
        if action == self._choice and not self.is_playing_maximin and legal.all():
            self._cumulative_advantage += self.payoffs.item(pair) - self._game_value
        self._round_count += 1
        self.model.observe_round(*pair, learn=self.learning)
        if self.learning:
            self._pair_counts[pair] = count = min(self._pair_counts[pair] + 1, MAX_AVERAGING_COUNT)
            expected = (self.payoffs @ self.model.prediction).max()
            self._next_payoffs[pair] += (expected - self._next_payoffs[pair]) / count


def repeated_game_player(payoffs: Any, *, seed: int | None = None) -> RepeatedGamePlayer:
    """Create a player of a repeated matrix game. It observes the opponent's last move.

    Args:
        payoffs: The player's payoffs, shape [own_move_count, opponent_move_count].
        seed: Seeds tie-breaking and the maximin strategy.
    """
    return RepeatedGamePlayer(payoffs, seed)
