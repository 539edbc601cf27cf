"""Mutated tables and sequences give a result or an InputError, and written tables read back."""

import random
from contextlib import suppress

import pytest

from aixi.core.errors import InputError
from aixi.formats.sequences import FORMS, parse_content
from aixi.formats.table_sequences import extract_column_sequence, extract_single_sequence
from aixi.formats.tables import format_table, parse_table
from aixi.problems.classification.table_columns import read_feature, read_targets

TABLES = (
    'Title\n\nx,when,y\nkg,,\n1.5,2024-01-31,a\n"1,250",2024-02-01T09:00+09:00,b\n?,,a\nTotal,,\n',
    "sep=;\nn;v\n1;0,5\n2;1.200\n\n3;-2%\n",
    "v\n1\n2\n\n4\n",
    "a b c\n1 2 3\n4 5 6\n",
    "1,2,3,?",
)
SEQUENCES = (
    "# b\n0 1\n1 1,000\n2 4\n",
    "; c\n>s\nAC.GT ; n\n>t\n 1 GG\n",
    "[1, -2; 3, ...]",
    "a\nb\na\nb",
)
FRAGMENTS = (
    *"\n\r\t ,;|\"'#>.-+=?()%$\0\ufeff\u2028\x85²٣é",
    *("", "NA", "inf", "1e999", "9" * 5000, "Total", "sep=", "```", "0001-01-01T00:00+09:00", ",,"),
)


def mutate_text(text, rng):
    for _ in range(rng.randint(1, 5)):
        start, other = rng.randint(0, len(text)), rng.randint(0, len(text))
        inserted = rng.choice([rng.choice(FRAGMENTS), text[other : other + rng.randint(1, 12)]])
        text = text[:start] + inserted + text[start + rng.choice([0, 0, 1, 3, 10, 100]) :]
    return text


def check_table(text, header):
    """Return whether ``text`` is a table. Any exception but InputError propagates."""
    try:
        table = parse_table(text, header=header)
    except InputError:
        return False
    assert {len(row) for row in table.get_source_rows().values()} == {len(table.header)}
    with suppress(InputError):
        extract_single_sequence(table)
    for index in range(len(table.header)):
        with suppress(InputError):
            assert len(read_feature(table, index).values) == len(table.rows)
        for read_column in (read_targets, extract_column_sequence):
            with suppress(InputError):
                read_column(table, index)
    return True


def check_sequence(text, form):
    try:
        sequence = parse_content(text.encode(), "the input", form)
    except InputError:
        return False
    assert sequence.description.startswith(f"{len(sequence.symbols):,} ")
    return True


def test_mutated_tables_give_a_table_or_input_error():
    rng = random.Random(0)
    texts = [mutate_text(rng.choice(TABLES), rng) for _ in range(400)]
    assert sum(check_table(text, rng.choice([True, False, None])) for text in texts) > 200


@pytest.mark.parametrize("form", FORMS)
def test_mutated_sequences_give_a_sequence_or_input_error(form):
    rng = random.Random(0)
    assert sum(check_sequence(mutate_text(rng.choice(SEQUENCES), rng), form) for _ in range(200))


def test_formatted_tables_read_back_unchanged():
    rng = random.Random(0)
    symbols = ("a", "1", "total", "NA", "kg", "x y", *",;|\"'=-+@%é")
    for _ in range(500):
        rows = [["".join(rng.choices(symbols, k=rng.randint(1, 3))), str(i)] for i in range(10, 14)]
        assert parse_table(format_table(["name", "n"], rows)).rows == rows
