"""Simulated systems, with the rules that write their logs.

A task's ``start`` returns an observation, and its ``step`` returns (observation, reward,
terminated). A rule maps the task, whose state it may read, to an action. A logging rule reads only
what the log shows; the informed rule may read hidden state, and is tuned but not proven optimal.
"""

import math
from typing import ClassVar


def add_noise(rule, probability):
    def choose_action(task):
        return task.rng.choice(task.actions) if task.rng.random() < probability else rule(task)

    return choose_action


def draw_poisson(rng, mean):
    count, total = 0, rng.expovariate(1)
    while total < mean:
        count, total = count + 1, total + rng.expovariate(1)
    return count


class Task:
    episode_length = 100
    is_episodic = False

    def __init__(self, rng):
        self.rng, self.held_action = rng, None

    def hold_action(self, switch_probability):
        if self.held_action is None or self.rng.random() < switch_probability:
            self.held_action = self.rng.choice(self.actions)
        return self.held_action


class Bearing(Task):
    """The built-in ``bearing``."""

    actions = ("run", "service")
    rules: ClassVar = {
        "random 8%": lambda task: "service" if task.rng.random() < 0.08 else "run",
        "random 50%": lambda task: task.rng.choice(task.actions),
        "threshold + noise": add_noise(lambda task: task.service_if(task.vibration > 4.2), 0.1),
        "threshold (fixed)": lambda task: task.service_if(task.vibration > 4.2),
        "every 9 (fixed)": lambda task: task.service_if(task.age >= 8),
    }

    def service_if(self, condition):
        return "service" if condition else "run"

    def choose_informed(self):
        return self.service_if(self.previous_wear > 0.52)

    def start(self):
        self.wear = self.age = 0
        return self.observe()

    def observe(self):
        gauss, self.previous_wear = self.rng.gauss, self.wear
        self.wear += self.rng.expovariate(20)
        self.vibration = gauss(2 + 3 * self.wear, 0.6)
        return {
            "vibration": self.vibration,
            "temp": gauss(60 + 15 * self.wear, 5),
            "rpm": gauss(1000, 50),
        }

    def step(self, action):
        if action == "service":
            return self.start(), -20.0, False
        if self.rng.random() < 1 / (1 + math.exp(-12 * (self.wear - 1))):
            self.wear = 0
            return self.observe(), -100.0, False
        reward, self.age = 10 - 4 * self.wear, self.age + 1
        return self.observe(), reward, False


class Pricing(Task):
    """The built-in ``pricing``, with text for the segment and the price as the action."""

    actions, episode_length = tuple(range(5, 29, 2)), 3000
    rules: ClassVar = {
        "uniform": lambda task: task.rng.choice(task.actions),
        "15 + noise": add_noise(lambda task: 15, 0.25),
        "by tier ± 4": lambda task: 11 + 2 * task.tier + task.rng.choice((-4, -2, 0, 2, 4)),
        "held for 100": lambda task: task.hold_action(0.01),
        "by customer (fixed)": lambda task: (7, 13, 11, 21)[task.segment] + 2 * task.tier,
    }

    def compute_probability(self, price):
        return 1 / (1 + math.exp((price - (9, 18, 13, 23)[self.segment] - 2 * self.tier) / 2.5))

    def choose_informed(self):
        return max(self.actions, key=lambda price: price * self.compute_probability(price))

    def start(self):
        self.segment, self.tier = self.rng.randrange(4), self.rng.randrange(3)
        return {"segment": "ABCD"[self.segment], "tier": self.tier}

    def step(self, action):
        reward = float(action * (self.rng.random() < self.compute_probability(action)))
        return self.start(), reward, False


class Stock(Task):
    """An order arrives two days later. Demand is higher at weekends."""

    actions, episode_length = (0, 4, 8, 12), 150
    rules: ClassVar = {
        "reorder + noise": add_noise(lambda task: 8 * (task.stock < 8), 0.3),
        "reorder (fixed)": lambda task: 8 * (task.stock < 8),
    }

    def choose_informed(self):
        shortfall = 14 + 6 * (self.day in (3, 4)) - self.stock - self.pending
        return min(self.actions, key=lambda order: abs(order - shortfall))

    def start(self):
        self.stock, self.pending, self.day = 8, 0, self.rng.randrange(7)
        return self.observe()

    def observe(self):
        return {
            "stock": self.stock,
            "day": ["Mo", "Tu", "We", "Th", "Fr", "Sa", "Su"][self.day],
            "staff": self.rng.randrange(2, 6),
        }

    def step(self, action):
        sold = min(self.stock, draw_poisson(self.rng, 7 if self.day > 4 else 3))
        reward = 5.0 * sold - 2 * action - 0.4 * (self.stock - sold)
        self.stock, self.pending = min(self.stock - sold + self.pending, 40), action
        self.day = (self.day + 1) % 7
        return self.observe(), reward, False


class Heating(Task):
    """A room in kelvin with a tariff. One reading in ten is blank."""

    actions = ("off", "low", "high")
    rules: ClassVar = {
        "thermostat + noise": add_noise(lambda task: "high" if task.shown < 293 else "off", 0.3),
        "held for 10": lambda task: task.hold_action(0.1),
        "thermostat (fixed)": lambda task: "high" if task.shown < 293 else "off",
    }

    def choose_informed(self):
        def compute_cost(power):
            error = self.room + 0.1 * (self.outside - self.room) + 1.2 * power - 294
            return error**2 + power * (0.6 if self.is_peak else -0.2)

        return self.actions[min(range(3), key=compute_cost)]

    def start(self):
        self.room, self.outside = self.rng.gauss(293, 1), self.rng.gauss(281, 3)
        self.shown = self.room
        return self.observe(False)

    def observe(self, is_blank):
        self.is_peak, self.shown = self.rng.random() < 0.3, self.shown if is_blank else self.room
        return {
            "room K": None if is_blank else self.room,
            "outside K": self.outside,
            "peak": self.is_peak,
            "humidity": self.rng.random(),
        }

    def step(self, action):
        power = self.actions.index(action)
        self.room += 0.1 * (self.outside - self.room) + 1.2 * power + self.rng.gauss(0, 0.2)
        self.outside += 0.1 * (281 - self.outside) + self.rng.gauss(0, 1)
        reward = -((self.room - 294) ** 2) - power * (1.2 if self.is_peak else 0.4)
        return self.observe(self.rng.random() < 0.1), reward, False


