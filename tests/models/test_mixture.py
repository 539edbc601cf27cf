import math

import numpy as np
import pytest

from aixi.core.discounts import Horizon
from aixi.core.errors import ImpossiblePerceptError, InputError
from aixi.core.model import Percept
from aixi.environments.bandits import CoinFlip
from aixi.environments.gridworld import Gridworld
from aixi.environments.hard_cases import HeavenHell
from aixi.models.mixture import Mixture
from aixi.models.parametric import ParameterGrid
from aixi.models.world_model import WorldModel
from aixi.planners.expectimax.planner import Expectimax

HEADS, TAILS = Percept(1, 1.0), Percept(0, 0.0)


def build_coin_mixture(prior=None, biases=(0.2, 0.9)):
    return Mixture({str(bias): WorldModel(CoinFlip(bias)) for bias in biases}, prior)


def test_mixture_applies_bayes_rule_to_unnormalized_named_prior():
    mixture = build_coin_mixture({"0.9": 1, "0.2": 3})
    assert mixture.probability(1, HEADS) == pytest.approx(0.375)
    mixture.update(1, HEADS)
    assert mixture.posterior == pytest.approx({"0.2": 0.4, "0.9": 0.6})
    assert mixture.hypotheses()[0] == pytest.approx(("0.9", 0.6, -math.log2(0.25 * 0.9)))


def test_mixture_weight_recovers_from_below_float_underflow():
    mixture = build_coin_mixture()
    for percept in [HEADS] * 600 + [TAILS] * 600:
        mixture.update(1, percept)
        mixture.commit()
    assert mixture.posterior["0.2"] == pytest.approx(1)


def test_mixture_is_unchanged_by_impossible_percept():
    mixture = build_coin_mixture()
    mixture.update(1, HEADS)
    before = mixture.posterior, mixture.key()
    with pytest.raises(ImpossiblePerceptError, match="every hypothesis"):
        mixture.update(1, Percept(1, 5.0))
    with pytest.raises(ImpossiblePerceptError):
        mixture.start(1)
    assert (mixture.posterior, mixture.key()) == before


def test_undo_restores_zero_weight_hypothesis():
    mixture = HeavenHell().hypothesis_class()
    mixture.update(0, Percept(0, 0.0))
    mixture.update(1, Percept(0, 0.0))
    assert list(mixture.posterior.values()) == [0, 1]
    mixture.undo()
    mixture.undo()
    assert mixture.distribution(1) == {Percept(0, 0.0): 0.5, Percept(0, 1.0): 0.5}


def test_frozen_mixture_keeps_its_weights():
    mixture = build_coin_mixture()
    mixture.freeze()
    mixture.update(1, HEADS)
    assert mixture.weights == pytest.approx([0.5, 0.5])


def test_family_action_values_equal_mixture_of_world_models():
    family = Gridworld("S.D/N#T").hypothesis_class()
    maps = "SD./N#T", "S.D/N#T"
    mixture = Mixture({text: WorldModel(Gridworld(text)) for text in maps})
    planner, legal = Expectimax(Horizon(5)), np.ones(5, bool)
    assert planner.plan(family, legal).values == pytest.approx(planner.plan(mixture, legal).values)


def test_parameter_grid_evaluates_all_points_in_one_call():
    calls = []

    def count_calls(state, action, bias):
        calls.append(len(bias))
        return {HEADS: bias, TAILS: 1 - bias}

    ParameterGrid(count_calls, {"bias": np.linspace(0, 1, 1000)}).update(1, HEADS)
    assert calls == [1000]


@pytest.mark.parametrize(
    ("prior", "cause"),
    [
        ([1, 0], "'0.9' must be positive"),
        ([1, np.inf], "positive"),
        ([1], "one weight to each"),
        ({"0.2": 1}, "'0.9' must be positive"),
        ({"0.2": 1, "0.99": 1}, "did you mean '0.9'"),
    ],
)
def test_mixture_raises_on_invalid_prior(prior, cause):
    with pytest.raises(InputError, match=cause):
        build_coin_mixture(prior)


def test_mixture_raises_on_empty_or_repeated_models():
    with pytest.raises(InputError, match="at least one"):
        Mixture({})
    with pytest.raises(InputError, match="its own"):
        Mixture(dict.fromkeys("ab", WorldModel(CoinFlip())))
