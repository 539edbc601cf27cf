import json
from array import array
from collections import Counter, OrderedDict, defaultdict, deque
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, timezone
from enum import Enum
from fractions import Fraction
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from gymnasium import spaces
from scipy import sparse

from aixi.core.discounts import Horizon
from aixi.core.errors import InputError, InputTypeError
from aixi.core.explanation import Explanation
from aixi.core.model import Percept
from aixi.serialization.object_graph import Graph, decode_graph, encode_graph


@dataclass(frozen=True, slots=True)
class Own:
    item: object


class Holder:
    pass


class Colour(Enum):
    RED = 1


def round_trip(value, classes=()):
    nodes, arrays, versions = encode_graph(value)
    text = json.dumps(nodes, allow_nan=False)
    return decode_graph(
        Graph(json.loads(text), [array.copy() for array in arrays], versions), classes
    )


VALUES = [
    *(None, True, -0.0, 0.1, np.nan, -np.inf, 2**53, -(2**200), "\udc80é", b"\0a", bytearray(b"a")),
    *([], (), [[1], (2,)], {(1, "a"): {2}}, frozenset([Horizon(2)]), range(1, 9, 2)),
    *(Fraction(1, 3), deque([1], 4), Counter("aab"), OrderedDict(b=1), defaultdict(list, a=[1])),
    *(array("d", [0.5]), array("H"), np.float32(0.1), np.uint64(2**63), np.True_, Percept(1, 0.5)),
    *(np.array(3), np.zeros((0, 2)), np.array(["ab"]), np.zeros(2, "i1,f8"), np.array([None, 1])),
    *(spaces.Discrete(3, start=-1), spaces.MultiBinary(3), spaces.MultiDiscrete([2], start=[1])),
    spaces.Dict(
        [("b", spaces.Box(0, 5, (2,), np.int8)), ("a", spaces.Tuple([spaces.Discrete(2)]))]
    ),
    *(frozendict(b=1, a=(2,)), date(2020, 2, 29), timedelta(-1, 2, 3), time(1, 2, fold=1)),
    *(datetime(2020, 1, 2, 3, 4, 5, 6, UTC), timezone(timedelta(hours=2), "named")),
    datetime(2021, 10, 31, 2, 30, tzinfo=ZoneInfo("Europe/Berlin"), fold=1),
    *(spaces.Box(-np.inf, np.inf, (2, 3)), spaces.Text(5, min_length=2, charset="bca")),
    *(sparse.csr_array(np.eye(2)), sparse.coo_array(np.eye(2)), sparse.csc_matrix(np.eye(2))),
]


@pytest.mark.parametrize("value", VALUES, ids=lambda value: type(value).__name__)
def test_round_trip_preserves_type_and_value(value):
    actual = round_trip(value)
    assert (type(actual), repr(actual), str(actual)) == (type(value), repr(value), str(value))


def test_round_trip_preserves_generator_stream_and_spawning():
    rng = np.random.default_rng(5)
    rng.integers(9, dtype=np.int32), rng.spawn(1)
    actual = round_trip(rng)
    assert actual.integers(2**30, dtype=np.int32) == rng.integers(2**30, dtype=np.int32)
    assert actual.spawn(1)[0].random() == rng.spawn(1)[0].random()


def test_round_trip_preserves_array_layout_and_shared_memory():
    large, columns = np.arange(20_000.0), np.asfortranarray(np.arange(6).reshape(2, 3))
    originals = [large, large[::-3], columns, columns[1], large.view(np.int32), large * 2]
    originals.append(np.broadcast_to(large[:2], (3, 2)))
    copies = round_trip(originals)
    large[-1] = copies[0][-1] = columns[1, 2] = copies[2][1, 2] = -7
    for actual, original in zip(copies, originals, strict=True):
        assert np.array_equal(actual, original)
        assert (actual.strides, actual.flags.writeable) == (
            original.strides,
            original.flags.writeable,
        )


def test_round_trip_preserves_shared_references_cycles_and_depth():
    shared = []
    ring = (shared, {Horizon(1): shared})
    shared.append((ring,))
    actual = round_trip(ring)
    assert actual[0] is actual[1][Horizon(1)]
    assert actual[0][0][0] is actual
    chain = None
    for number in range(5000):
        chain = (number, chain)
    assert round_trip(chain)[1][0] == 4998
    assert round_trip(Explanation.of("why", action_values={"a": 1})).action_values == {"a": 1}


def test_user_classes_load_only_when_listed():
    assert round_trip(Own(Colour.RED), [Own, Colour]) == Own(Colour.RED)
    with pytest.raises(InputError, match=r"classes=\[Own\]"):
        round_trip(Own(1))


@pytest.mark.parametrize(
    "name",
    ["os:system", "aixi.formats.atomic:Path", "aixi.formats.atomic:open_atomic", "aixi.__main__:x"],
)
@pytest.mark.parametrize("versions", [None, {}])
def test_decode_rejects_undeclared_names(name, versions):
    with pytest.raises(InputError, match="it holds a"):
        decode_graph(Graph([[name], ["list", [0]]], [], versions))


@pytest.mark.parametrize("value", [lambda: 0, iter([]), int, defaultdict(lambda: 0), np])
def test_encode_names_the_attribute_that_is_not_plain_data(value):
    holder = Holder()
    holder.item = [value]
    with pytest.raises(InputTypeError, match=r"in Holder\.item cannot be saved"):
        encode_graph(Own(holder))
