"""Practical decision tasks with real and ordered fields, each with a policy that knows its rules.

``DEVELOPMENT_TASKS`` were used to design the regression models; ``HELD_OUT_TASKS`` were not.
"""

import math
from collections import deque

import gymnasium as gym
import numpy as np
from gymnasium.spaces import Box, Dict, Discrete, MultiDiscrete


def make_readings(count):
    return Box(-np.inf, np.inf, (count,), np.float64)


class Task(gym.Env):
    """A continuing task. ``get_informed_action`` reads the hidden state, and has one parameter."""

    parameters = (0,)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.rng = self.np_random
        self.start_state()
        return self.observe_state(), {}

    def step(self, action):
        reward = self.apply_action(action)
        return self.observe_state(), float(reward), False, False, {}


class Stock(Task):
    """Orders arrive after two more cycles, and only the stock on hand is observed."""

    observation_space, action_space, parameters = Discrete(61), Discrete(11), range(12, 24)

    def start_state(self):
        self.stock, self.orders = 10, deque([0, 0])

    def observe_state(self):
        return self.stock

    def apply_action(self, action):
        self.orders.append(int(action))
        self.stock = min(self.stock + self.orders.popleft(), 60)
        sales = min(self.stock, int(self.rng.poisson(5)))
        self.stock -= sales
        return 5 * sales - 2 * action - 0.4 * self.stock

    def get_informed_action(self, level):
        return int(np.clip(level - self.stock - sum(self.orders), 0, 7))


class Dosing(Task):
    """A dose passes through the gut to the blood. The assay is noisy, and one in ten is missing."""

    observation_space, action_space = make_readings(2), Box(0.0, 500.0, (1,))
    parameters = (300, 500, 700, 900)

    def start_state(self):
        self.gut = self.blood = 0.0

    def observe_state(self):
        assay = (
            1e-3 * (self.blood + self.rng.normal(0, 0.05)) if self.rng.random() > 0.1 else np.nan
        )
        return np.array([assay, self.rng.normal(37, 0.3)])

    def apply_action(self, action):
        self.gut += action[0] / 500
        self.blood = max(0.85 * self.blood + 0.4 * self.gut + self.rng.normal(0, 0.2), 0)
        self.gut *= 0.6
        return -abs(self.blood - 2.5) + self.rng.normal(0, 0.1)

    def get_informed_action(self, gain):
        return np.clip([187 + gain * (2.35 - 0.85 * self.blood - 0.4 * self.gut)], 0, 500)


class Heating(Task):
    """A hidden radiator warms a room against a daily cycle. Temperatures are in kelvin."""

    observation_space = Dict(
        room=make_readings(1), outside=make_readings(1), hour=Discrete(24), wind=make_readings(1)
    )
    action_space, parameters = Discrete(4), (1.0, 1.5, 2.0, 3.0)

    def start_state(self):
        self.room, self.radiator, self.hour, self.weather = 18.0, 0.0, 0, 0.0

    @property
    def outside(self):
        return 6 + 5 * math.sin(math.tau * self.hour / 24) + self.weather

    def observe_state(self):
        return {
            "room": np.array([273.15 + self.room + self.rng.normal(0, 0.1)]),
            "outside": np.array([273.15 + self.outside]),
            "hour": self.hour,
            "wind": self.rng.exponential(3000, 1),
        }

    def apply_action(self, action):
        self.room += 0.1 * (self.outside - self.room) + self.radiator + self.rng.normal(0, 0.1)
        self.radiator += 0.5 * (0.9 * action - self.radiator)
        self.hour, self.weather = (
            (self.hour + 1) % 24,
            0.97 * self.weather + self.rng.normal(0, 0.6),
        )
        return -((self.room - 20.5) ** 2) - 0.3 * action

    def get_informed_action(self, gain):
        loss = 0.1 * (20.5 - self.outside)
        error = 20.5 - self.room - 1.5 * (self.radiator - loss)
        return int(np.clip(round(loss / 0.9 + gain * error), 0, 3))


class Offers(Task):
    """A channel and a discount for each customer. Three of the six readings are irrelevant."""

    observation_space, action_space = make_readings(6), MultiDiscrete([3, 6])

    def start_state(self):
        self.customer = self.rng.normal(size=6)

    def observe_state(self):
        return self.customer * [1e4, 12, 0.01, 1, 5, 1e-3] + [5e4, 45, 0, 0, 1e6, 0]

    def compute_offer(self, channel, discount):
        income, age, loyalty = self.customer[:3]
        logit = (
            -1
            + (-1.5 * age, 0.0, 1.5 * age)[channel]
            + loyalty
            + 0.5 * discount * (1 - math.tanh(income))
        )
        return 1 / (1 + math.exp(-logit)), 40 - 5 * discount

    def apply_action(self, action):
        probability, margin = self.compute_offer(*action)
        self.start_state()
        return margin * (self.rng.random() < probability)

    def get_informed_action(self, _):
        return max(np.ndindex(3, 6), key=lambda action: math.prod(self.compute_offer(*action)))


