"""Any ``World`` as a Gymnasium environment."""

from collections.abc import Callable
from pkgutil import resolve_name
from typing import Any

import numpy as np
from gymnasium import Env

from aixi.core.errors import InputError, InputTypeError, make_unknown_name_error
from aixi.core.keywords import check_keywords
from aixi.core.spaces import Fields
from aixi.core.world import Outcome, World, get_named_spaces
from aixi.environments.registry import WORLDS


def world_factory(name: str) -> Callable[..., World[Any]]:
    if name not in WORLDS:
        raise make_unknown_name_error("world", name, WORLDS)
    factory: Callable[..., World[Any]] = resolve_name(f"aixi.environments.{WORLDS[name].factory}")
    return factory


def make_world(name: str, /, **arguments: Any) -> World[Any]:
    """The built-in world of this name."""
    factory = world_factory(name)
    check_keywords("argument", name, factory, arguments)
    return factory(**arguments)


class WorldEnv(Env[Any, Any]):
    """A ``World``, or the name of a built-in one, as a Gymnasium environment.

    ``state`` is the hidden state.
    """

    metadata = {"render_modes": ["ansi", "human"], "render_fps": 4}  # noqa: RUF012

    def __init__(
        self, world: str | World[Any], render_mode: str | None = None, **arguments: Any
    ) -> None:
        if render_mode not in (None, *self.metadata["render_modes"]):
            raise make_unknown_name_error(
                "render mode", str(render_mode), self.metadata["render_modes"]
            )
        if isinstance(world, str):
            world = make_world(world, **arguments)
        elif not isinstance(world, World):
            raise InputTypeError(f"the world must be a name or a World, not {world!r}")
        elif arguments:
            raise InputError(f"this world is already built, so it cannot take {list(arguments)}")
        self.world: World[Any] = world
        self.state: Any = None
        self.render_mode = render_mode
        self.observation_space, self.action_space = get_named_spaces(world)
        self._observations = Fields(world.observation_space, "observation")
        # An agent's exported model brings the agent's own candidate actions.
        self._actions: Fields = getattr(world, "action_fields", None) or Fields(
            world.action_space, "action", finite=True
        )
        self._was_reset = False

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self._was_reset = True
        return self._apply_outcome(self.world.draw_opening(self.np_random))

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        self._require_reset("step")
        index = self._actions.index(action) % self._actions.count
        outcome = self.world.draw_outcome(self.state, index, self.np_random)
        observation, info = self._apply_outcome(outcome)
        return observation, float(outcome.reward), bool(outcome.terminated), False, info

    def render(self) -> Any:
        if self.render_mode is None:
            return None
        self._require_reset("render")
        text = self.world.render(self.state)
        if self.render_mode == "ansi":
            return text
        print(text, end="\n\n")
        return None

    def _require_reset(self, call: str) -> None:
        if not self._was_reset:
            raise InputError(f"call reset() before {call}")

    def _apply_outcome(self, outcome: Outcome) -> tuple[Any, dict[str, Any]]:
        self.state = outcome.state
        if self.render_mode == "human":
            self.render()
        legal = self.world.legal(self.state)
        info = (
            {} if legal is None else {"action_mask": self._actions.mark_flat(legal.astype(np.int8))}
        )
        return self._observations.value(outcome.observation), info
