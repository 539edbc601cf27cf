"""The bounds of aixi.solve on .pomdp files, beside those of SARSOP at equal time."""

import argparse
import re
import subprocess
import tempfile
import time
from pathlib import Path
from types import SimpleNamespace

import aixi
from aixi.cli.output import print_table
from aixi.planners.point_based import hsvi

PRECISION = 1e-4
SARSOP_LOG_ROW = re.compile(r"^ *([\d.]+) +\d+ +\d+ +(\S+) +(\S+) +\S+ +\d+ +\d+ *$", re.MULTILINE)
"""Its columns are time, trials, backups, lower bound, upper bound, gap, vectors and beliefs."""


def run_sarsop(binary, path, seconds, target_gap):
    """Return the lower bound, upper bound and CPU seconds in the last row of SARSOP's log."""
    options = ["--timeout", str(seconds), "--precision", f"{target_gap:.12f}"]
    with tempfile.TemporaryDirectory() as directory:  # SARSOP writes its policy there.
        process = subprocess.run(
            [binary.resolve(), *options, path.resolve()],
            cwd=directory,
            capture_output=True,
            text=True,
            check=False,
        )
    rows = SARSOP_LOG_ROW.findall(process.stdout)
    if process.returncode or not rows:
        print(f"SARSOP gave no bounds for {path}: {(process.stderr or process.stdout)[-200:]}")
        return None
    elapsed, lower, upper = map(float, rows[-1])
    return lower, upper, elapsed


def format_bounds(lower, upper, elapsed):
    return [f"{lower:.6g}", f"{upper:.6g}", f"{upper - lower:.3g}", f"{elapsed:.2f}"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path, help="the .pomdp files")
    parser.add_argument("--seconds", type=float, default=1, help="the budget of each solver")
    parser.add_argument("--sarsop", type=Path, help="the path of SARSOP's pomdpsol binary")
    parser.add_argument(
        "--cpu-time", action="store_true", help="limit aixi by CPU time, as SARSOP limits itself"
    )
    options = parser.parse_args()
    if options.sarsop and not options.sarsop.is_file():
        parser.error(f"--sarsop {options.sarsop} is not a file")
    if options.cpu_time:
        hsvi.time = SimpleNamespace(monotonic=time.process_time)
    rows = []
    for path in options.files:
        start_time = time.process_time()
        try:
            model = aixi.read_pomdp(path)
            read_seconds = time.process_time() - start_time
            aixi.solve(model.pomdp, model.discount, seconds=0)  # This compiles the kernels.
        except aixi.InputError as error:
            print(f"Skipped {path.name}: {error}")
            continue
        start_time = time.process_time()
        solution = aixi.solve(
            model.pomdp, model.discount, seconds=options.seconds, precision=PRECISION
        )
        bounds = solution.lower, solution.upper, time.process_time() - start_time
        rows.append([path.stem, f"{read_seconds:.2f}", "aixi", *format_bounds(*bounds)])
        target_gap = PRECISION * max(abs(solution.lower), PRECISION)
        if options.sarsop and (
            bounds := run_sarsop(options.sarsop, path, options.seconds, target_gap)
        ):
            rows.append([path.stem, "", "SARSOP", *format_bounds(*bounds)])
    print_table(["file", "CPU s to read", "solver", "lower", "upper", "gap", "CPU s"], rows)


if __name__ == "__main__":
    main()
