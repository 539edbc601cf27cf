"""aixi list: the built-in environments and agents."""

from aixi.cli.output import JsonFlag, print_json, print_table
from aixi.experiments.suites import SUITES
lazy from aixi.agents.registry import AGENTS
lazy from aixi.environments.registry import WORLDS, gymnasium_id


def command(json: JsonFlag = False) -> None:
    """List the built-in environments, agents and suites."""
    environments = [
        {"name": name, "gymnasium_id": gymnasium_id(name), "summary": entry.summary}
        for name, entry in WORLDS.items()
    ]
    agents = [
        {"name": name, "told_the_rules": entry.requires_true_model, "summary": entry.summary}
        for name, entry in AGENTS.items()
    ]
    if json:
        print_json({"environments": environments, "agents": agents, "suites": SUITES})
        return
    print_table(["environment", "Gymnasium id", ""], [[*row.values()] for row in environments])
    print("\nAlso any Gymnasium id, module:factory, file.py:factory or FILE.pomdp, and with their")
    print(
        "packages popgym/CountRecallEasy, bsuite/deep_sea/5, MiniGrid-DoorKey-5x5 and the like.\n"
    )
    print_table(
        ["agent", "requires", ""],
        [
            [a["name"], "the true model" if a["told_the_rules"] else "the spaces", a["summary"]]
            for a in agents
        ],
    )
    print("\nAlso your own, as module:factory or file.py:factory.\n")
    print_table(["suite", "environments"], [[name, len(suite)] for name, suite in SUITES.items()])
