"""The empirical MDP over decoded observations."""

from typing import override

import numpy as np

from aixi.core.arrays import Floats, Ints
from aixi.core.decision_problems import RewardScale
from aixi.models.arrays.decoded_history import DecodedHistory
from aixi.models.context_tree.problem import ContextProblem
from aixi.models.context_tree.state_map import StateMap


class DecodedProblem(ContextProblem):
    """Its states are also similar by the attributes of an observation made in each.

    Attributes:
        attribute_indices: The rows of ``ArrayDecoding.compute_attributes`` that differed among the
            states at construction.
        attribute_values: The distinct values that those had, in ascending order.
        attributes: The index of each value in ``attribute_values``, shape [attribute, state].
    """

    def __init__(
        self, history: DecodedHistory, state_map: StateMap, rows: Ints, scale: RewardScale
    ) -> None:
        self.history = history
        super().__init__(history.features, state_map, rows, scale)
        assert self._trajectory is not None
        rows, pairs, _, next_states = self._trajectory
        last_row = self.table.row_count - 1
        state_rows = np.full(self.state_count, last_row)
        state_rows[next_states], state_rows[pairs // self.action_count] = rows, rows - 1
        state_rows[0] = state_rows[-1]
        values = self._compute_attributes(state_rows)
        self.attribute_indices = np.flatnonzero(
            np.fmin.reduce(values, 1) < np.fmax.reduce(values, 1)
        )
        self.attribute_values = np.unique(values[self.attribute_indices])
        self.attributes = self._encode_attributes(values)

    @override
    def observe_row(self, is_learning: bool) -> None:
        self.history.follow_source()
        state_count = self.state_count
        super().observe_row(is_learning)
        if self.state_count > state_count:
            if state_count == self.attributes.shape[1]:
                self.attributes = np.pad(self.attributes, ((0, 0), (0, state_count // 2 + 1)))
            values = self._compute_attributes(np.array([self.table.row_count - 1]))
            self.attributes[:, state_count] = self._encode_attributes(values)[:, 0]

    @override
    def compute_pair_features(self, pairs: Ints) -> Ints:
        attributes = self.attributes[:, pairs // self.action_count]
        return np.ascontiguousarray(np.vstack([super().compute_pair_features(pairs), attributes]))

    def _compute_attributes(self, rows: Ints) -> Floats:
        table = self.history.table
        return table.decoding.compute_attributes(table.get_source_fields(rows + table.row_offset))

    def _encode_attributes(self, values: Floats) -> Ints:
        indices = np.searchsorted(self.attribute_values, values[self.attribute_indices])
        return indices.astype(np.int32)
