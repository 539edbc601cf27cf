"""The value of information in a finite MDP: what one more try of each pair is worth.

A pair's price B is the largest loss that one more try can repay within the horizon H. It is a
heuristic approximation of the finite-horizon Gittins index, with two terms:

    z·σ, with z = √(2·ln(1 + N/(c·(n + 1)))), for the error σ of an estimate from n tries that
        will be used N more times (Lai 1987), saturating at the best outcome seen anywhere;
    the expected gain from an outcome that the pair has not yet shown, which is proportional to H.

The bonus of a state carries prices to the states that lead there, less the loss on the way:

    E(s) = maxₐ [Q(s, a) − V(s) + max(B(s, a), λ·Σ P(s′ | s, a)·E(s′))].

Each price is collected once, so no loop can inflate it.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from aixi.core.arrays import Floats, Ints
from aixi.core.decision_problems import TERMINAL_STATE, RewardScale
from aixi.jit.decorators import inline, kernel
from aixi.planners.value_iteration.shrinkage import average_over_states

BONUS_DISCOUNT = 0.99
"""λ. Of two equal prices, it prefers the nearer."""
SWEEPS_PER_STATE = 8
"""Where transitions often fail, a bonus takes several sweeps to cross one."""
RECORD_EXPONENT, MIN_RECORD_FACTOR = 4, 0.07
MAX_PROPAGATION_WORK = 4_000_000


@dataclass(frozen=True)
class InformationPrior:
    """The prior beliefs that set the price of an experiment.

    Attributes:
        discovery_gain: The gain per cycle from a discovery, in reward ranges.
        recurrence_states: Past this many states that gain falls in proportion, since a discovery
            then recurs less often.
        typical_reward_count: The number of distinct rewards at which that gain applies. It is
            larger with fewer, whose range says little about later rewards, and smaller with more.
        retry_ratio: The probability of a discovery on retrying a random pair, relative to a first
            try, while some observations have not yet appeared.
        closed_retry_ratio: The same once every observation has appeared.
        reuse_scale: c, the reuses for each try at which an error begins to be worth reducing.
        refinement_discovery: Multiplies the probability of a discovery where the states only split
            those of a simpler hypothesis.
        hidden_discovery: The same for hidden states, most of which split an observation.
        misattribution: The probability that a try is counted for the wrong hidden state. A pair
            tried n times is still untried with that probability to the power n.
    """

    discovery_gain: float = 1.0
    recurrence_states: float = 9.0
    typical_reward_count: float = 2.8
    retry_ratio: float = 2.5
    closed_retry_ratio: float = 0.015
    reuse_scale: float = 25.0
    refinement_discovery: float = 0.003
    hidden_discovery: float = 0.1
    misattribution: float = 0.15

    def get_retry_ratio(self, can_discover_observations: bool) -> float:
        return self.retry_ratio if can_discover_observations else self.closed_retry_ratio

    def compute_record_factor(self, scale: RewardScale, can_discover_observations: bool) -> float:
        """The more distinct rewards have been seen, the less likely is one far above them."""
        factor = (self.typical_reward_count / max(scale.distinct_count, 2)) ** RECORD_EXPONENT
        return float(np.clip(factor, MIN_RECORD_FACTOR, None if can_discover_observations else 1))


class _PriceScales(NamedTuple):
    first_try: float
    mean_state_visits: float
    reuses_per_visit: float
    max_value: float
    misattribution: float


@inline
def _compute_price(
    count: float,
    value: float,
    error: float,
    retry: float,
    factor: float,
    successor_count: float,
    state_visits: float,
    scales: _PriceScales,
) -> float:
    reuses = scales.reuses_per_visit * (state_visits + scales.mean_state_visits) / 2
    price = error * math.sqrt(2 * math.log(1 + reuses / (count + 1)))
    if count == 0:
        return price + error + factor * scales.first_try
    headroom = max(scales.max_value - value, 1e-9)
    price = headroom * math.tanh(price / headroom)
    # A discovery is less likely where one successor has always followed, and more in a rare state.
    discovery = retry * max(scales.mean_state_visits / state_visits, 1.0) / (1 + count) ** 2
    if successor_count <= 1:
        discovery /= (1 + count) / 2
    discovery = max(discovery, scales.first_try * scales.misattribution**count)
    return price + factor * min(discovery, scales.first_try / 2)


@kernel
def _price_states(
    counts: Floats,
    values: Floats,
    errors: Floats,
    discovery_factors: Floats,
    successor_counts: Floats,
    retries: Floats,
    scales: _PriceScales,
    start: int,
    stop: int,
    prices: Floats,
) -> None:
    action_count = len(retries)
    for state in range(start, stop):
        state_visits = 1.0
        for pair in range(state * action_count, (state + 1) * action_count):
            state_visits += counts[pair]
        for pair in range(state * action_count, (state + 1) * action_count):
            prices[pair] = _compute_price(
                counts[pair],
                values[pair],
                errors[pair],
                retries[pair % action_count],
                discovery_factors[pair],
                successor_counts[pair],
                state_visits,
                scales,
            )


@kernel
def _propagate_bonuses(
    advantages: Floats,
    prices: Floats,
    edges: Ints,
    probabilities: Floats,
    initial_weights: Floats,
    max_sweeps: int,
    onward: Floats,
    bonuses: Floats,
) -> int:
    """Compute E in ``bonuses`` and λ·Σ P·E in ``onward``, from zeros; return the sweeps made."""
    action_count = len(advantages) // len(bonuses)
    for sweep in range(max_sweeps):
        for pair in range(len(advantages)):
            onward[pair] = 0.0
        for edge in range(len(edges)):
            onward[edges[edge, 0]] += BONUS_DISCOUNT * probabilities[edge] * bonuses[edges[edge, 1]]
        is_rising = False
        for state in range(1, len(bonuses)):
            bonus = 0.0
            for pair in range(state * action_count, (state + 1) * action_count):
                bonus = max(bonus, advantages[pair] + max(prices[pair], onward[pair]))
            is_rising |= bonus > 1.02 * bonuses[state] + 1e-4
            bonuses[state] = bonus
        bonuses[TERMINAL_STATE] = average_over_states(bonuses, initial_weights)
        if not is_rising:
            return sweep + 1
    return max_sweeps


class InformationValues:
    """Prices and bonuses, in reward ranges, for the pairs of an MDP whose state 0 is terminal.

    Args:
        values: Q, or −∞ for an illegal pair, shape [state_count, action_count].
        max_value: The Q of the highest reward so far, followed by the best state.
        counts: The tries of each pair, shape [pair_count].
        errors: The standard deviation of each Q, shape [pair_count].
        edges: Rows that begin (pair, next state), shape [edge_count, ≥ 2].
        probabilities: The probability of each edge.
        initial_weights: In proportion to which termination leads on to each state.
        retry_ratio: From ``InformationPrior.get_retry_ratio``.
        discovery_factors: Multiplies the probability of a discovery, for each pair or for all.
        first_try_gain: Multiplies the gain expected of a pair that was never tried.
        misattribution: The probability that a counted try was in fact made in another state.

    Attributes:
        prices: B for each pair.
        onward: λ·Σ P·E for each pair.
        bonuses: E for each state.
        work: The pairs × sweeps that the propagation took.
    """

    def __init__(
        self,
        values: Floats,
        max_value: float,
        counts: Floats,
        errors: Floats,
        edges: Ints,
        probabilities: Floats,
        initial_weights: Floats,
        retry_ratio: float,
        horizon: float,
        prior: InformationPrior,
        discovery_factors: Floats | float = 1.0,
        first_try_gain: float = 1.0,
        misattribution: float = 0.0,
    ) -> None:
        state_count, self.action_count = values.shape
        advantages = values - values.max(axis=1, keepdims=True)
        self.horizon, self.discovery_factors = horizon, np.full(len(counts), discovery_factors)
        self.successor_counts = np.bincount(edges[:, 0], probabilities > 0.01, len(counts))
        is_random = (self.successor_counts > 1).reshape(values.shape)
        is_repeated = (counts > 1).reshape(values.shape)
        overall_rate = (is_random.sum() + 1) / (is_repeated.sum() + 2)
        random_rates = (is_random.sum(axis=0) + overall_rate) / (is_repeated.sum(axis=0) + 1)
        # Laplace's rule: after m pairs, the next holds a discovery with probability 1/(m + 2).
        first_try = horizon * prior.discovery_gain / (np.count_nonzero(counts) + 2)
        first_try *= min(prior.recurrence_states / (state_count - 1), 1.0)
        self.retries = first_try * retry_ratio * random_rates
        cycle_count = float(counts.sum()) + 1
        self.scales = _PriceScales(
            float(first_try * first_try_gain),
            cycle_count / (state_count - 1),
            horizon / cycle_count / prior.reuse_scale,
            float(max_value),
            float(misattribution),
        )
        self.prices, self.onward = np.zeros((2, len(counts)))
        self.bonuses = np.zeros(state_count)
        self.update_prices(counts, values.ravel(), errors, 0, state_count)
        max_sweeps = min(SWEEPS_PER_STATE * state_count, MAX_PROPAGATION_WORK // len(counts) + 1)
        mdp = advantages.ravel(), self.prices, edges, probabilities, initial_weights
        self.work = len(counts) * _propagate_bonuses(*mdp, max_sweeps, self.onward, self.bonuses)

    def update_prices(
        self, counts: Floats, values: Floats, errors: Floats, start: int, stop: int
    ) -> None:
        """Recompute the prices in the states from ``start`` up to ``stop``."""
        pairs = counts, values, errors, self.discovery_factors, self.successor_counts
        _price_states(*pairs, self.retries, self.scales, start, stop, self.prices)

    def add_states(self, state_count: int) -> None:
        """Make capacity for ``state_count`` states. A new state has the bonus of a first try."""
        if (extra := state_count - len(self.bonuses)) > 0:
            extra += state_count // 4
            factor, padding = self.discovery_factors.max(), (0, extra * self.action_count)
            bonus = factor * self.scales.first_try
            self.bonuses = np.pad(self.bonuses, (0, extra), constant_values=bonus)
            self.discovery_factors = np.pad(self.discovery_factors, padding, constant_values=factor)
            self.prices, self.onward, self.successor_counts = (
                np.pad(array, padding)
                for array in (self.prices, self.onward, self.successor_counts)
            )

    def add_transition(self, pair: int, next_state: int, count: float) -> None:
        """Move the pair's onward bonus towards that of the state that it just led to."""
        target = BONUS_DISCOUNT * self.bonuses[next_state]
        self.onward[pair] += (target - self.onward[pair]) / min(count, 2.0)
