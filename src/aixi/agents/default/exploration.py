"""Exploration rules. A rule sees solved hypotheses, and nothing of the classes they come from."""

from dataclasses import dataclass
from typing import Protocol, runtime_checkable

import numpy as np

from aixi.core.arrays import Bools, Floats, Ints
from aixi.core.policy import Policy


class Posterior(Protocol):
    """What the agent believes, as an exploration rule sees it."""

    sampled_policies: list[Policy]
    """The policies of the latest ``draw_policies``, which follow the history."""

    @property
    def best_policy(self) -> Policy:
        """The policy of the most probable hypothesis."""

    @property
    def segment_cycle_count(self) -> int:
        """The cycles since the start, or since the last change in the environment."""

    @property
    def horizon(self) -> float:
        """The cycles that remain of the lifetime, or an estimate of them."""

    @property
    def reward_range(self) -> tuple[float, float]:
        """The lowest and the highest reward so far."""

    def get_recent_cycles(self, count: int) -> tuple[Ints, Floats]:
        """Return the actions and the rewards of about the last ``count`` cycles."""

    def draw_policies(self, count: int, rng: np.random.Generator) -> None:
        """Draw and solve ``count`` hypotheses. A draw of the most probable one is left out."""


@runtime_checkable
class ExplorationRule(Protocol):
    """The protocol for the default agent's ``exploration``: any object with ``score_actions``."""

    def score_actions(self, posterior: Posterior, legal: Bools, rng: np.random.Generator) -> Floats:
        """Return a score for each action. The agent takes the legal action of highest score."""


@dataclass
class InformationSeeking:
    """The default exploration rule, which maximises value plus value of information.

    Within a hypothesis, an experiment is made if what it can teach over the horizon exceeds what
    it costs. Drawn hypotheses test the structure of the most probable one. Their loss, as the most
    probable one values it, must stay within a budget that grows as the fourth root of the cycles.

    Attributes:
        budget_rate: The budget added at cycle t is this times (t + 20)^−¾, in reward ranges.
        max_budget_deficit: How far a period that has begun may exceed the budget, in reward ranges.
        min_period_cycles: A period lasts this long, plus ``period_fraction`` of the cycles.
        sample_probability: The probability that a period follows a drawn hypothesis.
        sample_decay_cycles: The cycle at which that halves, unless rewards stagnate.
        sample_weight: The fraction of the horizon over which a drawn hypothesis values information.
        model_error: A drawn hypothesis's values get Gumbel noise of this over t + 20 reward ranges,
            since a structure fitted to t cycles cannot resolve smaller differences.
        stagnation_fraction: A period has stagnated if its best reward went less than this
            fraction of the way from its mean to the highest reward ever seen.
        constant_action_cycles: A period of one action that falls short of that reward also counts
            as stagnant, with probability this over t, since it tests no sequence of actions.
        random_probability: After such a period, an action is random with this probability, since
            every hypothesis may have given up on a reward that is attainable.
    """

    budget_rate: float = 1.5
    max_budget_deficit: float = 0.5
    min_period_cycles: int = 12
    period_fraction: float = 0.03
    sample_probability: float = 0.5
    sample_decay_cycles: float = 1000.0
    sample_weight: float = 0.5
    model_error: float = 3.0
    stagnation_fraction: float = 0.4
    constant_action_cycles: float = 60.0
    random_probability: float = 0.15
    budget: float = 0.0
    remaining_cycles: int = 0
    is_stagnating: bool = False

    def score_actions(self, posterior: Posterior, legal: Bools, rng: np.random.Generator) -> Floats:
        best, horizon = posterior.best_policy, posterior.horizon
        cycle_count = posterior.segment_cycle_count + 20
        self.budget += self.budget_rate * cycle_count**-0.75 * min(horizon / cycle_count, 1)
        self.remaining_cycles -= 1
        if self.remaining_cycles <= 0:
            self._start_period(posterior, rng)
        is_random = self.is_stagnating and rng.random() < self.random_probability
        if self.budget < -self.max_budget_deficit or not (is_random or posterior.sampled_policies):
            return best.compute_exploration_values(legal, horizon)
        low, high = posterior.reward_range
        unit, scores = high - low or 1.0, rng.gumbel(size=len(legal))
        if not is_random:
            sample = posterior.sampled_policies[0]
            scores *= unit * self.model_error / cycle_count
            scores += sample.compute_exploration_values(legal, horizon * self.sample_weight)
        values = best.compute_action_values(legal)
        loss = values[legal].max() - values[np.where(legal, scores, -np.inf).argmax()]
        self.budget -= min(float(loss) / unit, 1.0)
        return scores

    def _start_period(self, posterior: Posterior, rng: np.random.Generator) -> None:
        length = self.min_period_cycles + int(self.period_fraction * posterior.segment_cycle_count)
        can_repay = self.budget > 0 and posterior.horizon > 2 * length
        actions, rewards = posterior.get_recent_cycles(length)
        highest, mean = posterior.reward_range[1], rewards.mean()
        has_stagnated: bool | np.bool = False
        if rewards.max() < highest:
            is_constant = actions.min() == actions.max()
            has_stagnated = rewards.max() - mean < self.stagnation_fraction * (highest - mean) or (
                is_constant
                and rng.random() * posterior.segment_cycle_count < self.constant_action_cycles
            )
        self.is_stagnating, self.remaining_cycles = bool(can_repay and has_stagnated), length
        probability = self.sample_probability
        if not has_stagnated:
            probability /= 1 + posterior.segment_cycle_count / self.sample_decay_cycles
        posterior.draw_policies(int(can_repay and rng.random() < probability), rng)


class ThompsonSampling:
    """Draws each action's value from its Gaussian posterior at every cycle.

    It explores only the actions at hand, so it suits bandits and not long paths to a reward.
    """

    def score_actions(self, posterior: Posterior, legal: Bools, rng: np.random.Generator) -> Floats:
        policy = posterior.best_policy
        return rng.normal(policy.compute_action_values(legal), policy.compute_value_errors(legal))


class Greedy:
    """Never explores."""

    def score_actions(self, posterior: Posterior, legal: Bools, rng: np.random.Generator) -> Floats:
        return posterior.best_policy.compute_action_values(legal)


EXPLORATION_RULES: frozendict[str, type[ExplorationRule]] = frozendict(
    information=InformationSeeking, thompson=ThompsonSampling, greedy=Greedy
)
