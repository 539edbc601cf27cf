"""The invariants of saved history tables, features and decision trees."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from aixi.models.feature_language import program as language
from aixi.models.feature_language.columns import get_candidate_columns, list_cell_columns
from aixi.models.feature_language.evaluator import ProgramEvaluator
from aixi.models.feature_language.program import Program, list_columns, reads_candidate
from aixi.models.features.feature_set import MAX_LAG, MAX_PROGRAM_SYMBOLS, FeatureSet
from aixi.models.features.history_table import FIRST_FIELD, REWARD, TERMINATED, HistoryTable
from aixi.models.features.quantizer import MAX_INTERVALS
from aixi.models.trees.arrays import BY_ACTION, FEATURE, OFFSET, WIDTH, Trees
from aixi.serialization.invariants import Invariants, are_equal, is_in_range
lazy from aixi.models.action_features.model import ActionFeatureFit


def check_history_table(table: HistoryTable) -> Invariants:
    observations, actions, count = table.observations, table.actions, table.row_count
    widths = FIRST_FIELD + len(observations.sizes), table.percept_width + len(actions.sizes)
    yield "columns are those of the spaces", widths == (table.percept_width, table.column_count)
    yield "capacity holds the longest lag", len(table.symbols) >= MAX_LAG
    yield "columns have intervals", table.intervals.edges.shape == (widths[0], MAX_INTERVALS)
    alphabets: list[Any] = [table.reward_quantizer.exact_symbols, *table.field_symbols]
    for alphabet in alphabets:
        yield "symbols count from 1", list(alphabet.values()) == [*range(1, len(alphabet) + 1)]
    reward_count, *field_counts = table.get_alphabet_counts()
    # A table that shares its quantizer keeps the reward symbols of earlier intervals.
    reward_count += MAX_INTERVALS + 1
    limits = np.array([reward_count, TERMINATED - 1, *field_counts]) + table.intervals.counts + 1
    yield "symbols exist", (table.symbols[:count] <= [*limits, *actions.sizes]).all()
    steps = table.episode_steps[:count]
    yield "cycles have outcomes", ((table.symbols[:count, :FIRST_FIELD].T > 0) == (steps > 0)).all()
    is_consecutive = (steps == 0) | (np.diff(steps, prepend=-1) == 1)
    yield "steps are consecutive", table.is_frozen or is_consecutive.all()
    yield "actions exist", is_in_range(table.action_indices, 0, actions.count)
    yield "rewards are finite", np.isfinite(table.rewards).all()
    yield "the last observation exists", table.last_observation < observations.count
    yield "masks exist", (table.mask_ids[:count][steps > 0] < len(table.masks)).all()
    yield "masks have one bit per action", {*map(len, table.masks)} <= {-(-actions.count // 8)}
    yield "mask ids match", table._mask_id_by_bits == {m: i for i, m in enumerate(table.masks)}


def check_feature_set(features: FeatureSet) -> Invariants:
    table, programs, count = features.table, list(features.programs), features.lagged_count
    yield "columns exist", is_in_range(features.columns[:count], 0, table.column_count)
    yield "programs have no column", features.is_program[count:].all()
    yield "lags are below the limit", (features.lags < MAX_LAG).all()
    yield "each program is a feature", count + len(programs) == len(features.columns)
    yield "the evaluator reads the table", features.evaluator.table is table
    yield "the evaluator runs the programs", features.evaluator.programs == programs
    yield (
        "no feature reads the candidate",
        not any(reads_candidate(p, table.column_count) for p in programs),
    )
    yield "each row has program symbols", len(features.program_symbols) >= table.row_count
    for symbols in (
        features.program_symbols,
        *(list(s.values()) for s in features.symbols_by_value),
    ):
        yield "program symbols exist", is_in_range(symbols, 0, MAX_PROGRAM_SYMBOLS + 1)
    yield from _check_program_columns([*features.user_programs, *features.action_programs], table)


def check_feature_program(program: Program) -> Invariants:
    yield "the operator exists", program.operator < language.OPERATOR_COUNT
    yield "the relation exists", program.relation <= language.NEAR


def _check_program_columns(programs: Iterable[Program], table: HistoryTable) -> Invariants:
    columns = [*list_columns(program) for program in programs]
    known = {*range(get_candidate_columns(table).stop), *list_cell_columns(table)}
    yield "programs read existing columns", known.issuperset(columns)


def check_program_evaluator(evaluator: ProgramEvaluator) -> Invariants:
    yield from _check_program_columns(evaluator.programs, evaluator.table)
    expected = ProgramEvaluator(evaluator.table, evaluator.programs)
    yield (
        "instructions are those of the programs",
        are_equal(evaluator, expected, "columns", "outputs", "instructions", "state_offsets"),
    )
    yield "each instruction has its state", len(evaluator.states) == len(expected.states)


def check_trees(trees: Trees) -> Invariants:
    nodes, children, used = trees
    yield "trees are trimmed", used.tolist() == [len(nodes), len(children)] and len(nodes) > 0
    offsets, widths = nodes[:, [OFFSET, WIDTH]].astype(np.int64).T
    yield "child slots exist", (offsets + widths <= len(children)).all()
    yield "each slot has one parent", widths.sum() == len(children)
    parents = np.repeat(np.arange(len(nodes)), widths)
    slots = np.arange(len(children)) + (offsets - widths.cumsum() + widths)[parents]
    yield (
        "children follow their parents",
        ((children[slots] > parents) | (children[slots] == 0)).all(),
    )
    yield "action flags are 0 or 1", (nodes[:, BY_ACTION] <= 1).all()


def check_tree_inputs(trees: Trees, root_count: int, input_count: int) -> Invariants:
    """Check ``trees`` for items that start at the first nodes and have ``input_count`` values."""
    yield "roots exist", root_count <= len(trees.nodes)
    yield "tested inputs exist", (trees.nodes[:, FEATURE] < input_count).all()


def check_outcome_tree(tree: Any) -> Invariants:
    yield from check_tree_inputs(tree.trees, 1, max(len(tree.tests), 1))
    yield "tests are predicates", all(test.operator in language.PREDICATES for test in tree.tests)


def check_outcome_problem(problem: Any) -> Invariants:
    trees, action_count = problem.trees, problem.table.actions.count
    yield "the evaluator reads the table", problem.evaluator.table is problem.table
    yield (
        "the evaluator runs the tests",
        problem.evaluator.programs == [*tree.tests for tree in trees.values()],
    )
    yield "the reward has a tree", REWARD in trees
    yield "each node has a final count", len(problem.final_counts) == len(trees[REWARD].trees.nodes)
    yield "each tree is tracked", list(trees) == list(problem.moments) == list(problem.leaves)
    for column, tree in trees.items():
        node_count, leaves = len(tree.trees.nodes), problem.leaves[column]
        yield "each node has moments", problem.moments[column].shape[1] == node_count
        yield (
            "each action has a leaf",
            len(leaves) == action_count and is_in_range(leaves, 0, node_count),
        )


def check_action_feature_model(model: Any) -> Invariants:
    yield from _check_program_columns(model.inherited_programs, model.table)
    if model.fit is not None:
        yield from check_action_feature_fit(model.fit, model.features)
        yield "a fit with trees is tracked", not model.fit.trees or (model.tracker and model.counts)


def check_action_feature_fit(fit: ActionFeatureFit, features: FeatureSet) -> Invariants:
    yield "the fit is of its class", isinstance(fit, ActionFeatureFit)
    programs = [*(*tree.tests, *tree.programs) for tree in fit.trees.values()]
    yield from _check_program_columns([*programs, *fit.state_programs], features.table)
