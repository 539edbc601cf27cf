"""The median value that aixi.minimize finds in 25 and 50 calls, beside GPSampler's in 50."""

import argparse
import json
from pathlib import Path
from time import process_time

import numpy as np
from minimization_functions import FUNCTIONS, HELD_OUT, Problem

import aixi

CALLS = 50
LONG_RUN_CALLS = 500


def convert_domain(domain):
    if isinstance(domain, tuple):
        return aixi.Interval(*domain[:2], log="log" in domain)
    return range(domain) if domain > 0 else list(range(-domain))


def run_minimize(factory, seed, calls):
    """Return the noise-free value of the best point, and the CPU-seconds taken."""
    problem, start_time = Problem(factory, seed), process_time()
    space = {name: convert_domain(domain) for name, domain in problem.domains.items()}
    result = aixi.minimize(problem.evaluate_noisy, space, calls, seed)
    return problem.evaluate_exact(result.best_point), process_time() - start_time


def print_comparison(name, peer_runs):
    """Print one Markdown row, for the seeds of ``peer_runs``."""
    factory, seeds = FUNCTIONS[name], list(map(int, peer_runs))
    peer_values, peer_seconds = np.array([[r["value"], r["seconds"]] for r in peer_runs.values()]).T
    half_values = [run_minimize(factory, seed, CALLS // 2)[0] for seed in seeds]
    values, seconds = np.array([run_minimize(factory, seed, CALLS) for seed in seeds]).T
    cells = [
        name + " †" * (factory in HELD_OUT),
        len(Problem(factory, 0).domains),
        *(f"{np.median(column):.4g}" for column in (half_values, values, peer_values)),
        f"{np.sum(values <= peer_values + 1e-9)} of {len(seeds)}",
        f"{np.median(seconds):.1f}, {np.median(peer_seconds):.1f}",
    ]
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", type=Path, help="the JSON file of minimization_peer.py")
    parser.add_argument("--functions", nargs="+", choices=FUNCTIONS, default=list(FUNCTIONS))
    options = parser.parse_args()
    peer_runs = json.loads(options.peer.read_text())
    aixi.minimize(lambda x: x, {"x": (0.0, 1.0)}, 5)  # Compiles, or loads the cache.
    print("| Function | Settings | aixi, 25 | aixi, 50 | GPSampler, 50 | As low | CPU-seconds |")
    for name in options.functions:
        print_comparison(name, peer_runs[name])
    for name in ("branin", "hartmann", "different_powers", "weighted_bits"):
        value, seconds = run_minimize(FUNCTIONS[name], 0, LONG_RUN_CALLS)
        print(f"{name}, {LONG_RUN_CALLS} calls: {value:.6g} in {seconds:.1f} CPU-seconds")


if __name__ == "__main__":
    main()
