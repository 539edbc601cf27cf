"""``aixi fit``: a policy from a log of past decisions."""

from pathlib import Path
from typing import Annotated

import typer

from aixi.cli.options import EncodingOption, ForceFlag, ReportOption
from aixi.cli.output import JsonFlag, SeedOption, print_json, progress_bar
from aixi.core.text import escape_unprintable
from aixi.experiments.reports.paths import list_report_outputs
from aixi.formats.output_paths import Output, validate_output_paths
lazy from aixi.agents.offline.summary import describe_unit, list_clauses, list_notes
lazy from aixi.experiments.fitted_policy import FittedPolicy, fit_policy
lazy from aixi.formats.log_file import read_log


def _make_column_option(text: str) -> object:
    return typer.Option(metavar="COLUMN", help=text)


def command(
    path: Annotated[Path, typer.Argument(metavar="LOG", help="A CSV, .xlsx or Parquet table.")],
    observation: Annotated[
        list[str], _make_column_option("What was seen. Separate names by spaces or commas.")
    ],
    more_observations: Annotated[list[str] | None, typer.Argument(hidden=True, metavar="")] = None,
    action: Annotated[str, _make_column_option("What was then done.")] = "action",
    reward: Annotated[str, _make_column_option("What that earned.")] = "reward",
    episode: Annotated[str | None, _make_column_option("The unit, such as a machine.")] = None,
    time: Annotated[str | None, _make_column_option("Orders an episode's rows.")] = None,
    terminated: Annotated[str | None, _make_column_option("Whether the episode ended.")] = None,
    propensity: Annotated[
        str | None, _make_column_option("The logged action's probability.")
    ] = None,
    save: Annotated[Path | None, typer.Option(metavar="FILE", help="Save the policy.")] = None,
    report: ReportOption = None,
    encoding: EncodingOption = None,
    force: ForceFlag = False,
    seed: SeedOption = 0,
    as_json: JsonFlag = False,
) -> None:
    """Fit a policy to a log of past decisions, and estimate its value."""
    validate_output_paths([Output(save), *list_report_outputs(report, None)], [path], force=force)
    with progress_bar() as bar:
        task = bar.add_task("reading", total=None)
        log = read_log(
            path,
            observation=[*observation, *(more_observations or ())],
            action=action,
            reward=reward,
            episode=episode,
            time=time,
            terminated=terminated,
            propensity=propensity,
            encoding=encoding,
        )
        fitted = fit_policy(
            log,
            seed,
            progress=lambda completed, total: bar.update(
                task, completed=completed, total=total, description="fitting"
            ),
        )
    if save:
        fitted.policy.save(save, force=force)
    if report:
        fitted.report(report, force=force)
    if as_json:
        _print_object(fitted)
        return
    print(log, fitted, sep="\n\n")
    for written in filter(None, (save, report)):
        print(escape_unprintable(f"Wrote {written}"))


def _print_object(fitted: FittedPolicy) -> None:
    log = fitted.result.dataset.full_log
    print_json(
        {
            "rows": len(log),
            "episodes": log.is_start.sum(),
            "columns": {name: values for _, name, values in log.describe_columns()},
            "unit": describe_unit(fitted.result),
            "value": fitted.value._asdict(),
            "baseline_value": fitted.baseline_value._asdict(),
            "departs": fitted.departs,
            "rule": [clause._asdict() for clause in list_clauses(fitted.result)],
            "notes": list_notes(fitted.result),
        }
    )
