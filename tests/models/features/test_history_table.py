import numpy as np
import pytest
from gymnasium import spaces

from aixi.core.model import Percept
from aixi.core.spaces import Fields
from aixi.models.features.history_table import FIRST_FIELD, REWARD, HistoryTable


def fill_table(readings, rewards=None):
    """Append ``readings``, shape [row_count, field_count], quantising whenever that is due."""
    observations = Fields(spaces.Box(-np.inf, np.inf, readings.shape[1:]))
    table = HistoryTable(observations, Fields(spaces.Box(-1, 1, (1,)), "action"))
    table.start_episode(observations.index(readings[0]))
    action, legal = table.actions.index([0.3]), np.ones(table.actions.count, bool)
    for row in range(1, len(readings)):
        percept = Percept(
            observations.index(readings[row]), 0.0 if rewards is None else rewards[row]
        )
        expected_symbols = table.encode_cycle(action, percept)
        table.append_cycle(action, percept, legal)
        assert table.get_last_symbols() == expected_symbols
        np.testing.assert_equal(table.numbers[row], table.pending_numbers)
        if table.needs_quantization:
            table.quantize_columns()
    return table


def test_numbers_are_exact_and_the_action_symbol_is_the_nearest_candidate():
    table = fill_table(np.array([[1.5], [np.nan]]))
    np.testing.assert_equal(table.numbers[:2], [[np.nan, np.nan, 1.5, np.nan], [0, 0, np.nan, 0.3]])
    assert table.actions.value(table.action_indices[1]) == pytest.approx(1 / 3)


def test_real_field_is_quantised_only_if_its_values_do_not_repeat():
    rng = np.random.default_rng(0)
    readings = np.stack([np.arange(400) % 3, np.arange(400) % 30, rng.normal(size=400)], 1)
    readings[::10, 2] = np.nan
    table = fill_table(readings)
    assert [table.get_edges(FIRST_FIELD + field) is None for field in range(3)] == [
        True,
        True,
        False,
    ]
    assert table.symbols[:400, 3].tolist() == (np.arange(400) % 30 + 1).tolist()
    edges, symbols = table.get_edges(4), table.symbols[:400, 4]
    expected = np.where(
        np.isnan(readings[:, 2]), len(edges) + 1, np.searchsorted(edges, readings[:, 2])
    )
    assert symbols.tolist() == (expected + 1).tolist()
    assert table.format_symbol(4, symbols[0]) == "missing"
    assert table.get_alphabet_size(4) == symbols.max()


@pytest.mark.parametrize(("scale", "offset"), [(1e-9, 0), (3, 1e6), (1e250, -1e251)])
def test_symbols_and_densities_do_not_depend_on_units(scale, offset):
    rng = np.random.default_rng(1)
    readings = np.stack([rng.exponential(size=150), np.arange(150.0)], 1)
    expected, actual = fill_table(readings), fill_table(scale * readings + offset)
    assert (actual.symbols == expected.symbols).all()
    expected_nats, actual_nats = (
        t.compute_residual_nats(t.numbers[:150]) for t in (expected, actual)
    )
    assert actual_nats[:, FIRST_FIELD:] - np.log(scale) == pytest.approx(
        expected_nats[:, FIRST_FIELD:], abs=1e-4
    )


def test_residual_density_integrates_to_one_in_each_interval():
    rng = np.random.default_rng(2)
    rewards = np.where(rng.random(200) < 0.3, -20.0, rng.normal(size=200))
    table = fill_table(rng.normal(size=(200, 1)), rewards)
    grid = np.sinh(np.linspace(-9, 9, 200_001))
    densities = np.exp(-table.compute_residual_nats(np.stack([grid] * 3, 1)))
    for column in (REWARD, FIRST_FIELD):
        intervals = np.searchsorted(table.get_edges(column), grid)
        masses = np.bincount(intervals, densities[:, column] * np.gradient(grid))
        assert masses == pytest.approx(1, abs=2e-3)
    assert table.compute_residual_nats(np.array([np.nan, 1, np.nan])).tolist() == [0, 0, 0]


def test_outlier_does_not_merge_the_other_readings():
    readings = np.random.default_rng(3).normal(size=(300, 1))
    readings[5] = -1e30
    assert len(np.unique(fill_table(readings).symbols[6:300, FIRST_FIELD])) >= 2
