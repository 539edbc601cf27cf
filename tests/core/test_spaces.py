import numpy as np
import pytest
from gymnasium import spaces

from aixi.core.action_masks import FlatMask
from aixi.core.errors import InputError, InputTypeError, LimitError
from aixi.core.spaces import Fields

SPACES = [
    spaces.Discrete(4, start=-2),
    spaces.MultiDiscrete([[2, 3], [1, 2]], start=[[1, -1], [5, 0]]),
    spaces.MultiBinary([2, 2]),
    spaces.Box(-1, 1, (2,), np.int8),
    spaces.Tuple([spaces.Discrete(2), spaces.Dict(b=spaces.MultiBinary(2), a=spaces.Discrete(3))]),
]


@pytest.mark.parametrize("space", SPACES, ids=str)
def test_index_and_value_are_inverse_bijections(space):
    fields = Fields(space)
    members = [fields.value(index) for index in range(fields.count)]
    assert all(space.contains(member) for member in members)
    assert [fields.index(member) for member in members] == list(range(fields.count))
    space.seed(0)
    assert {fields.index(space.sample()) for _ in range(300)} == set(range(fields.count))
    assert len(set(fields.names)) == len(fields.sizes)


@pytest.mark.parametrize("value", [np.int8(1), np.array(1), 1.0, True, np.float32(1)])
def test_index_accepts_numpy_scalars(value):
    assert Fields(spaces.Discrete(2)).index(value) == 1


@pytest.mark.parametrize("value", [2, -3, 0.5, np.nan, np.inf, [0, 1], "0", None, 10**30])
def test_index_raises_on_value_outside_space(value):
    with pytest.raises((InputError, InputTypeError), match="outside its space"):
        Fields(SPACES[0]).index(value)


def test_index_exceeds_64_bits_without_overflow():
    assert Fields(spaces.MultiBinary(100)).index(np.ones(100)) == 2**100 - 1


@pytest.mark.parametrize(
    ("space", "mask"),
    [
        (spaces.Discrete(3, start=5), np.int8([1, 0, 1])),
        (spaces.MultiDiscrete([2, 3]), (np.int8([0, 1]), np.int8([1, 1, 0]))),
        (spaces.MultiBinary(3), np.int8([0, 2, 1])),
        (
            spaces.Dict(a=spaces.Discrete(2), b=spaces.Discrete(2)),
            {"a": None, "b": np.int8([0, 1])},
        ),
    ],
)
def test_legal_matches_gymnasium_masked_sampling(space, mask):
    fields = Fields(space, "action")
    space.seed(0)
    sampled = {fields.index(space.sample(mask)) for _ in range(100)}
    assert set(np.flatnonzero(fields.legal(mask))) == sampled


@pytest.mark.parametrize("mask", [[0, 0, 0], [1, 1], [1, 2, 0], 1, "101", []])
def test_legal_raises_on_invalid_mask(mask):
    with pytest.raises(InputError, match="mask"):
        Fields(spaces.Discrete(3), "action").legal(mask)


def test_fields_raises_on_unsupported_space():
    with pytest.raises(InputError, match="--bins"):
        Fields(spaces.Box(0, 1, (2,)), finite=True)
    with pytest.raises(InputError, match="fixed number of integers"):
        Fields(spaces.Text(5), finite=True)
    with pytest.raises(InputTypeError):
        Fields(3)
    with pytest.raises(LimitError):
        Fields(spaces.Box(0, 255, (210, 160, 3), np.uint8))
    with pytest.raises(LimitError):
        Fields(spaces.MultiBinary(21), "action")


MIXED = spaces.Dict(
    door=spaces.Discrete(3, start=1),
    mission=spaces.Text(20),
    sensors=spaces.Tuple([spaces.Box(-np.inf, np.inf, (2, 2)), spaces.Box(0, 1, (), np.float64)]),
)


def make_mixed(door=2, mission="exit", grid=((0.5, np.nan), (-1e30, 3)), level=7.1):
    return {"door": door, "mission": mission, "sensors": (np.array(grid), level)}


@pytest.mark.parametrize("mission", ["", "\0a\0", "go to the 鍵 \udc80"])
def test_index_keeps_text_missing_and_out_of_bounds_readings(mission):
    fields = Fields(MIXED)
    index = fields.index(make_mixed(mission=mission))
    np.testing.assert_equal(fields.value(index), make_mixed(mission=mission))
    np.testing.assert_equal(fields.to_numbers(index), [2, np.nan, 0.5, np.nan, -1e30, 3, 7.1])
    assert fields.from_values(fields.to_values(index)) == index
    assert fields.pack_fields(fields.unpack_index(index)) == index
    assert index.bit_length() < 600


