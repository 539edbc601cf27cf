"""The simulations of a continuous problem that planning needs."""

from typing import NamedTuple

import numpy as np

from aixi.core.arrays import Floats
from aixi.core.continuous_problem import ContinuousProblem

BRANCH_COUNT, BRANCH_LENGTH = 500, 4
"""The simulated trajectories that start from visited states, and their cycles."""


class Lookahead(NamedTuple):
    """The result of repeating an action.

    Attributes:
        returns: The discounted sum of the rewards, in the units of the problem's ``scale``.
        discounts: The discount times the probability that the episode goes on.
        states: Shape [row_count, sample_count, state_width].
    """

    returns: Floats
    discounts: Floats
    states: Floats


def repeat_actions(
    problem: ContinuousProblem,
    states: Floats,
    actions: Floats,
    noise: Floats | None,
    discount: float,
    repeat_count: int,
) -> Lookahead:
    """Simulate ``repeat_count`` cycles, of which only the last has ``noise``."""
    returns, discounts, next_states = np.zeros(len(states)), np.ones(len(states)), states[:, None]
    for remaining in reversed(range(repeat_count)):
        next_states, rewards, continuations = problem.simulate_cycle(
            next_states[:, 0], actions, None if remaining else noise
        )
        returns += discounts * (rewards - problem.scale.offset) / problem.scale.unit
        discounts *= discount * continuations
    return Lookahead(returns, discounts, next_states)


def draw_noise(row_count: int, sample_count: int, width: int, rng: np.random.Generator) -> Floats:
    """Return antithetic Latin hypercube samples, shape [row_count, sample_count, width]."""
    shape = row_count, sample_count // 2, width
    strata = rng.permuted(np.broadcast_to(np.arange(shape[1])[:, None], shape), axis=1)
    half = (strata + rng.uniform(0.2, 0.8, shape)) / sample_count
    half = np.where(rng.random(shape) < 0.5, half, 1 - half)
    return np.concatenate([half, 1 - half], axis=1)


def sample_states(problem: ContinuousProblem, rng: np.random.Generator) -> Floats:
    """Return the visited states, then states that a few random actions would have led to."""
    visited = rng.permutation(problem.visited_states)
    states = visited[np.arange(BRANCH_COUNT) % len(visited)]
    blocks, actions = [visited], rng.choice(problem.actions, BRANCH_COUNT)
    for _ in range(BRANCH_LENGTH):
        is_repeated = rng.random((BRANCH_COUNT, 1)) < 0.5
        actions = np.where(is_repeated, actions, rng.choice(problem.actions, BRANCH_COUNT))
        noise = rng.random((BRANCH_COUNT, 1, problem.noise_width))
        next_states, _, continuations = problem.simulate_cycle(states, actions, noise)
        states = np.where(continuations[:, None] > 0.5, next_states[:, 0], states)
        blocks.append(states[::2])
    return np.vstack(blocks)
