"""aixi play: a person against an agent, in the terminal."""

import sys
from contextlib import suppress
from typing import Annotated

import typer

from aixi.cli.output import JsonFlag, print_json
from aixi.core.errors import InputError, validate_integer
from aixi.core.text import escape_unprintable
lazy from aixi.problems.games.matches import Match, create_match


def command(
    game: Annotated[str, typer.Argument(help="rps or tic-tac-toe.")] = "rps",
    rounds: Annotated[int | None, typer.Option(help="Stop after this many games.")] = None,
    agent: Annotated[
        str | None,
        typer.Option(help="Play a general agent, such as default, that has no model of the game."),
    ] = None,
    seed: Annotated[int | None, typer.Option(help="Repeat the agent's random choices.")] = None,
    json: JsonFlag = False,
) -> None:
    """Play rock-paper-scissors or tic-tac-toe, and see what the agent learns about you."""
    if rounds is not None:
        validate_integer("the number of rounds", rounds)
    match = create_match(game, agent, seed)
    with suppress(KeyboardInterrupt):
        _run_prompt_loop(match, rounds, quiet=json)
    learned = match.agent.explain()
    if json:
        hypotheses = [hypothesis._asdict() for hypothesis in learned.hypotheses]
        print_json({**match.score, "hypotheses": hypotheses, "explanation": learned})
    else:
        score = ", ".join(f"{count} {result}" for result, count in match.score.items())
        print(f"\nYour games: {score}.\n\nWhat it has learned about you:\n{learned}")


def _run_prompt_loop(match: Match, rounds: int | None, quiet: bool) -> None:
    is_interactive = sys.stdin.isatty()
    if is_interactive:
        print(f"{match.instructions} ? shows what it has learned; q quits.", file=sys.stderr)
    while sum(match.score.values()) != rounds:
        prompt = match.prepare_turn()
        if is_interactive:
            print(prompt, end="", file=sys.stderr, flush=True)
        line = sys.stdin.readline()
        text = line.strip().lower()
        if not line or text in ("q", "quit", "exit"):
            return
        if not text:
            continue
        try:
            reply = match.agent.explain() if text == "?" else match.play_move(text)
        except InputError as error:
            print(escape_unprintable(str(error)), file=sys.stderr)
            continue
        if is_interactive or not quiet:
            print(reply, file=sys.stderr if quiet else sys.stdout, flush=True)
