"""Standard scores for the history's numbers, so that nothing depends on units or offsets."""

from typing import NamedTuple, Self

import numpy as np

from aixi.core.arrays import Bools, Floats, Ints
from aixi.models.features.history_table import FIRST_FIELD, REWARD, HistoryTable
from aixi.models.regression.memory import LAST_OUTCOME, Memory

MAX_REWARD_CUTS = 3
MIN_GAP = 1.5
"""The gap that separates two clusters of rewards, in standard deviations within them."""
MIN_ATOM_FRACTION = 0.2
"""The lowest or highest reward is a cluster of its own if it has this fraction of the rows."""
MAX_NUMBER, MAX_SCORE = 1e305, 1e3
"""Numbers and standard scores are clipped to these, so that no sum overflows."""
MAX_DRIFT = 3.0
"""How far a mean or a deviation moves, in deviations, before the scores are recomputed."""
WARM_UP_ROWS = 256
"""The rows of an episode that are enough to compute a state."""


def find_reward_cuts(ordered: Floats, max_count: int = MAX_REWARD_CUTS) -> list[float]:
    """Return thresholds at wide gaps in the sorted rewards, or beside a frequent extreme value."""
    if not max_count or ordered[0] == ordered[-1]:
        return []
    index = int(np.diff(ordered).round(9).argmax()) + 1
    lower, upper = ordered[:index], ordered[index:]
    spread = np.sqrt((lower.var() * len(lower) + upper.var() * len(upper)) / len(ordered))
    if upper[0] - lower[-1] > MIN_GAP * spread * (1 + 10 / len(ordered)):
        cuts = [float(lower[-1] + upper[0]) / 2]
        for part in sorted([lower, upper], key=len, reverse=True):
            if len(part) >= 10:
                cuts += find_reward_cuts(part, max_count - len(cuts))
        return sorted(cuts)
    levels, counts = np.unique(ordered, return_counts=True)
    if max_count < MAX_REWARD_CUTS or max(counts[0], counts[-1]) < MIN_ATOM_FRACTION * len(ordered):
        return []
    return [float((levels[:2] if counts[0] >= counts[-1] else levels[-2:]).mean())]


def _standardize(numbers: Floats, means: Floats, deviations: Floats) -> Floats:
    with np.errstate(over="ignore"):
        return np.minimum(np.maximum((numbers - means) / deviations, -MAX_SCORE), MAX_SCORE)


