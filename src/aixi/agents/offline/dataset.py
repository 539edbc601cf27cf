"""The rows of a log that are modelled, with their features, folds and logged behaviour."""

import math

import numpy as np

from aixi.agents.offline.behaviour import (
    estimate_probabilities,
    find_supported_actions,
    fit_behaviour,
)
from aixi.agents.offline.config import OfflineConfig
from aixi.agents.offline.history_features import FeatureTracker, compute_log_features
from aixi.core.arrays import Floats, Ints
from aixi.core.errors import InputError
from aixi.formats.log_file import Log

MIN_BLOCK_COUNT = 20
MAX_BLOCK_ROWS = 1000
MAX_CLUSTER_COUNT = 200
MIN_ROWS_PER_CELL = 5
MIN_RUN_COUNT = 10
MAX_SWITCH_RATIO = 0.25
"""Actions persist if they change this much less often than independent draws would."""
MAX_HORIZON_CELLS = 50_000_000
"""The limit on rows × evaluated cycles."""
UNLIMITED_HORIZON_FACTOR = 4
"""Without a time limit, a return is summed over this multiple of the longest logged episode."""


def assign_blocks(log: Log) -> Ints:
    """Number the runs of rows that count as independent: episodes, or parts of long ones.

    Episodes are kept whole if any terminates, since their returns are then estimated.
    """
    if log.terminated.any():
        return np.asarray(log.is_start.cumsum() - 1)
    max_length = min(math.ceil(len(log) / MIN_BLOCK_COUNT), MAX_BLOCK_ROWS)
    lengths = np.repeat(log.episode_lengths, log.episode_lengths)
    parts = compute_episode_steps(log) * np.maximum(lengths // max_length, 1) // lengths
    return np.asarray((log.is_start | (np.diff(parts, prepend=0) != 0)).cumsum() - 1)


def compute_episode_steps(log: Log) -> Ints:
    """Return each row's index within its episode."""
    return np.arange(len(log)) - np.repeat(np.flatnonzero(log.is_start), log.episode_lengths)


def _is_persistent(log: Log) -> bool:
    """Return whether the log holds each action for many cycles, in many separate runs."""
    is_switch = (log.actions != np.roll(log.actions, 1)) | log.is_start
    frequencies = np.bincount(log.actions) / len(log)
    return bool(
        MIN_RUN_COUNT
        <= is_switch.sum()
        <= MAX_SWITCH_RATIO * len(log) * (1 - frequencies @ frequencies)
    )


class Dataset:
    """A log, or a random sample of its blocks. A row's successor, if any, is the next row.

    Attributes:
        rows: The indices in the full log, shape [row_count].
        log: Those rows.
        features: Shape [row_count, feature_count].
        has_successor: Whether the next row follows in the same episode.
        is_complete: Whether the row has a successor or terminated, so that its outcome is known.
        clusters: Groups of blocks, from which standard errors are computed.
        folds: The fold of each row. Clusters are not divided.
        step_weights: A value is Σₜ step_weights[t] · (expected reward in cycle t of an episode).
        is_persistent: Whether actions are held for long. The previous action then predicts the
            next, but is no reason for it, so situations are at first defined without memory.
        situations: The leaf of ``behaviour`` for each row.
        cells: The number of each row's cell; see ``Behaviour``.
        logged_probabilities: The estimated logging policy, shape [row_count, action_count].
        is_tried: Whether each action was logged in the row's cell.
        is_supported: Whether a rule may take each action, shape [row_count, action_count].
    """

    def __init__(self, full_log: Log, config: OfflineConfig, rng: np.random.Generator) -> None:
        self.full_log, self.config = full_log, config
        self.is_episodic = bool(full_log.terminated.any())
        self.action_count = len(full_log.schema.action.labels)
        self.step_weights = self._compute_step_weights()
        blocks = assign_blocks(full_log)
        if blocks[-1] == 0:
            raise InputError(
                "the log has one row, or one episode that terminates; an interval needs two"
            )
        self.rows = self._sample_rows(blocks, rng)
        self.log = log = full_log.select_rows(self.rows)
        self.is_start = full_log.is_start[self.rows]
        self.has_successor = ~log.is_end
        self.is_complete = self.has_successor | log.terminated
        blocks = np.unique(blocks[self.rows], return_inverse=True)[1]
        self.clusters = (rng.permutation(blocks[-1] + 1) % MAX_CLUSTER_COUNT)[blocks]
        fold_count = config.fold_count if len(log) <= config.max_search_rows else 2
        self.folds = self.clusters % fold_count

        self.tracker = FeatureTracker(full_log)
        self.features = compute_log_features(self.tracker, full_log, self.rows)
        self.is_persistent = _is_persistent(log)
        self.fit_situations(uses_memory=not self.is_persistent, cell_candidates=[])

    def __len__(self) -> int:
        return len(self.rows)

    def fit_situations(self, uses_memory: bool, cell_candidates: list[int]) -> None:
        """Estimate the logged behaviour, with or without the summaries of earlier cycles."""
        specs = [spec for spec in self.tracker.specs if uses_memory or not spec.is_memory]
        self.behaviour = fit_behaviour(self.features, specs, self.log.actions, self.action_count)
        self.situations = self.behaviour.tree.find_leaves(self.features)
        self.divide_situations(cell_candidates)

    def divide_situations(self, candidates: list[int]) -> None:
        """Define cells by each of the features ``candidates``, in turn, with which they recur."""
        features: list[int] = []
        for feature in candidates:
            cell_count = len(np.unique(self.features[:, [*features, feature]], axis=0))
            features += [feature] * (cell_count * MIN_ROWS_PER_CELL <= len(self))
        keys = np.column_stack([self.situations, self.features[:, features]])
        keys, self.cells = np.unique(keys, axis=0, return_inverse=True)
        table = np.zeros((len(keys), self.action_count), int)
        np.add.at(table, (self.cells, self.log.actions), 1)
        self.behaviour = self.behaviour._replace(
            cell_features=features,
            cell_counts=dict(zip(map(tuple, keys.tolist()), table, strict=True)),
        )
        counts, self.is_tried = self.behaviour.counts[self.situations], table[self.cells] > 0
        self.logged_probabilities = estimate_probabilities(counts, table[self.cells])
        self.is_supported = find_supported_actions(
            counts, table[self.cells], self.config.min_support
        )

    def get_successor_values(self, values: Floats) -> Floats:
        """Return each row's successor's value, or 0 where there is no successor."""
        return np.where(self.has_successor, np.roll(values, -1), 0.0)

    def _compute_step_weights(self) -> Floats:
        log = self.full_log
        lengths = log.episode_lengths
        if self.is_episodic:
            has_time_limit = not log.terminated[log.is_end][lengths == lengths.max()].all()
            return np.ones(lengths.max() * (1 if has_time_limit else UNLIMITED_HORIZON_FACTOR))
        weights = np.bincount(compute_episode_steps(log)) / len(log)
        kept, late = np.split(weights, [self.config.mixing_cycles])
        kept[len(kept) // 2 :] += late.sum() / len(kept[len(kept) // 2 :])
        return kept

    def _sample_rows(self, blocks: Ints, rng: np.random.Generator) -> Ints:
        config = self.config
        limit = min(
            config.max_rows,
            config.max_cells // self.action_count,
            MAX_HORIZON_CELLS // len(self.step_weights),
        )
        # The first block is always taken, so that the sample has an initial state.
        order = np.append(0, 1 + rng.permutation(blocks[-1]))
        count = max(int(np.searchsorted(np.bincount(blocks)[order].cumsum(), limit, "right")), 2)
        return np.flatnonzero(np.isin(blocks, order[:count]))
