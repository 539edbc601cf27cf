"""Milliseconds a cycle (decide, then learn) of MC-AIXI-CTW, beside infotheory-rs and pyaixi."""

import argparse
import time
from functools import partial
from statistics import geometric_mean

import numpy as np
from markdown_table import print_header, print_row
from paper_domains import PAPER, TIMED_SIMULATIONS, make_paper_agent, measure_rounds
from peers_infotheory import InfotheoryPlayer
from pyaixi.agents.mc_aixi_ctw import MC_AIXI_CTW_Agent
from pyaixi.environment import Environment

from aixi.core.spaces import Fields

CYCLES_PER_ROUND = 20


def make_aixi_player(domain, env, observation):
    agent = make_paper_agent(domain, env, TIMED_SIMULATIONS, epsilon=0)
    agent.start(observation)
    return agent


class PyaixiPlayer:
    def __init__(self, domain, env, observation):
        self.settings, self.fields = PAPER[domain], Fields(env.observation_space)
        spaces = Environment()
        spaces.valid_actions = list(range(env.action_space.n))
        spaces.valid_observations = [0, self.fields.count - 1]
        spaces.valid_rewards = list(range(len(self.settings.rewards)))
        options = {
            "ct-depth": self.settings.depth,
            "agent-horizon": self.settings.horizon,
            "mc-simulations": TIMED_SIMULATIONS,
        }
        self.agent = MC_AIXI_CTW_Agent(spaces, options)
        self.agent.model_update_percept(self.fields.index(observation), 0)

    def act(self):
        return self.agent.search()

    def perceive(self, action, observation, reward):
        self.agent.model_update_action(action)
        rank = self.settings.rewards.index(reward)
        self.agent.model_update_percept(self.fields.index(observation), rank)


def make_row(domain, options):
    """Return the table's cells for ``domain``, and the ratio of infotheory-rs's time to ours."""
    factories = [make_aixi_player, partial(InfotheoryPlayer, algorithm=options.algorithm)]
    clock = time.process_time if options.cpu else time.perf_counter
    seconds = measure_rounds(factories, domain, options.rounds, CYCLES_PER_ROUND, clock)
    aixi_seconds, peer_seconds = np.median(seconds.sum(axis=2), axis=0)
    ratio = peer_seconds / aixi_seconds
    cells = [domain, f"{1000 * aixi_seconds:.3f}", f"{1000 * peer_seconds:.1f}", f"{ratio:.0f}", ""]
    if domain in options.pyaixi:
        cells[-1] = f"{1000 * measure_rounds([PyaixiPlayer], domain, 1, 1, clock).sum():.0f}"
    return cells, ratio


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("domains", nargs="*", default=list(PAPER))
    parser.add_argument("--rounds", type=int, default=9, help=f"of {CYCLES_PER_ROUND} cycles")
    parser.add_argument("--cpu", action="store_true", help="CPU time, for a busy machine")
    parser.add_argument(
        "--pyaixi",
        nargs="*",
        default=["1d-maze", "biased-rps", "kuhn-poker"],
        metavar="DOMAIN",
        help="where to time pyaixi too, for one cycle",
    )
    parser.add_argument("--algorithm", default="fac-ctw", help="infotheory's; ac-ctw is unfactored")
    options = parser.parse_args()
    measure_rounds([make_aixi_player], "1d-maze", 1, 1)  # Compiles, or loads the cache.
    print_header(["Domain", "aixi", "infotheory-rs", "Ratio", "pyaixi"])
    ratios = []
    for domain in options.domains:
        cells, ratio = make_row(domain, options)
        print_row(cells)
        ratios.append(ratio)
    print_row(["Geometric mean", "", "", f"{geometric_mean(ratios):.0f}", ""])


if __name__ == "__main__":
    main()
