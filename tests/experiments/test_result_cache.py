"""A cached run is reused if and only if nothing that it depends on has changed."""

import csv
import json
import shutil
import sys
import threading
from pathlib import Path

import gymnasium as gym
import pytest

import aixi
from aixi.experiments.comparison import Experiment
from aixi.experiments.experiment_file import read_experiment
from aixi.experiments.fingerprints import fingerprint_object
from aixi.experiments.reports.paths import list_report_outputs
from aixi.formats.output_paths import validate_output_paths

RELEASED = Path(__file__).parent / "released"
SOURCE = """
import os, pathlib, threading, gymnasium as gym
import payment
LOCK, TAGS = threading.Lock(), {"a", "b", "c"}
class Paying(gym.Env):
    observation_space = action_space = gym.spaces.Discrete(1)
    def __init__(self, reward=0):
        with LOCK, open("log.txt", "a") as log:
            print(TAGS, file=log)
        self.reward = reward + int(pathlib.Path("reward" + os.extsep + "txt").read_text())
        self.reward += os.path.getsize("unopened.bin")
    def reset(self, *, seed=None, options=None): return 0, {}
    def step(self, action):
        import late_payment
        bonus = payment.REWARD + late_payment.REWARD + int(os.environ.get("AIXI_TEST_BONUS", 0))
        return 0, self.reward + bonus, False, False, {}
"""


@pytest.fixture(autouse=True)
def project_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    Path("paying.py").write_text(SOURCE)
    Path("reward.txt").write_text("1")
    Path("unopened.bin").touch()
    for name in ("payment", "late_payment"):
        Path(f"{name}.py").write_text("REWARD = 0")
    yield
    unload_modules()
    gym.registry.pop("Paying-v0", None)


def unload_modules():
    for name in ("paying", "payment", "late_payment"):
        sys.modules.pop(name, None)


def get_reward_and_reuse(env="paying.py:Paying", workers=1):
    results = aixi.compare("random", env, 1, 2, workers=workers, out="out")
    assert not results.failures
    return results.runs[0]["mean_reward"], results.reused


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("payment.py", "REWARD = 21"),
        ("late_payment.py", "REWARD = 21"),
        ("reward.txt", "22"),
        ("unopened.bin", "x" * 21),
    ],
)
def test_changed_module_or_data_file_invalidates_run(name, text):
    assert get_reward_and_reuse() == (1, 0)
    unload_modules()
    assert get_reward_and_reuse() == (1, 1)
    Path(name).write_text(text)
    get_reward_and_reuse()  # A loaded module keeps its old code, and must not poison the cache.
    unload_modules()
    assert get_reward_and_reuse()[0] == 22


def test_changed_global_or_environment_variable_invalidates_run(monkeypatch):
    assert get_reward_and_reuse() == (1, 0)
    sys.modules["payment"].REWARD = 2
    assert get_reward_and_reuse() == (3, 0)
    monkeypatch.setenv("AIXI_TEST_BONUS", "4")
    assert get_reward_and_reuse() == (7, 0)


@pytest.mark.filterwarnings("ignore:.*Overriding environment")
def test_changed_registration_invalidates_run_and_reaches_workers():
    for reward, workers, expected in [(0, 1, (1, 0)), (0, 1, (1, 1)), (4, 2, (5, 0))]:
        gym.register("Paying-v0", "paying:Paying", kwargs={"reward": reward})
        assert get_reward_and_reuse("Paying-v0", workers) == expected


def test_changed_library_version_invalidates_run():
    get_reward_and_reuse()
    (path,) = Path("out/runs").iterdir()
    content = json.loads(path.read_text())
    assert content["record"]["dependencies"]["libraries"]["pytest"] == pytest.__version__
    content["record"]["dependencies"]["libraries"]["pytest"] = "0"
    path.write_text(json.dumps(content))
    assert get_reward_and_reuse() == (1, 0)


def test_object_digest_sees_values_beside_an_unpicklable_one():
    def create_factory(value):
        settings = {"lock": threading.Lock(), "value": value}
        return lambda: settings

    first, second, third = (fingerprint_object(create_factory(value)) for value in (1, 1, 2))
    assert first == second != third


def read_columns(path):
    with open(path, encoding="utf-8-sig", newline="") as file:
        return {name: cells for name, *cells in zip(*csv.reader(file), strict=True)}


def test_first_release_files_remain_readable():
    shutil.copytree(RELEASED, "old")
    expected = read_columns("old/results/runs.csv")
    records = {path: path.read_bytes() for path in Path("old/results/runs").iterdir()}
    Experiment(**read_experiment(Path("old/study.toml"))).run(Path("old/results"), workers=1)
    actual = read_columns("old/results/runs.csv")
    assert list(actual)[: len(expected)] == list(expected)
    # The default level of CartPole is new, and the rest vary by machine.
    for name in set(expected) - {"level", "seconds"}:
        assert name.endswith("_version") or actual[name] == expected[name]
    assert {path: path.read_bytes() for path in records} == records
    validate_output_paths(list_report_outputs("old/report.html", None))
