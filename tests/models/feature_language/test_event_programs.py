import numpy as np
from gymnasium import spaces

from aixi.core.model import Percept
from aixi.core.spaces import Fields
from aixi.models.action_features.event_programs import list_timer_programs, list_visit_programs
from aixi.models.feature_language.parser import parse_program
from aixi.models.features.feature_set import FeatureSet
from aixi.models.features.history_table import HistoryTable


def test_only_a_rare_action_with_a_varying_reward_gets_a_timer():
    table = HistoryTable(Fields(spaces.Discrete(1)), Fields(spaces.Discrete(3, start=5), "action"))
    table.start_episode(0)
    for action, reward in [(0, 0.0), (0, 1.0), (1, 0.0)] * 20 + [(2, 0.0), (2, 1.0)]:
        table.append_cycle(action, Percept(0, reward), np.ones(3, bool))
    rows = table.get_cycle_rows(0)
    assert list_timer_programs(table, rows[:-1]) == []
    expected = parse_program("count(since=action == 7, window=12)", table)
    assert list_timer_programs(table, rows) == [expected]


def test_event_of_an_action_without_a_visible_effect_is_cheaper_than_a_visit():
    table = HistoryTable(Fields(spaces.Discrete(3)), Fields(spaces.Discrete(2), "action"))
    features = FeatureSet(table)
    table.start_episode(0)
    features.observe_row()
    for step in range(1, 101):
        table.append_cycle(step % 2, Percept(step // 2 % 3, 1.0 * (step == 50)), np.ones(2, bool))
        features.observe_row()
    features.add_programs(list_visit_programs(table, table.get_cycle_rows(0)))
    costs = {features.get_name(index): cost for index, cost in enumerate(features.costs)}
    visit_cost = costs["any(where=observation == 2, since=reward == 1)"]
    arguments = "(where=observation == 2 and action == 1, since=reward == 1)"
    assert costs[f"any{arguments}"] == costs[f"count{arguments} % 2"] < visit_cost - 2
