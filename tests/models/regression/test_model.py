"""The regression class, through the default agent and as a plain model."""

import copy
import io

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete, Text

import aixi
from aixi.agents.default.config import AgentConfig
from aixi.agents.default.registry import MODEL_CLASSES
from aixi.core.laws import check_model
from aixi.core.model import Percept
from aixi.core.plot import Plot
from aixi.experiments.reports.model_plots import add_model_plots, draw_plots
from aixi.experiments.reports.page import Page
from aixi.models.regression.model import RegressionModel

CONFIG = AgentConfig(excluded_classes=tuple(set(MODEL_CLASSES) - {"contexts", "regression"}))


class Tank(gym.Env):
    """Inflow arrives a cycle late. The level is sometimes missing, and the rest is irrelevant."""

    observation_space = Dict(gauges=Box(-np.inf, np.inf, (2,), np.float64), note=Text(5))
    action_space = Discrete(5)

    def __init__(self, unit=1.0, offset=0.0):
        self.unit, self.offset = unit, offset

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.level, self.pending = 0.0, 0
        return self.read_gauges(), {}

    def read_gauges(self):
        level = self.level if self.np_random.random() > 0.05 else np.nan
        gauges = np.array([level, self.np_random.normal()]) * self.unit + self.offset
        return {"gauges": gauges, "note": "ok"}

    def step(self, action):
        self.level = 0.8 * self.level + self.pending + self.np_random.normal(0, 0.5)
        self.pending = action
        return self.read_gauges(), -abs(self.level - 12) * self.unit, False, False, {}


def continue_run(agent, env, cycle_count):
    actions, rewards = [], []
    for _ in range(cycle_count):
        actions.append(agent.act())
        observation, reward, terminated, truncated, _ = env.step(actions[-1])
        agent.perceive(actions[-1], observation, reward, terminated)
        rewards.append(reward)
        if terminated or truncated:
            agent.start(env.reset()[0])
    return actions, rewards


def start_agent(env):
    agent = aixi.Agent(env.observation_space, env.action_space, seed=0, config=CONFIG)
    agent.start(env.reset(seed=0)[0])
    return agent


@pytest.fixture(scope="module")
def trained():
    env = Tank()
    agent = start_agent(env)
    return agent, env, continue_run(agent, env, 400)


def test_agent_controls_a_delayed_level_with_missing_readings(trained):
    assert np.mean(trained[2][1][-100:]) > -1.0  # The best constant action earns about −2.


def test_actions_do_not_depend_on_units_or_offsets(trained):
    env = Tank(2.0**-40, 2.0**-30)
    assert continue_run(start_agent(env), env, 100)[0] == trained[2][0][:100]


def test_explanation_names_the_delay_and_the_irrelevant_field(trained):
    explanation = trained[0].explain()
    assert explanation.hypotheses[0].name == "regression"
    assert "action 1 cycle earlier: rises linearly" in explanation
    (unused,) = [line for line in explanation.details if line.startswith("No effect")]
    assert "['gauges'][1]" in unused
    assert "['gauges'][0]" not in unused


def test_report_plots_the_effects_and_the_policy(trained):
    plots = trained[0].list_plots()
    (delay,) = [
        plot
        for plot in plots
        if plot.x_label == "action 1 cycle earlier" and plot.section == "effects"
    ]
    assert np.polyfit(delay.x, delay.y, 1)[0] == pytest.approx(1, abs=0.1)
    page = Page("run")
    add_model_plots(page, [list(plot) for plot in plots])
    assert list(page.figures) == ["effects", "policy"]


def test_exported_environment_reproduces_the_dynamics(trained):
    env = trained[0].export_model()
    observation, _ = env.reset(seed=0)
    assert observation in env.observation_space
    steps = [env.step(2) for _ in range(300)][50:]
    assert np.mean([step[0]["gauges"][0] for step in steps]) == pytest.approx(10, abs=0.7)
    assert np.mean([step[1] for step in steps]) == pytest.approx(-2, abs=0.7)


def test_sampled_problems_scatter_around_the_most_probable_one(trained):
    model, rng = trained[0].mixture.leading_segment.map_member.model, np.random.default_rng(0)
    problems = [model.build_problem(), *[model.sample_problem(rng) for _ in range(100)]]
    arguments = model.fit.visited_states[:1], problems[0].actions[:1], None
    cycles = [problem.simulate_cycle(*arguments) for problem in problems]
    for expected, *draws in [
        [c.next_states[0, 0, 0] for c in cycles],
        [c.rewards[0] for c in cycles],
    ]:
        assert 1e-4 < np.std(draws) < 0.5
        assert np.mean(draws) == pytest.approx(expected, abs=0.5 * np.std(draws))


def test_saved_agent_resumes_exactly(trained):
    agent, env = copy.deepcopy(trained[:2])
    file = io.BytesIO()
    agent.save(file)
    file.seek(0)
    actual = continue_run(aixi.load(file), copy.deepcopy(env), 60)
    assert actual == continue_run(agent, env, 60)


def test_agent_balances_the_pole():
    env = gym.make("CartPole-v1")
    agent = start_agent(env)
    continue_run(agent, env, 400)
    agent = agent.frozen()
    agent.start(env.reset(seed=1)[0])
    continue_run(agent, env, 100)
    assert env.get_wrapper_attr("_elapsed_steps") == 100


def test_real_actions_are_refined_between_grid_points():
    optimum, rng = np.array([0.13, -0.52, 0.71, 0.33]), np.random.default_rng(0)
    agent = aixi.Agent(Discrete(1), Box(-1.0, 1.0, (4,)), seed=0, config=CONFIG)
    agent.start(0)
    for _ in range(200):
        action = agent.act()
        agent.perceive(action, 0, -((action - optimum) ** 2).sum() + rng.normal(0, 0.02))
    assert agent.frozen().act() == pytest.approx(optimum, abs=0.15)


def test_model_obeys_the_laws_of_probability():
    model = RegressionModel.from_spaces(Discrete(4), Discrete(8))
    rng, state = np.random.default_rng(0), 0
    model.start(state)
    for action in rng.integers(8, size=80).tolist():
        state = int(np.clip(state + (action - rng.integers(8)) // 2, 0, 3))
        model.update(action, Percept(state, float(action > rng.integers(7))))
    model.refit(rng)
    assert 0.9 < sum(model.distribution(3).values()) <= 1
    check_model(model, 8, cycles=2, samples=20)


def test_noiseless_bandit_is_not_explored_after_it_is_learned():
    agent, actions = aixi.Agent(Discrete(1), Discrete(12), seed=0, config=CONFIG), []
    agent.start(0)
    for _ in range(120):
        actions.append(agent.act())
        agent.perceive(actions[-1], 0, actions[-1])
    assert set(actions[60:]) == {11}


def test_class_has_no_fit_where_no_field_has_many_values():
    env = aixi.make_env("tiger")
    agent = start_agent(env)
    continue_run(agent, env, 100)
    assert [hypothesis.name for hypothesis in agent.explain().hypotheses] == ["contexts"]


def test_a_plot_of_few_values_lists_them():
    plot = Plot("policy", "x", "y", [0, 1, 1], [0.5, 0.2, 0.1], True, "best action", [0, 2, 2])
    (axes,) = draw_plots([plot]).axes  # A colour bar would be a second one.
    assert axes.get_xticks().tolist() == [0, 1]
    assert len(axes.get_legend().get_texts()) == 2
