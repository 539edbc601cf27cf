import json
import os
import re
import shutil
import signal
import sys
from pathlib import Path

import pytest

from aixi.cli.main import main
from aixi.problems.minimization.program import Program

SPACE = ["--set", "x=1..9", "--set", "mode=Fast,safe", "--set", "cache=yes,no"]
CLEAN = """x,mode,cache,value
1,Fast,yes,4.5
5,safe,no,1.25
9,safe,yes,failed
3,Fast,no,2
7,Fast,no,
"""


@pytest.fixture
def aixi(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        with pytest.raises(SystemExit) as ended:
            main(["minimize", "--json", *arguments])
        out, err = capsys.readouterr()
        return ended.value.code, json.loads(out or "null"), err

    return run


def python(code):
    return [sys.executable, "-S", "-c", f"import os, sys, time; {code}"]


def test_minimize_runs_program_and_resumes_results(aixi, tmp_path):
    program = [
        *python("x = int(sys.argv[1]); print('epoch 1'); print('loss:', 8 / (x - 2))"),
        "{x}",
    ]
    options = ["-s", "x=0..4", "--results", "log.csv"]
    assert aixi(*options, "--calls", "2", *program)[1]["calls"] == 2
    status, report, _ = aixi(*options, *program)
    assert (status, report["best_point"], report["best_value"]) == (0, {"x": 1}, -8)
    rows = sorted((tmp_path / "log.csv").read_text().split()[1:])
    assert rows == ["0,-4.0", "1,-8.0", "2,failed", "3,8.0", "4,4.0"]


def test_program_output_ignores_terminal_colours():
    program = Program(python("print('\\x1b[32m-1.5e2 ms\\x1b[0m')"))
    assert program.run_trial({}) == (-150, "ms")


@pytest.mark.parametrize(
    ("values", "expected"),
    [("900,1.2K", "900"), ("850 ms,1.2 s", "850 ms"), ("50 seconds,2 minutes", "50 seconds")],
)
def test_results_are_converted_to_one_unit(aixi, values, expected):
    status, report, _ = aixi("--set", f"v={values}", "echo", "{v}")
    assert (status, str(report["best_point"]["v"])) == (0, expected)
    assert [call["error"] for call in report["history"]] == [None, None]


def test_incomparable_units_stop_the_search(aixi):
    status, report, message = aixi("--set", "v=3 s,2 MB,1 kg", "echo", "{v}")
    assert (status, report["calls"]) == (1, 1)
    assert "cannot be compared" in message


def test_resumed_search_converts_to_the_recorded_unit(aixi, tmp_path):
    aixi("-s", "x=1", "--results", "log.csv", "sh", "-c", "echo 1.2s")
    report = aixi("-s", "x=1,2", "--results", "log.csv", "sh", "-c", "echo 850ms")[1]
    assert (report["best_value"], report["unit"]) == (0.85, "s")
    assert (tmp_path / "log.csv").read_text() == "x,value,value_unit\n1,1.2,s\n2,0.85,s\n"


def test_unlabelled_results_need_a_unit_once(aixi, tmp_path):
    (tmp_path / "log.csv").write_text("x,value\n1,1.2\n")
    options, program = ["-s", "x=1..3", "--results", "log.csv"], ["sh", "-c", "echo 850ms"]
    status, _, message = aixi(*options, *program)
    assert (status, (tmp_path / "log.csv").read_text()) == (1, "x,value\n1,1.2\n")
    assert "--unit" in message
    aixi(*options, "--unit", "s", "--calls", "2", *program)
    assert [call["value"] for call in aixi(*options, *program)[1]["history"]] == [1.2, 0.85, 0.85]


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        ("x,value\n1,1.2 s\n2,850ms\n", [1.2, 0.85]),
        ("x,value\n1,900\n2,1.2K\n", [900, 1200]),
        ("x,value\n1,900\n2,1.2 K\n", [900, 1200]),
        ("x,time (ms)\n1,900\n2,1.2 s\n", [900, 1200]),
    ],
)
def test_units_in_a_table_are_converted(aixi, tmp_path, table, expected):
    (tmp_path / "log.csv").write_text(table)
    report = aixi("-s", "x=1,2", "--results", "log.csv")[1]
    assert [call["value"] for call in report["history"]] == expected


