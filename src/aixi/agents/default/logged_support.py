"""What a frozen agent does if most of its history was a log, which it could not test by acting."""

import copy
from collections.abc import Hashable

import numpy as np

from aixi.agents.base import BaseAgent
from aixi.core.arrays import Bools, Floats
from aixi.core.explanation import Explanation
from aixi.core.history import Cycle, History
from aixi.core.model import Percept
from aixi.core.spaces import Fields
lazy from aixi.agents.offline.config import OfflineConfig
lazy from aixi.agents.offline.dataset import assign_blocks
lazy from aixi.agents.offline.fitting import FitResult, build_dataset, fit_rule, is_gain_supported
lazy from aixi.agents.offline.improvement import compute_rule_probabilities
lazy from aixi.formats.log_columns import CATEGORY, INTEGER, REAL, UNSEEN, ActionColumn, LogColumn
lazy from aixi.formats.log_file import Log, LogSchema

MIN_MEAN_REPEATS = 5
MIN_OWN_GAIN_SCORE = 3.0
"""Standard errors. It is high because the agent's policy was fitted to the rows that check it."""


class LoggedSupport:
    """Collects the cycles that an agent perceived without being asked to act, for its guard."""

    def __init__(self, observations: Fields, actions: Fields) -> None:
        self.history = History(observations, actions)
        self.observation, self.is_continuing = 0, False
        self.guard: SupportGuard | None = None

    def start_episode(self, observation: int) -> None:
        self.observation, self.is_continuing = observation, False
        if self.guard:
            self.guard.start_episode(observation)

    def record_cycle(self, action: int, percept: Percept, legal: Bools, is_logged: bool) -> None:
        if is_logged:
            initial_observation = None if self.is_continuing else self.observation
            mask = None if legal.all() else legal
            self.history.append(Cycle(initial_observation, action, *percept, False, mask))
        self.observation, self.is_continuing = percept.observation, is_logged
        if self.guard:
            self.guard.record_cycle(action, percept)

    def select_action(self, choice: int, legal: Bools, rng: np.random.Generator) -> int:
        return self.guard.select_action(choice, legal, rng) if self.guard else choice

    def extend_explanation(self, explanation: Explanation) -> Explanation:
        if not self.guard:
            return explanation
        details = [*self.guard.describe_behaviour(), "", *explanation.details]
        parts = explanation.heading, explanation.hypotheses, details, explanation.action_values
        return Explanation.of(*parts, explanation.edges)

    def install_guard(self, agent: BaseAgent) -> None:
        """Guard the frozen ``agent``, if most of its cycles were logged, and forget those cycles.

        Uniformly random actions need no guard: each has equal support, and there is no behaviour
        to preserve.
        """
        history, self.history = self.history, History(agent.observations, agent.actions)
        if 2 * len(history) <= agent.cycles or not agent.observations.sizes:
            return
        cycles = list(history)
        log, candidates = _convert_history(history)
        if not assign_blocks(log).any() or _is_uniformly_random(log, cycles, agent.actions.count):
            return
        self.guard = guard = SupportGuard(agent, history, log, candidates)
        episode = cycles[np.flatnonzero(log.is_start)[-1] :] if self.is_continuing else []
        guard.start_episode(episode[0].initial_observation or 0 if episode else self.observation)
        for cycle in episode:
            guard.record_cycle(cycle.action, Percept(cycle.observation, cycle.reward))


