from itertools import product

import numpy as np
import pytest

from aixi.core.discounts import Geometric, Horizon
from aixi.core.errors import ImpossiblePerceptError, InputError, LimitError
from aixi.core.model import Percept
from aixi.environments.bandits import BernoulliBandit
from aixi.models.deterministic import Deterministic
from aixi.models.mixture import Mixture
from aixi.models.world_model import WorldModel
from aixi.planners.expectimax.planner import Expectimax
from aixi.planners.functional import best_policy, interaction, total_reward
from aixi.planners.policy_values import policy_value


def sample_environment_class(seed, count=5):
    rng = np.random.default_rng(seed)
    pasts = [past for n in range(1, 9) for past in product((0, 1), repeat=n)]
    tables = [
        {p: Percept(0, float(rng.integers(2)), len(p) > 1 and rng.random() < 0.1) for p in pasts}
        for _ in range(count)
    ]
    weights = {table.__getitem__: rng.random() + 0.1 for table in tables}
    models = {str(i): Deterministic(q) for i, q in enumerate(weights)}
    return weights, Mixture(models, list(weights.values()))


@pytest.mark.parametrize("seed", range(8))
def test_functional_form_equals_iterative_form(seed):
    environments, mixture = sample_environment_class(seed)
    history = interaction(lambda _: 1, next(iter(environments)), seed % 2)
    for cycle in history:
        mixture.update(*cycle)
    best = best_policy(environments, 2, 3, history)
    plan = Expectimax(Horizon(3)).plan(mixture, np.ones(2, bool))
    assert best.values == pytest.approx(plan.values)
    followed = policy_value(mixture, lambda since: best.policy[history + since], Horizon(3))
    assert followed == pytest.approx(plan.value)


def test_total_reward_of_deterministic_pair_equals_reward_sum():
    def environment(actions):
        return Percept(0, float(sum(actions)))

    assert total_reward(lambda history: len(history) % 2, environment, 4) == 0 + 1 + 1 + 2
    assert total_reward(lambda history: len(history) % 2, environment, 4, first=3) == 1 + 2


def test_policy_value_of_random_policy_matches_expected():
    model = WorldModel(BernoulliBandit((0.2, 0.8)))
    value = policy_value(model, lambda _: [0.25, 0.75], Horizon(500), memory=0)
    assert value == pytest.approx(500 * 0.65)


def test_memory_shares_nodes_without_changing_the_value():
    def win_stay_lose_shift(history):
        return history[-1][0] ^ (history[-1][1].reward == 0) if history else 0

    model, discount = WorldModel(BernoulliBandit((0.2, 0.7))), Geometric(0.4)
    assert policy_value(model, win_stay_lose_shift, discount, memory=1) == pytest.approx(
        policy_value(model, win_stay_lose_shift, discount)
    )


def test_invalid_policy_and_oversized_search_raise():
    environments, mixture = sample_environment_class(0)
    with pytest.raises(InputError, match="an action or a distribution"):
        policy_value(mixture, lambda _: [0.5, 0.6], Horizon(2))
    with pytest.raises(LimitError, match="Expectimax"):
        best_policy(environments, 2, 8)
    with pytest.raises(ImpossiblePerceptError):
        best_policy(environments, 2, 2, [(0, Percept(0, 7.0))])
