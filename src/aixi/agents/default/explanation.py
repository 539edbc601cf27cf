"""The default agent's posterior, and the hypothesis that it acts on, in words.

``Explanation.edges`` is empty for a context model of more than 24 states.
"""

import math

import numpy as np

from aixi.agents.default.mixture import UniversalMixture
from aixi.core.arrays import Bools
from aixi.core.explanation import Explanation, Hypothesis
from aixi.models.features.formatting import NORMAL_QUANTILE, format_fraction, format_names
from aixi.models.features.history_table import FIRST_FIELD, REWARD

MAX_LISTED_NAMES = 8
MIN_CYCLES_PER_CASE = 10
"""A field is called irrelevant only after this many cycles for each of its values and actions."""


def explain_mixture(mixture: UniversalMixture, legal: Bools | None) -> Explanation:
    """Explain ``mixture``. ``legal`` flags the actions to value, or is None between episodes."""
    bits = mixture.nats / math.log(2)
    heading = f"After {mixture.cycle_count:,} cycles, predicted in {bits:,.1f} bits"
    if not mixture.is_fitted:
        return Explanation.of(f"{heading}: nothing learned yet")
    policy, actions = mixture.best_policy, mixture.table.actions
    description = mixture.leading_segment.map_member.model.describe_problem(policy.problem)
    details = [*description.lines, _describe_rewards(mixture), *_describe_ignored_fields(mixture)]
    action_values = {}
    if legal is not None:
        values = np.where(legal, policy.compute_action_values(legal), -np.inf)
        values, errors = values - values.max(), policy.compute_value_errors(legal)
        finite = np.flatnonzero(np.isfinite(values)).tolist()
        action_values = {actions.label(action): float(values[action]) for action in finite}
        details += ["", "Values are relative to the best action."]
        errors = errors * (errors > 1e-9 * np.ptp(mixture.reward_range))
        if errors.any():
            margins = [
                f"{actions.label(action)} ±{NORMAL_QUANTILE * errors[action]:.2g}"
                for action in sorted(finite, key=lambda action: -values[action])
            ]
            details.append(f"Their 95% margins: {format_names(margins, MAX_LISTED_NAMES)}")
    hypotheses = _list_hypotheses(mixture)
    return Explanation.of(heading, hypotheses, details, action_values, description.edges)


def _list_hypotheses(mixture: UniversalMixture) -> list[Hypothesis]:
    """Return the classes that have a fit, the acting one first and the rest by weight."""
    ranked = []
    segment_weights = 1 - mixture.new_weight, mixture.new_weight
    for segment, segment_weight in zip(mixture.segments, segment_weights, strict=False):
        start = mixture.cycle_count - segment.cycle_count
        since = f", since cycle {start:,}" if start > 0 else ""
        weights = np.exp(segment.compute_log_weights()).tolist()
        for member, weight in zip(segment.members, weights, strict=True):
            if member.nats < math.inf:
                name, bits = member.model.get_name() + since, member.nats / math.log(2)
                is_acting = member is mixture.leading_segment.map_member
                ranked.append((is_acting, Hypothesis(name, segment_weight * weight, bits)))
    ranked.sort(key=lambda entry: (not entry[0], -entry[1].weight))
    return [hypothesis for _, hypothesis in ranked]


def _describe_rewards(mixture: UniversalMixture) -> str:
    """List every reward class, however rare."""
    table, counts = mixture.table, mixture.leading_segment.count_rewards()
    frequencies = [
        f"{table.format_symbol(REWARD, symbol)} in {format_fraction(count, counts.total())}"
        for symbol, count in counts.most_common()
    ]
    return f"Rewards so far, with 95% intervals: {', '.join(frequencies)}"


def _describe_ignored_fields(mixture: UniversalMixture) -> list[str]:
    """Name the fields left out, by whether the cycles searched sufficed to show a dependence."""
    table, segment = mixture.table, mixture.leading_segment
    irrelevant: list[str] = []
    undecided: list[str] = []
    for column in segment.irrelevant_columns:
        case_count = table.get_alphabet_counts()[column - FIRST_FIELD + 1] * table.actions.count
        is_tested = segment.searched_row_count >= MIN_CYCLES_PER_CASE * case_count
        (irrelevant if is_tested else undecided).append(table.get_column_name(column))
    headings = (
        f"Ignored as noise (no dependence found in {segment.searched_row_count:,} cycles)",
        "Not used so far (too few cycles to tell)",
    )
    return [
        f"{heading}: {format_names(names, MAX_LISTED_NAMES)}"
        for heading, names in zip(headings, (irrelevant, undecided), strict=True)
        if names and segment.map_member.model.ignores_irrelevant_columns
    ]
