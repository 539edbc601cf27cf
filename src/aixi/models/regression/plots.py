"""Plots of a fitted model's effects and of the policy planned in it."""

from copy import copy

import numpy as np

from aixi.core.arrays import Floats
from aixi.core.plot import Plot
from aixi.core.policy import Policy
from aixi.models.features.history_table import HistoryTable
from aixi.models.regression.effects import (
    compute_effect,
    decode_column,
    list_column_names,
    list_targets,
)
from aixi.models.regression.fit import RegressionFit
from aixi.models.regression.problem import RegressionProblem

MAX_EFFECT_PLOTS, MAX_POLICY_PLOTS, POLICY_STATES = 12, 4, 300
MAX_TARGET_PLOTS, MIN_EFFECT_FRACTION = 3, 0.1
"""An effect below this fraction of a prediction's largest would look as large on its own axes."""


def plot_effects(table: HistoryTable, fit: RegressionFit) -> list[Plot]:
    """Return the largest partial dependences of each prediction, the outcome's first."""
    names, plots = list_column_names(table, fit), []
    for target in list_targets(table, fit)[:MAX_EFFECT_PLOTS]:
        effects = {c: compute_effect(fit, target, c) for c in sorted(target.regression.columns)}
        sizes = {column: np.ptp(means) for column, (_, means) in effects.items()}
        for column in sorted(sizes, key=lambda column: -sizes[column])[:MAX_TARGET_PLOTS]:
            if sizes[column] >= MIN_EFFECT_FRACTION * max(sizes.values()):
                x, y = (values.tolist() for values in effects[column])
                is_label = any((column, True) in term.inputs for term in target.regression.terms)
                y_label, is_scatter = target.name.rstrip(","), is_label or len(x) <= 2
                plots.append(Plot("effects", names[column], y_label, x, y, is_scatter, "", []))
    return plots[:MAX_EFFECT_PLOTS]


def plot_policy(table: HistoryTable, fit: RegressionFit, policy: Policy) -> list[Plot]:
    """Return each field of the best action at visited states, by the features that explain it."""
    policy, states = copy(policy), fit.visited_states[:POLICY_STATES]
    problem = policy.problem = copy(policy.problem)
    assert isinstance(problem, RegressionProblem)
    legal, choices = np.ones(table.actions.count, bool), []
    for problem.state in states:
        choices.append(policy.compute_action_values(legal).argmax())
    names, plots = list_column_names(table, fit), []
    actions = table.actions.candidate_numbers[choices].T
    for name, values in list(zip(table.actions.names, actions, strict=True))[:MAX_POLICY_PLOTS]:

        def compute_explained_variance(feature: int, values: Floats = values) -> float:
            groups = np.array_split(values[states[:, feature].argsort()], min(6, len(values)))
            return float(np.var([group.mean() for group in groups]))

        features = sorted(problem.features, key=compute_explained_variance, reverse=True)[:2]
        axes = [(names[f], decode_column(fit, f, states[:, f]).tolist()) for f in features]
        if axes:
            axes += [(f"best {name}", values.tolist()), ("", [])]
            (x_label, x), (y_label, y), color = axes[:3]
            plots.append(Plot("policy", x_label, y_label, x, y, True, *color))
    return plots
