"""The default agent's leading hypothesis as an environment."""

from os import PathLike
from typing import Any

from gymnasium import Env

from aixi.agents.default.mixture import UniversalMixture
from aixi.core.errors import InputError
from aixi.core.world import World
from aixi.environments.world_env import WorldEnv
from aixi.formats.pomdp_export import as_pomdp_file
from aixi.formats.pomdp_file import write_pomdp


def export_leading_model(
    mixture: UniversalMixture, path: str | PathLike[str] | None, force: bool
) -> Env[Any, Any]:
    """Export the MAP member or, if its class cannot be simulated, the mixture's first class."""
    if not mixture.is_fitted:
        raise InputError("the agent has no model to export before its first cycle")
    segment = mixture.leading_segment
    model = segment.map_member.model.export_problem(mixture.best_policy.problem)
    if model is None:
        model = segment.base.model.export_problem(segment.base.model.build_problem())
    assert model is not None
    if path is not None:
        if not isinstance(model, World) or mixture.table.actions.is_grid:
            raise InputError("the leading hypothesis is not finite, so it has no .pomdp file")
        write_pomdp(as_pomdp_file(model), path, force=force)
    return WorldEnv(model) if isinstance(model, World) else model
