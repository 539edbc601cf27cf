from itertools import product

import numpy as np
import pytest
from scipy import sparse

from aixi.core.discounts import Geometric, Horizon
from aixi.core.errors import InputError
from aixi.models.dirichlet import DirichletTransitions
from aixi.models.markov import MarkovMixture
from aixi.planners.bayes_adaptive import BayesAdaptive, CertaintyEquivalent
from aixi.planners.expectimax.planner import Expectimax
from aixi.planners.value_iteration.mdp import MDP
from aixi.planners.value_iteration.solvers import policy_iteration, value_iteration

ALL_LEGAL = np.ones(2, bool)


def sample_mdp(seed):
    rng = np.random.default_rng(seed)
    return rng.dirichlet(np.full(4, 0.3), (4, 2)), rng.normal(size=(4, 2))


@pytest.mark.parametrize("gamma", [0.3, 0.9, 0.9999])
@pytest.mark.parametrize("solve", [value_iteration, policy_iteration])
def test_solver_equals_best_enumerated_policy(solve, gamma):
    for seed in range(5):
        transitions, rewards = sample_mdp(seed)
        values = [
            np.linalg.solve(np.eye(4) - gamma * transitions[range(4), p], rewards[range(4), p])
            for p in product((0, 1), repeat=4)
        ]
        assert solve(transitions, rewards, gamma).values == pytest.approx(np.max(values, 0))


def test_sparse_policy_iteration_matches_dense():
    transitions, rewards = sample_mdp(0)
    mdp = MDP(sparse.csr_array(transitions.reshape(-1, 4)), rewards, 0.9)
    actual, _ = mdp.iterate_policy(np.zeros_like)
    assert actual == pytest.approx(policy_iteration(transitions, rewards, 0.9).action_values)


def test_certainty_equivalence_is_value_iteration_on_the_mixture():
    (first, rewards), (second, _) = sample_mdp(0), sample_mdp(1)
    for model in (
        MarkovMixture({"first": first, "second": second}, rewards),
        DirichletTransitions(4, 2, rewards),
    ):
        model.update(0, percept := max(model.distribution(0)))
        solution = value_iteration(model.transitions, rewards, 0.5)
        fixed = CertaintyEquivalent(Geometric(0.5)).plan(model, ALL_LEGAL)
        assert fixed.values == pytest.approx(solution.action_values[percept.observation], abs=0.01)
        assert model.learning


def test_bayes_adaptive_is_exact_within_budget_and_approximate_beyond():
    (first, rewards), (second, _) = sample_mdp(2), sample_mdp(3)
    model, discount = MarkovMixture({"first": first, "second": second}, rewards), Horizon(5)
    exact = Expectimax(discount).plan(model, ALL_LEGAL).values
    assert BayesAdaptive(discount, budget=20_000).plan(model, ALL_LEGAL).values == pytest.approx(
        exact
    )
    cheap = BayesAdaptive(discount, budget=100).plan(model, ALL_LEGAL)
    assert cheap.tree.horizon < 5
    assert abs(cheap.values - exact).max() < abs(cheap.tree.values - exact).max() / 2


@pytest.mark.parametrize(
    ("transitions", "rewards", "gamma", "cause"),
    [
        ([[[0.5, 0.4]], [[0, 1]]], [0, 1], 0.9, r"transitions\[0, 0\] must"),
        ([[0.5, 0.5], [0, 1]], [0, 1], 0.9, "state, action, state"),
        ([[[1, 0]], [[0, 1]]], [0, 1, 2], 0.9, "rewards must be indexed"),
        ([[[1, 0]], [[0, 1]]], [0, np.nan], 0.9, "finite"),
        ([[[1, 0]], [[0, 1]]], [0, 1], 1, "between 0 and 1"),
    ],
)
def test_invalid_tables_and_discount_raise(transitions, rewards, gamma, cause):
    with pytest.raises(InputError, match=cause):
        value_iteration(transitions, rewards, gamma)
