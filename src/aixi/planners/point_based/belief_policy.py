"""The policy of a small dense POMDP."""

from typing import override

import numpy as np

from aixi.core.arrays import Bools, Floats
from aixi.core.decision_problems import BeliefProblem
from aixi.core.policy import Policy
from aixi.planners.point_based.belief_points import BeliefValues, Dynamics
from aixi.planners.value_iteration.information import InformationPrior, InformationValues

DEFAULT_DISCOUNT = 0.995
FORBIDDEN_REWARD = -10.0
UNTRIED_PENALTY = 0.5
"""In reward ranges. Without it an untried pair would win by the errors of its smoothed estimate."""
MIN_EDGE_PROBABILITY = 1e-3


class BeliefPolicy(Policy):
    """Point-based value iteration on ``problem``, with information valued in its hidden states."""

    problem: BeliefProblem

    def __init__(
        self,
        problem: BeliefProblem,
        discount: float | None,
        prior: InformationPrior,
        rng: np.random.Generator,
    ) -> None:
        self.problem, self.prior = problem, prior
        rewards = problem.rewards - UNTRIED_PENALTY * np.exp(-2 * problem.visit_counts)
        rewards[problem.is_forbidden] = FORBIDDEN_REWARD
        dynamics = Dynamics(problem.steps, problem.step_actions, rewards)
        self.values = BeliefValues(dynamics, problem.visited_beliefs, discount or DEFAULT_DISCOUNT)
        self.priced_counts: Floats = np.full_like(rewards, -1.0)
        self.bonuses = np.zeros_like(rewards)
        self.horizon = 1.0

    @override
    def compute_action_values(self, legal: Bools) -> Floats:
        return self.values.compute_action_values(self.problem.belief) * self.problem.scale.unit

    @override
    def compute_value_errors(self, legal: Bools) -> Floats:
        variances = self._compute_reward_variances() @ self.problem.belief**2
        return np.sqrt(variances) * self.problem.scale.unit

    @override
    def compute_exploration_values(self, legal: Bools, horizon: float) -> Floats:
        problem, belief = self.problem, self.problem.belief
        has_new_counts = (problem.visit_counts > 1.1 * self.priced_counts + 0.5).any()
        if has_new_counts or not 0.8 < horizon / self.horizon < 1.25:
            self._price_information(horizon)
        # An outcome teaches about a state only so far as the state is known, hence the squares.
        bonuses = self.bonuses @ belief**2
        return (self.values.compute_action_values(belief) + bonuses) * problem.scale.unit

    def _compute_reward_variances(self) -> Floats:
        """Return the variance of each mean reward, shape [action_count, state_count].

        Its prior is one visit with the variance of the action's reward over all states.
        """
        problem, counts = self.problem, self.problem.identified_counts
        weights = problem.visit_counts + 1e-9
        weights /= weights.sum(axis=1, keepdims=True)
        deviations = problem.rewards - (weights * problem.rewards).sum(axis=1, keepdims=True)
        overall = (weights * (problem.reward_variances + deviations**2)).sum(axis=1, keepdims=True)
        return np.asarray((counts * problem.reward_variances + overall) / (counts + 1) ** 2)

    def _price_information(self, horizon: float) -> None:
        """Value information in the MDP of the transitions after which the state is still known."""
        problem, steps = self.problem, self.problem.steps
        action_count, state_count = problem.rewards.shape
        by_action = np.eye(action_count)[problem.step_actions].T
        masses = steps.sum(axis=2, keepdims=True)
        known = np.tensordot(by_action, steps**2 / (masses + 1e-300), 1)
        ending = 1 - np.tensordot(by_action, masses, 1)
        transitions = np.concatenate([ending, known], axis=2).transpose(1, 0, 2)
        transitions = transitions.reshape(-1, state_count + 1)
        pairs, next_states = np.nonzero(transitions > MIN_EDGE_PROBABILITY)
        values = np.array(
            [self.values.compute_action_values(corner) for corner in np.eye(state_count)]
        )
        counts = self.priced_counts = problem.visit_counts.copy()
        errors = np.sqrt(self._compute_reward_variances())
        terminal_row = (1, 0), (0, 0)
        information = InformationValues(
            np.pad(values, terminal_row),
            problem.scale.max_reward + (values - problem.rewards.T).max(),
            np.pad(counts.T * (counts.T > 0.1), terminal_row).ravel(),
            np.pad(errors.T, terminal_row).ravel(),
            np.stack([pairs + action_count, next_states, pairs], axis=1),
            transitions[pairs, next_states],
            np.append(0.0, problem.initial_distribution),
            self.prior.get_retry_ratio(problem.can_discover_observations),
            horizon,
            self.prior,
            self.prior.hidden_discovery,
            misattribution=self.prior.misattribution,
        )
        bonuses = np.maximum(information.prices, information.onward).reshape(-1, action_count)
        self.bonuses = bonuses[1:].T * ~problem.is_forbidden
        self.horizon = horizon
