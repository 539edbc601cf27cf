"""How comparisons scale with cores, and what stepping, saving and reading cost."""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import aixi
from aixi.agents.registry import make_agent
from aixi.cli.output import print_table
from aixi.environments.lookup import make_env
from aixi.experiments.logs import learn_from
from aixi.formats.history_file import write_history


def measure_seconds(work, clock=time.process_time):
    start_time = clock()
    work()
    return clock() - start_time


def time_command(*arguments):
    line = [sys.executable, "-m", "aixi", *map(str, arguments)]
    return measure_seconds(
        lambda: subprocess.run(line, check=True, capture_output=True), time.perf_counter
    )


def measure_scaling(options, directory):
    """Wall time of the whole command, with the start of its processes."""
    arguments = ["compare", "cheese-maze", "tiger", "--agents", options.agent]
    time_command(*arguments, "--seeds", 1, "--cycles", 200, "--out", directory / "warm")
    arguments += ["--seeds", options.seeds, "--cycles", options.cycles]
    serial_seconds, parallel_seconds = (
        time_command(*arguments, "--workers", count, "--out", directory / str(count))
        for count in (1, options.workers)
    )
    yield "1 worker", f"{serial_seconds:.1f} s"
    yield (
        f"{options.workers} workers",
        f"{parallel_seconds:.1f} s, {serial_seconds / parallel_seconds:.2f}× as fast",
    )


def measure_costs(options, directory):
    """Processor time."""
    for name in ("tiger", "pacman", "FrozenLake-v1"):
        env = make_env(name)
        agent = make_agent("random", env, 0)
        spent = measure_seconds(lambda agent=agent, env=env: aixi.run(agent, env, 20_000, 0))
        yield f"a random cycle in {name}", f"{spent * 50:.0f} µs"
    for name, world, cycles in (("default", "cheese-maze", 3000), ("q-lambda", "pacman", 50_000)):
        env, path = make_env(world), directory / "agent.aixi"
        agent = make_agent(name, env, 0)
        aixi.run(agent, env, cycles, 0)
        saving = measure_seconds(lambda agent=agent, path=path: agent.save(path))
        loading = measure_seconds(lambda path=path: aixi.load(path))
        figures = (
            f"{saving * 1e3:.0f} ms, {loading * 1e3:.0f} ms, {path.stat().st_size / 1e3:.0f} kB"
        )
        yield f"save, load, size: {name} after {cycles:,} cycles of {world}", figures
    env, log = make_env("tiger"), directory / "log.csv"
    agent = make_agent("random", env, 0)
    history = aixi.run(agent, env, 100_000, 0)
    writing = measure_seconds(lambda: write_history(history, log))
    reading = measure_seconds(lambda: learn_from(agent, log))
    yield (
        "write, then read and perceive, 100,000 cycles of CSV",
        f"{writing:.2f} s, {reading:.2f} s",
    )


def measure_copies(options, directory):
    """Mean regret and processor time for one total of cycles, split among copies of tiger."""
    aixi.compare(options.agent, "tiger", 1, 300, workers=1)  # Loads the kernels.
    for copies in (None, 4, 16):
        start_time = time.process_time()
        arguments = options.agent, "tiger", options.seeds, options.cycles
        (row,) = aixi.compare(*arguments, copies=copies, workers=1).summary
        seconds = (time.process_time() - start_time) / options.seeds
        regret = f"{row['regret']:,.0f} ± {row['regret_margin']:,.0f}"
        yield (
            f"{copies or 1} copies",
            f"regret {regret}, final reward {row['final_reward']:.2f}, {seconds:.1f} s",
        )


PARTS = {"scaling": measure_scaling, "costs": measure_costs, "copies": measure_copies}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=PARTS)
    parser.add_argument("--agent", default="default")
    parser.add_argument("--seeds", type=int, default=8)
    parser.add_argument("--cycles", type=int, default=5000)
    parser.add_argument("--workers", type=int, default=2)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        print_table(["work", "measured"], list(PARTS[options.part](options, Path(directory))))


if __name__ == "__main__":
    main()
