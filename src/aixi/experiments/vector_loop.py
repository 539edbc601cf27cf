"""The interaction cycle for a Gymnasium vector environment: one agent, many copies."""

from array import array
from collections.abc import Callable, Iterable, Iterator, Mapping
from types import SimpleNamespace
from typing import Any, override

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import concatenate, create_empty_array, iterate

from aixi.agents.base import BaseAgent
from aixi.agents.multi_unit import MultiUnitAgent, get_obeyed_mask
from aixi.core.action_masks import MASK_KEY, MASK_METHOD, find_action_mask
from aixi.core.arrays import Bools, Floats, Ints
from aixi.core.errors import InputError, validate_finite_float, validate_integer
from aixi.core.history import Cycle, History
from aixi.core.spaces import Fields
from aixi.experiments.interrupts import InterruptGuard


class VectorHistory(History):
    """The cycles of all the copies. The arrays are in order of time; iteration is by episode."""

    def __init__(self, observation_fields: Fields, action_fields: Fields) -> None:
        super().__init__(observation_fields, action_fields)
        self._copy_indices, self._episode_indices = array("i"), array("q")
        self._current_episodes: dict[int, int] = {}

    @override
    def append(self, cycle: Cycle, copy_index: int = 0) -> None:
        if cycle.initial_observation is not None:  # An episode is numbered by its first cycle.
            self._current_episodes[copy_index] = len(self)
        super().append(cycle)
        self._copy_indices.append(copy_index)
        self._episode_indices.append(self._current_episodes[copy_index])

    @override
    def __iter__(self) -> Iterator[Cycle]:
        cycles = list(super().__iter__())
        return (cycles[index] for index in np.argsort(self._episode_indices, kind="stable"))

    @property
    def copy_indices(self) -> Ints:
        """The copy in which each cycle took place."""
        return np.array(self._copy_indices, np.int64)

    @property
    @override
    def episode_returns(self) -> Floats:
        episodes = np.array(self._episode_indices, np.int64)
        totals = np.bincount(episodes, self.rewards)
        return np.asarray(totals[episodes[self.terminated | self.truncated]], float)


def convert_history(history: History, history_class: type[History]) -> History:
    """Return ``history`` as exactly ``history_class``, with its episodes one after another."""
    if type(history) is history_class:
        return history
    converted = history_class(history.observation_fields, history.action_fields)
    for cycle in history:
        converted.append(cycle)
    return converted


