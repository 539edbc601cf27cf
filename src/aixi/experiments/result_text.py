"""The tables of a comparison as text, for a terminal, a page or LaTeX."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from aixi.core.markup import format_cell

type Row = dict[str, Any]
_MISSING = format_cell(None)
_SCORE_MEANINGS = frozendict(
    final="over the last fifth of a run", mean="over a whole run", frozen="of the frozen agent"
)


class Section(NamedTuple):
    header: list[str]
    rows: list[list[str]]
    notes: list[str]
    label_count: int
    """The number of leading columns that hold names, not numbers."""


def format_summary(
    summary: Sequence[Row], failures: Sequence[Row], score: str | None = None
) -> Section:
    """Return a row for each agent in each environment. A ``score`` selects its columns alone."""
    rows = list(map(_format_summary_row, summary))
    notes = ["Means over seeds ± 95% intervals. Rewards are per cycle; final is the last fifth."]
    if score:
        names = "environment", "agent", "runs", f"{score} reward", f"{score} return", "regret"
        rows = [{name: row[name] for name in names} for row in rows]
    elif any(row["level"] is not None and row["level_metric"] == "return" for row in summary):
        notes.append("Where episodes end, the level is a return.")
    seeds: dict[tuple[str, str, str], list[str]] = {}
    for row in failures:
        seeds.setdefault((row["agent"], row["environment"], row["error"]), []).append(
            str(row["seed"])
        )
    notes += [
        f"Failed: {agent} in {env}, with seed {', '.join(failed)}: {error}"
        for (agent, env, error), failed in seeds.items()
    ]
    header = [name for name in next(iter(rows), {}) if any(row[name] != _MISSING for row in rows)]
    return Section(header, [[row[name] for name in header] for row in rows], notes, 2)


def _format_summary_row(row: Row) -> dict[str, str]:
    def format_mean(name: str) -> str:
        mean, margin = row[name], row[f"{name}_margin"]
        if not margin or margin < 1e-12 * abs(mean):
            return format_cell(mean)
        decimals = min(max(1 - math.floor(math.log10(margin)), 0), 4)
        return f"{mean:z,.{decimals}f} ± {margin:,.{decimals}f}"

    reached = f"{format_cell(row['cycles_to_level'])} ({row['reached_level']} of {row['runs']})"
    return {
        "environment": format_cell(row["environment"]),
        "agent": format_cell(row["agent"]),
        "runs": f"{row['runs']}" + f", {row['failed']} failed" * bool(row["failed"]),
        **{
            f"{score} {metric}": format_mean(f"{score}_{metric}")
            for metric in ("reward", "return")
            for score in ("mean", "final", "frozen")
        },
        "optimum": format_cell(row["optimum"]),
        "regret": format_mean("regret"),
        "level": format_cell(row["level"]),
        "cycles to level": _MISSING if row["level"] is None else reached,
        "seconds": _MISSING if row["seconds"] is None else f"{row['seconds']:,.2f}",
    }


def format_aggregate(
    aggregate: Sequence[Row], improvements: Sequence[Row], excluded_environments: Sequence[str]
) -> Section:
    """Return each agent's interquartile mean, and the probability that the first agent beats it."""
    first = aggregate[0]
    header = ["agent", "interquartile mean"]
    rows = [[format_cell(row["agent"]), _format_estimate(row, "iqm")] for row in aggregate]
    if improvements:
        header.append(f"P({format_cell(first['agent'])} > agent)")
        wins = [row for row in improvements if row["agent"] == first["agent"]]
        cells = [_MISSING, *(_format_estimate(row, "probability") for row in wins)]
        rows = [[*row, cell] for row, cell in zip(rows, cells, strict=True)]
    notes = [
        f"Normalised reward or return {_SCORE_MEANINGS[first['score']]}, in "
        f"{first['environments']:,} environments, with 95% stratified bootstrap intervals."
    ]
    if excluded_environments:
        notes.append(f"Left out, as an agent has no run there: {', '.join(excluded_environments)}.")
    return Section(header, rows, notes, 1)


def _format_estimate(row: Row, name: str) -> str:
    interval = "" if row["lower"] is None else f" [{row['lower']:z.2f}, {row['upper']:z.2f}]"
    return f"{row[name]:z.2f}{interval}"
