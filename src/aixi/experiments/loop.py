"""The interaction cycle: the agent acts, the environment steps, the agent perceives."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from gymnasium import Env
from gymnasium.vector import VectorEnv

from aixi.agents.base import BaseAgent
from aixi.agents.external import UnrecordedFields, adapt_agent
from aixi.agents.multi_unit import get_obeyed_mask
from aixi.core.action_masks import find_action_mask
from aixi.core.arrays import Bools
from aixi.core.errors import InputError, InputTypeError, validate_finite_float, validate_integer
from aixi.core.history import Cycle, History
from aixi.core.spaces import Fields
from aixi.core.vector_envs import AnyEnv, get_single_spaces
from aixi.experiments.interrupts import InterruptGuard
from aixi.experiments.vector_loop import VectorInteraction

CYCLES = 1000
type AnyInteraction = Interaction | VectorInteraction
type CycleCallback = Callable[[Any], object]
"""Receives the ``AnyInteraction``."""


class Interaction:
    """The state of a run of an agent in an environment. The first cycle resets the environment."""

    def __init__(self, agent: BaseAgent, env: Env[Any, Any], seed: int | None = None) -> None:
        self.agent, self.env = agent, env
        self.history = History(agent.observations, agent.actions)
        self.guard = InterruptGuard()
        self.initial_observation: int | None = None
        self.mask: Bools | None = None
        self._seed = seed
        self.is_started = False

    def advance(self, cycles: int, watchers: Iterable[CycleCallback] = ()) -> None:
        """Run ``cycles`` more cycles, and call each of ``watchers`` after each.

        Ctrl-C interrupts ``agent.act`` immediately, but is deferred for the rest of a cycle.
        """
        cycles = validate_integer("the number of cycles", cycles, minimum=0)
        watchers = list(watchers)
        with self.guard.install_handler():
            if not self.is_started:
                with self.guard:
                    self.begin_episode(*self.env.reset(seed=self._seed))
            for _ in range(cycles):
                action = self.select_action()
                with self.guard:
                    # Indexed first, as the environment may write to ``action``.
                    action_index = self.agent.actions.index(action)
                    if self.record_cycle(action_index, *self.env.step(action)):
                        self.begin_episode(*self.env.reset())
                for callback in watchers:
                    callback(self)

    def begin_episode(self, observation: Any, info: dict[str, Any]) -> None:
        """Pass on the result of ``env.reset``."""
        self.agent.start(observation)
        self.initial_observation = self.agent.observations.index(observation)
        self.mask = find_action_mask(self.env, observation, info, self.agent.actions)
        self.is_started = True

    def select_action(self) -> Any:
        """Return the agent's action under the current mask."""
        mask = None if self.mask is None else self.agent.actions.mark_flat(self.mask)
        return self.agent.act(mask)

    def record_cycle(
        self,
        action_index: int,
        observation: Any,
        reward: Any,
        terminated: bool,
        truncated: bool,
        info: dict[str, Any],
    ) -> bool:
        """Pass on and record the result of ``env.step``. Return whether the episode has ended."""
        agent, reward = self.agent, validate_finite_float("the reward", reward)
        agent.perceive(agent.actions.value(action_index), observation, reward, terminated)
        observation_index = agent.observations.index(observation)
        flags = (bool(terminated), bool(truncated))
        legal = get_obeyed_mask(self.mask, action_index)
        self.history.append(
            Cycle(self.initial_observation, action_index, observation_index, reward, *flags, legal)
        )
        self.initial_observation = None
        if terminated or truncated:
            return True
        self.mask = find_action_mask(self.env, observation, info, agent.actions)
        return False


def derive_seed(seed: int, cycle_count: int) -> int:
    """Return a seed for a reset after ``cycle_count`` cycles, independent of adjacent seeds."""
    return int(np.random.SeedSequence([seed, cycle_count]).generate_state(1)[0])


def create_interaction(agent: Any, env: AnyEnv, seed: int | None = None) -> AnyInteraction:
    """Validate the arguments of ``run``, and return the state of a run that has not begun."""
    if not isinstance(env, Env | VectorEnv):
        raise InputTypeError(f"the environment must be a Gymnasium Env or VectorEnv, not {env!r}")
    seed = None if seed is None else validate_integer("the seed", seed, minimum=0)
    agent = adapt_agent(agent, *get_single_spaces(env), seed)
    _validate_spaces(agent, env)
    if isinstance(env, VectorEnv):
        return VectorInteraction(agent, env, seed)
    return Interaction(agent, env, seed)


def _validate_spaces(agent: BaseAgent, env: AnyEnv) -> None:
    for fields, space in zip(
        (agent.observations, agent.actions), get_single_spaces(env), strict=True
    ):
        if isinstance(fields, UnrecordedFields):
            continue
        env_fields = Fields(space, fields.role)
        if not fields.has_same_fields(env_fields):
            source = f" in single_{fields.role}_space" * isinstance(env, VectorEnv)
            raise InputError(
                f"the agent was made for the {fields.role} space {fields.description}, "
                f"but the environment has {env_fields.description}{source}"
            )


def run(
    agent: Any,
    env: AnyEnv,
    cycles: int = CYCLES,
    seed: int | None = None,
    watchers: Iterable[CycleCallback] = (),
) -> History:
    """Reset ``env`` with ``seed`` and run ``agent`` in it, starting new episodes as needed.

    After Ctrl-C the agent's state is consistent, and it can be run again.

    Args:
        agent: A ``BaseAgent`` made for the spaces of ``env``, any object with ``start``, ``act``
            and ``perceive``, or a policy as ``PolicyAgent`` takes it.
        env: A Gymnasium environment. In a vector environment the agent learns from every copy.
        cycles: The number of cycles to run, over all the copies.
        seed: The seed of the first reset.
        watchers: Callbacks that receive the interaction after each step of ``env``.

    Returns:
        The history of this run.

    Raises:
        InputError: The spaces differ, or a reward is not finite.
    """
    interaction = create_interaction(agent, env, seed)
    interaction.advance(cycles, watchers)
    return interaction.history
