import io

import numpy as np
import pandas as pd
import pytest
from gymnasium.utils.env_checker import check_env

import aixi
from aixi.agents.offline.live_learning import compute_expected_shortfall
from aixi.serialization.instances import EXTRA_PREFIX
from aixi.serialization.object_graph import encode_graph
from aixi.serialization.schemas import load_schemas


@pytest.fixture(scope="module")
def narrow_policy(shop):
    """Fitted to a log in which segment B never got its best offer."""
    log = shop.read_log(lambda segment, rng: shop.OFFERS[2 * (segment == "B") or rng.integers(3)])
    return aixi.fit_policy(log).policy


def test_unseen_values_and_actions_are_handled(narrow_policy):
    policy = narrow_policy.frozen()
    policy.start({"segment": "A", "extra": 1})
    assert policy.act() == "coupon"
    assert policy.act([0, 1, 0]) == "gift"
    for segment in ("C", None, 7.5):
        policy.perceive("refund", {"segment": segment}, 0)
        assert policy.act() in policy.action_labels


def test_saved_learning_policy_resumes_exactly(shop, narrow_policy):
    policy, file = narrow_policy.learn_live(50), io.BytesIO()
    shop.run_policy(policy, 10)
    nodes = [values for kind, *values in encode_graph(policy).nodes if kind in load_schemas()]
    assert not [v for values in nodes for v in values if str(v).startswith(EXTRA_PREFIX)]
    policy.save(file)
    loaded = aixi.load(io.BytesIO(file.getvalue()))
    assert shop.run_policy(loaded, 30).tolist() == shop.run_policy(policy, 30).tolist()
    assert loaded.remaining_budget == policy.remaining_budget


def test_load_rejects_a_choice_that_is_no_action(narrow_policy):
    policy, file = narrow_policy.frozen(), io.BytesIO()
    policy.fit.rule.choices[0] = 99
    policy.save(file)
    with pytest.raises(aixi.InputError, match="chosen actions exist"):
        aixi.load(io.BytesIO(file.getvalue()))


def test_live_learning_finds_an_action_that_the_log_lacks(shop, narrow_policy):
    policy = narrow_policy.learn_live(loss_budget=100)
    shop.run_policy(policy, 200)
    assert shop.run_policy(narrow_policy.frozen(), 50).mean() < 0.7
    assert shop.run_policy(policy.frozen(), 50).all()


def test_live_learning_falls_back_within_its_budget(shop, narrow_policy):
    policy = narrow_policy.learn_live(loss_budget=2)
    shop.run_policy(policy, 150)
    assert 0 < policy.learner.spent <= 2
    expected = shop.run_policy(narrow_policy.frozen(), 30)
    assert shop.run_policy(narrow_policy.learn_live(0), 30).tolist() == expected.tolist()


def test_expected_shortfall_equals_a_sample_mean():
    draws = np.random.default_rng(0).normal(0.3, 2, 200_000)
    assert compute_expected_shortfall(0.3, 2) == pytest.approx((-draws).clip(0).mean(), abs=0.01)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_exported_model_simulates_the_policy(fitted_machine):
    env = fitted_machine.export_model()
    check_env(env, skip_render_check=True)
    history = aixi.run(fitted_machine.policy.frozen(), env, 240, seed=0)
    assert history.mean_reward == pytest.approx(2, abs=0.1)
    env.reset(options={"observation": {"age": 3}})
    observation, reward, _, _, info = env.step("run")
    assert (observation["age"], round(reward), info["covered"]) == (4, 1, True)


def test_recommendations_follow_each_unit(machine):
    frame = machine.write_frame(lambda age, rng: age == 5, unit_count=8).assign(age=0, reward=0)
    log = aixi.read_log(frame, observation="age", episode="unit", time="day")
    recent = pd.concat([frame[:12], frame[24:31], frame[48:50]]).iloc[::-1]
    actual = aixi.fit_policy(log).policy.recommend_actions(recent)
    assert [(one.episode, one.action, one.is_history_short) for one in actual] == [
        ("2", "run", True),
        ("1", "run", False),
        ("0", "service", False),
    ]
