"""The tidy tables of a comparison."""

import itertools
import json
import math
import statistics
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
lazy import pandas

from aixi.core.arrays import Floats
from aixi.core.errors import make_unknown_name_error, require_extra
from aixi.core.markup import format_cell, format_html_table, format_text_table
from aixi.experiments.aggregates import (
    estimate_improvement_probability,
    estimate_interquartile_mean,
)
from aixi.experiments.jobs import Job, Record
from aixi.experiments.result_text import Row, Section, format_aggregate, format_summary
from aixi.experiments.scores import compute_confidence_interval, compute_cycles_to_level
from aixi.formats.atomic import open_atomic
from aixi.formats.latex import escape_latex, format_latex_table
from aixi.formats.output_paths import Output, PathLike, make_prefix_matcher, validate_output_paths
from aixi.formats.tables import write_table
lazy from aixi.experiments.reports.comparison_report import build_comparison_page
lazy from aixi.experiments.reports.page import Page

LEVEL_SHORTFALL = 0.1
"""By default the level to reach is below the optimum by this fraction of its magnitude."""
SCORES = ("final", "mean", "frozen")
MAX_PAIRED_AGENTS = 20
"""With more agents, ``improvements`` compares only the first agent with the others."""
_AVERAGED = (
    *("mean_reward", "final_reward", "frozen_reward", "mean_return", "regret"),
    *("final_return", "frozen_return"),
)
_HEADER_PATTERNS = frozendict(
    runs=rb"environment,agent,seed,cycles,.*,environment_arguments\b",
    summary=rb"environment,agent,cycles,runs,failed,",
    curves=rb"environment,agent,seed,cycle,reward\b",
    aggregate=rb"agent,score,environments,runs,iqm,",
    improvements=rb"agent,baseline,probability,lower,upper\b",
)
_LATEX_COMMENT = r"% Tables from aixi compare. They need \usepackage{booktabs}."


def list_table_outputs(directory: PathLike) -> list[Output]:
    """Return the files that ``Comparison.save`` writes. A table with no rows is a blank line."""
    return [
        Output(Path(directory, f"{name}.csv"), make_prefix_matcher(rb"\s*\Z|" + header), True)
        for name, header in _HEADER_PATTERNS.items()
    ]


is_latex_export = make_prefix_matcher(rb"% Tables from aixi compare\.")


