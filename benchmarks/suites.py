"""The default agent on POPGym, bsuite and MiniGrid, with no wrapper and no settings."""

import argparse
import resource
from time import process_time

import numpy as np
from agent import print_markdown

import aixi
from aixi.experiments.suites import get_suite

BSUITE_CYCLES = {
    "bandit/0": 1000,
    "bandit_noise/8": 1000,
    "bandit_scale/0": 1000,
    "cartpole/0": 2400,
    "cartpole_noise/8": 2400,
    "cartpole_scale/0": 2400,
    "cartpole_swingup/0": 5000,
    "catch/0": 5000,
    "catch_noise/8": 2400,
    "catch_scale/0": 2400,
    "deep_sea/5": 20_000,
    "deep_sea_stochastic/0": 2400,
    "discounting_chain/0": 10_000,
    "memory_len/9": 2400,
    "memory_size/3": 2400,
    "mountain_car/0": 2400,
    "mountain_car_noise/8": 2400,
    "mountain_car_scale/0": 2400,
    "umbrella_distract/9": 5000,
    "umbrella_length/9": 5000,
}
MINIGRID_CYCLES = {
    "DoorKey-5x5": 20_000,
    "Empty-Random-5x5": 4000,
    "GoToDoor-5x5": 4000,
    "RedBlueDoors-6x6": 4000,
    "Unlock": 4000,
}
SUITES = {
    "popgym": get_suite("popgym"),
    "bsuite": {f"bsuite/{name}": cycles for name, cycles in BSUITE_CYCLES.items()},
    "minigrid": {f"MiniGrid-{name}-v0": cycles for name, cycles in MINIGRID_CYCLES.items()},
}
WARMUP_CYCLES = 150
DEFAULT_CYCLES = 5000
"""For a task that no suite lists, and for the random policy."""


def compute_mean_return(history, first_cycle):
    """Return the mean return of the episodes that end from ``first_cycle`` on, or else NaN."""
    ends = np.flatnonzero(history.terminated | history.truncated)
    returns = np.diff(np.cumsum(history.rewards)[ends], prepend=0)[ends >= first_cycle]
    return float(returns.mean()) if len(returns) else np.nan


def measure_task(name, cycles, seed):
    """Return a row of the table. The time includes the environment's."""
    env = aixi.make_env(name)
    random_history = aixi.run(aixi.make_agent("random", env, seed), env, DEFAULT_CYCLES, seed)
    agent, start_seconds = aixi.Agent(env.observation_space, env.action_space, seed), process_time()
    history = aixi.run(agent, env, cycles, seed)
    milliseconds = 1000 * (process_time() - start_seconds) / cycles
    returns = compute_mean_return(random_history, 0), compute_mean_return(history, 0.75 * cycles)
    leader = agent.explain().hypotheses[0].name
    return name, f"{cycles:,}", *[f"{r:.3g}" for r in returns], leader, f"{milliseconds:.1f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(SUITES), help="suites or tasks")
    parser.add_argument("--cycles", type=int, help="for every task, in place of its own")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    task_cycles = {**suite for suite in SUITES.values()}
    names = [*SUITES.get(name, [name]) for name in options.names]
    for name in names:  # Compiles the kernels, or loads them, outside the timed runs.
        env = aixi.make_env(name)
        aixi.run(aixi.Agent(env.observation_space, env.action_space, 0), env, WARMUP_CYCLES, 0)
    rows = (
        measure_task(name, options.cycles or task_cycles.get(name, DEFAULT_CYCLES), options.seed)
        for name in names
    )
    print_markdown(["Task", "Cycles", "Random", "Agent", "Leading class", "ms a cycle"], rows)
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024} MB")


if __name__ == "__main__":
    main()