def test_index_is_the_same_for_equal_readings():
    fields = Fields(spaces.Box(-1, 1, (2,)))
    assert fields.index([-0.0, -np.nan]) == fields.index(np.float32([0, np.nan]))


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        (make_mixed(grid=[[0, 0], [np.inf, 0]]), r"observation\['sensors'\]\[0\]\[1\]\[0\] is inf"),
        (make_mixed(grid=[0, 0]), r"observation\['sensors'\]\[0\] has shape \(2,\), not \(2, 2\)"),
        (make_mixed(level="high"), r"observation\['sensors'\]\[1\] must be numeric"),
        (make_mixed(door=0), r"observation\['door'\] is 0, not an integer from 1 to 3"),
        (make_mixed(mission=3), r"observation\['mission'\] must be a string"),
        (make_mixed(mission="a" * 5000), "the limit is 4,096"),
        ({"door": 1}, r"has the keys \['door'\]"),
    ],
)
def test_index_error_names_the_field(value, cause):
    with pytest.raises((InputError, InputTypeError), match=cause):
        Fields(MIXED).index(value)


def test_vectorised_conversion_equals_the_mixed_radix_definition():
    rng = np.random.default_rng(0)
    sizes, lows = rng.integers(1, 300, 100), rng.integers(-9, 9, 100)
    fields = Fields(space := spaces.MultiDiscrete(sizes, start=lows, seed=0))
    for value in (space.sample(), lows + sizes - 1):
        expected = 0
        for code, size in zip((value - lows).tolist(), sizes.tolist(), strict=True):
            expected = expected * size + code
        assert fields.index(value) == fields.index(value.astype(float)) == expected
        assert fields.value(expected).tolist() == fields.to_numbers(expected).tolist() == [*value]
    for invalid in (lows - 1, lows + 0.5):
        with pytest.raises(InputError, match=r"observation\[0\] is"):
            fields.index(invalid)


@pytest.mark.parametrize("space", [*SPACES, MIXED["sensors"]], ids=str)
def test_space_is_rebuilt_from_the_fields(space):
    assert Fields(space).space == space


@pytest.mark.parametrize(
    ("space", "count"),
    [
        (spaces.Box(-2, 0.3, (1,)), 25),
        (spaces.Box(np.array([0, 1e9]), np.array([1e-9, 1e9 + 1]), dtype=float), 121),
        (spaces.Box(-1, 1, (17,)), 243),
        (spaces.Box(-np.inf, np.inf, (1,)), 25),
        (spaces.Box(0, np.inf, (1,), np.int64), 25),
        (spaces.Discrete(10**9, start=-5), 25),
        (spaces.Dict(dose=spaces.Box(0, 1, ()), drug=spaces.Discrete(40)), 1000),
        (spaces.Tuple([spaces.Box(0, 1, (8,)), spaces.MultiBinary(1)]), 2 * 239),
    ],
    ids=str,
)
def test_action_grid_has_distinct_members_and_keeps_other_actions(space, count):
    fields = Fields(space, "action")
    assert fields.is_grid and fields.count == pytest.approx(count, rel=0.03)
    candidates = range(fields.count)
    assert len({*map(fields.label, candidates)}) == fields.count
    for index in candidates[::7]:
        assert space.contains(fields.value(index)) and fields.index(fields.value(index)) == index
        assert fields.to_numbers(index).tolist() == fields.candidate_numbers[index].tolist()
    space.seed(0)
    index = fields.index(action := space.sample())
    np.testing.assert_equal(fields.value(index), action)
    assert index < fields.index_limit


def test_action_grid_spans_the_bounds_and_finds_the_nearest_candidate():
    fields = Fields(spaces.Box(-3, 3, (1,)), "action")
    assert fields.candidate_numbers[::12, 0].tolist() == [-3, 0, 3]
    nearest = [fields.value(fields.index([x]) % 25)[0] for x in (0.12, 0.13, 9.0)]
    assert nearest == [0, 0.25, 3]
    assert fields.value(fields.from_numbers([9.0])).tolist() == [3]
    with pytest.raises(InputError, match=r"action\[0\] is NaN"):
        fields.index([np.nan])


def list_allowed(space, mask):
    fields = Fields(space, "action")
    return [fields.to_values(index) for index in np.flatnonzero(fields.legal(mask))]


@pytest.mark.parametrize(
    ("space", "mask", "expected"),
    [
        (spaces.MultiDiscrete([2, 3]), [1, 0, 0, 1, 1], [[0, 1], [0, 2]]),
        (spaces.MultiDiscrete([2, 2]), (np.int8([0, 0]), np.int8([0, 1])), [[0, 1]]),
        (spaces.MultiDiscrete([2, 2]), FlatMask([1, 0, 0, 1]), [[0, 0], [1, 1]]),
        (spaces.MultiBinary(3), [1, 0, 0, 1, 1, 0], [[0, 1, 0]]),
        (spaces.Tuple([spaces.Discrete(2), spaces.Box(5, 5, ())]), ([0, 1], None), [[1, 5]]),
    ],
)
def test_legal_reads_each_form_of_mask(space, mask, expected):
    assert list_allowed(space, mask) == expected


def test_legal_raises_on_ambiguous_length():
    with pytest.raises(InputError, match="ambiguous"):
        list_allowed(spaces.MultiDiscrete([2, 2]), np.int8([1, 0, 0, 1]))
