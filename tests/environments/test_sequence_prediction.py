import numpy as np
import pytest

import aixi
from aixi.agents.bayesian import bayes
from aixi.core.discounts import Horizon
from aixi.core.errors import InputError
from aixi.core.model import Percept
from aixi.environments.hard_cases import HeavenHell
from aixi.environments.sequence_prediction import SequencePrediction, likeliest_symbol
from aixi.environments.world_env import WorldEnv
from aixi.models.mixture import Mixture
from aixi.models.world_model import WorldModel
from aixi.planners.expectimax.planner import Expectimax

BOTH = np.ones(2, bool)


@pytest.mark.parametrize("horizon", [1, 2, 7])
@pytest.mark.parametrize("seed", range(4))
def test_aimu_matches_optimal_predictor_from_rewards_only(seed, horizon):
    rng = np.random.default_rng(seed)
    chain, symbol = rng.dirichlet([2, 2], 2), 0
    model = WorldModel(SequencePrediction(chain=chain))
    for _ in range(30):
        action = Expectimax(Horizon(horizon)).plan(model, BOTH).action
        assert action == chain[symbol].argmax()
        symbol = rng.choice(2, p=chain[symbol])
        model.update(action, Percept(0, float(action == symbol)))


def test_sequence_prediction_accepts_integer_pattern():
    assert SequencePrediction(110).pattern == [1, 1, 0]


def test_aixi_differs_from_predictor_with_larger_class():
    def sources(reveal):
        return {z: WorldModel(SequencePrediction(z, reveal=reveal)) for z in "01"}

    assert likeliest_symbol(Mixture(sources(True), [3, 2])) == 0
    assert Expectimax(Horizon(1)).plan(Mixture(sources(False), [3, 2]), BOTH).action == 0
    wider = Mixture({**sources(False), "doors": WorldModel(HeavenHell(1))}, [3, 2, 2])
    assert Expectimax(Horizon(1)).plan(wider, BOTH).action == 1


@pytest.mark.parametrize("pattern", ["1", "0110", "00101", "201", "0010111"])
def test_aixi_satisfies_weak_error_bound(pattern):
    world = SequencePrediction(pattern)
    agent = bayes(world, seed=0, horizon=1)
    weight = agent.model.posterior["repeat " + " ".join(pattern)]
    rewards = aixi.run(agent, WorldEnv(world), 80).rewards
    assert (rewards == 0).sum() < 1 / weight
    assert rewards[-30:].all()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"pattern": "ab"}, "digits"),
        ({"pattern": []}, "at least 1"),
        ({"pattern": "02", "symbols": 2}, "at least 3"),
        ({"noise": 2}, "noise"),
        ({"chain": [[0.5, 0.6], [1, 0]]}, "sum to 1"),
    ],
)
def test_constructor_raises_on_invalid_arguments(arguments, cause):
    with pytest.raises(InputError, match=cause):
        SequencePrediction(**arguments)
