"""AIμ's mean reward in an environment: the reference for agents without the true model."""

import argparse
import time

import numpy as np

import aixi
from aixi.agents.aimu import EXACT_DISCOUNT, aimu
from aixi.cli.output import print_table
from aixi.environments.pomdp_world import pomdp_world
from aixi.environments.registry import WORLDS
from aixi.environments.world_env import WorldEnv, make_world
from aixi.planners.value_iteration.belief_mdp import BeliefMDP

PUBLISHED = list(WORLDS)[:8]


def compute_aimu_reward(world, per_episode=False, cycles=20_000, seed=0):
    """AIμ's mean reward per cycle, or per episode: exact where possible, else from one run."""
    agent = aimu(world, seed)
    if not per_episode and (exact := compute_exact_reward_rate(agent)) is not None:
        return exact
    history = aixi.run(agent, WorldEnv(world), cycles, seed)
    return float(history.episode_returns.mean()) if per_episode else history.mean_reward


def compute_exact_reward_rate(agent):
    """(1 − γ)·V at γ near 1, where every belief is listed and no episode ends; else None."""
    if not isinstance(agent.planner, BeliefMDP):
        return None
    table = agent.model.table
    if any(percept.terminated for percept in table.percepts[1:]):
        return None
    value, all_legal = 0.0, np.ones(agent.actions.count, bool)
    for observation, (probability, _) in table.openings.items():
        agent.model.start(observation)
        value += probability * agent.planner.plan(agent.model, all_legal).value
    return value * (1 - EXACT_DISCOUNT)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("worlds", nargs="*", default=PUBLISHED, help="names or .pomdp files")
    parser.add_argument("--cycles", type=int, default=100_000)
    options = parser.parse_args()
    aimu(make_world("tiger"))  # Compiles.
    rows = []
    for name in options.worlds:
        world = make_world(name) if name in WORLDS else pomdp_world(name)
        start_time = time.process_time()
        agent = aimu(world, seed=0)
        seconds, exact = time.process_time() - start_time, compute_exact_reward_rate(agent)
        history = aixi.run(agent, WorldEnv(world), options.cycles, seed=0)
        batches = [batch.mean() for batch in np.array_split(history.rewards, 50)]
        figures = ("–" if x is None else f"{x:.4f}" for x in (world.optimum, exact))
        run = f"{history.mean_reward:.4f} ± {np.std(batches, ddof=1) / 50**0.5:.4f}"
        rows.append([name, *figures, run, f"{seconds:.2f}"])
    print_table(
        ["environment", "optimum", "exact", "run ± standard error", "seconds to plan"], rows
    )


if __name__ == "__main__":
    main()
