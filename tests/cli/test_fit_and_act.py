import random
from pathlib import Path

FIT = "fit log.csv --observation 'size,<b>' --action offer --reward profit --episode shop"


def write_log():
    rng, lines = random.Random(0), ["shop,size,<b>,offer,profit"]
    for row in range(200):
        size, offer = rng.choice(["small", "large"]), rng.choice(["<i>$1$", "gift"])
        profit = (size == "small") == (offer == "gift")
        lines.append(f"{row % 4},{size},{row % 2},{offer},{profit + rng.gauss(0, 0.2):.2f}")
    Path("log.csv").write_text("\n".join(lines))


def test_fit_saves_a_policy_that_act_serves(run_cli):
    write_log()
    result, _ = run_cli(f"{FIT} --save p.aixi --report p.html --json")
    assert (
        result["baseline_value"]["upper"] < result["value"]["lower"] < 1 < result["value"]["upper"]
    )
    page = Path("p.html").read_text()
    assert "no unlogged cause" in page
    assert "&lt;i&gt;$1$" in page
    assert "<i>" not in page
    Path("now.csv").write_text("shop,size,<b>\nnorth,small,0\nsouth,large,\n")
    assert run_cli("act p.aixi now.csv")[0].split() == [
        "shop",
        "offer",
        "north",
        "gift",
        "south",
        "<i>$1$",
    ]
    assert "--force" in run_cli(f"{FIT} --save p.aixi", 1)[1]
    assert "named twice" in run_cli(f"{FIT} --save log.csv --force", 1)[1]


def test_act_rejects_another_agent(run_cli):
    run_cli("run coin-flip --agent random --cycles 1 --save a.aixi")
    assert "not from `aixi fit`" in run_cli("act a.aixi now.csv", 1)[1]
