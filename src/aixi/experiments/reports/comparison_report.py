"""The report of a comparison."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from aixi.experiments.reports import charts
from aixi.experiments.reports.page import Page
from aixi.experiments.reports.run_report import POINTS, REGRET_CAPTION, add_trace
from aixi.experiments.result_text import Row, Section
from aixi.experiments.scores import Curve, compute_confidence_interval, get_block_totals

MAX_TRACES = 24


def build_comparison_page(
    sections: Sequence[Section],
    aggregate: Sequence[Row],
    runs: Mapping[tuple[str, str], Sequence[tuple[Row, dict[str, Any]]]],
) -> Page:
    """Build the report of a comparison.

    Args:
        sections: The formatted tables.
        aggregate: The interquartile means to plot, if any.
        runs: For each (environment, agent), the table row and the record of each run.
    """
    page = Page("Comparison of agents")
    for section in sections:
        page.add_table(section.header, section.rows)
        for note in section.notes:
            page.add_text(note)
    if aggregate:
        figure = charts.plot_interquartile_means(aggregate)
        page.add_figure(figure, "interquartile mean", "A bar is the 95% bootstrap interval.")
    by_environment: dict[str, dict[str, list[Any]]] = {}
    traced = []
    for (env, agent), pair in runs.items():
        if done := [record for row, record in pair if not row["error"]]:
            by_environment.setdefault(env, {})[agent] = done
        traced += [(row, record["trace"]) for row, record in pair if _has_beliefs(record)][:1]
    for env, agents in by_environment.items():
        _add_learning_curves(page.add_heading(env), env, agents)
    if traced:
        page.add_heading("Inside single runs")
    for row, trace in traced[:MAX_TRACES]:
        name = f"{row['agent']} in {row['environment']}"
        with page.add_collapsible(f"{name}, seed {row['seed']}"):
            add_trace(page, trace, name, level=3)
    if len(traced) > MAX_TRACES:
        page.add_text(
            f"{len(traced) - MAX_TRACES:,} more are left out; `aixi run --report` shows any."
        )
    versions = {
        ", ".join(f"{name} {number}" for name, number in record["versions"].items())
        for agents in by_environment.values()
        for records in agents.values()
        for record in records
    }
    seeds = ", ".join(
        map(str, dict.fromkeys(row["seed"] for pair in runs.values() for row, _ in pair))
    )
    page.add_heading("Provenance")
    return page.add_text(f"Seeds {seeds}. {'; '.join(sorted(versions))}.")


def _has_beliefs(record: dict[str, Any]) -> bool:
    trace = record.get("trace")
    return bool(trace and any(s["hypotheses"] or s["action_values"] for s in trace["samples"]))


def _add_learning_curves(page: Page, env: str, agents: Mapping[str, list[Any]]) -> None:
    optimum = next(iter(agents.values()))[0]["scores"]["optimum"]
    curves = {agent: [record["curve"] for record in records] for agent, records in agents.items()}
    is_episodic = any(any(curve["episodes"]) for runs in curves.values() for curve in runs)
    metric = "return" if is_episodic else "reward"
    bands = {agent: _average_metric(runs, metric) for agent, runs in curves.items()}
    interval = "A band is the 95% interval of the mean over seeds."
    page.add_figure(
        charts.plot_curves(bands, metric, None if is_episodic else optimum),
        f"{env} learning curves",
        f"Mean {metric} in blocks of cycles. {interval}",
    )
    if optimum is not None:
        bands = {agent: _average_regret(runs, optimum) for agent, runs in curves.items()}
        figure = charts.plot_curves(bands, "regret")
        page.add_figure(figure, f"{env} cumulative regret", f"{REGRET_CAPTION} {interval}")


def _average_metric(curves: list[Curve], metric: str) -> charts.Band:
    """Average over seeds. A block in which no episode ended repeats the run's latest return."""
    ends = np.array(curves[0]["cycle"])
    starts = np.arange(0, len(ends), max(len(ends) // POINTS, 1))
    means = []
    for curve in curves:
        totals, counts = (np.add.reduceat(a, starts) for a in get_block_totals(curve, metric))
        latest = np.maximum.accumulate(np.where(counts > 0, np.arange(len(starts)), 0))
        means.append((totals / np.where(counts > 0, counts, np.nan))[latest])
    edges = np.append(np.append(0, ends)[starts], ends[-1])
    return charts.Band((edges[:-1] + edges[1:] + 1) / 2, *compute_confidence_interval(means))


def _average_regret(curves: list[Curve], optimum: float) -> charts.Band:
    cycles = np.array([0, *curves[0]["cycle"]])
    totals = np.array([np.append(0, get_block_totals(c, "reward")[0].cumsum()) for c in curves])
    return charts.Band(cycles, *compute_confidence_interval(optimum * cycles - totals))
