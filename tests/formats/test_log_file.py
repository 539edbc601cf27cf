from datetime import datetime

import numpy as np
import pandas as pd
import pytest
from gymnasium import spaces

import aixi
from aixi.agents.baselines import QLambda
from aixi.core.history import Cycle
from aixi.formats.log_columns import UNSEEN

COLUMNS = {"observation": ["Temp", "wet", "shift", "day"], "action": "decision", "reward": "profit"}
FRAME = pd.DataFrame(
    {
        "unit": ["b", "a", "b", "a"],
        "day": pd.to_datetime(["2024-01-02", "2024-01-02", "2024-01-01", "2024-01-03"]),
        "Temp": [61.5, None, 60.25, 63.0],
        "wet": ["yes", "no", "No", "yes"],
        "shift": ["NA", "EU", "EU", None],
        "decision": ["none", "run", "run", "service"],
        "profit": [1.0, 2.0, 3.0, -4.0],
    }
)


@pytest.fixture
def read_text(tmp_path):
    def read_log(text, **columns):
        (tmp_path / "log.csv").write_text(text.replace(" / ", "\n"))
        return aixi.read_log(tmp_path / "log.csv", **{"observation": "x", **columns})

    return read_log


@pytest.mark.parametrize("suffix", [None, "csv", "excel", "parquet"])
def test_each_format_gives_rows_grouped_by_episode_and_ordered_by_time(suffix, tmp_path):
    source = FRAME
    if suffix:
        source = tmp_path / f"log.{suffix.replace('excel', 'xlsx')}"
        getattr(FRAME, f"to_{suffix}")(source, index=False)
    log = aixi.read_log(source, episode="unit", time="day", **COLUMNS)
    assert log.rewards.tolist() == [3, 1, 2, -4]
    assert log.is_start.tolist() == [True, False, True, False]
    assert [log.schema.action.labels[a] for a in log.actions] == ["run", "none", "run", "service"]
    expected = {"Temp": 61.5, "wet": "yes", "shift": "NA", "day": datetime(2024, 1, 2)}
    assert log.schema.decode_observation(log.observations[1]) == expected
    assert "Temp: real, 60.25 to 63, 1 blank" in str(log)
    assert "wet: 2 values" in str(log)


@pytest.mark.parametrize(
    ("text", "columns", "cause"),
    [
        (
            "x,action,reward,t / 1,a,0,5 / 2,a,0,5",
            {"time": "t"},
            "line 3: duplicate time '5' in column 't'",
        ),
        ("x,action,reward,t / 1,a,0,5 / 2,a,0,", {"time": "t"}, "line 3: column 't' is blank"),
        ("x,action,reward,u / 1,a,0,5 / 2,a,0,", {"episode": "u"}, "line 3: column 'u' is blank"),
        ("x,action,reward / 1,a, / 2,a,1", {}, "line 2: column 'reward' is blank"),
        ("x,action,reward / 1,,1 / 2,a,1", {}, "line 2: column 'action' is blank"),
        ("x,action,reward / 1,a,1 / 2,a,inf", {}, "line 3: column 'reward' must be finite"),
        ("x,action,reward / 1,a,1 / 2,a,1 / 3,a,1 / hot,a,1", {}, "line 5: 'hot' in column 'x'"),
        ("x,action,reward / 01/02/2024,a,1 / 03/04/2024,a,1", {}, "line 2.*day or the month"),
        ("x,action,reward,p / 1,a,1,0", {"propensity": "p"}, "line 2: column 'p' must be a prob"),
        ("x,action,reward,end / 1,a,1,maybe", {"terminated": "end"}, "line 2: end must be 1 or 0"),
        ("x,action,rewards / 1,a,1", {}, "did you mean 'rewards'"),
        ("x,action,reward / 1,a,1", {"observation": ["x", "reward"]}, "named twice"),
        ("x,action,reward", {}, "no rows"),
    ],
)
def test_invalid_log_raises_with_row_and_column(read_text, text, columns, cause):
    with pytest.raises(aixi.InputError, match=cause):
        read_text(text, **columns)


