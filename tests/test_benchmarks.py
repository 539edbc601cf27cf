"""The benchmarks take too long to run here, but each name that they take from aixi must exist."""

import ast
from importlib import import_module
from pathlib import Path
from pkgutil import resolve_name

import pytest

SCRIPTS = {path.stem: path for path in (Path(__file__).parents[1] / "benchmarks").glob("*.py")}


def list_bound_names(tree):
    """Return the names that a script defines or imports, without running it or its peers."""
    nodes = list(ast.walk(tree))
    return (
        {node.name for node in nodes if isinstance(node, ast.FunctionDef | ast.ClassDef)}
        | {node.asname or node.name for node in nodes if isinstance(node, ast.alias)}
        | {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
    )


@pytest.mark.parametrize("name", sorted(SCRIPTS))
def test_names_from_aixi_and_from_other_scripts_exist(name):
    nodes = list(ast.walk(ast.parse(SCRIPTS[name].read_text())))
    imported = {"aixi": import_module("aixi")}
    for node in nodes:
        if isinstance(node, ast.ImportFrom) and node.module in SCRIPTS:
            defined = list_bound_names(ast.parse(SCRIPTS[node.module].read_text()))
            assert {alias.name for alias in node.names} <= defined
        elif isinstance(node, ast.ImportFrom) and node.module.partition(".")[0] == "aixi":
            for alias in node.names:
                imported[alias.asname or alias.name] = resolve_name(f"{node.module}.{alias.name}")
    for node in nodes:
        if isinstance(node, ast.Attribute) and getattr(node.value, "id", None) in imported:
            assert hasattr(imported[node.value.id], node.attr), ast.unparse(node)
