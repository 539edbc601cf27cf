import pytest

from aixi.agents.aimu import aimu
from aixi.environments.world_env import make_world
from aixi.formats.pomdp_export import as_pomdp_file
from aixi.formats.pomdp_file import read_pomdp, write_pomdp
from aixi.planners.point_based.solver import solve


def test_export_preserves_value_when_only_rewards_are_informative(tmp_path):
    world = make_world("1d-maze")
    write_pomdp(as_pomdp_file(world), tmp_path / "maze.pomdp")
    agent = aimu(world, horizon=6)
    agent.start(0)
    found = solve(read_pomdp(tmp_path / "maze.pomdp").pomdp, 1, horizon=6)
    assert found.lower == pytest.approx(max(agent.explain().action_values.values()))


def test_export_emits_initial_observation_in_a_zero_reward_step():
    model = as_pomdp_file(make_world("kuhn-poker"))
    assert solve(model.pomdp, 1, horizon=3).lower == pytest.approx(2 / 18)
