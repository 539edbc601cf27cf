"""The invariants of saved classifiers and minimisers."""

from typing import Any

import numpy as np

from aixi.serialization.invariants import Invariants, is_in_range
lazy from aixi.models.gaussian_process import hyperparameters
lazy from aixi.models.supervised.mixture import ExampleMixture
lazy from aixi.models.supervised.packed_trees import PackedTrees
lazy from aixi.models.supervised.probit import LowRankProbit
lazy from aixi.models.supervised.stacked_ensemble import StackedEnsemble


def check_packed_trees(trees: PackedTrees) -> Invariants:
    offsets, children, nodes = trees.offsets, trees.links[:, 1], np.arange(len(trees.links))
    sizes = np.diff(offsets)
    yield "trees partition the nodes", (sizes > 0).all() and sizes.sum() == len(nodes)
    is_leaf = children == nodes
    yield "a leaf has an empty interval", (trees.intervals[is_leaf, 0] == np.inf).all()
    ends = offsets[1:].repeat(sizes) - ~is_leaf
    yield "children follow their parent in its tree", is_in_range(children, nodes, ends)


def check_probit(probit: LowRankProbit) -> Invariants:
    yield "each target has a mean", probit.weights.size > 0


def check_example_mixture(mixture: ExampleMixture) -> Invariants:
    for family in mixture.families:
        if isinstance(family, StackedEnsemble):
            column_count = len(mixture.columns.names) + len(family.design.nan_columns)
            for forest in family.forests:
                yield "split columns exist", is_in_range(forest.trees.links[:, 0], 0, column_count)
                yield "leaf classes exist", is_in_range(forest.trees.labels, 0, forest.class_count)


def check_minimizer(minimizer: Any) -> Invariants:
    space, log = minimizer.space, minimizer._log
    setting_count = len(space.settings)
    positions = np.array([*log._positions.values(), *log.pending]).reshape(-1, setting_count)
    yield "positions belong to trials", is_in_range([*log._positions], 0, len(log.trials))
    is_categorical = ~space.is_ordered
    yield (
        "categories exist",
        is_in_range(positions[:, is_categorical], 0, space.sizes[is_categorical]),
    )
    shape = hyperparameters.make_initial_hyperparameters(setting_count).shape
    levels = (
        hyperparameters.SCALE_LEVELS,
        hyperparameters.RELEVANCE_LEVELS,
        hyperparameters.SHAPE_COUNT,
    )
    limits = np.array([*levels, 2, setting_count, setting_count])[:, None]
    for state in minimizer._chain_states.values():
        yield "hyperparameters are in range", state.shape == shape and is_in_range(state, 0, limits)
