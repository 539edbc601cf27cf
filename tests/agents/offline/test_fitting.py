import random

import numpy as np
import pandas as pd
import pytest

import aixi
from aixi.agents.baselines import RandomAgent
from aixi.agents.offline.intervals import estimate_logged_value

BEST_MACHINE_VALUE = (4 + 3 + 2 - 1) / 4


def is_inside(value, interval):
    return interval.lower <= value <= interval.upper


def test_policy_pays_a_cost_now_for_a_later_gain(fitted_machine):
    policy, age, actions = fitted_machine.policy.frozen(), 0, []
    policy.start({"age": age})
    for _ in range(24):
        actions.append(policy.act())
        reward, age = (4 - age, age + 1) if actions[-1] == "run" else (-1, 0)
        policy.perceive(actions[-1], {"age": age}, reward)
    assert actions in (["run", "run", "run", "service"] * 6, [*["run"] * 2, "service"] * 8)
    assert is_inside(BEST_MACHINE_VALUE, fitted_machine.value)
    assert fitted_machine.value.lower > fitted_machine.baseline_value.upper


@pytest.mark.parametrize(("max_age", "expected"), [(1, 1.5), (5, 1.5)])
def test_interval_covers_the_value_of_a_rule(machine_log, max_age, expected):
    value = aixi.evaluate_policy(lambda o: "run" if o["age"] < max_age else "service", machine_log)
    assert is_inside(expected, value)
    assert value.upper - value.lower < 0.5


def test_deterministic_log_is_imitated_although_the_action_is_confounded(shop):
    log = shop.read_log(lambda segment, rng: "coupon" if segment == "A" else "none")
    fitted = aixi.fit_policy(log)
    fitted.policy.start({"segment": "B"})
    assert (fitted.policy.act(), fitted.departs) == ("none", False)
    assert fitted.value == fitted.baseline_value
    assert "imitates" in fitted.policy.explain()
    for action, expected in (("coupon", 0.5), ("gift", 0.5)):
        value = aixi.evaluate_policy(lambda observation, action=action: action, log)
        assert is_inside(expected, value)
        assert value.upper - value.lower > 2


def test_periodic_rule_is_imitated_from_memory(machine):
    frame = machine.write_frame(lambda age, rng: age == 5, unit_count=8).assign(age=0, reward=0)
    policy = aixi.fit_policy(aixi.read_log(frame, observation="age", episode="unit")).policy
    actions = []
    policy.start({"age": 0})
    for _ in range(18):
        actions.append(policy.act())
        policy.perceive(actions[-1], {"age": 0}, 0)
    assert actions == [*["run"] * 5, "service"] * 3


def test_actions_that_were_held_for_long_are_improved(shop):
    offers = iter(np.repeat(shop.OFFERS * 7, 20).tolist())
    fitted = aixi.fit_policy(shop.read_log(lambda segment, rng: next(offers)))
    assert shop.run_policy(fitted.policy, 20).all()


def test_noise_shows_no_gain(shop):
    frame = shop.write_frame(lambda segment, rng: shop.OFFERS[rng.integers(3)])
    frame["reward"] = np.random.default_rng(1).random(len(frame)) < 0.03
    assert not aixi.fit_policy(aixi.read_log(frame, observation="segment")).departs


def test_log_of_only_successes_is_imitated_with_a_note():
    rng, rows = random.Random(0), []
    for _ in range(60):
        while rng.random() < 0.4:
            rows.append((0, "wait", 0, False))
        rows.append((0, "go", 1, True))
    frame = pd.DataFrame(rows, columns=["observation", "action", "reward", "end"])
    fitted = aixi.fit_policy(aixi.read_log(frame, terminated="end"))
    assert not fitted.departs
    assert "If failures were left out" in str(fitted)


def test_random_policies_and_agents_are_evaluated(shop, random_shop_log):
    rng = random.Random(0)
    agent = RandomAgent(random_shop_log.observation_space, random_shop_log.action_space, 0)
    for policy in (
        lambda observation: rng.choice(shop.OFFERS),
        lambda observation: dict.fromkeys(shop.OFFERS, 1 / 3),
        agent,
    ):
        value = aixi.evaluate_policy(policy, random_shop_log)
        assert is_inside(1 / 3, value)
        assert value.upper - value.lower < 0.3
    assert agent.cycles == 0


def test_logged_propensities_correct_an_unlogged_cause():
    rng = np.random.default_rng(0)
    hidden = rng.random(2000) < 0.5
    is_typical = rng.random(2000) < 0.8
    columns = {"observation": 0, "action": hidden == is_typical, "reward": hidden * 1.0}
    frame = pd.DataFrame(columns | {"p": np.where(is_typical, 0.8, 0.2)})
    assert is_inside(
        0.5, aixi.evaluate_policy(lambda o: True, aixi.read_log(frame, propensity="p"))
    )
    assert aixi.evaluate_policy(lambda o: True, aixi.read_log(frame)).lower > 0.7


def test_logged_return_is_not_biased_by_truncation():
    rows = [(0, 0, 1, step == 2, unit) for unit in range(9) for step in range(1 + unit % 3)]
    frame = pd.DataFrame(rows, columns=["observation", "action", "reward", "end", "unit"])
    log = aixi.read_log(frame, episode="unit", terminated="end")
    assert estimate_logged_value(log, log.is_start.cumsum() - 1, True).mean == pytest.approx(3)


def test_sampled_log_keeps_the_baseline_of_all_rows(shop, random_shop_log):
    fitted = aixi.fit_policy(random_shop_log, config=aixi.OfflineConfig(max_rows=250))
    assert fitted.baseline_value.mean == pytest.approx(random_shop_log.rewards.mean())
    assert "random sample of 240 rows" in str(fitted)
    assert shop.run_policy(fitted.policy, 20).all()


def test_invalid_arguments_raise(random_shop_log):
    with pytest.raises(TypeError, match="read_log"):
        aixi.fit_policy("log.csv")
    with pytest.raises(TypeError, match="agent or a function"):
        aixi.evaluate_policy("gift", random_shop_log)
    with pytest.raises(aixi.InputError, match="sum to 1"):
        aixi.evaluate_policy(lambda observation: {"gift": 0.5}, random_shop_log)
