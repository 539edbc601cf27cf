"""Write an agent, compare it with a built-in one, then save and load it."""

import tempfile
from pathlib import Path

import numpy as np

import aixi


class UpperConfidence(aixi.BaseAgent):
    """Takes the action with the highest mean reward plus √(2·ln t / tries), whatever it sees."""

    def __init__(self, observation_space, action_space, seed=None):
        super().__init__(observation_space, action_space, seed)
        self.tries, self.means = np.zeros((2, self.actions.count))

    def _start(self, observation):
        pass

    def _act(self, legal):
        bonus = np.sqrt(2 * np.log(self.cycles + 2) / (self.tries + 1e-9)) if self.learning else 0
        return int(np.where(legal, self.means + bonus, -np.inf).argmax())

    def _perceive(self, action, percept, legal):
        if self.learning:
            self.tries[action] += 1
            self.means[action] += (percept.reward - self.means[action]) / self.tries[action]

    def explain(self):
        return aixi.Explanation.of("UCB", action_values=self._labelled(self.means))


print(aixi.compare([UpperConfidence, "random"], ["bandit"], seeds=3, cycles=300, workers=1))

env = aixi.make_env("bandit")
agent = UpperConfidence(env.observation_space, env.action_space, seed=0)
aixi.run(agent, env, cycles=300, seed=0)
with tempfile.TemporaryDirectory() as directory:
    agent.save(Path(directory, "agent.aixi"))
    print(aixi.load(Path(directory, "agent.aixi"), classes=[UpperConfidence]).explain())
