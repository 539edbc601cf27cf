"""The shortest programs that remember an event: whether it has occurred, or how long ago.

Evidence for a program needs cycles with each of its values, which a policy that ignores the program
may never produce. So these join the features on their prior alone, and exploration splits the
states by them.
"""

import math
from functools import reduce

import numpy as np

from aixi.core.arrays import Ints
from aixi.models.feature_language.columns import read_fields
from aixi.models.feature_language.program import AND, ANY, COUNT, EQUAL, Program, select_field
from aixi.models.features.history_table import FIRST_FIELD, REWARD, HistoryTable
from aixi.models.features.rows import factorize_tuples

MAX_OBSERVATIONS, MAX_INVISIBLE_EVENTS = 48, 8
MAX_FIELDS = 3
RARE_FRACTION = 0.02
"""The highest reward is rare if it comes in less than this fraction of the cycles."""
MAX_TIMED_ACTIONS, MAX_TIMED_FRACTION, TIMER_WINDOW = 4, 0.08, 12


def is_one_episode(table: HistoryTable, rows: Ints) -> bool:
    return bool(table.episode_steps[rows[-1]] > rows[-1] - rows[0])


def list_timer_programs(table: HistoryTable, rows: Ints) -> list[Program]:
    """Return the cycles since each action that is rare at ``rows`` and has a varying reward.

    The count saturates at ``TIMER_WINDOW``, so that each of its values recurs.
    """
    actions = table.actions
    if actions.count > MAX_TIMED_ACTIONS or len(actions.sizes) > 1 or actions.is_grid:
        return []
    indices, is_timed = table.action_indices[rows], np.zeros(len(rows), bool)
    for action in np.flatnonzero(np.bincount(indices) < MAX_TIMED_FRACTION * len(rows)):
        rewards = table.symbols[rows[indices == action], REWARD]
        is_timed[indices == action] = (rewards != rewards[:1]).any()
    events = _list_events(table, rows[is_timed], list(table.action_columns), MAX_TIMED_ACTIONS)
    return [Program(COUNT, since=event, constant=float(TIMER_WINDOW)) for event in events]


def list_visit_programs(table: HistoryTable, rows: Ints) -> dict[Program, float]:
    """Return ``any(where=event)`` for each event at ``rows``, if they are few and success is rare.

    An event is an observation, or an observation with an action that never changes it. In a
    history of one episode the programs restart at the highest reward. The second kind of event
    also gets its parity.

    Returns:
        Each program's cost for ``FeatureSet.add_programs``. An action without a visible effect
        is useless unless it changes a hidden state, so its events get a high prior.
    """
    columns, rewards = list(range(FIRST_FIELD, table.percept_width)), table.rewards[rows]
    if len(columns) > MAX_FIELDS or not 2 < table.observations.count <= 2**16:
        return {}
    is_rare, since = not RARE_FRACTION <= np.mean(rewards == rewards.max()) < 1, None
    if is_one_episode(table, rows):
        if not is_rare or table.get_edges(REWARD) is not None:
            return {}
        if rewards.min() < rewards.max():
            since = Program(EQUAL, select_field(REWARD), constant=float(rewards.max()))
    visits = _list_events(table, rows, columns, MAX_OBSERVATIONS)
    costs = {Program(ANY, where=event, since=since): 0.0 for event in visits}
    is_changed = (table.symbols[rows][:, columns] != table.symbols[rows - 1][:, columns]).any(
        axis=1
    )
    actions = table.action_indices[rows]
    invisible_rows = rows[np.bincount(actions, is_changed)[actions] == 0]
    if is_rare and len(invisible_rows):
        columns += table.action_columns
        events = _list_events(table, invisible_rows, columns, MAX_INVISIBLE_EVENTS)
        for operator, modulus in ((ANY, 0), (COUNT, 2)):  # An event sets a bit or inverts it.
            programs = [Program(operator, where=e, since=since, modulus=modulus) for e in events]
            costs |= dict.fromkeys(programs, math.log1p(2 * len(events)))
    return costs


def _list_events(
    table: HistoryTable, rows: Ints, columns: list[int], max_count: int
) -> list[Program]:
    """Return a predicate for each tuple of ``columns`` at ``rows``, unless they are too many."""
    first_items = np.sort(factorize_tuples(table.symbols[rows][:, columns].T)[0])
    if len(first_items) > max_count:
        return []
    events = []
    for numbers in read_fields(table, rows[first_items, None], np.array(columns)).tolist():
        pairs = zip(columns, numbers, strict=True)
        tests = [Program(EQUAL, select_field(column), constant=number) for column, number in pairs]
        events.append(reduce(lambda left, right: Program(AND, left, argument=right), tests))
    return events
