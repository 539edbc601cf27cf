"""The default agent on tasks that need a program of the feature language."""

import copy

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

import aixi
from aixi.core.model import Percept
from aixi.models.action_features.model import ActionFeatureModel


class QueryTask(gym.Env):
    """Pays 1 for the action that ``get_answer`` gives for the episode's observations so far."""

    observation_space, action_space = spaces.MultiDiscrete([3, 3]), spaces.Discrete(9)

    def __init__(self, get_answer):
        self.get_answer = get_answer

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.observations = self.np_random.integers(3, size=(1, 2))
        return self.observations[-1], {}

    def step(self, action):
        reward = float(action == self.get_answer(*self.observations.T))
        self.observations = np.vstack([self.observations, self.np_random.integers(3, size=2)])
        return self.observations[-1], reward, len(self.observations) > 8, False, {}


class Search(gym.Env):
    """Pays 1 for the first visit in an episode to each cell of a hidden row of three."""

    observation_space, action_space = spaces.Discrete(1), spaces.Discrete(12)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cells, self.step_count = set(self.np_random.integers(10) + np.arange(3)), 0
        return 0, {}

    def step(self, action):
        reward, self.step_count = float(action in self.cells), self.step_count + 1
        self.cells.discard(action)
        return 0, reward, False, self.step_count == 8, {}


class Survival(QueryTask):
    """Pays 1 in every cycle, and terminates at a wrong answer."""

    action_space = spaces.Discrete(3)

    def step(self, action):
        observation, is_right, is_last, _, info = super().step(action)
        return observation, 1.0, not is_right, is_last, info


class Cards(gym.Env):
    """Pays 1 for a card that is face down and turns it up, and turns a random card down."""

    observation_space, action_space = spaces.MultiBinary(40), spaces.Discrete(40)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cards = (self.np_random.random(40) < 0.7).astype(np.int8)
        return self.cards.copy(), {}

    def step(self, action):
        reward, self.cards[action] = 1.0 - self.cards[action], 1
        if reward:
            self.cards[self.np_random.choice(np.flatnonzero(self.cards))] = 0
        return self.cards.copy(), reward, False, False, {}


class Gamble(Search):
    """A repeated action pays −0.1. A new one pays 0.1, or else −0.8 and terminates."""

    def reset(self, *, seed=None, options=None):
        self.actions = set()
        return super().reset(seed=seed)

    def step(self, action):
        is_new, self.step_count = action not in self.actions, self.step_count + 1
        self.actions.add(action)
        is_lost = is_new and self.np_random.random() < 0.3
        return 0, -0.8 if is_lost else 0.1 if is_new else -0.1, is_lost, self.step_count == 12, {}


def count_matches(values, queries):
    return np.count_nonzero(values == queries[-1])


def train_agent(env, cycles, **settings):
    agent = aixi.Agent(env.observation_space, env.action_space, 0, **settings)
    aixi.run(agent, env, cycles, 0)
    return agent


@pytest.fixture(scope="module")
def counting_agent():
    return train_agent(QueryTask(count_matches), 400, compute=0.3)


def test_agent_finds_a_relation_and_prints_it(counting_agent):
    history = aixi.run(counting_agent.frozen(), QueryTask(count_matches), 200, 1)
    assert history.rewards.mean() == 1.0
    assert "count(where=observation[0] == now(observation[1]))" in counting_agent.explain()


def test_user_feature_is_used_before_any_search():
    text = "count(where=observation[0] == now(observation[1])) == candidate"
    agent = train_agent(QueryTask(count_matches), 58, features=[text])
    assert f"if {text}:" in agent.explain()


def test_saved_agent_continues_identically(counting_agent, tmp_path):
    counting_agent.save(tmp_path / "agent")
    agents = copy.deepcopy(counting_agent), aixi.load(tmp_path / "agent")
    first, second = (aixi.run(agent, QueryTask(count_matches), 60, 2) for agent in agents)
    np.testing.assert_array_equal(first.actions, second.actions)
    assert agents[0].code_length == agents[1].code_length


def test_agent_searches_beside_its_hits_and_does_not_repeat():
    agent = train_agent(Search(), 800, compute=0.2)
    # Distinct cells at random earn 2 in an episode.
    assert np.mean(aixi.run(agent, Search(), 400, 1).episode_returns) > 2.3


def test_agent_avoids_termination_that_depends_on_a_relation():
    env = Survival(lambda values, _: values.sum() % 3)
    history = aixi.run(train_agent(env, 400, compute=0.3).frozen(), env, 200, 1)
    assert not history.terminated.any()


def test_agent_reads_the_cell_of_each_candidate_in_an_array_that_it_controls():
    env = Cards()
    agent = train_agent(env, 150, compute=0.1)
    assert "observation[candidate]" in agent.explain()
    assert aixi.run(agent.frozen(), env, 50, 1).rewards.mean() == 1.0


def test_reward_that_always_terminates_is_weighed_against_endless_costs():
    agent = train_agent(Gamble(), 400, features=["any(where=action == candidate)"], compute=0.1)
    assert -0.1 not in aixi.run(agent.frozen(), Gamble(), 100, 1).rewards


def test_class_withdraws_where_actions_control_the_observation():
    class Corridor(QueryTask):
        def step(self, action):
            position = self.observations[-1, 1]
            observation, reward, *rest = super().step(action)
            self.observations[-1, 1] = observation[1] = (position + action) % 3
            return observation, reward, *rest

    text = "candidate == sum(observation[0]) % 3"
    agent = train_agent(Corridor(lambda values, _: values.sum() % 3), 58, features=[text])
    assert "features of the action" not in agent.explain()


def test_class_alone_obeys_the_laws_and_learns_the_relation():
    env, rng = QueryTask(count_matches), np.random.default_rng(0)
    model = ActionFeatureModel.from_spaces(env.observation_space, env.action_space)
    fields = model.table.observations
    for episode in range(40):
        model.start(fields.index(env.reset(seed=episode)[0]))
        for _ in range(8 if episode < 39 else 4):
            action = int(rng.integers(4))
            observation, reward, terminated, _, _ = env.step(action)
            model.update(action, Percept(fields.index(observation), reward, terminated))
        model.commit()
        if episode % 13 == 0:
            model.refit(rng)
    aixi.check_model(model, 9, cycles=3, samples=20)
    distribution = model.distribution(count_matches(*env.observations.T))
    paid = sum(p for percept, p in distribution.items() if percept.reward)
    assert paid > 0.95 * sum(distribution.values())
