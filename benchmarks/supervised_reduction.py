"""How much sooner agents learn a relation with examples than from reward alone."""

import argparse

import gymnasium as gym
import numpy as np

import aixi
from aixi.agents.registry import make_agent
from aixi.cli.output import print_table

SETTINGS = {"bayes": {"horizon": 1}}


def record_errors(name, rate, seed, options):
    """For each cycle, whether the answer was wrong."""
    sizes = {"items": options.items, "answers": options.answers}
    env = gym.make("aixi/Examples-v0", example_rate=rate, relation_seed=seed, **sizes)
    agent = make_agent(name, env, seed, **SETTINGS.get(name, {}))
    return np.array(aixi.run(agent, env, options.cycles, seed).rewards) == 0


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--agents", nargs="+", default=["bayes"])
    parser.add_argument("--items", type=int, default=16)
    parser.add_argument("--answers", type=int, default=8)
    parser.add_argument("--cycles", type=int, default=600)
    parser.add_argument("--seeds", type=int, default=10)
    options = parser.parse_args()
    rows = []
    for name in options.agents:
        for rate in (0.5, 0.0):
            errors = np.array([record_errors(name, rate, s, options) for s in range(options.seeds)])
            last = np.median([np.flatnonzero(run).max(initial=-1) + 1 for run in errors])
            late = errors[:, -options.cycles // 4 :].mean()
            rows.append((name, rate, f"{errors.sum(axis=1).mean():.1f}", last, f"{late:.1%}"))
    print_table(["agent", "examples", "mistakes", "last mistake", "errors, last quarter"], rows)
