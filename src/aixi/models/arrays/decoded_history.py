"""A second history table, in which the arrays of each observation are decoded."""

import math
from hashlib import blake2b
from typing import override

import numpy as np
from gymnasium.spaces import MultiDiscrete

from aixi.core.arrays import Floats, Ints
from aixi.core.model import Percept
from aixi.core.spaces import Fields
from aixi.models.arrays.decoding import ABSENT, ArrayDecoding
from aixi.models.features.feature_set import FeatureSet
from aixi.models.features.history_table import (
    FIRST_FIELD,
    REWARD,
    TERMINATED,
    TERMINATION,
    HistoryTable,
)

MAX_SYMBOL = 2**31
DIGEST_BYTES = 6
"""A scene's code is a hash of this length, which a float holds exactly."""


class DecodedTable(HistoryTable):
    """The rows of ``source`` from ``row_offset`` on, with the same reward symbols and actions.

    The fields are the symbols of the source's fields outside the arrays, the coordinates of the
    objects counted from ``ABSENT``, and last the scene.

    Attributes:
        row_offset: A row's index in ``source`` less its index here.
        copied_columns: The source's column for each of the first columns.
        copied_edges: The intervals that those columns had when the table was created.
    """

    def __init__(self, source: HistoryTable, decoding: ArrayDecoding, row_offset: int) -> None:
        self.source, self.decoding, self.row_offset = source, decoding, row_offset
        array_columns = FIRST_FIELD + decoding.array_fields
        self.copied_columns = np.setdiff1d(np.arange(source.percept_width), array_columns).tolist()
        self.copied_edges = list(map(source.get_edges, self.copied_columns))
        sizes = [MAX_SYMBOL for _ in self.copied_columns[FIRST_FIELD:]]
        sizes += [*[size - ABSENT for size in decoding.coordinate_sizes], 256**DIGEST_BYTES]
        super().__init__(Fields(MultiDiscrete(sizes), "observation"), source.actions)
        self.reward_quantizer = source.reward_quantizer

    @property
    def scene_column(self) -> int:
        return self.percept_width - 1

    @property
    def has_stale_symbols(self) -> bool:
        """Whether the source has chosen new intervals for a copied column."""
        return self.copied_edges != list(map(self.source.get_edges, self.copied_columns))

    def get_source_fields(self, rows: Ints | slice) -> Floats:
        """Return the observations at the source's ``rows``, shape [row_count, field_count]."""
        return self.source.numbers[rows, FIRST_FIELD : self.source.percept_width]

    def decode_observations(self, symbols: Ints, numbers: Floats) -> list[int]:
        """Return this table's index for each of the source's observations.

        Args:
            symbols: Rows of the source, shape [observation_count, source.column_count].
            numbers: The observations' values, shape [observation_count, field_count].
        """
        positions, scenes = self.decoding.decode_arrays(numbers)
        copied = symbols[:, self.copied_columns[FIRST_FIELD:]].T
        codes = np.vstack([copied, *[position - ABSENT for position in positions]]).T.tolist()
        for row, scene in zip(codes, scenes.take(self.decoding.array_fields, axis=1), strict=True):
            row.append(int.from_bytes(blake2b(scene, digest_size=DIGEST_BYTES).digest()))
        return list(map(self.observations.pack_fields, codes))

    @override
    def decode_observation(self, row: int) -> int:
        """Return the index that the observation in ``row`` has in the source's space."""
        return self.source.decode_observation(row + self.row_offset)

    @override
    def get_alphabet_size(self, column: int) -> float:
        if column < len(self.copied_columns):
            return self.source.get_alphabet_size(self.copied_columns[column])
        return math.inf if column == self.scene_column else super().get_alphabet_size(column)

    @override
    def has_unseen_observations(self) -> bool:
        return self.source.has_unseen_observations()

    @override
    def get_column_name(self, column: int) -> str:
        names = [
            *map(self.source.get_column_name, self.copied_columns),
            *self.decoding.list_coordinate_names(),
            "scene",
            *self.actions.names,
        ]
        return names[column]

    @override
    def format_symbol(self, column: int, symbol: int) -> str:
        if symbol and column == self.scene_column:
            return f"#{symbol}"
        if symbol and FIRST_FIELD <= column < self.percept_width:
            code = self.list_field_codes(column - FIRST_FIELD)[symbol - 1]
            if column < len(self.copied_columns):
                return self.source.format_symbol(self.copied_columns[column], code)
            return str(code + ABSENT) if code else "absent"
        return super().format_symbol(column, symbol)


class DecodedHistory:
    """A ``DecodedTable`` with its features, which follows the source on demand.

    Attributes:
        frozen_row_count: The rows that the table had when the source was frozen, or 0.
    """

    def __init__(self, source: HistoryTable, decoding: ArrayDecoding, first_row: int) -> None:
        episode_start = first_row - int(source.episode_steps[first_row])
        self.table = DecodedTable(source, decoding, episode_start)
        self.features = FeatureSet(self.table)
        self.frozen_row_count = 0

    @property
    def next_row(self) -> int:
        """The first row of the source that is not decoded."""
        return self.table.row_offset + self.table.row_count

    def follow_source(self) -> None:
        """Decode the source's new rows, if it has any."""
        table, source = self.table, self.table.source
        if source.is_frozen and not table.is_frozen:
            table.is_frozen, self.frozen_row_count = True, table.row_count
        if self.next_row > source.row_count:  # A frozen source has dropped rows, then added one.
            self.features.forget_rows(self.frozen_row_count)
            table.row_offset = source.row_count - 1 - table.row_count
        self.decode_rows(source.row_count)

    def decode_rows(self, stop: int) -> None:
        """Decode the source's rows from ``next_row`` up to ``stop``."""
        table, source, rows = self.table, self.table.source, slice(self.next_row, stop)
        if rows.start >= stop:
            return
        indices = table.decode_observations(source.symbols[rows], table.get_source_fields(rows))
        for row, observation in enumerate(indices, rows.start):
            if source.symbols[row, REWARD] == 0:
                table.start_episode(observation)
            else:
                is_last = bool(source.symbols[row, TERMINATION] == TERMINATED)
                percept = Percept(observation, float(source.rewards[row]), is_last)
                legal = source.decode_masks(source.mask_ids[row : row + 1])[0]
                table.append_cycle(int(source.action_indices[row]), percept, legal)
            self.features.observe_row()
