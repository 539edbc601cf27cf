"""The CPU time and peak memory of `aixi fit` on a CSV log of `bearing`, start-up included."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from logs import write_frame
from logs_tasks import Bearing

OPTIONS = "--observation vibration,temp,rpm --episode unit --time day --save policy.aixi --json"


def measure_fit(row_count, directory):
    frame = write_frame(Bearing, "random 8%", row_count, seed=0).drop(columns="terminated")
    frame["day"] = frame.groupby("unit").cumcount()
    frame.sort_values("day", kind="stable").round(4).to_csv(directory / "log.csv", index=False)
    del frame
    command = [sys.executable, "-m", "aixi", "fit", "log.csv", *OPTIONS.split()]
    with subprocess.Popen(command, cwd=directory, stdout=subprocess.PIPE) as process:
        value = json.load(process.stdout)["value"]
        usage = os.wait4(process.pid, 0)[2]
    print(
        f"{row_count:,} rows: {usage.ru_utime + usage.ru_stime:.1f} CPU s, "
        f"{usage.ru_maxrss / 1e6:.2f} GB, value {value['lower']:.2f} to {value['upper']:.2f}"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", type=int, nargs="*", default=[3000, 1_000_000])
    for row_count in parser.parse_args().rows:
        with tempfile.TemporaryDirectory() as directory:
            measure_fit(row_count, Path(directory))
