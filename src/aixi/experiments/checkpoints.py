"""A run stored in a saved agent's file, so that it can resume exactly."""

import time
from collections.abc import Iterable
from os import PathLike
from typing import Any

import numpy as np

from aixi.agents.base import BaseAgent, load_with_run
from aixi.core.errors import InputError, InputTypeError, validate_integer
from aixi.core.history import History
from aixi.environments.world_env import WorldEnv
from aixi.experiments.interrupts import defer_interrupts
from aixi.experiments.loop import AnyInteraction, Interaction
from aixi.experiments.vector_loop import convert_history
from aixi.serialization.archive import CORRUPTION_ERRORS, write_archive
from aixi.serialization.object_graph import decode_graph, encode_graph
from aixi.serialization.schemas import Schema

INITIAL_INTERVAL_SECONDS, MAX_INTERVAL_SECONDS = 2.0, 30.0
MAX_TIME_FRACTION = 0.05

_RUN_SCHEMA = Schema(
    "run",
    {
        "fields": {
            **dict.fromkeys(("environment", "label", "fingerprint", "agent"), "str"),
            "arguments": "dict[str, any]",
            "seed": "uint",
            "until": "uint",
            "history": "history",
            "episode": "dict[str, any] | None",
        }
    },
)
_EPISODE_SCHEMA = Schema(
    "episode",
    {
        "fields": {
            "state": "any",
            "rng": "rng",
            "initial_observation": "uint | None",
            "mask": "ndarray[_] | None",
        }
    },
)


class Checkpoints:
    """A cycle callback that saves every ``every`` cycles, or else at timed intervals.

    The timed interval doubles from 2 to 30 seconds, and is longer if saving would otherwise take
    over 5% of the time. ``metadata`` is stored with the run.
    """

    def __init__(
        self,
        path: str | PathLike[str],
        every: int | None = None,
        metadata: dict[str, Any] | None = None,
    ) -> None:
        self.path, self.metadata = path, metadata or {}
        self.every = None if every is None else validate_integer("the cycles between saves", every)
        self._interval = INITIAL_INTERVAL_SECONDS
        self._next_save_time = time.monotonic() + self._interval

    def __call__(self, interaction: AnyInteraction) -> None:
        if self.every:
            # A step of a vector environment is several cycles, and may pass a multiple.
            cycle_count = len(interaction.history)
            step_size = getattr(interaction.env, "num_envs", 1)
            if cycle_count % self.every < step_size:
                self._save_deferring_interrupts(interaction)
        elif (start_time := time.monotonic()) >= self._next_save_time:
            self._save_deferring_interrupts(interaction)
            self._interval = min(2 * self._interval, MAX_INTERVAL_SECONDS)
            end_time = time.monotonic()
            min_interval = (end_time - start_time) / MAX_TIME_FRACTION
            self._next_save_time = end_time + max(self._interval, min_interval)

    def _save_deferring_interrupts(self, interaction: AnyInteraction) -> None:
        # zipfile can replace a KeyboardInterrupt with a ValueError, or ignore it in ``__del__``.
        with defer_interrupts():
            self.save(interaction)

    def save(self, interaction: AnyInteraction) -> None:
        agent = interaction.agent
        if not isinstance(agent, BaseAgent):
            raise InputTypeError(f"only an instance of BaseAgent can be saved, not {agent!r}")
        run = {
            "history": convert_history(interaction.history, History),
            "episode": _capture_episode(interaction),
        }
        write_archive(self.path, {"agent": agent, "run": self.metadata | run})


def _capture_episode(interaction: AnyInteraction) -> dict[str, Any] | None:
    """Return the episode in progress, if the environment is a World whose state can be loaded."""
    env = interaction.env
    if not (
        isinstance(interaction, Interaction)
        and isinstance(env, WorldEnv)
        and interaction.is_started
    ):
        return None
    try:
        decode_graph(encode_graph(env.state))
    except InputError, InputTypeError:
        return None
    return {
        "state": env.state,
        "rng": env.np_random,
        "initial_observation": interaction.initial_observation,
        "mask": interaction.mask,
    }


def load_checkpoint(
    path: str | PathLike[str], classes: Iterable[type] = ()
) -> tuple[BaseAgent, dict[str, Any] | None]:
    """Return the saved agent and its validated run, or None for a file from ``agent.save``."""
    agent, run = load_with_run(path, classes)
    if run is None:
        return agent, None
    try:
        if "place" in run:  # The names in format 1.
            run["episode"] = run.pop("place")
            if run["episode"]:
                run["episode"]["initial_observation"] = run["episode"].pop("opening")
        for schema, fields in ((_RUN_SCHEMA, run), (_EPISODE_SCHEMA, run["episode"])):
            if fields is not None:
                schema.validate_fields({name: fields[name] for name in schema.fields}, {})
    except CORRUPTION_ERRORS as error:
        raise InputError(f"{path} holds a damaged run ({error})") from None
    return agent, run


def restore_run(interaction: Interaction, run: dict[str, Any]) -> bool:
    """Resume a saved run. Returns False if the environment must begin a new episode.

    Raises:
        InputError: The saved state is not one that the environment can continue from.
    """
    interaction.history, episode, env = run["history"], run["episode"], interaction.env
    if episode is None or not isinstance(env, WorldEnv):
        return False
    try:
        mask = env.world.legal(episode["state"])
        action = 0 if mask is None else int(np.argmax(mask))
        env.world.draw_outcome(episode["state"], action, np.random.default_rng(0))
    except CORRUPTION_ERRORS as error:
        raise InputError(f"the saved state of the environment is invalid ({error})") from None
    env.reset()
    env.state, env.np_random = episode["state"], episode["rng"]
    interaction.initial_observation = episode["initial_observation"]
    interaction.mask, interaction.is_started = episode["mask"], True
    return True
