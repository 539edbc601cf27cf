"""Matches between an agent and a person, one typed move at a time."""

import re
from abc import ABC, abstractmethod
from typing import Any, override

from aixi.agents.base import BaseAgent
from aixi.agents.registry import AGENTS, make_agent
from aixi.core.errors import InputError, make_unknown_name_error
from aixi.core.payoffs import ROCK_PAPER_SCISSORS
from aixi.core.world import World
from aixi.environments.board_games import matrix_game, tic_tac_toe
from aixi.environments.game_rules import AGENT, OPPONENT, Cells
from aixi.environments.world_env import WorldEnv
from aixi.problems.games.board_player import BoardPlayer
lazy from aixi.problems.games.repeated import RepeatedGamePlayer

THROWS = ("rock", "paper", "scissors")


class Match(ABC):
    """``score`` counts the finished games from the person's side."""

    agent: BaseAgent
    instructions: str

    def __init__(self) -> None:
        self.score = {"won": 0, "drawn": 0, "lost": 0}

    @abstractmethod
    def prepare_turn(self) -> str:
        """What the person needs to see in order to move."""

    @abstractmethod
    def play_move(self, text: str) -> str:
        """Play the person's move and describe the result. An invalid move raises InputError."""

    def _record_result(self, agent_advantage: float) -> str:
        result = "drawn" if agent_advantage == 0 else "lost" if agent_advantage > 0 else "won"
        self.score[result] += 1
        message = {"won": "You win", "drawn": "A draw", "lost": "You lose"}[result]
        return f"{message}. So far: {', '.join(f'{n} {name}' for name, n in self.score.items())}."


def _make_general_agent(name: str, world: World[Any], seed: int | None) -> BaseAgent:
    if name in AGENTS and AGENTS[name].requires_true_model:
        raise InputError(f"{name} requires the true model, which is unknown for a human opponent")
    return make_agent(name, WorldEnv(world), seed)


class RockPaperScissorsMatch(Match):
    instructions = "Type r, p or s. The agent chooses before you do."

    def __init__(self, agent: str | None, seed: int | None) -> None:
        super().__init__()
        if agent is None:
            self.agent = RepeatedGamePlayer(ROCK_PAPER_SCISSORS, seed, THROWS)
        else:
            self.agent = _make_general_agent(agent, matrix_game(opponent="random"), seed)
        self.agent.start(0)

    @override
    def prepare_turn(self) -> str:
        self.agent.act()
        return "rock, paper or scissors? "

    @override
    def play_move(self, text: str) -> str:
        candidates = [i for i, name in enumerate(THROWS) if name.startswith(text) or text == str(i)]
        if len(candidates) != 1:
            raise InputError(f"{text!r} is not rock, paper or scissors")
        human_move, agent_move = candidates[0], self.agent.act()
        payoff = ROCK_PAPER_SCISSORS[agent_move][human_move]
        self.agent.perceive(agent_move, human_move, payoff)
        result = self._record_result(payoff)
        return f"Your {THROWS[human_move]} against its {THROWS[agent_move]}. {result}"


class TicTacToeMatch(Match):
    """The person is O and opens the first game; then the first move alternates."""

    instructions = "You are O. Type the number of a free square."

    def __init__(self, agent: str | None, seed: int | None) -> None:
        super().__init__()
        self.world = tic_tac_toe(episodic=True)
        self.game = self.world.game
        self.agent = (
            BoardPlayer(seed) if agent is None else _make_general_agent(agent, self.world, seed)
        )
        self.position: Cells = self.game.start
        self._pending_action: int | None = None

    @override
    def prepare_turn(self) -> str:
        square_numbers = iter(range(1, 10))
        numbered = re.sub(
            "[.XO]", lambda m: m[0].replace(".", str(next(square_numbers))), self._render_board()
        )
        return f"\n{numbered}\nyour square? "

    @override
    def play_move(self, text: str) -> str:
        moves = {str(m + 1): after for m, after in self.game.moves(self.position, OPPONENT).items()}
        if text not in moves:
            raise InputError(f"{text!r} is not one of the free squares, {' '.join(moves)}")
        self.position = moves[text]
        payoff = self.game.outcome(self.position, AGENT)
        if self._pending_action is None:
            self.agent.start(self.position)
        else:
            self.agent.perceive(
                self._pending_action, self.position, payoff or 0, payoff is not None
            )
        lines = []
        if payoff is None:
            lines.append(self._play_agent_move())
            if (payoff := self.game.outcome(self.position, OPPONENT)) is not None:
                self.agent.perceive(self._pending_action, self.position, payoff, terminated=True)
        if payoff is not None:
            draw_payoff = self.world.minimax.value(self.game.start, AGENT)
            lines += [self._render_board(), self._record_result(payoff - draw_payoff)]
            self.position, self._pending_action = self.game.start, None
            if sum(self.score.values()) % 2:
                self.agent.start(self.position)
                lines.append(f"A new game. {self._play_agent_move()}")
        return "\n".join(lines)

    def _play_agent_move(self) -> str:
        self._pending_action = move = self.agent.act(self.world.legal(self.position))
        self.position = self.game.moves(self.position, AGENT)[move]
        return f"It takes square {move + 1}."

    def _render_board(self) -> str:
        return self.game.render(self.position)


MATCHES: frozendict[str, type[RockPaperScissorsMatch | TicTacToeMatch]] = frozendict(
    {
        "rps": RockPaperScissorsMatch,
        "rock-paper-scissors": RockPaperScissorsMatch,
        "tic-tac-toe": TicTacToeMatch,
    }
)


def create_match(game: str, agent: str | None = None, seed: int | None = None) -> Match:
    """A match against the game's own player, or against the general agent named."""
    if game.lower() not in MATCHES:
        raise make_unknown_name_error("game", game, MATCHES)
    return MATCHES[game.lower()](agent, seed)
