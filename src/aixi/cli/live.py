"""Showing a run while it goes on: a progress bar, or the environment itself."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

lazy from rich.console import Console
lazy from rich.live import Live
lazy from rich.text import Text

from aixi.cli.output import progress_bar
from aixi.core.errors import InputError
from aixi.experiments.loop import AnyInteraction, CycleCallback, Interaction
from aixi.experiments.scores import count_final_items
lazy from aixi.environments.frames import enable_text_rendering, render_frame
lazy from aixi.experiments.replays import describe_cycle

REFRESH_SECONDS = 0.1
MAX_AVERAGED_CYCLES = 10_000


@contextmanager
def show_progress(interaction: AnyInteraction, cycles: int) -> Iterator[list[CycleCallback]]:
    if not sys.stderr.isatty():
        yield []
        return
    history, completed_cycles, next_refresh_time = (
        interaction.history,
        len(interaction.history),
        0.0,
    )

    def update_display(_: AnyInteraction) -> None:
        nonlocal next_refresh_time
        if (now := time.monotonic()) >= next_refresh_time:
            next_refresh_time, recent = (
                now + REFRESH_SECONDS,
                min(count_final_items(len(history)), MAX_AVERAGED_CYCLES),
            )
            reward = f"reward {history.compute_recent_reward(recent):.3f} over the last {recent:,}"
            bar.update(
                task,
                completed=len(history) - completed_cycles,
                description=f"cycle {len(history):,}, {reward}",
            )

    with progress_bar() as bar:
        task = bar.add_task("starting", total=cycles)
        yield [update_display]


@contextmanager
def show_frames(interaction: AnyInteraction, delay: float) -> Iterator[list[CycleCallback]]:
    """Draws each cycle: in place on a terminal, and one below the other in a file."""
    if not 0 <= delay <= 3600:
        raise InputError(f"the delay must be between 0 and 3,600 seconds, not {delay}")
    if not isinstance(interaction, Interaction):
        raise InputError("--watch draws one environment, not a vector of copies")
    if not enable_text_rendering(interaction.env):
        raise InputError("this environment does not render as text; try --arg render_mode=human")

    def update_display(_: Interaction) -> None:
        text = f"{render_frame(interaction.env)}\n{describe_cycle(interaction)}\n"
        if console.is_terminal:
            live.update(Text(text), refresh=True)
            time.sleep(delay)
        else:
            print(text)

    console = Console()
    with Live(console=console, auto_refresh=False, transient=not console.is_terminal) as live:
        yield [update_display]
