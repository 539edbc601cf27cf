import numpy as np
import pytest

import aixi
from aixi.agents.bayesian import BayesAgent, Thompson
from aixi.agents.registry import AGENTS, make_agent
from aixi.core.errors import ImpossiblePerceptError, InputError, LimitError
from aixi.environments.bandits import BernoulliBandit
from aixi.environments.world_env import WorldEnv
from aixi.models.mixture import Mixture
from aixi.models.world_model import WorldModel

NAMES = [name for name, entry in AGENTS.items() if entry.factory.startswith("bayesian:")]
REWARD_MAXIMIZERS = [name for name in NAMES if not name.startswith("ksa")]


def run_agent(name, world, cycles, seed=1, settings=None, **arguments):
    env = WorldEnv(world, **arguments)
    agent = make_agent(name, env, seed, **(settings or {}))
    return agent, aixi.run(agent, env, cycles, seed)


@pytest.mark.parametrize("name", REWARD_MAXIMIZERS)
def test_agent_reaches_dispenser_and_avoids_trap(name):
    agent, history = run_agent(name, "gridworld", 100, map="S.T./.#../...D")
    assert agent.explain().hypotheses[0].name == "dispenser at (2, 3)"
    assert history.rewards.min() == 0
    assert history.rewards[-30:].mean() > 0.5


@pytest.mark.parametrize("name", REWARD_MAXIMIZERS)
def test_agent_never_repeats_wrong_needle_action(name):
    _, history = run_agent(name, "needle", 12, actions=8, needle=7)
    wrong = history.actions[history.rewards == 0]
    assert len(set(wrong)) == len(wrong)
    assert history.rewards[-1] == 1


@pytest.mark.parametrize("name", ["bayes", "thompson", "optimistic"])
@pytest.mark.parametrize("arms", [(0.2, 0.8), (0.1, 0.2, 0.1, 0.9, 0.2)])
def test_agent_converges_to_best_arm(name, arms):
    _, history = run_agent(
        name, "bandit", 120, settings={"discount": 0.8, "budget": 100}, arms=arms
    )
    assert (history.actions[-40:] == np.argmax(arms)).mean() > 0.7


def test_general_class_learns_unobservable_maze():
    agent, history = run_agent("bayes", "1d-maze", 60, settings={"horizon": 3, "budget": 50})
    assert history.rewards[-20:].mean() == 0.5
    assert "cycle" in agent.explain().hypotheses[0].name


@pytest.mark.parametrize(("settings", "span"), [({"discount": 0.9}, 10), ({"horizon": 4}, 4)])
@pytest.mark.parametrize("arms", [(0.5, 0.5), (0.5,) * 5], ids=["grid", "Beta"])
def test_thompson_keeps_its_sample_for_an_effective_horizon(settings, span, arms):
    agent, actions = make_agent("thompson", WorldEnv("bandit", arms=arms), 0, **settings), []
    agent.start(0)
    for _ in range(6 * span):  # Nothing ever pays, so only commitment holds it to an arm.
        action, values = agent.act(), agent.explain().action_values
        actions.append(max(values, key=values.get))  # Unlike act, this breaks a tie one way.
        agent.perceive(action, 0, 0.0)
    segments = np.reshape(actions, (-1, span))
    assert (segments == segments[:, :1]).all()
    assert len(set(actions)) > 1


def test_thompson_learns_a_maze_that_needs_the_last_two_observations():
    agent, _ = run_agent("thompson", "cheese-maze", 1500, seed=0)
    assert agent.explain().hypotheses[0].name.endswith("2 observations")


@pytest.mark.parametrize("name", ["ksa-square", "ksa-shannon", "ksa-kl"])
def test_noise_attracts_entropy_agents_but_not_information_gain_agent(name):
    agent, history = run_agent(name, "gridworld", 25, map="NS...D", noise=8)
    on_noise = (history.observations[:, 3] == 1).mean()
    if name == "ksa-kl":
        assert agent.model.posterior["dispenser at (0, 5)"] == pytest.approx(1)
    else:
        assert on_noise == 1


