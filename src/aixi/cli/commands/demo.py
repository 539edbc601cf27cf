"""aixi demo: a claim of the theory, computed."""

import textwrap
from typing import Annotated, Any

import typer

from aixi.cli.options import FiguresOption, ForceFlag, ReportOption
from aixi.cli.output import JsonFlag, SeedOption, print_json, print_table
from aixi.core.errors import InputError
from aixi.core.text import escape_unprintable
from aixi.experiments.demos.registry import DEMOS, run_demo
from aixi.experiments.demos.results import Result, format_cell
lazy from aixi.experiments.demos.report import build_demo_page
lazy from aixi.experiments.reports.paths import list_report_outputs
lazy from aixi.formats.output_paths import validate_output_paths


def command(
    name: Annotated[
        str | None, typer.Argument(help="A demonstration, or `all`. Leave it out for the list.")
    ] = None,
    subject: Annotated[
        str | None,
        typer.Argument(
            help="Your own case: bits for solomonoff and falling-bounds, an expression in n for "
            "berry, an environment or FILE.pomdp for separability."
        ),
    ] = None,
    seed: SeedOption = 0,
    report: ReportOption = None,
    figures: FiguresOption = None,
    force: ForceFlag = False,
    json: JsonFlag = False,
) -> None:
    """Compute a claim of the theory, and show the measured quantity beside its bound.

    The status is 1 if a bound fails.
    """
    if name is None:
        if report or figures:
            raise InputError("name the demonstration to report on, or `all`")
        _print_list(json)
        return
    validate_output_paths(list_report_outputs(report, figures), force=force)
    name = name.lower().replace("_", "-")
    results = {}
    for demo_name in DEMOS if name == "all" else [name]:
        results[demo_name] = run_demo(demo_name, subject, seed)
        if not json:
            _print_text(demo_name, results[demo_name])
    holds = all(result.holds for result in results.values())
    if json:
        records = [_to_record(*item) for item in results.items()]
        print_json({"holds": holds, "demos": records} if name == "all" else records[0])
    if report or figures:
        build_demo_page(results).write_outputs(report, figures, force=force)
    if not holds:
        raise typer.Exit(1)


def _print_list(json: bool) -> None:
    claims = {name: entry.claim for name, entry in DEMOS.items()}
    if json:
        print_json({"demos": claims})
    else:
        print_table(["demonstration", "claim"], claims.items())


def _print_text(name: str, result: Result) -> None:
    print(f"{name}: {DEMOS[name].claim}")
    print(textwrap.fill(escape_unprintable(result.setting), 90), end="\n\n")
    for table in result.get_all_tables():
        print_table(table.header, [list(map(format_cell, row)) for row in table.rows])
        print(flush=True)


def _to_record(name: str, result: Result) -> dict[str, Any]:
    return {
        "name": name,
        "claim": DEMOS[name].claim,
        "setting": result.setting,
        "holds": result.holds,
        "checks": [{**check._asdict(), "holds": check.holds} for check in result.checks],
        "tables": [{"header": table.header, "rows": table.rows} for table in result.tables],
    }
