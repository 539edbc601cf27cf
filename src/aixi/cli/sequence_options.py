"""The options of the commands that read a sequence."""

from typing import Annotated

import typer

# Negative terms look like options.
TERMS_MAY_BE_NEGATIVE = {"ignore_unknown_options": True}

FormOption = Annotated[
    str, typer.Option("--as", help="Read as numbers, b-file, fasta, bytes, text, words or lines.")
]
ColumnOption = Annotated[str | None, typer.Option(help="Read this column of a table.")]
