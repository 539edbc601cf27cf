"""What a user needs to judge a fit: its values, assumptions, coverage and most useful trials."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from aixi.agents.offline.checked_rule import describe_frequencies
from aixi.agents.offline.fitting import FitResult
from aixi.agents.offline.improvement import compute_rule_probabilities
from aixi.agents.offline.intervals import has_only_successes
from aixi.core.arrays import Ints
from aixi.models.offline.kernel import Kernel

MAX_TRIALS = 8
ASSUMPTION = (
    "These values assume that no unlogged cause drove both the decisions and their outcomes, and "
    "that no episodes were left out because of how they ended."
)


class Clause(NamedTuple):
    """One leaf of the rule, beside what the log did there."""

    condition: str
    action: str
    row_count: int
    logged_actions: str
    supporting_rows: int
    """The expected number of those rows in which the log did what the policy does."""


class Trial(NamedTuple):
    condition: str
    action: str
    logged_count: int
    expected_gain: float
    """Per cycle, if the action's value there were known exactly: an upper bound for a trial."""


def find_clause_indices(result: FitResult) -> Ints:
    fit = result.fit
    return (fit.rule if fit.departs else fit.behaviour).tree.find_leaves(result.dataset.features)


def count_clause_actions(result: FitResult) -> Ints:
    """Return how often the log took each action, shape [clause_count, action_count]."""
    leaves = find_clause_indices(result)
    counts = np.zeros((len(result.fit.list_clauses()), result.dataset.action_count), int)
    np.add.at(counts, (leaves, result.dataset.log.actions), 1)
    return counts


def list_clauses(result: FitResult) -> list[Clause]:
    dataset, labels = result.dataset, result.dataset.log.schema.action.labels
    policy = compute_rule_probabilities(result.fit.rule, dataset)
    counts = count_clause_actions(result)
    agreement = policy[np.arange(len(dataset)), dataset.log.actions]
    support = np.bincount(find_clause_indices(result), agreement, len(counts))
    return [
        Clause(
            condition, action, int(row.sum()), describe_frequencies(row, labels), round(supporting)
        )
        for (condition, action), row, supporting in zip(
            result.fit.list_clauses(), counts, support, strict=True
        )
    ]


def list_trials(result: FitResult) -> list[Trial]:
    """Rank (clause, action) by the expected improvement on the policy under the posterior."""
    dataset, counts = result.dataset, count_clause_actions(result)
    means, deviations = result.advantages
    unknown = ~dataset.is_supported * np.ptp(dataset.log.rewards) / 2
    deviations = np.hypot(deviations, unknown) + 1e-300
    scores = (means / deviations).clip(-30, 30)
    improvements = means * ndtr(scores) + deviations * np.exp(-(scores**2) / 2) / np.sqrt(2 * np.pi)
    gains = np.zeros(counts.shape)
    np.add.at(gains, find_clause_indices(result), (improvements - means.clip(0)) / len(dataset))
    order = np.unravel_index(np.argsort(-gains, axis=None)[:MAX_TRIALS], gains.shape)
    clauses, labels = result.fit.list_clauses(), dataset.log.schema.action.labels
    return [
        Trial(
            clauses[leaf][0],
            str(labels[action]),
            int(counts[leaf, action]),
            float(gains[leaf, action]),
        )
        for leaf, action in zip(*order, strict=True)
        if gains[leaf, action] > 1e-6 * dataset.log.rewards.std()
    ]


def list_kernel_inputs(result: FitResult, kernel: Kernel) -> list[str]:
    """Return the names of a kernel's inputs, the most relevant first."""
    specs = [*result.dataset.tracker.specs, result.dataset.tracker.action_spec]
    columns = [kernel.encodings[index].column for index in np.argsort(-kernel.relevances)]
    return [specs[column].name for column in dict.fromkeys(columns)]


def describe_unit(result: FitResult) -> str:
    reward = result.dataset.log.schema.reward
    return f"total {reward} per episode" if result.dataset.is_episodic else f"{reward} per cycle"


def list_notes(result: FitResult) -> list[str]:
    dataset, notes = result.dataset, [ASSUMPTION]
    log = dataset.full_log
    if has_only_successes(log):
        notes.append(
            "Every logged episode ends in success. If failures were left out of the log, "
            "both values are too high."
        )
    if len(dataset) < len(log):
        notes.append(f"The model was fitted to a random sample of {len(dataset):,} rows.")
    return notes


def describe_fit(result: FitResult) -> list[str]:
    fit = result.fit
    return [
        fit.describe_verdict(),
        *fit.format_clauses(),
        f"Mean {describe_unit(result)}:",
        f"  policy            {fit.value}",
        f"  logged behaviour  {fit.baseline_value}",
        *list_notes(result),
    ]
