"""Everyday decisions: a price for each customer, and when to service a machine."""

import math
from typing import override

import numpy as np
from gymnasium import spaces

from aixi.core.errors import LimitError
from aixi.core.spaces import Fields
from aixi.core.world import Outcome, World

SEGMENT_VALUATIONS, TIER_COUNT, TIER_PREMIUM = (9, 18, 13, 23), 3, 2
VALUATIONS = tuple(
    v + TIER_PREMIUM * tier for v in SEGMENT_VALUATIONS for tier in range(TIER_COUNT)
)
PRICES, PRICE_SENSITIVITY = range(5, 29, 2), 2.5

RUN, SERVICE = range(2)
MEAN_WEAR_INCREASE = 0.05
SERVICE_REWARD, FAILURE_REWARD = -20.0, -100.0
SENSOR_OFFSETS, SENSOR_SLOPES, SENSOR_DEVIATIONS = (2, 60, 1000), (3, 15, 0), (0.6, 5, 50)
_SENSOR_SPACE = spaces.Box(-np.inf, np.inf, (3,), np.float64)
_SENSOR_FIELDS = Fields(_SENSOR_SPACE)


def compute_sale_probability(price: float, valuation: float) -> float:
    return 1 / (1 + math.exp((price - valuation) / PRICE_SENSITIVITY))


def compute_failure_probability(wear: float) -> float:
    return 1 / (1 + math.exp(-12 * (wear - 1)))


class Pricing(World[int]):
    """Offer a price to a uniformly drawn customer, whose segment and tier are the state.

    A price p is paid with probability 1/(1 + exp((p − v)/2.5)), where v is the valuation.
    """

    observation_space = spaces.MultiDiscrete([len(SEGMENT_VALUATIONS), TIER_COUNT])
    action_space = spaces.Discrete(len(PRICES))
    action_names = tuple(f"price {price}" for price in PRICES)
    optimum = sum(
        max(price * compute_sale_probability(price, valuation) for price in PRICES)
        for valuation in VALUATIONS
    ) / len(VALUATIONS)

    @override
    def openings(self) -> list[Outcome]:
        return [Outcome(1 / len(VALUATIONS), state, state) for state in range(len(VALUATIONS))]

    @override
    def outcomes(self, state: int, action: int) -> list[Outcome]:
        sale = compute_sale_probability(PRICES[action], VALUATIONS[state])
        return [
            Outcome(probability / len(VALUATIONS), customer, customer, reward)
            for probability, reward in ((sale, float(PRICES[action])), (1 - sale, 0.0))
            for customer in range(len(VALUATIONS))
        ]

    @override
    def render(self, state: int) -> str:
        return f"A customer of segment {state // TIER_COUNT}, tier {state % TIER_COUNT}"


class Bearing(World[float]):
    """Run or service a bearing. Its wear is the state, which two of three noisy sensors reflect.

    The wear w grows by an exponential amount. Running pays 10 − 4w, or fails with probability 1/(1
    + exp(−12(w − 1))) and pays −100. Service pays −20. Failure and service set w to 0.
    """

    observation_space, action_space = _SENSOR_SPACE, spaces.Discrete(2)
    action_names = ("run", "service")

    @override
    def openings(self) -> list[Outcome]:
        raise LimitError("bearing has real-valued outcomes, which cannot be listed")

    @override
    def outcomes(self, state: float, action: int) -> list[Outcome]:
        return self.openings()

    @override
    def draw_opening(self, rng: np.random.Generator) -> Outcome:
        return _draw_wear(0.0, 0.0, rng)

    @override
    def draw_outcome(self, state: float, action: int, rng: np.random.Generator) -> Outcome:
        if action == SERVICE:
            return _draw_wear(0.0, SERVICE_REWARD, rng)
        if rng.random() < compute_failure_probability(state):
            return _draw_wear(0.0, FAILURE_REWARD, rng)
        return _draw_wear(state, 10 - 4 * state, rng)

    @override
    def render(self, state: float) -> str:
        return f"A bearing with wear {state:.2f}"


def _draw_wear(wear: float, reward: float, rng: np.random.Generator) -> Outcome:
    """Add one cycle's wear, and read the sensors."""
    wear += rng.exponential(MEAN_WEAR_INCREASE)
    readings = rng.normal(SENSOR_OFFSETS + np.multiply(SENSOR_SLOPES, wear), SENSOR_DEVIATIONS)
    return Outcome(1.0, wear, _SENSOR_FIELDS.index(readings), reward)
