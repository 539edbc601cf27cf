"""A fitted rule with all that is needed to run it, and its description in the log's terms."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from aixi.agents.offline.behaviour import Behaviour, estimate_probabilities, find_supported_actions
from aixi.agents.offline.history_features import FeatureTracker
from aixi.agents.offline.improvement import IMITATE, Rule
from aixi.agents.offline.intervals import ValueEstimate
from aixi.agents.offline.posterior import ActionValuePosterior
from aixi.core.arrays import Bools, Floats, Ints
from aixi.formats.log_file import Log
from aixi.models.offline.decision_tree import Path, Split
from aixi.models.offline.feature_spec import FeatureSpec

SHOWN_FREQUENCIES, SHOWN_CLAUSES = 3, 20


class Decision(NamedTuple):
    probabilities: Floats
    """Shape [action_count]."""
    situation: int
    is_supported: Bools
    """Whether the log supports each action here."""
    departs: bool
    """False if the probabilities are those of the logged behaviour."""

    def draw_action(self, rng: np.random.Generator) -> int:
        cumulative = self.probabilities.cumsum()
        return int(np.searchsorted(cumulative, rng.random() * cumulative[-1], "right"))


class CheckedRule(NamedTuple):
    """``tracker`` holds the state of the current episode. ``log`` holds the modelled rows."""

    rule: Rule
    behaviour: Behaviour
    tracker: FeatureTracker
    posterior: ActionValuePosterior
    log: Log
    min_support: int
    value: ValueEstimate
    baseline_value: ValueEstimate

    @property
    def departs(self) -> bool:
        return bool((self.rule.choices != IMITATE).any())

    @property
    def used_features(self) -> set[int]:
        return {
            *self.rule.tree.used_features,
            *self.behaviour.tree.used_features,
            *self.behaviour.cell_features,
        }

    def decide_action(self, legal: Bools) -> Decision:
        """Apply the rule to the tracker's state, or imitate where the log does not support it."""
        features = self.tracker.compute_features()
        situation, counts, cell_counts = self.behaviour.count_actions(features)
        is_supported = find_supported_actions(counts, cell_counts, self.min_support)
        choice = self.rule.choices[self.rule.tree.find_leaf(features)]
        unseen = self.tracker.list_unseen_features()
        is_familiar = not (unseen and self.rule.tree.used_features.intersection(unseen))
        if choice != IMITATE and is_supported[choice] and legal[choice] and is_familiar:
            return Decision((np.arange(len(legal)) == choice) * 1.0, situation, is_supported, True)
        weights = estimate_probabilities(counts, cell_counts) * legal
        if not weights.any():
            weights = (self.behaviour.counts.sum(axis=0) + 1.0) * legal
        return Decision(weights / weights.sum(), situation, is_supported, False)

    def list_clauses(self) -> list[tuple[str, str]]:
        """Return (condition, action) for each leaf of the rule, or of the behaviour it imitates."""
        labels, specs = self.log.schema.action.labels, self.tracker.specs
        if self.departs:
            actions = ["as logged" if c == IMITATE else str(labels[c]) for c in self.rule.choices]
        else:
            actions = [describe_frequencies(counts, labels) for counts in self.behaviour.counts]
        paths = (self.rule if self.departs else self.behaviour).tree.iterate_paths()
        return [
            (describe_path(path, specs), text) for path, text in zip(paths, actions, strict=True)
        ]

    def list_tested_features(self) -> set[int]:
        """Return the features that the trees test in the tracker's state."""
        features = self.tracker.compute_features()
        paths = (
            list(tree.iterate_paths())[tree.find_leaf(features)]
            for tree in (self.rule.tree, self.behaviour.tree)
        )
        return {split.feature for path in paths for split, _ in path}

    def format_clauses(self) -> list[str]:
        lines = [f"  {condition}: {action}" for condition, action in self.list_clauses()]
        hidden_count = len(lines) - SHOWN_CLAUSES
        return lines[:SHOWN_CLAUSES] + [f"  and {hidden_count} more"] * (hidden_count > 0)

    def describe_verdict(self) -> str:
        if self.departs:
            return (
                "The policy follows this rule where the log supports it, and otherwise imitates "
                "the logged behaviour."
            )
        has_choice = ((self.behaviour.counts >= self.min_support).sum(axis=1) > 1).any()
        reason = "shows no reliable gain" if has_choice else "has one action in each situation"
        return f"The policy imitates the logged behaviour, because the log {reason}."


def describe_frequencies(counts: Ints, labels: Sequence[object]) -> str:
    """Return the most frequent actions with their percentages, or the only action."""
    order = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
    if len(order) == 1:
        return str(labels[order[0]])
    texts = [
        f"{labels[a]} ({100 * counts[a] / counts.sum():.3g}%)" for a in order[:SHOWN_FREQUENCIES]
    ]
    return ", ".join(
        texts + [f"{len(order) - SHOWN_FREQUENCIES} more"] * (len(order) > SHOWN_FREQUENCIES)
    )


def describe_path(path: Path, specs: Sequence[FeatureSpec]) -> str:
    """Return the conjunction of a path's tests, with those on one feature merged."""
    features = dict.fromkeys(split.feature for split, _ in path)
    return (
        " and ".join(
            _describe_tests([test for test in path if test[0].feature == feature], specs[feature])
            for feature in features
        )
        or "always"
    )


def _describe_tests(tests: list[tuple[Split, bool]], spec: FeatureSpec) -> str:
    def format_values(is_equality: bool, outcome: bool) -> list[str]:
        values = [
            s.threshold for s, holds in tests if (s.is_equality, holds) == (is_equality, outcome)
        ]
        return [f"{value:.12g}" for value in sorted(values)]

    if spec.labels:
        codes = np.arange(len(spec.labels), dtype=float)
        is_allowed = np.all([split.test_values(codes) == holds for split, holds in tests], axis=0)
        is_listed = is_allowed.sum() <= len(codes) / 2
        names = [spec.labels[int(code)] for code in codes[is_allowed == is_listed]]
        return f"{spec.name} is {'' if is_listed else 'not '}{' or '.join(names)}"
    if equal := format_values(True, True):
        return f"{spec.name} = {equal[0]}"
    lower, upper = format_values(False, False)[-1:], format_values(False, True)[:1]
    excluded = format_values(True, False)
    parts = [f"{spec.name} > {bound}" for bound in lower] + [f"{spec.name} ≤ {b}" for b in upper]
    if lower and upper:
        parts = [f"{lower[0]} < {spec.name} ≤ {upper[0]}"]
    return " and ".join(parts + [f"{spec.name} ≠ {', '.join(excluded)}"] * bool(excluded))
