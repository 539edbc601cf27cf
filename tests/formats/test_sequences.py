import io

import pytest

from aixi.core.errors import InputError
from aixi.formats.sequences import read_comparable_sequences, read_file, read_sequence


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1 -2 3", [1, -2, 3]),
        ("1,-2,3,...", [1, -2, 3]),
        ("[1, −2, +3, ?]", [1, -2, 3]),
        ("1; -2; 3…", [1, -2, 3]),
        ("1.0 -2.0 3.0", [1, -2, 3]),
        ("100,200,300", [100, 200, 300]),
        ("500, 1,000, 1,500", [500, 1000, 1500]),
        ("1 2", [1, 2]),
        ("7", [7]),
        ("0110", [0, 1, 1, 0]),
        ("1 " + "9" * 5000, [1, 10**5000 - 1]),
        ("abab?", "abab"),
        ("mon, tue, mon, ...", ["mon", "tue", "mon"]),
        ("1.5 2.5", ["1.5", "2.5"]),
        ("Hello, big world!", "Hello, big world!"),
    ],
    ids=range(15),
)
def test_read_sequence_detects_the_format_of_arguments(text, expected):
    assert read_sequence(text.split()).symbols == expected


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("name", "text", "expected", "expected_description"),
    [
        ("a.txt", "1\n\n-2\n3\n...\n", [1, -2, 3], "3 integers"),
        ("a.txt", "My terms\n1\n2\n4\n", [1, 2, 4], "heading"),
        ("b1.txt", "# A000290\n0 0\n1 1\n2\t4\n3 9 # last\n", [0, 1, 4, 9], "b-file"),
        ("a.fa", ">x y\nacgT\nNN\n\n>z\nGG\n", "ACGTNNGG", "2 records"),
        ("a.txt", "1 5\n2 7\n", [5, 7], "b-file"),
        ("a.txt", "2 4\n1 1\n", [1, 4], "from index 1"),
        ("b000001.txt", "1 5\n", [5], "b-file"),
        ("a.txt", "1 1,000\n2 2,000\n", [1000, 2000], "b-file"),
        ("a.txt", "1,000\n2,000\n3,000\n", [1000, 2000, 3000], "3 integers"),
        ("a.txt", "1.5\n2.5\n3.5\n", ["1.5", "2.5", "3.5"], "3 lines"),
        ("a.seq", ">s\nACGT..AC-GT\n", "ACGT..AC-GT", "(FASTA)"),
        ("a.seq", ">s\nACGT ; note\nACG TAC\n", "ACGTACGTAC", "(FASTA)"),
        ("a.seq", "; a > b\n>s\n 1 ACGT\n 5 ACGT\n", "ACGTACGT", "(FASTA)"),
        ("a.csv", "v\n1\n\n2\n\n4\n", [1, 2, 4], "3 integers"),
        ("a.csv", "v\n3.1\n3.10\n3.1\n3.10\n", ["3.1", "3.10"] * 2, "4 cells"),
        ("a.csv", "v\n1\n2\n3\n4A\n", ["1", "2", "3", "4A"], "4 cells"),
        ("a.csv", "n,a(n)\n1,5\n2,7\n3,11\n", [5, 7, 11], "column 'a(n)'"),
        ("a.csv", "Report\n\nvalue\n5\n7\n11\n", [5, 7, 11], "3 integers"),
        ("a.csv", "5,7,11\n", [5, 7, 11], "one row"),
        ("a.txt", ("01" * 20 + "\n") * 2 + "01\n", [0, 1] * 41, "82 digits"),
        ("a.log", "in\nout\nin\nout\n", ["in", "out", "in", "out"], "4 lines"),
        ("a.txt", "abab\n", "abab", "4 characters"),
    ],
)
def test_read_file_detects_the_format(
    tmp_path, newline, name, text, expected, expected_description
):
    (tmp_path / name).write_bytes(text.replace("\n", newline).encode("utf-8-sig"))
    sequence = read_file(tmp_path / name)
    assert sequence.symbols == expected
    assert expected_description in sequence.description


