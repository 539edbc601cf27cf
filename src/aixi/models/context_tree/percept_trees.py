"""One context tree for each percept column, and what the trees reveal about dependence."""

import math
from dataclasses import dataclass

import numpy as np

from aixi.core.arrays import Floats, Ints
from aixi.jit.decorators import kernel
from aixi.models.context_tree.search import find_best_split, grow_tree
from aixi.models.features.feature_set import NEAR_LAG, FeatureSet
from aixi.models.features.history_table import FIRST_FIELD, REWARD, TERMINATION, HistoryTable
from aixi.models.features.rows import factorize_tuples, subsample_rows
from aixi.models.model_class import Search
from aixi.models.trees.arrays import (
    BY_ACTION,
    Trees,
    allocate_trees,
    find_leaf,
    list_branches,
    split_leaf,
    trim_trees,
)

MAX_ACTION_GROUPS = 32
MAX_FIELD_DISTANCE = 16
"""An observation field may depend on the fields whose index differs from its own by this much."""
SIGNIFICANT_NATS = 3.0
MAX_PROBE_ROWS = 1500
MAX_PROBED_FEATURES = 24
MICROSECONDS_PER_ENTRY = 0.02
"""The estimated cost of growing a tree, for each row and feature."""


def get_action_groups(table: HistoryTable, actions: Ints) -> Ints:
    """Return the groups that a leaf may distinguish: the actions, unless they are too many."""
    return actions if table.actions.count <= MAX_ACTION_GROUPS else np.zeros_like(actions)


def build_inputs(features: FeatureSet, feature_count: int, rows: Ints) -> Ints:
    """Return the features before each row, then the row's symbols, shape [input, len(rows)]."""
    contexts = features.evaluate_rows(rows - 1)[:feature_count]
    return np.ascontiguousarray(np.concatenate([contexts, features.table.symbols[rows].T]))


@kernel
def _find_leaf_ids(
    nodes: Ints, children: Ints, inputs: Ints, actions: Ints, stride: int, leaf_ids: Ints
) -> None:
    for item in range(len(actions)):
        for column in range(leaf_ids.shape[1]):
            leaf = find_leaf(nodes, children, inputs, item, column)
            leaf_ids[item, column] = leaf * stride + nodes[leaf, BY_ACTION] * (actions[item] + 1)


@dataclass(frozen=True)
class PerceptTrees:
    """The structure of ξ(x | history, a) = Πⱼ ξⱼ(xⱼ | features of the history, a, x₁…xⱼ₋₁).

    Attributes:
        trees: Tree j is rooted at node j, and tests the inputs of ``build_inputs``.
        nats: The code length of each column, the tree included, shape [percept_width].
        gains: The nats that each input saves for each column, shape [percept_width, input_count].
        feature_costs: The cost of each feature, ∞ if it was screened out, shape [feature_count].
        probed_feature: A feature that helps the reward's tree only together with another, or 0.
    """

    trees: Trees
    nats: Floats
    gains: Floats
    feature_costs: Floats
    probed_feature: int

    @property
    def feature_count(self) -> int:
        return len(self.feature_costs)

    def find_leaf_ids(self, inputs: Ints, actions: Ints) -> Ints:
        """Number each item's leaf in each tree, with the action where the leaf uses it."""
        leaf_ids = np.empty((len(actions), len(self.nats)), np.int64)
        nodes, children, _ = self.trees
        _find_leaf_ids(nodes, children, inputs, actions, MAX_ACTION_GROUPS + 1, leaf_ids)
        return leaf_ids

    def uses_action(self, column: int) -> bool:
        """Return whether some leaf of the column's tree distinguishes the actions."""
        nodes = [column]
        for node in nodes:
            nodes += [child for _, child in list_branches(self.trees, node)]
        return bool(self.trees.nodes[nodes, BY_ACTION].any())

    def compute_outcome_nats(self, features: FeatureSet, rows: Ints) -> float:
        """Return the maximum-likelihood code length of the rewards and terminations."""
        table, nats = features.table, 0.0
        inputs = build_inputs(features, self.feature_count, rows)
        leaf_ids = self.find_leaf_ids(inputs, table.action_indices[rows]).T
        for leaves, symbols in zip(leaf_ids[:FIRST_FIELD], table.symbols[rows].T, strict=False):
            pairs = factorize_tuples(np.stack([leaves, symbols]))[1]
            nats -= np.log(np.bincount(pairs)[pairs] / np.bincount(leaves)[leaves]).sum()
        return nats

    def find_reward_delay(self, features: FeatureSet) -> int:
        """Return the fewest cycles after which an earlier action changes the reward, or 0."""
        lags = features.compute_action_lags()[: self.feature_count]
        gains = self.gains[REWARD, : self.feature_count] * np.isfinite(lags)
        found = lags[gains > max(SIGNIFICANT_NATS, float(gains.max()) / 2)]
        return int(found.min()) + 1 if len(found) else 0

    def select_informative_features(self, features: FeatureSet, relevant: list[int]) -> list[int]:
        """Return the best two past features for the outcome, and the best program for the rest."""
        count = self.feature_count
        gains = self.gains[:, :count] * ~features.find_current_features(relevant)[:count]
        selected: list[int] = []
        for totals, max_count in (
            (gains[:FIRST_FIELD].sum(axis=0), 2),
            (gains[relevant].sum(axis=0) * features.is_program[:count], 1),
        ):
            ranked = np.argsort(-totals, kind="stable")[:max_count].tolist()
            selected += [feature for feature in ranked if totals[feature] > SIGNIFICANT_NATS]
        return list(dict.fromkeys(selected))

    def find_relevant_columns(self, features: FeatureSet) -> list[int]:
        """Return the observation's columns that a chain of dependence ties to reward or action."""
        table = features.table
        fields = list(range(FIRST_FIELD, table.percept_width))
        if len(fields) == 1:
            return fields
        sources = [*map(features.list_read_columns, range(self.feature_count))]
        sources += [[column] for column in range(table.column_count)]
        links = [
            {int(column), *sources[index]}
            for column, index in zip(*np.nonzero(self.gains > SIGNIFICANT_NATS), strict=True)
            if sources[index] != [TERMINATION]
        ]
        connected = {*range(FIRST_FIELD), *table.action_columns}
        connected |= {column for column in fields if self.uses_action(column)}
        while frontier := [link for link in links if link & connected and link - connected]:
            connected = connected.union(*frontier)
        return [column for column in fields if column in connected]


