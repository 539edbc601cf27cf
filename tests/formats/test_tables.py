import math
from datetime import datetime

import pytest

from aixi.core.errors import InputError, LimitError
from aixi.formats import tables
from aixi.formats.tables import parse_table, read_table, write_table

CLEAN = "name,price,ok\nAnn,1234.5,yes\nBo,-0.25,no\nCy,?,yes\n"
VARIANTS = {
    "crlf and bom": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", "   "),
    "padded": CLEAN.replace(",", " , "),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ",").replace("1234", "1.234"),
    "title": "Prices, 2024\n\n" + CLEAN,
    "padded title": "Prices,,\n,,\n" + CLEAN + ",,\n",
    "notes": "Exported:,today\nBy:,Ann\n\n" + CLEAN,
    "empty columns": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "empty rows": CLEAN.replace("\n", "\n \n"),
    "excel's line": "sep=|\n" + CLEAN.replace(",", "|"),
    "fence": f"```csv\n{CLEAN}```\n",
    "total": CLEAN + "Total,1234.25,\n",
    "accounts": CLEAN.replace("1234.5", '"$1,234.50"').replace("-0.25", "($0.25)"),
}


@pytest.mark.parametrize("text", VARIANTS.values(), ids=VARIANTS)
@pytest.mark.parametrize("header", [True, None])
def test_read_table_accepts_formatting_variants(tmp_path, text, header):
    (tmp_path / "t.csv").write_bytes(text.encode())
    table = read_table(tmp_path / "t.csv", header)
    assert table.header == ["name", "price", "ok"]
    assert table.get_texts("OK") == ["yes", "no", "yes"]
    assert table.parse_numbers("Price") == pytest.approx([1234.5, -0.25, math.nan], nan_ok=True)


def test_read_table_reads_workbooks_and_rejects_invalid_ones(tmp_path):
    workbook = pytest.importorskip("openpyxl").Workbook()
    workbook.active.append(["A cover sheet"])
    sheet = workbook.create_sheet()
    for row in [["Prices"], [], ["name", "price"], ["Ann", 1.234], ["Bo", None]]:
        sheet.append(row)
    workbook.save(tmp_path / "t.xlsx")
    table = read_table(tmp_path / "t.xlsx")
    assert (table.rows, table.lines) == ([["Ann", "1.234"], ["Bo", ""]], [4, 5])
    (tmp_path / "t.xlsx").write_text(CLEAN)
    with pytest.raises(InputError, match="not a readable"):
        read_table(tmp_path / "t.xlsx")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("x\n1,5\n2,25\n", [1.5, 2.25]),
        ("x;y\n1,234;0,5\n", [1.234]),
        ("x;y\n1,234;0.5\n", [1234]),
        ("x;y\n1.234;0,5\n", [1234]),
        ("x,y\n1.234,5\n", [1.234]),
        ("x;y\n1.200;5\n1.25;6\n", [1.2, 1.25]),
        ("x,y\n1e-3,5\n−2,6\n.5,7\n", [0.001, -2, 0.5]),
        ("x;y\n950;a\n1.200;b\n", [950, 1200]),
        ('x,y\n900,a\n"1,250",b\n', [900, 1250]),
        ("x\ty\n$1,250\ta\n", [1250]),
        ("x;y\n12,34,567;a\n", [1234567]),
        ("x,y\nkg,\n1,a\n2,b\n", [1, 2]),
        ("x,y\n[points],(label)\n1,a\n2,b\n", [1, 2]),
        ("x,y\n1,a\nx,y\n2,b\n", [1, 2]),
        ("x,y\n1,a\n2,b\n\nSource: a survey\n", [1, 2]),
        ("y,x\nmean,1\nmax,2\nsum,7\n", [1, 2, 7]),
        (",x\n0,7\n1,8\n", [7, 8]),
    ],
)
def test_numbers_follow_the_tables_decimal_mark(text, expected):
    assert parse_table(text).parse_numbers("x") == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x;y\n\n1,234;5\n", "line 3: '1,234' in column 'x' could be 1.234 or 1234"),
        ("x;y\n2;a\n1.200;b\n", "line 3: '1.200' in column 'x' could be 1.2 or 1200"),
        ('x,y\n1,"a\nb"\nabout 2,c\n', "line 4: 'about 2' in column 'x' is not a number"),
        ("x,y\n1 kg,a\n2 g,b\n", "line 3: .* another unit"),
        ("x,y\n1,2\n3,4,5\n", "line 3: '5' lies beyond"),
        ('x,y\n1,"2\n3,4\n', "line 2: check the quotation marks"),
        ("xs,y\n1,2\n", "did you mean 'xs'"),
        ("x,x\n1,2\n", "2 columns named 'x'"),
        (" \n", "is empty"),
    ],
)
def test_table_errors_name_line_and_cause(text, message):
    with pytest.raises(InputError, match=message):
        parse_table(text).parse_numbers("x")


