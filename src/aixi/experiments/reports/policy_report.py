"""The report of a policy that was fitted to a log."""

import numpy as np

from aixi.agents.offline import summary
from aixi.agents.offline.fitting import FitResult
from aixi.agents.offline.improvement import compute_rule_probabilities
from aixi.core.arrays import Floats, Ints
from aixi.experiments.reports.charts import add_legend
from aixi.experiments.reports.page import Figure, Page, create_axes, format_label

MAX_PLOTTED_ACTIONS, MAX_PLOTTED_FEATURES, MAX_POINTS = 8, 3, 16
MAX_COVERAGE_SHAPE = 30, 40


def build_policy_page(result: FitResult) -> Page:
    log = result.dataset.full_log
    page = Page(f"A policy for {log.schema.action.name}").add_text(result.fit.describe_verdict())
    _add_values(page, result)
    clauses = summary.list_clauses(result)
    page.add_heading("The policy, beside the log").add_table(
        ["#", "when", "policy", "rows", "the log did", "rows that agree"],
        [(number, *clause) for number, clause in enumerate(clauses, 1)],
    )
    page.add_heading("Coverage").add_figure(
        _plot_coverage(result),
        "coverage",
        "The logged rows for each clause of the table above and each action. A blank cell was "
        "never tried.",
    )
    _add_model(page, result)
    page.add_heading("The trials that would teach most").add_text(
        "The gain is the expected improvement per cycle if the value of that action were known "
        "exactly. It ranks the trials, and ignores their cost."
    )
    page.add_table(["when", "try", "logged rows", "gain"], summary.list_trials(result))
    page.add_heading("The log").add_text(f"{log.describe_size()}.")
    return page.add_table(["role", "column", "values"], log.describe_columns())


def _add_values(page: Page, result: FitResult) -> None:
    values = {"policy": result.fit.value, "logged behaviour": result.fit.baseline_value}
    figure, axes = create_axes(format_label(summary.describe_unit(result)), height=1.5)
    for row, (mean, lower, upper) in enumerate(values.values()):
        axes.errorbar(mean, -row, xerr=[[mean - lower], [upper - mean]], fmt="o", capsize=4)
    axes.set(yticks=[0, -1], yticklabels=list(values), ylim=(-1.6, 0.6))
    page.add_heading("Value").add_figure(figure, "values", "Means with 95% intervals.")
    rows = [(name, *value) for name, value in values.items()]
    if evaluation := result.evaluation:
        rows += [
            ("held-out check: pooled over similar rows", *evaluation.pooled.compute_interval()),
            ("held-out check: doubly robust", *evaluation.doubly_robust.compute_interval()),
        ]
    page.add_table([summary.describe_unit(result), "mean", "lower", "upper"], rows)
    page.add_text(" ".join(summary.list_notes(result)))


def _plot_coverage(result: FitResult) -> Figure:
    counts, labels = summary.count_clause_actions(result), result.fit.log.schema.action.labels
    rows, columns = (
        np.sort(np.argsort(-counts.sum(axis=axis), kind="stable")[:limit])
        for axis, limit in zip((1, 0), MAX_COVERAGE_SHAPE, strict=True)
    )
    counts = counts[np.ix_(rows, columns)]
    figure, axes = create_axes("action", "clause", height=1.2 + 0.25 * len(rows))
    shades = np.log(np.where(counts > 0, counts, np.nan))
    axes.imshow(shades, cmap="Blues", aspect="auto", vmin=-1, vmax=2 * np.nanmax(shades) + 1)
    for row, column in np.argwhere(counts):
        size = 8 if len(columns) <= 16 else 5
        axes.text(column, row, counts[row, column], ha="center", va="center", size=size)
    names = [format_label(str(labels[column]), 16) for column in columns]
    axes.set_xticks(range(len(columns)), names, rotation=90 * (sum(map(len, names)) > 70))
    axes.set_yticks(range(len(rows)), rows + 1)
    axes.grid(False)
    return figure


def _add_model(page: Page, result: FitResult) -> None:
    kernels = {
        result.fit.log.schema.reward: result.model.reward.basis.kernel,
        "the value of the next state": result.model.successor.basis.kernel,
    }
    page.add_heading("The learned model").add_table(
        ["quantity", "depends on, most relevant first"],
        [
            (name, ", ".join(summary.list_kernel_inputs(result, kernel)) or "nothing detectable")
            for name, kernel in kernels.items()
        ],
    )
    tree = (result.fit.rule if result.fit.departs else result.fit.behaviour).tree
    features = dict.fromkeys(split.feature for split in tree.splits if split)
    for feature in list(features)[:MAX_PLOTTED_FEATURES]:
        name = result.dataset.tracker.specs[feature].name
        page.add_figure(
            _plot_advantages(result, feature),
            f"advantages by {name}",
            f"By {name}: how much more each action earns than the policy's choice, later cycles "
            "included. A line is drawn where the log supports the action. The bands are two "
            "posterior standard deviations.",
        )


def _plot_advantages(result: FitResult, feature: int) -> Figure:
    dataset, spec = result.dataset, result.dataset.tracker.specs[feature]
    values = dataset.features[:, feature]
    groups = _group_values(values, is_exact=bool(spec.labels))
    positions = np.array([np.median(values[groups == group]) for group in range(groups.max() + 1)])
    ticks = [spec.labels[int(p)] if spec.labels else f"{p:.4g}" for p in positions]
    figure, axes = create_axes(format_label(spec.name), "advantage")
    usage = (
        compute_rule_probabilities(result.fit.rule, dataset) + dataset.logged_probabilities
    ).sum(0)
    for action in np.sort(np.argsort(-usage)[:MAX_PLOTTED_ACTIONS]):
        is_supported = dataset.is_supported[:, action]
        counts = np.bincount(groups, is_supported)
        means, deviations = (
            np.bincount(groups, table[:, action] * is_supported) / np.where(counts, counts, np.nan)
            for table in result.advantages
        )
        label = format_label(str(dataset.log.schema.action.labels[action]), 24)
        (line,) = axes.plot(means, "o-", markersize=3, label=label)
        bounds = means - 2 * deviations, means + 2 * deviations
        axes.fill_between(range(len(means)), *bounds, color=line.get_color(), alpha=0.15, lw=0)
    axes.set_xticks(range(len(ticks)), [format_label(tick, 12) for tick in ticks], size=8)
    add_legend(figure)
    return figure


def _group_values(values: Floats, is_exact: bool) -> Ints:
    """Number the distinct values if they are few or symbols, and otherwise quantile bins."""
    distinct, groups = np.unique(values, return_inverse=True)
    if is_exact or len(distinct) <= MAX_POINTS:
        return groups
    edges = np.quantile(values, np.arange(1, MAX_POINTS) / MAX_POINTS)
    return np.unique(np.searchsorted(edges, values), return_inverse=True)[1]
