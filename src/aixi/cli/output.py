"""Results to standard output; progress to standard error, and only on a terminal."""

import json
import math
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, Any

import numpy as np
import typer
lazy from rich.console import Console
lazy from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn

from aixi.core.markup import format_text_table

JsonFlag = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
SeedOption = Annotated[int, typer.Option(help="The same seed gives the same result.")]


def _to_json_types(value: Any) -> Any:
    """``value`` in JSON's types. JSON has no NaN or infinity, so those become null."""
    if isinstance(value, np.ndarray | np.generic):
        return _to_json_types(value.tolist())
    if isinstance(value, Mapping):
        return {str(key): _to_json_types(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_to_json_types(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def print_json(result: Mapping[str, Any]) -> None:
    print(json.dumps(_to_json_types(result)))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(format_text_table(header, rows))


def progress_bar() -> Progress:
    """A Rich progress display that vanishes when done and is silent off a terminal."""
    return Progress(
        BarColumn(),
        TimeRemainingColumn(),
        TextColumn("{task.description}", markup=False),
        console=Console(stderr=True),
        transient=True,
        disable=not sys.stderr.isatty(),
    )
