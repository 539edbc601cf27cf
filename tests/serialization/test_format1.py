"""Files written by aixi 0.1.0 load, and their agents continue as they did there."""

import io
import json
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from saved_cases import (
    CASES,
    CHECKPOINTS,
    USER_CLASSES,
    get_values,
    make_classification_tasks,
    predict_with_each_family,
)

import aixi
from aixi.agents.format1.features import WINDOW_ROWS, FeatureWindow
from aixi.agents.format1.upgrade import replay_rows
from aixi.experiments.single_run import Request, SingleRun
from aixi.models.features.history_table import HistoryTable
from aixi.problems.algorithmic import Enumeration
from aixi.serialization.archive import read_graph
from aixi.serialization.object_graph import decode_graph

FIXTURES = Path(__file__).with_name("format1")
NAMES = sorted(path.stem for path in FIXTURES.glob("*.json"))
DEFAULT_NAMES = [name for name in NAMES if name.startswith("default")]


def load_fixture(name):
    return aixi.load(FIXTURES / f"{name}.aixi", USER_CLASSES)


def save_and_load(agent):
    agent.save(buffer := io.BytesIO())
    buffer.seek(0)
    return aixi.load(buffer, USER_CLASSES)


@pytest.mark.parametrize("name", [name for name in NAMES if name not in DEFAULT_NAMES])
def test_agent_continues_exactly_in_both_formats(name):
    expected = json.loads((FIXTURES / f"{name}.json").read_text())
    agent = load_fixture(name)
    for index, (method, arguments, result) in enumerate(expected["calls"]):
        if index == len(expected["calls"]) // 2:
            agent = save_and_load(agent)
        assert np.array_equal(getattr(agent, method)(*arguments), result), f"call {index}"
    assert agent.rng.random() == expected["next_random"]


def replay_calls(agent, name, mark=lambda action, mask: None):
    """Give ``agent`` the recorded percepts, and return the results of ``mark`` at each action."""
    marks = []
    for method, arguments, result in json.loads((FIXTURES / f"{name}.json").read_text())["calls"]:
        if method == "act":
            marks.append(mark(result, *arguments))
        else:
            getattr(agent, method)(*arguments)
    return marks


@pytest.mark.parametrize(
    ("name", "leader"),
    [
        ("default-contexts-frozen", "contexts"),
        ("default-contexts-long-frozen", "contexts"),
        ("default-hidden-frozen", "2 hidden states"),
        ("default-hidden-long-frozen", "2 hidden states"),
        ("default-programs-frozen", "programs"),
        ("default-hypothesis-frozen", "coin"),
    ],
)
def test_frozen_default_agent_takes_the_recorded_actions(name, leader):
    agent = save_and_load(load_fixture(name))
    assert not agent.learning
    assert agent.explain().hypotheses[0].name == leader
    assert all(replay_calls(agent, name, lambda action, mask: agent.act(mask) == action))
    percepts = product(range(agent.observations.count), agent.mixture.reward_range)
    assert 0 < sum(agent.probability(0, *percept) for percept in percepts) <= 1


@pytest.mark.parametrize("name", [name for name in DEFAULT_NAMES if "frozen" not in name])
def test_learning_default_agent_continues_its_episode(name):
    agent, cycle_count = save_and_load(load_fixture(name)), CASES[name][2]
    assert agent.cycles == agent.mixture.cycle_count == cycle_count
    assert agent.mixture.config.discount == (0.9 if name == "default-masked" else None)
    assert len(agent.mixture.table.masks) > 1 or name != "default-masked"
    replay_calls(agent, name, lambda action, mask: agent.act(mask))
    expected_bits = json.loads((FIXTURES / f"{name}.json").read_text())["code_length"]
    assert agent.code_length == pytest.approx(expected_bits, rel=0.25)


@pytest.mark.parametrize(
    ("name", "leader", "min_reward"),
    [
        ("default-hidden", "2 hidden states", 0.0),
        ("default-programs", "programs", 0.9),
        ("default-hypothesis", "coin", 0.6),
    ],
)
def test_refitted_default_agent_keeps_its_leader_and_its_reward(name, leader, min_reward):
    agent = load_fixture(name)
    assert agent.explain().hypotheses[0].name == leader
    cycle_count = 2000 if name == "default-hidden" else 200
    history = aixi.run(agent.frozen(), CASES[name][0](), cycle_count, seed=1)
    assert np.mean(history.rewards) > min_reward