class Comparison:
    """Each of ``runs``, ``summary``, ``curves``, ``aggregate`` and ``improvements`` is a table:
    a list of dictionaries. docs/reference/formats.md gives their columns."""

    def __init__(
        self, finished: Sequence[tuple[Job, Record]], reused: int = 0, score: str = SCORES[0]
    ) -> None:
        self.reused = reused
        """How many of the runs were found in the cache."""
        self.score = score
        self._episodic = {job.env.label for job, record in finished if _has_episodes(record)}
        self._score_ranges = {job.env.label: job.score_range for job, _ in finished}
        self.runs = [
            _build_run_row(job, record, job.env.label in self._episodic) for job, record in finished
        ]
        self.records: dict[tuple[str, str], list[tuple[Row, Record]]] = {}
        for row, (_, record) in zip(self.runs, finished, strict=True):
            self.records.setdefault((row["environment"], row["agent"]), []).append((row, record))
        self.summary = [
            _build_summary_row([row for row, _ in pair]) for pair in self.records.values()
        ]

    @property
    def failures(self) -> list[Row]:
        return [row for row in self.runs if row["error"]]

    @property
    def curves(self) -> list[Row]:
        """The mean reward of each run in each block of cycles, named by the block's last.

        If any episode ended, a row also has the block's ``episodes`` and their mean ``return``.
        """
        names = ["cycle", "reward", *["episodes", "return"] * bool(self._episodic)]
        return [
            {"environment": env, "agent": agent, "seed": row["seed"]}
            | dict(zip(names, block, strict=True))
            for (env, agent), pair in self.records.items()
            for row, record in pair
            if not row["error"]
            for block in zip(*(record["curve"][name] for name in names), strict=True)
        ]

    @cached_property
    def normalized_scores(self) -> dict[str, dict[str, Floats]]:
        """For each agent and environment, the score of each run on a scale from 0 to 1.

        The scale is the environment's ``score_range``, or else runs from its lowest score to its
        highest. An agent with no successful run is left out, and so is an environment in which
        another agent has none.
        """
        scores: dict[str, dict[str, Floats]] = {r["agent"]: {} for r in self.summary if r["runs"]}
        for env, score_range in self._score_ranges.items():
            raw_scores = [self._list_scores(env, agent) for agent in scores]
            if raw_scores and all(raw_scores):
                low, high = score_range or (min(map(min, raw_scores)), max(map(max, raw_scores)))
                for by_environment, values in zip(scores.values(), raw_scores, strict=True):
                    by_environment[env] = (np.array(values) - low) / (high - low or 1.0)
        return {agent: by_environment for agent, by_environment in scores.items() if by_environment}

    def _list_scores(self, env: str, agent: str) -> list[float]:
        rows = [row for row, _ in self.records.get((env, agent), ()) if not row["error"]]
        if env not in self._episodic:
            return [row[f"{self.score}_reward"] for row in rows]
        # A run in which no episode ended scores the total reward of its one unfinished episode.
        cycle_column = "frozen_cycles" if self.score == "frozen" else "cycles"
        reward_column = "frozen_reward" if self.score == "frozen" else "mean_reward"
        return [
            row[reward_column] * row[cycle_column] if value is None else value
            for row in rows
            for value in [row[f"{self.score}_return"]]
        ]

    @cached_property
    def aggregate(self) -> list[Row]:
        """Each agent's interquartile mean of ``normalized_scores``, with its 95% interval."""
        rows = []
        for agent, by_environment in self.normalized_scores.items():
            scores = list(by_environment.values())
            iqm, lower, upper = estimate_interquartile_mean(scores)
            counts = {"environments": len(scores), "runs": sum(map(len, scores))}
            estimate = {"iqm": iqm, "lower": lower, "upper": upper}
            rows.append({"agent": agent, "score": self.score} | counts | estimate)
        return rows

    @cached_property
    def improvements(self) -> list[Row]:
        """The probability that a run of ``agent`` beats one of ``baseline``, with its interval."""
        scores = {agent: list(item.values()) for agent, item in self.normalized_scores.items()}
        pair_count = len(scores) - 1 if len(scores) > MAX_PAIRED_AGENTS else None
        rows = []
        for first, second in itertools.islice(itertools.combinations(scores, 2), pair_count):
            value, lower, upper = estimate_improvement_probability(scores[first], scores[second])
            mirrored = [None if p is None else 1 - p for p in (value, upper, lower)]
            rows += [(first, second, value, lower, upper), (second, first, *mirrored)]
        names = "agent", "baseline", "probability", "lower", "upper"
        return [dict(zip(names, row, strict=True)) for row in rows]

    def to_frame(self, table: str = "runs") -> Any:
        """Return a table as a pandas data frame."""
        if table not in _HEADER_PATTERNS:
            raise make_unknown_name_error("table", table, _HEADER_PATTERNS)
        with require_extra("learn"):
            return pandas.DataFrame(getattr(self, table))

    def to_latex(self, path: PathLike | None = None, *, force: bool = False) -> str:
        """Return the summary and the aggregate as LaTeX tables, and write them to any ``path``."""
        parts = [_LATEX_COMMENT]
        for section in self._format_sections(is_compact=True):
            table = format_latex_table(section.header, section.rows, section.label_count)
            caption = escape_latex(" ".join(section.notes))
            parts += [
                f"\\begin{{table}}\n\\centering\n\\caption{{{caption}}}\n{table}\\end{{table}}"
            ]
        text = "\n\n".join(parts) + "\n"
        if path is not None:
            validate_output_paths([Output(path, is_latex_export)], force=force)
            with open_atomic(path) as file:
                file.write(text.encode())
        return text

    def save(self, directory: PathLike, *, force: bool = False) -> None:
        """Write the tables as CSV files. Without ``force``, only earlier tables are replaced."""
        validate_output_paths(list_table_outputs(directory), force=force)
        Path(directory).mkdir(parents=True, exist_ok=True)
        for table in _HEADER_PATTERNS:
            rows = getattr(self, table)
            header = list(max(rows, key=len, default=[]))
            cells = ([row.get(name) for name in header] for row in rows)
            write_table(Path(directory, f"{table}.csv"), header, cells)

    def page(self) -> Page:
        """Return the report, which has ``save(path)`` and ``save_figures(folder)``."""
        aggregate = self.aggregate if self._shows_aggregate() else []
        return build_comparison_page(self._format_sections(), aggregate, self.records)

    def report(self, path: PathLike, *, force: bool = False) -> None:
        self.page().save(path, force=force)

    def _shows_aggregate(self) -> bool:
        """With one agent, only a given ``score_range`` makes normalised scores informative."""
        is_informative = len(self.aggregate) > 1 or all(self._score_ranges.values())
        return bool(self.aggregate) and is_informative and len(self._score_ranges) > 1

    def _list_notices(self) -> list[str]:
        """Return the first notice of each agent in each environment."""
        return [
            f"{agent} in {env}, in {len(notices)} of {len(pair)} runs. {notices[0]}"
            for (env, agent), pair in self.records.items()
            if (notices := [row["notice"] for row, _ in pair if row.get("notice")])
        ]

    def _format_sections(self, is_compact: bool = False) -> list[Section]:
        sections = [format_summary(self.summary, self.failures, self.score if is_compact else None)]
        sections[0].notes.extend(self._list_notices())
        if self._shows_aggregate():
            included = next(iter(self.normalized_scores.values()))
            excluded = [env for env in self._score_ranges if env not in included]
            sections.append(format_aggregate(self.aggregate, self.improvements, excluded))
        return sections

    def __repr__(self) -> str:
        if not self.runs:
            return "No run has ended."
        return "\n\n".join(
            "\n".join([format_text_table(header, rows), "", *map(format_cell, notes)])
            for header, rows, notes, _ in self._format_sections()
        )

    def _repr_html_(self) -> str:
        return "".join(
            format_html_table(header, rows) + format_html_table(None, zip(notes))
            for header, rows, notes, _ in self._format_sections()
        )


