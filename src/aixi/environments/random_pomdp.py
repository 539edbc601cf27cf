"""A generator of small POMDPs in which memory and planning increase the reward."""

from itertools import product
from typing import NamedTuple, override

import numpy as np
from gymnasium import spaces

from aixi.core.arrays import Floats
from aixi.core.errors import validate_integer
from aixi.core.world import Outcome, World
from aixi.inference.belief import condition_dense_beliefs

MAX_CANDIDATES = 60
MARGIN = 0.1
"""The gain that memory and planning must each give, as a fraction of MDP minus random reward."""
_GAMMA = 0.98
_ROLLOUT_COUNT, _BURN_IN_CYCLES, _SCORED_CYCLES = 64, 20, 40


class Tables(NamedTuple):
    transitions: Floats
    """[state, action, state′]."""
    emissions: Floats
    """[state′, observation]."""
    rewards: Floats
    """[state, action]."""


class RandomPOMDP(World[int]):
    """The POMDP of this ``seed``. Each size that is not given is drawn too.

    Every state can be reached from every other. Of up to ``MAX_CANDIDATES``, it is the first in
    which a policy that tracks and plans (QMDP) clearly beats both every deterministic policy of
    the last observation and the policy that tracks but looks one step ahead; else the nearest.
    """

    def __init__(
        self,
        seed: int = 0,
        states: int | None = None,
        actions: int | None = None,
        observations: int | None = None,
    ) -> None:
        rng = np.random.default_rng([validate_integer("the seed", seed, minimum=0), 0xD0])
        states = _resolve_size("states", states, int(rng.integers(2, 9)), 2, 8)
        actions = _resolve_size("actions", actions, int(rng.integers(2, 5)), 2, 4)
        default_count = int(rng.integers(2, min(max(states - 1, 2), 4) + 1))
        observations = _resolve_size("observations", observations, default_count, 1, 5)
        self.observation_space = spaces.Discrete(observations)
        self.action_space = spaces.Discrete(actions)
        self.margin = -np.inf
        for _ in range(MAX_CANDIDATES):
            candidate = _sample_tables(rng, states, actions, observations)
            if (margin := _compute_margin(candidate, rng)) > self.margin:
                self.margin, self.tables = margin, candidate
            if self.margin >= MARGIN:
                break
        transitions, _, rewards = self.tables
        self._openings = self._make_outcomes(np.full(states, 1 / states), 0.0)
        self._outcomes = [
            [self._make_outcomes(transitions[s, a], float(rewards[s, a])) for a in range(actions)]
            for s in range(states)
        ]

    @override
    def openings(self) -> list[Outcome]:
        return self._openings

    @override
    def outcomes(self, state: int, action: int) -> list[Outcome]:
        return self._outcomes[state][action]

    @override
    def render(self, state: int) -> str:
        return " ".join("@" if other == state else "." for other in range(len(self._outcomes)))

    def _make_outcomes(self, probabilities: Floats, reward: float) -> list[Outcome]:
        joint = probabilities[:, None] * self.tables.emissions
        return [
            Outcome(float(joint[state, observation]), state, observation, reward)
            for state, observation in np.argwhere(joint).tolist()
        ]


def _resolve_size(name: str, given: int | None, default: int, minimum: int, maximum: int) -> int:
    return (
        default
        if given is None
        else validate_integer(f"the number of {name}", given, minimum, maximum)
    )


def _sample_tables(
    rng: np.random.Generator, states: int, actions: int, observations: int
) -> Tables:
    one_hot = np.eye(states)
    intended, slipped = rng.integers(states, size=(2, states, actions))
    ring = rng.permutation(states)
    intended[ring, rng.integers(actions, size=states)] = np.roll(ring, -1)
    slips = rng.choice([0.0, 0.05, 0.1, 0.2]) * (rng.random((states, actions, 1)) < 0.6)
    # One action that has a self-loop makes the chain aperiodic.
    slips[ring[0], 0], slipped[ring[0], 0] = 0.1, ring[0]
    transitions = (1 - slips) * one_hot[intended] + slips * one_hot[slipped]
    noise = rng.choice([0.0, 0.0, 0.1, 0.2] if observations < states else [0.2, 0.3, 0.4])
    clean_emissions = np.eye(observations)[rng.permutation(states) % observations]
    emissions = (1 - noise) * clean_emissions + noise / observations
    reward_levels = np.array(
        [0.0, 1.0, rng.choice([-1.0, -2.0, -5.0]), rng.choice([1.0, 2.0, 5.0])]
    )
    rewards = rng.choice(reward_levels, (states, actions), p=[0.5, 0.15, 0.2, 0.15])
    return Tables(transitions, emissions, rewards)


def _compute_margin(tables: Tables, rng: np.random.Generator) -> float:
    """The lesser gain of memory and of planning, as a fraction of MDP minus random reward."""
    transitions, emissions, rewards = tables
    values = rewards
    for _ in range(100):
        values = rewards + _GAMMA * transitions @ values.max(axis=1)
    choices = np.eye(rewards.shape[1])
    policies = [choices[values.argmax(axis=1)], np.full(rewards.shape, 1 / len(choices))]
    mdp_rate, random_rate = _compute_reward_rates(tables, np.array(policies))
    if mdp_rate - random_rate < 0.1:
        return -1.0
    reactive_policies = np.array(list(product(range(len(choices)), repeat=emissions.shape[1])))
    baseline_rate = float(
        _compute_reward_rates(tables, emissions @ choices[reactive_policies]).max()
    )
    if mdp_rate - baseline_rate < MARGIN * (mdp_rate - random_rate):
        return -1.0
    baseline_rate = max(baseline_rate, _simulate_tracking_rate(tables, rewards, rng))
    return float(
        (_simulate_tracking_rate(tables, values, rng) - baseline_rate) / (mdp_rate - random_rate)
    )


def _compute_reward_rates(tables: Tables, policies: Floats) -> Floats:
    """The long-run reward of each policy[state, action], from a uniform start."""
    chains = np.einsum("psa,sat->pst", policies, tables.transitions)
    limits = np.linalg.matrix_power((chains + np.eye(chains.shape[1])) / 2, 1024)
    return np.asarray(np.einsum("pst,pta,ta->p", limits, policies, tables.rewards) / len(chains[0]))


def _simulate_tracking_rate(tables: Tables, values: Floats, rng: np.random.Generator) -> float:
    """The simulated reward of a = argmaxₐ Σₛ belief(s)·values[s, a], given the observations."""
    transitions, emissions, rewards = tables
    beliefs = np.full((_ROLLOUT_COUNT, len(rewards)), 1 / len(rewards))
    rates = []
    for points in rng.random((_BURN_IN_CYCLES + _SCORED_CYCLES, _ROLLOUT_COUNT, 1)):
        # Rounding keeps ties, and so the chosen tables, the same on every processor.
        actions = (beliefs @ values).round(9).argmax(axis=1)
        rates.append((beliefs * rewards.T[actions]).sum())
        beliefs = np.einsum("ws,swt->wt", beliefs, transitions[:, actions])
        observation = ((beliefs @ emissions).cumsum(axis=1)[:, :-1] < points).sum(axis=1)
        beliefs = condition_dense_beliefs(beliefs, emissions.T[observation])
    return float(np.mean(rates[_BURN_IN_CYCLES:]) / _ROLLOUT_COUNT)