def test_interval_results_resume_exactly(aixi):
    options = ["-s", "rate=1e-4..1e-1:log", "-s", "ratio=0.0..2.0", "--results", "log.csv"]
    first = aixi(*options, "--calls", "5", "sh", "-c", "echo {rate}")[1]
    second = aixi(*options)[1]
    assert (second["history"], second["outside_lines"]) == (first["history"], [])
    assert 1e-4 <= second["next"][0]["rate"] <= 0.1


def test_narrowed_space_keeps_earlier_rows(aixi, tmp_path):
    rows = "180,rye,1\n200,rye,6\n225,rye,4\n240,rye,3\n210,oat,0\n190,rye,\n"
    (tmp_path / "log.csv").write_text(f"heat,flour,loss\n{rows}")
    report = aixi("-s", "heat=200..260:10", "-s", "flour=rye,wheat", "--results", "log.csv")[1]
    assert (report["calls"], report["outside_lines"]) == (5, [2, 4, 6, 7])
    assert report["best_point"] == {"heat": 240, "flour": "rye"}
    assert report["next"][0]["heat"] in range(200, 261, 10)


@pytest.mark.parametrize("codec", ["cp1252", "utf-16-le", "utf-16-be"])
def test_rows_are_added_in_the_given_encoding(aixi, tmp_path, codec):
    mark, encoding = ("", codec) if codec == "cp1252" else ("\ufeff", "utf-16")
    (tmp_path / "log.csv").write_bytes(f"{mark}x,value\r\ncafé,2\r\n".encode(codec))
    options = ["-s", "x=café,thé", "--results", "log.csv"]
    assert "--encoding" in aixi(*options)[2]
    aixi(*options, "--encoding", encoding, "--unit", "s", *python("print(1)"))
    expected = f"{mark}x,value,value_unit\r\ncafé,2\r\nthé,1.0,s\r\n"
    assert (tmp_path / "log.csv").read_bytes() == expected.encode(codec)


def test_results_file_of_first_release_opens_and_resumes(aixi, tmp_path):
    shutil.copy(Path(__file__).parent / "fixtures" / "minimize_0.1.0.csv", "log.csv")
    content = (tmp_path / "log.csv").read_bytes()
    space = ["-s", "x=1..9", "-s", "mode=-O2,=a b,café", "-s", "ratio=0..1:0.125"]
    report = aixi(*space, "--results", "log.csv", "--calls", "9", *python("print(0)"))[1]
    expected = [
        None if x in (1, 9) else -x - 0.125 for x in map(int, re.findall(rb"\n(\d)", content))
    ]
    assert [call["value"] for call in report["history"]] == [*expected, 0]
    assert (len(expected), report["outside_lines"]) == (8, [])
    assert (tmp_path / "log.csv").read_bytes().startswith(content)


def test_dashed_range_is_not_parsed_as_one_value(aixi):
    assert "as in 1..10" in aixi("--set", "x=1-16")[2]


def test_values_reach_the_program_as_plain_arguments():
    program = Program([sys.executable, "-n{n}", "{other}"])
    assert program.build_arguments({"n": -1, "text": "a; $(b) {n}"})[1:] == [
        "-n-1",
        "{other}",
        "--text=a; $(b) {n}",
    ]


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("sys.exit('out of memory')", "exit status 1: out of memory"),
        ("print('step 3 loss 0.5')", "exactly one number"),
        ("print('nan')", "nan"),
        ("time.sleep(60)", "no result within"),
    ],
)
def test_failed_program_call_reports_cause(aixi, code, cause):
    timeout = "0.1" if "sleep" in code else "60"
    status, report, message = aixi("-s", "x=1", "--timeout", timeout, *python(code))
    assert status == 1
    assert cause in report["history"][0]["error"]
    assert cause in message


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM])
def test_signal_ends_the_program_and_loses_no_result(aixi, tmp_path, signal_number):
    script = (
        "if [ -e once ]; then echo $$ > pid; "
        f"kill -{signal_number} $PPID; exec sleep 60; fi; touch once; echo 1"
    )
    status, report, _ = aixi("-s", "x=1..9", "--results", "log.csv", "sh", "-c", script)
    assert (status, report["interrupted"], report["calls"]) == (128 + signal_number, True, 1)
    assert len((tmp_path / "log.csv").read_text().split()) == 2
    with pytest.raises(ProcessLookupError):
        os.kill(int((tmp_path / "pid").read_text()), 0)


