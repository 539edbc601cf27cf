import random

import pytest

from aixi import InputError, Interval, Ordered
from aixi.problems.minimization.settings import make_setting
from aixi.problems.minimization.space import Space
from aixi.problems.minimization.space_parser import parse_space

SPAN_TOKENS = (
    *("..", "..", "..", ".", ":", ":log", ",", "-", "+", "e", "_", " ", "=", "a", "%", "٣", "²"),
    *("0", "1", "7", "0.5", "1e-4", "1e308", "5e-324", "1e999999999", "9" * 20, "inf", "nan"),
)


def check_space_text(text):
    """Return whether ``text`` is accepted. If so, its ends and middle must survive a round trip."""
    try:
        space = Space(parse_space([f"x={text}"]))
    except InputError:
        return False
    for index in {0, space.size // 3, space.size - 1}:
        point = space.decode_position((index,))
        assert space.encode_point(point) == ((index,), point), text
    return True


def test_space_parser_gives_a_space_or_an_input_error():
    rng = random.Random(0)
    texts = ["".join(rng.choices(SPAN_TOKENS, k=rng.randint(1, 6))) for _ in range(3000)]
    assert 0 < sum(map(check_space_text, texts)) < len(texts)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("0.0..1.0", Interval(0, 1)),
        ("-1..1e3", Interval(-1, 1000)),
        ("1..1000:log", Interval(1, 1000, log=True)),
        ("-2..2", range(-2, 3)),
        ("../a,../b", ["../a", "../b"]),
    ],
)
def test_parse_space_reads_each_form(text, expected):
    assert parse_space([f"x={text}"]) == {"x": expected}


@pytest.mark.parametrize(
    "text",
    [
        "0...5",
        "1e-4:1e-1",
        "-1 to 1",
        "0,5..1,5",
        "1..5,8",
        "0..1:log",
        "1..5:",
        "1.0..nan",
        "(0.0,1.0)",
    ],
)
def test_parse_space_rejects_miswritten_spans(text):
    with pytest.raises(InputError, match="'x'"):
        parse_space([f"x={text}"])


@pytest.mark.parametrize(
    "interval",
    [
        Interval(0.1, 0.7),
        Interval(-1.7e308, 1.7e308),
        Interval(1e15, 1e15 + 1000),
        Interval(1e-310, 1e308, log=True),
        Interval(1e200, 1.0000001e200, log=True),
    ],
)
def test_interval_grid_round_trips_and_ascends(interval):
    setting = make_setting("x", interval)
    indices = sorted({0, 1, 2, setting.size // 3, setting.size - 2, setting.size - 1})
    values = list(map(setting.decode_index, indices))
    assert (values[0], values[-1], values) == (interval.low, interval.high, sorted(values))
    assert list(map(setting.encode_value, values)) == indices


@pytest.mark.parametrize("values", [(False, True), ("a", "b"), (1, 2, 4), Ordered([0.1, 0.5])])
def test_other_tuples_remain_lists_of_values(values):
    assert make_setting("x", values).values == list(values)
