"""The policy of a counted MDP, kept solved within a budget of work for each cycle."""

from typing import override

import numpy as np

from aixi.core.arrays import Bools, Floats, Ints
from aixi.core.decision_problems import (
    COUNT,
    MASK_PENALTY,
    REFINEMENT_VARIANCE_FRACTION,
    REWARD_SQUARES,
    REWARD_SUM,
    CountedMDP,
    Hierarchy,
)
from aixi.core.policy import Policy
from aixi.planners.value_iteration import shrinkage
from aixi.planners.value_iteration.credit_assignment import estimate_delayed_advantages
from aixi.planners.value_iteration.information import (
    InformationPrior,
    InformationValues,
)
from aixi.planners.value_iteration.shrinkage import (
    CREDIT,
    ERROR,
    NEXT_PRIOR,
    NEXT_SCALE,
    NEXT_SQUARES,
    NEXT_SUM,
    REWARD_PRIOR,
    REWARD_SCALE,
    VALUE,
)

WORK_PER_CYCLE = 4_000
"""Work is counted in pairs × sweeps."""
REPLAN_OVERHEAD = 6_000
MAX_REPLAN_WORK = 2_000_000
INITIAL_SWEEPS, REPLAN_SWEEPS = 200, 30
RARE_STATE_VISITS, EASY_REWARD_FRACTION = 12, 0.25
MIN_HORIZON, SMALL_TABLE_HORIZON, MAX_HORIZON = 8, 200, 2000


