"""aixi aiq: an agent's score on the universal intelligence test."""

from typing import Annotated

import typer

from aixi.cli.options import SchedulerOption, WorkersOption
from aixi.cli.output import JsonFlag, SeedOption, print_json, progress_bar
from aixi.core.text import escape_unprintable
lazy from aixi.experiments.intelligence import intelligence
lazy from aixi.experiments.specs import Spec


def command(
    agent: Annotated[
        str,
        typer.Option(
            "--agent",
            "-a",
            help="A name or module:factory, with any settings: 'q-lambda(alpha=0.5)'.",
        ),
    ] = "default",
    cycles: Annotated[int, typer.Option("--cycles", "-n", help="The length of each run.")] = 1000,
    programs: Annotated[int, typer.Option(help="More programs narrow the interval.")] = 100,
    seed: SeedOption = 0,
    workers: WorkersOption = None,
    scheduler: SchedulerOption = None,
    json: JsonFlag = False,
) -> None:
    """Score an agent on random programs: the universal intelligence test (AIQ)."""
    spec = Spec.of(agent)
    with progress_bar() as bar:
        task = bar.add_task(escape_unprintable(spec.label), total=programs)
        result = intelligence(
            spec.find_agent_factory() or spec.resolve_agent().name,
            cycles,
            programs,
            seed,
            settings=spec.settings,
            workers=workers,
            scheduler=scheduler,
            progress=lambda done: bar.advance(task, done),
        )
    if json:
        trials = [trial._asdict() for trial in result.trials]
        summary = {"agent": spec.label, "interval": result.interval}
        print_json(summary | vars(result) | {"trials": trials})
        return
    print(f"AIQ of {escape_unprintable(spec.label)}: {result}")
    print("Rewards run from -100 to 100, and a random agent scores 0.")
