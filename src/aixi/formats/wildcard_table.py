"""A sparse table filled by entries with wildcards, in which later entries override earlier ones."""

import math
from array import array
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from aixi.core.arrays import Floats, Ints
from aixi.core.errors import LimitError
from aixi.core.pomdp import MAX_OUTCOMES

ANY = -1
BATCH_SIZE = 1 << 20
"""Cells are expanded and looked up this many at a time, which bounds temporary memory."""
type Wildcards = tuple[bool, ...]


class Cells(NamedTuple):
    """Flat indices, each with its value and the index of the token that set it (−1 for none)."""

    keys: Ints
    values: Floats
    token_indices: Ints

    def select_cells(self, selection: np.ndarray | slice) -> Cells:
        return Cells(self.keys[selection], self.values[selection], self.token_indices[selection])


class WildcardTable:
    """Entries are stored unexpanded, grouped by their wildcard axes.

    Only requested and nonzero cells are expanded. All writes must precede the first read.
    """

    def __init__(self, name: str, shape: tuple[int, ...]) -> None:
        self.name, self.shape = name, shape
        self._strides = [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
        self._indices, self._values, self._token_indices = array("i"), array("d"), array("q")
        self._blocks: list[tuple[Wildcards, Cells]] = []
        self._entry_count = 0

    def set_value(self, indices: Sequence[int], value: float, token_index: int) -> None:
        """Set one cell, or every cell along the axes whose index is ``ANY``."""
        self._indices.extend(indices)
        self._values.append(value)
        self._token_indices.append(token_index)

    def replace_block(self, indices: Sequence[int], block: Cells, token_index: int) -> None:
        """Set the row or matrix under the leading ``indices``; what ``block`` omits is zero."""
        free_axis_count = len(self.shape) - len(indices)
        self._entry_count += len(block.keys)
        self._validate_entry_count(self._entry_count)
        self.set_value([*indices, *[ANY] * free_axis_count], 0.0, token_index)
        key = sum(max(i, 0) * stride for i, stride in zip(indices, self._strides, strict=False))
        wildcards = (*(index == ANY for index in indices), *[False] * free_axis_count)
        self._blocks.append((wildcards, block._replace(keys=key + block.keys)))

    def look_up(self, keys: Ints, block_wildcards: Wildcards | None = None) -> Cells:
        """Return the latest entry that covers each cell, or each block with ``block_wildcards``."""
        values, token_indices = np.zeros(len(keys)), np.full(len(keys), -1, np.int64)
        for wildcards, entries in self._latest_entries.items():
            if block_wildcards and any(
                requested > stored
                for requested, stored in zip(block_wildcards, wildcards, strict=True)
            ):
                continue
            masked_keys = keys
            for axis in np.flatnonzero(wildcards):
                stride = self._strides[axis]
                masked_keys = masked_keys - keys // stride % self.shape[axis] * stride
            slots = np.searchsorted(entries.keys, masked_keys).clip(max=len(entries.keys) - 1)
            newer = (entries.keys[slots] == masked_keys) & (
                entries.token_indices[slots] > token_indices
            )
            values[newer], token_indices[newer] = entries.select_cells(slots[newer])[1:]
        return Cells(keys, values, token_indices)

    def find_nonzero(self) -> Ints:
        """Return the flat indices of the nonzero cells, in no particular order."""
        key_batches: list[Ints] = [np.zeros(0, np.int64)]
        count = 0
        for wildcards, entries in self._latest_entries.items():
            cells = self._drop_overridden(entries.select_cells(entries.values != 0), wildcards)
            # Expand first the axis along which later entries override the most.
            while sum(wildcards) > 1 and len(cells.keys):
                axes = sorted(np.flatnonzero(wildcards).tolist(), key=self.shape.__getitem__)
                axes[1:] = [a for a in axes[1:] if len(cells.keys) * self.shape[a] <= BATCH_SIZE]
                self._validate_entry_count(count + len(cells.keys) * self.shape[axes[0]])
                expanded = {axis: self._expand_axis(cells, wildcards, axis) for axis in axes}
                axis = min(axes, key=lambda a: len(expanded[a][0].keys) / self.shape[a])
                cells, wildcards = expanded[axis]
            if not any(wildcards):
                key_batches.append(cells.keys)
            else:
                axis = wildcards.index(True)
                self._validate_entry_count(count + len(cells.keys) * self.shape[axis])
                step = max(BATCH_SIZE // self.shape[axis], 1)
                for start in range(0, len(cells.keys), step):
                    batch = cells.select_cells(slice(start, start + step))
                    key_batches.append(self._expand_axis(batch, wildcards, axis)[0].keys)
            count = sum(map(len, key_batches))
        return np.concatenate(key_batches)

    def _expand_axis(
        self, cells: Cells, wildcards: Wildcards, axis: int
    ) -> tuple[Cells, Wildcards]:
        size, wildcards = self.shape[axis], (*wildcards[:axis], False, *wildcards[axis + 1 :])
        keys = np.add.outer(cells.keys, np.arange(size) * self._strides[axis]).ravel()
        expanded = Cells(keys, cells.values.repeat(size), cells.token_indices.repeat(size))
        return self._drop_overridden(expanded, wildcards), wildcards

    def _drop_overridden(self, cells: Cells, wildcards: Wildcards) -> Cells:
        latest = self.look_up(cells.keys, wildcards)
        return cells.select_cells(latest.token_indices == cells.token_indices)

    @cached_property
    def _latest_entries(self) -> dict[Wildcards, Cells]:
        """For each set of wildcard axes, the last entry with each key, sorted by key."""
        indices = np.asarray(self._indices).reshape(-1, len(self.shape))
        keys = indices.clip(0) @ np.array(self._strides)
        single_values = Cells(keys, np.asarray(self._values), np.asarray(self._token_indices))
        patterns = (indices == ANY) @ (1 << np.arange(len(self.shape)))
        groups: dict[Wildcards, list[Cells]] = defaultdict(list)
        for pattern in set(patterns.tolist()):
            wildcards = tuple(bool(pattern >> axis & 1) for axis in range(len(self.shape)))
            groups[wildcards].append(single_values.select_cells(patterns == pattern))
        for wildcards, block in self._blocks:
            if len(block.keys):
                groups[wildcards].append(block)
        latest = {}
        for wildcards, group in groups.items():
            cells = Cells(*map(np.concatenate, zip(*group, strict=True)))
            order = np.lexsort((-cells.token_indices, cells.keys))
            latest[wildcards] = cells.select_cells(
                order[np.diff(cells.keys[order], prepend=-1) > 0]
            )
        return latest

    def _validate_entry_count(self, count: int) -> None:
        if count > MAX_OUTCOMES:
            raise LimitError(
                f"{self.name} has {count:,} or more entries that are not zero; "
                f"the limit is {MAX_OUTCOMES:,}"
            )
