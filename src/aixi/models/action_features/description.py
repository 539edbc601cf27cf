"""Outcome trees as text."""

import numpy as np

from aixi.models.action_features.problem import COUNT, TOTAL, OutcomeProblem
from aixi.models.feature_language.columns import get_column_names
from aixi.models.feature_language.formatting import format_program
from aixi.models.features.formatting import format_count
from aixi.models.features.history_table import REWARD
from aixi.models.model_class import Description
from aixi.models.trees.arrays import FEATURE, list_branches

MAX_LINES_PER_TREE = 24


def describe_outcome_trees(problem: OutcomeProblem) -> Description:
    """List each tree's programs, and its tests down to the depth that fits the line limit."""
    lines, field_names = [], get_column_names(problem.table)
    for column, tree in problem.trees.items():
        lines.append(f"The {field_names[column]} of a candidate action depends on:")
        lines += [f"  {format_program(program, field_names)}" for program in tree.programs]
        rules = _list_rules(problem, column, 0, 1, max_depth := 1)
        while (
            len(deeper := _list_rules(problem, column, 0, 1, max_depth + 1)) <= MAX_LINES_PER_TREE
        ):
            if deeper == rules:
                break
            rules, max_depth = deeper, max_depth + 1
        lines += ["Its rule:", *rules]
    return Description(lines)


def _list_rules(
    problem: OutcomeProblem, column: int, node: int, depth: int, max_depth: int
) -> list[str]:
    tree, indent = problem.trees[column], "  " * depth
    branches = list_branches(tree.trees, node)
    if not branches or depth > max_depth:
        nodes = [node]
        for descendant in nodes:
            nodes += [child for _, child in list_branches(tree.trees, descendant)]
        moments = problem.moments[column][:, np.array(nodes)].sum(axis=1)
        mean = moments[TOTAL] / max(moments[COUNT], 1)
        outcome = (
            f"mean reward {mean * problem.scale.unit:.4g}"
            if column == REWARD
            else f"terminates {mean:.0%}"
        )
        rest = ", with further tests" if branches else ""
        return [f"{indent}{outcome} in {format_count(int(moments[COUNT]), 'cycle')}{rest}"]
    test = format_program(
        tree.tests[tree.trees.nodes[node, FEATURE]], get_column_names(problem.table)
    )
    lines = []
    for result, child in reversed(branches):
        lines.append(f"{indent}if {test}:" if result else f"{indent}else:")
        lines += _list_rules(problem, column, child, depth + 1, max_depth)
    return lines