def search_percept_trees(
    features: FeatureSet, rows: Ints, probed_feature: int
) -> Search[PerceptTrees]:
    """Grow the trees greedily on ``rows``. ``probed_feature`` is that of the previous fit."""
    features = features.restrict_to_row(rows[-1])
    table, feature_count = features.table, len(features.costs)
    width, inputs = table.percept_width, build_inputs(features, feature_count, rows)
    trees = allocate_trees(width, min(len(rows), 2000) * width + 64)
    groups = get_action_groups(table, table.action_indices[rows])
    costs = np.full(len(inputs), math.log(table.column_count))
    feature_costs = costs[:feature_count] = _screen_distant_lags(features, inputs, groups)
    sources = np.append(features.columns, np.arange(table.column_count))
    is_field = (sources >= FIRST_FIELD) & (sources < width)
    nats, gains = np.zeros(width), np.zeros((width, len(inputs)))
    yield inputs.size * MICROSECONDS_PER_ENTRY / 2
    for column in range(width):
        allowed = costs.copy()
        allowed[feature_count + column : feature_count + width] = np.inf
        if column >= FIRST_FIELD:
            allowed[is_field & (abs(sources - column) > MAX_FIELD_DISTANCE)] = np.inf
        leaves, symbols = np.full(len(rows), column), inputs[feature_count + column]
        if symbols.min() == symbols.max():
            continue
        if column == REWARD:
            feature, gain = yield from _probe_feature_pairs(
                features, inputs, allowed, groups, probed_feature
            )
            if gain:
                probed_feature = feature
                leaves = split_leaf(trees, column, feature, inputs[feature])
                nats[column], gains[column, feature] = costs[feature], gain
        tree_nats, tree_gains = grow_tree(trees, leaves, inputs, allowed, groups, symbols)
        nats[column] += tree_nats
        gains[column] += tree_gains
        yield 200 + len(rows) * np.isfinite(allowed).sum() * MICROSECONDS_PER_ENTRY
    for feature, description_nats in enumerate(features.programs.values(), features.lagged_count):
        nats[gains[:, feature].argmax()] += description_nats * gains[:, feature].any()
    return PerceptTrees(trim_trees(trees), nats, gains, feature_costs, probed_feature)


def _screen_distant_lags(features: FeatureSet, inputs: Ints, groups: Ints) -> Floats:
    """Return the features' costs, with ∞ for all distant lags but the best for the reward."""
    count, is_usable = len(features.costs), features.lags < NEAR_LAG
    if not is_usable.all():
        distant_costs = np.where(is_usable, np.inf, features.costs)
        _, best = find_best_split(inputs[:count], distant_costs, groups, inputs[count + REWARD])
        is_usable[best] = True
    return np.where(is_usable, features.costs, np.inf)


def _probe_feature_pairs(
    features: FeatureSet, inputs: Ints, costs: Floats, groups: Ints, previous: int
) -> Search[tuple[int, float]]:
    """Find a first test for the reward that pays only with a second, which greedy growth misses.

    It tries ``previous`` and a third of the recent actions and observations, each beside the best
    other feature. Returns the feature and the nats that it saves, which may be 0.
    """
    count, phase = len(features.costs), len(groups) % 3
    items = subsample_rows(np.arange(len(groups)), MAX_PROBE_ROWS)
    inputs, groups = inputs.take(items, axis=1), groups[items]
    symbols, roots = inputs[count + REWARD], np.zeros_like(groups)
    greedy_nats, _ = grow_tree(allocate_trees(1, len(items)), roots, inputs, costs, groups, symbols)
    best, best_nats = 0, greedy_nats - SIGNIFICANT_NATS
    is_lagged = features.columns >= FIRST_FIELD
    candidates = np.flatnonzero(is_lagged)[:MAX_PROBED_FEATURES].tolist()
    costs = costs.copy()
    costs[:count][features.is_counter] = np.inf
    for feature in sorted({previous, *candidates[:2], *candidates[phase::3]} - {0}):
        values = inputs[feature]
        if values.max() <= MAX_ACTION_GROUPS and best_nats > 10 * SIGNIFICANT_NATS:
            nats = costs[feature] + min(
                find_best_split(inputs, costs, values, symbols)[0],
                find_best_split(inputs, costs, values * (groups.max() + 1) + groups, symbols)[0],
            )
            if nats < best_nats:
                best, best_nats = feature, nats
            yield 300 + inputs.size * MICROSECONDS_PER_ENTRY / 3
    return best, (greedy_nats - best_nats) * bool(best)
