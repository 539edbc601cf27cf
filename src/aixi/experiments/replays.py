"""Segments of a run on a map, frame by frame, with the agent's beliefs.

An agent's states have no position on the map, so a cell's shade estimates how often a frozen copy
was truly there when in the same internal state. For a Bayesian agent in ``gridworld`` the shade is
instead its exact posterior over dispensers.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from typing import Any, TypedDict

import numpy as np
from gymnasium import Env

from aixi.agents.base import BaseAgent
from aixi.core.arrays import Floats
from aixi.environments.frames import find_agent_cell, render_frame
from aixi.environments.maps import Cell
from aixi.experiments.loop import Interaction

MAX_FRAMES = 200
SAMPLING_CYCLES = 2000
KERNEL_BANDWIDTH = 0.1
"""The similarity of two beliefs is exp(−total variation distance / KERNEL_BANDWIDTH)."""
type Shading = list[tuple[int, int, float]]
"""(row, column, probability) of each shaded cell of a frame."""


class Replay(TypedDict):
    title: str
    legend: str
    frames: list[str]
    notes: list[str]
    shadings: list[Shading]


def create_replay(title: str) -> Replay:
    return Replay(title=title, legend="", frames=[], notes=[], shadings=[])


def describe_cycle(interaction: Interaction) -> str:
    """Describe the latest cycle."""
    action, reward, ended = interaction.history.get_last_outcome()
    note = f"cycle {len(interaction.history):,}: action {interaction.agent.actions.label(action)}"
    return f"{note}, reward {reward:g}{', then a new episode' * ended}"


def add_frame(replay: Replay, interaction: Interaction) -> None:
    """Record the frame after the latest cycle."""
    replay["notes"].append(describe_cycle(interaction))
    replay["frames"].append(render_frame(interaction.env))
    model: Any = getattr(interaction.agent, "model", None)
    if hasattr(model, "placements"):
        probabilities: dict[Cell, float] = defaultdict(float)
        for sites in model.placements:
            for site, weight in enumerate(np.bincount(sites, model.weights).tolist()):
                row, column = model.world.cells[site]
                probabilities[row + 1, column + 1] += weight  # A frame has a wall around it.
        replay["shadings"].append(_make_shading(probabilities))
        replay["legend"] = "Shading is the agent's posterior probability of a dispenser in a cell."


def record_frozen_replay(
    agent: BaseAgent, env: Env[Any, Any], seed: int | None, max_cycles: int
) -> Replay:
    """A frozen copy of ``agent`` in a new episode, for at most ``max_cycles`` cycles."""
    replay = create_replay("After learning: a frozen copy")
    interaction = Interaction(agent.frozen(), env, seed)
    situations: list[Any] = []
    cells: list[Cell | None] = []

    def record_position(_: Interaction) -> None:
        situations.append(_get_situation(interaction.agent))
        cells.append(find_agent_cell(render_frame(env)))

    interaction.advance(
        min(MAX_FRAMES, max_cycles), [record_position, lambda _: add_frame(replay, interaction)]
    )
    frame_count = len(situations)
    if not replay["shadings"] and frame_count and all(s is not None for s in situations):
        interaction.advance(min(SAMPLING_CYCLES, max_cycles) - frame_count, [record_position])
        replay["shadings"] = estimate_position_distribution(situations, cells, frame_count)
        replay["legend"] = (
            "Shading is the agent's position given its internal state: the fraction of times that "
            f"it was in each cell when in the same internal state, over {len(cells):,} cycles."
        )
    return replay


def _get_situation(agent: Any) -> Any:
    if hasattr(agent, "situation"):
        situation = agent.situation()
        return situation if isinstance(situation, Hashable) else np.array(situation, float)
    return agent.model.key() if hasattr(getattr(agent, "model", None), "key") else None


def estimate_position_distribution(
    situations: Sequence[Any], cells: Sequence[Cell | None], count: int
) -> list[Shading]:
    """Estimate P(cell | situation) from counts, for each of the first ``count`` situations."""
    unique_cells = list(dict.fromkeys(cells))
    visited = np.array([unique_cells.index(cell) for cell in cells])
    shadings = []
    for similarities in _compute_similarities(situations, count):
        fractions = (np.bincount(visited, similarities) / similarities.sum()).tolist()
        shadings.append(
            _make_shading({c: p for c, p in zip(unique_cells, fractions, strict=True) if c})
        )
    return shadings


def _compute_similarities(situations: Sequence[Any], count: int) -> Iterator[Floats]:
    if len({getattr(s, "shape", None) for s in situations}) == 1 and not isinstance(
        situations[0], Hashable
    ):
        vectors = np.array(situations).reshape(len(situations), -1)
        for vector in vectors[:count]:
            yield np.exp(-np.abs(vectors - vector).sum(axis=1) / (2 * KERNEL_BANDWIDTH))
    else:
        indices: dict[Hashable, int] = {}
        keys = (s if isinstance(s, Hashable) else s.round(2).tobytes() for s in situations)
        key_indices = np.array([indices.setdefault(key, len(indices)) for key in keys])
        for index in key_indices[:count]:
            yield (key_indices == index).astype(float)


def _make_shading(probabilities: dict[Cell, float]) -> Shading:
    return [
        (*cell, round(probability, 3))
        for cell, probability in probabilities.items()
        if probability >= 1e-3
    ]
