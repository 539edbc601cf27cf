"""Each model class of the default agent is a lawful ``Model`` on its own."""

import gymnasium as gym
import numpy as np
import pytest

import aixi
from aixi.agents.default.registry import MODEL_CLASSES
from aixi.core.laws import check_model


class Corridor(gym.Env):
    """Four cells, observed as a one-hot image. The last pays and restarts."""

    observation_space, action_space = gym.spaces.Box(0, 1, (5, 5), np.int8), gym.spaces.Discrete(2)

    def observe_cell(self):
        return np.eye(25, dtype=np.int8)[self.cell].reshape(5, 5)

    def reset(self, *, seed=None, options=None):
        self.cell = 0
        return self.observe_cell(), {}

    def step(self, action):
        reward = float(self.cell == 3)
        self.cell = 0 if reward else max(self.cell + 2 * action - 1, 0)
        return self.observe_cell(), reward, False, False, {}


ENVS = {
    "contexts": lambda: aixi.make_env("biased-rps"),
    "regression": lambda: aixi.make_env("bandit", arms=np.linspace(0.1, 0.9, 9).tolist()),
    "hidden_states": lambda: aixi.make_env("tiger"),
    "programs": lambda: aixi.make_env("counter"),
    "action_features": lambda: aixi.make_env("coin-flip"),
    "scenes": Corridor,
    "positions": Corridor,
}


def fit_model(name, cycle_count):
    env, rng = ENVS[name](), np.random.default_rng(0)
    spaces = env.observation_space, env.action_space
    model = MODEL_CLASSES[name].from_spaces(*spaces)
    for cycle in aixi.run(aixi.make_agent("random", env, seed=0), env, cycle_count, seed=0):
        if cycle.initial_observation is not None:
            model.start(cycle.initial_observation)
        model.update(cycle.action, aixi.Percept(cycle.observation, cycle.reward, cycle.terminated))
        model.commit()
        if name == "programs":
            model.refit(rng)
    model.refit(rng)
    return model, env


@pytest.mark.parametrize("name", MODEL_CLASSES)
def test_fitted_class_obeys_the_model_laws(name):
    model, env = fit_model(name, 150)
    assert sum(model.distribution(0).values()) > 0.45  # Columns left to others are uniform.
    check_model(model, int(env.action_space.n), cycles=3, samples=20)


def test_hidden_markov_model_infers_the_tigers_two_states():
    assert fit_model("hidden_states", 1500)[0].get_name() == "2 hidden states"


@pytest.mark.parametrize("name", ["contexts", "action_features"])
def test_model_agent_learns_with_one_class(name):
    env = aixi.make_env("coin-flip", heads=0.9)
    spaces = env.observation_space, env.action_space
    model, planner = MODEL_CLASSES[name].from_spaces(*spaces), aixi.Expectimax(aixi.Horizon(1))
    history = aixi.run(aixi.ModelAgent(*spaces, model, planner, seed=0), env, 120, seed=0)
    assert np.mean(history.rewards[-60:]) > 0.75
