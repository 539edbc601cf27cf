"""The default agent's predictions obey the laws of probability, and depend on no units."""

import copy
import math
from itertools import product

import gymnasium as gym
import numpy as np
import pytest

import aixi
from aixi.models.context_tree.model import ContextTreeModel

ENV_NAMES = "tiger", "biased-rps", "counter"


def run_cycles(agent, env, cycle_count, before_perceiving=lambda *cycle: None):
    """Run a continuing environment, and return the actions."""
    agent.start(env.reset(seed=0)[0])
    actions = []
    for _ in range(cycle_count):
        actions.append(action := agent.act())
        cycle = action, *env.step(action)[:3]
        before_perceiving(*cycle)
        agent.perceive(*cycle)
    return actions


@pytest.mark.parametrize("name", ENV_NAMES)
def test_probabilities_sum_to_at_most_one_and_give_the_code_length(name):
    env = aixi.make_env(name)
    agent, seen_rewards, bits, totals = aixi.make_agent("default", env, seed=0), set(), [], []

    def add_prediction(action, *percept):
        bits.append(-math.log2(agent.probability(action, *percept)))
        if agent.cycles % 10 == 0:
            rewards = [*seen_rewards, 0.123]  # Every unseen reward belongs to one class.
            percepts = product(range(env.observation_space.n), rewards, (False, True))
            totals.append(sum(agent.probability(action, *other) for other in percepts))
        seen_rewards.add(percept[1])

    run_cycles(agent, env, 200, add_prediction)
    assert max(totals) <= 1 + 1e-9
    assert totals[-1] > 0.95
    assert agent.code_length == pytest.approx(sum(bits))


@pytest.mark.parametrize("name", ENV_NAMES)
def test_seed_reproduces_a_run_whatever_is_queried(name):
    env = aixi.make_env(name)
    plain, queried, other = (aixi.make_agent("default", env, seed=seed) for seed in (0, 0, 1))

    def query_agent(action, observation, reward, terminated):
        queried.probability((action + 1) % env.action_space.n, 0, 0.123)
        queried.situation()
        if queried.cycles % 7 == 0:
            queried.explain()
            queried.frozen().act()

    expected = run_cycles(plain, env, 150)
    assert run_cycles(queried, env, 150, query_agent) == expected
    assert queried.code_length == plain.code_length
    assert run_cycles(other, env, 150) != expected


@pytest.mark.parametrize(("scale", "offset"), [(2.0**-40, 0), (2.0**600, 0), (4, -1024)])
def test_reward_units_change_no_action(train_agent, scale, offset):
    env = gym.wrappers.TransformReward(aixi.make_env("biased-rps"), lambda r: scale * r + offset)
    expected, actual = (train_agent(item, 150)[1].actions for item in ("biased-rps", env))
    assert list(actual) == list(expected)


def test_observation_labels_change_no_action(train_agent):
    env = aixi.make_env("biased-rps")
    size = env.observation_space.n
    env = gym.wrappers.TransformObservation(env, lambda x: size - 1 - x, env.observation_space)
    expected, actual = (train_agent(item, 150)[1].actions for item in ("biased-rps", env))
    assert list(actual) == list(expected)


def test_keyboard_interrupt_during_a_refit_loses_nothing(train_agent, monkeypatch):
    agent, _ = train_agent("biased-rps", 30)
    uninterrupted, search_fit = copy.deepcopy(agent), ContextTreeModel.search_fit

    def interrupt_search(*arguments):
        yield next(search_fit(*arguments))
        raise KeyboardInterrupt

    def run_until(candidate, cycle_count):
        while candidate.cycles < cycle_count:
            action = candidate.act()
            candidate.perceive(action, candidate.cycles % 3, float(action == candidate.cycles % 3))

    with monkeypatch.context() as patch:
        patch.setattr(ContextTreeModel, "search_fit", interrupt_search)
        with pytest.raises(KeyboardInterrupt):
            run_until(agent, 80)
    for candidate in (agent, uninterrupted):
        run_until(candidate, 80)
    assert agent.code_length == uninterrupted.code_length
    assert np.isfinite(agent.code_length)
