"""Array decodings find the objects, lose nothing, and code scenes by one rule for all cells."""

import numpy as np
import pytest
from gymnasium import spaces

from aixi.core.spaces import Fields
from aixi.models.arrays.decoding import (
    ABSENT,
    ArrayDecoding,
    Marker,
    find_markers,
    list_planes,
)
from aixi.models.arrays.scene_code import compute_scene_nats


def make_fields(shape):
    return Fields(spaces.Box(0, 9, shape, np.uint8))


def fit_decoding(observations):
    fields, numbers = make_fields(observations.shape[1:]), flatten_observations(observations)
    return ArrayDecoding(fields, find_markers(list_planes(fields), numbers))


def flatten_observations(observations):
    return observations.reshape(len(observations), -1).astype(float)


def draw_grids(count, rng):
    """Return 5×6 grids with a fixed wall of 1s, a moving 1 and a moving 2, and those two cells."""
    grids = np.zeros((count, 5, 6), int)
    grids[:, 0] = 1
    cells = 6 + rng.permuted(np.tile(np.arange(24), (count, 1)), axis=1)[:, :2]
    np.put_along_axis(grids.reshape(count, -1), cells, [[1, 2]], axis=1)
    return grids, cells


@pytest.mark.parametrize(
    ("shape", "expected"),
    [
        ((16,), []),
        ((1, 20), [("observation", (20,))]),
        ((4, 5, 2), [("observation[:, :, 0]", (4, 5)), ("observation[:, :, 1]", (4, 5))]),
        ((2, 4, 5), [("observation[0, :, :]", (4, 5)), ("observation[1, :, :]", (4, 5))]),
    ],
)
def test_list_planes_splits_large_arrays_on_the_shortest_axis(shape, expected):
    assert [(p.name, p.fields.shape) for p in list_planes(make_fields(shape))] == expected


def test_decoding_separates_moving_values_from_a_wall_of_the_same_value():
    grids, cells = draw_grids(40, np.random.default_rng(0))
    positions, scenes = fit_decoding(grids).decode_arrays(flatten_observations(grids))
    np.testing.assert_array_equal(positions, np.stack(np.divmod(cells.T, 6), axis=1))
    np.testing.assert_array_equal(scenes, np.tile(np.arange(30) < 6, (40, 1)))


def test_decoding_reads_concatenated_one_hot_vectors_in_order():
    values = np.random.default_rng(0).integers(8, size=(50, 3))
    vectors = np.eye(8)[values].reshape(50, 24)
    positions, _ = fit_decoding(vectors).decode_arrays(vectors)
    np.testing.assert_array_equal(np.vstack(positions).T, values + np.array([0, 8, 16]))


def test_decoding_is_invertible_on_observations_unlike_its_sample():
    rng = np.random.default_rng(1)
    decoding = fit_decoding(draw_grids(40, rng)[0])
    expected = rng.choice(4, (200, 30), p=[0.85, 0.05, 0.05, 0.05]).astype(float)
    positions, actual = decoding.decode_arrays(expected)
    assert all((position == ABSENT).any() for position in positions)
    for marker, (rows, columns) in zip(decoding.markers, positions, strict=True):
        is_present = rows != ABSENT
        actual[is_present, (6 * rows + columns)[is_present]] = marker.value
    np.testing.assert_array_equal(actual, expected)


def test_find_markers_finds_none_in_noise():
    assert not fit_decoding(np.random.default_rng(0).integers(2, size=(50, 40))).markers


def test_attributes_of_objects_are_invariant_under_translation():
    markers = Marker(0, 1.0, 0.0, 1, ()), Marker(0, 2.0, 0.0, 1, ())
    grid = np.zeros((7, 7))
    grid[1, 1], grid[3, 2], grid[1, 2] = 1, 2, 3
    grids = np.stack([grid, np.roll(grid, (2, 3), (0, 1))])
    decoding = ArrayDecoding(make_fields(grid.shape), markers)
    attributes = decoding.compute_attributes(flatten_observations(grids))[: -grid.size]
    np.testing.assert_array_equal(attributes[:, 0], attributes[:, 1])
    assert attributes[:8, 0].tolist() == [2, 1, 1, 1, 0, 3, 0, 0]


def test_scene_code_is_near_the_entropy_for_noise_and_short_for_a_local_rule():
    fields, rng = make_fields((8, 8)), np.random.default_rng(0)
    previous, noise = rng.integers(2, size=(2, 30, 64)).astype(float)
    entropy = noise.size * np.log(2)
    assert (
        entropy < compute_scene_nats(fields, list_planes(fields), noise, previous) < 1.05 * entropy
    )
    assert compute_scene_nats(fields, list_planes(fields), 1 - previous, previous) < 0.05 * entropy
