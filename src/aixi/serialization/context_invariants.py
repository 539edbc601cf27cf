"""The invariants of saved context trees, counted MDPs and their policies."""

from typing import Any

import numpy as np

from aixi.core.decision_problems import COUNT, CountedMDP
from aixi.models.context_tree.leaf_counts import TOTAL, LeafCounts
from aixi.models.context_tree.model import ContextFit, ContextTreeModel
from aixi.models.context_tree.problem import FOREST_TREE_COUNT, ContextProblem, PairForest
from aixi.models.context_tree.state_map import StateMap
from aixi.models.features.feature_set import FeatureSet
from aixi.models.features.history_table import FIRST_FIELD
from aixi.serialization.feature_invariants import check_tree_inputs
from aixi.serialization.invariants import Invariants, are_equal, is_in_range


def check_leaf_counts(leaf_counts: LeafCounts) -> Invariants:
    yield (
        "totals are the sums of the counts",
        all(
            2 * c[TOTAL] == sum(c.values())
            for c in (*leaf_counts.by_leaf.values(), *leaf_counts.overall)
        ),
    )


def check_counted_columns(counts: LeafCounts, percept_width: int) -> Invariants:
    field_count = len(counts.field_counts.totals) if counts.field_counts else 0
    yield "each column has counts", len(counts.overall) + field_count == percept_width


def check_state_map(state_map: StateMap) -> Invariants:
    expected = StateMap(state_map.root_features, trees=state_map.trees)
    yield (
        "paths are those of the trees",
        are_equal(state_map, expected, "tested_features", "node_paths"),
    )


def check_state_features(state_map: StateMap, feature_count: int) -> Invariants:
    yield "state features exist", is_in_range(state_map.used_features, 0, feature_count)
    if state_map.trees is not None:
        yield from check_tree_inputs(state_map.trees, 1, feature_count)


def check_context_model(model: ContextTreeModel) -> Invariants:
    if model.fit is not None:
        yield from check_context_fit(model.fit, model.features)
        yield from check_counted_columns(model.counts, model.table.percept_width)


def check_context_fit(fit: ContextFit, features: FeatureSet) -> Invariants:
    yield "the fit is of its class", isinstance(fit, ContextFit)
    table, trees = features.table, fit.percept_trees
    input_count = trees.feature_count + table.column_count
    yield "the trees' features exist", trees.feature_count <= len(features.columns)
    yield "each column has a tree", trees.gains.shape == (table.percept_width, input_count)
    yield from check_tree_inputs(trees.trees, table.percept_width, input_count)
    yield (
        "relevant fields exist",
        is_in_range(fit.relevant_columns, FIRST_FIELD, table.percept_width),
    )
    yield "kept features exist", is_in_range(fit.states.kept_features, 0, len(features.columns))
    yield from check_state_features(fit.states.state_map, len(features.columns))


def check_counted_mdp(problem: CountedMDP) -> Invariants:
    pairs, next_states, counts = problem.edges[: problem.edge_count].T
    yield "edges leave existing pairs", (pairs < problem.state_count * problem.action_count).all()
    yield "edges reach existing states", (next_states < problem.state_count).all()
    visits = np.bincount(pairs, counts, problem.statistics.shape[1])
    yield "edges add up to the visits", counts.all() and (visits == problem.statistics[COUNT]).all()


def check_context_problem(problem: ContextProblem) -> Invariants:
    features, state_map = problem.features, problem.state_map
    yield "the table is that of the features", problem.table is features.table
    yield "actions are the table's", problem.action_count == problem.table.actions.count
    yield from check_state_features(state_map, len(features.columns))
    yield (
        "descriptors have the state's features",
        len(problem.descriptors) == len(state_map.used_features),
    )
    yield (
        "only split states have parents",
        (problem.parent_states is None) == (not len(state_map.extra_features)),
    )


def check_pair_forest(forest: PairForest) -> Invariants:
    input_count = len(forest.problem.compute_pair_features(np.zeros(1, int)))
    yield from check_tree_inputs(forest.trees, FOREST_TREE_COUNT, input_count)
    yield "each node has a parent", len(forest.parents) == len(forest.trees.nodes)
    yield "each pair has a node in each tree", forest.pair_nodes.shape[1] == FOREST_TREE_COUNT


def check_tabular_policy(policy: Any) -> Invariants:
    problem, information = policy.problem, policy.information
    yield "the problem is a counted MDP", isinstance(problem, CountedMDP)
    yield "states are the problem's", policy.state_count == problem.state_count
    yield "each state has a value", len(policy.state_values) == len(problem.initial_counts)
    yield (
        "each pair has estimates",
        policy.estimates.shape[1] == problem.statistics.shape[1],
    )
    for model, sums in (
        (policy.reward_hierarchy, policy.reward_sums),
        (policy.next_hierarchy, policy.next_sums),
    ):
        yield "the hierarchy is the problem's", model.problem is problem
        yield "each node has sums", len(sums) == len(model.get_hierarchy().parents)
    if information is not None:
        yield "prices have the problem's actions", information.action_count == problem.action_count
        yield "each state has prices", len(information.bonuses) >= problem.state_count
