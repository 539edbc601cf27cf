"""The standard benchmarks of Bayesian reinforcement learning. The observation is the state."""

from collections.abc import Sequence
from typing import override

from gymnasium import spaces

from aixi.core.world import Outcome, World

MOVES = ((-1, 0), (0, 1), (1, 0), (0, -1))
FLAG_MAZE_ROWS = ("SXF.X.G", ".X..X..", ".......", "XX...XX", "......F", "F.....X")


class _ObservableWorld(World[int]):
    """An environment whose state is the observation, and that starts in state 0."""

    def __init__(self, state_count: int, action_count: int) -> None:
        self.observation_space = spaces.Discrete(state_count)
        self.action_space = spaces.Discrete(action_count)

    @override
    def openings(self) -> list[Outcome]:
        return [Outcome(1.0, 0, 0)]


class Chain(_ObservableWorld):
    """Five states in a row (Strens 2000). With probability 0.2 the other action happens."""

    action_names = ("forward", "return")
    optimum = 3.677

    def __init__(self) -> None:
        super().__init__(5, 2)

    @override
    def outcomes(self, state: int, action: int) -> list[Outcome]:
        forward, next_state = 0.2 if action else 0.8, min(state + 1, 4)
        return [
            Outcome(forward, next_state, next_state, 10.0 * (state == 4)),
            Outcome(1 - forward, 0, 0, 2.0),
        ]


class DoubleLoop(_ObservableWorld):
    """Two loops of five steps that share the start (Dearden et al. 1998).

    States 1 to 4 pay 1 whatever is done. States 5 to 8 pay 2, but in 5, 6 and 7 the first action
    returns to the start.
    """

    optimum = 0.4

    def __init__(self) -> None:
        super().__init__(9, 2)

    @override
    def outcomes(self, state: int, action: int) -> list[Outcome]:
        if state in (4, 8):
            return [Outcome(1.0, 0, 0, state / 4)]
        next_state = state + 1
        if state == 0 and action:
            next_state = 5
        elif state > 4 and not action:
            next_state = 0
        return [Outcome(1.0, next_state, next_state)]


class SlipperyMaze(_ObservableWorld):
    """A maze in which a move goes sideways with probability ``slip``.

    In ``rows``, the first cell is the start, X is a wall, F is a flag and G is the goal. Any action
    at the goal pays the number of flags collected, or 1 if the maze has none, and starts again.
    """

    action_names = ("up", "right", "down", "left")

    def __init__(self, rows: Sequence[str], slip: float, optimum: float | None = None) -> None:
        self.rows, self.slip, self.optimum = tuple(rows), slip, optimum
        self.cells = [(y, x) for y, row in enumerate(rows) for x, c in enumerate(row) if c != "X"]
        self.cell_indices = {cell: index for index, cell in enumerate(self.cells)}
        self.flag_cells = [i for i, (y, x) in enumerate(self.cells) if rows[y][x] == "F"]
        super().__init__(len(self.cells) << len(self.flag_cells), len(MOVES))

    @override
    def outcomes(self, state: int, action: int) -> list[Outcome]:
        flags, cell = divmod(state, len(self.cells))
        y, x = self.cells[cell]
        if self.rows[y][x] == "G":
            return [Outcome(1.0, 0, 0, float(flags.bit_count() if self.flag_cells else 1))]
        outcomes = []
        for probability, turn in ((1 - self.slip, 0), (self.slip / 2, 1), (self.slip / 2, -1)):
            down, right = MOVES[(action + turn) % len(MOVES)]
            next_cell = self.cell_indices.get((y + down, x + right), cell)
            flag = 1 << self.flag_cells.index(next_cell) if next_cell in self.flag_cells else 0
            next_state = (flags | flag) * len(self.cells) + next_cell
            outcomes.append(Outcome(probability, next_state, next_state))
        return outcomes

    @override
    def render(self, state: int) -> str:
        y, x = self.cells[state % len(self.cells)]
        rows = list(self.rows)
        rows[y] = f"{rows[y][:x]}@{rows[y][x + 1 :]}"
        return "\n".join(rows)


def _make_grid(size: int, optimum: float) -> SlipperyMaze:
    """Return an open square whose goal is the far corner (Guez et al. 2012)."""
    return SlipperyMaze(["." * size] * (size - 1) + ["." * (size - 1) + "G"], 0.2, optimum)


def make_grid5() -> SlipperyMaze:
    return _make_grid(5, 0.0925)


def make_grid10() -> SlipperyMaze:
    return _make_grid(10, 0.0435)


def make_flag_maze() -> SlipperyMaze:
    """Return the maze of Dearden et al. (1998), which has 264 states."""
    return SlipperyMaze(FLAG_MAZE_ROWS, 0.1, 0.0913)
