import re

import pytest

from aixi.core.errors import InputError, InputTypeError, LimitError
from aixi.models.feature_language.columns import get_column_names
from aixi.models.feature_language.formatting import format_program
from aixi.models.feature_language.parser import parse_program


@pytest.mark.parametrize(
    "text",
    [
        "count(where=observation[0] == now(observation[1]))",
        "mean(reward, where=action == candidate and observation[0] != 1, since=reward > 0.5)",
        "any(where=adjacent(action, candidate))",
        "(candidate[0] - last(observation[1], index=count() - 1)) % 3 == 0",
        "observation[0] % 2 - (reward + -1)",
        "max(previous(observation[1] < 0), window=4)",
    ],
)
def test_text_is_printed_as_it_was_written(empty_table, text):
    assert format_program(parse_program(text, empty_table), get_column_names(empty_table)) == text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", "invalid syntax"),
        ("count(", "never closed"),
        ("observation[7]", "observation[7]"),
        ("cuont()", "count"),
        ("__import__('os').getcwd()", "not a field"),
        ("count(reward)", "keyword arguments only"),
        ("sum()", "one positional argument"),
        ("any(window=3)", "takes where, since"),
        ("count(where=reward)", "a condition is expected"),
        ("last(reward, index=0)", "from 1 to 1,024"),
        ("reward % 0.5", "a modulus must be an integer"),
        ("reward > 1e999", "not a field"),
        ("now(reward)", "only in where="),
        ("count(where=action[0] == candidate[0])", "reads the candidate at past cycles"),
        ("previous(candidate[0])", "reads the candidate at past cycles"),
        ("mode(reward, where=action == candidate)", "combines now() or a relation"),
    ],
)
def test_invalid_text_raises_with_the_cause(empty_table, text, expected):
    with pytest.raises(InputError, match=re.escape(expected)):
        parse_program(text, empty_table)


def test_wrong_type_and_excess_length_are_refused(empty_table):
    with pytest.raises(InputTypeError, match="text of a program"):
        parse_program(len, empty_table)
    with pytest.raises(LimitError, match="the limit is 500"):
        parse_program("reward + " * 100 + "1", empty_table)


def test_nested_inclusive_comparisons_are_refused_before_they_expand(empty_table):
    with pytest.raises(InputError, match="operators; the limit"):
        parse_program("(" * 40 + "reward" + " >= 1)" * 40, empty_table)
