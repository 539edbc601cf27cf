"""The plots of a model's effects and of its policy."""

import math
import textwrap
from collections.abc import Sequence
from typing import Any

from aixi.core.plot import Plot
from aixi.experiments.reports.page import Figure, Page, format_label

COLUMN_COUNT, LABEL_WIDTH = 3, 30
MAX_LISTED_VALUES = 5
"""With at most this many distinct values, each gets its own tick or legend entry."""
CAPTIONS = frozendict(
    effects="How each prediction depends on each input, averaged over the other inputs.",
    policy="The best action in states that the agent has visited.",
)


def _wrap_label(label: str) -> str:
    return "\n".join(
        format_label(line, 2 * LABEL_WIDTH) for line in textwrap.wrap(label, LABEL_WIDTH)
    )


def draw_plots(plots: Sequence[Plot]) -> Figure:
    """Draw ``plots`` in a grid."""
    column_count = min(len(plots), COLUMN_COUNT)
    row_count = math.ceil(len(plots) / column_count)
    figure = Figure((8, (4 if len(plots) == 1 else 2.5) * row_count), layout="constrained")
    for index, plot in enumerate(plots, 1):
        axes = figure.add_subplot(row_count, column_count, index)
        axes.set_xlabel(_wrap_label(plot.x_label), fontsize="small")
        axes.set_ylabel(_wrap_label(plot.y_label), fontsize="small")
        axes.tick_params(labelsize="small")
        if plot.colors:
            points = axes.scatter(plot.x, plot.y, 12, plot.colors)
            title = _wrap_label(plot.color_label)
            if len(set(plot.colors)) <= MAX_LISTED_VALUES:
                axes.legend(*points.legend_elements(), title=title, fontsize="small")
            else:
                figure.colorbar(points).set_label(title, fontsize="small")
        else:
            axes.plot(plot.x, plot.y, "." if plot.is_scatter else "-")
        if len(set(plot.x)) <= MAX_LISTED_VALUES:
            axes.set_xticks(sorted(set(plot.x)))
    return figure


def add_model_plots(page: Page, rows: Sequence[Sequence[Any]], name: str = "") -> None:
    """Add a figure for each section of the plots, which ``rows`` hold as a trace stores them."""
    plots = [Plot(*row) for row in rows]
    for section, caption in CAPTIONS.items():
        if members := [plot for plot in plots if plot.section == section]:
            page.add_figure(draw_plots(members), f"{name} {section}".strip(), caption)
