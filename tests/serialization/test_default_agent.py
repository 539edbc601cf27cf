"""A saved default agent resumes exactly, whatever it is doing and whichever class leads."""

import gymnasium as gym
import numpy as np
import pytest
from saved_cases import Coin, get_spaces, record_calls

import aixi
from aixi.agents.default.config import AgentConfig
from aixi.agents.default.registry import MODEL_CLASSES
from aixi.serialization.instances import EXTRA_PREFIX
from aixi.serialization.object_graph import decode_graph, encode_graph
from aixi.serialization.schemas import load_schemas


class Matching(gym.Env):
    """Pays for the action that equals the observation, or its successor after ``change_cycle``."""

    def __init__(self, size, change_cycle=np.inf):
        self.observation_space = self.action_space = gym.spaces.Discrete(size)
        self.size, self.remaining_cycles = size, change_cycle

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.observation = 0
        return 0, {}

    def step(self, action):
        self.remaining_cycles -= 1
        reward = float(action == (self.observation + (self.remaining_cycles < 0)) % self.size)
        self.observation = int(self.np_random.integers(self.size))
        return self.observation, reward, False, False, {}


class ImageWalk(gym.Env):
    """A marker on a 7×7 image. The episode ends on the antidiagonal."""

    observation_space, action_space = gym.spaces.Box(0, 1, (7, 7), np.int8), gym.spaces.Discrete(4)

    def draw_image(self):
        return np.outer(*np.eye(7, dtype=np.int8)[self.position])

    def reset(self, *, seed=None, options=None):
        self.position = np.zeros(2, int)
        return self.draw_image(), {}

    def step(self, action):
        self.position = np.maximum(self.position + [(0, 1), (1, 0), (0, -1), (-1, 0)][action], 0)
        is_last = bool(self.position.sum() == 6)
        return self.draw_image(), float(is_last), is_last, False, {}


class AlternatingRule:
    def __init__(self):
        self.count = 0

    def score_actions(self, posterior, legal, rng):
        self.count += 1
        return np.roll(np.arange(len(legal)), self.count // 3)


CASES = {
    "contexts": (lambda: aixi.make_env("tic-tac-toe", episodic=True), 60, 15),
    "regression": (lambda: gym.make("CartPole-v1"), 60, 15),
    "hidden_states": (lambda: aixi.make_env("tiger"), 400, 50),
    "programs": (lambda: aixi.make_env("counter"), 80, 9),
    "action_features": (lambda: Matching(12), 400, 40),
    "scenes": (ImageWalk, 60, 10),
    "positions": (ImageWalk, 90, 15),
}
"""For each model class: an environment in which it leads, the cycles, and those between saves."""


def copy_through_graph(agent):
    graph = encode_graph(agent)
    undeclared = {
        (kind, name)
        for kind, *values in graph.nodes
        if kind in load_schemas()
        for name in values[::2]
        if name.startswith(EXTRA_PREFIX)
    }
    assert not undeclared, "declare these attributes in schemas.toml"
    return decode_graph(graph, [Coin, AlternatingRule])


def run_beside_copies(agent, env, cycle_count, should_save):
    """Run ``agent``, and require its latest saved copy to give the same results."""
    cycles, resumed = record_calls(agent, env), None
    for _ in range(cycle_count):
        if should_save():
            resumed = copy_through_graph(agent)
        calls = next(cycles)
        if resumed:
            for method, arguments, result in calls:
                assert np.array_equal(getattr(resumed, method)(*arguments), result)
            assert resumed.code_length == agent.code_length
    assert resumed.explain() == agent.explain()
    assert resumed.rng.random() == agent.rng.random()


@pytest.mark.parametrize("name", MODEL_CLASSES)
def test_agent_resumes_with_each_class_in_the_lead(name):
    make_env, cycle_count, interval = CASES[name]
    env, others = make_env(), [other for other in list(MODEL_CLASSES)[1:] if other != name]
    config = AgentConfig(excluded_classes=tuple(others), search_microseconds=3000.0, compute=0.3)
    agent, map_classes = aixi.Agent(*get_spaces(env), seed=0, config=config), set()

    def should_save():
        map_classes.add(type(agent.mixture.leading_segment.map_member.model))
        return agent.cycles % interval == 0

    run_beside_copies(agent, env, cycle_count, should_save)
    assert MODEL_CLASSES[name] in map_classes
    save_flags = iter([False, True] * 5)
    run_beside_copies(agent.frozen(), env, 10, lambda: next(save_flags))


def test_agent_resumes_at_every_step_of_a_refit():
    env = aixi.make_env("tiger")
    agent = aixi.Agent(*get_spaces(env), seed=0, config=AgentConfig(search_microseconds=1500.0))
    suspended_classes = set()

    def should_save():
        if (job := agent.mixture.segments[0].job) and job.step_count:
            suspended_classes.add(type(job.models[len(job.fits)]))
        return job is not None

    run_beside_copies(agent, env, 50, should_save)
    assert len(suspended_classes) >= 2


def test_agent_resumes_during_a_change_trial():
    env = Matching(2, 100)
    config = AgentConfig(
        excluded_classes=tuple(MODEL_CLASSES)[1:],
        min_change_cycles=50,
        change_trial_cycles=60,
        change_threshold=0.5,
    )
    agent = aixi.Agent(*get_spaces(env), seed=0, config=config)
    run_beside_copies(agent, env, 220, lambda: agent.mixture.new_weight and agent.cycles % 8 == 0)


@pytest.mark.parametrize(
    "settings",
    [
        {"hypotheses": {"true": Coin(0.7), "refuted": Coin(1.0)}},
        {"exploration": AlternatingRule()},
        {"exploration": "thompson", "lifetime": 30},
        {"exploration": "greedy", "features": ["count()"], "discount": 0.5},
    ],
)
def test_agent_resumes_with_the_users_settings(settings):
    env = aixi.make_env("coin-flip")
    agent = aixi.Agent(*get_spaces(env), seed=0, **settings)
    run_beside_copies(agent, env, 16, lambda: agent.cycles % 3 == 0)
