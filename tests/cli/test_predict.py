import io
import json
import subprocess
import sys

import pytest

from aixi.cli.main import main


@pytest.fixture
def predict(capsys):
    def run(*arguments, status=0):
        with pytest.raises(SystemExit) as ended:
            main(["predict", *map(str, arguments)])
        printed = capsys.readouterr()
        assert ended.value.code == status, printed.err
        return printed.err.splitlines()[-1] if status else printed.out

    return run


def test_predict_prints_input_prediction_and_program(predict):
    lines = predict("3,1,4,1,5,9,...", "-n", 3).splitlines()
    assert lines[:2] == ["Read 6 integers from the command line.", "Next: 2, 6, 5"]
    assert any(line.endswith("expansion(pi, 10)") for line in lines)


def test_negative_terms_are_not_options(predict):
    result = json.loads(predict(-1, -2, -3, -4, "?", "--json"))
    assert result["next"] == [-5]
    assert set(result["explanations"][0]) == {"program", "bits", "posterior"}
    assert result["probabilities"]["-5"] == result["confidence"]


def test_predict_reads_standard_input(predict, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"1 2\n2 3\n3 5\n4 7\n5 11\n")))
    assert "b-file, from index 1).\nNext: 13\n" in predict()


def test_predict_always_lists_user_program(predict):
    program = "[n + 100 * (n // 5) for n in integers(1)]"
    assert f"105   {program}\n" in predict(1, 2, 3, 4, "--program", program)


def test_predict_lists_quartic_without_importing_numba():
    watch = "import atexit, sys; atexit.register(lambda: print('numba' in sys.modules))"
    run = "from aixi.cli.main import main; main(['predict', '1,2,3,4'])"
    printed = subprocess.check_output([sys.executable, "-c", f"{watch}; {run}"], text=True)
    *_, quartic, loaded = printed.splitlines()
    assert (quartic.split()[2:6], loaded) == (["29", "[n", "**", "4"], "False")


@pytest.mark.parametrize(
    ("name", "content", "advice"),
    [
        ("t.csv", b"day,sales\nmon,1\ntue,2\n", "--column: day, sales"),
        ("t.csv", "sales\n1\n2\n".encode("utf-16"), "--encoding"),
    ],
    ids=range(2),
)
def test_predict_rejects_container_formats(predict, tmp_path, name, content, advice):
    (tmp_path / name).write_bytes(content)
    assert advice in predict(tmp_path / name, status=1)
    assert advice in predict(tmp_path / name, "--evaluate")
    assert predict(tmp_path / name, "--as", "bytes", "--effort", 0.01).startswith("Read")


def test_predict_escapes_control_characters(predict):
    assert "\x1b" not in predict("--as", "words", *["\x1b[2J", "b"] * 3)


def test_predict_evaluate_prints_scores(predict, tmp_path):
    file = tmp_path / "log.txt"
    file.write_text("open\nread\nclose\n" * 50 + "open\nclose\n" + "open\nread\nclose\n" * 20)
    result = json.loads(predict("--evaluate", file, "--json"))
    assert result["surprises"][0]["position"] == 151
    assert result["mixture"]["bits_per_symbol"] < result["baselines"][1]["bits_per_symbol"]
    assert "Markov order 1" in predict("--evaluate", file)
    assert "(line 152)" in predict("--evaluate", file, "--as", "bytes")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((1, 2, "--cuont", 3), "no such option: --cuont"),
        ((1, 2, "--evaluate", "-n", 2), "no use with --evaluate"),
        ((1, 2, "--program", "n +"), "cannot be read"),
        (("missing.txt",), "no such file"),
    ],
)
def test_invalid_input_prints_one_line(predict, arguments, message):
    assert message in predict(*arguments, status=1)
