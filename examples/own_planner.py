"""Write a planner, and compare it with exact expectimax in the same model."""

import gymnasium as gym
import numpy as np

import aixi


class Rollouts:
    """Values an action by the mean reward of random play after it."""

    def __init__(self, horizon, rollouts):
        self.horizon, self.rollouts = horizon, rollouts

    def plan(self, model, legal, rng, cycle=0):
        values = np.full(len(legal), -np.inf)
        for action in np.flatnonzero(legal).tolist():
            returns = [self.rollout(model, action, len(legal), rng) for _ in range(self.rollouts)]
            values[action] = np.mean(returns)
        return aixi.Plan(values)

    def rollout(self, model, action, actions, rng):
        total, updates = 0.0, 0
        try:
            while updates < self.horizon:
                percept = model.sample(action, rng)
                total += percept.reward
                if percept.terminated:
                    break
                model.update(action, percept)
                updates += 1
                action = int(rng.integers(actions))
        finally:  # A planner leaves the model as it found it, also after Ctrl-C.
            for _ in range(updates):
                model.undo()
        return total


env = gym.make("aixi/CheeseMaze-v0")
for planner in Rollouts(horizon=4, rollouts=10), aixi.Expectimax(aixi.Horizon(20)):
    model = aixi.WorldModel(env.unwrapped.world)
    agent = aixi.ModelAgent(env.observation_space, env.action_space, model, planner, seed=0)
    history = aixi.run(agent, env, cycles=100, seed=0)
    print(f"{type(planner).__name__}: {history.rewards.mean():.2f} a cycle")
