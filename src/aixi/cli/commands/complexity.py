"""aixi complexity: how short a description a sequence has, and how far apart files are."""

import os
from typing import Annotated

import typer

from aixi.cli.options import EncodingOption
from aixi.cli.output import JsonFlag, print_json, print_table
from aixi.cli.progress import track_progress
from aixi.cli.sequence_options import TERMS_MAY_BE_NEGATIVE, ColumnOption, FormOption
from aixi.core.errors import InputError
from aixi.core.text import escape_unprintable
lazy from aixi.formats.parsed_sequence import ParsedSequence
lazy from aixi.formats.sequences import read_comparable_sequences, read_sequence
lazy from aixi.problems.streams.complexity import complexity, distance_matrix

CONTEXT_SETTINGS = TERMS_MAY_BE_NEGATIVE


def command(
    terms: Annotated[
        list[str] | None,
        typer.Argument(help="The terms; a file; or several files, for their distances."),
    ] = None,
    given: Annotated[
        str | None, typer.Option(help="A file or terms that the description may use for free.")
    ] = None,
    form: FormOption = "auto",
    column: ColumnOption = None,
    encoding: EncodingOption = None,
    effort: Annotated[float, typer.Option(help="Scale the search for programs; 0 for none.")] = 1.0,
    json: JsonFlag = False,
) -> None:
    """Bound the complexity of a sequence or file, or the distances between files."""
    terms = terms or []
    if len(terms) > 1 and all(map(os.path.exists, terms)):
        if given is not None:
            raise InputError("--given goes with one sequence, not with several files")
        _print_distances(
            terms,
            read_comparable_sequences([[name] for name in terms], form, column, encoding),
            effort,
            json,
        )
    elif given is None:
        _print_complexity(read_sequence(terms, form, column, encoding), None, effort, json)
    else:
        reading, known = read_comparable_sequences([terms, [given]], form, column, encoding)
        _print_complexity(reading, known, effort, json)


def _print_complexity(
    reading: ParsedSequence, given: ParsedSequence | None, effort: float, json: bool
) -> None:
    length, known = len(reading.symbols), given and given.symbols
    with track_progress(length if known is None else 2 * length + len(known)) as advance_progress:
        bound = complexity(reading.symbols, known, effort=effort, progress=advance_progress)
    if json:
        print_json(
            {"input": reading.description, "given": given and given.description, **vars(bound)}
        )
        return
    print(f"Read {escape_unprintable(reading.description)}.")
    if given:
        print(f"Given {escape_unprintable(given.description)}.")
    rate = f" ({bound.bits / length:.4g} for each {reading.unit})" if length else ""
    print(f"Complexity: at most {bound.bits:,.1f} bits{rate}, plus the size of the decoder")
    print(f"Method: {bound.method}")
    if bound.program:
        print(f"Program: {bound.program}")
    if len(bound.alternatives) > 1:
        print()
        rows = [(method, f"{bits:,.1f}") for method, bits in bound.alternatives.items()]
        print_table(("method", "bits"), rows)


def _print_distances(
    names: list[str], readings: list[ParsedSequence], effort: float, json: bool
) -> None:
    with track_progress(len(names) ** 2) as advance_progress:
        matrix = distance_matrix(
            [reading.symbols for reading in readings],
            effort=effort,
            progress=advance_progress,
        )
    if json:
        inputs = [reading.description for reading in readings]
        print_json({"files": names, "inputs": inputs, "distances": matrix})
        return
    for reading in readings:
        print(f"Read {escape_unprintable(reading.description)}.")
    print("\nDistances: 0 for the same content, near 1 where neither helps to describe the other.")
    print_table(
        ("", "", *map(str, range(1, len(names) + 1))),
        [
            (number, name, *(f"{value:.3f}" for value in row))
            for number, (name, row) in enumerate(zip(names, matrix, strict=True), 1)
        ],
    )