@pytest.mark.parametrize(
    "content", [b"", b"\xff\x00\x01", b"Some prose.\nMore of it.\n", b"> quoted\nand a reply\n"]
)
def test_read_file_falls_back_to_bytes(tmp_path, content):
    (tmp_path / "file").write_bytes(content)
    assert read_file(tmp_path / "file").symbols == content


def test_column_and_form_override_detection(tmp_path):
    path = tmp_path / "days.csv"
    path.write_text("Day;Sales;Sky\nmon;1 200;sun\ntue;-20;rain\nwed;?;sun\n")
    assert read_file(path, column="sales").symbols == [1200, -20]
    assert read_file(path, column="3").symbols == ["sun", "rain", "sun"]
    assert "--column" in read_file(path).description
    assert read_sequence(["1", "2"], "text").symbols == "1 2"
    assert read_sequence(["0110"], "numbers").symbols == [110]


def test_points_that_group_thousands_are_not_read_as_decimals(tmp_path):
    path = tmp_path / "days.csv"
    path.write_text("sales;rate\n1.000;0,5\n2.000;1\n")
    assert read_file(path, column="sales").symbols == [1000, 2000]
    path.write_text("sales;rate\n1.000;5\n2.000;1\n")
    with pytest.raises(InputError, match="could be 1 or 1000"):
        read_file(path, column="sales")


def test_read_sequence_without_arguments_reads_standard_input(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"2\n3\n5\n")))
    assert read_sequence([]).description == "3 integers from standard input"


def test_files_of_different_kinds_are_compared_as_bytes(tmp_path):
    (tmp_path / "a").write_text("1 2 3")
    (tmp_path / "b").write_text("1 2 3\nand\nmore")
    sequences = read_comparable_sequences([[str(tmp_path / "a")], [str(tmp_path / "b")]])
    assert [sequence.unit for sequence in sequences] == ["byte", "byte"]


@pytest.mark.parametrize(
    ("arguments", "form", "cause"),
    [
        (["missing.txt"], "auto", "no such file"),
        (["1", "--jsno"], "auto", "no such option"),
        (["1,234", "5,678"], "auto", "one term or several"),
        (["1 5\n2 6\n4 7"], "auto", "not an index"),
        (["1 5\n2\n3 7\n4 8"], "auto", "'2' is not an index and a term"),
        (["1 2 NA 4"], "auto", "term 3 is missing"),
        (["1,2,,4"], "auto", "a term is missing"),
        ([">s\nAC%T"], "fasta", "line 2: '%'"),
        (["1", "x"], "numbers", "'x' is not an integer"),
        (["ACGT"], "fasta", "not FASTA"),
        (["1"], "bites", "did you mean 'bytes'"),
    ],
)
def test_read_sequence_errors_name_the_cause(arguments, form, cause):
    with pytest.raises(InputError, match=cause):
        read_sequence(arguments, form)


@pytest.mark.parametrize(
    "text", ["v\n1\n2\n\n4\n5\n", 'v\n1\n2\n""\n4\n5\n', "v,w\n1,1\n2,1\n,\n4,1\n"]
)
def test_read_file_raises_on_an_empty_row_between_terms(tmp_path, text):
    (tmp_path / "t.csv").write_text(text)
    with pytest.raises(InputError, match="line 4: '' in column 'v'"):
        read_file(tmp_path / "t.csv", column="v")


def test_read_file_decodes_with_the_given_encoding(tmp_path):
    (tmp_path / "a.txt").write_text("1 2 4", encoding="utf-16")
    assert read_file(tmp_path / "a.txt", encoding="utf-16").symbols == [1, 2, 4]
    assert "--encoding" in read_file(tmp_path / "a.txt").description