def test_header_detection_treats_a_similar_first_row_as_data():
    table = parse_table("a,1,p\nb,2,q\na,3,q\nb,4,p\n", header=None)
    assert not table.has_header
    assert table.get_column("3") == table.get_column("Column 3") == ["p", "q", "q", "p"]


def test_get_texts_keeps_words_that_can_be_values():
    table = parse_table("region\nAsia\nNA\nn/a\nnull\n?\n#N/A\n")
    assert table.get_texts("region") == ["Asia", "NA", "n/a", "null", None, None]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_read_table_decodes_only_with_the_given_encoding(tmp_path, encoding):
    (tmp_path / "t.csv").write_bytes("x,y\ncafé,a\n".encode(encoding))
    assert read_table(tmp_path / "t.csv", encoding=encoding).rows == [["café", "a"]]
    with pytest.raises(InputError, match="--encoding"):
        read_table(tmp_path / "t.csv")
    with pytest.raises(InputError, match="unknown text encoding"):
        read_table(tmp_path / "t.csv", encoding="rot13")


def write_workbook(path, rows, merged_ranges=()):
    workbook = pytest.importorskip("openpyxl").Workbook()
    for row in rows:
        workbook.active.append(row)
    for merged_range in merged_ranges:
        workbook.active.merge_cells(merged_range)
    workbook.save(path)
    return path


def test_read_table_fills_merged_ranges_but_not_titles(tmp_path):
    rows = [["Title"], ["x", "y", "z"], [1, "a", "p"], [2, None, "q"], [3, "b"], [4]]
    path = write_workbook(tmp_path / "t.xlsx", rows, ["A1:C1", "B3:B4", "B5:C6"])
    expected = [["1", "a", "p"], ["2", "a", "q"], ["3", "b", "b"], ["4", "b", "b"]]
    assert read_table(path).rows == expected


def test_read_table_skips_merged_group_headings(tmp_path):
    rows = [["id", "size", None, "y"], [None, "width", "height"], [1, 2, 3, "a"]]
    table = read_table(write_workbook(tmp_path / "t.xlsx", rows, ["A1:A2", "B1:C1", "D1:D2"]))
    assert (table.header, table.lines) == (["id", "width", "height", "y"], [3])


def test_get_column_raises_on_a_formula_without_a_value(tmp_path):
    table = read_table(write_workbook(tmp_path / "t.xlsx", [["x", "y"], [1, "a"], [2, '="a"']]))
    assert table.parse_numbers("x") == [1, 2]
    with pytest.raises(InputError, match="cell B3"):
        table.get_column("y")


def test_parse_dates_converts_offsets_to_utc():
    table = parse_table("t,n\n2024-01-01T09:00+09:00,1\n2024-01-01T00:00Z,2\n")
    assert table.parse_dates("t") == [datetime(2024, 1, 1)] * 2


def test_write_table_leaves_signed_quantities_unchanged(tmp_path):
    cells = ["-2%", "+3 kg", "-$5.50", "-", "+/-", "-inf", "-4°C", "+44 20 7946", "x" * 200_000]
    write_table(tmp_path / "t.csv", ["x", "n"], [[cell, 1] for cell in cells])
    assert "'" not in (tmp_path / "t.csv").read_text()
    assert read_table(tmp_path / "t.csv").get_column("x") == cells


@pytest.mark.parametrize(
    "cell", ["2024-01-31", "31/01/2024", "1/31/24", "31.01.2024 00:00", "31 Jan 2024"]
)
def test_dates_are_read_unless_they_are_ambiguous(cell):
    assert parse_table(f"day,n\n{cell},1\n?,2\n").parse_dates("day") == [
        datetime(2024, 1, 31),
        None,
    ]
    with pytest.raises(InputError, match="line 3: '1/2/2024' could have the day"):
        parse_table("day,n\n1/1/2024,1\n1/2/2024,2\n").parse_dates("day")


def test_write_table_escapes_formulas_and_round_trips(tmp_path):
    cells = ["=1+1", "@cmd", "-2+3", "'=x", "-2.5", 'a,"b"', "é"]
    write_table(tmp_path / "t.csv", ["+text", "n"], [[cell, -1] for cell in cells])
    lines = (tmp_path / "t.csv").read_text(encoding="utf-8-sig").splitlines()
    assert lines[:4] == ["'+text,n", "'=1+1,-1", "'@cmd,-1", "'-2+3,-1"]
    assert read_table(tmp_path / "t.csv").get_column("+text") == cells


def test_failed_write_preserves_existing_file(tmp_path):
    (tmp_path / "t.csv").write_text(CLEAN)
    with pytest.raises(UnicodeError):
        write_table(tmp_path / "t.csv", ["x"], [["\ud800"]])
    assert [file.read_text() for file in tmp_path.iterdir()] == [CLEAN]


def test_parse_table_raises_past_the_cell_limit(monkeypatch):
    monkeypatch.setattr(tables, "MAX_CELLS", 10)
    with pytest.raises(LimitError, match="10 cells"):
        parse_table(CLEAN)