class Lake(Task):
    """A slippery 4×4 grid with holes, observed as a cell's number. The goal pays 1."""

    actions, episode_length, is_episodic = ("left", "down", "right", "up"), 50, True
    rules: ClassVar = {
        "route + noise": add_noise(lambda task: task.choose_informed(), 0.5),
        "successes only": add_noise(lambda task: task.choose_informed(), 0.5),
    }

    def choose_informed(self):
        return self.actions[int("1210101021100220"[self.cell])]

    def start(self):
        self.cell = 0
        return {"cell": 0}

    def step(self, action):
        move = (self.actions.index(action) + self.rng.choices((0, 1, 3), (18, 1, 1))[0]) % 4
        row = min(max(self.cell // 4 + (0, 1, 0, -1)[move], 0), 3)
        self.cell = 4 * row + min(max(self.cell % 4 + (-1, 0, 1, 0)[move], 0), 3)
        return {"cell": self.cell}, float(self.cell == 15), self.cell in (5, 7, 11, 12, 15)


class Dosing(Task):
    """A real dose lowers a marker in proportion to weight. A marker below 2 ends the treatment."""

    actions, episode_length, is_episodic = tuple(range(101)), 30, True
    rules: ClassVar = {
        "around 35": lambda task: max(task.rng.gauss(35, 20), 0),
        "by weight (fixed)": lambda task: task.weight / 2,
    }

    def choose_informed(self):
        return self.weight * 0.7

    def start(self):
        self.marker, self.weight = self.rng.uniform(6, 10), self.rng.uniform(45, 110)
        return self.observe()

    def observe(self):
        return {"marker": self.marker + self.rng.gauss(0, 0.2), "weight": self.weight}

    def step(self, action):
        level = action / self.weight
        self.marker += 0.3 - 2 * level + self.rng.gauss(0, 0.3)
        return self.observe(), -1 - 12 * max(level - 0.6, 0) ** 2, self.marker < 2


class Offers(Task):
    """A discount costs margin now and raises a customer's satisfaction, which prevents churn."""

    actions, episode_length, is_episodic = ("none", "call", "discount"), 12, True
    rules: ClassVar = {
        "uniform": lambda task: task.rng.choice(task.actions),
        "low score + noise": add_noise(lambda task: "discount" if task.score < 3 else "none", 0.3),
    }

    def choose_informed(self):
        return "none" if self.score > 6 else "call" if self.is_business else "discount"

    def start(self):
        self.score, self.is_business = self.rng.uniform(2, 8), self.rng.random() < 0.4
        return self.observe()

    def observe(self):
        plan = "business" if self.is_business else "home"
        return {"score": self.score, "plan": plan, "region": self.rng.choice("NESW")}

    def step(self, action):
        effect = {"none": 0, "call": 2 if self.is_business else -0.5, "discount": 1.5}[action]
        self.score = min(max(self.score - 0.5 + effect + self.rng.gauss(0, 0.5), 0), 10)
        has_left = self.rng.random() < 0.6 / (1 + math.exp(self.score - 3))
        return self.observe(), 10.0 - {"none": 0, "call": 2, "discount": 5}[action], has_left


class Queue(Task):
    """Jobs wait for one to four servers, at an arrival rate that drifts."""

    actions, episode_length = (1, 2, 3, 4), 300
    rules: ClassVar = {
        "length + noise": add_noise(lambda task: 4 if task.length > 10 else 2, 0.25),
        "length (fixed)": lambda task: 4 if task.length > 10 else 2,
    }

    def choose_informed(self):
        return min(max(round((self.length + self.rate) / 2), 1), 4)

    def start(self):
        self.length, self.rate = 3, 4.0
        return {"waiting": self.length, "forecast": self.rate}

    def step(self, action):
        change = draw_poisson(self.rng, self.rate) - draw_poisson(self.rng, 2 * action)
        self.length = min(max(self.length + change, 0), 40)
        self.rate = max(self.rate + 0.1 * (4 - self.rate) + self.rng.gauss(0, 0.5), 0.5)
        return {"waiting": self.length, "forecast": self.rate}, -self.length - 1.5 * action, False


class Filter(Bearing):
    """Like ``bearing``, but the reward does not reveal the wear and a failure is cheaper."""

    rules: ClassVar = {
        "random 15%": lambda task: "service" if task.rng.random() < 0.15 else "run",
        "two sensors (fixed)": lambda task: task.service_if(task.vibration + task.temp / 10 > 11),
    }

    def choose_informed(self):
        return self.service_if(self.wear > 0.7)

    def observe(self):
        observation = super().observe()
        self.temp = observation["temp"]
        return observation

    def step(self, action):
        observation, reward, _ = super().step(action)
        return observation, -60.0 if reward == -100 else 10.0 if reward > 0 else reward, False


TUNING_TASKS = (Bearing, Pricing, Stock, Heating, Lake, Dosing, Queue)
HELD_OUT_TASKS = (Offers, Filter)
