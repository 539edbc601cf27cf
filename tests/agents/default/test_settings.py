import gymnasium as gym
import numpy as np
import pytest

import aixi
from aixi.agents.default.config import AgentConfig
from aixi.core.errors import InputError, InputTypeError

SPACES = gym.spaces.Discrete(2), gym.spaces.Discrete(2)


class FixedScores:
    def __init__(self, scores):
        self.scores, self.horizons = scores, []

    def score_actions(self, posterior, legal, rng):
        self.horizons.append(posterior.horizon)
        return np.array(self.scores)


def list_hypothesis_names(agent):
    return [hypothesis.name for hypothesis in agent.explain().hypotheses]


def test_users_rule_is_copied_and_sees_the_remaining_lifetime(train_agent):
    rule = FixedScores([0.0, 1.0])
    agent, history = train_agent("coin-flip", 30, exploration=rule, lifetime=40)
    assert set(history.actions[1:]) == {1}
    assert agent.exploration.horizons == list(range(38, 9, -1))
    assert not rule.horizons


def test_rule_must_score_every_action(train_agent):
    with pytest.raises(InputError, match="each of the 2 actions"):
        train_agent("coin-flip", 3, exploration=FixedScores([0.0]))


@pytest.mark.parametrize("name", ["information", "thompson"])
def test_named_rule_finds_the_best_arm(train_agent, name):
    env = aixi.make_env("bandit", arms=(0.2, 0.8, 0.3))
    assert np.mean(train_agent(env, 400, exploration=name)[1].rewards[-200:]) > 0.65


@pytest.mark.parametrize("settings", [{"exploration": "greedy"}, {"lifetime": 1}])
def test_agent_without_a_future_takes_the_best_valued_action(train_agent, settings):
    agent, _ = train_agent("coin-flip", 20, **settings)
    for _ in range(30):
        values = list(agent.explain().action_values.values())
        action = agent.act()
        assert values[action] == pytest.approx(0, abs=0.01)
        agent.perceive(action, 1, float(action))


@pytest.mark.parametrize(
    ("settings", "expected"), [({}, 2), ({"discount": 0.2}, 1), ({"horizon": 1}, 1)]
)
def test_discount_prefers_the_sooner_reward(train_agent, make_rule_env, settings, expected):
    def pay_now_or_later(state, action, cycle, rng):
        next_state = int(state == 0 and action == 1)
        return next_state, next_state, 4.0 if state else 1.0 - action

    env = make_rule_env(pay_now_or_later, 2)
    agent = train_agent(env, 100, **settings)[0].frozen()
    assert np.mean(aixi.run(agent, env, 40).rewards[-20:]) == expected


def test_true_hypothesis_leads_and_a_refuted_one_leaves(train_agent):
    biases = {"true": 0.7, "refuted": 1.0}
    worlds = {
        name: aixi.make_env("coin-flip", heads=p).unwrapped.world for name, p in biases.items()
    }
    hypotheses = {name: aixi.WorldModel(world) for name, world in worlds.items()}
    agent, _ = train_agent(aixi.make_env("coin-flip", heads=0.7), 30, hypotheses=hypotheses)
    assert list_hypothesis_names(agent)[0] == "true"
    assert "refuted" not in list_hypothesis_names(agent)


@pytest.mark.parametrize(
    "settings", [{"programs": False}, {"config": AgentConfig(excluded_classes=("programs",))}]
)
def test_excluded_class_is_not_in_the_mixture(train_agent, settings):
    assert "programs" not in list_hypothesis_names(train_agent("counter", 60, **settings)[0])


def test_keywords_take_precedence_over_the_config():
    agent = aixi.Agent(*SPACES, lifetime=5, config=AgentConfig(lifetime=9, compute=2.0))
    assert agent.mixture.config == AgentConfig(lifetime=5, compute=2.0)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"lifetime": 0}, "lifetime"),
        ({"lifetime": 2.5}, "lifetime"),
        ({"discount": 1.5}, "discount"),
        ({"discount": 0.5, "horizon": 2}, "not both"),
        ({"horizon": 0}, "horizon"),
        ({"compute": float("nan")}, "compute"),
        ({"compute": 1000}, "limit"),
        ({"exploration": "thomson"}, "thompson"),
        ({"exploration": FixedScores}, "score_actions"),
        ({"hypotheses": [1]}, "hypotheses"),
        ({"hypotheses": {"name": 1}}, "aixi.Model"),
        ({"config": {"compute": 2}}, "AgentConfig"),
    ],
)
def test_invalid_setting_is_named(settings, message):
    with pytest.raises((InputError, InputTypeError), match=message):
        aixi.Agent(*SPACES, **settings)
