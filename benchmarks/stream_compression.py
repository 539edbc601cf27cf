"""Bits a byte and speed of aixi.complexity beside zpaq, PPMd and infotheory-rs."""

import argparse
import resource
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
lazy import infotheory_rs
lazy import pyppmd

import aixi
from aixi.formats.sequences import read_file

MIN_TIMED_BYTES = 400_000
PPMD_ORDERS = (4, 6, 8, 16, 32)


def compute_aixi_bits(data):
    return aixi.complexity(data).bits


def make_ppmd_coder(order):
    return lambda data: 8 * len(pyppmd.compress(data, max_order=order, mem_size=256 << 20))


def make_infotheory_coder(name, *settings):
    context = infotheory_rs.InfotheoryCtx(getattr(infotheory_rs.RateBackend, name)(*settings))
    return lambda data: len(data) * context.entropy_rate_bytes(data, -1)


def make_zpaq_coder(executable):
    """Return the bits of ``zpaq -m5``'s archive, less those of an archive of one byte."""

    def compute_archive_bits(data):
        with tempfile.TemporaryDirectory() as directory:
            Path(directory, "data").write_bytes(data)
            command = [executable, "add", "archive.zpaq", "data", "-m5", "-threads", "1"]
            subprocess.run(command, cwd=directory, check=True, capture_output=True)
            return 8 * Path(directory, "archive.zpaq").stat().st_size

    overhead_bits = compute_archive_bits(b"x")
    return lambda data: compute_archive_bits(data) - overhead_bits


def get_cpu_seconds():
    """Return the CPU time of this process and of its finished children."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def measure_coder(code_length, contents):
    """For each file, its bits and the CPU seconds that they took."""
    rows = []
    for content in contents:
        start_time = get_cpu_seconds()
        rows.append((code_length(content), get_cpu_seconds() - start_time))
    return np.array(rows).T


def compare_coders(directory, arguments):
    files = sorted(path for path in directory.iterdir() if path.is_file())
    contents = [path.read_bytes() for path in files]
    sizes = np.array([len(content) for content in contents])
    results = {"aixi": measure_coder(compute_aixi_bits, contents)}
    if arguments.zpaq:
        results["zpaq -m5"] = measure_coder(make_zpaq_coder(arguments.zpaq), contents)
    if arguments.ppmd:
        orders = np.array(
            [measure_coder(make_ppmd_coder(order), contents) for order in PPMD_ORDERS]
        )
        results["PPMd 6"] = orders[PPMD_ORDERS.index(6)]
        results["PPMd best"] = orders[orders[:, 0].argmin(axis=0), :, np.arange(len(files))].T
    if arguments.infotheory:
        results["it CTW 16"] = measure_coder(make_infotheory_coder("ctw", 16), contents)
        results["it CTW 32"] = measure_coder(make_infotheory_coder("ctw", 32), contents)
        results["it PPMd"] = measure_coder(make_infotheory_coder("ppmd"), contents)

    def print_row(label, values, note=""):
        print(f"{label:24}" + "".join(f"{value:>11.3f}" for value in values) + note)

    print(f"\n{'bits a byte':24}" + "".join(f"{name:>11}" for name in results) + "  aixi MB/s")
    own_bits, own_seconds = results["aixi"]
    for row, path in enumerate(files):
        speed = f"{sizes[row] / own_seconds[row] / 1e6:11.2f}"
        print_row(path.name, [bits[row] / sizes[row] for bits, _ in results.values()], speed)
    print_row("all bytes", [bits.sum() / sizes.sum() for bits, _ in results.values()])
    print_row(
        "saving, mean of files", [np.mean(1 - own_bits / bits) for bits, _ in results.values()]
    )
    if (large := sizes >= MIN_TIMED_BYTES).any():
        speeds = [sizes[large].sum() / seconds[large].sum() for _, seconds in results.values()]
        print_row("MB/s, 400 kB and up", np.array(speeds) / 1e6)


def measure_long_stream(megabytes):
    """Words from a Zipf law over a large vocabulary, so new contexts keep occurring."""
    rng = np.random.default_rng(0)
    vocabulary = [
        bytes(rng.integers(97, 123, size, np.uint8)) for size in rng.integers(2, 11, 200_000)
    ]
    data = b"".join(
        b" ".join(vocabulary[rank] for rank in rng.zipf(1.1, 250_000) % len(vocabulary))[: 10**6]
        for _ in range(megabytes)
    )
    start_time = time.process_time()
    bits = compute_aixi_bits(data)
    speed = len(data) / (time.process_time() - start_time) / 1e6
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3
    print(f"{len(data):,} bytes: {bits / len(data):.3f} bits a byte, {speed:.2f} MB/s of CPU time")
    print(f"peak memory {peak:,.0f} MB, the data included")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="holds calgary/ and dna/lambda_virus.fa")
    parser.add_argument("--others", type=Path, help="a directory of files of any kind")
    parser.add_argument("--zpaq", metavar="PROGRAM", help="run this zpaq executable too")
    parser.add_argument("--ppmd", action="store_true", help="run pyppmd too")
    parser.add_argument("--infotheory", action="store_true", help="run that peer too (slow)")
    parser.add_argument("--long", type=int, metavar="MB", help="run this much generated text")
    arguments = parser.parse_args()
    compute_aixi_bits(b"Load the kernels before any timing starts.")
    if arguments.data:
        compare_coders(arguments.data / "calgary", arguments)
        bases = read_file(arguments.data / "dna" / "lambda_virus.fa").symbols
        print(f"\nphage lambda: {compute_aixi_bits(bases) / len(bases):.4f} bits a base")
    if arguments.others:
        compare_coders(arguments.others, arguments)
    for size in (10_000, 1_000_000):
        noise = np.random.default_rng(0).bytes(size)
        print(f"{size:,} random bytes: {compute_aixi_bits(noise) / size:.5f} bits a byte")
    if arguments.long:
        measure_long_stream(arguments.long)


if __name__ == "__main__":
    main()