def test_frame_error_names_the_index_label():
    with pytest.raises(aixi.InputError, match="row 11: duplicate time"):
        aixi.read_log(FRAME.set_axis(range(10, 14)), time="day", **COLUMNS)


def test_termination_starts_an_episode_and_a_pending_last_row_is_left_out(read_text):
    log = read_text("x,action,reward,end / 1,a,1,1.000e+00 / 2,b,2,0 / 3,,,", terminated="end")
    assert (log.rewards.tolist(), log.is_start.tolist()) == ([1, 2], [True, True])


def test_live_values_of_other_kinds_are_encoded():
    schema = aixi.read_log(FRAME, **COLUMNS).schema
    actual = schema.encode_observation({"Temp": "ERR", "wet": True, "shift": "US", "day": None})
    np.testing.assert_array_equal(actual, [np.nan, 1, UNSEEN, np.nan])
    with pytest.raises(aixi.InputError, match="lacks 'wet'"):
        schema.encode_observation({"Temp": 1})


def test_real_action_with_many_values_is_binned():
    doses = np.linspace(0, 1, 300)
    log = aixi.read_log(pd.DataFrame({"observation": 0, "action": doses, "reward": 0}))
    column = log.schema.action
    assert np.abs(column.numbers[log.actions] - doses).max() < 0.025
    assert [*map(column.encode_action, doses)] == log.actions.tolist()
    assert column.encode_action(2.0) == UNSEEN


def test_learn_from_takes_a_log_with_its_own_names(read_text):
    log = read_text("x,action,reward,u / 0,b,1,A / 2,a,5,B / 1,a,2,A / 0,a,6,B", episode="u")
    history = aixi.learn_from(QLambda(spaces.Discrete(3), spaces.Discrete(2)), log)
    assert list(history) == [Cycle(0, 1, 1, 1, False, True), Cycle(2, 0, 0, 5, False, True)]


def test_learn_from_groups_interleaved_episodes():
    rows = [[7, 0, 1, 1, 0], [8, 1, 0, 2, 0], [7, 2, 0, 3, 1], [8, 2, 1, 4, 1], [7, 1, 1, 5, 1]]
    frame = pd.DataFrame(rows, columns=["episode", "observation", "action", "reward", "done"])
    history = aixi.learn_from(QLambda(spaces.Discrete(3), spaces.Discrete(2)), frame)
    assert history.rewards.tolist() == [1, 3, 2, 4, 5]
    assert history.openings.tolist() == [0, 1, 1]


def test_learn_from_bins_real_values_as_the_environment_does():
    env = aixi.make_env("MountainCar-v0", bins=2)
    columns = ["observation[0]", "observation[1]", "action", "reward"]
    frame = pd.DataFrame([[-0.5, 0.01, 2, -1], [0.1, -0.01, 0, -1]], columns=columns)
    history = aixi.learn_from(QLambda(env.observation_space, env.action_space), frame, env=env)
    assert (history.openings.tolist(), history.observations.tolist()) == ([[0, 1]], [[1, 0]])


def test_labels_ignore_letter_case_and_spacing(read_text):
    text = "x,action,reward / dry air,run,1 / {},{},2 / dry air,run,3 / wet,stop,4"
    expected, actual = (
        read_text(text.format(*cells)) for cells in [("dry air", "run"), ("Dry\xa0 air", "Run")]
    )
    assert str(actual) == str(expected)
    assert actual.actions.tolist() == expected.actions.tolist() == [0, 0, 0, 1]
    assert actual.observations.tolist() == expected.observations.tolist()
    assert actual.schema.action.encode_action("STOP") == 1


def test_single_letters_that_differ_in_case_are_rejected(read_text):
    with pytest.raises(aixi.InputError, match="line 4: 'a' and 'A' in column 'action' differ"):
        read_text("x,action,reward / 1,A,1 / 2,A,1 / 3,a,1")
