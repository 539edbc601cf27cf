"""A .pomdp file as an environment."""

from os import PathLike
from typing import override

import numpy as np
from gymnasium import spaces

from aixi.core.world import Outcome, World
from aixi.formats.pomdp_file import PomdpFile, read_pomdp


class PomdpWorld(World[int]):
    """An episode ends on reaching a state that no action leaves and in which none is paid.

    The format has no observation before the first action, so an episode opens with an extra
    one, numbered after the file's own.
    """

    def __init__(self, model: PomdpFile) -> None:
        self.pomdp, self.state_names = model.pomdp, model.states
        pomdp = model.pomdp
        self.observation_space = spaces.Discrete(pomdp.percept_count + 1)
        self.action_space = spaces.Discrete(pomdp.action_count)
        self.action_names = model.actions
        # The brackets cannot occur in a name of the file.
        self.observation_names = (*model.observations, "(start)")
        sources = pomdp.compute_outcome_rows() // pomdp.action_count
        self._final = np.ones(pomdp.state_count, bool)
        self._final[sources[(pomdp.next_states != sources) | (pomdp.rewards != 0)]] = False
        self._cumulative_start = pomdp.start.cumsum()

    @override
    def openings(self) -> list[Outcome]:
        return [
            self._make_initial_outcome(state) for state in np.flatnonzero(self.pomdp.start).tolist()
        ]

    @override
    def outcomes(self, state: int, action: int) -> list[Outcome]:
        row = self.pomdp.row(state, action)
        outcomes = map(self._make_outcome, range(row.start, row.stop))
        return [outcome for outcome in outcomes if outcome.probability > 0]

    @override
    def draw_opening(self, rng: np.random.Generator) -> Outcome:
        point = rng.random() * self._cumulative_start[-1]
        return self._make_initial_outcome(int(self._cumulative_start.searchsorted(point, "right")))

    @override
    def draw_outcome(self, state: int, action: int, rng: np.random.Generator) -> Outcome:
        row = self.pomdp.row(state, action)
        cumulative = self.pomdp.probabilities[row].cumsum()
        offset = cumulative.searchsorted(rng.random() * cumulative[-1], "right")
        return self._make_outcome(row.start + int(offset))

    @override
    def render(self, state: int) -> str:
        return self.state_names[state]

    def _make_initial_outcome(self, state: int) -> Outcome:
        return Outcome(self.pomdp.start.item(state), state, self.pomdp.percept_count)

    def _make_outcome(self, index: int) -> Outcome:
        pomdp = self.pomdp
        state = int(pomdp.next_states.item(index))
        return Outcome(
            pomdp.probabilities.item(index),
            state,
            pomdp.percept_indices.item(index),
            pomdp.rewards.item(index),
            self._final.item(state),
        )


def pomdp_world(path: str | PathLike[str], encoding: str | None = None) -> PomdpWorld:
    return PomdpWorld(read_pomdp(path, encoding))
