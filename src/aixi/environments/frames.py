"""An environment's rendering as plain text, with ``@`` where the agent is."""

import re
from typing import Any

from gymnasium import Env

from aixi.core.text import escape_unprintable
from aixi.environments.maps import AGENT, Cell
from aixi.environments.world_env import WorldEnv

# Gymnasium's text environments show the agent as one character on a coloured background.
_HIGHLIGHTED = re.compile(r"\x1b\[4\d(?:;1)?m(?:\x1b\[[\d;]*m)*[^\x1b]")
_COLOUR = re.compile(r"\x1b\[[\d;]*m")


def enable_text_rendering(env: Env[Any, Any]) -> bool:
    """Switch ``env`` to rendering as text. False if it cannot."""
    inner = env.unwrapped
    if inner.render_mode is None and "ansi" in inner.metadata.get("render_modes", ()):
        inner.render_mode = "ansi"
    return inner.render_mode == "ansi" or isinstance(inner, WorldEnv)


def render_frame(env: Env[Any, Any]) -> str:
    """The present rendering of an environment for which ``enable_text_rendering`` was true."""
    inner = env.unwrapped
    if isinstance(inner, WorldEnv):
        text = inner.world.render(inner.state)
    else:
        text = _COLOUR.sub("", _HIGHLIGHTED.sub(AGENT, str(env.render())))
    return "\n".join(map(escape_unprintable, text.rstrip().split("\n")))


def find_agent_cell(text: str) -> Cell | None:
    """The row and column of the agent in a frame, if it shows one."""
    if text.count(AGENT) != 1:
        return None
    before = text[: text.index(AGENT)]
    return before.count("\n"), len(before) - before.rfind("\n") - 1