def test_spreadsheet_csv_gives_same_suggestion(aixi, tmp_path):
    (tmp_path / "clean.csv").write_text(CLEAN)
    (tmp_path / "saved.csv").write_text(
        "\ufeffTrials\r\n\r\nCache;X;Mode;Note;Cost\r\nTRUE;1,0;fast;;4,5\r\nFALSE;5;SAFE;ok;1,25\r\n"
        "TRUE;9;safe;;#N/A\r\n;;;;\r\nFALSE;3;ｆast.;;2\r\nFALSE;7;fast;;\r\n"
    )
    clean, saved = (aixi(*SPACE, "--results", name)[1] for name in ("clean.csv", "saved.csv"))
    assert clean == saved
    assert (clean["calls"], clean["best_point"]) == (4, {"x": 5, "mode": "safe", "cache": "no"})


def test_rows_added_to_a_file_with_decimal_commas_read_back(aixi, tmp_path):
    (tmp_path / "log.csv").write_text("value;x\n2,5;1")
    aixi("-s", "x=1,2", "--results", "log.csv", *python("print(1.234)"))
    report = aixi("-s", "x=1,2", "--results", "log.csv")[1]
    assert ([call["value"] for call in report["history"]], report["next"]) == ([2.5, 1.234], [])


def test_suggestions_never_repeat_a_point(aixi, tmp_path):
    table = tmp_path / "log.csv"
    table.write_text("x,value\n")
    for _ in range(5):
        (point,) = aixi("-s", "x=1..5", "--results", "log.csv")[1]["next"]
        table.write_text(table.read_text() + f"{point['x']},{point['x']}\n")
    assert len(set(table.read_text().split())) == 6


@pytest.mark.parametrize(
    ("table", "arguments", "message"),
    [
        (CLEAN, [], "space is empty"),
        (CLEAN, ["-s", "x="], "'x' has no values"),
        (CLEAN, ["-s", "x=0.1..0.9:0"], "positive step"),
        (CLEAN, ["-s", "x"], "NAME=A,B,C"),
        (CLEAN + "l2,safe,no,3\n", SPACE, "line 7: 'l2' is not a possible value: 'x' takes 1, 2"),
        ("x,value\n1,2 s\n2,3 MB\n", ["-s", "x=1,2"], "line 3: the result 3 MB cannot"),
        (CLEAN, [*SPACE, "cat", "log.csv"], "named twice"),
        (CLEAN + "2,safe,no,high\n", SPACE, "line 7: 'high'"),
        (CLEAN, ["-s", "z=1,2"], "unknown column 'z'"),
        ("run,x,cost\n1,2,\n", ["-s", "x=1,2"], "--value"),
        ("x,time,cost\n1,2,3\n", ["-s", "x=1,2"], "--value"),
        (CLEAN + "Total,,,7.75\n", [*SPACE, *python("")], "cannot be added"),
        (CLEAN, [*SPACE, "no-such-program"], "not a program"),
    ],
)
def test_invalid_input_prints_one_line_and_preserves_file(
    aixi, tmp_path, table, arguments, message
):
    (tmp_path / "log.csv").write_text(table)
    status, _, error = aixi("--results", "log.csv", *arguments)
    assert (status, error.count("\n"), (tmp_path / "log.csv").read_text()) == (1, 1, table)
    assert message in error
