"""The agent that ``fit_policy`` returns, which uses the log's names and labels."""

import copy
from typing import Any, Self, override

import numpy as np
from gymnasium import Env, spaces

from aixi.agents.base import BaseAgent
from aixi.agents.offline.checked_rule import CheckedRule, Decision
from aixi.agents.offline.config import OfflineConfig
from aixi.agents.offline.live_learning import LiveLearner
from aixi.agents.offline.recent_rows import Recommendation, recommend_actions
from aixi.core.arrays import Bools, Floats
from aixi.core.errors import InputError, validate_finite_float, validate_integer
from aixi.core.explanation import Explanation
from aixi.core.model import Percept
from aixi.core.spaces import Fields
from aixi.formats.frames import TableSource
from aixi.formats.log_columns import UNSEEN, UNSEEN_LABEL, ActionColumn
from aixi.formats.log_file import LogSchema
lazy from aixi.agents.offline.fitting import fit_rule
lazy from aixi.agents.offline.simulator import LogSimulator

REFIT_GROWTH, MIN_REFIT_ROWS = 0.25, 200
"""A learning policy refits its rule when its rows have grown by this fraction and this count."""


class ObservationFields(Fields):
    """Accepts whatever ``LogSchema.encode_observation`` does, such as blanks and new labels."""

    def __init__(self, schema: LogSchema) -> None:
        super().__init__(schema.build_observation_space())
        self.schema = schema

    @override
    def index(self, value: Any) -> int:
        member = self.schema.convert_to_member(self.schema.encode_observation(value))
        return self.from_values(list(member.values()))

    def encode_index(self, index: int) -> Floats:
        return self.schema.encode_observation(self.to_values(index))


class ActionFields(Fields):
    """The logged actions by label. Any other action has the index ``count``."""

    def __init__(self, column: ActionColumn) -> None:
        super().__init__(spaces.Discrete(len(column.labels)), "action")
        self.column = column

    @override
    def index(self, value: Any) -> int:
        return self.column.encode_member(value) % (self.count + 1)

    @override
    def value(self, index: int) -> Any:
        return self.column.labels[index] if index < self.count else UNSEEN_LABEL

    @override
    def has_same_fields(self, other: Fields) -> bool:
        return Fields(self.column.build_space(), "action").has_same_fields(other)


