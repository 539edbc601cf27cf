"""A model class of your own in the default agent's mixture, with a planner for its problems."""

import math

import gymnasium as gym
import numpy as np

import aixi

PERIOD = 7


class WeeklyBandit(gym.Env):
    """Each episode is one cycle. Which of three actions pays depends on the unseen weekday."""

    observation_space, action_space = gym.spaces.Discrete(1), gym.spaces.Discrete(3)
    day = 0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return 0, {}

    def step(self, action):
        self.day = (self.day + 1) % PERIOD
        probability = 0.9 if action == self.day % 3 else 0.1
        return 0, float(self.np_random.random() < probability), True, False, {}


class WeeklyProblem(aixi.DecisionProblem):
    """It reads the counts and the weekday from its model, so it has nothing to track."""

    def __init__(self, model):
        self.model = model

    def observe_row(self, is_learning):
        pass


class WeeklyPolicy(aixi.Policy):
    def __init__(self, problem, discount, prior, rng):
        self.problem = problem

    def compute_action_values(self, legal):
        counts = self.problem.model.get_counts_for_today()
        return counts[:, 1] / counts.sum(axis=1)


class WeeklyModel(aixi.ModelClass):
    """Rewards of 0 or 1, with a Beta prior for each weekday and action."""

    def get_name(self):
        return "weekly rewards"

    def search_fit(self, fit_round, log_weight, rng):
        yield 0.0  # There is no structure to search for.
        return "counts"

    def install_fit(self, fit, fit_round):
        self.counts, self.day, nats = np.ones((PERIOD, self.table.actions.count, 2)), 0, 0.0
        for row in self.table.get_cycle_rows(0):
            nats += self._count_row(row, is_learning=True)
        return np.array(self._leave_other_columns(nats))

    def compute_code_lengths(self, action, percept, symbols):
        counts = self.get_counts_for_today()[action]
        return self._leave_other_columns(math.log(counts.sum() / counts[int(percept.reward)]))

    def observe_row(self, is_learning):
        if self.table.episode_steps[row := self.table.row_count - 1]:
            self._count_row(row, is_learning)

    def build_problem(self):
        return WeeklyProblem(self)

    def describe_problem(self, problem):
        return aixi.Description([f"Best action by day: {self.counts[..., 1].argmax(axis=1)}"])

    def get_counts_for_today(self):
        return self.counts[self.day]

    def _count_row(self, row, is_learning):
        counts = self.counts[self.day, self.table.action_indices[row]]
        reward = int(self.table.rewards[row])
        nats = math.log(counts.sum() / counts[reward])
        counts[reward] += is_learning
        self.day = (self.day + 1) % PERIOD
        return nats

    def _leave_other_columns(self, reward_nats):
        return [reward_nats] + [math.nan] * (self.table.percept_width - 1)


aixi.register_planner(WeeklyProblem, WeeklyPolicy)
env = WeeklyBandit()
hypotheses = {"weekly": WeeklyModel}
agent = aixi.Agent(env.observation_space, env.action_space, seed=0, hypotheses=hypotheses)
history = aixi.run(agent, env, cycles=400, seed=0)
print(agent.explain())
print("Mean reward in the last 100 cycles:", history.rewards[-100:].mean())
