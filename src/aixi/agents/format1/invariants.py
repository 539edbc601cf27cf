"""The invariants of the classes that hold a converted frozen agent."""

from aixi.agents.format1.features import FLAG_COLUMNS, FLAGS_PER_COLUMN, WINDOW_ROWS, FeatureWindow
from aixi.agents.format1.model import (
    FOREST_TREE_COUNT,
    ConvertedModel,
    ConvertedPolicy,
    ConvertedProblem,
)
from aixi.models.trees.arrays import Trees
from aixi.serialization.context_invariants import check_counted_columns, check_state_features
from aixi.serialization.feature_invariants import check_tree_inputs
from aixi.serialization.invariants import Invariants, is_in_range


def check_window(window: FeatureWindow) -> Invariants:
    yield "rows have the window's shape", window.rows.shape == (WINDOW_ROWS, window.column_count)
    yield "features read the window", (window.lags < WINDOW_ROWS).all()
    yield "columns exist", (window.columns < window.column_count).all()
    indices = [*window.flag_indices.values(), max(window.max_flag_count - 1, 0)]
    yield "flags exist", is_in_range(indices, 0, FLAG_COLUMNS * FLAGS_PER_COLUMN)


def check_problem(problem: ConvertedProblem) -> Invariants:
    yield from check_state_features(problem.state_map, len(problem.window.columns))


def check_policy(policy: ConvertedPolicy) -> Invariants:
    yield "the problem is a converted one", isinstance(policy.problem, ConvertedProblem)
    actions = policy.problem.window.table.actions
    yield "each action has a value", len(policy.additive_values) == actions.count
    input_count = 1 + len(actions.sizes) + len(policy.problem.state_map.used_features)
    for trees, node_values in policy.forests:
        yield "each node has a value", len(node_values) == len(trees.nodes)
        yield from check_tree_inputs(trees, FOREST_TREE_COUNT, input_count)


def check_model(model: ConvertedModel) -> Invariants:
    table, window = model.table, model.problem.window
    yield "the window follows the frozen table", window.table is table and table.is_frozen
    yield "the fit is trees", isinstance(model.fit, Trees)
    input_count = len(window.columns) + table.column_count
    yield from check_tree_inputs(model.get_fit(), table.percept_width, input_count)
    yield from check_counted_columns(model.counts, table.percept_width)
