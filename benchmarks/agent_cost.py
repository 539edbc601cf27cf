"""Measures the time per cycle of the default agent, and of one decision of infotheory-rs."""

import argparse
import resource
from statistics import geometric_mean
from time import process_time

import numpy as np
from agent import print_markdown
from paper_domains import PAPER

import aixi


def measure_cycle_seconds(domain, cycles, seed=0):
    """Return the CPU time of act and perceive in each cycle, excluding the environment's time."""
    env = aixi.make_env(domain)
    agent = aixi.Agent(env.observation_space, env.action_space, seed)
    agent.start(env.reset(seed=seed)[0])
    seconds = np.zeros(cycles)
    for cycle in range(cycles):
        start_time = process_time()
        action = agent.act()
        seconds[cycle] = process_time() - start_time
        observation, reward, *_ = env.step(action)
        start_time = process_time()
        agent.perceive(action, observation, reward)
        seconds[cycle] += process_time() - start_time
    return seconds


def compare_with_peer(domains, cycles):
    from peers_infotheory import milliseconds_per_decision

    rows = []
    for domain in domains:
        milliseconds, peer_milliseconds = (
            1000 * measure_cycle_seconds(domain, cycles),
            milliseconds_per_decision(domain, 30),
        )
        rows.append(
            [
                domain,
                milliseconds.mean(),
                f"{peer_milliseconds:.1f}",
                peer_milliseconds / milliseconds.mean(),
                f"{milliseconds.max():.0f}",
            ]
        )
    mean = geometric_mean(row[3] for row in rows)
    rows = [[*row[:3], f"{row[3]:.0f}", row[4]] for row in [*rows, ["**All**", "", "", mean, ""]]]
    print_markdown(["Domain", "ms a cycle", "Peer's ms", "Ratio", "Longest pause, ms"], rows)


def measure_long_run(domain, cycles):
    seconds = measure_cycle_seconds(domain, cycles)
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
    growth = seconds.sum() / seconds[: cycles // 10].sum()
    totals = f"{seconds.sum():.0f}", f"{growth:.1f}", f"{seconds.max():.1f}"
    return [domain, f"{cycles:,}", *totals, megabytes]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("domains", nargs="*", default=list(PAPER))
    parser.add_argument("--cycles", type=int, default=10_000)
    parser.add_argument("--long", action="store_true", help="compare a run with its first tenth")
    options = parser.parse_args()
    for domain in ("tiger", "1d-maze"):  # Compiles, or loads the cache.
        measure_cycle_seconds(domain, 300)
    if options.long:
        header = ["Domain", "Cycles", "Seconds", "Over the first tenth", "Longest pause, s", "MB"]
        print_markdown(
            header, (measure_long_run(domain, options.cycles) for domain in options.domains)
        )
    else:
        compare_with_peer(options.domains, options.cycles)


if __name__ == "__main__":
    main()
