"""A tic-tac-toe player that plays minimax moves, and learns how its opponent plays."""

from collections import Counter
from itertools import product
from typing import override

import numpy as np
from gymnasium import spaces

from aixi.agents.base import BaseAgent
from aixi.core.arrays import Bools, Floats
from aixi.core.bayes import compute_posterior_from_bits, condition
from aixi.core.errors import ImpossiblePerceptError
from aixi.core.explanation import Explanation, Hypothesis
from aixi.core.model import Percept
from aixi.core.planner import select_best_action
from aixi.environments.game_rules import AGENT, OPPONENT, Cells, Minimax, TicTacToe

SEARCH_DEPTHS = (
    "take a win but miss threats",
    "take wins and block threats",
    "look ahead to the end",
)
ERROR_RATES = (0.02, 0.2, 0.5)
STRATEGIES = (
    "they move at random",
    *(
        f"they {depth}, moving at random {error_rate:.0%} of the time"
        for depth, error_rate in product(SEARCH_DEPTHS, ERROR_RATES)
    ),
)
DIRICHLET_CONCENTRATION = 1.0
"""The weight of the strategy mixture in each position, in observed replies."""


class BoardPlayer(BaseAgent):
    """Plays the minimax move with the highest expected payoff, so it never loses.

    ξ(reply | position) is a Dirichlet-multinomial whose prior mean is a Bayes mixture of
    ``STRATEGIES``.
    """

    def __init__(self, seed: int | None = None) -> None:
        self.game = TicTacToe()
        super().__init__(self.game.observation_space, spaces.Discrete(self.game.move_count), seed)
        self.minimax = Minimax(self.game)
        self.position: Cells = self.game.start
        prior = compute_posterior_from_bits(np.array([1.0] + [3.0] * (len(STRATEGIES) - 1)))
        self._log_weights = np.log(prior)
        self._reply_counts: dict[Cells, dict[int, int]] = {}
        self._likelihood_cache: dict[Cells, Floats] = {}

    @override
    def explain(self) -> Explanation:
        weights = np.exp(self._log_weights)
        hypotheses = [
            Hypothesis(STRATEGIES[index], float(weights[index]))
            for index in np.argsort(-weights, kind="stable")[:4]
        ]
        reply_counts = Counter(
            {(p, m): n for p, counts in self._reply_counts.items() for m, n in counts.items()}
        )
        details = [
            f"On {' / '.join(self.game.render(position).splitlines())} they took square "
            f"{move + 1} (counting from 1) in {count} of "
            f"{sum(self._reply_counts[position].values())} games"
            for (position, move), count in reply_counts.most_common(3)
            if count > 1
        ]
        move_values = enumerate(
            self._compute_action_values(self.position, {}).tolist() if self.in_episode else []
        )
        values = {f"square {move + 1}": value for move, value in move_values if value > -np.inf}
        heading = f"A model of the opponent after {reply_counts.total():,} of their moves"
        return Explanation.of(heading, hypotheses, details, values)

    @override
    def _start(self, observation: int) -> None:
        self._observe_reply(self.game.start, observation)

    @override
    def _act(self, legal: Bools) -> int:
        values = np.where(legal, self._compute_action_values(self.position, {}), -np.inf)
        return (
            select_best_action(values, self.rng)
            if values.max() > -np.inf
            else self._random_action(legal)
        )

    @override
    def _perceive(self, action: int, percept: Percept, legal: Bools) -> None:
        self._observe_reply(
            self.game.moves(self.position, AGENT).get(action, self.position), percept.observation
        )

    def _observe_reply(self, previous: Cells, observation: int) -> None:
        """Learn from the opponent's move, if any, that led from ``previous`` to ``observation``."""
        position = self.observations.unpack_index(observation)
        replies = self.game.moves(previous, OPPONENT)
        if position != previous:
            if position not in replies.values():
                raise ImpossiblePerceptError(f"no move leads from {previous} to {position}")
            if self.learning:
                choice = list(replies.values()).index(position)
                likelihoods = self._get_likelihoods(previous)[:, choice]
                self._log_weights = condition(self._log_weights, np.log(likelihoods))[0]
                counts, move = self._reply_counts.setdefault(previous, {}), list(replies)[choice]
                counts[move] = counts.get(move, 0) + 1
        self.position = position

    def _compute_action_values(self, position: Cells, value_cache: dict[Cells, float]) -> Floats:
        """The expected payoff of each minimax move, and −∞ for the others."""
        values, moves = np.full(self.game.move_count, -np.inf), self.game.moves(position, AGENT)
        for move in self.minimax.list_best_moves(position, AGENT):
            successor = moves[move]
            if successor not in value_cache:
                payoff = self.game.outcome(successor, OPPONENT)
                value_cache[successor] = (
                    self._compute_reply_value(successor, value_cache) if payoff is None else payoff
                )
            values[move] = value_cache[successor]
        return values

    def _compute_reply_value(self, position: Cells, value_cache: dict[Cells, float]) -> float:
        replies, counts = self.game.moves(position, OPPONENT), self._reply_counts.get(position, {})
        weights = (
            DIRICHLET_CONCENTRATION * np.exp(self._log_weights) @ self._get_likelihoods(position)
        )
        weights += [counts.get(move, 0) for move in replies]
        payoffs = [
            self._compute_action_values(successor, value_cache).max()
            if (payoff := self.game.outcome(successor, AGENT)) is None
            else payoff
            for successor in replies.values()
        ]
        return float(np.average(np.array(payoffs), weights=weights))

    def _get_likelihoods(self, position: Cells) -> Floats:
        """Return P(reply | strategy), shape [strategy_count, reply_count]."""
        if position not in self._likelihood_cache:
            game, rows = self.game, []
            successors = list(game.moves(position, OPPONENT).values())
            wins = [game.outcome(successor, AGENT) == game.loss for successor in successors]
            blunders = [
                any(
                    game.outcome(end, OPPONENT) == game.win
                    for end in game.moves(successor, AGENT).values()
                )
                for successor in successors
            ]
            minimax_values = [-self.minimax.value(successor, AGENT) for successor in successors]
            for scores in np.array([wins, 2 * np.array(wins) - blunders, minimax_values]):
                is_best = scores == scores.max()
                rows += [
                    (1 - error_rate) * is_best / is_best.sum() + error_rate / len(is_best)
                    for error_rate in ERROR_RATES
                ]
            self._likelihood_cache[position] = np.array(
                [np.full(len(successors), 1 / len(successors)), *rows]
            )
        return self._likelihood_cache[position]
