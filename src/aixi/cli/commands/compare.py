"""aixi compare: agents × environments × seeds."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated, Any

import typer

from aixi.cli.options import (
    BinsOption,
    CopiesOption,
    EvaluateOption,
    FiguresOption,
    ForceFlag,
    ReportOption,
    SchedulerOption,
    WorkersOption,
)
from aixi.cli.output import JsonFlag, print_json
from aixi.core.errors import InputError
from aixi.core.text import escape_unprintable
from aixi.experiments.suites import SUITES
lazy from aixi.environments.lookup import imports_code
lazy from aixi.experiments.comparison import Experiment
lazy from aixi.experiments.experiment_file import parse_names, parse_seeds, read_experiment
lazy from aixi.experiments.reports.paths import list_comparison_stems, list_report_outputs
lazy from aixi.experiments.results import Comparison, is_latex_export, list_table_outputs
lazy from aixi.formats.output_paths import Output, validate_output_paths

DEFAULT_AGENTS = ("default", "q-lambda", "random")
SUITE_AGENTS = ("default", "random")
"""Tabular Q(λ) cannot take the real observations of the outside suites."""


def command(
    targets: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[FILE.toml] [ENV]...",
            help="An experiment file, or environments such as tiger or 'bandit(arms=[0.1, 0.9])'.",
        ),
    ] = None,
    agents: Annotated[
        list[str] | None,
        typer.Option(
            "--agents",
            "--agent",
            "-a",
            help="Names such as 'random,q-lambda(alpha=0.5)', or module:factory. May be repeated. "
            f"[default: {','.join(DEFAULT_AGENTS)}; for a suite, {','.join(SUITE_AGENTS)}]",
        ),
    ] = None,
    envs: Annotated[
        list[str] | None, typer.Option("--envs", "--env", help="Environments, as an option.")
    ] = None,
    suites: Annotated[
        list[str] | None,
        typer.Option("--suite", help=f"A suite of environments: {', '.join(SUITES)}."),
    ] = None,
    seeds: Annotated[
        str | None, typer.Option(help="A count, a list (3,5,8) or a range (10-19). [default: 5]")
    ] = None,
    cycles: Annotated[
        int | None,
        typer.Option(
            "--cycles", "-n", help="The length of each run. [default: 1000, or the suite's]"
        ),
    ] = None,
    level: Annotated[
        float | None,
        typer.Option(help="Count the cycles to this reward, or to this return where episodes end."),
    ] = None,
    score: Annotated[
        str | None,
        typer.Option(help="What to aggregate: final, mean or frozen. [default: final]"),
    ] = None,
    bins: BinsOption = None,
    copies: CopiesOption = None,
    evaluate: EvaluateOption = None,
    out: Annotated[
        Path, typer.Option(metavar="DIRECTORY", help="Keep finished runs and the tables here.")
    ] = Path("aixi-results"),
    workers: WorkersOption = None,
    scheduler: SchedulerOption = None,
    allow_imports: Annotated[
        bool, typer.Option("--allow-imports", help="Let the file name module:factory.")
    ] = False,
    report: ReportOption = None,
    figures: FiguresOption = None,
    latex: Annotated[
        Path | None, typer.Option(metavar="FILE.tex", help="Write the tables as LaTeX.")
    ] = None,
    force: ForceFlag = False,
    json: JsonFlag = False,
) -> None:
    """Run each agent in each environment with several seeds, on all cores.

    Options replace what the file says. Run it again to do only what is missing.
    """
    names = [*(targets or []), *(envs or [])]
    files = [name for name in names if name.lower().endswith(".toml")]
    if len(files) > 1:
        raise InputError("give one experiment file at a time")
    env_specs = parse_names(name for name in names if name not in files)
    agent_specs = parse_names(agents or [])
    if files:  # The file's paths are relative to its directory, but those of options are not.
        env_specs = [spec.resolve_paths(Path.cwd()) for spec in env_specs]
        agent_specs = [
            a.resolve_paths(Path.cwd()) if imports_code(a.name) else a for a in agent_specs
        ]
    options = {
        "agents": agent_specs,
        "environments": env_specs,
        "suite": [name.strip() for text in suites or () for name in text.split(",")],
        "score": score,
        "seeds": None if seeds is None else parse_seeds(seeds),
        "cycles": cycles,
        "evaluate": evaluate,
        "level": level,
        "bins": bins,
        "copies": copies,
    }
    keywords: dict[str, Any] = {}
    keywords |= read_experiment(Path(files[0]), allow_imports) if files else {}
    keywords |= {key: value for key, value in options.items() if value not in (None, [])}
    keywords.setdefault("agents", SUITE_AGENTS if "suite" in keywords else DEFAULT_AGENTS)
    with redirect_stdout(sys.stderr):
        experiment = Experiment(**keywords)
    stems = list_comparison_stems({job.env.label for job in experiment.jobs})
    outputs = [*list_table_outputs(out), Output(latex, is_latex_export)]
    outputs += list_report_outputs(report, figures, stems)
    inputs = [*map(Path, files), *experiment.list_input_files()]
    validate_output_paths(outputs, inputs, force=force, new_directory=out)
    interrupted = False
    try:
        experiment.run(out, workers, scheduler, force)
    except KeyboardInterrupt:
        interrupted = True
    results = experiment.get_results()
    try:
        _print_results(results, len(experiment.jobs), out, interrupted, json)
    finally:  # Printing fails on a closed pipe or terminal.
        if results.runs and latex:
            results.to_latex(latex, force=force)
        if results.runs and (report or figures):
            results.page().write_outputs(report, figures, force=force)
    if interrupted:
        raise typer.Exit(130)
    if results.failures:
        first = results.failures[0]["error"]
        raise InputError(f"{len(results.failures):,} of the runs failed; the first: {first}")


def _print_results(
    results: Comparison, job_count: int, out: Path, interrupted: bool, json: bool
) -> None:
    done = f"{len(results.runs):,} of {job_count:,} runs ended"
    if json:
        tables = {
            name: getattr(results, name)
            for name in ("summary", "runs", "aggregate", "improvements")
        }
        print_json(tables | {"reused": results.reused, "interrupted": interrupted})
    else:
        directory = escape_unprintable(str(out))
        print(f"{results}\n{done}, {results.reused:,} of them earlier. Kept in {directory}")
