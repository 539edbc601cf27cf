"""Two small systems whose values are known exactly, and logs of them."""

import numpy as np
import pandas as pd
import pytest

import aixi


class Shop:
    """The offer that matches a customer's segment pays 1 more. An optimal policy earns 1."""

    OFFERS = ("coupon", "gift", "none")

    @classmethod
    def compute_mean_reward(cls, segment, offer):
        return float(cls.OFFERS["AB".index(segment)] == offer)

    @classmethod
    def write_frame(cls, choose_offer, row_count=400):
        rng, rows = np.random.default_rng(0), []
        for segment in rng.choice(["A", "B"], row_count).tolist():
            offer = choose_offer(segment, rng)
            reward = cls.compute_mean_reward(segment, offer) + rng.normal(0, 0.5)
            rows.append({"segment": segment, "action": offer, "reward": reward})
        return pd.DataFrame(rows)

    @classmethod
    def read_log(cls, choose_offer):
        return aixi.read_log(cls.write_frame(choose_offer), observation="segment")

    @classmethod
    def run_policy(cls, policy, cycle_count):
        """Return the mean reward of each action taken."""
        rng, segment, means = np.random.default_rng(1), "A", []
        policy.start({"segment": segment})
        for _ in range(cycle_count):
            means.append(cls.compute_mean_reward(segment, offer := policy.act()))
            segment = "AB"[rng.integers(2)]
            policy.perceive(offer, {"segment": segment}, means[-1] + rng.normal(0, 0.5))
        return np.array(means)


class Machine:
    """Running pays 4 − age and ages the machine. Service pays −1 and resets the age."""

    @staticmethod
    def write_frame(should_service, unit_count=20):
        rng, rows = np.random.default_rng(0), []
        for unit in range(unit_count):
            age = 0
            for day in range(24):
                action = "service" if should_service(age, rng) else "run"
                reward = (4 - age if action == "run" else -1) + rng.normal(0, 0.2)
                rows.append(
                    {"unit": unit, "day": day, "age": age, "action": action, "reward": reward}
                )
                age = age + 1 if action == "run" else 0
        return pd.DataFrame(rows)


@pytest.fixture(scope="session")
def shop():
    return Shop


@pytest.fixture(scope="session")
def machine():
    return Machine


@pytest.fixture(scope="session")
def random_shop_log():
    return Shop.read_log(lambda segment, rng: Shop.OFFERS[rng.integers(3)])


@pytest.fixture(scope="session")
def machine_log():
    frame = Machine.write_frame(lambda age, rng: rng.random() < 0.25)
    return aixi.read_log(frame, observation="age", episode="unit")


@pytest.fixture(scope="session")
def fitted_machine(machine_log):
    return aixi.fit_policy(machine_log)
