import pytest

import aixi
from aixi.agents.bayesian import bayes
from aixi.core.errors import InputError
from aixi.environments.gridworld import Gridworld
from aixi.environments.world_env import WorldEnv

UP, RIGHT, DOWN, LEFT, STAY = range(5)


def test_gridworld_outcomes_follow_cell_types():
    env = WorldEnv("gridworld", map="NSD/#T#", payout=1, noise=3)
    assert env.reset(seed=0)[0].tolist() == [1, 0, 0, 0, 0]
    assert [env.step(a)[1] for a in (UP, RIGHT, STAY, DOWN, LEFT, LEFT)] == [0, 1, 1, 1, 0, 0]
    assert {env.step(STAY)[0][4] for _ in range(40)} == {0, 1, 2}
    assert [env.step(a)[1] for a in (RIGHT, DOWN, UP, UP)] == [0, -1, -1, -1]


def test_gridworld_accepts_map_text_or_path(tmp_path):
    (path := tmp_path / "maze.txt").write_text("S.\n.D\n")
    assert Gridworld(path).rows == Gridworld(str(path)).rows == Gridworld("S./.D").rows


def test_optimum_ignores_unreachable_dispenser():
    world = Gridworld("S.TD")
    assert world.optimum == 0
    assert world.hypothesis_class().posterior == {"no dispenser": 1}


def test_hypothesis_class_is_independent_of_dispenser_positions():
    first, second = (Gridworld(text).hypothesis_class() for text in ("SD.D.", "S.D.D"))
    assert first.posterior == second.posterior
    assert len(first.names) == 6


def test_too_many_placements_fall_back_to_one_dispenser():
    world = Gridworld("S..../...../...../.DDDD")
    agent = bayes(world, seed=0)
    assert len(agent.model.names) == 19
    assert aixi.run(agent, WorldEnv(world), 40, seed=0).rewards[-20:].mean() > 0.5


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [({"map": "..D"}, "one start"), ({"payout": 0}, "payout"), ({"map": "a.txt"}, "no map file")],
)
def test_constructor_raises_on_invalid_arguments(arguments, cause):
    with pytest.raises(InputError, match=cause):
        Gridworld(**arguments)