@pytest.mark.parametrize("name", ["default-hidden", "default-masked", "default-structured"])
def test_feature_window_reproduces_the_stored_memory_columns(name):
    with open(FIXTURES / f"{name}.aixi", "rb") as file:
        graph = read_graph(file)
    index = next(i for i, node in enumerate(graph.nodes) if node[0].endswith(":Experience"))
    experience = decode_graph(graph._replace(nodes=[*graph.nodes, ["list", [index]]]))
    table = HistoryTable(experience["observations"], experience["actions"])
    stored_rows = experience["table"]
    columns, lags, bits, _ = experience["features"].fields.values()
    rows = np.zeros_like(stored_rows[:WINDOW_ROWS])
    window = FeatureWindow(
        table, rows, columns, lags, bits, {}, experience["max_landmarks"], 0, 0.0
    )
    for _, expected in zip(replay_rows(experience, table), stored_rows, strict=False):
        window.observe_row()
        assert window.rows[0].tolist() == expected.tolist()


@pytest.mark.parametrize("name", CHECKPOINTS)
def test_checkpoint_resumes_with_the_recorded_history(name, tmp_path):
    request = Request(resume=FIXTURES / f"{name}.aixi", cycles=30, history=tmp_path / "actual.csv")
    SingleRun(request).run_cycles()
    actual, expected = (
        path.read_text().splitlines()
        for path in (tmp_path / "actual.csv", FIXTURES / f"{name}.csv")
    )
    kept_count = 41 if name == "checkpoint-default" else None  # Its next actions differ.
    assert (len(actual), actual[:kept_count]) == (len(expected), expected[:kept_count])


def test_subclass_attributes_stay_apart_from_inherited_fields():
    agent = save_and_load(load_fixture("user-subclass"))
    assert (agent.legal, agent.choice) == ("own attribute", [1])
    assert save_and_load(load_fixture("user-state")).was_saved


def test_results_held_by_a_users_agent_stay_usable():
    exact, sampled, explanation, _, program, *_ = save_and_load(
        load_fixture("user-results")
    ).results
    assert exact.tree.values.tolist() == exact.values.tolist()
    assert sum(branch.visits for branch in sampled.tree.branches().values()) == 10
    assert explanation.hypotheses[0].name in explanation
    assert program.run(length=4) == "0101"


def test_classifiers_keep_their_predictions_and_explanations():
    unfitted, *objects = save_and_load(load_fixture("user-classifier")).objects
    assert unfitted.get_params() == {"effort": 2.0, "random_state": 0}
    for (features, _), stored in zip(make_classification_tasks(), objects, strict=True):
        classifier, expected, explanation = stored
        assert str(classifier.explain()) == explanation
        assert predict_with_each_family(classifier, features) == pytest.approx(expected, abs=1e-9)


def test_minimizer_keeps_its_trials_and_continues():
    minimizer, pending_point, result = save_and_load(load_fixture("user-minimizer")).objects
    assert str(minimizer.history) == str(result.history)
    assert (minimizer.best_point, minimizer.best_value) == (result.best_point, result.best_value)
    assert minimizer.errors == {0: "crashed"}
    while not minimizer.done:
        assert minimizer.step(lambda x, y: y - (x - 13) ** 2).point != pending_point
    assert len({str(trial.point) for trial in minimizer.history}) == 12


def test_tools_and_their_results_stay_usable():
    tools, results = save_and_load(load_fixture("user-tools")).objects
    for result, expected in results:
        assert len(get_values(result)) == len(expected)
        for value, text in zip(get_values(result), expected, strict=True):
            assert isinstance(value, list) or str(value) == text
    search, separability, table, model = tools
    assert search.run(20_000).prior() == Enumeration("001001001001").run(40_000).prior()
    assert (separability.passive(), separability.deterministic()) == (False, True)
    assert table.parse_numbers("size") == [1, 2]
    assert model.distribution(1) == {aixi.Percept(1, 1.0): 1.0}
    assert results[4][0].explanations[0].program.run(6) == [1, 4, 9, 16, 25, 36]


def test_mdl_keeps_the_posterior_mean():
    assert not save_and_load(load_fixture("mdl"))._uses_optimistic_estimate