class Standardizer(NamedTuple):
    """Maps rows of ``HistoryTable.numbers`` to the signals of ``memory``.

    Attributes:
        means, deviations: Of each column, shape [column_count].
        reward_cuts: The standard scores that separate the reward's clusters.
        cluster_means, cluster_deviations: Of the reward's standard score in each cluster.
        imputation: Predicts a missing reading from the last readings and the action, shape
            [field_count + action_width, field_count].
    """

    means: Floats
    deviations: Floats
    reward_cuts: Floats
    cluster_means: Floats
    cluster_deviations: Floats
    imputation: Floats

    @classmethod
    def from_rows(
        cls, table: HistoryTable, rows: Ints, previous: Standardizer | None = None
    ) -> Self:
        """Estimate everything from ``rows``, but keep the fields' ``previous`` scales if near."""
        numbers = np.ma.masked_invalid(table.numbers[rows].clip(-MAX_NUMBER, MAX_NUMBER))
        lows, highs = numbers.min(axis=0).filled(0), numbers.max(axis=0).filled(0)
        ranges = np.where(highs > lows, highs - lows, 1)
        scaled = (numbers - lows) / ranges  # The squares of the raw numbers could overflow.
        means = lows + scaled.mean(axis=0).filled(0) * ranges
        deviations = np.where(highs > lows, scaled.std(axis=0).filled(1), 1) * ranges
        if previous:
            old = np.stack([previous.means, previous.deviations])[:, FIRST_FIELD:]
            drifts = np.abs(np.stack([means, deviations])[:, FIRST_FIELD:] - old)
            if (drifts <= MAX_DRIFT * np.minimum(old[1], deviations[FIRST_FIELD:])).all():
                means[FIRST_FIELD:], deviations[FIRST_FIELD:] = old
        scores = np.nan_to_num(_standardize(table.numbers[rows], means, deviations))
        rewards = scores[:, REWARD]
        cuts = np.array(find_reward_cuts(np.sort(rewards)))
        clusters = [rewards[cuts.searchsorted(rewards) == index] for index in range(len(cuts) + 1)]

        fields = slice(FIRST_FIELD, table.percept_width)
        readings = _standardize(table.numbers[rows - 1], means, deviations)[:, fields]
        inputs = np.hstack([np.nan_to_num(readings), scores[:, table.percept_width :]])
        gram = inputs.T @ inputs + inputs.shape[1] * np.eye(inputs.shape[1])
        present_shares = (numbers[:, fields].count(axis=0) + 1) / (len(rows) + 1)
        imputation = np.linalg.solve(gram, inputs.T @ scores[:, fields]) / present_shares
        # A long run of missing readings must decay to the mean.
        radius = np.abs(np.linalg.eigvals(imputation[: readings.shape[1]])).max()
        return cls(
            means,
            deviations,
            cuts,
            np.array([cluster.mean() for cluster in clusters]),
            np.array([cluster.std() if np.ptp(cluster) > 1e-6 else 1.0 for cluster in clusters]),
            imputation / max(radius, 1),
        )

    def has_field_scales(self, other: Standardizer) -> bool:
        """Whether ``other`` gives each observation and action the same standard scores."""
        pairs = (self.means, other.means), (self.deviations, other.deviations)
        return all(np.array_equal(a[FIRST_FIELD:], b[FIRST_FIELD:]) for a, b in pairs)

    def standardize_numbers(self, numbers: Floats) -> Floats:
        return _standardize(numbers, self.means, self.deviations)

    def standardize_actions(self, numbers: Floats) -> Floats:
        width = numbers.shape[-1]
        return (numbers - self.means[-width:]) / self.deviations[-width:]

    def encode_rewards(self, scores: Floats) -> Floats:
        """Return each reward's cluster and its standard score within it, on a new last axis."""
        clusters = self.reward_cuts.searchsorted(scores)
        encoded = np.empty((*scores.shape, 2))
        encoded[..., 0] = clusters
        encoded[..., 1] = (scores - self.cluster_means[clusters]) / self.cluster_deviations[
            clusters
        ]
        return encoded

    def track_rows(self, memory: Memory, numbers: Floats, is_start: Bools, state: Floats) -> Floats:
        """Return the state after each row of ``numbers``, shape [row_count, feature_count]."""
        scores, field_count = self.standardize_numbers(numbers), self.imputation.shape[1]
        rewards = self.encode_rewards(scores[:, REWARD])
        all_signals = np.concatenate([scores[:, FIRST_FIELD:], rewards], axis=1)
        states, is_missing = np.empty((len(numbers), len(state))), np.isnan(all_signals)
        for row, has_gap in enumerate(is_missing.any(axis=1).tolist()):
            signals = all_signals[row]
            if has_gap:
                signals[is_missing[row]] = 0
            if is_start[row]:
                state = memory.start_state(signals[:field_count])
                # With no last reward, the mean one stands in, as the mean action does.
                state[field_count + LAST_OUTCOME] = self.reward_cuts.searchsorted(0.0)
            else:
                if has_gap:
                    inputs = np.concatenate([state[:field_count], signals[field_count:-2]])
                    signals[:field_count] += is_missing[row, :field_count] * (
                        inputs @ self.imputation
                    )
                state = memory.advance_states(state, signals)
            states[row] = state
        return states

    def compute_states(self, memory: Memory, table: HistoryTable, rows: Ints) -> Floats:
        """Return the state after each of ``rows``, which ascend."""
        blocks = []
        for block in np.split(rows, np.flatnonzero(np.diff(rows) > WARM_UP_ROWS) + 1):
            first = block[0] - min(table.episode_steps[block[0]], WARM_UP_ROWS, block[0])
            is_start = table.episode_steps[first : block[-1] + 1] == 0
            is_start[0] = True
            numbers, state = table.numbers[first : block[-1] + 1], np.zeros(len(memory.names))
            blocks.append(self.track_rows(memory, numbers, is_start, state)[block - first])
        return np.vstack(blocks)
