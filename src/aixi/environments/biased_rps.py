"""Rock-paper-scissors against an opponent who repeats rock after winning with it."""

from typing import override

from gymnasium import spaces

from aixi.core.payoffs import ROCK_PAPER_SCISSORS
from aixi.core.world import Outcome, World

ROCK, PAPER, SCISSORS = range(3)


class BiasedRPS(World[bool]):
    """The observation is the opponent's last move; the state, whether it just won with rock."""

    action_names = observation_names = ("rock", "paper", "scissors")
    optimum = 0.25

    def __init__(self) -> None:
        self.observation_space, self.action_space = spaces.Discrete(3), spaces.Discrete(3)

    @override
    def openings(self) -> list[Outcome]:
        return [Outcome(1.0, False, ROCK)]

    @override
    def outcomes(self, state: bool, action: int) -> list[Outcome]:
        replies = (ROCK,) if state else (ROCK, PAPER, SCISSORS)
        payoffs = ROCK_PAPER_SCISSORS[action]
        return [
            Outcome(
                1 / len(replies), (action, reply) == (SCISSORS, ROCK), reply, float(payoffs[reply])
            )
            for reply in replies
        ]

    @override
    def render(self, state: bool) -> str:
        return "The opponent will " + ("repeat rock." if state else "play at random.")
