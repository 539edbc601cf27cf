"""The nine domains of Veness et al. (2011), with the settings that the paper gives each."""

from collections.abc import Callable, Sequence
from itertools import product
from time import perf_counter
from typing import NamedTuple, Protocol

import numpy as np

import aixi
from aixi.environments.world_env import WorldEnv

WARM_UP_CYCLES = 5000
TIMED_SIMULATIONS = 200


class Settings(NamedTuple):
    rewards: tuple[int, ...]
    depth: int
    horizon: int
    epsilon: float
    epsilon_decay: float
    scored_simulations: int


PAPER = {
    "1d-maze": Settings((0, 1), 32, 10, 0.9, 0.99, 250),
    "cheese-maze": Settings((-10, -1, 10), 96, 8, 0.999, 0.9999, 500),
    "tiger": Settings((-100, -1, 10), 96, 5, 0.99, 0.9999, 25_000),
    "extended-tiger": Settings((-100, -10, -1, 0, 30), 96, 4, 0.99, 0.99999, 25_000),
    "grid": Settings((0, 1), 96, 12, 0.9, 0.9999, 500),
    "biased-rps": Settings((-1, 0, 1), 32, 4, 0.999, 0.99999, 5000),
    "kuhn-poker": Settings((-2, -1, 1, 2), 42, 2, 0.99, 0.9999, 250),
    "tic-tac-toe": Settings((-3, -2, 0, 1, 2), 64, 9, 0.9999, 0.999999, 2500),
    "pacman": Settings((-60, -51, -41, -10, -1, 9, 59, 109), 96, 4, 0.9999, 0.99999, 5000),
}


def make_paper_agent(domain, env, simulations, seed=0, **changes):
    """Our MC-AIXI-CTW with the paper's settings for a domain."""
    settings = PAPER[domain]._asdict() | changes
    del settings["scored_simulations"]
    return aixi.mc_aixi_ctw(
        env.observation_space, env.action_space, simulations=simulations, seed=seed, **settings
    )


class Player(Protocol):
    """What is timed. Our agents are players once they have been started."""

    def act(self): ...

    def perceive(self, action, observation, reward): ...


def measure_rounds(
    factories: Sequence[Callable[..., Player]],
    domain: str,
    round_count: int,
    cycles_per_round: int,
    clock: Callable[[], float] = perf_counter,
):
    """Time players that take turns on one history of random actions, after the same warm-up.

    Each player decides in every cycle, and then learns the history's action and percept. So all
    of them search equally trained models, and a change in the machine's load affects them alike.

    Args:
        factories: Each takes the domain's name, its environment and the initial observation.
        domain: A key of ``PAPER``.
        round_count: The number of turns of each player.
        cycles_per_round: The number of cycles in a turn.
        clock: Returns the time in seconds.

    Returns:
        The mean seconds to decide and to learn, shape [round_count, player_count, 2].
    """
    env = WorldEnv(domain)
    env.action_space.seed(0)
    observation, _ = env.reset(seed=0)
    players = [make_player(domain, env, observation) for make_player in factories]

    def sample_cycles(count):
        actions = [int(env.action_space.sample()) for _ in range(count)]
        return [(action, *env.step(action)[:2]) for action in actions]

    for player, cycle in product(players, sample_cycles(WARM_UP_CYCLES)):
        player.perceive(*cycle)
    seconds = np.zeros((round_count, len(players), 2))
    for round_seconds in seconds:
        for (index, player), cycle in product(enumerate(players), sample_cycles(cycles_per_round)):
            start_time = clock()
            player.act()
            decision_time = clock()
            player.perceive(*cycle)
            round_seconds[index] += decision_time - start_time, clock() - decision_time
    return seconds / cycles_per_round
