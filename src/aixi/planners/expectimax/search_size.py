"""Early size estimates for an exact search. Each is a heuristic designed to underestimate."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from aixi.core.errors import LimitError
from aixi.core.model import Model, get_validated_distribution, list_legal_actions

MIN_POLYNOMIAL_LEVELS = 6
PROBE_COUNT, MAX_PROBE_DEPTH = 9, 300
MIN_EXPECTED_RECAPTURES = 5
"""With this Poisson mean, observing no recapture has probability below 0.01."""


@dataclass
class LevelStatistics:
    """The nodes first reached at one depth, and their branches so far."""

    nodes: range
    branches: int = 0
    recapture_count: int = 0
    """The branches that led to another node of this level."""

    @property
    def pair_count(self) -> int:
        """The number of (branch, node) pairs that could have been a recapture."""
        return self.branches * len(self.nodes)


def estimate_min_state_count(levels: Sequence[LevelStatistics]) -> float:
    """Estimate a lower bound on the model's state count by capture–recapture.

    As the state space saturates, the recapture rate grows with the level's size. A rate that does
    not grow comes from local merges of adjacent nodes, and is ignored.
    """
    if len(levels) > 2 and levels[-1].pair_count < levels[-2].pair_count:
        levels = levels[:-1]
    last, previous = levels[-1], levels[max(len(levels) - 2, 0)]
    rate, earlier_rate = (
        level.recapture_count / max(level.branches, 1) for level in (last, previous)
    )
    is_saturating = rate > earlier_rate * math.sqrt(len(last.nodes) / len(previous.nodes))
    return last.pair_count / max(last.recapture_count * is_saturating, MIN_EXPECTED_RECAPTURES)


def extrapolate_log10_size(sizes: Sequence[float], depth: int) -> float:
    """Extrapolate log₁₀ of the total branch count to ``depth`` from the per-level ``sizes``.

    The log growth rate is assumed to keep its latest deceleration. Polynomial growth over at least
    ``MIN_POLYNOMIAL_LEVELS`` levels is assumed to continue to four times the current depth.
    """
    logs = [math.log(max(size, 1)) for size in sizes[-3:]]
    growths = [current - previous for previous, current in pairwise(logs)] or [0.0]
    deceleration = max(growths[0] - growths[-1], 0.0)
    log_growth = np.cumsum(min(growths) - deceleration * np.arange(1, depth - len(sizes) + 1))
    levels = len(sizes)
    if levels >= MIN_POLYNOMIAL_LEVELS and 0 < deceleration * levels <= 1.1 * growths[0]:
        future_levels = np.arange(levels + 1, min(depth, 4 * levels) + 1)
        log_growth = np.cumsum(growths[-1] * levels / future_levels)
    total = np.logaddexp.reduce(logs[-1] + log_growth, initial=math.log(sum(sizes)))
    return float(total) / math.log(10)


def estimate_log10_tree_size(model: Model, action_count: int, depth: int) -> float:
    """Estimate log₁₀ of the branch count without node sharing (Knuth 1975).

    Each probe assumes that all paths branch as one random path does; the median is returned.
    """
    rng, estimates = np.random.default_rng(0), []
    for _ in range(PROBE_COUNT):
        total, paths = 1, 1
        for branches, nonterminal in _sample_random_path(
            model, action_count, min(depth, MAX_PROBE_DEPTH), rng
        ):
            total, paths = total + paths * branches, paths * nonterminal
        estimates.append(math.log10(total))
    return statistics.median(estimates)


def sample_episode_length(model: Model, action_count: int, depth: int, max_length: int) -> int:
    """Return the length of a random path, or ``depth`` if it reaches ``max_length``."""
    length = len(
        _sample_random_path(model, action_count, min(depth, max_length), np.random.default_rng(0))
    )
    return depth if length == max_length else length


def _sample_random_path(
    model: Model, action_count: int, depth: int, rng: np.random.Generator
) -> list[tuple[int, int]]:
    """Return the (total, nonterminal) branch counts along a random nonterminal path."""
    counts: list[tuple[int, int]] = []
    update_count = 0
    try:
        while update_count < depth:
            branches = [
                (action, percept)
                for action in list_legal_actions(model, action_count)
                for percept, probability in get_validated_distribution(model, action).items()
                if probability
            ]
            nonterminal = [branch for branch in branches if not branch[1].terminated]
            counts.append((len(branches), len(nonterminal)))
            if not nonterminal:
                break
            model.update(*nonterminal[rng.integers(len(nonterminal))])
            update_count += 1
    finally:
        for _ in range(update_count):
            model.undo()
    return counts


def format_branch_estimate(log10_size: float) -> str:
    size = f"{10**log10_size:,.0f}" if log10_size < 9 else f"10^{log10_size:.0f}"
    return f"about {size} branches, to judge by its beginning"


def make_search_limit_error(depth: int, size: str, limit: int) -> LimitError:
    return LimitError(
        f"an exact search {depth:,} cycles deep needs {size}, and the limit is {limit:,}: "
        "shorten the horizon, sample with ρUCT, give a model of your own a key() so that "
        "histories share nodes, or raise max_branches"
    )
