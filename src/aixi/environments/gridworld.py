"""A gridworld of dispensers, walls, traps and noise, and the mixture over dispenser positions."""

import math
from collections.abc import Sequence
from itertools import combinations
from os import PathLike
from typing import override

import numpy as np
from gymnasium import spaces

from aixi.core.arrays import Floats
from aixi.core.errors import InputError, validate_finite_float, validate_integer
from aixi.core.model import Percept
from aixi.core.world import Outcome, World
from aixi.environments.maps import (
    AGENT,
    compute_neighbours,
    compute_wall_bits,
    find_open_cells,
    render_map,
)
from aixi.formats.grid_maps import DISPENSER, FLOOR, NOISE, START, TRAP, load_map_rows
from aixi.models.markov import MarkovFamily
from aixi.models.mixture import Family

DEFAULT_MAP = """
    S...#..
    .##.#.#
    .N#....
    ..#.#T.
    #...#..
    ..#.##.
    .##..D.
"""
TRAP_REWARD = -1.0
MAX_PLACEMENTS = 2000


class Gridworld(World[int]):
    """Go up, right, down, left or stay. The observation is four wall bits and a noise symbol.

    A cycle that ends on a dispenser pays 1 with probability ``payout``. A trap holds the agent
    for ever at −1 a cycle. On a noise source the symbol is uniform; elsewhere it is 0.
    ``map`` is the text of a map, or the path of a file that holds one, in ``encoding``.
    """

    def __init__(
        self,
        map: str | PathLike[str] = DEFAULT_MAP,
        payout: float = 0.75,
        noise: int = 4,
        encoding: str | None = None,
    ) -> None:
        if not 0 < validate_finite_float("the payout", payout) <= 1:
            raise InputError(f"the payout must be above 0 and at most 1, not {payout}")
        self.rows = load_map_rows(map, encoding)
        self.payout, self.noise = float(payout), validate_integer("noise", noise, maximum=256)
        self.cells = find_open_cells(self.rows)
        self.marks = [self.rows[row][column] for row, column in self.cells]
        if self.marks.count(START) != 1:
            raise InputError(f"the map needs one start, S, but has {self.marks.count(START)}")
        self.start = self.marks.index(START)
        around = compute_neighbours(self.cells)
        self.walls = [compute_wall_bits(cell, reached) for cell, reached in enumerate(around)]
        self.moves = [
            (cell,) * 5 if self.marks[cell] == TRAP else (*reached, cell)
            for cell, reached in enumerate(around)
        ]
        self.observation_space = spaces.MultiDiscrete([2, 2, 2, 2, self.noise])
        self.action_space = spaces.Discrete(5)
        self.optimum = self.payout if self.find_reachable_cells(DISPENSER) else 0.0

    def find_reachable_cells(self, marks: str) -> list[int]:
        """The cells with one of these marks that can be reached, nearest first."""
        order, visited = [self.start], {self.start}
        for cell in order:
            order += [target for target in dict.fromkeys(self.moves[cell]) if target not in visited]
            visited.update(self.moves[cell])
        return [cell for cell in order if self.marks[cell] in marks]

    def get_observations(self, cell: int) -> range:
        """The equally likely observations in a cell."""
        first = self.walls[cell] * self.noise
        return range(first, first + (self.noise if self.marks[cell] == NOISE else 1))

    def get_base_reward(self, cell: int) -> float:
        return TRAP_REWARD if self.marks[cell] == TRAP else 0.0

    @override
    def openings(self) -> list[Outcome]:
        return [Outcome(1.0, self.start, self.get_observations(self.start)[0])]

    @override
    def outcomes(self, state: int, action: int) -> list[Outcome]:
        cell = self.moves[state][action]
        payout = self.payout * (self.marks[cell] == DISPENSER)
        observations = self.get_observations(cell)
        return [
            Outcome(probability / len(observations), cell, observation, reward)
            for probability, reward in ((1 - payout, self.get_base_reward(cell)), (payout, 1.0))
            for observation in observations
            if probability
        ]

    @override
    def render(self, state: int) -> str:
        return render_map(self.rows, {self.cells[state]: AGENT})

    def hypothesis_class(self) -> Family:
        return DispenserPositions(self)


class DispenserPositions(MarkovFamily):
    """The map, the payout and the number of dispensers are known; their cells are not.

    Each hypothesis places them all. Past ``MAX_PLACEMENTS`` ways to do so, a hypothesis places
    one, and spreads the probability of the others evenly: an approximation.
    """

    def __init__(self, world: Gridworld) -> None:
        self.world = world
        candidate_cells = world.find_reachable_cells(FLOOR + DISPENSER)
        count = len(world.find_reachable_cells(DISPENSER))
        placed = count if math.comb(len(candidate_cells), count) <= MAX_PLACEMENTS else 1
        placements = list(combinations(candidate_cells, placed))
        self.candidate_cells = set(candidate_cells)
        self.placements = np.array(placements, np.intp).reshape(len(placements), placed).T.copy()
        self.background_payout = world.payout * (count - placed) / max(len(candidate_cells) - 1, 1)
        labels = [" and ".join(str(world.cells[cell]) for cell in cells) for cells in placements]
        super().__init__([f"dispenser at {label}" if label else "no dispenser" for label in labels])
        self.start(0)

    def _get_payouts(self, cell: int) -> Floats:
        background_payout = self.background_payout if cell in self.candidate_cells else 0.0
        return np.where((self.placements == cell).any(0), self.world.payout, background_payout)

    @override
    def likelihoods(self, action: int) -> tuple[Sequence[Percept], Floats]:
        cell = self.world.moves[self.state][action]
        observations, payout = self.world.get_observations(cell), self._get_payouts(cell)
        rewards = self.world.get_base_reward(cell), 1.0
        percepts = [
            Percept(observation, reward) for observation in observations for reward in rewards
        ]
        return percepts, np.array([1 - payout, payout] * len(observations)).T / len(observations)

    @override
    def start(self, observation: int) -> float:
        return super().start(self.world.start)

    def get_next_state(self, action: int, percept: Percept) -> int:
        return self.world.moves[self.state][action]
