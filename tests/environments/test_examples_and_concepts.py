import itertools

import numpy as np
import pytest

import aixi
from aixi.agents.registry import make_agent
from aixi.core.errors import InputError
from aixi.core.laws import check_model
from aixi.core.model import Percept
from aixi.environments.concept import Concept
from aixi.environments.examples import Examples
from aixi.environments.world_env import WorldEnv
from aixi.models.mixture import Mixture
from aixi.models.world_model import WorldModel


def run_agent(world, cycles, seed=0, name="bayes"):
    env = WorldEnv(world)
    agent = make_agent(name, env, seed=seed, horizon=1)
    return agent, np.array(aixi.run(agent, env, cycles, seed).rewards)


@pytest.mark.parametrize("world", [Examples(3, 3), Examples(2, 4, right=2), Concept(bits=3)])
def test_hypothesis_classes_pass_check_model(world):
    model = world.hypothesis_class()
    model.start(world.openings()[0].observation)
    check_model(model, world.action_space.n, cycles=4, samples=50)


def test_relation_class_equals_mixture_over_all_relations():
    sets = list(itertools.combinations(range(3), 2))
    worlds = [
        Examples(2, 3, relation=[(z, v) for z in range(2) for v in choice[z]])
        for choice in itertools.product(sets, repeat=2)
    ]
    slow = Mixture({str(i): WorldModel(world) for i, world in enumerate(worlds)})
    fast, rng = worlds[0].hypothesis_class(), np.random.default_rng(0)
    outcome = worlds[5].draw_opening(rng)
    slow.start(outcome.observation), fast.start(outcome.observation)
    for action in (0, 1, 2, 0, 1):
        with fast.select_hypothesis(0) as truthful:
            assert truthful.distribution(action) == pytest.approx(slow.distribution(action))
        outcome = worlds[5].draw_outcome(outcome.state, action, rng)
        for model in (slow, fast):
            model.update(action, Percept(outcome.observation, outcome.reward))


def test_aixi_learns_faster_with_examples():
    mistakes = {}
    for rate in (0.5, 0.0):
        agent, rewards = run_agent(Examples(12, 8, example_rate=rate), 120)
        mistakes[rate] = (rewards == 0).sum()
        assert agent.model.posterior["the shown value pays"] == pytest.approx(
            1 if rate else 1 / 9, abs=1e-3
        )
    assert 2 * mistakes[0.5] < mistakes[0.0]


@pytest.mark.parametrize("world", [Examples(right=2), Concept()])
def test_aimu_makes_no_errors(world):
    assert set(run_agent(world, 20, name="aimu")[1]) == {world.optimum}


@pytest.mark.parametrize(
    ("formula", "expected_name"), [("p2 | ~p3", "p2 ∨ ¬p3"), ("p1 ^ p2", "any")]
)
def test_aixi_identifies_a_concept(formula, expected_name):
    agent, rewards = run_agent(Concept(formula, bits=3), 60)
    assert agent.model.hypotheses()[0].name.startswith(expected_name)
    assert not rewards[-15:].any()


@pytest.mark.parametrize(
    "arguments", [{"example_rate": 2}, {"relation": [(0, 1)]}, {"relation": [(0, 9)]}, {"right": 5}]
)
def test_constructor_raises_on_invalid_arguments(arguments):
    with pytest.raises(InputError):
        Examples(**arguments)
