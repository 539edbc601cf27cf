import io
import json

import pytest

from aixi.cli.main import main


@pytest.fixture
def play(monkeypatch, capsys):
    def run(typed, *arguments):
        monkeypatch.setattr("sys.stdin", io.StringIO(typed))
        with pytest.raises(SystemExit) as ended:
            main(["play", *arguments, "--seed", "0"])
        return ended.value.code, *capsys.readouterr()

    return run


def test_play_learns_cyclic_opponent(play):
    status, out, err = play("Rock\np\n\n s \n" * 10 + "lizard\nq\nr\n", "rps", "--json")
    result = json.loads(out)
    assert status == 0 and "'lizard' is not" in err
    assert result["won"] + result["drawn"] + result["lost"] == 30 and result["lost"] > 22
    assert "rock (9" in result["explanation"]


@pytest.mark.parametrize("options", [[], ["--agent", "q-lambda"]])
def test_play_completes_each_tic_tac_toe_game(play, options):
    typed = "\n".join("123456789" * 10)
    status, out, _ = play(typed, "tic-tac-toe", "--rounds", "3", *options)
    assert status == 0 and out.count("So far") == 3 and "learned about you" in out
    assert "A new game. It takes square" in out


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [(["chess"], "unknown game"), (["--agent", "aimu"], "requires the true model")],
)
def test_invalid_arguments_raise_error(play, arguments, cause):
    status, _, err = play("", *arguments)
    assert status == 1 and cause in err
