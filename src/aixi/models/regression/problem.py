"""The decision problem of a fitted regression model."""

from collections.abc import Iterable
from copy import copy
from typing import Self, override

import numpy as np

from aixi.core.arrays import Floats
from aixi.core.continuous_problem import ContinuousProblem, Transitions
from aixi.models.features.history_table import REWARD, HistoryTable
from aixi.models.regression.basis import Design, Encoding, Term
from aixi.models.regression.dynamics import Dynamics, find_causes, list_controlled_fields
from aixi.models.regression.fit import RegressionFit
from aixi.models.regression.memory import LAST_OUTCOME, LAST_REWARD
from aixi.models.regression.term_search import list_inputs

OUTCOME_SPREAD = 0.3
"""Scales the outcome's draw in a sampled problem, since a plan seeks out its largest error."""
LABEL_WEIGHT = 0.5
"""The scale of a label's indicators, beside the standard score of its value."""


def _build_encoding(states: Floats, features: list[int], terms: list[Term]) -> Encoding:
    """Return coordinates for ``features``, with indicators for those that are used as labels."""
    labels = {item.column for item in list_inputs(terms) if item.is_label}
    encoding = Design.from_data(states, features, labels).encoding
    if (count := len(encoding.columns)) > 1:  # Coordinate 0 is constant.
        encoding = encoding.select_coordinates(np.arange(1, count))
    weights = np.where(np.isnan(encoding.levels), 1, LABEL_WEIGHT)
    return encoding._replace(scales=encoding.scales * weights)


class RegressionProblem(ContinuousProblem):
    """Simulates the part of the state that bears on the outcome, at the current ``state``.

    Where the goal is unknown or episodes end, it also simulates all that the actions control.

    Attributes:
        features: The state's features that matter.
        random_fields: The observation fields whose noise is sampled.
        reads_next_readings: Whether the reward depends on that noise.
        samples_rewards: Whether the state holds the last reward.
    """

    def __init__(self, table: HistoryTable, fit: RegressionFit, state: Floats) -> None:
        self.table, self.state, self.visited_states = table, state, fit.visited_states
        self.scale, self.cycle_count, self.is_sample = fit.scale, fit.cycle_count, False
        dynamics, outcomes = fit.dynamics, fit.dynamics.outcomes
        memory, layout = dynamics.memory, dynamics.layout
        self.actions = dynamics.standardizer.standardize_actions(table.actions.candidate_numbers)
        gap_counts = np.maximum([len(np.unique(column)) - 1 for column in self.actions.T], 1)
        self.action_steps = table.actions.is_real * np.ptp(self.actions, axis=0) / gap_counts

        def list_causes(columns: Iterable[int]) -> set[int]:
            return find_causes(memory, dynamics.fields, set(columns), outcomes.columns)

        causes = list_causes(outcomes.columns)
        controlled = list_controlled_fields(memory, dynamics.fields, outcomes.columns)
        has_after_effects = not list_causes(causes & {*layout.state}).isdisjoint(layout.action)
        # A reward that varies at random may depend on the state in a way not yet found.
        is_flat = outcomes.is_exact and outcomes.columns <= {*layout.action}
        self.has_goal = not (is_flat and fit.scale.is_continuing)
        self.is_myopic = fit.scale.is_continuing and not (
            has_after_effects or (controlled and not self.has_goal)
        )
        self.is_myopic |= all(outcome.is_terminal for outcome in outcomes.classes.values())
        if not (self.has_goal and fit.scale.is_continuing):
            causes |= list_causes(controlled)
        self.features = sorted(causes & {*layout.state})
        fields = {f: model for f, model in dynamics.fields.items() if layout.expected[f] in causes}
        self.dynamics = Dynamics(
            dynamics.standardizer, memory, fields, outcomes, dynamics.state_filter
        )
        self.random_fields = [
            field
            for field, model in fields.items()
            if not (model.is_deterministic or causes.isdisjoint([field, layout.actual[field]]))
        ]
        self.reads_next_readings = not causes.isdisjoint(layout.actual)
        last_outcome = {memory.field_count + feature for feature in (LAST_OUTCOME, LAST_REWARD)}
        self.samples_rewards = not causes.isdisjoint(last_outcome)
        self.noise_width = len(self.random_fields) + 2 * self.samples_rewards
        terms = outcomes.terms + [*model.regression.terms for model in fields.values()]
        self.encoding = _build_encoding(self.visited_states, self.features, terms)

    @override
    def observe_row(self, is_learning: bool) -> None:
        self.state = self.dynamics.track_row(self.table, self.table.row_count - 1, self.state)
        self.cycle_count += is_learning

    @override
    def simulate_cycle(self, states: Floats, actions: Floats, noise: Floats | None) -> Transitions:
        dynamics, field_count = self.dynamics, self.dynamics.memory.field_count
        outcomes, standardizer = dynamics.outcomes, dynamics.standardizer
        data = dynamics.build_data(states, actions)
        if noise is None:
            noise, random_fields = np.full((len(states), 1, 2), 0.5), []
        else:
            random_fields = self.random_fields
        signals = np.zeros((*noise.shape[:2], field_count + actions.shape[1] + 2))
        signals[..., :field_count], signals[..., field_count:-2] = (
            data[:, None, -field_count:],
            actions[:, None],
        )
        for index, field in enumerate(random_fields):
            signals[..., field] = dynamics.fields[field].noise.draw_values(
                signals[:, :1, field], noise[..., index]
            )
        for field, model in dynamics.fields.items():
            signals[..., field] = model.restrict_values(signals[..., field])

        rows = data
        if self.reads_next_readings:
            rows = np.repeat(data, noise.shape[1], axis=0)
            rows[:, -field_count:] = signals[..., :field_count].reshape(-1, field_count)
        shape = len(outcomes.classes), len(states), -1
        probabilities, means = (array.reshape(shape) for array in outcomes.predict_classes(rows))
        if self.samples_rewards:
            signals[..., -2:] = standardizer.encode_rewards(
                outcomes.draw_rewards(probabilities, means, noise[..., -2:])
            )
        rewards = (probabilities * means).sum(axis=(0, 2)) / means.shape[2]
        return Transitions(
            dynamics.advance_states(data, signals),
            rewards * standardizer.deviations[REWARD] + standardizer.means[REWARD],
            np.array([not c.is_terminal for c in outcomes.classes.values()])
            @ probabilities[..., 0],
        )

    @override
    def embed_states(self, states: Floats) -> Floats:
        return self.encoding.encode_rows(states)

    @override
    def draw_sample(self, spread: float, rng: np.random.Generator) -> Self:
        sample = copy(self)
        sample.dynamics = copy(self.dynamics)
        sample.dynamics.outcomes = self.dynamics.outcomes.draw_sample(spread, rng)
        return sample

    def draw_dynamics(self, rng: np.random.Generator) -> Self:
        """Return the problem with the model of every reading and of the outcome drawn anew."""
        sample = self.draw_sample(OUTCOME_SPREAD, rng)
        dynamics, sample.is_sample = sample.dynamics, True
        if stack := dynamics.field_stack:
            regressions = [model.regression for model in dynamics.fields.values()]
            dynamics.field_stack = stack.draw_sample(regressions, 1.0, rng)
        return sample

    @override
    def decode_action(self, action: int, offset: Floats) -> Floats:
        deviations = self.dynamics.standardizer.deviations[-len(offset) :]
        return np.asarray(self.table.actions.candidate_numbers[action] + offset * deviations)
