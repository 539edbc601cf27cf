"""MC-AIXI-CTW, Self-AIXI and AIQI at equal CPU time: each learns, then a frozen copy is scored."""

import argparse
from statistics import mean
from time import process_time

from paper_domains import PAPER

import aixi
from aixi.experiments.loop import Interaction

FINAL_EPSILON = 0.01
CYCLES_PER_UPDATE = 20


def evaluate_agent(name, domain, seed, seconds, options):
    """Return the number of cycles learned in ``seconds``, and the frozen copy's mean reward."""
    env, paper = aixi.make_env(domain), PAPER[domain]
    settings = {"rewards": paper.rewards, "depth": paper.depth, "horizon": paper.horizon}
    if name != "aiqi":
        settings["simulations"] = options.simulations
    agent = aixi.make_agent(name, env, seed, epsilon_decay=1, **settings)
    interaction, start_time = Interaction(agent, env, seed), process_time()
    while (progress := (process_time() - start_time) / seconds) < 1:
        agent.epsilon = FINAL_EPSILON**progress
        interaction.advance(CYCLES_PER_UPDATE)
    return agent.cycles, aixi.run(agent.frozen(), env, options.scored, seed + 1000).mean_reward


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("domains", nargs="*", default=["biased-rps", "kuhn-poker", "cheese-maze"])
    parser.add_argument("--agents", nargs="+", default=["mc-aixi-ctw", "self-aixi", "aiqi"])
    parser.add_argument("--seconds", type=float, default=2, help="CPU time of learning")
    parser.add_argument("--simulations", type=int, default=200)
    parser.add_argument("--scored", type=int, default=1000, help="cycles that are scored")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    options = parser.parse_args()
    for name in options.agents:  # Compiles the kernels before any timing.
        env = aixi.make_env("coin-flip")
        aixi.run(aixi.make_agent(name, env, 0, epsilon=0), env, 10, 0)
    print(f"{'domain':15}{'agent':13}{'cycles':>8}{'mean':>8}  each seed")
    for domain in options.domains:
        for name in options.agents:
            runs = [
                evaluate_agent(name, domain, s, options.seconds, options) for s in options.seeds
            ]
            cycles, scores = zip(*runs, strict=True)
            row = f"{domain:15}{name:13}{mean(cycles):8.0f}{mean(scores):8.3f} "
            print(row, *(f"{score:.3f}" for score in scores), flush=True)


if __name__ == "__main__":
    main()
