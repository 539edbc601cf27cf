"""The charts of a report."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from aixi.core.arrays import Floats, Ints
from aixi.core.explanation import MAX_DISPLAYED_ACTIONS
from aixi.experiments.reports.page import Figure, create_axes, format_label
from aixi.experiments.traces import Sample

SHOWN_HYPOTHESES = 7
_METRIC_LABELS = frozendict(
    {"reward": "reward per cycle", "return": "episode return", "regret": "cumulative regret"}
)


class Band(NamedTuple):
    """A line with an interval around it. Each array has shape [point_count]."""

    cycles: Ints | Floats
    means: Floats
    margins: Floats


def add_legend(figure: Figure) -> None:
    figure.legend(loc="outside right upper", frameon=False, fontsize="small")


def plot_curves(bands: Mapping[str, Band], metric: str, optimum: float | None = None) -> Figure:
    """Plot ``metric``, which is "reward", "return" or "regret", against the cycle."""
    figure, axes = create_axes("cycle", _METRIC_LABELS[metric])
    for index, (name, (cycles, means, margins)) in enumerate(bands.items()):
        style = ("-", "--", "-.")[index // 10 % 3]
        marker = "o" if np.isfinite(means).sum() == 1 else ""
        (line,) = axes.plot(cycles, means, style, marker=marker, label=format_label(name, 36))
        color = line.get_color()
        axes.fill_between(cycles, means - margins, means + margins, color=color, alpha=0.18, lw=0)
    if optimum is not None:
        axes.axhline(optimum, color="#444", linestyle=":", label="optimum")
    # With few seeds a band can be far wider than the lines, and would flatten them.
    levels = np.concatenate([np.asarray(line.get_ydata(), float) for line in axes.lines])
    if len(levels := levels[np.isfinite(levels)]) and (padding := np.ptp(levels) / 3):
        low, high = axes.get_ylim()
        axes.set_ylim(max(low, levels.min() - padding), min(high, levels.max() + padding))
    add_legend(figure)
    return figure


def plot_interquartile_means(rows: Sequence[Mapping[str, Any]]) -> Figure:
    figure, axes = create_axes("interquartile mean of normalised scores", "", 1 + 0.35 * len(rows))
    for index, row in enumerate(rows):
        if row["lower"] is not None:
            width = row["upper"] - row["lower"]
            axes.barh(index, width, 0.5, row["lower"], color=f"C{index}", alpha=0.4)
        axes.vlines(row["iqm"], index - 0.25, index + 0.25, color=f"C{index}", linewidth=2)
    axes.use_sticky_edges = False
    axes.set_yticks(range(len(rows)), [format_label(row["agent"], 36) for row in rows])
    axes.set_ylim(len(rows) - 0.5, -0.5)
    return figure


def plot_posterior(samples: Sequence[Sample]) -> Figure | None:
    """Plot the hypotheses with the highest final weights or the highest summed weights."""
    samples = [sample for sample in samples if sample["hypotheses"]]
    weights = [Counter[str]() for _ in samples]
    for sample_weights, sample in zip(weights, samples, strict=True):
        for name, weight, _ in sample["hypotheses"]:
            sample_weights[name] += weight
    overall = sum(weights, Counter[str]())
    if not overall or len(samples) < 2:
        return None
    top_hypotheses = [*weights[-1].most_common(2), *overall.most_common()]
    names = list(dict.fromkeys(name for name, _ in top_hypotheses))[:SHOWN_HYPOTHESES]
    weight_matrix = np.array(
        [[sample_weights[name] for sample_weights in weights] for name in names]
    )
    cycles = [max(sample["cycle"], 1) for sample in samples]
    figure, axes = create_axes("cycle", "posterior weight")
    axes.stackplot(
        cycles, weight_matrix, labels=[format_label(name, 44) for name in names], alpha=0.85
    )
    if weight_matrix.sum(axis=0).min() < 0.99:
        axes.fill_between(
            cycles, weight_matrix.sum(axis=0), 1, color="#dde2e8", label="others", lw=0
        )
    axes.set(xscale="log", ylim=(0, 1))
    axes.margins(x=0)
    add_legend(figure)
    return figure


def _get_code_length(sample: Sample) -> float | None:
    """The agent's own code length, or else the mixture's: bits(ν) + log₂ w(ν) for any ν."""
    if sample["code_length"] is not None:
        return sample["code_length"]
    for _, weight, bits in sample["hypotheses"]:
        if bits is not None and weight > 0:
            return float(bits + np.log2(weight))
    return None


def plot_code_length(samples: Sequence[Sample]) -> Figure | None:
    known = [(s["cycle"], bits) for s in samples if (bits := _get_code_length(s)) is not None]
    if len(known) < 2:
        return None
    cycles, totals = np.array(known).T
    figure, axes = create_axes("cycle", "bits so far")
    axes.plot(cycles, totals, label="bits so far")
    rates: Any = axes.twinx()
    rates.stairs(
        np.diff(totals) / np.diff(cycles), cycles, baseline=None, color="C1", label="bits a cycle"
    )
    rates.set(ylabel="bits a cycle", ylim=(0, None))
    rates.spines["top"].set_visible(False)
    axes.set_xscale("log")
    add_legend(figure)
    return figure


def plot_action_values(values: Mapping[str, float]) -> Figure | None:
    if not values:
        return None
    best = sorted(values.items(), key=lambda item: -item[1])[:MAX_DISPLAYED_ACTIONS]
    figure, axes = create_axes("value", "action", height=0.9 + 0.28 * len(best))
    colors = ["C0" if value == best[0][1] else "#aab6c4" for _, value in best]
    axes.scatter([value for _, value in best], range(len(best)), s=60, color=colors)
    for row, (_, value) in enumerate(best):
        axes.annotate(f"{value:.4g}", (value, row), (8, -3), textcoords="offset points", size=8)
    axes.set_yticks(range(len(best)), [format_label(name) for name, _ in best])
    axes.margins(x=0.12)
    axes.set_ylim(len(best) - 0.5, -0.5)
    return figure
