"""A progress bar for a known amount of work."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from aixi.cli.output import progress_bar


@contextmanager
def track_progress(total: int) -> Iterator[Callable[[int], None]]:
    """Yield a callback that advances a bar. Off a terminal, Rich is not even imported."""
    if not sys.stderr.isatty():
        yield lambda count: None
        return
    with progress_bar() as bar:
        task = bar.add_task("", total=total)
        yield lambda count: bar.advance(task, count)
