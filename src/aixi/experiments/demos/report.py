"""Demonstrations as a page."""

from collections.abc import Mapping
from typing import Any

from aixi.experiments.demos.registry import DEMOS
from aixi.experiments.demos.results import Result, Table, format_cell
from aixi.experiments.reports.page import Page, create_axes, format_label


def build_demo_page(results: Mapping[str, Result]) -> Page:
    page = Page("The theory, run")
    for name, result in results.items():
        page.add_heading(DEMOS[name].claim).add_text(result.setting)
        for table in result.get_all_tables():
            if table.y:
                page.add_figure(_plot_table(table), name)
            page.add_table(table.header, [list(map(format_cell, row)) for row in table.rows])
    return page


def _plot_table(table: Table) -> Any:
    figure, axes = create_axes(table.header[0], table.y)
    xs, *curves = zip(*table.rows, strict=True)
    for name, ys in zip(table.header[1:], curves, strict=True):
        axes.plot(xs, ys, "--" if "bound" in name else "o-", markersize=3, label=format_label(name))
    axes.set_xscale("log" if table.log_x else "linear")
    axes.legend(frameon=False)
    return figure
