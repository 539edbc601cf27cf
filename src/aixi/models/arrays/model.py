"""The classes of context trees over decoded arrays."""

import copy
import math
from abc import abstractmethod
from typing import NamedTuple, override

import numpy as np

from aixi.core.arrays import Floats, Ints
from aixi.core.decision_problems import RewardScale
from aixi.core.model import Percept
from aixi.core.world import World
from aixi.models.arrays.decoded_history import DecodedHistory
from aixi.models.arrays.decoding import ArrayDecoding, Marker, Plane, find_markers, list_planes
from aixi.models.arrays.problem import DecodedProblem
from aixi.models.arrays.scene_code import compute_scene_nats
from aixi.models.context_tree.model import (
    NEGLIGIBLE_LOG_WEIGHT,
    ContextFit,
    ContextTreeModel,
)
from aixi.models.context_tree.percept_trees import PerceptTrees, search_percept_trees
from aixi.models.context_tree.problem import ContextProblem
from aixi.models.context_tree.state_map import StateMap
from aixi.models.features.feature_set import FeatureSet
from aixi.models.features.history_table import FIRST_FIELD
from aixi.models.features.rows import subsample_rows
from aixi.models.model_class import (
    MAX_SEARCH_ROWS,
    Description,
    FitRound,
    ModelClass,
    Search,
    SharedFindings,
    compute_frequency_nats,
)

MAX_COPIED_FIELDS = 32
"""The most observation fields outside the arrays."""
BEHIND_GROWTH = 2.0
"""A class of negligible weight is searched again once the history has grown by this factor."""
ROWS_PER_STEP, MICROSECONDS_PER_ROW, MICROSECONDS_PER_CELL = 200, 80.0, 0.3
"""The batch in which rows are decoded, and the estimated costs of decoding and of a scene code."""


class DecodedContextModel(ContextTreeModel):
    """The context trees of a ``DecodedHistory``."""

    def __init__(self, history: DecodedHistory, first_row: int) -> None:
        super().__init__(history.features, first_row - history.table.row_offset)
        self.history = history

    @override
    def select_relevant_columns(self, trees: PerceptTrees) -> list[int]:
        """Keep also each decoded column of which the trees predict over half.

        The trees may predict the reward from any proxy of such a column, as from a lag in place of
        a falling object's row, so the lack of a link does not show that it is irrelevant.
        """
        first_column = len(self.history.table.copied_columns)
        predictable = np.flatnonzero(trees.gains.sum(axis=1) > trees.nats)
        columns = np.union1d(
            super().select_relevant_columns(trees), predictable[predictable >= first_column]
        )
        return [int(column) for column in columns]

    @override
    def create_problem(self, state_map: StateMap, rows: Ints, scale: RewardScale) -> DecodedProblem:
        return DecodedProblem(self.history, state_map, rows, scale)


class ArrayFit(NamedTuple):
    """A decoding, as ``model.history``, with the trees found for it.

    Attributes:
        nats: The code length of the round's rows, with the decoding and the scenes.
        cycle_count: That of the round.
    """

    model: DecodedContextModel
    trees: ContextFit
    nats: float
    cycle_count: int


