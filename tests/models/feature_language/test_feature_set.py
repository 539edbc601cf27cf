import numpy as np
import pytest

from aixi.core.errors import InputTypeError, LimitError
from aixi.models.feature_language.parser import parse_program
from aixi.models.features.feature_set import FeatureSet

TEXT = "sum(observation[1], since=reward > 0)"


def append_rows(features, append_random_row, count):
    for _ in range(count):
        append_random_row(features.table)
        features.observe_row()


def test_added_program_has_the_values_that_it_would_have_had(empty_table, append_random_row):
    early, late = FeatureSet(empty_table, [TEXT]), FeatureSet(empty_table)
    for row in range(80):
        append_rows(early, append_random_row, 1)
        late.observe_row()
        if row == 40:
            late.add_programs({parse_program(TEXT, empty_table): 12.0})
    rows = np.arange(80)
    np.testing.assert_array_equal(late.evaluate_rows(rows), early.evaluate_rows(rows))
    assert late.get_name(len(late.costs) - 1) == TEXT
    assert len(late.restrict_to_row(40).evaluate_rows(rows)) == len(late.costs) - 1
    assert len(late.restrict_to_row(41).evaluate_rows(rows)) == len(late.costs)


def test_forgetting_rows_leaves_the_features_unchanged(empty_table, append_random_row):
    features = FeatureSet(empty_table, [TEXT])
    append_rows(features, append_random_row, 200)
    expected = features.current
    features.forget_rows(10)
    np.testing.assert_array_equal(features.evaluate_rows(np.array([73])), expected)


def test_user_features_must_be_a_short_list(empty_table):
    with pytest.raises(InputTypeError, match="list of program texts"):
        FeatureSet(empty_table, TEXT)
    with pytest.raises(LimitError, match="the limit is 16"):
        FeatureSet(empty_table, [TEXT] * 17)


@pytest.mark.parametrize(
    ("text", "lag"),
    [
        ("last(previous(observation[0]) == action[0], index=3)", 2),
        ("previous(action[0]) + last(action[1], index=4)", 1),
        ("last(action[0], where=reward > 0)", np.inf),
        ("last(observation[0], index=3)", np.inf),
    ],
)
def test_a_program_reads_the_action_at_a_fixed_lag_or_at_none(empty_table, text, lag):
    assert FeatureSet(empty_table, [text]).compute_action_lags()[-1] == lag
