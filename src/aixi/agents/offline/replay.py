"""The action probabilities of a user's policy in the rows of a log."""

from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache
from typing import Any

import numpy as np

from aixi.agents.base import BaseAgent
from aixi.agents.offline.history_features import list_replay_rows
from aixi.agents.offline.policy import LogPolicy
from aixi.core.arrays import Floats, Ints
from aixi.core.errors import InputError, InputTypeError
from aixi.formats.log_file import Log
from aixi.formats.log_members import MemberConverter

MAX_FUNCTION_CALLS, MAX_AGENT_CYCLES = 1_500_000, 200_000
"""The work spent on estimating the probabilities of a random policy."""
PASSES_PER_ACTION = 8
type UserPolicy = BaseAgent | Callable[[dict[str, Any]], Any]


def compute_policy_probabilities(policy: UserPolicy, log: Log, rows: Ints) -> Floats:
    """Return shape [len(rows), action_count]. The rest of a row's mass is on unlogged actions.

    The log is replayed twice, and many more times if the actions differ.
    """
    action_count = len(log.schema.action.labels)
    if isinstance(policy, BaseAgent):
        passes, budget = _replay_agent(policy, log, rows), MAX_AGENT_CYCLES
    elif callable(policy):
        passes, budget = _replay_function(policy, log, rows), MAX_FUNCTION_CALLS
    else:
        raise InputTypeError(
            f"policy must be an agent or a function of an observation, got {policy!r:.60}"
        )
    first, second = next(passes), next(passes)
    pass_count = min(PASSES_PER_ACTION * action_count, budget // len(rows))
    extra_count = 0 if np.array_equal(first, second) else max(pass_count - 2, 0)
    total = sum((next(passes) for _ in range(extra_count)), first + second)
    return np.asarray(total[:, :action_count] / (2 + extra_count))


def _replay_function(policy: Callable[..., Any], log: Log, rows: Ints) -> Iterator[Floats]:
    column = log.schema.action
    observations = [log.schema.decode_observation(numbers) for numbers in log.observations[rows]]
    encode_actions = lru_cache(lambda *actions: np.array([*map(column.encode_member, actions)]))
    while True:
        # The last column, at the index UNSEEN, collects the unlogged actions.
        probabilities = np.zeros((len(rows), len(column.labels) + 1))
        for row, observation in zip(probabilities, observations, strict=True):
            if not isinstance(result := policy(dict(observation)), Mapping):
                row[column.encode_member(result)] = 1
                continue
            if min(result.values(), default=0) < 0 or not abs(sum(result.values()) - 1) < 1e-6:
                raise InputError(f"the policy's probabilities must sum to 1, got {result!r:.80}")
            np.add.at(row, encode_actions(*result), list(result.values()))
        yield probabilities


def _replay_agent(policy: BaseAgent, log: Log, rows: Ints) -> Iterator[Floats]:
    agent, column = policy.frozen(), log.schema.action
    converter = MemberConverter(log.schema, agent.observations, agent.actions)
    steps = [
        (row, index, agent.observations.value(converter.convert_observation(log.observations[row])))
        for row, index in list_replay_rows(log, rows)
    ]
    actions = [agent.actions.value(index) for index in converter.action_indices]
    while True:
        probabilities = np.zeros((len(rows), len(column.labels) + 1))
        for row, index, observation in steps:
            if log.is_start[row]:
                agent.start(observation)
            else:
                agent.perceive(actions[log.actions[row - 1]], observation, log.rewards[row - 1])
            if index >= 0 and isinstance(agent, LogPolicy):
                codes = list(map(column.encode_action, agent.action_labels))
                np.add.at(probabilities[index], codes, agent.decide_action().probabilities)
            elif index >= 0:
                probabilities[index, converter.encode_action(agent.actions.index(agent.act()))] = 1
        yield probabilities
