import sys

import pytest

import aixi
from aixi.core.errors import InputError, MissingExtraError

TASKS = [
    ("popgym", "popgym/CountRecallEasy"),
    ("minigrid", "MiniGrid-DoorKey-5x5-v0"),
    ("bsuite", "bsuite/catch_noise/0"),
]


@pytest.mark.parametrize(("package", "name"), TASKS)
def test_missing_package_is_named(package, name, monkeypatch):
    monkeypatch.setitem(sys.modules, package, None)
    with pytest.raises(MissingExtraError, match=f"pip install {package}"):
        aixi.make_env(name)


@pytest.mark.parametrize(("package", "name"), TASKS)
def test_seed_reproduces_a_run(package, name):
    pytest.importorskip(package)
    envs = [aixi.make_env(name) for _ in range(3)]
    first, second, other = (
        list(aixi.run(aixi.make_agent("random", env, 0), env, 60, seed))
        for env, seed in zip(envs, (1, 1, 2), strict=True)
    )
    assert first == second != other


def test_bsuite_task_takes_settings_and_terminates():
    pytest.importorskip("bsuite")
    env = aixi.make_env("bsuite/deep_sea/5", size=4)
    history = aixi.run(aixi.make_agent("random", env, 0), env, 8)
    assert history.observations.shape == (8, 4, 4)
    assert history.terminated.tolist() == [False, False, False, True] * 2
    with pytest.raises(InputError, match="deep_sea/0 to /20"):
        aixi.make_env("bsuite/deep_sea")
