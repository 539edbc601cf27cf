"""The three small mazes of Veness et al. (2011). A state is the number of a cell."""

from typing import override

from gymnasium import spaces

from aixi.core.world import Outcome, World
from aixi.environments.maps import (
    AGENT,
    MOVE_NAMES,
    compute_neighbours,
    compute_wall_bits,
    find_open_cells,
    render_map,
)


class _Maze(World[int]):
    """A map with one goal, ``$``. Reaching it puts the agent on any other cell."""

    rows: tuple[str, ...]
    action_names: tuple[str, ...] = MOVE_NAMES
    goal_reward, step_reward, wall_reward = 1.0, 0.0, 0.0

    def __init__(self, observations: int = 1, actions: int = 4) -> None:
        self.observation_space = spaces.Discrete(observations)
        self.action_space = spaces.Discrete(actions)
        self.cells = find_open_cells(self.rows)
        self.neighbours = compute_neighbours(self.cells)
        self.goal = [self.rows[row][column] for row, column in self.cells].index("$")
        self._outcomes = [
            [self._compute_outcomes(cell, action) for action in range(actions)]
            for cell in range(len(self.cells))
        ]

    @override
    def openings(self) -> list[Outcome]:
        others = [cell for cell in range(len(self.cells)) if cell != self.goal]
        return [Outcome(1 / len(others), cell, self._get_observation(cell)) for cell in others]

    @override
    def outcomes(self, state: int, action: int) -> list[Outcome]:
        return self._outcomes[state][action]

    @override
    def render(self, state: int) -> str:
        return render_map(self.rows, {self.cells[state]: AGENT})

    def _get_observation(self, cell: int) -> int:
        return 0

    def _compute_outcomes(self, cell: int, action: int) -> list[Outcome]:
        target = self.neighbours[cell][action]
        if target == self.goal:
            return [initial._replace(reward=self.goal_reward) for initial in self.openings()]
        reward = self.wall_reward if target == cell else self.step_reward
        return [Outcome(1.0, target, self._get_observation(target), reward)]


class Corridor(_Maze):
    """Being in the third cell after a move pays 1, and the agent stays."""

    rows = ("  $ ",)
    action_names = ("left", "right")
    optimum = 0.5

    def __init__(self) -> None:
        super().__init__(actions=2)

    def _compute_outcomes(self, cell: int, action: int) -> list[Outcome]:
        _, right, _, left = self.neighbours[cell]
        target = right if action else left
        return [Outcome(1.0, target, 0, float(target == self.goal))]


class CheeseMaze(_Maze):
    """The observation adds 8, 4, 2 and 1 for a wall up, right, down and left."""

    rows = ("     ", " # # ", " #$# ")
    goal_reward, step_reward, wall_reward = 10.0, -1.0, -10.0
    optimum = 1.558

    def __init__(self) -> None:
        super().__init__(observations=16)

    def _get_observation(self, cell: int) -> int:
        return compute_wall_bits(cell, self.neighbours[cell])


class BlindGrid(_Maze):
    """Entering the bottom-right cell pays 1."""

    rows = ("    ", "    ", "    ", "   $")
    optimum = 0.242

    def __init__(self) -> None:
        super().__init__()
