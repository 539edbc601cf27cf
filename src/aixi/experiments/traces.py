"""What an agent believed in the course of a run, sampled for a report."""

import math
from typing import Any, TypedDict

from aixi.agents.external import is_freezable
from aixi.environments.frames import enable_text_rendering, find_agent_cell, render_frame
from aixi.experiments.loop import AnyInteraction, Interaction
from aixi.experiments.replays import (
    MAX_FRAMES,
    Replay,
    add_frame,
    create_replay,
    record_frozen_replay,
)

SAMPLE_GROWTH_FACTOR = 1.2
"""The ratio between consecutive sample cycles: beliefs change fastest early in a run."""


class Sample(TypedDict):
    cycle: int
    hypotheses: list[Any]
    code_length: float | None
    action_values: dict[str, float]


class Trace(TypedDict):
    """JSON-serializable. ``explanation``, ``edges`` and ``plots`` are those at the end."""

    samples: list[Sample]
    explanation: str
    edges: list[Any]
    replays: list[Replay]
    plots: list[Any]


class Tracer:
    """A cycle callback that collects a ``Trace``. It does not change what the agent does."""

    def __init__(self) -> None:
        self.trace = Trace(samples=[], explanation="", edges=[], replays=[], plots=[])
        self._initial_replay = create_replay("The first cycles")
        self._on_map: bool | None = None
        self._next_sample_cycle = 0

    def __call__(self, interaction: AnyInteraction) -> None:
        if not isinstance(interaction, Interaction):  # Its agent is whole only at the end.
            return
        if len(interaction.history) >= self._next_sample_cycle:
            self._record_sample(interaction)
        if len(self._initial_replay["frames"]) < MAX_FRAMES and self._shows_map(interaction):
            add_frame(self._initial_replay, interaction)

    def finish_trace(self, interaction: AnyInteraction, seed: int | None = None) -> Trace:
        """With a ``seed``, add a replay of the frozen agent, which resets the environment."""
        self._record_sample(interaction)
        self.trace["plots"] = list(map(list, getattr(interaction.agent, "list_plots", list)()))
        replays = [self._initial_replay]
        can_replay = seed is not None and is_freezable(interaction.agent)
        if can_replay and isinstance(interaction, Interaction) and self._shows_map(interaction):
            budget = max(2 * len(interaction.history), MAX_FRAMES)
            replays.insert(
                0, record_frozen_replay(interaction.agent, interaction.env, seed, budget)
            )
        self.trace["replays"] = [replay for replay in replays if replay["frames"]]
        return self.trace

    def _shows_map(self, interaction: Interaction) -> bool:
        if self._on_map is None:
            env = interaction.env
            self._on_map = (
                enable_text_rendering(env) and find_agent_cell(render_frame(env)) is not None
            )
        return self._on_map

    def _record_sample(self, interaction: AnyInteraction) -> None:
        cycle, explanation = len(interaction.history), interaction.agent.explain()
        sample = Sample(
            cycle=cycle,
            hypotheses=[list(hypothesis) for hypothesis in explanation.hypotheses],
            code_length=getattr(interaction.agent, "code_length", None),
            action_values=explanation.action_values,
        )
        self.trace["samples"] = [*(s for s in self.trace["samples"] if s["cycle"] < cycle), sample]
        self.trace["explanation"] = str(explanation)
        self.trace["edges"] = [list(edge) for edge in explanation.edges]
        self._next_sample_cycle = math.ceil(cycle * SAMPLE_GROWTH_FACTOR)
