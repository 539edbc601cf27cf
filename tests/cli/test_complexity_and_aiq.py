import json
import random

import pytest

from aixi.cli.main import main


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(line, status=0):
        with pytest.raises(SystemExit) as ended:
            main(line.split())
        captured = capsys.readouterr()
        assert ended.value.code == status
        return captured.err if status else captured.out

    return run


def test_complexity_reads_terms(run):
    text = run("complexity -1 -4 -9 -16 -25 -36 -49 -64")
    assert "Read 8 integers from the command line." in text
    assert "Method: program" in text


def test_complexity_reads_files(run, tmp_path):
    rng = random.Random(0)
    first = rng.randbytes(3000)
    for name, content in {"a": first, "b": first[:-10], "c": rng.randbytes(3000)}.items():
        (tmp_path / name).write_bytes(content)
    assert json.loads(run("complexity a --effort 0 --json"))["bits"] == pytest.approx(
        24_020, abs=20
    )
    assert json.loads(run("complexity b --given a --effort 0 --json"))["bits"] < 200
    distances = json.loads(run("complexity a b c --effort 0 --json"))["distances"]
    assert distances[0] == pytest.approx([0, 0, 1], abs=0.02)
    assert "1.000" in run("complexity a c --effort 0")
    assert "d.bin: no such file" in run("complexity a d.bin", status=1)


def test_aiq_prints_score(run):
    line = "aiq -a q-lambda(alpha=0.5) -n 50 --programs 6 --workers 1"
    result = json.loads(run(f"{line} --json"))
    assert result["score"] == pytest.approx(sum(t["reward"] for t in result["trials"]) / 6)
    assert f"{result['score']:.1f} ± {result['margin']:.1f}" in run(line)
