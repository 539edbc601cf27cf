"""The history as a table of symbols and numbers, which every model class reads."""

import math
from collections.abc import Sequence
from itertools import compress, repeat
from typing import Any

import numpy as np

from aixi.core.arrays import Bools, Floats, Ints
from aixi.core.decision_problems import RewardScale
from aixi.core.model import Percept
from aixi.core.spaces import Fields
from aixi.models.features.intervals import IntervalTable
from aixi.models.features.quantizer import (
    MAX_EXACT_VALUES,
    MAX_SPLIT_DEPTH,
    Quantizer,
    find_edges,
    format_interval,
)

REWARD, TERMINATION, FIRST_FIELD = 0, 1, 2
"""The columns of a percept. The observation's fields follow, and then the action's."""
CONTINUED, TERMINATED = 1, 2
"""The symbols of the termination column."""
MAX_REPEATED_VALUES, MIN_MEAN_REPEATS = 256, 4
"""A real field keeps this many exact symbols, if they occur this often on average."""
MAX_FIELD_INTERVALS = 8
MAX_CLUSTERED_FIELDS = 32
"""With more real fields, the search for clusters would take longer than the models' own."""
_ROW_ARRAYS = ("symbols", "numbers", "episode_steps", "action_indices", "mask_ids", "rewards")


