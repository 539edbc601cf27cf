"""A decision tree whose tests are predicates of the feature language."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from aixi.core.arrays import Bools, Floats, Ints
from aixi.models.context_tree.percept_trees import MICROSECONDS_PER_ENTRY
from aixi.models.context_tree.search import grow_tree
from aixi.models.feature_language import program as language
from aixi.models.feature_language.columns import get_candidate_columns
from aixi.models.feature_language.evaluator import ProgramEvaluator
from aixi.models.feature_language.program import (
    Program,
    list_columns,
    reads_candidate,
    select_field,
    walk_program,
)
from aixi.models.feature_search.constants import list_comparisons
from aixi.models.feature_search.scoring import Target
from aixi.models.features.history_table import FIRST_FIELD, HistoryTable
from aixi.models.model_class import Search
from aixi.models.trees.arrays import FEATURE, WIDTH, Trees, allocate_trees, route_items, trim_trees

MAX_NODES = 512
_COMPARATORS = frozendict(
    {language.EQUAL: np.equal, language.GREATER: np.greater, language.LESS: np.less}
)


class OutcomeTree(NamedTuple):
    """Predicts one column of the percept.

    Attributes:
        tests: The predicate of each feature index in ``trees``.
        programs: The programs that the tests compare, with their costs.
        nats: The code length of the column, with the tree and the programs.
        relative_gain: The nats by which this is shorter than both a tree that relates nothing to
            the candidate action and a fixed table of the actions.
    """

    trees: Trees
    tests: list[Program]
    programs: dict[Program, float]
    nats: float
    relative_gain: float

    def find_leaves(self, values: Floats) -> Ints:
        """Return each item's leaf, given the tests' values of shape [len(tests), item_count]."""
        features = np.vstack([values, np.zeros(values.shape[1])]).astype(np.int32)
        return route_items(self.trees, features, np.zeros((values.shape[1], 1), np.int32))[:, 0]


def is_relative(program: Program, table: HistoryTable) -> bool:
    """Return whether ``program`` relates the candidate action to something in the history."""
    is_own_field = program in map(select_field, get_candidate_columns(table))
    return not is_own_field and reads_candidate(program, table.column_count)


def is_delayed_effect(program: Program, table: HistoryTable) -> bool:
    """Return whether ``program`` tests or combines past actions apart from the candidate."""
    operations = [
        node for node in walk_program(program) if language.ADD <= node.operator <= language.AND
    ]
    return any(
        not is_relative(node, table)
        and not set(list_columns(node)).isdisjoint(table.action_columns)
        for node in (program, *operations)
    )


def reads_state(program: Program, table: HistoryTable) -> bool:
    """Return whether ``program`` reads an observation field outside any relation to an action."""
    if program.operator == language.FIELD:
        return FIRST_FIELD <= program.constant < table.percept_width
    operands = (program.probe,) if program.relation else program.operands
    return any(reads_state(operand, table) for operand in filter(None, operands))


def grow_outcome_tree(
    table: HistoryTable, rows: Ints, symbols: Ints, programs: Mapping[Program, float]
) -> Search[OutcomeTree]:
    """Grow a tree for ``symbols`` of the cycles at ``rows``, from tests of ``programs``."""
    tests, owners, results = _list_tests(table, rows, list(programs))
    program_costs = np.array(list(programs.values()))
    test_costs = np.log(len(programs) * np.bincount(owners)[owners])
    yield 1000 + results.size * MICROSECONDS_PER_ENTRY / 2

    def grow_and_prune(is_allowed: Bools) -> Search[tuple[Trees, float, Ints]]:
        """Grow, and grow again without the programs that do not repay their description."""
        while True:
            trees, roots = allocate_trees(1, MAX_NODES), np.zeros(len(rows), np.int64)
            costs = np.append(np.where(is_allowed[owners], test_costs, np.inf), np.inf)
            nats, gains = grow_tree(trees, roots, results, costs, roots, symbols)
            yield 200 + len(rows) * np.isfinite(costs).sum() * MICROSECONDS_PER_ENTRY
            totals = np.bincount(owners, gains[:-1], len(programs))
            is_used = totals > program_costs
            if np.array_equal(is_used, totals > 0):
                return trees, nats + program_costs[is_used].sum(), np.flatnonzero(is_used)
            is_allowed = is_used

    trees, nats, used = yield from grow_and_prune(np.ones(len(programs), bool))
    is_absolute, absolute_nats = np.array([not is_relative(p, table) for p in programs]), nats
    if not is_absolute[used].all():
        _, absolute_nats, _ = yield from grow_and_prune(is_absolute)
    absolute_nats = min(absolute_nats, _code_by_action(table.action_indices[rows], symbols))
    trees = trim_trees(trees)
    is_inner = trees.nodes[:, WIDTH] > 0
    used_tests, indices = np.unique(trees.nodes[is_inner, FEATURE], return_inverse=True)
    trees.nodes[is_inner, FEATURE] = indices
    used_programs = dict([list(programs.items())[index] for index in used])
    return OutcomeTree(
        trees,
        [tests[i] for i in used_tests],
        used_programs,
        float(nats),
        float(absolute_nats - nats),
    )


def _code_by_action(actions: Ints, symbols: Ints) -> float:
    """Return an optimistic code length for a fixed table with a distribution for each action."""
    first_items = np.unique(actions, return_index=True)[1]
    first_nats = Target(0 * actions, symbols).compute_residuals()[first_items].sum()
    return float(first_nats + Target(actions, symbols).compute_residuals().sum())


def _list_tests(
    table: HistoryTable, rows: Ints, programs: list[Program]
) -> tuple[list[Program], Ints, Ints]:
    """Return the tests, the index of each one's program, and their results with a last row of 0."""
    tests, owners, results = [], list[int](), []
    all_values = ProgramEvaluator(table, programs).evaluate_rows(rows - 1)
    for index, (program, values) in enumerate(zip(programs, all_values, strict=True)):
        if program.operator in language.PREDICATES:
            tests.append(program)
            results.append(values > 0)
        else:
            for operator, constant in list_comparisons(values):
                tests.append(Program(operator, program, constant=constant))
                results.append(_COMPARATORS[operator](values, constant))
        owners += [index] * (len(tests) - len(owners))
    return tests, np.array(owners, np.int64), np.array([*results, 0 * rows], np.int32)