class VectorInteraction:
    """As ``Interaction``, but each call of ``advance`` resets the copies and runs them together."""

    def __init__(self, agent: BaseAgent, env: VectorEnv[Any, Any, Any], seed: int | None) -> None:
        self.env, self.guard, self.is_started = env, InterruptGuard(), False
        self.history = VectorHistory(agent.observations, agent.actions)
        self._learner, self._units = agent, MultiUnitAgent(agent)
        # Gymnasium seeds copy i with seed + i, which runs with adjacent seeds would share.
        self._rng = np.random.default_rng(seed)
        self._is_seeded = seed is not None
        mode = env.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP)
        self._mode = AutoresetMode(getattr(env.unwrapped, "autoreset_mode", mode))
        self._fetch_masks = _find_mask_method(env)
        self._masks: list[Bools | None] = [None] * env.num_envs
        self._initial_observations: dict[int, int] = {}
        self._awaits_reset = np.zeros(env.num_envs, bool)

    @property
    def agent(self) -> BaseAgent:
        """An agent that has perceived every cycle so far. During ``advance`` it is a copy."""
        return self._units.merge() if self.is_started else self._learner

    def advance(self, cycles: int, watchers: Iterable[Callable[[Any], object]] = ()) -> None:
        """Run ``cycles`` more cycles over all the copies. Call ``watchers`` after each step."""
        end = len(self.history) + validate_integer("the number of cycles", cycles, minimum=0)
        watchers, seed = list(watchers), int(self._rng.integers(2**31)) if self._is_seeded else None
        with self.guard.install_handler():
            try:
                with self.guard:
                    self.is_started, self._awaits_reset[:] = True, True
                    self._begin_episodes(*self.env.reset(seed=seed))
                while len(self.history) < end:
                    action_indices = list(map(self._select_action, range(self.env.num_envs)))
                    with self.guard:
                        self._step_copies(action_indices, end)
                    for callback in watchers:
                        callback(self)
            finally:
                with self.guard:
                    self._units.close()
                    self.is_started = False

    def _select_action(self, index: int) -> int:
        actions, mask = self._learner.actions, self._masks[index]
        if self._awaits_reset[index]:  # The copy ignores this action.
            return 0
        return actions.index(
            self._units.act(index, None if mask is None else actions.mark_flat(mask))
        )

    def _step_copies(self, action_indices: list[int], max_cycles: int) -> None:
        env, space = self.env, self.env.single_action_space
        actions = [self._learner.actions.value(index) for index in action_indices]
        empty: Any = create_empty_array(space, env.num_envs)
        batch = concatenate(space, actions, empty)
        observation_batch, rewards, terminations, truncations, infos = env.step(batch)
        has_acted, has_ended = ~self._awaits_reset, np.logical_or(terminations, truncations)
        observations, masks = self._split_batch(observation_batch, infos, has_acted & ~has_ended)
        for index in np.flatnonzero(has_acted).tolist()[: max_cycles - len(self.history)]:
            observation = observations[index]
            if has_ended[index] and self._mode is AutoresetMode.SAME_STEP:
                observation = _get_copy_info(infos, "final_obs", index)
                if observation is None:
                    raise InputError("under AutoresetMode.SAME_STEP, info must hold 'final_obs'")
            flags = bool(terminations[index]), bool(truncations[index])
            self._record_cycle(index, action_indices[index], observation, rewards[index], *flags)
            self._masks[index] = masks[index]
        if self._mode is AutoresetMode.NEXT_STEP:
            self._begin_episodes(observation_batch, infos)
        self._awaits_reset = has_ended & has_acted
        if self._mode is AutoresetMode.SAME_STEP:
            self._begin_episodes(observation_batch, infos)
        elif self._mode is AutoresetMode.DISABLED and has_ended.any():
            self._begin_episodes(*env.reset(options={"reset_mask": has_ended}))

    def _record_cycle(
        self,
        index: int,
        action_index: int,
        observation: Any,
        reward: Any,
        terminated: bool,
        truncated: bool,
    ) -> None:
        agent, reward = self._learner, validate_finite_float("the reward", reward)
        self._units.perceive(
            index, agent.actions.value(action_index), observation, reward, terminated
        )
        initial_observation = self._initial_observations.pop(index, None)
        legal = get_obeyed_mask(self._masks[index], action_index)
        percept = agent.observations.index(observation), reward, terminated, truncated
        self.history.append(Cycle(initial_observation, action_index, *percept, legal), index)

    def _begin_episodes(self, observation_batch: Any, infos: Any) -> None:
        """Begin an episode in each copy that awaited its reset."""
        if not self._awaits_reset.any():
            return
        observations, masks = self._split_batch(observation_batch, infos, self._awaits_reset)
        for index in np.flatnonzero(self._awaits_reset).tolist():
            self._units.start(index, observations[index])
            self._initial_observations[index] = self._learner.observations.index(
                observations[index]
            )
            self._masks[index], self._awaits_reset[index] = masks[index], False

    def _split_batch(
        self, observation_batch: Any, infos: Any, needs_mask: Bools
    ) -> tuple[list[Any], list[Bools | None]]:
        """Return the observation of each copy, and the mask of each that ``needs_mask``."""
        observations = list(iterate(self.env.observation_space, observation_batch))
        masks: list[Bools | None] = [None] * len(observations)
        method_masks = self._fetch_masks()
        for index in np.flatnonzero(needs_mask).tolist():
            source: Any = SimpleNamespace(**{MASK_METHOD: method_masks[index]})
            info = {MASK_KEY: _get_copy_info(infos, MASK_KEY, index)}
            masks[index] = find_action_mask(
                source, observations[index], info, self._learner.actions
            )
        return observations, masks


def _find_mask_method(env: VectorEnv[Any, Any, Any]) -> Callable[[], Any]:
    """Return a function that gives each copy's ``action_masks()``, or None if it has none."""
    inner: Any = env.unwrapped
    if hasattr(inner, "call") and all(inner.call("has_wrapper_attr", MASK_METHOD)):
        return lambda: inner.call(MASK_METHOD)
    return getattr(inner, MASK_METHOD, lambda: [None] * env.num_envs)


def _get_copy_info(infos: Any, key: str, index: int) -> Any:
    """Return one copy's entry of a vector ``info``, in which ``_key`` flags who has ``key``."""
    if not isinstance(infos, Mapping):
        return infos[index].get(key)
    if key not in infos or (f"_{key}" in infos and not infos[f"_{key}"][index]):
        return None
    value = infos[key]
    if isinstance(value, Mapping):
        return {name: _get_copy_info(value, name, index) for name in value if name[:1] != "_"}
    return value[index]
