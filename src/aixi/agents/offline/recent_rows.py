"""The next action for each episode in a table of recent rows."""

import zlib
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from aixi.agents.offline.checked_rule import CheckedRule
from aixi.core.arrays import Floats
from aixi.core.errors import InputError
from aixi.formats.frames import TableSource, open_table
from aixi.formats.log_columns import UNSEEN, parse_known_column, parse_numbers
from aixi.formats.log_rows import order_rows, parse_flag_column
from aixi.formats.tables import Table


class Recommendation(NamedTuple):
    episode: str
    action: Any
    """None if the episode's last row terminated."""
    basis: str
    """One of "rule", "imitation" and "terminated"."""
    is_history_short: bool
    """Whether rows before the first given one could change the decision."""


def recommend_actions(
    fit: CheckedRule, source: TableSource, seed: int, encoding: str | None = None
) -> list[Recommendation]:
    """Replay each episode's rows, and decide for the observation in its last row.

    Raises:
        InputError: A column that the rule needs is absent, or is blank before the last row.
    """
    table, schema = open_table(source, encoding), fit.log.schema
    if not table.lines:
        raise InputError(f"{table.source} has a header but no rows")
    episode, time, terminated = (
        name if name and table.has_column(name) else None
        for name in (schema.episode, schema.time, schema.terminated)
    )
    if schema.episode and len(table.lines) > 1:
        episode = schema.episode  # Without it, the rows of several units would be read as one.
    order = order_rows(table, episode, time)
    observations = np.column_stack([parse_known_column(table, c) for c in schema.observations])
    is_terminal, tracker = parse_flag_column(table, terminated), fit.tracker
    actions, rewards = _parse_outcomes(table, fit, order.rows[~order.is_group_end])
    key_columns = [table.get_column(name) for name in (episode, time) if name]
    keys = list(zip(*key_columns, observations.tolist(), strict=True))
    recommendations, legal = [], np.ones(len(schema.action.labels), bool)
    groups = np.split(order.rows, np.flatnonzero(order.is_group_end)[:-1] + 1)
    for label, rows in zip(order.labels, groups, strict=True):
        if is_terminal[rows[-1]]:
            recommendations.append(Recommendation(label, None, "terminated", False))
            continue
        rows = rows[np.flatnonzero(is_terminal[rows]).max(initial=-1) + 1 :]
        tracker.start_episode(observations[rows[0]])
        for previous, row in pairwise(rows):
            tracker.record_cycle(
                int(actions[previous]), observations[row], float(rewards[previous])
            )
        decision = fit.decide_action(legal)
        # A fixed seed alone would repeat one draw every day.
        rng = np.random.default_rng([seed, zlib.crc32(repr(keys[rows[-1]]).encode())])
        action = schema.action.labels[decision.draw_action(rng)]
        is_short = not fit.list_tested_features().isdisjoint(tracker.list_incomplete_features())
        basis = "rule" if decision.departs else "imitation"
        recommendations.append(Recommendation(label, action, basis, is_short))
    return recommendations


def _parse_outcomes(table: Table, fit: CheckedRule, rows: np.ndarray) -> tuple[Floats, Floats]:
    """Return the actions and rewards. They are required in ``rows`` if the rule has a memory."""
    schema, specs = fit.log.schema, fit.tracker.specs
    actions = np.full(len(table.lines), UNSEEN, float)
    rewards = np.full(len(table.lines), fit.tracker.median_reward)
    if len(rows) and any(specs[feature].is_memory for feature in fit.used_features):
        actions = parse_known_column(table, schema.action)
        rewards = parse_numbers(table, schema.reward)
        for name, values in ((schema.action.name, actions), (schema.reward, rewards)):
            if len(blank_rows := rows[np.isnan(values[rows])]):
                problem = f"column {name!r} is blank before the episode's last row"
                raise table.make_row_error(int(blank_rows.min()), problem)
    return actions, rewards