class HistoryTable:
    """One row for each episode's initial observation, and one for each cycle.

    Symbols count from 1 in order of first appearance, so labels carry no information. The symbol
    0 means "no value", as for the reward and the action of an initial row.

    A real field has a symbol for each value while its values are few, and for each interval after
    that. A missing reading has a symbol of its own.

    Attributes:
        symbols: The percept's and the action's symbols, shape [capacity, column_count].
        numbers: Their exact values, of the same shape. NaN for a text or where there is no value.
        field_symbols: The symbol of each code, for each field. Empty for a quantised field.
        episode_steps: The cycles since the episode began, shape [capacity]. 0 in an initial row.
        action_indices: The action of each row, or its nearest candidate, shape [capacity].
        mask_ids: The mask under which it was chosen, as an id in ``masks``, shape [capacity].
        rewards: The exact rewards, shape [capacity].
        row_count: The rows in use.
        is_frozen: If true, the symbols of rewards and real fields stay as they are.
    """

    def __init__(self, observations: Fields, actions: Fields) -> None:
        self.observations, self.actions = observations, actions
        self.field_symbols: list[dict[int, int]] = [{} for _ in observations.sizes]
        self.reward_quantizer = Quantizer()
        self.percept_width = FIRST_FIELD + len(observations.sizes)
        self.column_count = self.percept_width + len(actions.sizes)
        self.reward_range = math.inf, -math.inf
        self.row_count = self.last_observation = 0
        self.symbols = np.zeros((64, self.column_count), np.int32)
        self.numbers = np.zeros((64, self.column_count))
        self.intervals = IntervalTable(self.percept_width)
        self._has_quantized_fields = self._has_overflowed_field = False
        self._pending_cycle = 0, Percept(0, 0.0)
        self.episode_steps = np.zeros(64, np.int32)
        self.action_indices = np.zeros(64, np.int32)
        self.mask_ids = np.zeros(64, np.int32)
        self.rewards = np.zeros(64)
        self.masks: list[bytes] = []
        self._mask_id_by_bits: dict[bytes, int] = {}
        self.is_frozen = False
        self.needs_quantization = False
        self._quantized_row_count = 0

    @property
    def action_columns(self) -> range:
        return range(self.percept_width, self.column_count)

    @property
    def pending_numbers(self) -> Floats:
        """The numbers of the row last given to ``encode_cycle``, shape [column_count]."""
        return self._compute_numbers(*self._pending_cycle)

    @property
    def observation_nats(self) -> float:
        """The length of a uniform code for the integer fields of an observation."""
        fields = self.observations
        is_integer = ~(fields.is_real | fields.is_text)
        return sum(map(math.log, compress(fields.sizes, is_integer)))

    def encode_cycle(self, action: int, percept: Percept) -> list[int]:
        """Return the symbols that the cycle's row would have, without recording it."""
        self._pending_cycle = action, percept
        return [
            self.reward_quantizer.get_symbol(percept.reward),
            TERMINATED if percept.terminated else CONTINUED,
            *self._encode_fields(percept.observation, is_recorded=False),
            *[code + 1 for code in self.actions.unpack_index(action)],
        ]

    def start_episode(self, observation: int) -> None:
        fields = self._encode_fields(observation, is_recorded=True)
        self._append_row([0, 0, *fields, *[0] * len(self.action_columns)], 0, 0, 0.0, 0)
        numbers, self.last_observation = self.numbers[self.row_count - 1], observation
        numbers[:] = np.nan
        numbers[FIRST_FIELD : self.percept_width] = self.observations.to_numbers(observation)

    def append_cycle(self, action: int, percept: Percept, legal: Bools) -> None:
        reward, quantizer = percept.reward, self.reward_quantizer
        symbols = [
            quantizer.get_symbol(reward) if self.is_frozen else quantizer.add_value(reward),
            TERMINATED if percept.terminated else CONTINUED,
            *self._encode_fields(percept.observation, is_recorded=True),
            *[code + 1 for code in self.actions.unpack_index(action)],
        ]
        mask = np.packbits(legal).tobytes()
        mask_id = self._mask_id_by_bits.setdefault(mask, len(self.masks))
        if mask_id == len(self.masks):
            self.masks.append(mask)
        step = self.episode_steps[self.row_count - 1] + 1
        self._append_row(symbols, step, action % self.actions.count, reward, mask_id)
        self.numbers[self.row_count - 1] = self._compute_numbers(action, percept)
        self.last_observation = percept.observation
        low, high = self.reward_range
        self.reward_range = min(low, reward), max(high, reward)
        is_quantized = quantizer.edges is not None
        is_outlier = is_quantized and abs(2 * reward - low - high) > 2 * (high - low)
        # Each quantisation causes a refit, so fields that overflow in close succession share one.
        is_stale = (
            is_quantized or self._has_quantized_fields
        ) and self.row_count >= 3 * self._quantized_row_count // 2
        is_overflowed = (
            self._has_overflowed_field and self.row_count >= 1.2 * self._quantized_row_count
        )
        self.needs_quantization |= (
            quantizer.has_too_many_values or is_outlier or is_stale or is_overflowed
        )

    def quantize_columns(self) -> None:
        """Choose new intervals. This changes the symbols of the reward and of the real fields."""
        rows, quantizer = self.get_cycle_rows(0), self.reward_quantizer
        if quantizer.edges is not None or quantizer.has_too_many_values:
            self.symbols[rows, REWARD] = quantizer.fit_intervals(self.rewards[rows])
            self.intervals.fit_column(REWARD, quantizer.edges or (), self.rewards[rows])
        for field in np.flatnonzero(self.observations.is_real).tolist():
            self._quantize_field(field)
        self._has_quantized_fields = bool(self.intervals.counts[FIRST_FIELD:].any())
        self.needs_quantization = self._has_overflowed_field = False
        self._quantized_row_count = self.row_count

    def get_edges(self, column: int) -> list[float] | None:
        """Return the edges between a percept column's intervals, or None if it has none."""
        count = self.intervals.counts[column]
        return self.intervals.edges[column, : count - 1].tolist() if count else None

    def compute_residual_nats(self, numbers: Floats) -> Floats:
        """Return −ln of the density of each percept value, given its symbol.

        A code for the symbols plus this is a code for the values, in the columns' own units. So a
        class that predicts densities subtracts this to compete with those that predict symbols.

        Args:
            numbers: Rows like those of ``numbers``, shape [..., percept_width or more].

        Returns:
            Shape [..., percept_width]; 0 where the symbol determines the value.
        """
        return self.intervals.compute_residual_nats(numbers[..., : self.percept_width])

    def get_alphabet_counts(self) -> list[int]:
        """Return how many exact rewards, and how many values of each field, have a symbol."""
        return [len(self.reward_quantizer.exact_symbols), *map(len, self.field_symbols)]

    def pop_row(self, alphabet_counts: Sequence[int]) -> None:
        """Remove the last row, and the symbols added since ``get_alphabet_counts``."""
        self.row_count -= 1
        alphabets: list[dict[Any, int]] = [self.reward_quantizer.exact_symbols, *self.field_symbols]
        for alphabet, count in zip(alphabets, alphabet_counts, strict=True):
            while len(alphabet) > count:
                alphabet.popitem()

    def remove_rows(self, start: int, stop: int) -> None:
        """Remove the rows from ``start`` up to ``stop``, which changes the later rows' indices."""
        for name in _ROW_ARRAYS:
            array = getattr(self, name)
            array[start : start + self.row_count - stop] = array[stop : self.row_count].copy()
        self.row_count -= stop - start

    def get_last_symbols(self) -> list[int]:
        symbols: list[int] = self.symbols[self.row_count - 1].tolist()
        return symbols

    def get_last_cycle(self) -> tuple[int, Percept]:
        """Return the action and the percept of the row that was just appended."""
        row = self.row_count - 1
        is_last = bool(self.symbols[row, TERMINATION] == TERMINATED)
        percept = Percept(self.last_observation, float(self.rewards[row]), is_last)
        return int(self.action_indices[row]), percept

    def decode_observation(self, row: int) -> int:
        """Return the index of the observation in ``row``."""
        symbols = self.symbols[row, FIRST_FIELD : self.percept_width].tolist()
        codes = [self.list_field_codes(field)[symbol - 1] for field, symbol in enumerate(symbols)]
        return self.observations.pack_fields(codes)

    def list_field_codes(self, field: int) -> list[int]:
        """Return the code that each symbol stands for. For an interval it is that of its median."""
        count = self.intervals.counts[FIRST_FIELD + field]
        if not count:
            return list(self.field_symbols[field])
        return _to_codes(np.append(self.intervals.centres[FIRST_FIELD + field, :count], np.nan))

    def get_last_mask(self) -> Bools:
        mask: Bools = self.decode_masks(self.mask_ids[self.row_count - 1 : self.row_count])[0]
        return mask

    def has_unseen_observations(self) -> bool:
        """Return whether some field has a declared value that has not appeared."""
        pairs = zip(self.field_symbols, self.observations.sizes, strict=True)
        return any(len(known) < size for known, size in pairs)

    def get_cycle_rows(self, first_row: int) -> Ints:
        """Return the rows from ``first_row`` on that are cycles, not initial observations."""
        return first_row + np.flatnonzero(self.episode_steps[first_row : self.row_count])

    def find_later_rows(self, rows: Ints, cycle_count: int) -> Ints:
        """Return the row ``cycle_count`` after each of ``rows``, or −1 past its episode's end.

        Rows after the last of ``rows`` are not read, so the result never changes later.
        """
        later, steps = np.minimum(rows + cycle_count, rows[-1]), self.episode_steps
        return np.where(steps[later] == steps[rows] + cycle_count, later, -1)

    def decode_masks(self, mask_ids: Ints) -> Bools:
        """Return the legal actions of each mask id, shape [len(mask_ids), action_count]."""
        joined = b"".join([self.masks[mask_id] for mask_id in mask_ids.tolist()])
        packed = np.frombuffer(joined, np.uint8).reshape(len(mask_ids), -1)
        return np.unpackbits(packed, axis=1, count=self.actions.count).view(bool)

    def get_alphabet_size(self, column: int) -> float:
        """Return how many symbols a percept column can ever have."""
        if count := int(self.intervals.counts[column]):
            return count + (column != REWARD)
        if column < FIRST_FIELD:
            return math.inf if column == REWARD else 2
        fields, field = self.observations, column - FIRST_FIELD
        return math.inf if fields.is_real[field] or fields.is_text[field] else fields.sizes[field]

    def compute_reward_scale(self, rows: Ints) -> RewardScale:
        low, high = self.rewards[rows].min(), self.rewards[rows].max()
        steps, is_last = self.episode_steps[rows], self.symbols[rows, TERMINATION] == TERMINATED
        count = len(np.unique(self.rewards[rows]))
        if not is_last.any():
            return RewardScale(float(low), float(high - low) or 1.0, True, False, 1.0, count)
        has_fixed_length = is_last.sum() >= 3 and np.array_equal(is_last, steps == steps.max())
        unit = float(max(high, 0) - min(low, 0)) or 1.0
        return RewardScale(0.0, unit, False, bool(has_fixed_length), float(high) / unit, count)

    def get_column_name(self, column: int) -> str:
        return ["reward", "termination", *self.observations.names, *self.actions.names][column]

    def format_symbol(self, column: int, symbol: int) -> str:
        """Return a symbol of any column as the environment would write it."""
        if symbol == 0:
            return "none"
        if column == REWARD:
            return self.reward_quantizer.format_symbol(symbol)
        if column >= self.percept_width:
            return self.actions.format_field(column - self.percept_width, symbol - 1)
        if (edges := self.get_edges(column)) is not None:
            return format_interval(edges, symbol) if symbol <= len(edges) + 1 else "missing"
        field = column - FIRST_FIELD
        codes = self.list_field_codes(field)[symbol - 1 : symbol]
        return self.observations.format_field(field, codes[0]) if codes else "unseen"

    def _compute_numbers(self, action: int, percept: Percept) -> Floats:
        fields = self.observations.to_numbers(percept.observation), self.actions.to_numbers(action)
        return np.concatenate([(percept.reward, percept.terminated), *fields])

    def _encode_fields(self, observation: int, is_recorded: bool) -> list[int]:
        codes = self.observations.unpack_index(observation)
        symbols: list[int] = list(map(dict.get, self.field_symbols, codes, repeat(0)))
        if self._has_quantized_fields:
            numbers = np.append([np.nan] * FIRST_FIELD, self.observations.to_numbers(observation))
            is_quantized = self.intervals.counts[FIRST_FIELD:] > 0
            interval_symbols = self.intervals.find_symbols(numbers)[FIRST_FIELD:]
            symbols = np.where(is_quantized, interval_symbols, symbols).tolist()
        if 0 not in symbols:
            return symbols
        for field in [field for field, symbol in enumerate(symbols) if not symbol]:
            known, is_real = self.field_symbols[field], self.observations.is_real[field]
            symbols[field] = len(known) + 1
            if is_recorded and not (is_real and self.is_frozen):
                known[codes[field]] = symbols[field]
                self._has_overflowed_field |= bool(is_real) and len(known) > self._max_exact_count
        return symbols

    @property
    def _max_exact_count(self) -> int:
        return max(MAX_EXACT_VALUES, min(self.row_count // MIN_MEAN_REPEATS, MAX_REPEATED_VALUES))

    def _quantize_field(self, field: int) -> None:
        column = FIRST_FIELD + field
        values, symbols = self.numbers[: self.row_count, column], self.symbols[:, column]
        distinct, first_rows, ids = np.unique(values, return_index=True, return_inverse=True)
        if len(distinct) <= self._max_exact_count:
            order = first_rows.argsort()
            self.field_symbols[field] = {c: i for i, c in enumerate(_to_codes(distinct[order]), 1)}
            self.intervals.counts[column] = 0
            symbols[: self.row_count] = order.argsort()[ids] + 1
            return
        readings = values[~np.isnan(values)]
        # A histogram's best number of bins grows as the cube root of the sample size.
        count = min(max(round(len(readings) ** (1 / 3) / 2), 2), MAX_FIELD_INTERVALS)
        is_wide = self.observations.is_real.sum() > MAX_CLUSTERED_FIELDS
        edges = find_edges(readings, count, 0 if is_wide else MAX_SPLIT_DEPTH)
        self.field_symbols[field] = {}
        self.intervals.fit_column(column, edges, readings)
        intervals = np.where(np.isnan(values), len(edges) + 1, np.searchsorted(edges, values))
        symbols[: self.row_count] = intervals + 1

    def _append_row(
        self, symbols: list[int], step: int, action: int, reward: float, mask_id: int
    ) -> None:
        row = self.row_count
        if row == len(self.symbols):
            for name in _ROW_ARRAYS:
                old = getattr(self, name)
                padding = np.zeros((row // 2 + 1000, *old.shape[1:]), old.dtype)
                setattr(self, name, np.concatenate([old, padding]))
        self.symbols[row], self.episode_steps[row] = symbols, step
        self.action_indices[row], self.rewards[row], self.mask_ids[row] = action, reward, mask_id
        self.row_count += 1


def _to_codes(values: Floats) -> list[int]:
    """Return the codes that ``Fields`` gives to these values of a real field."""
    codes: list[int] = values.view(np.uint64).tolist()
    return codes
