import itertools
import json

import pytest

from aixi.cli.main import main
from aixi.formats.tables import read_table

DAYS = (
    list(itertools.product(["sunny", "rain", "fog"], ["2,5", "4", "21,5", "30"], ["=a", "b"])) * 2
)
ROWS = [
    f"{number};{sky};{wind};{note};{'yes' if sky != 'rain' and wind in ('2,5', '4') else 'no'}"
    for number, (sky, wind, note) in enumerate(DAYS)
]
TABLE = "\n".join(["Outings", "", "ID;sky;wind;note;play", *ROWS, "90;Fog;3;=a;?", "91;rain;3;b;"])


def learn(capsys, tmp_path, *arguments, text=TABLE):
    (tmp_path / "t.csv").write_text(text.replace(";no\n", ";No\n", 1))
    with pytest.raises(SystemExit) as stop:
        main(["learn", str(tmp_path / "t.csv"), "--effort", "0.2", *map(str, arguments)])
    return stop.value.code, *capsys.readouterr()


def test_learn_reports_rule_and_fills_missing_targets(capsys, tmp_path):
    output = tmp_path / "filled.csv"
    _, out, _ = learn(capsys, tmp_path, "--target", "Play", "--json", "--output", output)
    result = json.loads(out)
    assert (result["accuracy"], result["held_out"], result["left_out"]) == (1, 48, ["ID"])
    assert result["classes"] == {"no": 32, "yes": 16}
    assert [(one["line"], one["value"]) for one in result["predictions"]] == [
        (52, "yes"),
        (53, "no"),
    ]
    assert output.read_text().splitlines()[-2:] == ["90;Fog;3;'=a;yes", "91;rain;3;b;no"]
    assert read_table(output).rows[:-2] == read_table(tmp_path / "t.csv").rows[:-2]


def test_cross_validation_excludes_test_rows(capsys, tmp_path):
    text = "\n".join(f"{i * 37 % 41},{i * i * i % 43 % 2}" for i in range(41))
    _, out, _ = learn(capsys, tmp_path, "--target", "2", "--json", text=text)
    assert json.loads(out)["examples"] == 41
    assert json.loads(out)["accuracy"] < 0.75


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--target", "paly"], "did you mean 'play'?"),
        (["--target", "ID"], "50 different values"),
        (["--target", "play", "--folds", "1"], "at least 2"),
        (["--target", "play", "--ignore", "wnd"], "did you mean 'wind'?"),
    ],
)
def test_learn_invalid_input_prints_one_line(capsys, tmp_path, arguments, message):
    status, out, err = learn(capsys, tmp_path, *arguments)
    assert (status, out, err.count("\n")) == (1, "", 1)
    assert message in err


def test_learn_never_overwrites_input(capsys, tmp_path):
    status, _, err = learn(capsys, tmp_path, "--target", "play", "--output", tmp_path / "t.csv")
    assert status == 1
    assert "would overwrite" in err


def test_learn_replaces_only_its_own_output_without_force(capsys, tmp_path):
    output = tmp_path / "filled.csv"
    arguments = "--target", "y", "--output", output
    text = "x,y\n1,a\n1,a\n2,b\n2,b\n2,?"
    output.write_text("x,y\n7,a\n")
    assert "--force" in learn(capsys, tmp_path, *arguments, text=text)[2]
    assert output.read_text() == "x,y\n7,a\n"
    assert learn(capsys, tmp_path, *arguments, "--force", text=text)[0] == 0
    assert learn(capsys, tmp_path, *arguments, text=f"{text}\n1,?")[0] == 0


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ("AaBb,a AaBb,a aabb,b aabb,b aabb,?", "b"),
        ("3.1,a 3.1,a 3.10,b 3.10,b 3.10,?", "b"),
        ("7,a 7,a 007,b 007,b 007,?", "b"),
        (
            "9007199254740992,a 9007199254740992,a"
            + " 9007199254740993,b" * 2
            + " 9007199254740993,?",
            "b",
        ),
        ("1,AaBb 1,AaBb 2,aabb 2,aabb 2,?", "aabb"),
        ("1,3.1 1,3.1 2,3.10 2,3.10 2,?", "3.10"),
        ("1,NA 1,NA 2,EU 2,EU 1,?", "NA"),
        ("1,0 1,0 2,1 2,1.0 2,1 2,NA", "1"),
        ("kg, 1,a 2,a 8,b 9,b 9,?", "b"),
        ("1,a 2,a 3,a 4A,b 4A,b 4B,a 4B,a 4A,?", "b"),
        ("5kg,a 6kg,a 20kg,b 25kg,b 22kg,?", "b"),
        ("9:30,a 9:45,a 18:00,b 19:00,b 18:30,?", "b"),
        ("widgets,label 1,a 2,a 8,b 9,b 9,?", "b"),
        ("-2%,a -2%,a 3%,b 3%,b 3%,?", "b"),
        ("'=x,a '=x,a e\u0301,b e\u0301,b e\u0301,?", "b"),
    ],
)
def test_learn_keeps_values_distinct_and_changes_only_the_target(capsys, tmp_path, rows, expected):
    lines, output = ["x,y", *rows.split()], tmp_path / "filled.csv"
    learn(
        capsys, tmp_path, "--target=y", "--effort=0.02", "--output", output, text="\n".join(lines)
    )
    lines[-1] = f"{lines[-1].split(',')[0]},{expected}"
    assert output.read_text(encoding="utf-8-sig").splitlines() == lines


def test_learn_requires_a_choice_for_a_class_that_can_mean_missing(capsys, tmp_path):
    text = "x,y\n1,NA\n1,NA\n2,Europe\n2,Europe\n3,Asia\n3,Asia"
    status, _, err = learn(capsys, tmp_path, "--target", "y", text=text)
    assert (status, "line 2: 'NA'" in err) == (1, True)
    for marker, expected_count in (("?", 6), ("NA", 4)):
        _, out, _ = learn(capsys, tmp_path, "--target=y", "--json", "--missing", marker, text=text)
        assert json.loads(out)["examples"] == expected_count


def test_learn_raises_on_a_word_among_measurements(capsys, tmp_path):
    text = "x,y\n<0.1,a\n1.5O,a\n" + "\n".join(f"{i}.5,{'ab'[i > 15]}" for i in range(30))
    assert "line 3: '1.5O'" in learn(capsys, tmp_path, "--target", "y", text=text)[2]
    assert learn(capsys, tmp_path, "--target", "y", "--missing", "1.5O", text=text)[0] == 0