class SupportGuard:
    """Takes the agent's own choice only where the log supports it, and only if it passed a check.

    Elsewhere it follows the rule of ``fit_policy``, which by default imitates the log.
    """

    def __init__(self, agent: BaseAgent, history: History, log: Log, candidates: list[int]) -> None:
        self.observations, self.candidates = agent.observations, candidates
        self.action_count = agent.actions.count
        result = fit_rule(log, int(agent.rng.integers(2**31)), OfflineConfig())
        self.fit = result.fit
        self.trusts_agent = _is_deterministic(history) or _check_choices(
            result, self._replay_choices(agent, history)
        )

    def start_episode(self, observation: int) -> None:
        self.fit.tracker.start_episode(self._encode_observation(observation))

    def record_cycle(self, action: int, percept: Percept) -> None:
        observation = self._encode_observation(percept.observation)
        self.fit.tracker.record_cycle(self._encode_action(action), observation, percept.reward)

    def select_action(self, choice: int, legal: Bools, rng: np.random.Generator) -> int:
        """Return ``choice``, which is the agent's own, or the action that replaces it."""
        if not (logged_legal := legal[self.candidates]).any():
            return choice
        decision, code = self.fit.decide_action(logged_legal), self._encode_action(choice)
        if self.trusts_agent and code != UNSEEN and decision.is_supported[code]:
            return choice
        return self.candidates[decision.draw_action(rng)]

    def describe_behaviour(self) -> list[str]:
        start = "It learned from a log, which does not confirm the action values. Instead:"
        if self.trusts_agent:
            start = (
                "It learned from a log, and acts on its values where that supports them. Elsewhere:"
            )
        return [start, self.fit.describe_verdict(), *self.fit.format_clauses()]

    def _encode_observation(self, observation: int) -> Floats:
        return self.fit.log.schema.encode_observation(self.observations.to_values(observation))

    def _encode_action(self, action: int) -> int:
        candidate = action % self.action_count
        return self.candidates.index(candidate) if candidate in self.candidates else UNSEEN

    def _replay_choices(self, agent: BaseAgent, history: History) -> list[int]:
        agent, choices = copy.deepcopy(agent), []
        observations, actions = agent.observations, agent.actions
        for initial_observation, action, observation, reward, terminated, _, legal in history:
            if initial_observation is not None:
                agent.start(observations.value(initial_observation))
            choices.append(self._encode_action(actions.index(agent.act(legal))))
            agent.perceive(
                actions.value(action), observations.value(observation), reward, terminated
            )
        return choices


def _is_uniformly_random(log: Log, cycles: list[Cycle], action_count: int) -> bool:
    """Return whether the uniform distribution codes the actions as briefly as a decision tree."""
    dataset = build_dataset(log, 0, OfflineConfig())[0]
    counts = np.array([action_count if c.legal is None else c.legal.sum() for c in cycles])
    return (
        not dataset.is_persistent and np.log(counts[dataset.rows]).sum() <= dataset.behaviour.nats
    )


def _is_deterministic(history: History) -> bool:
    """Return whether each observation and action, mostly repeated, always had one outcome.

    The agent's model is then exact wherever the log supports an action, and needs no check.
    """
    outcomes: dict[tuple[int, int], Percept] = {}
    observation = 0
    for cycle in history:
        if cycle.initial_observation is not None:
            observation = cycle.initial_observation
        percept = Percept(cycle.observation, cycle.reward, cycle.terminated)
        if outcomes.setdefault((observation, cycle.action), percept) != percept:
            return False
        observation = cycle.observation
    return MIN_MEAN_REPEATS * len(outcomes) <= len(history)


def _check_choices(result: FitResult, choices: list[int]) -> bool:
    """Return whether the agent's choices beat the logged behaviour."""
    dataset, evaluator = result.dataset, result.evaluator
    codes = np.array(choices)[dataset.rows]
    is_supported = (codes != UNSEEN) & dataset.is_supported[np.arange(len(codes)), codes]
    policy = compute_rule_probabilities(result.fit.rule, dataset)
    policy[is_supported] = codes[is_supported, None] == np.arange(dataset.action_count)
    evaluation = evaluator.evaluate_policy(policy)
    return is_gain_supported(evaluation, dataset, MIN_OWN_GAIN_SCORE)


def _convert_history(history: History) -> tuple[Log, list[int]]:
    """Return ``history`` as a log, and the agent's candidate for each of the log's actions."""
    fields, actions, cycles = history.observation_fields, history.action_fields, list(history)
    indices = [
        previous.observation if cycle.initial_observation is None else cycle.initial_observation
        for previous, cycle in zip([cycles[0], *cycles[:-1]], cycles, strict=True)
    ]
    rows = [fields.to_values(index) for index in indices]
    columns = [
        LogColumn(name, CATEGORY, sorted({row[field] for row in rows}))
        if fields.is_text[field]
        else LogColumn(name, REAL if fields.is_real[field] else INTEGER)
        for field, name in enumerate(fields.names)
    ]
    candidates, codes = np.unique([c.action % actions.count for c in cycles], return_inverse=True)
    is_number = len(actions.sizes) == 1 and not actions.value_names
    labels: list[Hashable] = [
        actions.to_values(index)[0] if is_number else actions.label(index)
        for index in candidates.tolist()
    ]
    schema = LogSchema(columns, ActionColumn("action", labels))
    observations = np.array([schema.encode_observation(row) for row in rows])
    is_start = np.array([cycle.initial_observation is not None for cycle in cycles])
    log = Log(schema, observations, codes, history.rewards, history.terminated, is_start)
    return log, candidates.tolist()
