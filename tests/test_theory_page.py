"""Each function, demonstration and test that the definitions page names exists."""

import pkgutil
import re
from pathlib import Path

from aixi.experiments.demos.registry import DEMOS

TESTS = Path(__file__).parent
LINES = (TESTS.parent / "docs/theory/definitions.md").read_text().splitlines()
ROWS = [line.split("|")[1:-1] for line in LINES if line.startswith("|") and line.count("|") == 5]


def list_names(column):
    found = [name for row in ROWS for name in re.findall("`(.*?)`", row[column])]
    assert found
    return found


def test_listed_code_exists():
    for name in list_names(1):
        assert callable(pkgutil.resolve_name(f"aixi.{name}")), name


def test_listed_demonstrations_equal_registry():
    assert set(list_names(2)) == set(DEMOS)


def test_listed_tests_exist():
    for name in list_names(3):
        path, function = name.split("::")
        assert f"def {function}(" in (TESTS / path).read_text(), name
