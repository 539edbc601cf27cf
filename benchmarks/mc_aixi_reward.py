"""What MC-AIXI-CTW earns with the paper's settings: it learns, then a frozen copy is scored."""

import argparse
from dataclasses import replace
from time import process_time

from paper_domains import PAPER, make_paper_agent

import aixi
from aixi.environments.world_env import WorldEnv

FIDELITY_CYCLES = {"1d-maze": 5000, "grid": 5000, "biased-rps": 10_000}


def evaluate_agent(domain, seed, options):
    env = WorldEnv(domain)
    agent = make_paper_agent(domain, env, options.simulations, seed)
    aixi.run(agent, env, options.cycles or FIDELITY_CYCLES.get(domain, 25_000), seed)
    frozen = agent.frozen()
    frozen.planner = replace(frozen.planner, simulations=PAPER[domain].scored_simulations)
    return agent.cycles, aixi.run(frozen, env, options.scored, seed + 1000).mean_reward


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("domains", nargs="*", default=list(FIDELITY_CYCLES))
    parser.add_argument("--cycles", type=int, help="cycles of learning")
    parser.add_argument("--simulations", type=int, default=500, help="while learning")
    parser.add_argument("--scored", type=int, default=5000, help="cycles that are scored")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2, 3, 4])
    options = parser.parse_args()
    print(f"{'domain':15}{'cycles':>8}{'mean':>8}{'optimum':>9}{'CPU s':>7}  each seed")
    for domain in options.domains:
        began, optimum = process_time(), WorldEnv(domain).world.optimum
        cycles, scores = zip(
            *(evaluate_agent(domain, seed, options) for seed in options.seeds), strict=True
        )
        print(
            f"{domain:15}{cycles[0]:8}{sum(scores) / len(scores):8.3f}"
            f"{'' if optimum is None else f'{optimum:.3f}':>9}{process_time() - began:7.0f}  "
            + " ".join(f"{each:.3f}" for each in scores),
            flush=True,
        )


if __name__ == "__main__":
    main()
