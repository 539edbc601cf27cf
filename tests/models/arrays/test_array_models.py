"""The array classes alone and in the default agent."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

import aixi
from aixi.agents.default import mixture
from aixi.core.model import Percept
from aixi.models.arrays.model import PositionModel, SceneModel
from aixi.models.context_tree import leaf_counts
from aixi.models.context_tree.duration import fit_duration_slope
from aixi.models.context_tree.leaf_counts import LeafCounts

CONFIG = aixi.AgentConfig(excluded_classes=("regression", "hidden_states", "action_features"))
SIZE = 6


class DeepSea(gym.Env):
    """Only ``SIZE`` costly steps to the right earn 1. The observation is a one-hot grid."""

    observation_space = spaces.Box(0, 1, (SIZE + 1, SIZE + 1), np.float32)
    action_space = spaces.Discrete(2)
    right_actions = np.random.default_rng(0).integers(2, size=(SIZE, SIZE))

    def reset(self, *, seed=None, options=None):
        self.cell = 0, 0
        return self.get_observation(), {}

    def step(self, action):
        row, column = self.cell
        is_right = bool(action == self.right_actions[self.cell])
        self.cell = row + 1, column + 1 if is_right else max(column - 1, 0)
        reward = (self.cell[1] == SIZE) - 0.001 * is_right
        return self.get_observation(), reward, row + 1 == SIZE, False, {}

    def get_observation(self):
        grid = np.zeros(self.observation_space.shape, np.float32)
        grid[self.cell] = 1
        return grid


class Slides(gym.Env):
    """A ring of dense random images, in which each action steps one way. Image 0 pays 1."""

    observation_space = spaces.Box(0, 3, (6, 6), np.uint8)
    action_space = spaces.Discrete(2)
    images = np.random.default_rng(0).integers(4, size=(7, 6, 6), dtype=np.uint8)

    def reset(self, *, seed=None, options=None):
        self.index = 3
        return self.images[self.index], {}

    def step(self, action):
        self.index = (self.index + 2 * action - 1) % len(self.images)
        return self.images[self.index], float(self.index == 0), False, False, {}


def train_agent(env, cycles):
    agent = aixi.Agent(env.observation_space, env.action_space, 0, programs=False, config=CONFIG)
    return agent, aixi.run(agent, env, cycles, 0)


@pytest.fixture(scope="module")
def diver():
    return train_agent(DeepSea(), 600)


def test_agent_decodes_a_one_hot_grid_and_explores_its_costly_path(diver):
    agent, history = diver
    assert history.rewards.sum() > 40  # Of 100 episodes, a random policy wins about 1.5.
    assert agent.explain().hypotheses[0].name == "positions in arrays"
    assert "the row of 1 in observation, the column of 1 in observation" in str(agent.explain())


def test_agent_reads_dense_images_as_symbols():
    agent, history = train_agent(Slides(), 200)
    assert agent.explain().hypotheses[0].name == "arrays as one symbol"
    assert history.rewards[-50:].mean() > 0.4


def test_exported_model_shows_the_original_observations(diver):
    model, env = diver[0].export_model(), DeepSea()
    np.testing.assert_array_equal(model.reset(seed=0)[0], env.reset()[0])
    for action in DeepSea.right_actions.diagonal().tolist():
        for actual, expected in zip(model.step(action)[:3], env.step(action)[:3], strict=True):
            np.testing.assert_allclose(actual, expected)


@pytest.mark.parametrize("cycles", [30, 240])
def test_saved_agent_resumes_exactly(cycles, tmp_path):
    agent, _ = train_agent(DeepSea(), cycles)
    agent.save(tmp_path / "agent.aixi")
    agents = agent, aixi.load(tmp_path / "agent.aixi")
    expected, actual = (aixi.run(each, DeepSea(), 90, 0).actions for each in agents)
    np.testing.assert_array_equal(actual, expected)
    assert agents[0].code_length == agents[1].code_length


def test_frozen_agent_tracks_its_state_after_dropping_rows(diver, monkeypatch):
    monkeypatch.setattr(mixture, "FROZEN_ROW_LIMIT", 100)
    agent = diver[0].frozen()
    assert aixi.run(agent, DeepSea(), 60 * SIZE, 0).rewards.sum() == pytest.approx(60 * 0.994)
    decoded_table = agent.mixture.best_policy.problem.table
    assert decoded_table.row_count == agent.mixture.table.row_count < 700 + 110


@pytest.mark.parametrize("model_class", [SceneModel, PositionModel])
def test_model_obeys_the_laws_of_probability(model_class):
    model = model_class.from_spaces(spaces.MultiBinary(20), spaces.Discrete(2))
    rng, cell = np.random.default_rng(0), 0
    indices = [model.table.observations.index(vector) for vector in np.eye(20, dtype=int)]
    model.start(indices[cell])
    for action in rng.integers(2, size=60).tolist():
        cell = (cell + action) % 3
        model.update(action, Percept(indices[cell], float(cell == 0)))
        model.commit()
    model.refit(rng)
    cell = (cell + 1) % 3
    assert model.probability(1, Percept(indices[cell], float(cell == 0))) > 0.8
    aixi.check_model(model, 2, cycles=3, samples=10)


@pytest.mark.parametrize("model_class", [SceneModel, PositionModel])
def test_model_withdraws_without_a_large_array(model_class):
    assert model_class.from_spaces(spaces.MultiBinary(16), spaces.Discrete(2)).has_withdrawn


def test_vectorised_counts_equal_the_loop_over_columns(monkeypatch):
    rng = np.random.default_rng(0)
    space = spaces.Tuple([spaces.MultiDiscrete([2, 3, 9, 50]), spaces.Box(0, 9, (2,))])
    table = SceneModel.from_spaces(space, spaces.Discrete(2)).table

    def draw_percept():
        codes = np.minimum(rng.geometric(0.7, 6) - 1, [1, 2, 8, 9, 9, 9])
        return Percept(table.observations.from_numbers(codes), float(rng.integers(2)))

    def draw_leaf_ids(count):
        return 8 * (rng.geometric(0.2, (count, 8)) - 1) + np.arange(8)

    table.start_episode(draw_percept().observation)
    for _ in range(12):
        table.append_cycle(0, draw_percept(), np.ones(2, bool))
    arguments = table, table.get_cycle_rows(0), draw_leaf_ids(12)
    expected = LeafCounts(*arguments)
    monkeypatch.setattr(leaf_counts, "MAX_LOOP_COLUMNS", 0)
    actual = LeafCounts(*arguments)
    assert actual.field_counts
    for cycle, leaf_ids in enumerate(draw_leaf_ids(80).tolist()):
        percept = draw_percept()
        if cycle % 5 == 0:
            table.start_episode(percept.observation)
            for counts in (expected, actual):
                counts.add_initial_observation(table.get_last_symbols())
            continue
        symbols = table.encode_cycle(0, percept)
        assert actual.compute_code_lengths(leaf_ids, symbols) == pytest.approx(
            expected.compute_code_lengths(leaf_ids, symbols)
        )
        table.append_cycle(0, percept, np.ones(2, bool))
        for counts in (expected, actual):
            counts.add_cycle(leaf_ids, symbols)


def test_duration_slope_is_found_within_pairs_and_not_between_them():
    rng = np.random.default_rng(0)
    pairs = rng.integers(2, size=40)
    durations = 50 * pairs + rng.integers(5, 20, size=40)
    assert fit_duration_slope(pairs, durations, 1 + pairs - 0.01 * durations) == pytest.approx(
        -0.01
    )
    assert fit_duration_slope(pairs, durations, 1 + pairs + rng.normal(0, 0.1, 40)) == 0
    assert fit_duration_slope(pairs, durations, 0.1 + pairs) == 0


def test_grid_of_fifty_by_fifty_is_accepted_and_a_small_image_is_not():
    actions, grid = spaces.Discrete(2), spaces.MultiBinary([50, 50])
    agent = aixi.Agent(grid, actions, 0)
    assert len(agent.observations.sizes) == 2500
    with pytest.raises(aixi.LimitError, match=r"2,?500"):
        aixi.Agent(spaces.Box(0, 255, (32, 32, 3), np.uint8), actions)
