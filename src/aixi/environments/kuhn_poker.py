"""Kuhn poker, one hand a cycle, against a first player who follows a Nash strategy."""

from itertools import permutations
from typing import override

from gymnasium import spaces

from aixi.core.world import Outcome, World

CARDS = ("jack", "queen", "king")
OPPONENT_BETS = (0.7 / 3, 0.0, 0.7)
OPPONENT_CALLS = (0.0, 1.7 / 3, 1.0)
PASS, BET = range(2)

type Hand = tuple[int, int, int]
"""The agent's card, the opponent's card and the opponent's opening move."""


class KuhnPoker(World[Hand]):
    """The agent sees its card and the opponent's opening move.

    The observation is 2 × card, plus 1 if the opponent bet. A hand pays ±1 or ±2. The paper does
    not specify which Nash strategy the opponent follows: see ``OPPONENT_BETS`` and
    ``OPPONENT_CALLS``.
    """

    action_names = ("pass", "bet")
    observation_names = tuple(
        f"{card} after a {move}" for card in CARDS for move in ("pass", "bet")
    )
    optimum = 1 / 18

    def __init__(self) -> None:
        self.observation_space, self.action_space = spaces.Discrete(6), spaces.Discrete(2)
        self._deals = [
            Outcome(probability / 6, (own, other, move), 2 * own + move)
            for own, other in permutations(range(3), 2)
            for move, probability in ((PASS, 1 - OPPONENT_BETS[other]), (BET, OPPONENT_BETS[other]))
            if probability
        ]
        self._outcomes = {
            (hand, action): [
                deal._replace(probability=probability * deal.probability, reward=payoff)
                for probability, payoff in _get_payoffs(hand, action)
                for deal in self._deals
                if probability
            ]
            for hand in (deal.state for deal in self._deals)
            for action in (PASS, BET)
        }

    @override
    def openings(self) -> list[Outcome]:
        return self._deals

    @override
    def outcomes(self, state: Hand, action: int) -> list[Outcome]:
        return self._outcomes[state, action]

    @override
    def render(self, state: Hand) -> str:
        own, other, move = state
        return f"Agent: {CARDS[own]}. Opponent: {CARDS[other]}, {'bets' if move else 'passes'}."


def _get_payoffs(hand: Hand, action: int) -> list[tuple[float, float]]:
    """The agent's net payoffs, each after its probability."""
    own, other, move = hand
    showdown = 1.0 if own > other else -1.0
    if action == PASS:
        return [(1.0, -1.0 if move == BET else showdown)]
    called = 1.0 if move == BET else OPPONENT_CALLS[other]
    return [(called, 2 * showdown), (1 - called, 1.0)]
