"""``aixi act``: the next action for each episode in some recent rows."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from aixi.cli.options import EncodingOption
from aixi.cli.output import JsonFlag, print_json, print_table
from aixi.core.errors import InputError
lazy from aixi.agents.base import load
lazy from aixi.agents.offline.policy import LogPolicy


def command(
    path: Annotated[Path, typer.Argument(metavar="FILE", help="A policy saved by `aixi fit`.")],
    recent_rows: Annotated[
        Path, typer.Argument(help="A table with the log's columns. It ends in the latest readings.")
    ],
    encoding: EncodingOption = None,
    seed: Annotated[int, typer.Option(help="Seeds the choices that imitate a random rule.")] = 0,
    as_json: JsonFlag = False,
) -> None:
    """Print the next action for each episode in a table of recent rows."""
    policy = load(path)
    if not isinstance(policy, LogPolicy):
        raise InputError(
            f"{path} holds an agent that is not from `aixi fit`: use `aixi run --resume`"
        )
    recommendations = policy.recommend_actions(recent_rows, seed=seed, encoding=encoding)
    if as_json:
        print_json({"actions": [recommendation._asdict() for recommendation in recommendations]})
        return
    schema = policy.fit.log.schema
    rows = [(one.episode, "–" if one.action is None else one.action) for one in recommendations]
    has_episodes = any(label for label, _ in rows)
    header = [schema.episode or "", schema.action.name]
    print_table(header[not has_episodes :], [row[not has_episodes :] for row in rows])
    if short_count := sum(one.is_history_short for one in recommendations):
        print(
            f"aixi: the policy remembers earlier cycles, and {short_count:,} episode(s) were taken "
            "to begin at their first given row; add earlier rows if there are any",
            file=sys.stderr,
        )
