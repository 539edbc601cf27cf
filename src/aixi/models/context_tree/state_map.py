"""A map φ from histories to the states of an MDP (Hutter 2009, feature reinforcement learning)."""

import copy
from typing import Self

import numpy as np

from aixi.core.arrays import Ints
from aixi.models.features.feature_set import FeatureSet
from aixi.models.features.rows import factorize_tuples
from aixi.models.trees.arrays import FEATURE, WIDTH, Trees, list_branches, route_items


class StateMap:
    """φ(history): the values of ``root_features``, then a leaf of the tree that they select.

    Args:
        root_features: The features that every state depends on.
        delay: A cycle is credited with the reward that comes this many cycles later.
        root_ids: The root node of each tuple of root feature values. Node 0 is a leaf for others.
        trees: The trees below those roots, or None if there are none.

    Attributes:
        tested_features: The features that some tree tests.
        extra_features: Further features by which ``add_feature`` has split every state.
    """

    def __init__(
        self,
        root_features: Ints,
        delay: int = 0,
        root_ids: dict[bytes, int] | None = None,
        trees: Trees | None = None,
    ) -> None:
        self.root_features, self.delay = root_features, delay
        self.root_ids, self.trees = root_ids or {}, trees
        self.extra_features = np.zeros(0, np.int64)
        nodes = np.zeros((1, 4), np.int32) if trees is None else trees.nodes
        inner_nodes = np.flatnonzero(nodes[:, WIDTH])
        self.tested_features = np.unique(nodes[inner_nodes, FEATURE])
        self.node_paths = np.zeros((len(nodes), len(self.tested_features)), np.int32)
        for node in inner_nodes.tolist():
            index = np.searchsorted(self.tested_features, nodes[node, FEATURE])
            for value, child in list_branches(trees, node) if trees else ():
                self.node_paths[child] = self.node_paths[node]
                self.node_paths[child, index] = value + 1

    @property
    def used_features(self) -> list[int]:
        """The feature in each row of a descriptor."""
        groups = self.root_features, self.tested_features, self.extra_features
        return [*group.tolist() for group in groups]

    def add_feature(self, feature: int) -> Self:
        """Return a finer map, in which every state is split by ``feature``."""
        refined = copy.copy(self)
        refined.extra_features = np.append(self.extra_features, feature)
        return refined

    def compute_descriptors(self, contexts: Ints) -> Ints:
        """Return the values that define each context's state.

        Args:
            contexts: Feature values, shape [feature_count, item_count].

        Returns:
            Shape [len(used_features), item_count]. A tested feature has its value plus 1, or 0
            where the state's path does not test it.
        """
        parts = [roots := contexts.take(self.root_features, axis=0)]
        if self.trees is not None and len(self.tested_features):
            if contexts.shape[1] == 1:
                nodes = np.array([[self.root_ids.get(roots.tobytes(), 0)]])
            else:
                first_items, ids = factorize_tuples(roots)
                keys = [roots[:, item].tobytes() for item in first_items]
                nodes = np.array([[self.root_ids.get(key, 0)] for key in keys])[ids]
            leaves = route_items(self.trees, contexts, nodes)
            parts.append(self.node_paths.take(leaves[:, 0], axis=0).T)
        if len(self.extra_features):
            parts.append(contexts.take(self.extra_features, axis=0))
        return roots if len(parts) == 1 else np.concatenate(parts)

    def format_state(self, features: FeatureSet, descriptor: list[int]) -> str:
        """Return a state as its feature values, with a dot for a feature that it does not test."""
        labels: list[str] = []
        for feature, value in zip(self.used_features, descriptor, strict=True):
            value -= 0 <= len(labels) - len(self.root_features) < len(self.tested_features)
            labels.append(features.format_value(feature, value) if value >= 0 else "·")
        return " ".join(labels) or "always"
