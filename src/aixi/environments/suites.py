"""The tasks of other packages by name: POPGym, MiniGrid and bsuite."""

import re
from collections.abc import Callable
from importlib import import_module
from types import ModuleType
from typing import Any, override

import numpy as np
from gymnasium import Env, Space, spaces

from aixi.core.errors import InputError, MissingExtraError, make_unknown_name_error

REGISTERING_PACKAGES = frozendict(popgym="popgym", minigrid="minigrid", babyai="minigrid")
"""The package that registers the Gymnasium ids with each prefix."""
BSUITE_PREFIX = "bsuite/"


class DmEnvAdapter(Env[Any, Any]):
    """A bsuite task, which has the dm_env interface, as a Gymnasium environment."""

    def __init__(self, task: Any) -> None:
        self.task = task
        self.observation_space = _convert_spec(task.observation_spec())
        self.action_space = _convert_spec(task.action_spec())

    @override
    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        # dm_env has no seeding call, and some of bsuite's loaders take no seed.
        layer = None if seed is None else self.task
        while layer is not None:
            if generator := vars(layer).get("_rng"):
                generator.seed(self.np_random.integers(2**32))
            layer = vars(layer).get("_env")
        return np.array(self.task.reset().observation), {}

    @override
    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        step = self.task.step(action)
        is_terminated = bool(step.last() and step.discount == 0)
        is_truncated = step.last() and not is_terminated
        return np.array(step.observation), float(step.reward), is_terminated, is_truncated, {}


def find_bsuite_factory(name: str) -> Callable[..., DmEnvAdapter]:
    """Return the factory of ``bsuite/EXPERIMENT/INDEX``. Its keywords replace the settings."""
    bsuite = _import_package("bsuite", name)
    settings = import_module("bsuite.sweep").SETTINGS
    task_id = name.lower().removeprefix(BSUITE_PREFIX)
    experiment = task_id.partition("/")[0]
    if task_id not in settings:
        if count := sum(key.startswith(f"{experiment}/") for key in settings):
            raise InputError(
                f"{name} needs an index: {BSUITE_PREFIX}{experiment}/0 to /{count - 1}"
            )
        experiments = dict.fromkeys(key.partition("/")[0] for key in settings)
        raise make_unknown_name_error("bsuite experiment", experiment, experiments)
    return lambda **arguments: DmEnvAdapter(
        bsuite.load(experiment, {**settings[task_id], **arguments})
    )


def register_suite(name: str) -> str:
    """Import the package that registers ``name``, if one does, and return the id to look up."""
    prefix, *rest = re.split(r"[-/]", name, maxsplit=1)
    if not rest or prefix.lower() not in REGISTERING_PACKAGES:
        return name
    _import_package(REGISTERING_PACKAGES[prefix.lower()], name)
    return f"{prefix}-{rest[0]}"


def _import_package(package: str, name: str) -> ModuleType:
    try:
        return import_module(package)
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f"{name} needs the package {error.name}, which is missing: pip install {package}"
        ) from error


def _convert_spec(spec: Any) -> Space[Any]:
    if hasattr(spec, "num_values"):
        return spaces.Discrete(spec.num_values)
    low, high = (
        np.broadcast_to(getattr(spec, name, default), spec.shape)
        for name, default in (("minimum", -np.inf), ("maximum", np.inf))
    )
    return spaces.Box(low.astype(spec.dtype), high.astype(spec.dtype), dtype=spec.dtype)
