"""aixi predict: what comes next, how sure that is, and the shortest explanations found."""

import dataclasses
import sys
from collections.abc import Sequence
from itertools import islice
from typing import Annotated, Any

import typer

from aixi.cli.options import EncodingOption
from aixi.cli.output import JsonFlag, print_json, print_table
from aixi.cli.progress import track_progress
from aixi.cli.sequence_options import TERMS_MAY_BE_NEGATIVE, ColumnOption, FormOption
from aixi.core.errors import InputError
from aixi.core.text import escape_unprintable
lazy from aixi.formats.parsed_sequence import ParsedSequence
lazy from aixi.formats.sequences import read_sequence
lazy from aixi.problems.integers.program import Program
lazy from aixi.problems.prediction import Prediction, predict
lazy from aixi.problems.streams import evaluation
lazy from aixi.problems.streams.evaluation import Evaluation

CONTEXT_SETTINGS = TERMS_MAY_BE_NEGATIVE
SHOWN_ROWS = 5
MIN_SHOWN_PROBABILITY = 1e-3
MAX_ALTERNATIVE_WIDTH = 80


def command(
    terms: Annotated[
        list[str] | None,
        typer.Argument(help="The terms, or one file. With none, standard input is read."),
    ] = None,
    count: Annotated[int, typer.Option("--count", "-n", help="Predict this many items.")] = 1,
    evaluate: Annotated[
        bool,
        typer.Option("--evaluate", help="Score the prediction of each symbol from those before."),
    ] = False,
    form: FormOption = "auto",
    column: ColumnOption = None,
    encoding: EncodingOption = None,
    effort: Annotated[float, typer.Option(help="Scale the search for programs.")] = 1.0,
    program: Annotated[
        list[str] | None, typer.Option(help="Weigh this program of your own too.")
    ] = None,
    json: JsonFlag = False,
) -> None:
    """Predict what comes next in integers, text, DNA, a log or any file."""
    if evaluate and (program or count != 1 or effort != 1):
        raise InputError("--count, --effort and --program have no use with --evaluate")
    reading = read_sequence(terms or [], form, column, encoding)
    if reading.warning and not evaluate:
        raise InputError(f"{reading.warning}; or pass --as bytes for the file itself")
    sys.set_int_max_str_digits(0)  # Terms are printed whole, however long.
    with track_progress(len(reading.symbols)) as advance_progress:
        if evaluate:
            scores = evaluation.evaluate(reading.symbols, progress=advance_progress)
        else:
            prediction = predict(
                reading.symbols,
                count,
                effort=effort,
                programs=program or [],
                progress=advance_progress,
            )
    if json:
        print_json(
            {"input": reading.description, **_to_mappings(scores if evaluate else prediction)}
        )
        return
    print(f"Read {escape_unprintable(reading.description)}.")
    if evaluate:
        _show_evaluation(reading, scores)
    else:
        _show_prediction(reading, prediction, user_programs=program or [])


def _to_mappings(value: Any) -> Any:
    """A result with its records as mappings, which JSON prints with their names."""
    if dataclasses.is_dataclass(value):
        return {name: _to_mappings(field) for name, field in vars(value).items()}
    if hasattr(value, "_asdict"):
        return value._asdict()
    return list(map(_to_mappings, value)) if isinstance(value, list) else value


def _format_items(reading: ParsedSequence, items: Sequence[Any]) -> str:
    if isinstance(reading.symbols, bytes):
        return repr(bytes(items))[1:]
    if isinstance(reading.symbols, str):
        return repr("".join(items))
    return escape_unprintable(", ".join(map(str, items)))


def _format_percent(probability: float) -> str:
    """Format as a percentage, never rounding up to 100%."""
    if 0.9995 <= probability < 1:
        return ">99.9%"
    return (
        f"{probability:.1%}"
        if probability >= MIN_SHOWN_PROBABILITY
        else f"{100 * probability:.1g}%"
    )


def _show_prediction(
    reading: ParsedSequence, prediction: Prediction, user_programs: list[str]
) -> None:
    count, confidence = len(prediction.next), _format_percent(prediction.confidence)
    print(f"Next: {_format_items(reading, prediction.next)}")
    confidence += f" that all {count:,} are right" if count > 1 else ""
    confidence += "" if prediction.open_ended else " (among the symbols seen or predicted)"
    print(f"Confidence: {confidence}")
    options = list(islice(prediction.probabilities.items(), SHOWN_ROWS))
    options[1:] = [option for option in options[1:] if option[1] >= MIN_SHOWN_PROBABILITY]
    rows = [
        (_format_percent(probability), _format_items(reading, [item]))
        for item, probability in options
    ]
    if (other := 1 - sum(probability for _, probability in options)) >= MIN_SHOWN_PROBABILITY:
        rows.append((_format_percent(other), "anything else"))
    print()
    print_table(("probability", "next item"), rows)
    print()
    _show_explanations(reading, prediction, user_programs)


def _show_explanations(
    reading: ParsedSequence, prediction: Prediction, user_programs: list[str]
) -> None:
    """Print the top rows, the user's programs, and the first and last that predict otherwise."""
    programs = [
        (posterior, bits, _format_items(reading, [item]), program.text)
        for (program, bits, posterior), item in zip(
            prediction.explanations, prediction.forecasts, strict=True
        )
    ]
    models = [(m.posterior, m.bits, "", f"({m.name})") for m in prediction.models]
    ranked = sorted([*programs, *models], key=lambda row: -row[0])
    shown = [row for row in ranked[:SHOWN_ROWS] if row[0] >= MIN_SHOWN_PROBABILITY]
    requested = set(map(Program.parse, user_programs))
    answer = _format_items(reading, prediction.next[:1])
    alternatives = [
        row for row in programs if row[2] != answer and len(row[3]) <= MAX_ALTERNATIVE_WIDTH
    ]
    ends = alternatives[:1] + alternatives[-1:]
    shown += [row for row in programs if row not in shown and (row[3] in requested or row in ends)]
    print_table(
        ("posterior", "bits", "next", "explanation"),
        [(_format_percent(posterior), f"{bits:,.0f}", *rest) for posterior, bits, *rest in shown],
    )
    if prediction.legend and any(row in programs for row in shown):
        print(f"In programs, {escape_unprintable(prediction.legend)}")


def _show_evaluation(reading: ParsedSequence, scores: Evaluation) -> None:
    print(f"Each symbol was predicted from those before it, among {scores.alphabet_size:,}.\n")
    print_table(
        ("method", "bits per symbol", "errors per symbol"),
        [
            (score.name, f"{score.bits_per_symbol:.4f}", f"{score.errors_per_symbol:.4f}")
            for score in (scores.mixture, *scores.baselines)
        ],
    )
    if scores.surprises:
        print("\nThe largest surprises (positions count from 0):")
        print_table(
            ("position", "bits", "symbol", "expected", "after"),
            [
                (
                    f"{surprise.position:,}" + f" (line {surprise.line})" * bool(surprise.line),
                    f"{surprise.bits:.1f}",
                    _format_items(reading, [surprise.symbol]),
                    _format_items(reading, [surprise.expected]),
                    _format_items(reading, surprise.before),
                )
                for surprise in scores.surprises
            ],
        )
    if len(scores.stretches) > 1:
        print("\nAlong the sequence:")
        top = max(stretch.bits_per_symbol for stretch in scores.stretches) or 1
        print_table(
            ("from", "bits per symbol", ""),
            [
                (f"{start:,}", f"{cost:.3f}", "#" * round(30 * cost / top))
                for start, _, cost in scores.stretches
            ],
        )
