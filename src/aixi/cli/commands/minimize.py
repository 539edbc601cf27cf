"""aixi minimize: run a program at well-chosen settings, or suggest the next trial of a table."""

import math
import os
from pathlib import Path
from typing import Annotated, Any

import typer

from aixi.cli.options import EncodingOption
from aixi.cli.output import JsonFlag, SeedOption, print_json, print_table, progress_bar
from aixi.core.errors import AixiError, InputError, validate_integer
from aixi.core.text import escape_unprintable
lazy from aixi.experiments.interrupts import InterruptGuard
lazy from aixi.formats.output_paths import Output, validate_output_paths
lazy from aixi.problems.minimization.minimizer import Minimizer
lazy from aixi.problems.minimization.program import CallError, Program
lazy from aixi.problems.minimization.results_file import ResultsFile
lazy from aixi.problems.minimization.space_parser import parse_space
lazy from aixi.problems.minimization.units import DIMENSIONLESS, UnitConverter

# What follows the program's name is the program's own.
CONTEXT_SETTINGS = {"allow_interspersed_args": False}
MAX_SUGGESTIONS = 1000
SHOWN_LINES = 8


def command(
    program: Annotated[
        list[str] | None,
        typer.Argument(
            help="The program and its arguments, last of all. {NAME} stands for a setting; "
            "others are added as --NAME=VALUE. It prints its value on its last line."
        ),
    ] = None,
    settings: Annotated[
        list[str] | None,
        typer.Option("--set", "-s", help="A setting: NAME=A,B,C or NAME=LOW..HIGH[:STEP|:log]."),
    ] = None,
    ordered: Annotated[
        list[str] | None, typer.Option(help="A setting whose values are in order: NAME=A,B,C.")
    ] = None,
    results: Annotated[
        Path | None, typer.Option(help="A CSV of results so far. A program's runs are added to it.")
    ] = None,
    value: Annotated[str | None, typer.Option(help="Its column of values.")] = None,
    unit: Annotated[str, typer.Option(help="The unit of values that have none, such as ms.")] = "",
    encoding: EncodingOption = None,
    calls: Annotated[int, typer.Option(help="Calls in all, those in the CSV included.")] = 50,
    count: Annotated[int, typer.Option(help="Without a program, the trials to suggest.")] = 1,
    noisy: Annotated[
        bool | None, typer.Option("--noisy/--exact", help="Whether repeated calls can differ.")
    ] = None,
    maximize: Annotated[bool, typer.Option("--maximize", help="Seek the highest value.")] = False,
    timeout: Annotated[float | None, typer.Option(help="Seconds before a run fails.")] = None,
    explain: Annotated[bool, typer.Option("--explain", help="Show what it has learned.")] = False,
    seed: SeedOption = 0,
    json: JsonFlag = False,
) -> None:
    """Minimise a program's result over its settings, or suggest the next trial from a CSV."""
    if not settings and not ordered:
        raise InputError(
            "the space is empty: give each setting as --set NAME=A,B,C or --set NAME=1..10, "
            "before any program"
        )
    if program and program[0].lower().endswith((".csv", ".tsv", ".xlsx")):
        raise InputError(f"give a table of results as --results {program[0]}")
    if program and count != 1:
        raise InputError("--count has no use with a program; --calls sets the number of runs")
    space = parse_space(settings or [], ordered or [])
    minimizer = Minimizer(space, calls, seed, noisy=noisy, maximize=maximize)
    validate_integer("--count", count, maximum=MAX_SUGGESTIONS)
    runner = Program(program, timeout) if program else None
    file, converter, outside_lines = None, UnitConverter(unit), []
    if results is not None:
        if program:  # Rows are only appended, so any table of results is acceptable.
            inputs = [argument for argument in program if os.path.isfile(argument)]
            validate_output_paths([Output(results, lambda _: True)], inputs)
        open_file = ResultsFile.open_for_appending if runner else ResultsFile
        file = open_file(results, minimizer.space, value, unit, encoding)
        converter, outside_lines = file.converter, _load_trials(minimizer, file)

    stop_cause: BaseException | None = None
    suggestions: dict[str, Any] = {}
    if runner:
        try:
            _run_trials(minimizer, runner, converter, file)
        except (KeyboardInterrupt, InputError, OSError) as error:
            stop_cause = error  # The results so far are printed first.
    else:
        suggestions["next"] = [minimizer.ask() for _ in range(count) if not minimizer.exhausted]
    report = _build_report(minimizer, interrupted=stop_cause is not None) | suggestions
    report |= {"unit": converter.unit or None, "outside_lines": outside_lines}
    report |= {"explanation": minimizer.explain()} if explain else {}
    if json:
        print_json(report)
    else:
        _print_report(report, minimizer.space.names)
    if stop_cause is not None:
        raise stop_cause
    if runner and report["best_point"] is None and report["history"]:
        if len(minimizer.errors) < report["calls"]:
            raise AixiError("no call inside the space has succeeded; raise --calls")
        raise AixiError(f"every call failed; the last: {report['history'][-1]['error']}")


