"""Pacman, who senses only what is near or in line with him."""

from collections.abc import Iterable
from typing import NamedTuple, NoReturn, override

import numpy as np
from gymnasium import spaces

from aixi.core.errors import LimitError
from aixi.core.world import Outcome, World
from aixi.environments.maps import (
    AGENT,
    MOVE_NAMES,
    compute_neighbours,
    compute_wall_bits,
    find_open_cells,
    render_map,
)

# S: where Pacman starts. H: where the ghosts start. o: a power pill.
MAZE = (
    "        #        ",
    " ## ### # ### ## ",
    "o               o",
    " ## # ##### # ## ",
    "    #   #   #    ",
    "### ### # ### ###",
    "    #       #    ",
    " ## # ## ## # ## ",
    "      #HHH#      ",
    " ## # ##H## # ## ",
    "    # ##### #    ",
    "### #       # ###",
    "    ### # ###    ",
    " ##     S     ## ",
    "o#  # ##### #  #o",
    " # ##   #   ## # ",
    "      #   #      ",
)
STEP, BUMP, FOOD, CAUGHT, CLEARED = -1.0, -10.0, 10.0, -50.0, 100.0
CHASE_DISTANCE = 5
CHASE_CYCLES, REST_CYCLES, POWER_CYCLES = 5, 5, 15
FOOD_SENSOR_RADII = (2, 3, 4)


class Ghost(NamedTuple):
    cell: int
    previous: int
    timer: int = 0
    """Counts down through a chase and the rest that follows it."""


class Board(NamedTuple):
    """``food`` and ``pills`` have one bit for each cell."""

    cell: int
    ghosts: tuple[Ghost, ...]
    food: int
    pills: int
    power: int = 0


def _make_bitset(cells: Iterable[int]) -> int:
    return sum(1 << cell for cell in set(cells))


class Pacman(World[Board]):
    """The rewards of a cycle add up, and a bump is not a step.

    The observation: a wall on each side (4 bits), a ghost in sight on each side (4), food within
    distance 2, 3 and 4 (3), food in sight on each side (4), a pill active (1).

    A step costs 1 and a wall 10. Food adds 10, being caught −50 and the last food 100; either of
    the last two starts a new game, with food on a random half of the cells. Four ghosts wander
    without reversing. One within distance 5 chases for 5 cycles, then ignores Pacman for 5. For 15
    cycles after a pill, ghosts do not chase, and one that is touched returns home. The paper does
    not specify the durations of the rest and the pill.
    """

    action_names = MOVE_NAMES

    def __init__(self) -> None:
        self.observation_space, self.action_space = spaces.MultiBinary(16), spaces.Discrete(4)
        self.cells = find_open_cells(MAZE)
        self.neighbours = compute_neighbours(self.cells)
        indices = range(len(self.cells))
        marked = {
            mark: [n for n, (row, column) in enumerate(self.cells) if MAZE[row][column] == mark]
            for mark in "SHo "
        }
        self.start, self.ghost_starts, self.floor_cells = marked["S"][0], marked["H"], marked[" "]
        self.pills = _make_bitset(marked["o"])
        positions = np.array(self.cells)
        self._distances = np.abs(positions[:, None] - positions).sum(axis=2).astype(np.uint8)
        self._walls = [compute_wall_bits(cell, self.neighbours[cell]) for cell in indices]
        self._lines_of_sight = [
            [self._compute_line_of_sight(cell, move) for move in range(4)] for cell in indices
        ]
        self._food_sensor_ranges = [
            [_make_bitset(np.flatnonzero(row <= radius).tolist()) for radius in FOOD_SENSOR_RADII]
            for row in self._distances
        ]

    @override
    def openings(self) -> NoReturn:
        raise LimitError("pacman has too many states to list; it can only be sampled")

    @override
    def outcomes(self, state: Board, action: int) -> NoReturn:
        self.openings()

    @override
    def draw_opening(self, rng: np.random.Generator) -> Outcome:
        food_cells = rng.permutation(self.floor_cells)[: len(self.floor_cells) // 2].tolist()
        ghosts = tuple(Ghost(ghost_start, ghost_start) for ghost_start in self.ghost_starts)
        return self._make_outcome(
            Board(self.start, ghosts, _make_bitset(food_cells), self.pills), 0.0
        )

    @override
    def draw_outcome(self, state: Board, action: int, rng: np.random.Generator) -> Outcome:
        """A sample. Its probability is not computed, and is reported as 1."""
        cell = self.neighbours[state.cell][action]
        here = 1 << cell
        reward = (BUMP if cell == state.cell else STEP) + (FOOD if state.food & here else 0)
        power = POWER_CYCLES if state.pills & here else max(state.power - 1, 0)
        ghosts, caught = [], False
        uniform_draws = rng.random(len(self.ghost_starts)).tolist()
        for ghost, ghost_start, uniform_draw in zip(
            state.ghosts, self.ghost_starts, uniform_draws, strict=True
        ):
            moved = (
                ghost
                if ghost.cell == cell
                else self._move_ghost(ghost, cell, power > 0, uniform_draw)
            )
            caught |= moved.cell == cell and not power
            ghosts.append(Ghost(ghost_start, ghost_start) if moved.cell == cell else moved)
        food = state.food & ~here
        if caught or not food:
            reward += (CAUGHT if caught else 0) + (0 if food else CLEARED)
            return self.draw_opening(rng)._replace(reward=reward)
        return self._make_outcome(
            Board(cell, tuple(ghosts), food, state.pills & ~here, power), reward
        )

    @override
    def render(self, state: Board) -> str:
        marks = {
            position: "." if state.food >> cell & 1 else "o" if state.pills >> cell & 1 else " "
            for cell, position in enumerate(self.cells)
        }
        marks |= {self.cells[ghost.cell]: "g" if state.power else "G" for ghost in state.ghosts}
        return render_map(MAZE, marks | {self.cells[state.cell]: AGENT})

    def _compute_line_of_sight(self, cell: int, move: int) -> int:
        """The cells in sight from ``cell`` in one direction."""
        visible = 0
        while (next_cell := self.neighbours[cell][move]) != cell:
            visible, cell = visible | 1 << next_cell, next_cell
        return visible

    def _move_ghost(self, ghost: Ghost, pacman: int, harmless: bool, uniform_draw: float) -> Ghost:
        distance = self._distances[pacman].item
        timer = max(ghost.timer - 1, 0)
        if not timer and distance(ghost.cell) <= CHASE_DISTANCE:
            timer = CHASE_CYCLES + REST_CYCLES
        candidates = [cell for cell in self.neighbours[ghost.cell] if cell != ghost.cell]
        if timer > REST_CYCLES and not harmless:
            nearest = min(map(distance, candidates))
            candidates = [cell for cell in candidates if distance(cell) == nearest]
        else:  # A ghost that is not chasing reverses only at a dead end.
            candidates = [cell for cell in candidates if cell != ghost.previous] or candidates
        return Ghost(candidates[int(uniform_draw * len(candidates))], ghost.cell, timer)

    def _make_outcome(self, board: Board, reward: float) -> Outcome:
        ghosts = _make_bitset(ghost.cell for ghost in board.ghosts)
        lines_of_sight = self._lines_of_sight[board.cell]
        observation = self._walls[board.cell]
        for occupied, areas in (
            (ghosts, lines_of_sight),
            (board.food, self._food_sensor_ranges[board.cell]),
            (board.food, lines_of_sight),
        ):
            for area in areas:
                observation = 2 * observation + bool(occupied & area)
        return Outcome(1.0, board, 2 * observation + (board.power > 0), reward)
