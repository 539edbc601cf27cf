"""The cells that the action and the candidate select in an observed array."""

import numpy as np
import pytest
from gymnasium import spaces

from aixi.core.errors import InputError
from aixi.core.model import Percept
from aixi.core.spaces import Fields
from aixi.models.feature_language.evaluator import ProgramEvaluator
from aixi.models.feature_language.parser import parse_program
from aixi.models.features.history_table import HistoryTable

ACTIONS = [4, 0, 5, 2]


def build_table(shape):
    """Return a table of one episode with six actions, and the board in each of its rows."""
    space = spaces.Dict(alarm=spaces.Discrete(2), board=spaces.Box(0, 99, shape, int))
    table = HistoryTable(Fields(space), Fields(spaces.MultiDiscrete([2, 3]), "action"))
    boards = np.random.default_rng(0).integers(100, size=(len(ACTIONS) + 1, *shape))
    first, *later = [table.observations.index({"alarm": 0, "board": board}) for board in boards]
    table.start_episode(first)
    for action, observation in zip(ACTIONS, later, strict=True):
        table.append_cycle(action, Percept(observation, 0.0), np.ones(6, bool))
    return table, boards


@pytest.mark.parametrize(
    ("shape", "subscripts", "selection"),
    [
        ((6,), "[{}]", np.s_[:]),
        ((2, 3), "[{}]", np.s_[:]),
        ((2, 3, 4), "[{}][1]", np.s_[..., 1]),
        ((4, 6), "[3][{}]", np.s_[:, 3]),
    ],
)
def test_action_and_candidate_select_their_cells(shape, subscripts, selection):
    table, boards = build_table(shape)
    cells, rows = boards[selection].reshape(-1, 6), np.arange(len(ACTIONS))
    texts = [f"observation['board']{subscripts.format(i)}" for i in ("action", "candidate")]
    evaluator = ProgramEvaluator(table, [parse_program(text, table) for text in texts])
    expected = [np.nan, *cells[rows + 1, ACTIONS][:-1]], cells[rows, ACTIONS]
    np.testing.assert_array_equal(evaluator.evaluate_rows(rows), expected)
    expected = [cells[-1, ACTIONS[-1]]] * 6, cells[-1]
    np.testing.assert_array_equal(evaluator.evaluate_candidates(is_new_row=True), expected)


def test_array_of_another_size_is_not_indexed():
    with pytest.raises(InputError, match="candidate"):
        parse_program("observation['board'][candidate]", build_table((7,))[0])
