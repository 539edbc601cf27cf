"""Strategic games: OpenSpiel's 43 RoShamBo bots, and the default agent at Nim."""

import argparse
import json
import subprocess
import sys
import time
from functools import cache
from pathlib import Path

import numpy as np
from gymnasium import spaces

import aixi
from aixi.agents.aimu import aimu
from aixi.cli.output import print_table
from aixi.core.payoffs import ROCK_PAPER_SCISSORS
from aixi.environments.board_games import nim
from aixi.environments.game_rules import AGENT
from aixi.environments.world_env import WorldEnv

THROWS = 1000
PLAYERS = {
    "repeated": lambda seed: aixi.repeated_game_player(ROCK_PAPER_SCISSORS, seed=seed),
    "default": lambda seed: aixi.Agent(spaces.Discrete(3), spaces.Discrete(3), seed=seed),
}


def call_server(server, method, *arguments):
    """Call a method of ``roshambo_server.BotServer`` in the process ``server``."""
    print(json.dumps([method, *arguments]), file=server.stdin, flush=True)
    if not (line := server.stdout.readline()):
        sys.exit(f"the OpenSpiel process under {server.args[0]} failed in {method}")
    return json.loads(line)


def play_match(server, player, opponent, seed):
    """Return the score of one of ``PLAYERS`` or of a bot, and its CPU seconds."""
    call_server(server, "start_match", opponent, seed, THROWS)
    if player not in PLAYERS:
        return call_server(server, "play_bot", player, THROWS)
    agent, score, seconds = PLAYERS[player](seed), 0, 0.0
    agent.start(0)
    for _ in range(THROWS):
        start_time = time.process_time()
        move = agent.act()
        seconds += time.process_time() - start_time
        opponent_move = call_server(server, "play_throw", int(move))
        payoff = ROCK_PAPER_SCISSORS[move][opponent_move]
        start_time = time.process_time()
        agent.perceive(move, opponent_move, payoff)
        seconds += time.process_time() - start_time
        score += payoff
    return score, seconds


def run_roshambo(server, players, seeds, each_bot):
    bots, rows, means = call_server(server, "list_bots"), [], []
    for player in players:
        play_match(server, player, "rockbot", 0)  # Compiles.
        results = np.array(
            [[play_match(server, player, bot, seed) for bot in bots] for seed in seeds]
        )
        scores, seconds = results[..., 0], results[..., 1]
        means.append(scores.mean(axis=0))
        rows.append(
            [
                player,
                f"{scores.mean():.1f}",
                f"{scores.mean(axis=1).min():.0f} to {scores.mean(axis=1).max():.0f}",
                f"{means[-1].min():.0f} ({bots[means[-1].argmin()]})",
                f"{scores.min():.0f}",
                f"{seconds.mean() / THROWS * 1e3:.2f}",
            ]
        )
    print_table(["player", "mean", "by seed", "worst bot", "worst match", "ms a throw"], rows)
    if each_bot:
        print()
        print_table(["bot", *players], zip(bots, *np.round(means).astype(int), strict=True))


def compute_minimax_win_rate(world):
    """The exact fraction of games won by a player who draws uniformly among the minimax moves."""

    def average_outcomes(outcomes):
        return sum(
            o.probability * (o.reward > 0 if o.terminated else compute_win_probability(o.state))
            for o in outcomes
        )

    @cache
    def compute_win_probability(position):
        moves = world.minimax.list_best_moves(position, AGENT)
        return np.mean([average_outcomes(world.outcomes(position, move)) for move in moves])

    return average_outcomes(world.openings())


def run_nim(seeds, cycles):
    def measure_win_rate(agent, world, seed):
        history = aixi.run(agent, WorldEnv(world), 3000, seed=seed + 10_000)
        return np.mean(history.episode_returns > 0)

    rows = []
    for opponent, first in (("minimax", True), ("fallible", True), ("fallible", False)):
        world, rates = nim(opponent=opponent, first=first), []
        for seed in seeds:
            agent = aixi.Agent(world.observation_space, world.action_space, seed=seed)
            aixi.run(agent, WorldEnv(world), cycles, seed=seed)
            rates.append(
                [
                    measure_win_rate(agent.frozen(), world, seed),
                    measure_win_rate(agent, world, seed),
                ]
            )
        best = np.mean([measure_win_rate(aimu(world, seed), world, seed) for seed in seeds])
        win_rates = [*np.mean(rates, axis=0), np.min(rates), compute_minimax_win_rate(world), best]
        rows.append([opponent, "first" if first else "second", *(f"{s:.1%}" for s in win_rates)])
    print_table(["opponent", "moves", "frozen", "learning", "worst", "minimax", "AIμ"], rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["roshambo", "nim"])
    parser.add_argument("--players", nargs="+", default=[*PLAYERS, "greenberg", "iocainebot"])
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--first-seed", type=int, default=1000)
    parser.add_argument("--each-bot", action="store_true", help="also print each bot's column")
    parser.add_argument("--cycles", type=int, default=10_000, help="to learn Nim in")
    parser.add_argument(
        "--openspiel-python",
        default=sys.executable,
        help="an interpreter that has OpenSpiel installed (default: this one)",
    )
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    if options.part == "roshambo":
        command = [options.openspiel_python, Path(__file__).with_name("roshambo_server.py")]
        pipe = subprocess.PIPE
        with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True) as server:
            run_roshambo(server, options.players, seeds, options.each_bot)
    else:
        run_nim(seeds, options.cycles)


if __name__ == "__main__":
    main()