class ArrayModel(ModelClass[ArrayFit]):
    """Codes the decoded observations by context trees, and each distinct scene once.

    A decoding is invertible, so its code length is comparable with that of the raw fields. Between
    refits, the cells of a new scene are left to the mixture's first class.
    """

    def __init__(self, features: FeatureSet, first_row: int = 0) -> None:
        super().__init__(features, first_row)
        observations = self.table.observations
        cell_count = sum(plane.fields.size for plane in list_planes(observations))
        is_too_wide = len(observations.sizes) - cell_count > MAX_COPIED_FIELDS
        self.has_withdrawn = cell_count == 0 or is_too_wide

    @abstractmethod
    def propose_markers(self, planes: list[Plane], numbers: Floats) -> tuple[Marker, ...] | None:
        """Return the markers for a sample of observations, or None if the class does not apply."""

    @override
    def search_fit(
        self, fit_round: FitRound, log_weight: float, rng: np.random.Generator
    ) -> Search[ArrayFit | None]:
        table, previous = self.table, self.fit
        is_behind = log_weight < NEGLIGIBLE_LOG_WEIGHT
        if previous and is_behind and fit_round.cycle_count < BEHIND_GROWTH * previous.cycle_count:
            return previous
        planes = list_planes(table.observations)
        if not planes or any(table.intervals.counts[FIRST_FIELD + p.fields].any() for p in planes):
            return None
        numbers = table.numbers[fit_round.context_rows, FIRST_FIELD : table.percept_width]
        if (markers := self.propose_markers(planes, numbers)) is None:
            return None
        model = yield from self._decode_history(markers, int(fit_round.rows[-1]) + 1)
        decoded_round = self._create_round(model, fit_round)
        trees = yield from model.search_fit(decoded_round, 0.0, rng)
        rows, percept_trees = fit_round.rows - model.history.table.row_offset, trees.percept_trees
        if len(rows) < len(decoded_round.rows):
            percept_trees = yield from search_percept_trees(
                model.features, rows, percept_trees.probed_feature
            )
        nats = percept_trees.nats.sum() + _compute_decoding_nats(model.history, rows)
        yield numbers.size * MICROSECONDS_PER_CELL
        if log_weight == 0:  # The leader reads every cell, whatever the raw trees have found.
            fit_round.findings.relevant_columns = list(range(FIRST_FIELD, table.percept_width))
        return ArrayFit(model, trees, float(nats), fit_round.cycle_count)

    @override
    def install_fit(self, fit: ArrayFit, fit_round: FitRound) -> Floats:
        self.fit = fit
        if fit.cycle_count < fit_round.cycle_count:
            return np.array(self.encode_jointly(math.inf))
        fit.model.history.follow_source()
        fit.model.install_fit(fit.trees, self._create_round(fit.model, fit_round))
        return np.array(self.encode_jointly(fit.nats))

    @override
    def compute_code_lengths(
        self, action: int, percept: Percept, symbols: list[int]
    ) -> list[float]:
        model = self.get_fit().model
        decoded = model.history.table
        numbers = self.table.pending_numbers[None, FIRST_FIELD : self.table.percept_width]
        (observation,) = decoded.decode_observations(np.array([symbols]), numbers)
        percept = percept._replace(observation=observation)
        decoded_symbols = decoded.encode_cycle(action, percept)
        nats = self.encode_jointly(
            sum(model.compute_code_lengths(action, percept, decoded_symbols))
        )
        if decoded_symbols[decoded.scene_column] > len(decoded.field_symbols[-1]):
            for field in decoded.decoding.array_fields.tolist():
                nats[FIRST_FIELD + field] = math.nan
        return nats

    @override
    def observe_row(self, is_learning: bool) -> None:
        model = self.get_fit().model
        model.history.follow_source()
        model.observe_row(is_learning)

    @override
    def get_tracker_state(self) -> list[int] | None:
        return self.fit.model.table.get_alphabet_counts() if self.fit else None

    @override
    def set_tracker_state(self, state: list[int] | None) -> None:
        if state is not None:
            model = self.get_fit().model
            model.table.pop_row(state)
            model.features.restore_current()

    @override
    def build_problem(self) -> ContextProblem:
        return self.get_fit().model.build_problem()

    @override
    def sample_problem(self, rng: np.random.Generator) -> ContextProblem | None:
        return self.get_fit().model.sample_problem(rng)

    @override
    def describe_problem(self, problem: ContextProblem) -> Description:
        model = self.get_fit().model
        decoded = model.history.table
        lines, edges = model.describe_problem(problem)
        contents = " without their objects" if decoded.decoding.markers else ""
        scene_count = len(decoded.field_symbols[-1])
        heading = (
            f"A scene is the observed arrays{contents}, as one symbol: {scene_count:,} so far."
        )
        return Description([heading, *lines], edges)

    @override
    def export_problem(self, problem: ContextProblem) -> World[int]:
        world = self.get_fit().model.export_problem(problem)
        world.observation_space = self.table.observations.space
        return world

    def _decode_history(
        self, markers: tuple[Marker, ...], stop: int
    ) -> Search[DecodedContextModel]:
        """Return trees whose history has the rows up to ``stop``: the fitted ones if they do."""
        if self.fit:
            history = self.fit.model.history
            is_current = history.next_row >= stop and not history.table.has_stale_symbols
            if is_current and history.table.decoding.markers == markers:
                return self.fit.model
        decoding = ArrayDecoding(self.table.observations, markers)
        history = DecodedHistory(self.table, decoding, self.first_row)
        while history.next_row < stop:
            history.decode_rows(min(history.next_row + ROWS_PER_STEP, stop))
            yield ROWS_PER_STEP * MICROSECONDS_PER_ROW
        return DecodedContextModel(history, self.first_row)

    def _create_round(self, model: DecodedContextModel, fit_round: FitRound) -> FitRound:
        """Return the round for the decoded table, which is narrow enough to search more rows."""
        table = model.history.table
        rows = table.get_cycle_rows(model.first_row)[: fit_round.cycle_count]
        return copy.replace(
            fit_round,
            rows=subsample_rows(rows, MAX_SEARCH_ROWS),
            frequency_nats=np.zeros(table.percept_width),
            findings=SharedFindings([]),
        )


class SceneModel(ArrayModel):
    """The arrays are one symbol."""

    @override
    def get_name(self) -> str:
        return "arrays as one symbol"

    @override
    def propose_markers(self, planes: list[Plane], numbers: Floats) -> tuple[Marker, ...]:
        return ()


class PositionModel(ArrayModel):
    """The arrays show a few objects in a scene, as one-hot and grid encodings do."""

    @override
    def get_name(self) -> str:
        return "positions in arrays"

    @override
    def propose_markers(self, planes: list[Plane], numbers: Floats) -> tuple[Marker, ...] | None:
        return find_markers(planes, numbers) or None


def _compute_decoding_nats(history: DecodedHistory, rows: Ints) -> float:
    """Return the cost of the markers, the distinct scenes, and the symbols' frequencies."""
    table, decoding = history.table, history.table.decoding
    marker_nats = math.log(2 * len(decoding.planes) * len(decoding.array_fields))
    nats = len(decoding.markers) * marker_nats + compute_frequency_nats(table, rows).sum()
    # No class codes an initial observation, so a scene that first appears in one is free.
    context_rows = np.union1d(rows, rows - 1)
    first_items = np.unique(table.symbols[context_rows, table.scene_column], return_index=True)[1]
    scene_rows = np.intersect1d(context_rows[first_items], rows) + table.row_offset
    if len(scene_rows):
        _, scenes = decoding.decode_arrays(table.get_source_fields(scene_rows))
        _, previous = decoding.decode_arrays(table.get_source_fields(scene_rows - 1))
        nats += compute_scene_nats(table.source.observations, decoding.planes, scenes, previous)
    return float(nats)
