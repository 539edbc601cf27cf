import json
import signal

import pytest

from aixi.cli.main import main
from aixi.planners.point_based.hsvi import BeliefSearch

REPAIR = """discount: 1 values: cost states: good worn actions: use fix observations: 1
start: good
T: use 0.5 0.5 0 1
T: fix : * : good 1
O: * uniform
R: use : worn : * : * 4
R: fix : * : * : * 1
"""


@pytest.fixture
def solve(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "repair.pomdp").write_text(REPAIR)

    def run(*options):
        with pytest.raises(SystemExit) as ended:
            main(["solve", "repair.pomdp", *options])
        return ended.value.code, *capsys.readouterr()

    return run


def test_solve_prints_bounds_and_writes_policy(solve, tmp_path):
    status, out, _ = solve("--horizon", "3", "--json", "--policy", "repair.alpha")
    result = json.loads(out)
    assert (status, result["lower"], result["upper"], result["action"]) == (0, -1, -1, "use")
    assert (tmp_path / "repair.alpha").read_text().count("steps to go") == 3
    assert "the least lies between 1 and 1" in solve("--horizon", "3")[1]


def test_solve_encoding_option_decodes_the_file(solve, tmp_path):
    (tmp_path / "repair.pomdp").write_text(REPAIR.replace("use", "usé"), encoding="utf-16")
    status, out, _ = solve("--horizon", "3", "--json", "--encoding", "utf-16")
    assert (status, json.loads(out)["action"]) == (0, "usé")


def test_solve_policy_file_attains_the_lower_bound_and_replaces_only_a_policy(solve, tmp_path):
    options = "--discount", "0.9", "--json", "--policy", "repair.alpha"
    (path := tmp_path / "repair.alpha").write_text("notes")
    assert solve(*options)[0] == 1 and path.read_text() == "notes"
    assert solve(*options, "--force")[0] == 0
    result = json.loads(solve(*options)[1])
    entries = [entry.split() for entry in path.read_text().strip().split("\n\n")]
    assert len(entries) == result["vectors"]
    assert max((float(good), action) for action, good, _ in entries) == (result["lower"], "0")


def test_solve_prints_current_bounds_on_sigint(solve, monkeypatch):
    monkeypatch.setattr(BeliefSearch, "run_trial", lambda *_: signal.raise_signal(signal.SIGINT))
    status, out, _ = solve("--horizon", "30", "--json")
    result = json.loads(out)
    assert (status, result["stopped"]) == (130, "interrupted")
    assert result["lower"] < result["upper"]


@pytest.mark.parametrize(
    ("options", "cause"), [([], "--horizon"), (["--policy", "repair.pomdp"], "named twice")]
)
def test_solve_invalid_options_print_one_line(solve, tmp_path, options, cause):
    status, out, err = solve(*options)
    assert status == 1 and not out and cause in err and err.count("\n") == 1
    assert (tmp_path / "repair.pomdp").read_text() == REPAIR
