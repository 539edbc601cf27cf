import math

import numpy as np
import pytest

from aixi.agents.baselines import QLambda
from aixi.core.errors import InputError
from aixi.experiments import intelligence as test


def test_intelligence_is_zero_for_random_and_higher_for_learner():
    assert test.intelligence("random", 20, 10, workers=1).score == 0
    done = []
    learner = test.intelligence("q-lambda", 150, 20, workers=1, progress=done.append)
    assert 10 < learner.interval[0] < learner.score < learner.interval[1] < 80
    assert sum(done) == len(learner.trials) == 20
    by_name, by_class = (test.intelligence(a, 20, 5, workers=1) for a in ("q-lambda", QLambda))
    assert by_name == by_class


def test_trial_at_step_limit_scores_nan():
    assert math.isnan(test._run_trial("random", {}, ",[><].", 20, 0).reward)


def test_confidence_interval_has_nominal_coverage():
    rng, covered = np.random.default_rng(0), 0
    for _ in range(1000):
        ranked = np.sort(rng.normal(0, 30, 20 * 50)).reshape(20, 50)
        rewards = ranked[np.arange(20), rng.integers(50, size=20)] + rng.normal(0, 20, 20)
        covered += abs(rewards.mean()) < test._compute_margin(rewards, 1000)
    assert 930 < covered < 990


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [(["aimu"], "hidden"), (["q-lamda"], "did you mean"), (["random", 0], "at least 1")],
)
def test_invalid_arguments_raise_error(arguments, cause):
    with pytest.raises(InputError, match=cause):
        test.intelligence(*arguments)
