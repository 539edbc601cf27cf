"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

BinsOption = Annotated[
    int | None,
    typer.Option(help="Cut each continuous observation or action into this many values."),
]
EncodingOption = Annotated[
    str | None, typer.Option(help="The codec of text files, such as cp1252. [default: UTF-8]")
]
CopiesOption = Annotated[
    int | None, typer.Option(help="Learn from this many copies of the environment at once.")
]
EvaluateOption = Annotated[
    int | None, typer.Option(help="Afterwards, score a frozen copy over this many cycles.")
]
ReportOption = Annotated[
    Path | None, typer.Option(metavar="FILE.html", help="Write a report that opens offline.")
]
FiguresOption = Annotated[
    Path | None,
    typer.Option(metavar="DIRECTORY", help="Write the report's figures as PNG and SVG."),
]
ForceFlag = Annotated[
    bool, typer.Option("--force", help="Overwrite output files that hold other data.")
]
WorkersOption = Annotated[
    int | None, typer.Option(help="Local processes. [default: one for each core]")
]
SchedulerOption = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask scheduler's workers.")
]
