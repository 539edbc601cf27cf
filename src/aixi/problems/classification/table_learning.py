"""Learning one column of a table from the others, for ``aixi learn``."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from os import PathLike
from typing import NamedTuple

import numpy as np

from aixi.core.arrays import Ints
from aixi.core.errors import InputError, validate_integer
from aixi.formats.tables import Table, read_table, write_table
from aixi.models.supervised.columns import RawColumn
from aixi.models.supervised.mixture import ExampleMixture
from aixi.problems.classification.table_columns import (
    OTHER_LABEL,
    is_identifier_column,
    read_feature,
    read_targets,
)

DEFAULT_FOLD_COUNT = 5
MIN_HELD_OUT_ROWS = 3000
"""If ``folds`` is None, cross-validation stops once it has tested this many rows."""


class FilledTarget(NamedTuple):
    row: int
    line: int
    value: str
    probability: float


@dataclass(frozen=True)
class LearningResult:
    table: Table
    target: int
    left_out: list[str]
    verbatim_examples: dict[str, list[str]]
    """For each column that was also read as written, some of the cells that required it."""
    mixture: ExampleMixture
    class_counts: dict[str, int]
    folds: int
    folds_run: int
    held_out: int
    accuracy: float
    filled: list[FilledTarget]

    def write_filled_table(self, path: str | PathLike[str]) -> None:
        """Write the table with its missing targets filled in, and its other cells unchanged."""
        rows = self.table.get_source_rows()
        for filled in self.filled:
            rows[filled.line][self.target] = filled.value
        write_table(path, None, rows.values(), self.table.separator.strip(" ") or ",")


def read_training_table(
    path: str | PathLike[str], target: str, header: bool | None = None, encoding: str | None = None
) -> Table:
    """Read a table. If ``header`` is None, a first row that contains ``target`` is the header."""
    table = read_table(path, header, encoding)
    unsure = header is None and not table.has_header and not target.isdigit()
    if unsure and target.lower() in map(str.lower, table.rows[0]):
        return read_table(path, True, encoding)
    return table


def is_filled_copy(
    table: Table, target: str, missing: Sequence[str] | None, path: str | PathLike[str]
) -> bool:
    """Return whether ``path`` holds a filled copy of ``table``, or of its first rows."""
    try:
        copy = read_table(path, table.has_header)
    except InputError:
        return False
    if copy.header != table.header or len(copy.rows) > len(table.rows):
        return False
    index = table.get_column_index(target)
    targets = read_targets(table, index, missing)
    return all(
        copy_row == row if label else copy_row == [*row[:index], copy_row[index], *row[index + 1 :]]
        for copy_row, row, label in zip(copy.rows, table.rows, targets, strict=False)
    )


def learn_table(
    table: Table,
    target: str,
    ignore: Sequence[str] = (),
    folds: int | None = None,
    effort: float = 1.0,
    seed: int = 0,
    progress: Callable[[int, int], None] = lambda done, total: None,
    missing: Sequence[str] | None = None,
) -> LearningResult:
    """Cross-validate on the rows that have a target, then fit them all and predict the others.

    Args:
        table: The examples. A row with an empty target is predicted.
        target: The name or number of the column to learn.
        ignore: Columns to exclude.
        folds: The number of folds. None runs up to 5, until ``MIN_HELD_OUT_ROWS`` are tested.
        effort: Scales the operation budget of each search.
        seed: Seeds the folds and the searches.
        progress: Called with the completed and total numbers of fits.
        missing: The markers of a missing value, besides an empty cell. None for the usual ones.

    Raises:
        InputError: The target is not a class label, or no feature column remains.
    """
    index = table.get_column_index(target)
    skipped = {index, *map(table.get_column_index, ignore)}
    requested_folds = (
        DEFAULT_FOLD_COUNT if folds is None else validate_integer("the number of folds", folds, 2)
    )
    rng = np.random.default_rng(validate_integer("the seed", seed, 0))
    targets = np.array(read_targets(table, index, missing), object)
    known, unknown = np.flatnonzero(targets != ""), np.flatnonzero(targets == "")
    classes, labels, counts = np.unique(targets[known], return_inverse=True, return_counts=True)
    _validate_class_count(table.header[index], len(classes), len(known))

    columns, left_out, verbatim_examples = _read_features(table, skipped, missing or ())
    if not columns:
        raise InputError(f"{table.source} has no column to learn {target!r} from")

    def fit_mixture(rows: Ints) -> ExampleMixture:
        present, renumbered = np.unique(labels[rows], return_inverse=True)
        raw = [column[known[rows]] for column in columns.values()]
        return ExampleMixture(
            list(columns), raw, renumbered, classes[present].tolist(), effort, seed
        )

    def predict_rows(mixture: ExampleMixture, rows: Ints) -> tuple[list[str], list[float]]:
        probabilities = mixture.predict_probabilities([column[rows] for column in columns.values()])
        best = probabilities.argmax(axis=1)
        return [mixture.classes[i] for i in best], probabilities.max(axis=1).tolist()

    # Sorting the shuffled rows by class and striding over them stratifies the folds.
    stratified = np.lexsort((rng.random(len(known)), labels))
    fold_count = min(requested_folds, len(known))
    required_folds = math.ceil(fold_count * MIN_HELD_OUT_ROWS / len(known))
    folds_run = fold_count if folds else min(fold_count, required_folds)
    mixture, is_correct = fit_mixture(np.arange(len(known))), []
    for fold in range(folds_run):
        progress(fold + 1, folds_run + 1)
        tested = known[stratified[fold::fold_count]]
        predictions, _ = predict_rows(
            fit_mixture(np.delete(stratified, np.s_[fold::fold_count])), tested
        )
        is_correct.extend(targets[tested] == np.array(predictions, object))
    filled = [
        FilledTarget(row, table.lines[row], value, probability)
        for row, value, probability in zip(
            unknown.tolist(), *predict_rows(mixture, unknown), strict=True
        )
    ]
    class_counts = dict(zip(classes.tolist(), counts.tolist(), strict=True))
    accuracy = float(np.mean(is_correct))
    validation = fold_count, folds_run, len(is_correct), accuracy
    return LearningResult(
        table, index, left_out, verbatim_examples, mixture, class_counts, *validation, filled
    )


def _read_features(
    table: Table, skipped: set[int], missing: Sequence[str]
) -> tuple[dict[str, RawColumn], list[str], dict[str, list[str]]]:
    """Return the feature columns by name, the identifier columns and the verbatim examples."""
    columns, left_out, verbatim_examples = {}, [], {}
    for index, name in enumerate(table.header):
        if index in skipped:
            continue
        values, verbatim = read_feature(table, index, missing)
        if is_identifier_column(name, values):
            left_out.append(name)
            continue
        name = name if table.header.count(name) == 1 else f"column {index + 1}"
        columns[name] = values
        if verbatim is not None:
            columns[f"{name} as written"] = verbatim
            verbatim_examples[name] = sorted(set(verbatim.tolist()) - {OTHER_LABEL, ""})[:5]
    return columns, left_out, verbatim_examples


def _validate_class_count(name: str, classes: int, examples: int) -> None:
    if classes < 2:
        found = "only one value" if classes else "no values"
        raise InputError(f"column {name!r} has {found}: examples of two classes are needed")
    if classes > max(examples / 2, 10):
        raise InputError(
            f"column {name!r} has {classes:,} different values in {examples:,} rows: "
            "the target must be a class that recurs, not a measurement or a name"
        )
