"""The performance metrics of a run."""

import math
from typing import Any

import numpy as np
lazy from scipy.special import stdtrit

from aixi.core.arrays import Floats, Ints
from aixi.core.history import History
from aixi.core.markup import format_cell

CURVE_POINTS = 200
FINAL_FRACTION = 0.2
WINDOW_FRACTION = 0.05

type Curve = dict[str, list[Any]]
"""For each block of a run: its last ``cycle``, its mean ``reward``, the number of ``episodes``
that ended in it, and their mean ``return``, which is None if there are none."""


def count_final_items(count: int) -> int:
    return math.ceil(count * FINAL_FRACTION)


def compute_scores(history: History, optimum: float | None, since: int = 0) -> dict[str, Any]:
    """Scores of the cycles after the first ``since``. "Final" is the last fifth of those."""
    cycles = len(history) - since
    total = float(history.rewards[since:].sum())
    earlier = int((history.terminated | history.truncated)[:since].sum())
    returns = history.episode_returns[earlier:]
    episodes = len(returns)
    return {
        "cycles": cycles,
        "mean_reward": history.compute_recent_reward(cycles),
        "final_reward": history.compute_recent_reward(count_final_items(cycles)),
        "total_reward": total,
        "optimum": optimum,
        "regret": None if optimum is None else optimum * cycles - total,
        "episodes": episodes,
        "mean_return": float(returns.mean()) if episodes else None,
        "final_return": float(returns[-count_final_items(episodes) :].mean()) if episodes else None,
    }


def format_scores(result: dict[str, Any]) -> list[tuple[str, str]]:
    """Return (name, text) for each score of a run and of its frozen evaluation."""
    lines = [("Mean reward", result["mean_reward"], "a cycle")]
    if result["cycles"] > 1:
        last = f"over the last {count_final_items(result['cycles']):,} cycles"
        lines.append(("Final reward", result["final_reward"], last))
    if frozen := result.get("frozen"):
        span = f"over {frozen['cycles']:,} further cycles, neither learning nor exploring"
        lines.append(("Frozen reward", frozen["mean_reward"], span))
    if result["optimum"] is not None:
        lines.append(("Optimum", result["optimum"], "a cycle, in the long run"))
        lines.append(("Regret", result["regret"], "in all, against the optimum"))
    if result["episodes"]:
        lines.append(
            ("Mean return", result["mean_return"], f"over {result['episodes']:,} episodes")
        )
        last = f"over the last {count_final_items(result['episodes']):,}"
        lines.append(("Final return", result["final_return"], last))
    if frozen and frozen["episodes"]:
        lines.append(("Frozen return", frozen["mean_return"], f"over {frozen['episodes']:,}"))
    return [(name, f"{format_cell(value)} {unit}") for name, value, unit in lines if value == value]


def format_headline(result: dict[str, Any]) -> str:
    parts = [f"{result['agent']} in {result['environment']}: {result['cycles']:,} cycles"]
    parts += [f"resumed after {result['resumed_at']:,}"] * bool(result.get("resumed_at"))
    parts += [f"after {result.get('log_cycles', 0):,} from a log"] * ("log_cycles" in result)
    parts += [f"seed {result['seed']}"] * (result.get("seed") is not None)
    return ", ".join(parts + ["interrupted"] * bool(result.get("interrupted")))


def compute_block_means(values: Floats, count: int = CURVE_POINTS) -> tuple[Ints, Floats]:
    """Split into up to ``count`` nearly equal blocks. Return their end indices and means."""
    edges = np.unique(np.linspace(0, len(values), count + 1).round().astype(int))
    return edges[1:], np.diff(np.append(0, values.cumsum())[edges]) / np.diff(edges)


def find_episode_ends(history: History) -> Ints:
    """Return the cycle, counted from 1, at which each of ``history.episode_returns`` ended."""
    return np.flatnonzero(history.terminated | history.truncated) + 1


def compute_curve(history: History) -> Curve:
    ends, means = compute_block_means(history.rewards)
    blocks = np.searchsorted(ends, find_episode_ends(history))
    counts = np.bincount(blocks, minlength=len(ends)).tolist()
    totals = np.bincount(blocks, history.episode_returns, len(ends)).tolist()
    returns = [total / n if n else None for total, n in zip(totals, counts, strict=True)]
    return {"cycle": ends.tolist(), "reward": means.tolist(), "episodes": counts, "return": returns}


def get_block_totals(curve: Curve, metric: str) -> tuple[Floats, Ints]:
    """Return each block's sum of ``metric``, "reward" or "return", and the number of its terms."""
    counts = np.array(curve["episodes"]) if metric == "return" else np.diff([0, *curve["cycle"]])
    return np.nan_to_num(np.array(curve[metric], float)) * counts, counts


def compute_cycles_to_level(level: float, curve: Curve, metric: str = "reward") -> int | None:
    """The end of the first twentieth of a run that averages ``level``, as does all from it on.

    Returns are averaged over the episodes that end in a span, which must have at least one.
    """
    totals, counts = get_block_totals(curve, metric)
    surplus = np.append(0, (totals - level * counts).cumsum())
    term_counts = np.append(0, counts.cumsum())
    width = max(round(len(counts) * WINDOW_FRACTION), 1)
    is_reached = np.minimum(surplus[width:], surplus[-1]) - surplus[:-width] >= -1e-9
    starts = np.flatnonzero(is_reached & (term_counts[width:] > term_counts[:-width]))
    return int(curve["cycle"][starts[0] + width - 1]) if len(starts) else None


def compute_confidence_interval(samples: Any) -> tuple[Any, Any]:
    """Along the first axis: the mean, and half the width of its 95% Student's t interval."""
    values = np.asarray(samples, float)
    if len(values) < 2:
        return values[0], values[0] * np.nan
    error = values.std(axis=0, ddof=1) / math.sqrt(len(values))
    return values.mean(axis=0), stdtrit(len(values) - 1, 0.975) * error
