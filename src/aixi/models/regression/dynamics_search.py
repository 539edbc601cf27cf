"""The search that fits every regression of a percept to the history."""

import numpy as np

from aixi.models.features.history_table import REWARD
from aixi.models.model_class import Search
from aixi.models.regression.dynamics import Dynamics, find_causes, list_controlled_fields
from aixi.models.regression.field_search import FieldSearch
from aixi.models.regression.noise import MIN_MASS, compute_midpoints, find_intervals
from aixi.models.regression.percept_models import OutcomeModel, fit_outcomes
from aixi.models.regression.regression import SEARCH_ROWS

MAX_EAGER_FIELDS = 16
"""With more observation fields, only those that the reward depends on are predicted."""


def find_dynamics(search: FieldSearch) -> Search[Dynamics]:
    """Fit the readings, then the outcome, then any further readings that the outcome needs."""
    field_count, previous = search.memory.field_count, search.previous
    yield 1000 + 15 * len(search.data)
    is_eager = field_count <= MAX_EAGER_FIELDS
    tried = set(range(field_count) if is_eager else previous.fields if previous else ())
    yield from search.fit_fields_with_filter(tried)
    outcomes = yield from _fit_outcomes(search)
    while True:
        causes = find_causes(search.memory, search.fields, outcomes.columns, outcomes.columns)
        if not (
            pending := {f for f, c in enumerate(search.layout.expected) if c in causes} - tried
        ):
            return Dynamics(
                search.standardizer, search.memory, search.fields, outcomes, search.state_filter
            )
        tried |= pending
        yield from search.fit_fields(pending)


def _fit_outcomes(search: FieldSearch) -> Search[OutcomeModel]:
    """Fit the outcome without and with the reward's clusters, and keep the shorter code."""
    layout, fields, previous = search.layout, search.fields, search.previous
    old_columns = previous.outcomes.columns if previous else set()
    used = sorted(old_columns & set(range(search.memory.field_count)))
    controlled = list_controlled_fields(search.memory, fields, old_columns)
    expected = [layout.expected[f] for f, model in fields.items() if model.columns - {f}]
    actual = [layout.actual[f] for f, model in fields.items() if not model.is_deterministic]
    candidates = search.candidates._replace(
        columns=[*search.candidates.columns, *expected],
        uncertain_columns=list(dict.fromkeys([*layout.action, *used, *controlled])),
    )
    rewards, cuts = search.scores[:, REWARD], search.standardizer.reward_cuts
    options = [cuts[:0], cuts] if len(cuts) else [cuts]
    if previous and len(cuts) == len(previous.standardizer.reward_cuts):
        searched_count = previous.outcomes.compared_row_count
        if searched_count > SEARCH_ROWS or len(rewards) < 2 * searched_count:
            options = [cuts[: len(previous.outcomes.cuts)]]
    trials = []
    for option in options:
        old = previous.outcomes if previous and len(previous.outcomes.cuts) == len(option) else None
        model = yield from fit_outcomes(
            search.data, rewards, search.is_last, option, candidates, actual, old
        )
        trials.append(model)
    if len(trials) == 1:
        return trials[0]
    intervals = find_intervals(compute_midpoints(np.unique(rewards)), rewards)

    def compute_nats(model: OutcomeModel) -> float:
        masses = model.compute_masses(search.data, *intervals, search.is_last)
        return model.description_nats - float(np.log(np.maximum(masses, MIN_MASS)).sum())

    return min(trials, key=compute_nats)._replace(compared_row_count=len(rewards))