@pytest.mark.parametrize("world", ["coin-flip", "gridworld", "1d-maze"])
@pytest.mark.parametrize("name", NAMES)
def test_saved_agent_resumes_and_explain_has_no_side_effects(name, world, tmp_path):
    agent, _ = run_agent(name, world, 3, settings={"horizon": 4, "budget": 10})
    agent.save(tmp_path / "agent.aixi")
    twin = aixi.load(tmp_path / "agent.aixi")
    assert twin.explain().action_values
    runs = [aixi.run(each, WorldEnv(world), 4, seed=2).actions for each in (agent, twin)]
    assert runs[0].tolist() == runs[1].tolist()


@pytest.mark.parametrize("name", NAMES)
def test_frozen_agent_exploits_without_learning(name):
    env = WorldEnv("bandit", arms=(0.5, 0.5))
    agent = make_agent(name, env, 0)
    agent.start(0)
    for _ in range(3):
        agent.perceive(1, 0, 1.0)
    frozen = agent.frozen()
    assert set(aixi.run(frozen, env, 20, seed=0).actions) == {1}
    assert frozen.model.posterior == agent.model.posterior


@pytest.mark.parametrize("name", ["bayes", "thompson", "optimistic"])
def test_agent_selects_only_legal_actions(name):
    agent = make_agent(name, WorldEnv("needle", actions=4), 0)
    agent.start(0)
    for allowed in range(4):
        assert agent.act(np.arange(4) == allowed) == allowed


@pytest.mark.parametrize("kind", [BayesAgent, Thompson])
def test_agent_learns_with_user_mixture(kind):
    worlds = {"left": BernoulliBandit((1, 0)), "right": BernoulliBandit((0, 1))}
    env = WorldEnv(worlds["right"])
    model = Mixture({name: WorldModel(world) for name, world in worlds.items()}, [99, 1])
    agent = kind(env.observation_space, env.action_space, model, seed=0)
    assert aixi.run(agent, env, 10).rewards.tolist() == [0] + [1] * 9
    with pytest.raises(ImpossiblePerceptError):
        agent.perceive(1, 0, 0.0)
    assert agent.act() == 1


def test_invalid_settings_and_unsupported_environments_raise():
    with pytest.raises(InputError, match="did you mean 'horizon'"):
        make_agent("bayes", WorldEnv("bandit"), horizn=3)
    with pytest.raises(InputError, match="not both"):
        make_agent("mdl", WorldEnv("bandit"), horizon=3, discount=0.5)
    with pytest.raises(LimitError, match="default agent"):
        make_agent("bayes", WorldEnv("tic-tac-toe"))


def test_bayes_on_tiger_names_cause_and_exploring_agent():
    agent, history = run_agent("bayes", "tiger", 20, settings={"budget": 20})
    assert set(history.rewards) == {-1}
    notice, cause, remedy = agent.explain().details
    assert "does not explore action open" in notice
    assert "discount" in cause
    assert "--agent thompson" in remedy
    assert not agent.frozen().explain().details


def test_comparison_shows_the_notice():
    results = aixi.compare(["bayes(budget=20)", "random"], ["tiger"], 1, 20, workers=1)
    assert [bool(row["notice"]) for row in results.runs] == [True, False]
    assert "in tiger, in 1 of 1 runs. Notice: the agent does not explore" in str(results)


@pytest.mark.parametrize("name", ["bayes", "mdl"])
def test_no_notice_once_posterior_is_certain(name):
    agent, _ = run_agent(name, "needle", 25, actions=4)
    assert "Notice" not in agent.explain()


def test_mdl_reports_abandoned_arm():
    agent = make_agent("mdl", WorldEnv("bandit", arms=(0.5,) * 5), 0)
    agent.start(0)
    for arm, reward in [(1, 0), (2, 0), (3, 0), (4, 0), *[(0, 0), (0, 1), (0, 1)] * 10]:
        agent.perceive(arm, 0, reward)
    assert "MDL follows one hypothesis" in agent.explain()


def test_mdl_explores_cheese_maze_until_reward_is_positive():
    _, history = run_agent("mdl", "cheese-maze", 1000, seed=2)
    assert history.rewards[-400:].mean() > 0


def test_mdl_on_tiger_opens_doors_and_then_reports_that_it_stopped():
    agent, history = run_agent("mdl", "tiger", 500, seed=0)
    assert set(history.actions) == {0, 1, 2}
    assert "does not explore action open" in agent.explain()
