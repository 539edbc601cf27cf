"""Offline learning from a recorded history, whichever policy produced it."""

from contextlib import suppress
from typing import Any

from gymnasium import Env, Wrapper

from aixi.agents.base import BaseAgent
from aixi.core.errors import InputError
from aixi.core.history import History
from aixi.core.spaces import Fields
from aixi.experiments.interrupts import InterruptGuard
from aixi.formats.frames import TableSource
from aixi.formats.history_file import read_history
from aixi.formats.log_file import Log
from aixi.formats.log_members import convert_log_to_history

type HistorySource = History | Log | TableSource


def learn_from(
    agent: BaseAgent,
    log: HistorySource,
    encoding: str | None = None,
    *,
    env: Env[Any, Any] | None = None,
) -> History:
    """Let ``agent`` perceive each cycle of a log, and return those cycles.

    The whole log is validated first, so an error in it leaves the agent unchanged.

    Args:
        agent: Any agent.
        log: A ``History``, the result of ``read_log``, or a file or DataFrame with the columns of
            a history.
        encoding: The codec of a CSV file. None means UTF-8.
        env: The agent's environment. If it is binned, the log may hold the values before binning.
    """
    observations, actions = agent.observations, agent.actions
    while isinstance(env, Wrapper) and not hasattr(env, "bin_observation"):
        env = env.env
    if isinstance(env, Wrapper):
        history = _load_binned_history(log, agent, encoding, env)
    else:
        history = _load_history(log, observations, actions, encoding)
    guard = InterruptGuard()
    with guard.install_handler():
        for initial_observation, action, observation, reward, terminated, _, legal in history:
            with guard:
                if initial_observation is not None:
                    agent.start(observations.value(initial_observation))
                percept = observations.value(observation), reward, terminated
                agent.perceive(actions.value(action), *percept, legal)
    return history


def _load_history(
    log: HistorySource, observations: Fields, actions: Fields, encoding: str | None
) -> History:
    if isinstance(log, Log):
        return convert_log_to_history(log, observations, actions)
    if not isinstance(log, History):
        return read_history(log, observations, actions, encoding)
    if observations.has_same_fields(log.observation_fields) and actions.has_same_fields(
        log.action_fields
    ):
        return log
    raise InputError("the history was recorded with other spaces than the agent's")


def _load_binned_history(
    log: HistorySource, agent: BaseAgent, encoding: str | None, wrapper: Any
) -> History:
    """Read bin indices if every value is one, and otherwise bin the values."""
    with suppress(InputError):
        return _load_history(log, agent.observations, agent.actions, encoding)
    observations = Fields(wrapper.env.observation_space)
    actions = Fields(wrapper.env.action_space, "action")

    def bin_observation(index: int) -> int:
        return agent.observations.index(wrapper.bin_observation(observations.value(index)))

    history = History(agent.observations, agent.actions)
    for cycle in _load_history(log, observations, actions, encoding):
        history.append(
            cycle._replace(
                initial_observation=(
                    None
                    if cycle.initial_observation is None
                    else bin_observation(cycle.initial_observation)
                ),
                action=agent.actions.index(wrapper.bin_action(actions.value(cycle.action))),
                observation=bin_observation(cycle.observation),
                legal=None if actions.is_grid else cycle.legal,
            )
        )
    return history
