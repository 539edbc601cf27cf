import math

import numpy as np

from aixi.inference.change_detection import CusumDetector


def test_alarm_follows_a_change_and_not_chance():
    """The predictor always gives the outcome True the probability 0.9."""
    rng, detector, alarm_rows = np.random.default_rng(0), CusumDetector(8.0), []
    for row in range(1, 3200):
        outcome = bool(rng.random() < (0.9 if row < 3000 else 0.05))
        if detector.add_outcome("key", outcome, -math.log(0.9 if outcome else 0.1), row):
            alarm_rows.append(row)
    assert 3000 < alarm_rows[0] < 3060
    assert abs(detector.start_row - 3000) < 20


def test_badly_predicted_outcome_raises_no_alarm_if_its_key_has_always_had_it():
    detector = CusumDetector(8.0)
    assert not any(detector.add_outcome(row % 5, "old", 6.0, row) for row in range(1, 500))
    assert any(detector.add_outcome(row % 5, "new", 6.0, row) for row in range(500, 530))
