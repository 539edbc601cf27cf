import pickle

import numpy as np
import pytest
from gymnasium import spaces

import aixi
from aixi.agents.baselines import QLambda
from aixi.core.errors import InputError
from aixi.core.history import Cycle, History
from aixi.core.spaces import Fields
from aixi.environments.lookup import make_env
from aixi.experiments.logs import learn_from
from aixi.formats.history_file import read_history, write_history


@pytest.mark.parametrize(
    "arguments",
    [
        {"name": "nim"},
        {"name": "Blackjack-v1"},
        {"name": "Pendulum-v1", "bins": 3, "max_episode_steps": 7},
    ],
)
def test_learning_from_exported_history_matches_online_learning(arguments, tmp_path):
    env = make_env(arguments.pop("name"), **arguments)
    online_agent, offline_agent = (
        QLambda(env.observation_space, env.action_space, 0) for _ in range(2)
    )
    history = aixi.run(online_agent, env, 200, seed=0)
    write_history(history, tmp_path / "log.csv")
    assert str(list(learn_from(offline_agent, tmp_path / "log.csv"))) == str(list(history))
    assert offline_agent.values == online_agent.values


@pytest.fixture
def learn_from_text(tmp_path):
    agent = QLambda(spaces.Discrete(3), spaces.Discrete(2, start=1))

    def learn_log(text):
        (tmp_path / "log.csv").write_text(text)
        before = pickle.dumps(agent)
        try:
            return list(learn_from(agent, tmp_path / "log.csv"))
        except InputError:
            assert pickle.dumps(agent) == before
            raise

    return learn_log


def test_learn_from_accepts_a_log_with_minimal_columns(learn_from_text):
    text = (
        "\ufeffMy log\n\nObservation;Action;Reward;Done\n0;1;0,5;no\n1;2;-1;YES\n2;1;3;\n0;1;9;\n"
    )
    assert learn_from_text(text) == [
        Cycle(0, 0, 1, 0.5),
        Cycle(None, 1, 1, -1, True),
        Cycle(2, 0, 0, 3),
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("observation,action,reward\n", "no cycles"),
        ("observation,action,rewards\n0,1,0", "did you mean 'rewards'"),
        ("action,observation,reward\n1,0,0", "next_observation"),
        ("observation,action,reward\n0,1,0\n0,0,0", "line 3: .*action is 0"),
        ("observation,action,reward\n0,1,0\n0.5,1,0", "line 3: .*observation is 0.5"),
        ("observation,action,reward\n0,1,0\n0,1,inf", "line 3: the reward must be finite"),
        ("observation,action,reward,terminated\n0,1,0,maybe", "must be 1 or 0"),
        ("observation,action,reward,allowed\n0,1,0,2", "not among those allowed"),
        ("observation,action,reward,allowed\n0,1,0,0 1", "allowed must list"),
        ("cycle,observation,action,reward\n2,0,1,0\n1,0,1,0", "out of order"),
        ("observation,action,reward,next_observation\n0,1,0,1\n2,1,0,1", "line 3.*missing"),
    ],
)
def test_invalid_log_raises_and_leaves_the_agent_unchanged(learn_from_text, text, cause):
    with pytest.raises(InputError, match=cause):
        learn_from_text(text)


@pytest.mark.parametrize("name", ["terminal", "is_terminal", "Is Done", "terminations"])
def test_flags_are_read_under_each_name_and_number_format(learn_from_text, name):
    text = f"observation,action,reward,{name}\n0,1,1,0.00000000\n1,1,0,1.000000000000000000e+00\n"
    assert [cycle.terminated for cycle in learn_from_text(text)] == [False, True]


@pytest.mark.parametrize("is_edited", [False, True])
def test_history_of_any_space_is_read_back_exactly(tmp_path, monkeypatch, is_edited):
    observations = Fields(
        spaces.Dict(
            {
                'né, "x"': spaces.Box(0, 1, (2,)),
                "id": spaces.Discrete(2**62),
                "text": spaces.Text(9),
            }
        )
    )
    actions, path = Fields(spaces.Box(-1, 1, (1,)), "action"), tmp_path / "log.csv"
    texts = ["", " a ", "=1+1", 'say "x", nan', "e\u0301\n", "'-1", '"q"', "NA"]
    indices = [
        observations.from_values([2**50 + 1 if is_edited else 2**62 - 1, 0.1 * row, np.nan, text])
        for row, text in enumerate(texts)
    ]
    history = History(observations, actions)
    for row, index in enumerate(indices):
        action = actions.index([row / 7])
        history.append(Cycle(indices[0] if row % 3 == 0 else None, action, index, 1e-7 * row))
    write_history(history, path)
    if is_edited:
        path.write_text("My log\n\n" + path.read_text("utf-8-sig"))
    else:
        monkeypatch.setattr("aixi.formats.tables.MAX_BYTES", 10)
    assert list(read_history(path, observations, actions)) == list(history)


def test_write_history_replaces_other_data_only_with_force(tmp_path):
    history, path = History(*[Fields(spaces.Discrete(2))] * 2), tmp_path / "data.csv"
    path.write_text("my,data")
    with pytest.raises(InputError, match="force"):
        write_history(history, path)
    write_history(history, path, force=True)
    assert path.read_text().startswith("cycle,")


def test_non_breaking_space_in_text_is_a_space(tmp_path):
    observations, path = Fields(spaces.Text(9)), tmp_path / "log.csv"
    path.write_text("observation,action,reward,next_observation\na b,0,1,a\xa0b\n")
    (cycle,) = read_history(path, observations, Fields(spaces.Discrete(2), "action"))
    assert cycle.observation == cycle.initial_observation
