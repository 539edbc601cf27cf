"""The invariants of a policy that was fitted to a log; see ``invariants.py``."""

from typing import Any

from aixi.serialization.invariants import Invariants, is_in_range


def check_decision_tree(tree: Any) -> Invariants:
    is_leaf = [split is None for split in tree.splits]
    yield "there is one more leaf than tests", 2 * sum(is_leaf) == len(is_leaf) + 1
    expected = type(tree)(tree.splits)
    yield "links follow from the preorder", vars(tree) == vars(expected)
    yield "links lead forwards", all(leaf or tree.links[n] > n for n, leaf in enumerate(is_leaf))


def check_rule(fit: Any) -> Invariants:
    action_count, feature_count = len(fit.log.schema.action.labels), len(fit.tracker.specs)
    yield "each leaf has a choice", len(fit.rule.choices) == fit.rule.tree.leaf_count
    yield "chosen actions exist", is_in_range(fit.rule.choices, -1, action_count)
    shape = fit.behaviour.tree.leaf_count, action_count
    yield "each situation has a count for each action", fit.behaviour.counts.shape == shape
    yield "tested features exist", max(fit.used_features, default=0) < feature_count
    yield "each feature is described", len(fit.tracker.compute_features()) == feature_count
