"""The default agent learns small tasks, detects changes, and accepts unusual histories."""

import gymnasium as gym
import numpy as np
import pytest

import aixi
from aixi.core.errors import InputError, LimitError

BINARY_SPACES = gym.spaces.Discrete(2), gym.spaces.Discrete(2)


def test_tiger_is_learned_as_two_hidden_states(tiger_agent):
    assert tiger_agent.explain().hypotheses[0].name == "2 hidden states"
    assert tiger_agent.situation().sum() == pytest.approx(1)
    history = aixi.run(tiger_agent.frozen(), aixi.make_env("tiger"), 3000, seed=1)
    assert np.mean(history.rewards) > 0.5


def test_earlier_observation_is_recalled(train_agent, make_rule_env):
    def reward_recall(state, action, cycle, rng):
        bit = int(rng.integers(2))
        return (2 * state + bit) % 8, bit, float(action == state >> 2)

    _, history = train_agent(make_rule_env(reward_recall, 2), 500)
    assert np.mean(history.rewards[-100:]) > 0.85


def test_counting_is_learned_as_a_program(train_agent):
    agent, _ = train_agent("counter", 150)
    assert agent.explain().hypotheses[0].name == "programs"
    assert aixi.run(agent.frozen(), aixi.make_env("counter"), 100, 0).mean_reward > 0.95


@pytest.mark.parametrize("change_cycle", [600, None])
def test_segment_restarts_only_after_a_change(train_agent, make_rule_env, change_cycle):
    def reward_match(state, action, cycle, rng):
        is_changed = change_cycle is not None and cycle > change_cycle
        observation = int(rng.integers(2))
        return (
            observation,
            observation,
            float(rng.random() < (0.05, 0.95)[action == state ^ is_changed]),
        )

    agent, history = train_agent(make_rule_env(reward_match, 2), 900)
    assert np.mean(history.rewards[-150:]) > 0.8
    assert ("since cycle" in agent.explain().hypotheses[0].name) == bool(change_cycle)


@pytest.mark.parametrize(
    ("action_count", "get_reward"),
    [
        (1, lambda cycle, rng: float(rng.integers(2))),
        (2, lambda cycle, rng: 0.0),
        (2, lambda cycle, rng: -3.0),
        (2, lambda cycle, rng: 1e300 * rng.uniform(-1, 1)),
        (2, lambda cycle, rng: 1e-300 * rng.integers(2)),
        (2, lambda cycle, rng: 1e300 if cycle == 50 else float(rng.integers(2))),
        (2, lambda cycle, rng: 2.0**cycle),
    ],
    ids=["one action", "zero", "constant", "huge", "tiny", "outlier", "growing"],
)
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_degenerate_rewards_keep_values_finite(
    train_agent, make_rule_env, action_count, get_reward
):
    env = make_rule_env(lambda _, action, *rest: (0, 0, get_reward(*rest)), 1, action_count)
    agent, _ = train_agent(env, 80)
    assert np.isfinite(agent.code_length)
    for candidate in (agent, agent.frozen()):
        assert len(candidate.explain().action_values) == action_count


def test_one_step_episodes_are_a_contextual_bandit():
    agent, rng, rewards = aixi.Agent(*BINARY_SPACES, seed=0), np.random.default_rng(0), []
    for context in rng.integers(2, size=150):
        agent.start(context)
        action = agent.act()
        rewards.append(float(action != context))
        agent.perceive(action, 0, rewards[-1], True)
    assert np.mean(rewards[-50:]) > 0.85


def test_masked_actions_are_never_taken():
    agent = aixi.Agent(gym.spaces.Discrete(1), gym.spaces.Discrete(4), seed=0)
    agent.start(0)
    for cycle, draws in enumerate(np.random.default_rng(0).random((150, 4))):
        agent = agent.frozen() if cycle == 100 else agent
        mask = draws >= min(draws.max(), 0.6)
        action = agent.act(mask)
        assert mask[action]
        agent.perceive(action, 0, float(action))


def test_log_of_random_actions_teaches_the_best_policy():
    env = aixi.make_env("1d-maze")
    agent, rng = aixi.make_agent("default", env, seed=0), np.random.default_rng(0)
    agent.start(env.reset(seed=0)[0])
    for action in rng.integers(2, size=800):
        agent.perceive(action, *env.step(action)[:3])
    history = aixi.run(agent.frozen(), env, 400, seed=1)
    assert np.mean(history.rewards) > 0.85 * env.unwrapped.world.optimum


@pytest.mark.parametrize(
    ("cycle", "error", "message"),
    [
        ((0, 0, np.nan), InputError, "reward"),
        ((0, 0, 1e301), LimitError, "limit"),
        ((2, 0, 0.0), InputError, "action"),
        ((0, 2, 0.0), InputError, "observation"),
    ],
)
def test_rejected_cycle_changes_nothing(train_agent, cycle, error, message):
    agent, expected = (train_agent("coin-flip", 20)[0] for _ in range(2))
    with pytest.raises(error, match=message):
        agent.perceive(*cycle)
    assert (agent.cycles, agent.explain()) == (expected.cycles, expected.explain())


def test_the_first_command_of_the_readme_earns_more_than_any_constant_action():
    env = aixi.make_env("tiger")
    agent = aixi.Agent(env.observation_space, env.action_space, seed=0)
    history = aixi.run(agent, env, cycles=2000, seed=0)
    assert history.mean_reward > -1  # Listening earns -1, and opening one door -45.
    assert history.rewards[1000:].mean() > 0.5


def test_a_delayed_reward_is_credited_although_a_program_predicts_it():
    features = ["last(previous(observation) == action, index=3)"]
    agent = aixi.Agent(gym.spaces.Discrete(3), gym.spaces.Discrete(3), seed=0, features=features)
    observations, rewards = np.random.default_rng(0).integers(3, size=301).tolist(), [0.0] * 3
    agent.start(observations[0])
    for cycle in range(300):
        action = agent.act()
        rewards.append(float(action == observations[cycle]))
        agent.perceive(action, observations[cycle + 1], rewards[cycle])
    assert np.mean(rewards[-100:]) > 0.9
