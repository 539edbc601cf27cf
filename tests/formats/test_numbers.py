import itertools

import pytest

from aixi.core.errors import InputError, LimitError
from aixi.formats.numbers import (
    MAX_DIGITS,
    parse_exact_number,
    parse_float,
    parse_integer,
    parse_localized_number,
    parse_plain_floats,
)


def test_parse_integer_accepts_signs_zero_fractions_and_long_input():
    actual = list(map(parse_integer, ["007", "+3", "-2.0", "9" * 5000]))
    assert actual == [7, 3, -2, 10**5000 - 1]


@pytest.mark.parametrize("text", ["", "1.5", "1e3", "1_000", "²", "٣"])
def test_parse_integer_raises_on_other_text(text):
    with pytest.raises(InputError, match="is not an integer"):
        parse_integer(text)


def test_parse_integer_raises_past_the_digit_limit():
    with pytest.raises(LimitError, match="100,001 digits"):
        parse_integer("1" * (MAX_DIGITS + 1))


def test_parse_float_returns_none_for_other_text():
    assert list(map(parse_float, ["-1e-3", "1,5", ""])) == [-0.001, None, None]


@pytest.mark.parametrize(
    ("text", "expected"),
    [("2", 2), ("2.0", 2.0), ("1e-07", 1e-07), ("-0", None), ("+2", None), ("nan", None)],
)
def test_parse_exact_number_accepts_only_text_that_round_trips(text, expected):
    assert repr(parse_exact_number(text)) == repr(expected)


def test_parse_localized_number_returns_a_value_for_each_possible_mark():
    assert parse_localized_number("1,234 kg") == ({".": 1234, ",": 1.234}, "kg")


def test_parse_plain_floats_agrees_with_parse_localized_number():
    texts = map("".join, itertools.product("-.e01", repeat=5))
    accepted = {text: values for text in texts if (values := parse_plain_floats([text]))}
    assert accepted
    for text, actual in accepted.items():
        assert set(actual) == set(parse_localized_number(text).values_by_mark.values())
