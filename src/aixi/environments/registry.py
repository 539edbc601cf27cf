"""The built-in environments by name. Adding one takes a ``World`` class and a row here."""

from typing import NamedTuple

import gymnasium


class Entry(NamedTuple):
    gymnasium_name: str
    factory: str
    """``module:callable`` within this package. It takes keywords and returns a ``World``."""
    summary: str


WORLDS = frozendict(
    {
        "1d-maze": Entry("1DMaze", "mazes:Corridor", "Four cells in a row, seen by nothing"),
        "cheese-maze": Entry("CheeseMaze", "mazes:CheeseMaze", "A maze whose cells look alike"),
        "grid": Entry("Grid", "mazes:BlindGrid", "A 4×4 grid, seen by nothing"),
        "tiger": Entry("Tiger", "tiger:Tiger", "Listen, then open the door without the tiger"),
        "extended-tiger": Entry(
            "ExtendedTiger", "tiger:ExtendedTiger", "Tiger, but listen seated and open standing"
        ),
        "biased-rps": Entry(
            "BiasedRPS", "biased_rps:BiasedRPS", "Rock-paper-scissors against a habit"
        ),
        "kuhn-poker": Entry(
            "KuhnPoker", "kuhn_poker:KuhnPoker", "Three-card poker, playing second"
        ),
        "tic-tac-toe": Entry(
            "TicTacToe", "board_games:tic_tac_toe", "Tic-tac-toe against a random opponent"
        ),
        "pacman": Entry("Pacman", "pacman:Pacman", "Pacman through sixteen bits of senses"),
        "chain": Entry("Chain", "bayesian_rl:Chain", "Five states; the far one pays most"),
        "double-loop": Entry(
            "DoubleLoop", "bayesian_rl:DoubleLoop", "An easy loop and a better one"
        ),
        "grid5": Entry("Grid5", "bayesian_rl:make_grid5", "A slippery 5×5 grid"),
        "grid10": Entry("Grid10", "bayesian_rl:make_grid10", "A slippery 10×10 grid"),
        "flag-maze": Entry(
            "FlagMaze", "bayesian_rl:make_flag_maze", "Collect flags, reach the goal"
        ),
        "pricing": Entry("Pricing", "practical:Pricing", "Offer each customer a price"),
        "bearing": Entry("Bearing", "practical:Bearing", "Service a machine by its noisy sensors"),
        "coin-flip": Entry("CoinFlip", "bandits:CoinFlip", "Guess a biased coin"),
        "bandit": Entry("Bandit", "bandits:BernoulliBandit", "Arms that pay 1 or 0"),
        "gridworld": Entry(
            "Gridworld", "gridworld:Gridworld", "Dispensers, traps and noise on a map"
        ),
        "nim": Entry("Nim", "board_games:nim", "Nim against a minimax opponent"),
        "matrix-game": Entry("MatrixGame", "board_games:matrix_game", "A zero-sum matrix game"),
        "counter": Entry("Counter", "counter:Counter", "An environment that counts without bound"),
        "heaven-hell": Entry("HeavenHell", "hard_cases:HeavenHell", "The first action decides all"),
        "needle": Entry("Needle", "hard_cases:Needle", "One action among many pays"),
        "sequence-prediction": Entry(
            "SequencePrediction", "sequence_prediction:SequencePrediction", "Guess the next symbol"
        ),
        "function-minimization": Entry(
            "FunctionMinimization",
            "function_minimization:FunctionMinimization",
            "Find the lowest value of a hidden function",
        ),
        "examples": Entry(
            "Examples", "examples:Examples", "Answer questions after seeing examples"
        ),
        "concept": Entry("Concept", "concept:Concept", "Say whether each item is in a concept"),
        "random-pomdp": Entry("RandomPOMDP", "random_pomdp:RandomPOMDP", "A small random POMDP"),
        "aiq": Entry("AIQ", "aiq:AIQ", "A random program of the universal intelligence test"),
    }
)


def gymnasium_id(name: str) -> str:
    return f"aixi/{WORLDS[name].gymnasium_name}-v0"


def register_with_gymnasium() -> None:
    for name in WORLDS:
        gymnasium.register(
            gymnasium_id(name), "aixi.environments.world_env:WorldEnv", kwargs={"world": name}
        )
