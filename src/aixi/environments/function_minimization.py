"""Function minimisation as an environment: an action is a point y, and the percept is z = f(y)."""

import math
from collections.abc import Hashable, Sequence
from itertools import product
from typing import override

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike

from aixi.core.arrays import Floats, Ints
from aixi.core.errors import (
    InputError,
    InputTypeError,
    make_unknown_name_error,
    validate_finite_float,
    validate_integer,
)
from aixi.core.model import Percept
from aixi.core.world import Outcome, World
from aixi.models.mixture import Family

MAX_FUNCTIONS = 20_000
MAX_POINTS = 1000
MAX_CALLS = 1000
CLASSES = ("all", "linear", "valleys")


def compute_call_weights(weights: str | Sequence[float], calls: int, growth: float) -> list[float]:
    """α₁ … α_T: only the last value, the sum of the values, or αₖ = e^(growth·(k − T))."""
    if validate_finite_float("the growth", growth) < 0:
        raise InputError(f"the growth must not be negative, not {growth}")
    named = {
        "last": [0.0] * (calls - 1) + [1.0],
        "sum": [1.0] * calls,
        "exponential": [math.exp(growth * (k - calls)) for k in range(1, calls + 1)],
    }
    if isinstance(weights, str):
        if weights not in named:
            raise make_unknown_name_error("weights", weights, named)
        return named[weights]
    if not isinstance(weights, Sequence) or len(weights) != calls:
        raise InputError(f"weights must be a name, or a number for each of the {calls} calls")
    return [validate_finite_float("a weight", weight) for weight in weights]


def _compute_degrees(tables: Ints, values: int) -> Ints:
    """For each table, the least d whose differences of order d + 1 vanish, modulo ``values``."""
    orders = range(1, tables.shape[1] + 1)
    return np.asarray(sum((np.diff(tables, n) % values).any(axis=1) for n in orders))


def _enumerate_tables(points: int, values: int) -> Ints:
    count = values ** min(points, 64)
    validate_integer(
        "the number of functions, values to the power points,", count, maximum=MAX_FUNCTIONS
    )
    return np.array(list(product(range(values), repeat=points)))


def _build_class_tables(name: str, points: int, values: int) -> Ints:
    if name not in CLASSES:
        raise make_unknown_name_error("class of functions", name, CLASSES)
    tables = _enumerate_tables(points, values)
    if name == "linear":
        return tables[_compute_degrees(tables, values) <= 1]
    if name == "valleys":
        steps = np.diff(tables)
        return tables[~(np.logical_or.accumulate(steps > 0, axis=1) & (steps < 0)).any(axis=1)]
    return tables


class FunctionMinimization(World[tuple[int, int]]):
    """μ(y₁z₁ … yₙzₙ) = Σ μ(f) over the f with f(yᵢ) = zᵢ for every i. Call k pays −αₖ·zₖ.

    An episode draws f uniformly from ``functions``, and ends after ``calls`` calls. That is a list
    of tables of values, or a class of the functions from ``points`` points to 1 … ``values``: all,
    linear (modulo ``values``) or valleys (falling, then rising). The observation is the rank of z
    among the possible values, from 1; an episode opens with 0.

    ``weights`` gives α: "sum", "last", "exponential" for e^(``growth``·(k − ``calls``)), or a list.
    """

    def __init__(
        self,
        functions: str | ArrayLike = "all",
        points: int = 3,
        values: int = 4,
        calls: int = 4,
        weights: str | Sequence[float] = "sum",
        growth: float = 1.0,
    ) -> None:
        if isinstance(functions, str):
            points = validate_integer("points", points, maximum=MAX_POINTS)
            self.tables = _build_class_tables(functions, points, validate_integer("values", values))
            self.levels = list(map(float, range(1, values + 1)))
        else:
            levels, self.tables = np.unique(_validate_tables(functions), return_inverse=True)
            self.levels = levels.tolist()
        self.alphas = compute_call_weights(
            weights, validate_integer("calls", calls, maximum=MAX_CALLS), growth
        )
        self.action_space = spaces.Discrete(self.tables.shape[1])
        self.observation_space = spaces.Discrete(len(self.levels) + 1)

    def make_percept(self, call: int, rank: int) -> Percept:
        """What follows a call, counted from 0, that finds the value of this rank."""
        reward = 0.0 - self.alphas[call] * self.levels[rank]
        return Percept(rank + 1, reward, call + 1 == len(self.alphas))

    @override
    def openings(self) -> list[Outcome]:
        return [Outcome(1 / len(self.tables), (f, 0), 0) for f in range(len(self.tables))]

    @override
    def draw_opening(self, rng: np.random.Generator) -> Outcome:
        return Outcome(1 / len(self.tables), (int(rng.integers(len(self.tables))), 0), 0)

    @override
    def outcomes(self, state: tuple[int, int], action: int) -> list[Outcome]:
        function, call = state
        percept = self.make_percept(call, int(self.tables[function, action]))
        return [Outcome(1.0, (function, (call + 1) % len(self.alphas)), *percept)]

    @override
    def render(self, state: tuple[int, int]) -> str:
        return f"{self.format_function(self.tables[state[0]])}, after {state[1]} calls"

    def format_function(self, table: Ints) -> str:
        return "f = " + " ".join(f"{self.levels[rank]:g}" for rank in table)

    def build_true_prior(self) -> Functions:
        """The true prior."""
        return Functions(self, self.tables, np.zeros(len(self.tables)))

    def hypothesis_class(self) -> Functions:
        """ξ: every function on these points and values, with prior 2^−(its description's length).

        A table of degree d is described by d + 1 values, each with a bit that says if more follow.
        """
        values = len(self.levels)
        tables = _enumerate_tables(self.tables.shape[1], values)
        return Functions(
            self, tables, (_compute_degrees(tables, values) + 1) * (1 + math.log2(values))
        )


def _validate_tables(functions: ArrayLike) -> Floats:
    try:
        tables = np.array(functions, float)
    except TypeError, ValueError:
        raise InputTypeError(
            "functions must be a name, or lists of numbers of one length"
        ) from None
    if tables.ndim != 2 or not tables.size or not np.isfinite(tables).all():
        raise InputError("each function must be a list of finite numbers, one for each point")
    validate_integer("the number of functions", len(tables), maximum=MAX_FUNCTIONS)
    return tables


class Functions(Family):
    """A mixture over functions, each a table of ranks. Each episode begins again from the prior."""

    def __init__(self, world: FunctionMinimization, tables: Ints, bits: Floats) -> None:
        super().__init__([world.format_function(table) for table in tables], np.exp2(-bits))
        self.world, self.tables = world, tables
        self.log_prior = self.log_weights
        self.call = 0

    @override
    def likelihoods(self, action: int) -> tuple[Sequence[Percept], Floats]:
        ranks = range(len(self.world.levels) if self.call < len(self.world.alphas) else 0)
        percepts = [self.world.make_percept(self.call, rank) for rank in ranks]
        return percepts, (self.tables[:, [action]] == np.array(ranks)).astype(float)

    @override
    def start(self, observation: int) -> float:
        self.log_weights, self.call = self.log_prior, 0
        return 1.0

    @override
    def advance(self, action: int, percept: Percept) -> None:
        self.call += 1

    @override
    def retreat(self) -> None:
        self.call -= 1

    @override
    def situation(self) -> Hashable:
        return self.call

    @override
    def freeze(self) -> None:
        """Nothing is kept between episodes: the posterior is only the situation."""
