"""The invariants of saved models of decoded arrays."""

import numpy as np

from aixi.models.arrays.decoded_history import DecodedHistory, DecodedTable
from aixi.models.arrays.decoding import ArrayDecoding
from aixi.models.arrays.model import ArrayFit, ArrayModel
from aixi.models.arrays.problem import DecodedProblem
from aixi.models.features.feature_set import FeatureSet
from aixi.serialization.context_invariants import check_context_fit
from aixi.serialization.invariants import Invariants, are_equal


def check_decoded_table(table: DecodedTable) -> Invariants:
    decoding = ArrayDecoding(table.source.observations, table.decoding.markers)
    yield (
        "the decoding is that of the markers",
        are_equal(table.decoding, decoding, "array_fields", "coordinate_sizes"),
    )
    for name in ("planes", "object_planes"):
        pairs = zip(getattr(table.decoding, name), getattr(decoding, name), strict=True)
        yield "planes are the source's", all(are_equal(*pair, "array", "fields") for pair in pairs)
    expected = DecodedTable(table.source, decoding, table.row_offset)
    yield (
        "columns are those of the decoding",
        are_equal(table, expected, "copied_columns", "percept_width", "column_count"),
    )
    yield "actions are the source's", table.actions is table.source.actions


def check_decoded_history(history: DecodedHistory) -> Invariants:
    table = history.table
    yield "the table is that of the features", history.features.table is table
    yield "the frozen rows exist", history.frozen_row_count <= table.row_count
    yield (
        "rows are the source's",
        table.source.is_frozen
        or (table.row_offset >= 0 and history.next_row <= table.source.row_count),
    )


def check_array_trees(fit: ArrayFit) -> Invariants:
    yield "the features are the history's", fit.model.features is fit.model.history.features
    yield from check_context_fit(fit.trees, fit.model.features)


def check_array_fit(fit: ArrayFit, features: FeatureSet) -> Invariants:
    yield "the fit is of its class", isinstance(fit, ArrayFit)
    yield "the fit decodes the table", fit.model.history.table.source is features.table


def check_array_model(model: ArrayModel) -> Invariants:
    if model.fit is not None:
        yield from check_array_fit(model.fit, model.features)


def check_decoded_problem(problem: DecodedProblem) -> Invariants:
    yield "the features are the history's", problem.features is problem.history.features
    yield "each state has attributes", np.size(problem.attributes, 1) >= problem.state_count
