"""One view of a Gymnasium environment and of a vector of its copies."""

from typing import Any

from gymnasium import Env, Space
from gymnasium.vector import SyncVectorEnv, VectorEnv

type AnyEnv = Env[Any, Any] | VectorEnv[Any, Any, Any]


def get_single_spaces(env: AnyEnv) -> tuple[Space[Any], Space[Any]]:
    """Return the observation space and the action space of one copy."""
    if isinstance(env, VectorEnv):
        return env.single_observation_space, env.single_action_space
    return env.observation_space, env.action_space


def get_first_copy(env: AnyEnv) -> Any:
    """Return the first copy if the copies are in this process and unwrapped, and else ``env``."""
    return env.envs[0] if isinstance(env, SyncVectorEnv) else env
