"""aixi run: run one agent in one environment."""

import re
import sys
from contextlib import closing, redirect_stdout
from pathlib import Path
from typing import Annotated, Any, Literal, override

import typer
from typer.core import TyperCommand

from aixi.cli.options import (
    BinsOption,
    CopiesOption,
    EncodingOption,
    EvaluateOption,
    FiguresOption,
    ForceFlag,
    ReportOption,
)
from aixi.cli.output import JsonFlag, print_json
from aixi.core.text import escape_unprintable
lazy from aixi.cli.live import show_frames, show_progress
lazy from aixi.experiments.scores import format_headline, format_scores
lazy from aixi.experiments.single_run import Request, SingleRun
lazy from aixi.experiments.specs import Spec


class _RunCommand(TyperCommand):
    """Lets ``--lifetime`` stand without a value, which Typer's options cannot."""

    @override
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        args = list(args)
        for index, (word, next_word) in enumerate(zip(args, [*args[1:], ""], strict=False)):
            if word == "--lifetime" and not re.fullmatch(r"cycles|[-+]?\d[\d_.,e]*", next_word):
                args[index] = "--lifetime=cycles"
        return super().parse_args(ctx, args)


COMMAND_CLASS = _RunCommand


def _parse_lifetime(text: str | None) -> int | Literal["cycles"] | None:
    if text is None or text == "cycles":
        return None if text is None else "cycles"
    try:
        return int(text)
    except ValueError:
        raise typer.BadParameter(f"{text!r} is not an integer", param_hint="--lifetime") from None


def _file_option(help: str, *names: str) -> Any:
    return typer.Option(*names, metavar="FILE", help=help)


def _settings_option(help: str, *names: str) -> Any:
    return typer.Option(*names, metavar="NAME=VALUE", help=f"{help} May be repeated.")


def command(
    env: Annotated[
        str | None,
        typer.Argument(help="A built-in name, a Gymnasium id, module:factory or FILE.pomdp."),
    ] = None,
    agent: Annotated[
        str | None,
        typer.Option(
            "--agent", "-a", help="A name from `aixi list`, or module:factory. [default: default]"
        ),
    ] = None,
    settings: Annotated[
        list[str] | None, _settings_option("An agent's setting.", "--set", "-s")
    ] = None,
    arguments: Annotated[
        list[str] | None, _settings_option("An environment's argument.", "--arg", "-e")
    ] = None,
    cycles: Annotated[
        int | None, typer.Option("--cycles", "-n", help="How long to run. [default: 10000]")
    ] = None,
    seed: Annotated[
        int | None, typer.Option(help="The same seed gives the same run. [default: 0]")
    ] = None,
    lifetime: Annotated[
        str | None,
        typer.Option(
            metavar="[CYCLES]",
            help="Tell the agent how many cycles it has: --cycles, or this number.",
        ),
    ] = None,
    bins: BinsOption = None,
    copies: CopiesOption = None,
    evaluate: EvaluateOption = None,
    watch: Annotated[bool, typer.Option("--watch", help="Draw each cycle.")] = False,
    delay: Annotated[float, typer.Option(help="Seconds between the frames of --watch.")] = 0.1,
    save: Annotated[
        Path | None, _file_option("Save the agent: now and then, and at the end.")
    ] = None,
    save_every: Annotated[
        int | None, typer.Option(metavar="CYCLES", help="Save by cycles, not by the clock.")
    ] = None,
    resume: Annotated[
        Path | None, _file_option("Resume a saved agent: for --cycles more, or to its planned end.")
    ] = None,
    history: Annotated[Path | None, _file_option("Write each cycle to a CSV file.")] = None,
    log: Annotated[
        Path | None, _file_option("First learn from a CSV history.", "--learn-from")
    ] = None,
    encoding: EncodingOption = None,
    report: ReportOption = None,
    figures: FiguresOption = None,
    force: ForceFlag = False,
    json: JsonFlag = False,
) -> None:
    """Let an agent learn an environment, and say how it did and what it believes.

    Ctrl-C stops the run and prints the summary so far.
    """
    arguments = [*(arguments or []), *([] if bins is None else [f"bins={bins}"])]
    request = Request(
        env=Spec.of(env or "", arguments),
        agent=Spec.of(agent or "default", settings or []) if agent or settings else None,
        cycles=cycles,
        seed=seed,
        evaluate=evaluate or 0,
        resume=resume,
        log=log,
        save=save,
        save_every=save_every,
        history=history,
        report=report,
        figures=figures,
        force=force,
        encoding=encoding,
        copies=copies,
        lifetime=_parse_lifetime(lifetime),
    )
    # What an environment prints must not corrupt the JSON.
    with redirect_stdout(sys.stderr if json else sys.stdout):
        run = SingleRun(request)
        _print_warnings(run.warnings)
        interaction = run.interaction
        with (
            closing(interaction.env),
            show_frames(interaction, delay)
            if watch
            else show_progress(interaction, run.cycles) as watchers,
        ):
            result = run.run_cycles(watchers)
    try:
        if json:
            print_json(result)
        else:
            _print_text(result)
        _print_warnings(run.warnings)
    finally:  # Printing fails on a closed pipe or terminal.
        run.write_report(result)
    if run.interrupted:
        raise typer.Exit(130)


def _print_warnings(warnings: list[str]) -> None:
    while warnings:
        print(f"aixi: {escape_unprintable(warnings.pop(0))}", file=sys.stderr)


def _print_text(result: dict[str, Any]) -> None:
    if "explanation" in result:
        print(result["explanation"], "", sep="\n")
    print(escape_unprintable(format_headline(result)))
    for name, text in format_scores(result):
        print(f"  {name:<14} {text}")
    sys.stdout.flush()