def _load_trials(minimizer: Minimizer, file: ResultsFile) -> list[int]:
    """Tell the minimiser each row of ``file``. Return the lines of those outside the space."""
    outside_lines = []
    for line, point, value in file.rows:
        if not (is_inside := minimizer.space.contains_point(point)):
            outside_lines.append(line)
        if value is not None:
            minimizer.tell_outside(point, value, "failed in an earlier run")
        elif is_inside:
            minimizer.reserve(point)
    return outside_lines


def _run_trials(
    minimizer: Minimizer, program: Program, converter: UnitConverter, file: ResultsFile | None
) -> None:
    """Make the calls that remain, and add each to ``file``."""
    guard = InterruptGuard()
    with guard.install_handler(), progress_bar() as bar:
        task = bar.add_task("", total=minimizer.calls, completed=len(minimizer.history))
        while not minimizer.done:
            point, error = minimizer.ask(), ""
            try:
                value = converter.convert_quantity(program.run_trial(point))
            except CallError as failure:
                value, error = math.nan, str(failure)
            with guard:
                minimizer.tell(point, value, error)
                if file is not None:
                    file.append_trial(point, value if math.isfinite(value) else math.nan)
            last = f"failed: {error:.60}" if error else f"last value {value:.6g}"
            bar.update(task, advance=1, description=escape_unprintable(last))


def _build_report(minimizer: Minimizer, interrupted: bool) -> dict[str, Any]:
    result = minimizer.result()
    return {
        "best_point": result.best_point,
        "best_value": result.best_value,
        "calls": len(result.history),
        "noisy": result.noisy,
        "looks_noisy": result.looks_noisy,
        "interrupted": interrupted,
        "history": [
            {"point": point, "value": value, "error": result.errors.get(index)}
            for index, (point, value) in enumerate(result.history)
        ],
    }


def _print_report(report: dict[str, Any], names: list[str]) -> None:
    if "next" not in report:
        rows = [
            [*call["point"].values(), call["error"] if math.isnan(call["value"]) else call["value"]]
            for call in report["history"]
        ]
        print_table([*names, "value"], rows)
        print()
    if report["best_point"] is not None:
        point = " ".join(f"{name}={value}" for name, value in report["best_point"].items())
        estimated = ", with the noise taken out" if report["noisy"] else ""
        unit = "" if report["unit"] in (None, DIMENSIONLESS) else f" {report['unit']}"
        best = f"{report['best_value']:.10g}{unit}{estimated}"
        print(escape_unprintable(f"Best of {report['calls']:,} calls: {best}, at {point}"))
    if lines := report["outside_lines"]:
        shown = ", ".join(map(str, lines[:SHOWN_LINES])) + ", …" * (len(lines) > SHOWN_LINES)
        print(f"Rows outside the space, which cannot be best: {len(lines):,} (line {shown}).")
    if report["looks_noisy"]:
        print("The values look noisy, which biases the best. If runs can differ, pass --noisy.")
    if report.get("next"):
        print("Try next:")
        print_table(names, [list(point.values()) for point in report["next"]])
    elif "next" in report:
        print("Every point of the space has been tried.")
    if "explanation" in report:
        print(f"\n{report['explanation']}")
