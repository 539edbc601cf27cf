"""``aixi learn``: a rule for one column of a table."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from aixi.cli.options import EncodingOption, ForceFlag
from aixi.cli.output import JsonFlag, SeedOption, print_json, print_table, progress_bar
from aixi.core.text import escape_unprintable
from aixi.formats.output_paths import Output, validate_output_paths
lazy from aixi.formats.tables import validate_csv_path
lazy from aixi.problems.classification.table_learning import (
    LearningResult,
    is_filled_copy,
    learn_table,
    read_training_table,
)


def command(
    table: Annotated[Path, typer.Argument(help="A CSV, tab-separated or .xlsx table.")],
    target: Annotated[str, typer.Option(help="The column to learn: its name or its number.")],
    ignore: Annotated[
        list[str] | None, typer.Option(help="A column to leave out. May be repeated.")
    ] = None,
    output: Annotated[
        Path | None, typer.Option(help="Write the table here as CSV, with its targets filled in.")
    ] = None,
    header: Annotated[
        bool | None, typer.Option(help="Whether the first row names the columns. Default: detect.")
    ] = None,
    encoding: EncodingOption = None,
    missing: Annotated[
        list[str] | None,
        typer.Option(help="Text that marks a missing value, such as NA. May be repeated."),
    ] = None,
    folds: Annotated[
        int | None, typer.Option(help="Folds of cross-validation. Default: 5.")
    ] = None,
    effort: Annotated[float, typer.Option(help="Scales the work of each search.")] = 1.0,
    seed: SeedOption = 0,
    force: ForceFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """Learn a column of a table, and fill in the rows where it is empty or "?"."""
    examples = read_training_table(table, target, header, encoding)
    if output is not None:
        validate_csv_path(output)
        is_earlier_output = partial(is_filled_copy, examples, target, missing)
        validate_output_paths([Output(output, is_earlier_output)], [table], force=force)
    with progress_bar() as bar:
        task = bar.add_task("learning", total=None)
        learned = learn_table(
            examples,
            target,
            ignore or (),
            folds,
            effort,
            seed,
            lambda done, total: bar.update(task, completed=done, total=total),
            missing,
        )
    if output is not None:
        learned.write_filled_table(output)
    if as_json:
        _print_object(learned)
    else:
        _print_text(learned, output)


def _print_object(learned: LearningResult) -> None:
    rule = learned.mixture.get_best_rule()
    print_json(
        {
            "target": learned.table.header[learned.target],
            "examples": sum(learned.class_counts.values()),
            "classes": learned.class_counts,
            "left_out": learned.left_out,
            "read_as_written": learned.verbatim_examples,
            "accuracy": learned.accuracy,
            "folds": learned.folds,
            "held_out": learned.held_out,
            "rule": rule.name,
            "rule_weight": rule.weight,
            "families": [family._asdict() for family in learned.mixture.explain().hypotheses],
            "predictions": [filled._asdict() for filled in learned.filled],
        }
    )


def _print_text(learned: LearningResult, output: Path | None) -> None:
    name, counts = learned.table.header[learned.target], learned.class_counts.values()
    rule, map_family = learned.mixture.get_best_rule(), learned.mixture.explain().hypotheses[0]
    part = "" if learned.folds_run == learned.folds else f"{learned.folds_run} of "
    lines = [
        f"Learned {name} from {sum(counts):,} rows.",
        f"Cross-validated accuracy: {learned.accuracy:.1%} on {learned.held_out:,} rows "
        f"({part}{learned.folds} folds); the majority class has {max(counts) / sum(counts):.1%}.",
    ]
    first, *others = rule.name.split("; otherwise ")
    lines += [f"Best rule: {first}", *(f"  otherwise {clause}" for clause in others)]
    if not map_family.name.endswith(rule.name):
        lines.append(
            f"No short rule leads. {map_family.weight:.0%} of the weight is on {map_family.name}"
        )
    if learned.left_out:
        lines.append(f"Left out, since they only name the rows: {', '.join(learned.left_out)}")
    for column, cells in learned.verbatim_examples.items():
        lines.append(f"Also read as written, in {column}: {', '.join(map(repr, cells))}")
    if output is not None:
        lines.append(f"Filled in {len(learned.filled):,} rows and wrote {output}")
    print("\n".join(map(escape_unprintable, lines)))
    if learned.filled and output is None:
        print()
        rows = [(one.line, one.value, f"{one.probability:.3f}") for one in learned.filled]
        print_table(["line", name, "probability"], rows)
