"""A decision problem whose states are real vectors, given as a simulator."""

from abc import abstractmethod
from typing import NamedTuple, Self

import numpy as np

from aixi.core.arrays import Floats
from aixi.core.decision_problems import DecisionProblem, RewardScale


class Transitions(NamedTuple):
    """One cycle from each of several states.

    Attributes:
        next_states: Shape [row_count, sample_count, state_width].
        rewards: The expected rewards, shape [row_count].
        continuations: The probability that the episode goes on, shape [row_count].
    """

    next_states: Floats
    rewards: Floats
    continuations: Floats


class ContinuousProblem(DecisionProblem):
    """A Markov decision process on real vectors, with actions that are real vectors too.

    Attributes:
        state: The current state, shape [state_width].
        visited_states: A sample of past states, shape [row_count, state_width].
        actions: The vector of each action, shape [action_count, action_width].
        action_steps: The grid step of each real field of the actions, or 0, shape [action_width].
        cycle_count: The cycles that the problem was learned from, and those tracked since.
        noise_width: The number of random variables in a cycle. 0 if it is deterministic.
        is_myopic: Whether actions affect nothing but the next reward.
        has_goal: False while the rewards are a function of the action alone.
        is_sample: Whether it is a posterior draw, which is followed for a few cycles only.
    """

    scale: RewardScale
    state: Floats
    visited_states: Floats
    actions: Floats
    action_steps: Floats
    cycle_count: int
    noise_width: int
    is_myopic: bool
    has_goal: bool
    is_sample: bool = False

    @abstractmethod
    def simulate_cycle(self, states: Floats, actions: Floats, noise: Floats | None) -> Transitions:
        """Take one action in each state.

        Args:
            states: Shape [row_count, state_width].
            actions: Shape [row_count, action_width].
            noise: Numbers in [0, 1), shape [row_count, sample_count, noise_width]. None gives
                one sample, the typical next state.
        """

    @abstractmethod
    def embed_states(self, states: Floats) -> Floats:
        """Return the standardized coordinates on which the future depends, one row a state."""

    @abstractmethod
    def draw_sample(self, spread: float, rng: np.random.Generator) -> Self:
        """Return the problem with its rewards and terminations drawn from the posterior.

        ``spread`` multiplies the posterior's standard deviations.
        """

    @abstractmethod
    def decode_action(self, action: int, offset: Floats) -> Floats:
        """Return the vector of ``action`` plus ``offset``, in the units of the action space."""

    def get_situation(self) -> Floats:
        return self.embed_states(self.state[None]).ravel()
