import json
import os
import shlex
import signal
import subprocess
import sys
import time

import pytest

import aixi


def start_process(line, **options):
    command = [sys.executable, "-m", "aixi", *shlex.split(line)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options)


def test_help_and_list_skip_expensive_imports():
    code = (
        "import sys, contextlib, aixi.cli.main\n"
        "for words in (['--help'], ['run', '--help'], ['list'], ['--version']):\n"
        "    with contextlib.suppress(SystemExit): aixi.cli.main.main(words)\n"
        "print({'numba', 'scipy', 'pandas', 'matplotlib', 'sklearn'} & set(sys.modules))"
    )
    printed = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert all(
        word in printed for word in ("compare", "--resume", "aixi/Tiger-v0", aixi.__version__)
    )
    assert printed.endswith("set()\n")


def test_run_prints_summary(run_cli):
    line = "run bandit -e arms=0,1 -a q-lambda -s initial=30,lambda=0 -n 400 --evaluate 50"
    result, err = run_cli(f"{line} --json")
    assert (result["cycles"], result["optimum"], result["frozen"]["mean_reward"]) == (400, 1, 1)
    assert result["regret"] == pytest.approx(400 * (1 - result["mean_reward"]))
    assert not err
    assert all(
        word in run_cli(line)[0] for word in ("Optimum", "Frozen reward", "Value of each action")
    )
    assert "Mean return" in run_cli("run CartPole-v1 --bins 3 -a random -n 99")[0]
    assert run_cli("run grid -a random -n 3 --watch")[0].count("@") == 3
    assert run_cli("run grid -a random -n 0 --json")[0]["mean_reward"] is None
    assert run_cli("list --json")[0]["environments"][0]["name"] == "1d-maze"


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("run", "name an environment"),
        ("rn tiger", "No such command"),
        ("run tigre", "did you mean 'tiger'"),
        ("run absent.pomdp", "absent.pomdp: No such file"),
        ("run tiger -a q-lamda", "did you mean 'q-lambda'"),
        ("run tiger -a q-lambda -s alpa=1", "did you mean 'alpha'"),
        ("run tiger -a q-lambda -s alpha=big", "must be a number"),
        ("run tiger -e accuracy", "name=value"),
        ("run tiger -n -1", "at least 0"),
        ("run tiger -n many", "Invalid value"),
        ("run tiger --seed -1", "at least 0"),
        ("run CartPole-v1 -a q-lambda", "--bins"),
        ("run CartPole-v1 -a random --bins 2 --watch", "does not render as text"),
        ("run FrozenLake-v1 -a aimu", "needs a World"),
        ("run tiger --save absent/agent", "directory that exists"),
        ("run tiger --save a --history ./a", "named twice"),
        ("run tiger --learn-from a.csv --history a.csv", "named twice"),
        ("run tiger --report page.png", ".html"),
        ("run tiger --save-every 5", "needs --save"),
        ("run --resume absent", "No such file"),
        ("run --resume a -a random", "keeps its kind"),
        ("compare", "at least one environment"),
        ("compare tiger --seeds 5-2", "seeds are"),
        ("compare absent.toml", "No such file"),
    ],
)
def test_invalid_input_prints_one_line(run_cli, line, cause, tmp_path):
    out, err = run_cli(line, 2 if cause in ("No such command", "Invalid value") else 1)
    assert cause in err
    assert (out, err.count("\n"), list(tmp_path.iterdir())) == ("", 1, [])


def test_unexpected_error_prints_one_line_with_location(run_cli, monkeypatch):
    monkeypatch.setattr("aixi.cli.commands.list.print_table", lambda *table: 1 / 0)
    err = run_cli("list", 70)[1]
    assert "ZeroDivisionError" in err and "test_run_and_compare.py" in err
    assert err.count("\n") == 1
    monkeypatch.setenv("AIXI_TRACEBACK", "1")
    assert "Traceback" in run_cli("list", 70)[1]


def test_cli_handles_closed_or_ascii_only_stdout():
    with start_process("list", stderr=subprocess.PIPE) as child:
        child.stdout.close()
        assert child.stderr.read() == ""
    with start_process("list", env=os.environ | {"PYTHONIOENCODING": "ascii"}) as child:
        assert r"AI\u03bc" in child.stdout.read()


def test_resume_of_external_environment_resets_with_notice(run_cli):
    run_cli("run FrozenLake-v1 -a q-lambda -n 30 --save agent")
    result, err = run_cli("run --resume agent -n 5 --json")
    assert (result["resumed_at"], result["cycles"]) == (30, 5)
    assert "new episode" in err
    assert "was made for" in run_cli("run tiger --resume agent", 1)[1]


def test_resume_does_not_import_module_named_in_file(run_cli):
    name = "aixi.environments.tiger:Tiger"
    run_cli(f"run {name} -a random -n 3 --save agent")
    assert "name that environment again" in run_cli("run --resume agent", 1)[1]
    assert run_cli(f"run {name} --resume agent -n 3")[1] == ""


@pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP", "SIGKILL"])
def test_interrupted_run_resumes_from_checkpoint(run_cli, tmp_path, name):
    line = "run nim -a q-lambda --seed 4"
    with start_process(
        f"{line} -n 100000000 --save agent --save-every 3 --history first.csv --json"
    ) as child:
        try:
            while not (tmp_path / "agent").exists() and child.poll() is None:
                time.sleep(0.02)
            child.send_signal(getattr(signal, name))
            printed = child.communicate(timeout=60)[0]
        finally:
            child.kill()
    completed_cycles = run_cli("run --resume agent -n 40 --history resumed.csv --json")[0][
        "resumed_at"
    ]
    if name != "SIGKILL":
        assert child.returncode == 128 + getattr(signal, name)
        assert json.loads(printed)["cycles"] == completed_cycles
        assert (tmp_path / "first.csv").read_text().count("\n") == completed_cycles + 1
    else:
        run_cli(f"{line} -n {completed_cycles + 40} --history unbroken.csv")
        assert (tmp_path / "resumed.csv").read_text() == (tmp_path / "unbroken.csv").read_text()
    assert (
        run_cli("run nim -a q-lambda --learn-from resumed.csv -n 0 --json")[0]["log_cycles"]
        == completed_cycles + 40
    )


def test_compare_accepts_experiment_file_and_flags(run_cli, tmp_path):
    (tmp_path / "study.toml").write_text('agents = ["random"]\nenvironments = ["tiger"]\nseeds = 2')
    first = run_cli("compare study.toml -n 20 --workers 1 --json")[0]
    assert [row["cycles"] for row in first["runs"]] == [20, 20]
    line = "compare tiger -a 'random,q-lambda(alpha=2, gamma=0)' -n 20 --seeds 3 --workers 1"
    out, err = run_cli(line, 1)
    assert "6 of 6 runs ended, 2 of them earlier" in out
    assert "3 of the runs failed" in err
    assert (tmp_path / "aixi-results" / "summary.csv").read_text().count("\n") == 3


AGENT_SOURCE = """
import gymnasium as gym
class Alternating:
    def __init__(self, observation_space, action_space, seed, first=0):
        self.action = first
    def start(self, observation): pass
    def act(self): return self.action
    def perceive(self, action, observation, reward, terminated): self.action = 1 - action
def balance(observation_space, action_space):
    return lambda observation: int(observation[2] + observation[3] > 0)
def make_vector():
    return gym.make_vec("CartPole-v1", 2)
"""


def test_users_agent_runs_resumes_and_compares(run_cli, tmp_path):
    (tmp_path / "mine.py").write_text(AGENT_SOURCE)
    run_cli("run bandit -e arms=0,1 -a mine.py:Alternating -s first=1 -n 3 --save a")
    assert "not one of aixi's classes" in run_cli("run --resume a", 1)[1]
    assert run_cli("run --resume a -a mine.py:Alternating -n 3 --json")[0]["total_reward"] == 1
    assert "cannot be frozen" in run_cli("run tiger -a mine.py:Alternating --evaluate 5", 1)[1]
    assert "function" in run_cli("run CartPole-v1 -a mine.py:balance --save b", 1)[1]
    assert run_cli("run mine.py:make_vector -a mine.py:balance -n 200 --json")[0]["episodes"] == 0
    (tmp_path / "study.toml").write_text('agents = ["mine.py:balance", "mine.py:Alternating"]')
    line = "compare study.toml CartPole-v1 --seeds 1 -n 500 --workers 1 --json"
    assert "--allow-imports" in run_cli(line, 1)[1]
    first, second = run_cli(f"{line} --allow-imports")[0]["runs"]
    assert first["mean_return"] > 4 * second["mean_return"]


def test_copies_resume_with_their_history(run_cli, tmp_path):
    options = "--copies 3 --save a --history h.csv --json"
    assert run_cli(f"run nim -a q-lambda -n 20 --evaluate 5 {options}")[0]["cycles"] == 20
    assert run_cli(f"run --resume a -n 10 {options}")[0]["resumed_at"] == 20
    assert run_cli("run nim -a random -n 0 --learn-from h.csv --json")[0]["log_cycles"] == 30
    assert aixi.load(tmp_path / "a").cycles == 30
    result = run_cli("compare tiger -a random --copies 2 --seeds 1 -n 9 --workers 1 --json")[0]
    assert (result["runs"][0]["cycles"], result["runs"][0]["optimum"]) == (9, 1.084)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("tiger", "default"),
        ("--lifetime tiger", "default(lifetime=2)"),
        ("tiger --lifetime 50", "default(lifetime=50)"),
        ("tiger --learn-from log.csv --encoding utf-16 --lifetime", "default(lifetime=3)"),
    ],
)
def test_lifetime_reaches_the_agent_only_on_request(run_cli, tmp_path, options, expected):
    log = "observation,action,reward,next_observation\n0,0,-1,1\n"
    (tmp_path / "log.csv").write_text(log, encoding="utf-16")
    assert run_cli(f"run -n 2 --json {options}")[0]["agent"] == expected
