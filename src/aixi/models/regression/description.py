"""A fitted regression model in words."""

import numpy as np

from aixi.models.features.formatting import format_names
from aixi.models.features.history_table import HistoryTable
from aixi.models.regression.dynamics import find_causes
from aixi.models.regression.effects import Target, compute_effect, list_column_names, list_targets
from aixi.models.regression.fit import RegressionFit

MAX_TARGETS, MAX_LISTED_NAMES = 12, 8
MONOTONE_TOLERANCE = 0.15
"""An effect counts as monotone if it turns back by at most this fraction of its range."""


def _describe_effect(fit: RegressionFit, target: Target, column: int, names: list[str]) -> str:
    inputs, means = compute_effect(fit, target, column)
    terms = [t for t in target.regression.terms if any(item.column == column for item in t.inputs)]
    start, end = (f"{means[index]:.3g} at {inputs[index]:.4g}" for index in (0, -1))
    lowest, highest = (
        f"{means[i]:.3g} at {inputs[i]:.4g}" for i in (means.argmin(), means.argmax())
    )
    if any(item == (column, True) for term in terms for item in term.inputs):
        text = f"a label, with the lowest mean {lowest} and the highest {highest}"
    elif abs(means[-1] - means[0]) >= (1 - MONOTONE_TOLERANCE) * np.ptp(means):
        is_linear = not target.is_probability and all(
            not term.length_scale and len(set(term.inputs)) == len(term.inputs) for term in terms
        )
        trend = "rises" if means[-1] > means[0] else "falls"
        text = f"{trend}{' linearly' * is_linear} from {start} to {end}"
    else:
        text = f"curved, with the lowest mean {lowest} and the highest {highest}"
    pairs = [*term.inputs for term in terms if len(term.inputs) == 2]
    partners = [names[other] for other in sorted({item.column for item in pairs} - {column})]
    interactions = f"; interacts with {format_names(partners, MAX_LISTED_NAMES)}" * bool(partners)
    return f"  {names[column]}: {text}{interactions}"


def describe_fit(table: HistoryTable, fit: RegressionFit) -> list[str]:
    """Return lines that say what each prediction depends on, and which fields do not matter."""
    names, targets, lines = list_column_names(table, fit), list_targets(table, fit), []
    for target in targets[:MAX_TARGETS]:
        lines.append(f"{target.name[0].upper()}{target.name[1:]} depends on")
        inputs = sorted(target.regression.columns)
        lines += [_describe_effect(fit, target, column, names) for column in inputs]
    if len(targets) > MAX_TARGETS:
        lines.append(f"and {len(targets) - MAX_TARGETS} more regressions")
    dynamics, columns = fit.dynamics, fit.dynamics.outcomes.columns
    causes = find_causes(dynamics.memory, dynamics.fields, columns, columns)
    unused = [names[f] for f, column in enumerate(dynamics.layout.expected) if column not in causes]
    if unused:
        heading = f"No effect on the reward or the termination found in {fit.cycle_count:,} cycles"
        lines.append(f"{heading}: {format_names(unused, MAX_LISTED_NAMES)}")
    return lines
