import sys

import pytest

from aixi.core.errors import InputError
from aixi.environments.frames import enable_text_rendering, find_agent_cell, render_frame
from aixi.environments.lookup import get_known_optimum, make_env

OWN = """
import gymnasium
from aixi.environments.bandits import CoinFlip

def coin(heads): return CoinFlip(heads)
def number(): return 3
class Broken(gymnasium.Env):
    observation_space = action_space = gymnasium.spaces.Discrete(2)
    def reset(self, seed=None, options=None): return 0, {}
    def step(self, action): return 1 / 0
"""
POMDP = """discount: 0.9
values: reward
states: 1
actions: 2
observations: 1
T: * identity
O: * uniform
R: 1 : * : * : * 5
"""


@pytest.fixture(autouse=True)
def module_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path[:])
    (tmp_path / "own_worlds.py").write_text(OWN)
    (tmp_path / "one.POMDP").write_text(POMDP)


def test_make_env_resolves_each_name_format():
    assert get_known_optimum(make_env("Extended_Tiger")) == 4.993
    assert get_known_optimum(make_env("aixi/CoinFlip-v0", heads=0.1)) == 0.9
    assert make_env("frozenlake", map_name="8x8").observation_space.n == 64
    assert make_env("CartPole-v1", bins=3).observation_space.nvec.tolist() == [3] * 4
    assert get_known_optimum(make_env("own_worlds:coin", heads=0.8)) == 0.8
    assert get_known_optimum(make_env("own_worlds.py:coin", heads=0.6)) == 0.6
    env = make_env("one.POMDP", max_episode_steps=1)
    env.reset(seed=0)
    assert env.step(1)[1:4] == (5, False, True)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("cheese-mase", "did you mean 'cheese-maze'"),
        ("FrozenLake-v7", "did you mean 'FrozenLake-v1'"),
        ("absent:make", "No module named 'absent'"),
        ("own_worlds:con", "did you mean 'coin'"),
        ("own_worlds:coin", "missing 1 required"),
        ("own_worlds:number", "neither a Gymnasium Env nor a World"),
    ],
)
def test_make_env_raises_with_cause_on_invalid_name(name, cause):
    with pytest.raises(InputError, match=cause):
        make_env(name)


def test_user_environment_error_names_source_line():
    with pytest.raises(InputError, match=r"step\(\).*ZeroDivisionError.*own_worlds.py, line 10"):
        make_env("own_worlds:Broken").step(0)


def test_render_frame_replaces_highlighted_cell_with_agent_symbol():
    env = make_env("FrozenLake-v1", is_slippery=False)
    assert enable_text_rendering(env)
    env.reset(seed=0)
    env.step(2)
    assert render_frame(env).split("\n")[1:3] == ["S@FF", "FHFH"]
    assert find_agent_cell(render_frame(env)) == (1, 1)
    assert not enable_text_rendering(make_env("CartPole-v1"))


def test_module_id_without_version_is_the_newest(tmp_path):
    source = (
        "import gymnasium\nfrom aixi import WorldEnv\nfor v, w in enumerate(['tiger', 'grid']):\n"
    )
    (tmp_path / "reg.py").write_text(
        source + "    gymnasium.register(f'Pay-v{v}', WorldEnv, kwargs={'world': w})"
    )
    assert make_env("reg:Pay").action_space.n == 4
