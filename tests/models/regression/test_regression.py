import numpy as np
import pytest
from scipy.special import expit

from aixi.models.model_class import finish_search
from aixi.models.regression.basis import Input
from aixi.models.regression.censoring import impute_censored_values
from aixi.models.regression.memory import Memory
from aixi.models.regression.noise import Noise
from aixi.models.regression.percept_models import fit_outcomes
from aixi.models.regression.regression import (
    Candidates,
    Examples,
    HistoryInput,
    RegressionStack,
    fit_regression,
)
from aixi.models.regression.signals import find_reward_cuts
from aixi.models.regression.term_search import list_inputs

CANDIDATES = Candidates(range(5), {5: HistoryInput(1, False, True)}, {4})


def make_data(row_count=400):
    rng = np.random.default_rng(0)
    data = rng.normal(size=(row_count, 6))
    data[:, 4] = rng.integers(6, size=row_count)
    return data, rng.normal(0, 0.3, row_count)


def fit_values(data, values, is_binary=False):
    return finish_search(fit_regression(Examples(data, values, is_binary), CANDIDATES, None))


@pytest.mark.parametrize(
    ("function", "expected_inputs"),
    [
        (lambda x: 0 * x[0], []),
        (lambda x: 2 * x[1], [Input(1)]),
        (lambda x: np.sin(2 * x[0]) + x[3], [Input(0), Input(3)]),
        (lambda x: x[1] * x[2], [Input(1), Input(2)]),
        (lambda x: x[0] + x[5], [Input(0), Input(5)]),
        (lambda x: x[4], [Input(4)]),
        (lambda x: np.array([0, 3, -2, 1, 4, -1])[x[4].astype(int)], [Input(4, is_label=True)]),
    ],
)
def test_search_finds_the_relevant_inputs_and_their_order(function, expected_inputs):
    data, noise = make_data()
    regression = fit_values(data, function(data.T) + noise)
    assert list_inputs(regression.terms) == expected_inputs
    assert (regression.predict_rows(data) - function(data.T)).std() < 0.1


def test_subsampled_rare_class_keeps_its_probability():
    data, _ = make_data(8000)
    expected = expit(data[:, 2] - 4)
    labels = 1.0 * (np.random.default_rng(1).random(8000) < expected)
    actual = expit(fit_values(data, labels, is_binary=True).predict_rows(data))
    assert actual.mean() == pytest.approx(labels.mean(), rel=0.1)
    assert np.abs(actual - expected).mean() < 0.006


def test_termination_stays_probable_beyond_the_data():
    data, noise = make_data()
    is_last = np.cos(2.5 * data[:, 0].clip(-1.2, 1.2)) + noise < -0.8
    search = fit_outcomes(data, 0 * noise, is_last, np.zeros(0), CANDIDATES, [], None)
    model, rows = finish_search(search), np.zeros((3, 6))
    rows[:, 0] = data[:, 0].max(), 6, 10
    expected, *actual = model.predict_classes(rows)[0][0]
    assert any(term.length_scale for term in model.terms)
    assert actual == pytest.approx([expected] * 2)


def test_stack_equals_its_regressions():
    data, noise = make_data()
    targets = np.sin(2 * data[:, 0]), data[:, 4] % 2, data[:, 0] * data[:, 1]
    regressions = [fit_values(data, values + noise) for values in targets]
    expected = np.column_stack([regression.predict_rows(data) for regression in regressions])
    actual = RegressionStack.from_regressions(regressions).predict_rows(data)
    assert actual == pytest.approx(expected, abs=1e-4)


def test_imputation_recovers_the_slope_behind_a_bound():
    data, noise = make_data()
    values = np.maximum(data[:, 1] + noise, 0)
    latent = impute_censored_values(data, values)
    assert np.array_equal(np.maximum(latent, 0), values)
    assert np.polyfit(data[:, 1], latent, 1)[0] == pytest.approx(1, abs=0.08)


def test_noise_masses_sum_to_one_and_follow_the_local_scale():
    predictions = np.repeat([0.0, 1.0], 200)
    noise = Noise.from_rows(predictions, predictions + make_data()[1] * (1 + 4 * predictions))
    edges = np.array([-np.inf, -1, 0.5, 3, np.inf])
    assert noise.compute_masses(np.ones(4), edges[:-1], edges[1:]).sum() == pytest.approx(1)
    assert noise.scales[1] / noise.scales[0] == pytest.approx(5, rel=0.2)


@pytest.mark.parametrize(
    ("rewards", "expected"),
    [
        (np.linspace(0, 1, 50), []),
        ([-100, -100, *[-20] * 10, *np.linspace(6, 10, 40)], [-60, -7]),
        ([*[0] * 20, *range(1, 30)], [0.5]),
    ],
)
def test_reward_cuts_separate_clusters_and_atoms(rewards, expected):
    assert find_reward_cuts(np.array(rewards, float)) == expected


def test_memory_features_match_their_names():
    memory = Memory.from_fields(["x"], ["a"], [(0, 1.0, "1")])
    state = memory.start_state(np.array([1.0]))
    for reading, action in (2, 3), (4, 1), (7, 5):
        state = memory.advance_states(state, np.array([reading, action, 0, 0.0]))
    expected = {
        "x": 7,
        "the last change of x": 3,
        "the trend of x (decay 0.5)": 3 + 2 / 2 + 1 / 4,
        "a 1 cycle earlier": 5,
        "a 3 cycles earlier": 3,
        "the moving average of a (decay 0.5)": 5 / 2 + 1 / 4 + 3 / 8,
        "the cycles since a was 1": 1,
        "the step of the episode": 3,
    }
    assert {name: state[memory.names.index(name)] for name in expected} == expected
