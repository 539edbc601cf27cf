"""From the name that a user types to an environment."""

import runpy
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial, reduce
from importlib import import_module
from pathlib import Path
from typing import Any

import gymnasium
from gymnasium import Env, Wrapper
from gymnasium.vector import VectorEnv
from gymnasium.wrappers import TimeLimit

from aixi.core.errors import AixiError, InputError, make_unknown_name_error, validate_integer
from aixi.core.keywords import check_keywords
from aixi.core.world import World
from aixi.environments.binning import binned
from aixi.environments.registry import WORLDS, gymnasium_id
from aixi.environments.suites import BSUITE_PREFIX, find_bsuite_factory, register_suite
from aixi.environments.world_env import WorldEnv, world_factory
lazy from aixi.environments.pomdp_world import pomdp_world


@contextmanager
def wrap_external_errors(source_name: str) -> Iterator[None]:
    """Turn an exception from external code into an InputError with its file and line."""
    try:
        yield
    except AixiError:
        raise
    except Exception as error:
        frame = traceback.extract_tb(error.__traceback__)[-1]
        location = f" ({Path(frame.filename).name}, line {frame.lineno})"
        is_internal = Path(__file__).parents[1] in Path(frame.filename).parents
        location = "" if is_internal or frame.filename.startswith("<") else location
        raise InputError(
            f"{source_name} raised {type(error).__name__}: {error}{location}"
        ) from error


class _ExternalEnv(Wrapper[Any, Any, Any, Any]):
    """An environment whose failures name it."""

    def __init__(self, env: Env[Any, Any], name: str) -> None:
        super().__init__(env)
        self._name = name

    def reset(self, **options: Any) -> tuple[Any, dict[str, Any]]:
        with wrap_external_errors(f"reset() of {self._name}"):
            observation, info = self.env.reset(**options)
            return observation, dict(info)

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        with wrap_external_errors(f"step() of {self._name}"):
            observation, reward, terminated, truncated, info = self.env.step(action)
            return observation, reward, terminated, truncated, dict(info)

    def render(self) -> Any:
        with wrap_external_errors(f"render() of {self._name}"):
            return self.env.render()


def is_model_file(name: str) -> bool:
    return name.lower().endswith(".pomdp")


def imports_code(name: str) -> bool:
    """Whether looking up ``name`` imports a module that it names."""
    return ":" in name and not is_model_file(name)


def find_factory(name: str) -> Callable[..., Any]:
    """What makes the ``World`` or ``Env`` called ``name``."""
    if is_model_file(name):
        Path(name).stat()
        return lambda: pomdp_world(name)
    if imports_code(name):
        return _import_factory(name)
    for world in WORLDS:
        if name.lower().replace("_", "-") == world or name == gymnasium_id(world):
            return world_factory(world)
    if name.lower().startswith(BSUITE_PREFIX):
        return find_bsuite_factory(name)
    return _find_registered_factory(register_suite(name))


def _find_registered_id(name: str) -> str | None:
    """Return the Gymnasium id that ``name`` spells in any case; without a version, the newest."""
    ids = {key.lower(): key for key in gymnasium.registry}
    by_version = sorted(gymnasium.registry.values(), key=lambda spec: spec.version or 0)
    ids |= {spec.id.removesuffix(f"-v{spec.version}").lower(): spec.id for spec in by_version}
    return name if name in gymnasium.registry else ids.get(name.lower())


def _find_registered_factory(name: str) -> Callable[..., Any]:
    if (env_id := _find_registered_id(name)) is None:
        error = make_unknown_name_error("environment", name, [*WORLDS, *gymnasium.registry])
        raise InputError(f"{error} (`aixi list` shows the built-in ones)")
    # The agent checks each percept itself, with clearer messages.
    return partial(gymnasium.make, env_id, disable_env_checker=True)


def _import_factory(name: str) -> Callable[..., Any]:
    source, _, attribute = name.rpartition(":")
    directory = str(Path(source).resolve().parent if source.endswith(".py") else Path.cwd())
    if directory not in sys.path:
        sys.path.append(directory)
    with wrap_external_errors(f"importing {source}"):
        names = runpy.run_path(source) if source.endswith(".py") else vars(import_module(source))
    first, *rest = attribute.split(".")
    if first not in names and _find_registered_id(attribute):
        return _find_registered_factory(attribute)
    if first not in names:
        public = [key for key, value in names.items() if callable(value) and key[0] != "_"]
        raise make_unknown_name_error(f"factory in {source}", first, public)
    factory = reduce(lambda owner, step: getattr(owner, step, None), rest, names[first])
    if not callable(factory):
        raise InputError(
            f"{name} must be a function or class that makes an environment or an agent"
        )
    return factory  # type: ignore[no-any-return]


def make_env(name: str, /, bins: int | None = None, **arguments: Any) -> Env[Any, Any]:
    """Return the Gymnasium environment called ``name``.

    Args:
        name: A built-in name, a Gymnasium id, a task of POPGym, MiniGrid or bsuite,
            ``module:factory``, ``file.py:factory`` or the path of a .pomdp file.
        bins: If given, the number of values for each continuous component; see ``binned``.
        **arguments: Passed to the factory, except ``max_episode_steps``, which truncates episodes.

    Raises:
        InputError: ``name`` or an argument is unknown, or the factory raised an exception.
    """
    return build_env(name, find_factory(name), bins, arguments)


def build_env(
    name: str, factory: Callable[..., Any], bins: int | None, arguments: dict[str, Any]
) -> Env[Any, Any]:
    """Call a factory that returns an ``Env`` or a ``World``."""
    arguments, limit = dict(arguments), None
    if getattr(factory, "func", None) is not gymnasium.make and "max_episode_steps" in arguments:
        limit = validate_integer("max_episode_steps", arguments.pop("max_episode_steps"))
    with wrap_external_errors(f"making {name}"):
        check_keywords("argument", name, factory, arguments)
        instance = factory(**arguments)
    if isinstance(instance, VectorEnv):
        if limit is not None or bins is not None:
            raise InputError(f"{name} is a vector environment: bin or truncate each of its copies")
        return instance  # type: ignore[return-value]
    if not isinstance(instance, World | Env):
        raise InputError(
            f"{name} returned {instance!r}, which is neither a Gymnasium Env nor a World"
        )
    if isinstance(instance, Env):
        for space in ("observation_space", "action_space"):
            if not hasattr(instance, space):
                raise InputError(f"{name} has no {space}")
    env: Env[Any, Any] = (
        WorldEnv(instance) if isinstance(instance, World) else _ExternalEnv(instance, name)
    )
    env = env if limit is None else TimeLimit(env, limit)
    return env if bins is None else binned(env, bins)


def get_legend(env: Env[Any, Any]) -> dict[str, list[str]]:
    """What the numbers stand for, in a world with ``action_names`` or ``observation_names``."""
    world = getattr(env.unwrapped, "world", None)
    names = {role: getattr(world, f"{role}_names", None) for role in ("action", "observation")}
    return {f"{role}s": list(map(str, listed)) for role, listed in names.items() if listed}


def get_known_optimum(env: Env[Any, Any]) -> float | None:
    """The best long-run reward per cycle, where ``env`` is a world that states it."""
    return env.world.optimum if isinstance(env, WorldEnv) else None
