"""No command replaces an input, a trained agent or a user's file, and none drops cycles."""

import os
from pathlib import Path

import pytest

RUN = "run grid -a random -n 2"
COMPARE = "compare coin-flip -a random --seeds 1 -n 5 --workers 1"
POMDP_SOURCE = """
discount: 0.5
states: 1
actions: 1
observations: 1
T: * identity
O: * uniform
R: * : * : * : * 1
"""
ENV_SOURCE = """
import gymnasium as gym
class Failing(gym.Env):
    observation_space, action_space, count = gym.spaces.Discrete(1), gym.spaces.Discrete(2), 0
    def reset(self, *, seed=None, options=None): return 0, {}
    def step(self, action):
        self.count += 1
        return 0, 1 / (8 - self.count), False, False, {}
"""


def read_files():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


def assert_cli_error(run_cli, line, cause):
    expected = read_files()
    out, err = run_cli(line, 1)
    assert cause in err
    assert (out, err.count("\n"), read_files()) == ("", 1, expected)


def count_rows(path):
    return Path(path).read_text().count("\n") - 1


@pytest.mark.parametrize(
    ("line", "name"),
    [
        (f"{RUN} --save mine", "mine"),
        (f"{RUN} --history mine", "mine"),
        (f"{RUN} --figures out", "out/learning-curve.svg"),
        (f"{COMPARE} --out out", "out/runs.csv"),
        (f"{COMPARE} --out out", "out/curves.csv"),
        (f"{COMPARE} --report mine.html", "mine.html"),
        ("solve model.pomdp --policy mine", "mine"),
        (f"{COMPARE} --latex mine.tex", "mine.tex"),
    ],
)
def test_output_replaces_other_data_only_with_force(run_cli, monkeypatch, line, name):
    monkeypatch.setattr("matplotlib.figure.Figure.draw", lambda *_: None)  # Blank figures suffice.
    Path("out").mkdir()
    Path("model.pomdp").write_text(POMDP_SOURCE)
    Path(name).write_text("my,data\n")
    assert_cli_error(run_cli, line, "--force")
    run_cli(f"{line} --force")
    assert Path(name).read_bytes() != b"my,data\n"
    if "--save" not in line:
        run_cli(line)  # The command's own earlier output.


def test_saved_agent_is_replaced_only_by_its_resumed_run(run_cli):
    run_cli(f"{RUN} --save a.aixi")
    run_cli(f"{RUN} --save b.aixi")
    os.link("a.aixi", "link")
    for line in (
        f"{RUN} --save a.aixi",
        f"{RUN} --history link",
        "run --resume b.aixi --save link",
    ):
        assert_cli_error(run_cli, line, "holds a saved agent")
    assert_cli_error(run_cli, "run --resume a.aixi --history link --force", "named twice")
    run_cli("run --resume a.aixi -n 3 --save ./a.aixi")
    assert run_cli("run --resume a.aixi -n 0 --json")[0]["resumed_at"] == 5


def test_input_is_not_replaced_even_with_force(run_cli):
    Path("env.py").write_text(ENV_SOURCE)
    Path("map.txt").write_text("S.D")
    for line in ("env.py:Failing --save env.py", "gridworld -e map=map.txt --history map.txt"):
        assert_cli_error(run_cli, f"run {line} -a random -n 1 --force", "named twice")


def test_empty_file_and_device_are_accepted(run_cli):
    Path("empty").touch()
    run_cli(f"{RUN} --save empty --history {os.devnull}")
    run_cli(f"{COMPARE} --out new/out --report new/out/report.html")


def test_resume_keeps_recorded_cycles(run_cli):
    run_cli("run bandit -e arms=0,1 -a q-lambda -n 100 --save b.aixi --history b.csv")
    expected = Path("b.csv").read_text()
    run_cli("run --resume b.aixi -e arms=1,0 -n 10 --save b.aixi --history b.csv")
    assert Path("b.csv").read_text().startswith(expected)
    assert count_rows("b.csv") == 110
    for _ in range(2):
        run_cli("run --resume b.aixi -n 10 --history b.csv")
    assert_cli_error(run_cli, "run --resume b.aixi -n 5 --history b.csv", "from cycle 116")
    run_cli("run bandit -e arms=0,1 -a random -n 50 --history other.csv")
    assert_cli_error(run_cli, "run --resume b.aixi -n 5 --history other.csv", "would be lost")


def test_environment_error_keeps_completed_cycles(run_cli):
    Path("env.py").write_text(ENV_SOURCE)
    err = run_cli("run env.py:Failing -a q-lambda --history h.csv --save a.aixi", 1)[1]
    assert "ZeroDivisionError" in err
    assert count_rows("h.csv") == 7
    assert run_cli("run env.py:Failing --resume a.aixi -n 1 --json")[0]["resumed_at"] == 7
