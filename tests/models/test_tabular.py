import numpy as np
import pytest

from aixi.core.discounts import Horizon
from aixi.core.errors import ImpossiblePerceptError, InputError, LimitError
from aixi.core.laws import check_model
from aixi.core.model import Percept
from aixi.environments.tiger import Tiger
from aixi.environments.world_env import make_world
from aixi.models.tabular import TabularModel, tabulate
from aixi.models.world_model import WorldModel
from aixi.planners.expectimax.planner import Expectimax
from aixi.planners.rho_uct import RhoUCT


@pytest.mark.parametrize("name", ["tiger", "cheese-maze", "kuhn-poker", "nim", "random-pomdp"])
def test_tabular_model_obeys_laws_and_matches_world_model(name):
    world, rng = make_world(name), np.random.default_rng(0)
    model, oracle = TabularModel(tabulate(world)), WorldModel(world)
    check_model(model, world.action_space.n, cycles=6, samples=50)
    for _ in range(3):
        initial_observation = world.draw_opening(rng).observation
        assert model.start(initial_observation) == pytest.approx(oracle.start(initial_observation))
        for _ in range(10):
            action = int(rng.choice(np.arange(world.action_space.n)[oracle.legal()].ravel()))
            assert model.distribution(action) == pytest.approx(oracle.distribution(action))
            percept = oracle.sample(action, rng)
            model.update(action, percept)
            oracle.update(action, percept)
            if percept.terminated:
                assert not model.distribution(0)
                break


def test_tabular_model_is_unchanged_by_impossible_percept():
    model = TabularModel(tabulate(Tiger()))
    key = model.key()
    with pytest.raises(ImpossiblePerceptError):
        model.update(0, Percept(0, 7.0))
    assert model.key() == key


@pytest.mark.parametrize(("name", "arguments"), [("1d-maze", {}), ("nim", {"heaps": [2, 3]})])
def test_compiled_rho_uct_converges_to_expectimax(name, arguments):
    world = make_world(name, **arguments)
    model, legal = TabularModel(tabulate(world)), np.ones(world.action_space.n, bool)
    exact = Expectimax(Horizon(3)).plan(model, legal)
    sampled = RhoUCT(Horizon(3), 200_000).plan(model, legal, np.random.default_rng(0))
    assert sampled.value == pytest.approx(exact.value, abs=0.05)


def test_tabulate_raises_on_missing_mass_or_too_many_states():
    class Leaky(Tiger):
        def outcomes(self, state, action):
            return list(super().outcomes(state, action))[1:]

    with pytest.raises(InputError, match="sum to 1"):
        tabulate(Leaky())
    with pytest.raises(LimitError, match="states"):
        tabulate(make_world("counter"))
