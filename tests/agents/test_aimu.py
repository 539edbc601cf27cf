import numpy as np
import pytest

import aixi
from aixi.agents.aimu import EXACT_DISCOUNT, aimu
from aixi.core.errors import InputError, LimitError
from aixi.environments.board_games import nim, tic_tac_toe
from aixi.environments.game_rules import AGENT
from aixi.environments.pomdp_world import PomdpWorld
from aixi.environments.registry import WORLDS
from aixi.environments.world_env import WorldEnv, make_world
from aixi.formats.pomdp_file import parse_pomdp

PUBLISHED = list(WORLDS)[:8]


@pytest.mark.parametrize("name", PUBLISHED)
def test_aimu_value_and_reward_equal_published_optimum(name):
    world = make_world(name)
    agent = aimu(world, seed=0)
    rate = agent.planner.action_values[0].max() * (1 - EXACT_DISCOUNT)
    assert rate == pytest.approx(world.optimum, abs=6e-4)
    rewards = aixi.run(agent, WorldEnv(world), 1500, seed=0).rewards
    assert f"{rate:.4g} a cycle" in agent.explain()
    assert max(agent.explain().action_values.values()) == 0
    assert rewards.mean() > world.optimum - 4 * rewards.std() / len(rewards) ** 0.5


@pytest.mark.parametrize("name", [name for name in WORLDS if name not in PUBLISHED])
def test_aimu_runs_or_raises_limit_error_in_remaining_environments(name):
    world = make_world(name)
    if name in ("pacman", "aiq", "bearing"):
        with pytest.raises(LimitError, match="every outcome listed"):
            aimu(world)
        return
    agent = aimu(world, seed=0, operations=10**7)
    assert len(aixi.run(agent, WorldEnv(world), 20, seed=0)) == 20
    assert agent.explain().action_values


def make_corridor(slip):
    """Going back pays a little at once; 30 steps forward pay a lot. Nothing is seen."""
    lines = ["discount: 0.5 states: 30 actions: back forth observations: 1 start: 0"]
    for cell in range(30):
        lines += [f"T: forth : {cell} : {(cell + 1) % 30} {1 - slip}"]
        lines += [f"T: forth : {cell} : {cell} {slip}"]
    lines += ["T: back reset O: * uniform R: back : * : * : * 0.1 R: forth : 29 : 0 : * 30"]
    return PomdpWorld(parse_pomdp("\n".join(lines)))


@pytest.mark.parametrize("slip", [0, 0.05])
def test_aimu_finds_reward_thirty_steps_away(slip):
    world = make_corridor(slip)
    assert aixi.run(aimu(world, operations=10**8), WorldEnv(world), 600, seed=0).mean_reward > 0.85


@pytest.mark.parametrize(
    "settings", [{"horizon": 5}, {"discount": 0.5}, {"horizon": 40, "discount": 0.5}]
)
def test_short_horizon_prefers_nearer_reward(settings):
    world = make_corridor(0)
    assert not aixi.run(aimu(world, **settings), WorldEnv(world), 10, seed=0).actions.any()


@pytest.mark.parametrize("settings", [{}, {"horizon": 6}])
@pytest.mark.parametrize(
    "world",
    [nim(), nim(first=False), tic_tac_toe("minimax", episodic=True, first=False)],
    ids=["nim", "nim second", "tic-tac-toe"],
)
def test_aimu_plays_minimax_against_minimax_opponent(world, settings):
    agent, env = aimu(world, seed=0, **settings), WorldEnv(world)
    for seed in range(6):
        observation, info = env.reset(seed=seed)
        agent.start(observation)
        value, ended = world.minimax.value(env.state, AGENT), False
        while not ended:
            assert len(agent.explain().action_values) == info["action_mask"].sum()
            action = agent.act(info["action_mask"])
            assert action in world.minimax.list_best_moves(env.state, AGENT)
            observation, reward, ended, _, info = env.step(action)
            agent.perceive(action, observation, reward, ended)
        assert reward == value


def test_belief_is_tracked_through_long_forced_history():
    world = make_world("tiger")
    agent = aimu(world, seed=0)
    agent.start(0)
    for heard in [1] * 40 + [2] * 39:
        agent.perceive(0, heard, -1)
    assert agent.act() == 0


@pytest.mark.parametrize(("name", "horizon"), [("nim", None), ("random-pomdp", None), ("nim", 2)])
def test_saved_agent_resumes_identically(name, horizon, tmp_path):
    world = make_world(name)
    agent = aimu(world, seed=1, horizon=horizon, operations=10**7)
    aixi.run(agent, WorldEnv(world), 10, seed=0)
    agent.save(tmp_path / "agent")
    runs = [
        aixi.run(a, WorldEnv(world), 50, seed=1) for a in (agent, aixi.load(tmp_path / "agent"))
    ]
    assert np.array_equal(runs[0].actions, runs[1].actions)


def test_invalid_discount_raises():
    with pytest.raises(InputError, match="between 0 and 1"):
        aimu(make_world("tiger"), discount=1)
