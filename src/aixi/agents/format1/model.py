"""The context model of a frozen format 1 agent, with the action values that it had."""

from collections.abc import Hashable
from typing import NamedTuple, NoReturn, override

import numpy as np

from aixi.agents.format1.features import FeatureWindow
from aixi.core.arrays import Bools, Floats, Ints
from aixi.core.decision_problems import DecisionProblem
from aixi.core.errors import InputError
from aixi.core.model import Percept
from aixi.core.policy import Policy
from aixi.models.context_tree.leaf_counts import LeafCounts
from aixi.models.context_tree.percept_trees import get_action_groups
from aixi.models.context_tree.state_map import StateMap
from aixi.models.features.formatting import format_count
from aixi.models.model_class import Description, FitRound, ModelClass
from aixi.models.trees.arrays import BY_ACTION, Trees, route_items

FOREST_TREE_COUNT = 4


class ValueForest(NamedTuple):
    """Regression trees over state-action pairs, with a summand of Q at each node."""

    trees: Trees
    node_values: Floats


class ConvertedProblem(DecisionProblem):
    """The current state of ``state_map`` over ``window``, which the model updates."""

    window: FeatureWindow
    state_map: StateMap

    @override
    def observe_row(self, is_learning: bool) -> None:
        pass

    def compute_descriptor(self) -> Ints:
        return self.state_map.compute_descriptors(self.window.evaluate_features())

    @override
    def get_state_key(self) -> Hashable:
        return tuple(self.compute_descriptor()[:, 0].tolist())


class ConvertedPolicy(Policy):
    """Q from a table for the stored states, and from forests for any other.

    Attributes:
        state_ids: The row of ``action_values`` for each descriptor.
        action_values: Shape [state_count, action_count].
        additive_values: What is added to the forests' values, shape [action_count].
    """

    problem: ConvertedProblem
    state_ids: dict[bytes, int]
    action_values: Floats
    additive_values: Floats
    forests: list[ValueForest]

    @override
    def compute_action_values(self, legal: Bools) -> Floats:
        descriptor, table = self.problem.compute_descriptor(), self.problem.window.table
        if (state := self.state_ids.get(descriptor.tobytes())) is not None:
            return np.array(self.action_values[state])
        groups = get_action_groups(table, np.arange(len(legal)))
        parts = groups, table.actions.candidate_codes.T, np.tile(descriptor, len(legal))
        inputs = np.ascontiguousarray(np.vstack(parts), np.int32)
        roots = np.tile(np.arange(FOREST_TREE_COUNT), (len(legal), 1))
        means = [
            values[route_items(trees, inputs, roots)].mean(1) for trees, values in self.forests
        ]
        return np.asarray(self.additive_values + sum(means))


class ConvertedModel(ModelClass[Trees]):
    """Predicts each percept column by the stored tree in ``fit``. It is never searched again."""

    counts: LeafCounts
    problem: ConvertedProblem

    @override
    def get_name(self) -> str:
        return "contexts"

    @override
    def search_fit(
        self, fit_round: FitRound, log_weight: float, rng: np.random.Generator
    ) -> NoReturn:
        raise InputError("an agent that was frozen by aixi 0.1.0 cannot be refitted")

    @override
    def install_fit(self, fit: Trees, fit_round: FitRound) -> NoReturn:
        raise InputError("an agent that was frozen by aixi 0.1.0 cannot be refitted")

    @override
    def compute_code_lengths(
        self, action: int, percept: Percept, symbols: list[int]
    ) -> list[float]:
        trees, roots = self.get_fit(), np.arange(self.table.percept_width)[None]
        inputs = np.append(self.problem.window.evaluate_features(), symbols).astype(np.int32)
        leaves = route_items(trees, inputs[:, None], roots)[0].astype(np.int64)
        actions = trees.nodes[leaves, BY_ACTION] * (action + 1)
        leaf_ids = leaves * (self.table.actions.count + 1) + actions
        return self.counts.compute_code_lengths(leaf_ids.tolist(), symbols)

    @override
    def observe_row(self, is_learning: bool) -> None:
        self.problem.window.observe_row()

    @override
    def build_problem(self) -> ConvertedProblem:
        return self.problem

    @override
    def describe_problem(self, problem: ConvertedProblem) -> Description:
        features = format_count(len(problem.state_map.used_features), "feature")
        return Description([f"It acts on the values that aixi 0.1.0 froze, over {features}."])

    @override
    def export_problem(self, problem: ConvertedProblem) -> NoReturn:
        raise InputError("the context model of an agent frozen by aixi 0.1.0 cannot be exported")
