"""Moving about on a map that is drawn as rows of text, in which ``#`` is a wall."""

from collections.abc import Mapping, Sequence

type Cell = tuple[int, int]
"""(row, column)."""
MOVES = ((-1, 0), (0, 1), (1, 0), (0, -1))
MOVE_NAMES = ("up", "right", "down", "left")
WALL, AGENT = "#", "@"


def find_open_cells(rows: Sequence[str]) -> list[Cell]:
    return [(r, c) for r, row in enumerate(rows) for c, mark in enumerate(row) if mark != WALL]


def compute_neighbours(cells: Sequence[Cell]) -> list[tuple[int, ...]]:
    """For each cell, the number of the cell that each move leads to: its own, at a wall."""
    indices = {cell: index for index, cell in enumerate(cells)}
    return [
        tuple(indices.get((row + down, column + right), index) for down, right in MOVES)
        for (row, column), index in indices.items()
    ]


def compute_wall_bits(cell: int, reached: Sequence[int]) -> int:
    """One bit for each blocked move, the first move highest."""
    return sum(8 >> move for move, target in enumerate(reached) if target == cell)


def render_map(rows: Sequence[str], marks: Mapping[Cell, str]) -> str:
    """The map inside a wall, with ``marks`` laid over it."""
    edge = WALL * (len(rows[0]) + 2)
    lines = [
        WALL + "".join(marks.get((r, c), mark) for c, mark in enumerate(row)) + WALL
        for r, row in enumerate(rows)
    ]
    return "\n".join([edge, *lines, edge])
