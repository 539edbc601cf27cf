import math
from itertools import pairwise, product

import numpy as np
import pytest
from scipy import integrate, stats

from aixi.core.errors import ImpossiblePerceptError, InputError, LimitError
from aixi.core.model import Percept
from aixi.environments.world_env import make_world
from aixi.models.dirichlet import Dirichlet, DirichletTransitions
from aixi.models.hidden_dirichlet import HiddenDirichlet
from aixi.models.markov import MarkovMixture
from aixi.models.mixture import ParameterSample
from aixi.models.parametric import ParameterGrid, Particles
from aixi.models.world_model import WorldModel

ZERO, ONE = Percept(0, 0.0), Percept(1, 0.0)


def apply_observations(model, observations):
    for observation in observations:
        model.update(0, Percept(observation, 0.0))
        model.commit()
    return model


def predict_coin(state, action, bias):
    return {ZERO: 1 - bias, ONE: bias}


def test_world_model_belief_follows_bayes_rule_on_tiger():
    model = WorldModel(make_world("tiger"))
    percept = max(model.distribution(0))
    model.update(0, percept)
    model.update(0, percept)
    assert max(model.belief.values()) == pytest.approx(0.85**2 / (0.85**2 + 0.15**2))
    with pytest.raises(ImpossiblePerceptError, match="Tiger assigns probability 0"):
        model.update(0, ZERO)


def test_world_model_stays_exact_when_keys_collide(monkeypatch):
    monkeypatch.setattr("aixi.models.world_model.MAX_CACHED_STATES", 30)
    model = WorldModel(make_world("tiger"))
    left, right = model.distribution(0)
    for percept in [left] * 60 + [right] * 60:
        model.update(0, percept)
        model.commit()
    assert list(model.belief.values()) == pytest.approx([0.5, 0.5])


def test_markov_mixture_tracks_state():
    sticky, alternating = [[[0.9, 0.1]], [[0.1, 0.9]]], [[[0.2, 0.8]], [[0.8, 0.2]]]
    model = apply_observations(
        MarkovMixture({"sticky": sticky, "restless": alternating}, [0, 0]), [1, 1]
    )
    weight = 0.09 / (0.09 + 0.16)
    assert model.posterior["sticky"] == pytest.approx(weight)
    assert model.probability(0, ONE) == pytest.approx(weight * 0.9 + (1 - weight) * 0.2)


def test_dirichlet_transitions_follow_laplace_rule():
    model = apply_observations(DirichletTransitions(2, 1, [0, 0], concentration=1), [0, 0, 1, 0])
    assert model.transitions[:, 0] == pytest.approx(np.array([[3 / 5, 2 / 5], [2 / 3, 1 / 3]]))


def test_dirichlet_information_gain_equals_kl_integral():
    model = apply_observations(DirichletTransitions(2, 1, [0, 0], concentration=1), [0, 0])
    before, after = stats.beta(1, 3).pdf, stats.beta(2, 3).pdf
    divergence, _ = integrate.quad(lambda p: after(p) * math.log2(after(p) / before(p)), 0, 1)
    assert model.information_gain(0, ONE) == pytest.approx(divergence, rel=1e-5)


def test_dirichlet_posterior_selects_true_context_length():
    model = apply_observations(Dirichlet([[ZERO, ONE]], memory=3), [0, 0, 1] * 30)
    assert model.hypotheses()[0].name == "percepts depend on the last 2 cycles"
    assert model.probability(0, ZERO) > 0.95


def test_dirichlet_parameter_samples_follow_beta_posterior():
    model = apply_observations(Dirichlet([[ZERO, ONE]], concentration=1), [0, 0])
    rng = np.random.default_rng(0)
    draws = []
    for _ in range(400):
        with model.select_hypothesis(0, ParameterSample(rng, {})) as drawn:
            draws.append(drawn.distribution(0)[ONE])
    assert stats.kstest(draws, stats.beta(1, 3).cdf).pvalue > 0.001
    assert model.probability(0, ONE) == pytest.approx(1 / 4)


def test_parameter_grid_mean_approximates_beta_posterior():
    grid = apply_observations(
        ParameterGrid(predict_coin, {"bias": np.linspace(0.001, 0.999, 500)}), [1, 1, 1, 0]
    )
    assert grid.mean["bias"] == pytest.approx(4 / 6, abs=1e-4)


def test_particles_track_concentrating_posterior():
    flips = (np.random.default_rng(0).random(2000) < 0.3).astype(int).tolist()
    model = apply_observations(Particles(predict_coin, {"bias": (0, 1)}, count=200), flips)
    exact = stats.beta(1 + sum(flips), 1 + len(flips) - sum(flips))
    spread = math.sqrt((model.points[0] - model.mean["bias"]) ** 2 @ model.weights)
    assert model.mean["bias"] == pytest.approx(exact.mean(), abs=exact.std() / 2)
    assert spread == pytest.approx(exact.std(), rel=0.3)
    assert 1 / (model.weights @ model.weights) >= 100


def test_parameter_grid_raises_on_invalid_rule_or_size():
    with pytest.raises(InputError, match="sum to at most 1"):
        ParameterGrid(predict_coin, {"bias": [0.5, 1.5]}).distribution(0)
    with pytest.raises(LimitError, match="grid points"):
        ParameterGrid(predict_coin, dict.fromkeys("abcdef", range(100)))


SENSOR = np.array([[0.9, 0.1], [0.2, 0.8]])


def build_hidden_model(**settings):
    return HiddenDirichlet(np.ones((2, 1, 2)), SENSOR, [0, 0], [1, 0], **settings)


def test_hidden_dirichlet_equals_sum_over_paths():
    observations, expected = [1, 0, 0, 1, 1], np.zeros(2)
    for path in product((0, 1), repeat=len(observations)):
        counts, probability = np.ones((2, 2)), SENSOR[path, observations].prod()
        for state, after in pairwise((0, *path)):
            probability *= counts[state, after] / counts[state].sum()
            counts[state, after] += 1
        expected[path[-1]] += probability
    model = apply_observations(build_hidden_model(), observations)
    assert model.exact
    assert model.belief == pytest.approx(expected / expected.sum())


def test_hidden_dirichlet_learns_transitions_after_resampling():
    model = apply_observations(build_hidden_model(max_support=30), [1, 0] * 40)
    assert not model.exact
    assert model.transitions[0, 0, 1] > 0.8 < model.transitions[1, 0, 0]
    before = model.distribution(0)
    model.freeze()
    assert model.distribution(0) == pytest.approx(before, abs=0.02)
    learned = model.transitions
    assert apply_observations(model, [0] * 10).transitions == pytest.approx(learned)
