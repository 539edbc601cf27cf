"""A history as the sequence of transition symbols and observations that an HMM is fitted to."""

import numpy as np

from aixi.core.arrays import Floats, Ints
from aixi.models.features.history_table import REWARD, TERMINATED, TERMINATION, HistoryTable
from aixi.models.features.rows import factorize_tuples
from aixi.models.hmm.baum_welch import Pooling, compute_code_length

MAX_SENSING_ACTIONS = 8
type Key = tuple[int, ...]


def _factorize_keys(columns: Ints) -> tuple[list[Key], Ints]:
    """Return the distinct columns as tuples, and the index of each column among them."""
    first_indices, ids = factorize_tuples(columns)
    return [tuple(key) for key in columns[:, first_indices].T.tolist()], ids


class SymbolSequence:
    """The ``relevant_columns`` of the cycles at ``rows``. A gap in ``rows`` starts an episode.

    Attributes:
        rows: The given rows and the row before each, shape [row_count].
        transition_symbols: The distinct (action + 1, reward class, termination symbol) triples.
            The first is (0, 0, 0), which starts an episode.
        observations: The distinct tuples of symbols in ``relevant_columns``.
        pairs: The index of each row's (transition symbol, observation) pair, shape [row_count].
        groupings: For each way to tie the emissions, the group of each transition symbol.
        poolings: The ``Pooling`` of each grouping.
        initial_nats: The code length of the episodes' initial observations.
    """

    def __init__(self, table: HistoryTable, rows: Ints, relevant_columns: list[int]) -> None:
        self.relevant_columns, self.action_count = relevant_columns, table.actions.count
        self.rows = np.union1d(rows, rows - 1)
        is_cycle = np.isin(self.rows, rows)
        symbols = table.symbols[self.rows].T
        transition_columns = np.stack(
            [table.action_indices[self.rows] + 1, symbols[REWARD], symbols[TERMINATION]]
        )
        self.transition_symbols, transition_ids = _factorize_keys(transition_columns * is_cycle)
        self.observations, self.observation_ids = _factorize_keys(symbols[relevant_columns])
        first_indices, self.pairs = factorize_tuples(
            np.stack([transition_ids, self.observation_ids])
        )
        self.transition_of_pair, self.observation_of_pair = (
            transition_ids[first_indices],
            self.observation_ids[first_indices],
        )
        self.action_of_transition, reward_classes, terminations = np.array(
            self.transition_symbols
        ).T.copy()
        self.is_terminal = terminations == TERMINATED
        self.transition_counts = np.bincount(transition_ids)
        self.mean_rewards = (
            np.bincount(transition_ids, table.rewards[self.rows]) / self.transition_counts
        )
        outcomes = reward_classes * 2 + self.is_terminal
        self.outcome_frequencies = _normalize(np.bincount(outcomes, self.transition_counts))[
            outcomes
        ]
        self.outcome_frequencies[0] = 1.0
        self.observation_frequencies = _normalize(np.bincount(self.observation_ids))
        # Emissions depend on the state alone, also on the transition symbol, or on one action.
        self.groupings = [
            self.is_terminal.astype(np.int64),
            np.arange(len(self.transition_symbols)),
        ]
        for action in range(1, 1 + min(self.action_count, MAX_SENSING_ACTIONS)):
            self.groupings.append(
                np.where(self.is_terminal, 2, self.action_of_transition == action)
            )
        self.poolings = [self._build_pooling(groups) for groups in self.groupings]
        initial_counts = np.bincount(
            self.observation_ids[~is_cycle], minlength=len(self.observations)
        )
        self.initial_nats = compute_code_length(
            initial_counts[:, None].astype(float),
            np.zeros_like(initial_counts),
            self.observation_frequencies,
        )

    def _build_pooling(self, group_of_transition: Ints) -> Pooling:
        groups = group_of_transition[self.transition_of_pair]
        first_indices, entries = factorize_tuples(np.stack([groups, self.observation_of_pair]))
        frequencies = self.observation_frequencies[self.observation_of_pair[first_indices]]
        return Pooling(entries, groups[first_indices], frequencies)

    def list_pair_keys(self) -> list[Key]:
        """Return a key for each pair that identifies it in any sequence of the same table."""
        pairs = zip(
            self.transition_of_pair.tolist(), self.observation_of_pair.tolist(), strict=True
        )
        return [
            self.transition_symbols[transition] + self.observations[observation]
            for transition, observation in pairs
        ]


def _normalize(counts: Ints | Floats) -> Floats:
    return np.asarray(counts / counts.sum())