class LogPolicy(BaseAgent):
    """A rule fitted to a log. It is frozen, unless it comes from ``learn_live``.

    An observation maps the log's column names to values, and an action is one of its labels. A
    blank or unreadable number takes the episode's latest reading. A label that the log lacks makes
    the policy imitate the logged behaviour. A mask has one flag for each of ``action_labels``.
    """

    observations: ObservationFields

    def __init__(self, fit: CheckedRule, seed: int | None = None) -> None:
        schema = fit.log.schema
        super().__init__(spaces.Discrete(1), spaces.Discrete(len(schema.action.labels)), seed)
        self.observations, self.actions = ObservationFields(schema), ActionFields(schema.action)
        self.fit, self.learning = copy.deepcopy(fit), False
        self.learner: LiveLearner | None = None
        self._observation, self._refit_row_count = fit.tracker.defaults, 0

    @property
    def action_labels(self) -> list[Any]:
        return list(self.fit.log.schema.action.labels)

    @property
    def remaining_budget(self) -> float:
        """The expected loss that live learning may still incur."""
        learner = self.learner
        return 0.0 if not learner or learner.is_exhausted else learner.loss_budget - learner.spent

    def learn_live(self, loss_budget: float) -> Self:
        """Return a copy that tries other actions until their expected loss reaches a budget.

        From time to time, and when the budget is spent, it refits on the log and its own cycles,
        and adopts the new rule if that has a higher lower bound. Then it only follows its rule.

        Args:
            loss_budget: The limit on the total posterior expected loss against the fitted rule,
                in units of reward.
        """
        if (budget := validate_finite_float("loss_budget", loss_budget)) < 0:
            raise InputError(f"loss_budget must be at least 0, got {budget}")
        agent = copy.deepcopy(self)
        agent.learner = agent.learner or LiveLearner(agent.fit, budget)
        agent.learner.loss_budget, agent.learner.spent = budget, 0.0
        agent.learning, agent.in_episode = budget > 0, False
        return agent

    def export_model(self) -> Env[Any, Any]:
        """Return a simulator in the log's terms, which resamples the most similar logged rows."""
        return LogSimulator(self.fit)

    def recommend_actions(
        self, recent_rows: TableSource, *, seed: int = 0, encoding: str | None = None
    ) -> list[Recommendation]:
        """Return the rule's action for the last row of each episode, without changing this agent.

        Args:
            recent_rows: A DataFrame or file with the log's columns. The action and the reward of
                an episode's last row are ignored.
            seed: With the rows, it determines the choices that imitate a random rule.
            encoding: The codec of a CSV file.
        """
        fit = self.fit._replace(tracker=copy.deepcopy(self.fit.tracker))
        return recommend_actions(fit, recent_rows, validate_integer("seed", seed, 0), encoding)

    def decide_action(self) -> Decision:
        """Return the rule's action probabilities in the current state."""
        self._require_episode("decide_action")
        return self.fit.decide_action(self._legal)

    @override
    def explain(self) -> Explanation:
        fit, details = self.fit, self.fit.format_clauses()
        details += [f"Value: {fit.value}", f"Logged behaviour: {fit.baseline_value}"]
        if self.learner:
            details.append(
                f"Live learning has used {self.learner.spent:.4g} of a loss budget of "
                f"{self.learner.loss_budget:.4g}{'' if self.learning else ', and has stopped'}."
            )
        values = {}
        if self.in_episode:
            decision = self.decide_action()
            details.append(
                f"Now it {'follows the rule' if decision.departs else 'imitates the log'}."
            )
            means = fit.posterior.predict_values(fit.tracker.compute_features())[0]
            is_logged = fit.behaviour.counts[decision.situation] > 0
            values = self._labelled(
                np.where(is_logged, means - means @ decision.probabilities, np.nan)
            )
        return Explanation.of(fit.describe_verdict(), details=details, action_values=values)

    @override
    def _start(self, observation: int) -> None:
        self._observation = self.observations.encode_index(observation)
        self.fit.tracker.start_episode(self._observation)

    @override
    def _act(self, legal: Bools) -> int:
        decision = self.fit.decide_action(legal)
        action = decision.draw_action(self.rng)
        if not (self.learning and self.learner):
            return action
        features = self.fit.tracker.compute_features()
        return self.learner.select_action(features, decision.situation, action, legal, self.rng)

    @override
    def _perceive(self, action: int, percept: Percept, legal: Bools) -> None:
        fit, tracker, learner = self.fit, self.fit.tracker, self.learner
        action = action if action < self.actions.count else UNSEEN
        row = self._observation, action, percept.reward, percept.terminated, tracker.step == 0
        self._observation = self.observations.encode_index(percept.observation)
        if not (self.learning and learner):
            tracker.record_cycle(action, self._observation, percept.reward)
            return
        features = tracker.compute_features()
        tracker.record_cycle(action, self._observation, percept.reward)
        policy = fit.decide_action(self._all_actions).probabilities
        value = learner.posterior.compute_state_value(tracker.compute_features(), policy)
        situation = fit.behaviour.tree.find_leaf(features)
        learner.learn_cycle(
            features, situation, action, percept.reward, value * (not percept.terminated)
        )
        learner.rows.append(row)
        self.learning = not learner.is_exhausted
        interval = max(REFIT_GROWTH * len(fit.log), MIN_REFIT_ROWS)
        if not self.learning or len(learner.rows) >= self._refit_row_count + interval:
            self._refit_rule(learner)

    def _refit_rule(self, learner: LiveLearner) -> None:
        self._refit_row_count = len(learner.rows)
        fit = fit_rule(
            learner.build_extended_log(), int(self.rng.integers(2**31)), OfflineConfig()
        ).fit
        if not fit.departs or fit.value.lower <= self.fit.value.lower:
            return
        start = max(index for index, (*_, is_start) in enumerate(learner.rows) if is_start)
        rows = learner.rows[start:]
        fit.tracker.start_episode(rows[0][0])
        successors = [row[0] for row in rows[1:]] + [self._observation]
        for (_, action, reward, *_), observation in zip(rows, successors, strict=True):
            fit.tracker.record_cycle(action, observation, reward)
        self.fit = fit._replace(baseline_value=self.fit.baseline_value)
        learner.adopt_fit(fit)
