"""The filter for noisy readings: its derivatives, its fit, and its use in a model."""

import copy
import io

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.spaces import Box, Discrete

import aixi
from aixi.agents.default.config import AgentConfig
from aixi.agents.default.registry import MODEL_CLASSES
from aixi.models.model_class import FitRound, finish_search
from aixi.models.regression.basis import INTERCEPT, Design, Input, Term
from aixi.models.regression.dynamics_search import find_dynamics
from aixi.models.regression.field_search import FieldSearch
from aixi.models.regression.filter_rows import FilterFit, FilterRows
from aixi.models.regression.regression import Regression
from aixi.models.regression.state_filter import StateFilter

CONFIG = AgentConfig(excluded_classes=tuple(set(MODEL_CLASSES) - {"contexts", "regression"}))
SENSOR_NOISE = 1.0


class Cart(gym.Env):
    """A force moves a cart on a spring. Only a noisy position is read, and some readings fail."""

    observation_space, action_space = Box(-np.inf, np.inf, (1,), np.float64), Discrete(3)

    def __init__(self, unit=1.0, offset=0.0):
        self.unit, self.offset = unit, offset

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.position, self.velocity, self.step_count = self.np_random.uniform(-6, 6), 0.0, 0
        return self.read_sensor(), {}

    def read_sensor(self):
        reading = self.position + self.np_random.normal(0, SENSOR_NOISE)
        is_missing = self.np_random.random() < 0.05
        return np.array([np.nan if is_missing else reading * self.unit + self.offset])

    def step(self, action):
        self.velocity += 0.15 * (action - 1) - 0.02 * self.position
        self.position += self.velocity
        self.step_count += 1
        reward = -abs(self.position) + self.np_random.normal(0, 2)
        return self.read_sensor(), reward, False, self.step_count == 40, {}


def run_cart(env, cycle_count):
    agent = aixi.Agent(env.observation_space, env.action_space, seed=0, config=CONFIG)
    agent.start(env.reset(seed=0)[0])
    return agent, continue_run(agent, env, cycle_count)


def continue_run(agent, env, cycle_count):
    """Return the action, and the position after it, of each cycle."""
    steps = []
    for _ in range(cycle_count):
        action = agent.act()
        observation, reward, _, truncated, _ = env.step(action)
        agent.perceive(action, observation, reward)
        steps.append((action, env.position))
        if truncated:
            agent.start(env.reset()[0])
    return steps


@pytest.fixture(scope="module")
def trained():
    env = Cart()
    agent, steps = run_cart(env, 500)
    return agent, env, steps


def test_jacobian_equals_finite_differences():
    rng, terms = (
        np.random.default_rng(0),
        [INTERCEPT, Term((Input(2),)), Term((Input(0), Input(3)))],
    )
    data, readings = rng.normal(size=(30, 4)), rng.normal(size=(30, 2))
    readings[[4, 21], [0, 1]] = np.nan
    columns, design = np.array([[0, 1], [2, 3]]), Design.from_data(data, range(4), ())
    rows = FilterRows(data, readings, np.r_[0:16, 0:14], columns)

    def run_filter(parameters):
        basis, state_filter = (
            design.build_basis(terms)[0],
            StateFilter(columns, parameters[:12].reshape(3, 2, 2)),
        )
        regressions = [Regression(basis, w, None, None, 0) for w in np.split(parameters[12:], 2)]
        fit = FilterFit(state_filter, regressions)
        return fit, rows.filter_fitted_rows(fit, data)

    def compute_predictions(parameters):
        return -rows.compute_innovations(run_filter(parameters)[1])

    parameters = rng.uniform(0.1, 0.3, 18)
    fit, trajectory = run_filter(parameters)
    filtered = Design(design.encoding, design.indices, design.encoding.encode_rows(trajectory.data))
    features = np.hstack([filtered.compute_features(term) for term in terms])[rows.fitted_rows]
    shifted = np.stack([compute_predictions(parameters + step) for step in 1e-6 * np.eye(18)], 2)
    expected = (shifted - compute_predictions(parameters)[..., None]) / 1e-6
    actual = rows.compute_jacobian(fit, trajectory, [features] * 2)
    assert actual == pytest.approx(expected, abs=1e-3)


def test_tracker_equals_the_batch_filter_and_beats_the_sensor(trained):
    model = trained[0].mixture.leading_segment.map_member.model
    fit_round = FitRound.from_history(model.features, 0)
    search = FieldSearch(model.table, fit_round, model.fit.dynamics)
    dynamics, states = finish_search(find_dynamics(search)), [np.zeros_like(model.state)]
    for row in range(model.table.row_count):
        states.append(dynamics.track_row(model.table, row, states[-1]))
    states, columns = np.array(states[1:]), dynamics.state_filter.columns.ravel()
    assert len(columns) == 2
    assert states[fit_round.rows - 1][:, columns] == pytest.approx(
        search.data[:, columns], abs=1e-4
    )
    assert dynamics.compute_current_state(model.table)[columns] == pytest.approx(
        states[-1, columns]
    )
    standardizer = dynamics.standardizer
    levels = states[fit_round.rows, 0] * standardizer.deviations[2] + standardizer.means[2]
    errors = levels - [position for _, position in trained[2]]
    assert errors.std() < 0.6 * SENSOR_NOISE


def test_agent_centres_the_cart_and_names_the_estimates(trained):
    assert np.abs([position for _, position in trained[2][-20:]]).mean() < 1.5
    assert "the estimated change of observation[0]" in trained[0].explain()


def test_filtered_actions_do_not_depend_on_units_or_offsets(trained):
    assert run_cart(Cart(1e-7, 3e-4), 300)[1] == trained[2][:300]


def test_saved_agent_with_a_filter_resumes_exactly(trained):
    agent, env = copy.deepcopy(trained[:2])
    file = io.BytesIO()
    agent.save(file)
    file.seek(0)
    actual = continue_run(aixi.load(file), copy.deepcopy(env), 100)
    assert actual == continue_run(agent, env, 100)
