"""aixi.predict on OEIS sequences beside an exact linear recurrence, and its calibration."""

import argparse
import hashlib
import math
import random
import statistics
import time
from fractions import Fraction
from itertools import pairwise
from pathlib import Path

import aixi
from aixi.cli.output import print_table
from aixi.synthesis.algebra import find_shortest_recurrence

BANDS = (0, 0.1, 0.5, 0.8, 0.9, 0.97, 1)


def load_sequences(directory, part):
    """Half of the file, in an order that a hash of each sequence's number fixes."""
    text = (directory / "oeis" / "easy.txt").read_text()
    rows = [line.strip(", ").split(",") for line in text.splitlines()]
    rows.sort(key=lambda row: hashlib.sha256(row[0].encode()).digest())
    half = len(rows) // 2
    return [list(map(int, row[1:])) for row in (rows[:half] if part == "tuning" else rows[half:])]


def predict_by_recurrence(terms, count):
    _, weights = find_shortest_recurrence(terms)
    known = list(terms)
    for _ in range(count if weights else 0):
        total = sum(weight * known[-lag] for lag, weight in enumerate(weights) if lag)
        known.append(Fraction(-total) / weights[0])
    return known[len(terms) :]


def format_accuracy(outcomes):
    """Format the fraction of correct outcomes, with its Wilson 95% interval."""
    correct, total, z = sum(outcomes), len(outcomes), 1.96
    if not total:
        return "0 of 0", "", ""
    middle = (correct + z * z / 2) / (total + z * z)
    margin = z * math.sqrt(correct * (total - correct) / total + z * z / 4) / (total + z * z)
    interval = f"{max(middle - margin, 0):.1%} to {middle + margin:.1%}"
    return f"{correct} of {total}", f"{correct / total:.1%}", interval


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="holds oeis/easy.txt")
    parser.add_argument("--part", choices=("held-out", "tuning"), default="held-out")
    parser.add_argument("--sample", type=int, default=400, help="how many sequences")
    parser.add_argument("--given", type=int, default=25)
    parser.add_argument("--count", type=int, default=10)
    parser.add_argument("--effort", type=float, default=1.0)
    parser.add_argument(
        "--random", action="store_true", help="random digits instead of OEIS sequences"
    )
    options = parser.parse_args()
    length = options.given + options.count
    if options.random:
        generator = random.Random(options.part)
        sample = [generator.choices(range(10), k=length) for _ in range(options.sample)]
    else:
        sample = [
            terms for terms in load_sequences(options.data, options.part) if len(terms) >= length
        ]

    results, linear, seconds = [], [], []
    for terms in sample[: options.sample]:
        given, expected = terms[: options.given], terms[options.given : length]
        start = time.process_time()
        prediction = aixi.predict(given, options.count, effort=options.effort)
        seconds.append(time.process_time() - start)
        results.append((prediction.confidence, prediction.next == expected))
        linear.append(predict_by_recurrence(given, options.count) == expected)

    def format_band(low, high):
        return format_accuracy(
            [correct for confidence, correct in results if low < confidence <= high]
        )

    rows = [("aixi.predict", *format_band(-1, 1)), ("linear recurrence", *format_accuracy(linear))]
    rows.append(("confidence over 90%", *format_band(0.9, 1)))
    rows += [
        (f"confidence {a:.0%} to {b:.0%}", *format_band(a or -1, b)) for a, b in pairwise(BANDS)
    ]
    print_table(("", f"all {options.count} right", "share", "95% interval"), rows)
    later = seconds[1:] or seconds
    print(
        f"\nCPU seconds for a sequence: first {seconds[0]:.2f}, with imports; then median "
        f"{statistics.median(later):.2f}, mean {statistics.mean(later):.2f}, most {max(later):.2f}"
    )


if __name__ == "__main__":
    main()
