"""The report of one run."""

from typing import Any

import numpy as np

from aixi.core.arrays import Floats, Ints
from aixi.core.explanation import Edge
from aixi.core.history import History
from aixi.experiments.reports import charts
from aixi.experiments.reports.graph import plot_model_graph, select_edges
from aixi.experiments.reports.model_plots import add_model_plots
from aixi.experiments.reports.page import Page
from aixi.experiments.scores import (
    compute_block_means,
    find_episode_ends,
    format_headline,
    format_scores,
)
from aixi.experiments.traces import Trace

POINTS = 40
REGRET_CAPTION = "Optimum × cycles − total reward. It is level where the agent acts optimally."


def build_run_page(result: dict[str, Any], history: History, trace: Trace) -> Page:
    page = Page(f"{result['agent']} in {result['environment']}")
    page.add_text(format_headline(result)).add_table(None, format_scores(result))
    if len(history):
        _add_learning_curves(page.add_heading("Learning"), result, history)
    add_trace(page, trace)
    return page


def _add_learning_curves(page: Page, result: dict[str, Any], history: History) -> None:
    agent, optimum, rewards = result["agent"], result["optimum"], history.rewards
    if len(returns := history.episode_returns) > 1:
        band = _compute_band(returns, find_episode_ends(history))
        figure = charts.plot_curves({agent: band}, "return")
        subject = "return in blocks of episodes"
    else:
        band = _compute_band(rewards, np.arange(1, len(rewards) + 1))
        figure = charts.plot_curves({agent: band}, "reward", optimum)
        subject = "reward in blocks of cycles"
    caption = "The band is ±2 standard errors within each block, as if its values were independent."
    page.add_figure(figure, "learning curve", f"Mean {subject}. {caption}")
    if optimum is not None:
        cycles = np.append(0, compute_block_means(rewards)[0])
        regrets = np.append(0, (optimum - rewards).cumsum())[cycles]
        figure = charts.plot_curves({agent: charts.Band(cycles, regrets, 0 * regrets)}, "regret")
        page.add_figure(figure, "cumulative regret", REGRET_CAPTION)


def _compute_band(values: Floats, cycles: Ints) -> charts.Band:
    """Average ``values``, which were observed at ``cycles``, in blocks."""
    count = min(POINTS, max(len(values) // 5, min(len(values), 10)))
    ends, means = compute_block_means(values, count)
    variances = np.maximum(compute_block_means(values**2, count)[1] - means**2, 0)
    degrees_of_freedom = np.maximum(np.diff(ends, prepend=0) - 1, 1)
    middles = compute_block_means(cycles.astype(float), count)[1]
    return charts.Band(middles, means, 2 * np.sqrt(variances / degrees_of_freedom))


def add_trace(page: Page, trace: Trace, name: str = "", level: int = 2) -> None:
    """Sections on what one agent believed. ``name`` goes before the names of their figures."""
    samples = trace["samples"]
    if not samples:
        return
    edges = [Edge(*edge) for edge in trace["edges"]]
    drawn = select_edges(edges)
    page.add_heading("What the agent believes", level)
    for figure, subject, caption in (
        (
            charts.plot_posterior(samples),
            "posterior",
            "The weight of the leading hypotheses over time.",
        ),
        (
            charts.plot_code_length(samples),
            "code length",
            "−log₂ of the probability that the agent gave its percepts: lower is better.",
        ),
        (
            plot_model_graph(drawn) if drawn else None,
            "model",
            "The learned model. A thicker arrow is more probable, and a loop leads back to its "
            f"own state. It shows {len(drawn):,} of the {len(edges):,} transitions.",
        ),
        (
            charts.plot_action_values(samples[-1]["action_values"]),
            "action values",
            f"The value of each action after cycle {samples[-1]['cycle']:,}.",
        ),
    ):
        if figure is not None:
            page.add_figure(figure, f"{name} {subject}".strip(), caption)
    add_model_plots(page, trace["plots"], name)
    with page.add_collapsible("The agent's explanation in words"):
        page.add_preformatted(trace["explanation"])
    for replay in trace["replays"]:
        page.add_heading(replay["title"], level).add_replay(replay)
