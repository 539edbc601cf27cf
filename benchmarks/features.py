"""Time every feature, as a command and in Python, and print a Markdown table."""

import argparse
import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import chdir, contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
from feature_jobs import AGENT_FEATURES
from feature_tool_jobs import TOOL_FEATURES
from markdown_table import format_figure, print_header, print_row

FEATURES = AGENT_FEATURES | TOOL_FEATURES
MAXRSS_PER_MB = 10**6 if sys.platform == "darwin" else 10**6 / 1024
HEADER = ("Feature", "Input", "Cold", "Command", "Python", "MB", "Peer")


class ProcessResult(NamedTuple):
    seconds: float
    megabytes: int
    output: str
    has_compiled: bool


class Input(NamedTuple):
    size: int
    seed: int


@contextmanager
def open_job(name, job_input, options):
    """Yield a job in a new directory, which holds a copy of its setup command's output."""
    setup_directory = options.directory / f"{name}-{job_input.size}-{job_input.seed}"
    with tempfile.TemporaryDirectory() as directory, chdir(directory):
        job = FEATURES[name].make_job(job_input.size, np.random.default_rng(job_input))
        if job.setup_command:
            if not setup_directory.exists():
                run_process(["-m", "aixi", *shlex.split(job.setup_command)], options)
                shutil.copytree(directory, setup_directory)
            shutil.copytree(setup_directory, directory, dirs_exist_ok=True)
        yield job


def run_process(arguments, options, standard_input="", cache_name="cache"):
    """Run a new interpreter to its exit. Raise RuntimeError if it fails."""
    cache = options.directory / cache_name
    cached_files = set(cache.rglob("*"))
    with (
        tempfile.TemporaryFile("w+") as stdin,
        tempfile.TemporaryFile("w+") as stdout,
        tempfile.TemporaryFile("w+") as stderr,
    ):
        stdin.write(standard_input)
        stdin.seek(0)
        start_time = time.perf_counter()
        child = subprocess.Popen(
            [sys.executable, *arguments],
            stdin=stdin,
            stdout=stdout,
            stderr=stderr,
            env=os.environ | {"NUMBA_CACHE_DIR": str(cache)},
        )
        _, child.returncode, usage = os.wait4(child.pid, 0)
        wall_seconds = time.perf_counter() - start_time
        stdout.seek(0)
        stderr.seek(0)
        if child.returncode:
            raise RuntimeError(stderr.read().strip().rpartition("\n")[2])
        return ProcessResult(
            usage.ru_utime + usage.ru_stime if options.cpu else wall_seconds,
            round(usage.ru_maxrss / MAXRSS_PER_MB),
            stdout.read(),
            has_compiled=bool(set(cache.rglob("*")) - cached_files),
        )


def run_command(name, job_input, options, cache_name="cache"):
    with open_job(name, job_input, options) as job:
        arguments = ["-m", "aixi", *shlex.split(job.command)]
        return run_process(arguments, options, job.standard_input, cache_name)


def run_calls(name, inputs, options, cache_name="cache", form="python"):
    """Run ``time_calls`` in a new process."""
    for job_input in inputs:
        with open_job(name, job_input, options):  # Runs the setup command outside that process.
            pass
    request = json.dumps([form, str(options.directory), inputs])
    arguments = [__file__, name, "--calls", request, *["--cpu"] * options.cpu]
    return run_process(arguments, options, cache_name=cache_name)


def time_calls(name, options):
    """Print the seconds of one call on each input."""
    form, directory, inputs = json.loads(options.calls)
    options.directory = Path(directory)
    clock, seconds = time.process_time if options.cpu else time.perf_counter, []
    for job_input in map(Input._make, inputs):
        with open_job(name, job_input, options) as job:
            if job.setup_call:
                job.setup_call()
            start_time = clock()
            getattr(job, form)()
            seconds.append(clock() - start_time)
    print(json.dumps(seconds))


def measure_warm(run, *arguments):
    """Repeat a run that had to compile a kernel."""
    result = run(*arguments)
    return run(*arguments) if result.has_compiled else result


def format_seconds(*values):
    return "/".join(map(format_figure, values))


def format_size(size):
    for scale, suffix in (10**6, "M"), (10**3, "k"):
        if size >= scale:
            return f"{size / scale:g}{suffix}"
    return str(size)


def measure_row(name, options):
    feature, cells, results = FEATURES[name], {"Feature": name}, []
    inputs = [Input(size, options.seed) for size in feature.sizes]
    first_input = Input(feature.sizes[0], options.seed + 1)
    with open_job(name, inputs[0], options) as job:
        has_command, has_call = bool(job.command), bool(job.python)
    if feature.unit:
        cells["Input"] = f"{'/'.join(map(format_size, feature.sizes))} {feature.unit}"
    if feature.measure_cold and not options.warm_cache:
        run, cold_input = (run_command, inputs[0]) if has_command else (run_calls, inputs[:1])
        cells["Cold"] = format_seconds(run(name, cold_input, options, "cold").seconds)
        if (cold_cache := options.directory / "cold").exists():
            shutil.copytree(cold_cache, options.directory / "cache", dirs_exist_ok=True)
            shutil.rmtree(cold_cache)
    if has_command:
        results += [measure_warm(run_command, name, job_input, options) for job_input in inputs]
        cells["Command"] = format_seconds(*(result.seconds for result in results))
    if has_call:
        results.append(measure_warm(run_calls, name, [first_input, *inputs], options))
        cells["Python"] = format_seconds(*json.loads(results[-1].output)[1:])
    cells["MB"] = max(result.megabytes for result in results)
    if feature.peer:
        output = run_calls(name, [first_input, *inputs], options, form="peer").output
        cells["Peer"] = f"{feature.peer} {format_seconds(*json.loads(output)[1:])}"
    return [cells.get(title, "") for title in HEADER]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="FEATURE", help=", ".join(FEATURES))
    parser.add_argument("--cpu", action="store_true", help="CPU time, for a busy machine")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument(
        "--warm-cache", type=Path, metavar="DIRECTORY", help="use this cache, and skip cold runs"
    )
    parser.add_argument("--calls", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if unknown := set(options.names) - set(FEATURES):
        parser.error(f"unknown features: {', '.join(sorted(unknown))}")
    if options.calls:
        time_calls(options.names[0], options)
        return
    print_header(HEADER)
    has_failed = False
    with tempfile.TemporaryDirectory() as directory:
        options.directory = Path(directory)
        if options.warm_cache:
            options.warm_cache.mkdir(parents=True, exist_ok=True)
            (options.directory / "cache").symlink_to(options.warm_cache.resolve())
        for name in options.names or FEATURES:
            try:
                print_row(measure_row(name, options))
            except RuntimeError as error:
                print(f"{name} failed: {error}", file=sys.stderr)
                has_failed = True
    sys.exit(int(has_failed))


if __name__ == "__main__":
    main()
