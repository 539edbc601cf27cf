import json

import pytest

from aixi.cli.main import main
from aixi.core.errors import InputError
from aixi.experiments.demos.registry import DEMOS, run_demo
from aixi.experiments.demos.results import Check, Result


def aixi(capsys, *arguments):
    with pytest.raises(SystemExit) as ended:
        main(["demo", *map(str, arguments)])
    return ended.value.code, *capsys.readouterr()


@pytest.mark.parametrize("name", DEMOS)
def test_each_demo_passes_its_checks(name):
    result = run_demo(name, seed=3)
    assert result.checks
    assert [check for check in result.checks if not check.holds] == []


def test_separability_demo_fails_on_wrong_answer(monkeypatch):
    assert run_demo("separability", "coin-flip").holds
    monkeypatch.setattr("aixi.problems.separability.Separability.passive", lambda _: False)
    assert not run_demo("separability", "coin-flip").holds


@pytest.mark.parametrize("decider", ["n", "len(runs(digits(n, 2)))", "3 * len(digits(n, 10))"])
def test_berry_defeats_other_deciders(decider):
    assert run_demo("berry", decider).holds


def test_berry_raises_on_bounded_decider():
    with pytest.raises(InputError, match="printed nothing"):
        run_demo("berry", "5")


@pytest.mark.parametrize(("relation", "holding"), [("≤", [1, 2]), ("≥", [2, 3]), ("=", [2])])
def test_check_holds_only_if_relation_is_true(relation, holding):
    values = [1, 2, 3, float("nan")]
    assert [value for value in values if Check("x", value, relation, 2).holds] == holding


def test_failed_check_sets_exit_status(capsys, monkeypatch):
    failed = Result("A setting.", [Check("x", 3, "≤", 2)])
    monkeypatch.setattr("aixi.cli.commands.demo.run_demo", lambda *_: failed)
    status, out, _ = aixi(capsys, "entropy")
    assert status == 1
    assert "FAILS" in out


def test_demo_writes_json_and_report(capsys, tmp_path):
    status, out, _ = aixi(capsys, "exploration", "--json", "--report", tmp_path / "demo.html")
    assert status == 0
    assert [check["measured"] for check in json.loads(out)["checks"]] == pytest.approx([10, 13.7])
    page = (tmp_path / "demo.html").read_text()
    assert "<img" in page
    assert "13.7" in page


def test_separability_demo_reads_pomdp_file(capsys, tmp_path):
    path = tmp_path / "coin.pomdp"
    path.write_text(
        "discount: 0.9\nvalues: reward\nstates: 1\nactions: 2\nobservations: 2\n"
        "T: *\nidentity\nO: *\nuniform\nR: 1 : * : * : 1 1\n"
    )
    _, out, _ = aixi(capsys, "separability", path, "--json")
    assert json.loads(out)["tables"][0]["rows"] == [[str(path), "no", "yes", 0, 1, "yes"]]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["nedle"], "did you mean 'needle'"),
        (["needle", "x"], "no subject"),
        (["solomonoff", "012"], "0s and 1s"),
        (["separability", "FrozenLake-v1"], "does not expose its model"),
    ],
)
def test_invalid_input_prints_one_line(capsys, arguments, cause):
    status, _, error = aixi(capsys, *arguments)
    assert (status, error.count("\n")) == (1, 1)
    assert cause in error
