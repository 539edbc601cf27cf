"""One agent for many units at once: copies of an environment, machines or customers."""

import copy
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from aixi.agents.base import BaseAgent
from aixi.core.arrays import Bools
from aixi.core.errors import InputError, InputTypeError

SYNC_GROWTH = 2.0
"""Unfinished episodes are shared whenever the total number of cycles has grown by this factor."""
REFRESH_GROWTH = 1.05
"""A unit starts an episode with a new copy if the learner has seen this many times its cycles."""
MIN_SYNC_CYCLES = 16


def get_obeyed_mask(mask: Bools | None, action_index: int) -> Bools | None:
    """Return ``mask``, or None if the action was not chosen under it, as a user's policy may do."""
    if mask is None or (action_index < len(mask) and not mask[action_index]):
        return None
    return mask.astype(bool, copy=False)


@dataclass
class _Episode:
    initial_observation: Any
    cycles: list[tuple[Any, Any, float, bool, Any]] = field(default_factory=list)
    """The arguments of each call of ``perceive``."""
    was_asked: list[bool] = field(default_factory=list)
    """Whether ``act`` preceded each cycle. Other cycles count as a log."""

    def replay(self, agent: BaseAgent) -> None:
        agent.start(self.initial_observation)
        for cycle, was_asked in zip(self.cycles, self.was_asked, strict=True):
            if was_asked:
                agent._choice = agent.actions.index(cycle[0])
            agent.perceive(*cycle)


@dataclass
class _Unit:
    actor: BaseAgent
    known_cycles: int
    """The number of cycles, of all the units, that ``actor`` has perceived."""
    episode: _Episode | None = None
    legal: Bools | None = None
    """The mask of the latest ``act``, with a flag for each action."""


class MultiUnitAgent:
    """Lets ``agent`` act for many units, each with its own state, and learn from all of them.

    Each unit acts through a copy of the agent, which explores and learns as usual. ``agent``
    itself perceives each episode whole, when it ends, so no history is ever cut or interleaved.
    Unfinished episodes are shared each time the total number of cycles doubles: a snapshot of
    ``agent`` perceives them all, and a unit's new copy of it replays that unit's episode to
    recover its state. Until its next refresh, that copy counts the unit's episode twice.

    The methods are those of ``BaseAgent``, preceded by ``unit``: any hashable identifier.
    """

    def __init__(self, agent: BaseAgent) -> None:
        if not isinstance(agent, BaseAgent):
            raise InputTypeError(f"the agent must be an instance of BaseAgent, not {agent!r:.60}")
        self.agent = agent
        """The learner. It has perceived the episodes that have ended."""
        self.cycles = 0
        self._units: dict[Hashable, _Unit] = {}
        self._rng = np.random.default_rng(agent.rng.integers(2**63))
        self._learned_cycles = 0
        self._snapshot, self._snapshot_cycles = agent, 0

    @property
    def units(self) -> list[Hashable]:
        """The units with an episode in progress."""
        return [unit for unit, state in self._units.items() if state.episode]

    def start(self, unit: Hashable, observation: Any) -> None:
        """Begin an episode of ``unit``. One that it has in progress is truncated."""
        state = self._units.get(unit) or self._create_unit()
        state.actor.start(observation)  # First, because it validates the observation.
        self._finish_episode(state)
        if self._learned_cycles > REFRESH_GROWTH * state.known_cycles:
            state = self._create_unit()
            state.actor.start(observation)
        state.episode, state.legal = _Episode(copy.deepcopy(observation)), None
        self._units[unit] = state

    def act(self, unit: Hashable, mask: Any = None) -> Any:
        state, _ = self._get_active_unit(unit)
        action = state.actor.act(mask)
        state.legal = None if mask is None else self.agent.actions.legal(mask).copy()
        return action

    def perceive(
        self,
        unit: Hashable,
        action: Any,
        observation: Any,
        reward: float,
        terminated: bool = False,
        mask: Any = None,
    ) -> None:
        state, episode = self._get_active_unit(unit)
        actions = self.agent.actions
        if mask is None and state.legal is not None:
            legal = get_obeyed_mask(state.legal, actions.index(action))
            mask = None if legal is None else actions.mark_flat(legal)
        cycle = action, observation, reward, terminated, mask
        was_asked = state.actor._choice is not None
        state.actor.perceive(*cycle)
        self.cycles, state.legal = self.cycles + 1, None
        if self.agent.learning:
            episode.cycles.append(copy.deepcopy(cycle))
            episode.was_asked.append(was_asked)
            state.known_cycles += 1
            self._update_snapshot()
        if terminated:
            self._finish_episode(state)
        elif state.known_cycles < self._snapshot_cycles:
            state.actor = self._copy_agent(self._snapshot)
            state.known_cycles = self._snapshot_cycles
            episode.replay(state.actor)

    def stop(self, unit: Hashable) -> None:
        """Let ``agent`` perceive the unfinished episode of ``unit``, and release its copy."""
        if unit not in self._units:
            raise InputError(f"the unit {unit!r} was not started")
        self._finish_episode(self._units.pop(unit))

    def close(self) -> None:
        """Stop every unit, so that ``agent`` has perceived every cycle."""
        for unit in list(self._units):
            self.stop(unit)

    def merge(self) -> BaseAgent:
        """Return a copy of ``agent`` that has also perceived the unfinished episodes."""
        merged = copy.deepcopy(self.agent)
        for state in self._units.values():
            if state.episode and state.episode.cycles:
                state.episode.replay(merged)
        return merged

    def _get_active_unit(self, unit: Hashable) -> tuple[_Unit, _Episode]:
        state = self._units.get(unit)
        if state is None or state.episode is None:
            raise InputError(
                f"the unit {unit!r} has no episode in progress: call start(unit, observation)"
            )
        return state, state.episode

    def _create_unit(self) -> _Unit:
        if self._snapshot_cycles > self._learned_cycles:
            return _Unit(self._copy_agent(self._snapshot), self._snapshot_cycles)
        return _Unit(self._copy_agent(self.agent), self._learned_cycles)

    def _copy_agent(self, source: BaseAgent) -> BaseAgent:
        """Return a copy with its own random stream, so that the units explore differently."""
        actor = copy.deepcopy(source)
        bit_generator = actor.rng.bit_generator
        bit_generator.state = type(bit_generator)(self._rng.integers(2**63)).state
        return actor

    def _finish_episode(self, state: _Unit) -> None:
        episode, state.episode = state.episode, None
        if episode and episode.cycles:
            episode.replay(self.agent)
            self._learned_cycles += len(episode.cycles)

    def _update_snapshot(self) -> None:
        threshold = max(SYNC_GROWTH * self._snapshot_cycles, MIN_SYNC_CYCLES)
        if self.cycles >= threshold and len(self._units) + bool(self._learned_cycles) > 1:
            self._snapshot, self._snapshot_cycles = self.merge(), self.cycles