def _has_episodes(record: Record) -> bool:
    return "error" not in record and record["scores"]["episodes"] > 0


def _resolve_level(job: Job, record: Record, is_episodic: bool) -> tuple[float | None, str]:
    """Return the level to reach, and whether it is a ``reward`` per cycle or a ``return``."""
    optimum = record["scores"]["optimum"]
    if job.level is None and optimum is not None:
        return optimum - LEVEL_SHORTFALL * abs(optimum), "reward"
    if not is_episodic:
        return job.level, "reward"
    return record["reward_threshold"] if job.level is None else job.level, "return"


def _build_run_row(job: Job, record: Record, is_episodic: bool) -> Row:
    row = {"environment": job.env.label, "agent": job.agent.label, "seed": job.seed}
    origin = {
        "agent_name": job.agent.name,
        "agent_settings": json.dumps(job.agent.settings, default=repr),
        "environment_name": job.env.name,
        "environment_arguments": json.dumps(job.env.settings, default=repr),
    }
    if "error" in record:
        return row | {"cycles": job.cycles, "error": record["error"]} | origin
    level, metric = _resolve_level(job, record, is_episodic)
    cycles = None if level is None else compute_cycles_to_level(level, record["curve"], metric)
    return {
        **row,
        **record["scores"],
        "frozen_cycles": job.evaluate,
        "frozen_reward": record["frozen_reward"],
        "level": level,
        "cycles_to_level": cycles,
        "seconds": record["seconds"],
        "error": None,
        **origin,
        **{f"{name}_version": version for name, version in record["versions"].items()},
        "frozen_return": record["frozen_return"],
        "level_metric": metric,
        "notice": record["notice"],
    }


def _build_summary_row(rows: list[Row]) -> Row:
    successful = [row for row in rows if not row["error"]]
    summary = {name: rows[0][name] for name in ("environment", "agent", "cycles")}
    summary |= {"runs": len(successful), "failed": len(rows) - len(successful)}
    summary |= {name: successful[0][name] if successful else None for name in ("optimum", "level")}
    for name in _AVERAGED:
        values = [row[name] for row in successful if row[name] is not None]
        mean, margin = map(float, compute_confidence_interval(values)) if values else (None, None)
        summary |= {name: mean, f"{name}_margin": margin if len(values) > 1 else None}
    # The median leaves out the runs during which a process loaded or compiled its kernels.
    summary["seconds"] = (
        statistics.median(row["seconds"] for row in successful) if successful else None
    )
    times = [row["cycles_to_level"] or math.inf for row in successful]
    median = statistics.median(times or [math.inf])
    summary["cycles_to_level"] = None if median == math.inf else round(median)
    summary["reached_level"] = sum(map(math.isfinite, times))
    summary["level_metric"] = successful[0]["level_metric"] if successful else None
    return summary
