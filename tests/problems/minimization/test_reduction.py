from itertools import product

import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import aixi
from aixi.agents.registry import make_agent
from aixi.core.laws import check_model
from aixi.environments.function_minimization import FunctionMinimization
from aixi.environments.world_env import WorldEnv
from aixi.problems.minimization.reduction import fm_greedy, fm_mu, fm_xi


def run_episode(agent, world, values):
    """The points that the agent calls on a function with these values."""
    agent.start(0)
    points = []
    for call in range(len(world.alphas)):
        points.append(agent.act())
        agent.perceive(points[-1], *world.make_percept(call, values[points[-1]] - 1))
    return points


def compute_minimum_cost(functions, alphas):
    """The defining formula, with μ left unnormalised as a count of functions."""
    if not alphas:
        return 0
    return min(
        sum(
            alphas[0] * z * len(consistent) + compute_minimum_cost(consistent, alphas[1:])
            for z in {f[y] for f in functions}
            if (consistent := [f for f in functions if f[y] == z])
        )
        for y in range(len(functions[0]))
    )


@pytest.mark.parametrize(
    ("weights", "alphas"),
    [("last", [0, 0, 1]), ("sum", [1, 1, 1]), ("exponential", [np.e**-2, np.e**-1, 1])],
)
def test_fm_mu_attains_the_defining_formula(weights, alphas):
    functions = list(product([1, 2, 3], repeat=3))
    world = FunctionMinimization(points=3, values=3, calls=3, weights=weights)
    # The same seed for each function, so that ties are broken by one policy.
    costs = [
        np.dot(alphas, [f[y] for y in run_episode(fm_mu(world, 0), world, f)]) for f in functions
    ]
    assert sum(costs) == pytest.approx(compute_minimum_cost(functions, alphas))


@pytest.mark.parametrize("weights", ["last", "sum", "exponential"])
def test_greedy_repeats_suboptimal_point_and_lookahead_finds_minimum(weights):
    world = FunctionMinimization([[2, z] for z in (1, 2, 3, 4)], calls=6, weights=weights)
    assert run_episode(fm_greedy(world, seed=0), world, [2, 1]) == [0] * 6
    assert run_episode(fm_mu(world, seed=0), world, [2, 1])[-1] == 1


def test_fm_xi_prior_favours_simple_functions_and_has_full_support():
    world = FunctionMinimization("linear", points=3, values=3, calls=4, weights="last")
    prior = world.hypothesis_class().posterior
    assert prior["f = 2 2 2"] == pytest.approx(6 * prior["f = 1 2 3"])
    assert prior["f = 1 2 3"] == pytest.approx(6 * prior["f = 1 3 1"])
    agent = fm_xi(world, seed=0)
    for f in product([1, 2, 3], repeat=3):
        assert f[run_episode(agent, world, f)[-1]] == min(f)
    check_model(world.hypothesis_class(), 3)


def test_named_function_classes_have_expected_sizes():
    sizes = [len(FunctionMinimization(name, 3, 3).tables) for name in ("all", "linear", "valleys")]
    assert sizes == [27, 9, 22]


@pytest.mark.parametrize("name", ["aimu", "bayes"])
def test_general_agents_reach_optimal_return(name):
    env = WorldEnv("function-minimization", points=2, values=2, calls=3, weights="last")
    check_env(env, skip_render_check=True)
    returns = aixi.run(make_agent(name, env, seed=0), env, 300, seed=0).episode_returns
    assert returns.mean() == pytest.approx(-1.25, abs=0.12)


@pytest.mark.parametrize(
    "arguments",
    [
        {"weights": "first"},
        {"weights": [1]},
        {"points": 30},
        {"functions": [[1], [1, 2]]},
        {"calls": 0},
    ],
)
def test_function_minimization_raises_on_invalid_arguments(arguments):
    with pytest.raises(aixi.core.errors.AixiError):
        FunctionMinimization(**arguments)