class Queue(Task):
    """Servers for a queue whose arrival rate follows a visible, persistent level."""

    observation_space, action_space = MultiDiscrete([101, 3, 7]), Discrete(9)
    parameters = (-1.0, -0.5, 0.0, 0.5, 1.0)

    def start_state(self):
        self.length, self.level = 0, 1

    def observe_state(self):
        return np.array([self.length, self.level, self.rng.integers(7)])

    def apply_action(self, action):
        waiting = self.length + self.rng.poisson((6, 2, 10)[self.level])
        self.length = int(np.clip(waiting - self.rng.poisson(2 * action), 0, 100))
        if self.rng.random() < 0.1:
            self.level = int(self.rng.integers(3))
        return -self.length - 2.0 * action

    def get_informed_action(self, slack):
        return int(np.clip(round((self.length + (6, 2, 10)[self.level]) / 2 + slack), 0, 8))


class Irrigation(Task):
    """Water reaches the roots a cycle late. Two probes are noisy, and often fail."""

    observation_space, action_space = make_readings(4), Box(0.0, 20.0, (1,))
    parameters = (0.5, 0.75, 1.0)

    def start_state(self):
        self.moisture, self.pending, self.heat = 40.0, 0.0, 0.0

    def observe_state(self):
        probes = (self.moisture + self.rng.normal(0, 2, 2)) * [0.01, -35] + [0, 4000]
        probes[self.rng.random(2) < 0.15] = np.nan
        return np.array([*probes, 75 + 10 * self.heat, self.rng.normal(101325, 300)])

    def apply_action(self, action):
        rain = self.rng.exponential(10) * (self.rng.random() < 0.1)
        self.moisture = float(
            np.clip(0.95 * self.moisture + self.pending + rain - 5 - 2 * self.heat, 0, 100)
        )
        self.pending, self.heat = float(action[0]), 0.9 * self.heat + self.rng.normal(0, 0.44)
        return (
            100 * math.exp(-(((self.moisture - 55) / 15) ** 2)) - action[0] + self.rng.normal(0, 5)
        )

    def get_informed_action(self, gain):
        expected = 0.95 * self.moisture + self.pending - 4 - 2 * self.heat
        return np.clip([6.7 + 1.8 * self.heat + gain * (55 - expected)], 0, 20)


class Battery(Task):
    """Buy or sell stored energy at a mean-reverting price."""

    observation_space, action_space = make_readings(3), Discrete(5, start=-2)
    parameters = (2, 4, 6, 8)

    def start_state(self):
        self.charge, self.price = 5.0, 50.0

    def observe_state(self):
        return np.array([3.6e6 * self.charge, self.price, self.rng.normal(50, 0.02)])

    def apply_action(self, action):
        flow = float(np.clip(action, -self.charge, 10 - self.charge))
        reward = -flow * self.price - 2 * abs(flow)
        self.charge += flow
        self.price = 50 + 0.7 * (self.price - 50) + self.rng.normal(0, 10)
        return reward

    def get_informed_action(self, band):
        excess = self.price - 50 + 1.5 * (self.charge - 5)
        return 2 * (excess < -band) - 2 * (excess > band)


class Reactor(Task):
    """A catalyst and a temperature for each batch, whose best values depend on the feed."""

    observation_space = Dict(feed=make_readings(3), supplier=Discrete(4))
    action_space = Dict(catalyst=Discrete(2), temperature=Box(300.0, 400.0, (1,)))

    def start_state(self):
        self.feed, self.supplier = self.rng.uniform(-1, 1, 3), int(self.rng.integers(4))

    def observe_state(self):
        return {"feed": self.feed * [0.05, 200, 1] + [0.9, 1000, 7], "supplier": self.supplier}

    def apply_action(self, action):
        best = self.get_informed_action(0)
        error = (action["temperature"][0] - best["temperature"][0]) / 25
        reward = 60 * math.exp(-(error**2)) + 10 * (action["catalyst"] == best["catalyst"])
        self.start_state()
        return reward + self.rng.normal(0, 8)

    def get_informed_action(self, _):
        temperature = 350 + 25 * self.feed[0] + 10 * self.feed[1] ** 2
        return {"catalyst": int(self.supplier in (0, 2)), "temperature": np.array([temperature])}


DEVELOPMENT_TASKS = {"stock": Stock, "dosing": Dosing, "heating": Heating, "offers": Offers}
HELD_OUT_TASKS = {"queue": Queue, "irrigation": Irrigation, "battery": Battery, "reactor": Reactor}
