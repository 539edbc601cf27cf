"""A baseline: posterior sampling with Dirichlet priors (Strens 2000), on the last observation."""

import numpy as np

import aixi

DISCOUNT = 0.97
SWEEP_COUNT = 100


class PosteriorSampling(aixi.BaseAgent):
    """Solves one sampled MDP for each interval of about √t cycles.

    Each transition row has a Dirichlet prior of total count 1. Each mean reward has a Gaussian
    prior of weight 1, centred on the range of the rewards so far and as wide as it.
    """

    def __init__(self, observation_space, action_space, seed=None):
        super().__init__(observation_space, action_space, seed)
        state_count, action_count = self.observations.count, self.actions.count
        self.counts = np.zeros((state_count, action_count, state_count))
        self.reward_sums = np.zeros((state_count, action_count))
        self.action_values = np.zeros((state_count, action_count))
        self.lowest = self.highest = 0.0
        self.state = self.next_sample_cycle = 0

    def _start(self, observation):
        self.state = observation

    def _act(self, legal):
        if self.cycles >= self.next_sample_cycle:
            self.next_sample_cycle = self.cycles + 5 + int(self.cycles**0.5)
            transitions = self.rng.gamma(self.counts + 1 / len(self.counts)) + 1e-300
            transitions /= transitions.sum(axis=2, keepdims=True)
            weights, width = self.counts.sum(axis=2) + 1, self.highest - self.lowest or 1.0
            means = (self.reward_sums + (self.lowest + self.highest) / 2) / weights
            rewards = self.rng.normal(means, width / 2 / np.sqrt(weights))
            for _ in range(SWEEP_COUNT):
                next_values = transitions @ self.action_values.max(axis=1)
                self.action_values = rewards + DISCOUNT * next_values
        return int(np.where(legal, self.action_values[self.state], -np.inf).argmax())

    def _perceive(self, action, percept, legal):
        self.counts[self.state, action, percept.observation] += 1
        self.reward_sums[self.state, action] += percept.reward
        self.lowest = min(self.lowest, percept.reward)
        self.highest = max(self.highest, percept.reward)
        self.state = percept.observation

    def explain(self):
        return "Posterior sampling with Dirichlet priors"
