"""Scores on the universal intelligence test, beside the published ones."""

import argparse
import time

from aixi.experiments.intelligence import intelligence
from aixi.experiments.specs import Spec

PUBLISHED = {
    1_000: "Q(λ) 44.3, HLQ 49.1, MC-AIXI 41.0",
    10_000: "Q(λ) 51.5, HLQ 54.7, MC-AIXI 54.1",
    100_000: "MC-AIXI 59.6",
}
# As in the paper, Q(λ) is tuned for each run length. These were chosen on seed 100.
TUNED = {
    1_000: "q-lambda(alpha=0.5, lambda=0.5, epsilon=0.03, gamma=0.7)",
    10_000: "q-lambda(alpha=0.5, lambda=0.5, epsilon=0.02, gamma=0.8)",
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "agents",
        nargs="*",
        default=["random", "tuned", "default", "default(programs=False)"],
        help="names with any settings in brackets; 'tuned' is Q(λ) tuned for the run length",
    )
    parser.add_argument("--cycles", type=int, nargs="+", default=list(TUNED))
    parser.add_argument("--programs", type=int, default=300)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--workers", type=int)
    arguments = parser.parse_args()
    for cycles in arguments.cycles:
        print(f"\n{cycles:,} cycles. Published: {PUBLISHED.get(cycles, 'none')}")
        print(f"{'AIQ':>6} {'95%':>5} {'dropped':>8} {'seconds':>8}  agent")
        for name in arguments.agents:
            nearest = min(TUNED, key=lambda length: max(length / cycles, cycles / length))
            spec, start_time = (
                Spec.of(TUNED[nearest] if name == "tuned" else name),
                time.perf_counter(),
            )
            result = intelligence(
                spec.find_agent_factory() or spec.resolve_agent().name,
                cycles,
                arguments.programs,
                arguments.seed,
                settings=spec.settings,
                workers=arguments.workers,
            )
            seconds = time.perf_counter() - start_time
            print(
                f"{result.score:6.1f} {f'±{result.margin:.1f}':>5} {result.dropped:8} "
                f"{seconds:8.0f}  {spec.label}",
                flush=True,
            )


if __name__ == "__main__":
    main()