class TabularPolicy(Policy):
    """Value iteration with shrinkage priors on ``problem``.

    Args:
        discount: γ, or None to approximate the long-run average reward.
    """

    problem: CountedMDP

    def __init__(
        self,
        problem: CountedMDP,
        discount: float | None,
        prior: InformationPrior,
        rng: np.random.Generator,
    ) -> None:
        self.problem, self.prior = problem, prior
        self.discount = discount or 1 - 1 / _choose_effective_horizon(problem)
        self.state_count = problem.state_count
        self.estimates = np.zeros((shrinkage.ESTIMATE_COUNT, problem.statistics.shape[1]))
        self.estimates[REWARD_SCALE:] = 1.0
        self.state_values = np.zeros(len(problem.initial_counts))
        self.variances = np.zeros(4)
        self.information: InformationValues | None = None
        self.work_credit, self.is_stale = 0.0, False

        visits = np.maximum(problem.statistics[COUNT], 1)
        residuals = problem.statistics[REWARD_SUM] / visits
        residuals -= np.resize(problem.additive_rewards, len(visits))
        self.reward_hierarchy = self.next_hierarchy = problem.fit_hierarchy(residuals, rng)
        self._iterate_values(INITIAL_SWEEPS)
        trajectory, observation_ids = problem.pop_trajectory()
        for _ in range(2 if problem.parent_states is None else 1):
            self.next_hierarchy = problem.fit_hierarchy(self.estimates[NEXT_SUM] / visits, rng)
            self._iterate_values(INITIAL_SWEEPS)
        credits = estimate_delayed_advantages(
            trajectory, self.state_values[: self.state_count], observation_ids, problem.action_count
        )
        if credits.any():
            self.estimates[CREDIT, : len(credits)] = credits
            self._iterate_values(INITIAL_SWEEPS)
        self._evaluate_states(0, self.state_count)

    @override
    def observe_row(self, is_learning: bool) -> None:
        problem = self.problem
        problem.observe_row(is_learning)
        if problem.state_count > self.state_count:
            self._add_state()
        for edge in problem.counted_edges:
            pair, next_state, _ = problem.edges[edge].tolist()
            count, value = int(problem.statistics[COUNT, pair]), self.state_values[next_state]
            self.estimates[NEXT_SUM, pair] += value
            self.estimates[NEXT_SQUARES, pair] += value * value
            state = pair // problem.action_count
            self._evaluate_states(state, state + 1)
            if self.information:
                self.information.add_transition(pair, next_state, count)
            # The plan is stale each time that a count has grown by about a tenth.
            self.is_stale |= count % (1 << max(count.bit_length() - 4, 0)) == 0
        if is_learning:
            self.work_credit += WORK_PER_CYCLE
            if self.is_stale and self.work_credit >= 0:
                self.work_credit = -self._iterate_values(REPLAN_SWEEPS) - REPLAN_OVERHEAD
                self._evaluate_states(0, self.state_count)
                self.information, self.is_stale = None, False

    @override
    def compute_action_values(self, legal: Bools) -> Floats:
        return self.estimates[VALUE, self._get_pairs(self.problem.state)] * self.problem.scale.unit

    @override
    def compute_value_errors(self, legal: Bools) -> Floats:
        return self.estimates[ERROR, self._get_pairs(self.problem.state)] * self.problem.scale.unit

    @override
    def compute_exploration_values(self, legal: Bools, horizon: float) -> Floats:
        problem, information = self.problem, self.information
        if information is None or not 0.8 < horizon / information.horizon < 1.25:
            information = self.information = self._compute_information(horizon)
            self.work_credit -= information.work / 4
        state, pairs = problem.state, self._get_pairs(problem.state)
        information.update_prices(
            problem.statistics[COUNT],
            self.estimates[VALUE],
            self.estimates[ERROR],
            state,
            state + 1,
        )
        values = self.estimates[VALUE, pairs]
        optimistic = values + np.maximum(information.prices[pairs], information.onward[pairs])
        information.bonuses[state] = optimistic[legal].max() - values[legal].max()
        return np.asarray(optimistic * problem.scale.unit)

    def _get_pairs(self, state: int) -> slice:
        return slice(state * self.problem.action_count, (state + 1) * self.problem.action_count)

    def _compute_information(self, horizon: float) -> InformationValues:
        problem, pair_count = self.problem, self.state_count * self.problem.action_count
        counts, edges = problem.statistics[COUNT, :pair_count], problem.edges[: problem.edge_count]
        values = self.estimates[VALUE, :pair_count] + problem.statistics[MASK_PENALTY, :pair_count]
        is_open = problem.can_discover_observations or _may_hide_larger_reward(problem)
        record_factor = self.prior.compute_record_factor(problem.scale, is_open)
        return InformationValues(
            values.reshape(self.state_count, -1),
            problem.scale.max_reward + self.discount * self.state_values[: self.state_count].max(),
            counts,
            self.estimates[ERROR, :pair_count],
            edges,
            edges[:, 2] / counts[edges[:, 0]],
            problem.initial_counts,
            self.prior.get_retry_ratio(is_open),
            horizon,
            self.prior,
            record_factor * self._compute_novelties(counts),
            _estimate_goal_reward(problem),
        )

    def _compute_novelties(self, counts: Floats) -> Floats | float:
        """Return how little the other parts of each pair's coarser pair say about it."""
        problem, action_count = self.problem, self.problem.action_count
        coarse_states = problem.compute_coarse_states()
        if coarse_states is None:
            return 1.0
        groups = (coarse_states[:, None] * action_count + np.arange(action_count)).ravel()
        sibling_counts = np.bincount(groups, counts)[groups] - counts
        if problem.parent_states is None:
            return np.asarray((1 + sibling_counts) ** -0.5)
        return np.where(sibling_counts > 0, self.prior.refinement_discovery, 1.0)

    def _evaluate_states(self, start: int, stop: int) -> None:
        count = self.problem.action_count
        mdp = self.problem.statistics, self.estimates, self.variances, self.discount
        shrinkage.evaluate_pairs(*mdp, start * count, stop * count)

    def _add_state(self) -> None:
        problem, state = self.problem, self.state_count
        self.state_count += 1
        if extra := len(problem.initial_counts) - len(self.state_values):
            self.state_values = np.pad(self.state_values, (0, extra))
            self.estimates = np.pad(self.estimates, ((0, 0), (0, extra * problem.action_count)))
        pairs = self._get_pairs(state)
        for row, model, sums in (
            (REWARD_PRIOR, self.reward_hierarchy, self.reward_sums),
            (NEXT_PRIOR, self.next_hierarchy, self.next_sums),
        ):
            node_sums = sums[model.get_hierarchy().pair_nodes[pairs]]
            self.estimates[row, pairs] = (node_sums[..., 1] / node_sums[..., 0]).mean(axis=1)
        self.estimates[REWARD_PRIOR, pairs] += problem.additive_rewards
        self.estimates[REWARD_SCALE:, pairs] = problem.parent_states is None
        self._evaluate_states(state, state + 1)
        self.state_values[state] = self.estimates[VALUE, pairs].max()
        if self.information:
            self.information.add_states(self.state_count)

    def _iterate_values(self, max_sweeps: int) -> int:
        """Bring the priors, the variances and V up to date; return the work done."""
        problem, estimates = self.problem, self.estimates
        pair_count, statistics = self.state_count * problem.action_count, problem.statistics
        counts = statistics[COUNT, :pair_count]
        additive = np.tile(problem.additive_rewards, self.state_count)
        rewards, successors = (
            self.reward_hierarchy.get_hierarchy(),
            self.next_hierarchy.get_hierarchy(),
        )
        self.reward_sums = np.empty((len(rewards.parents), 2))
        self.next_sums = np.empty((len(successors.parents), 2))
        residuals = statistics[REWARD_SUM, :pair_count] - counts * additive
        shrinkage.compute_shrinkage_priors(
            *rewards, counts, residuals, self.reward_sums, estimates[REWARD_PRIOR]
        )
        estimates[REWARD_PRIOR, :pair_count] += additive
        tried = np.flatnonzero(counts)
        sums, squares = statistics[REWARD_SUM], statistics[REWARD_SQUARES]
        self.variances[:2] = self._fit_variances(
            rewards, tried, sums, squares, REWARD_PRIOR, REWARD_SCALE
        )
        sweep_count = shrinkage.iterate_values(
            statistics,
            problem.edges[: problem.edge_count],
            problem.initial_counts,
            *successors,
            self.next_sums,
            estimates,
            self.variances,
            self.state_values[: self.state_count],
            self.discount,
            problem.scale.is_continuing or problem.scale.has_fixed_length,
            min(max_sweeps, MAX_REPLAN_WORK // pair_count + 1),
        )
        sums, squares = estimates[NEXT_SUM], estimates[NEXT_SQUARES]
        self.variances[2:] = self._fit_variances(
            successors, tried, sums, squares, NEXT_PRIOR, NEXT_SCALE
        )
        return sweep_count * pair_count

    def _fit_variances(
        self,
        hierarchy: Hierarchy,
        tried: Ints,
        sums: Floats,
        squares: Floats,
        prior_row: int,
        scale_row: int,
    ) -> tuple[float, float]:
        """Return the variance within pairs, and that of their true means about their priors.

        The parts of a coarser pair divide that pair's variance, which becomes their scale.
        """
        counts, priors = self.problem.statistics[COUNT, tried], self.estimates[prior_row, tried]
        means = sums[tried] / counts
        scatters, misfits = np.maximum(squares[tried] / counts - means**2, 0), (means - priors) ** 2
        within = scatters.sum() / ((1 - 1 / counts).sum() + 1e-9)
        if hierarchy.is_pooled:
            nodes, node_count = hierarchy.pair_nodes[:, 0], len(hierarchy.parents)
            totals = np.bincount(nodes[tried], counts * (scatters + misfits), node_count)
            variances = (totals + within) / (np.bincount(nodes[tried], counts, node_count) + 1)
            self.estimates[scale_row, : len(nodes)] = variances[nodes]
            return 1 - REFINEMENT_VARIANCE_FRACTION, REFINEMENT_VARIANCE_FRACTION
        weights = counts / (counts + 1)
        between = max(weights @ (misfits - within / counts), 0) + 2 * within
        return within, between / (weights.sum() + 2)


def _may_hide_larger_reward(problem: CountedMDP) -> bool:
    """Return whether the only known gain is an easy one, while some state is rarely visited."""
    if problem.scale.distinct_count > 2 or problem.compute_coarse_states() is not None:
        return False
    counts, sums = problem.statistics[:REWARD_SQUARES]
    visits = counts.reshape(-1, problem.action_count).sum(axis=1)
    is_easy = sums.sum() > EASY_REWARD_FRACTION * counts.sum()
    return bool(is_easy and ((visits > 1) & (visits < RARE_STATE_VISITS)).any())


def _estimate_goal_reward(problem: CountedMDP) -> float:
    """Return the size of a reward not yet found, in reward ranges.

    Episodes whose best reward so far is 0 have shown avoidable costs at most. Those give no scale
    for a goal, which may repay a whole episode of them.
    """
    scale = problem.scale
    if scale.max_reward != 0 or scale.is_continuing or problem.parent_states is not None:
        return 1.0
    return max(problem.cycle_count / (float(problem.initial_counts.sum()) + 1), 1.0)


def _choose_effective_horizon(problem: CountedMDP) -> float:
    """Return a horizon that crosses the table many times, but not beyond where it is reliable.

    A successor seen once after a pair tried often measures how soon the process leaves the table
    (the Good–Turing estimate).
    """
    pairs, _, counts = problem.edges[: problem.edge_count].T
    repeated = counts[problem.statistics[COUNT, pairs] > 1]
    exit_rate = np.count_nonzero(repeated == 1) / (repeated.sum() + 1)
    crossing = min(max(10 * problem.state_count, SMALL_TABLE_HORIZON), MAX_HORIZON)
    return float(min(crossing, max(2 / (exit_rate + 1e-9), MIN_HORIZON)))
