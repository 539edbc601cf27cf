import pytest

from aixi.core.errors import InputError, LimitError
from aixi.formats.grid_maps import parse_map, read_map


@pytest.mark.parametrize(
    "text",
    [
        "S.#\n.TD",
        "S.#/.TD",
        "\ufeffs.#\r\n.td\r\n",
        "My first maze.\n\n    S.#  \n\n    .TD\n",
        "# A test map\nS.#\n.TD",
        "\tS.#\n\t.TD",
        "S . #\n. T D",
        "S,,#\n,T,D\n,,\n",
        "S;.;#;\n.;T;D;",
        "S\t\t#\n\tT\tD",
        "```text\n@_X\n_TD\n```",
        "S #\n TD",
        "S.\n.TD",
    ],
)
def test_read_map_accepts_formatting_variants(text, tmp_path):
    (tmp_path / "map.txt").write_bytes(text.encode())
    assert read_map(tmp_path / "map.txt") == ["S.#", ".TD"]


def test_parse_map_pads_trimmed_rows_with_floor():
    assert parse_map("S\n#  D") == ["S...", "#..D"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [("", "empty"), ("S.q\n..D", "line 1 of the map has 'q'"), ("S..\n\n.?D", "line 3")],
)
def test_parse_map_raises_on_invalid_text(text, cause):
    with pytest.raises(InputError, match=cause):
        parse_map(text)


def test_map_readers_raise_on_oversized_or_binary_input(tmp_path):
    with pytest.raises(LimitError, match="10,201 cells"):
        parse_map(("." * 101 + "\n") * 101)
    (tmp_path / "map").write_bytes(b"\xff\xfe\x00")
    with pytest.raises(InputError, match="UTF-8"):
        read_map(tmp_path / "map")
