"""Define a ``World``: a machine with hidden wear, which rattles more often once it is worn.

From the command line: aixi run examples/own_environment.py:Machine --arg wear=0.05
"""

from gymnasium import spaces

import aixi

WORK, REPAIR = range(2)
QUIET, RATTLE = range(2)


class Machine(aixi.World):
    """The state is whether it is worn."""

    action_names = ("work", "repair")
    observation_names = ("quiet", "rattle")

    def __init__(self, wear=0.1):
        self.wear = wear
        self.observation_space, self.action_space = spaces.Discrete(2), spaces.Discrete(2)

    def openings(self):
        return [aixi.Outcome(1.0, False, QUIET)]

    def outcomes(self, state, action):
        if action == REPAIR:
            return [aixi.Outcome(1.0, False, QUIET, reward=-1.0)]
        wear_probability = 1.0 if state else self.wear
        return [
            aixi.Outcome(probability * p_sound * p_reward, worn, sound, reward)
            for worn, probability in ((False, 1 - wear_probability), (True, wear_probability))
            for sound, p_sound in ((RATTLE, 0.7 if worn else 0.1), (QUIET, 0.3 if worn else 0.9))
            for reward, p_reward in ((1.0, 0.2 if worn else 0.9), (0.0, 0.8 if worn else 0.1))
            if probability
        ]

    def render(self, state):
        return "worn" if state else "sound"


if __name__ == "__main__":
    env = aixi.WorldEnv(Machine())
    agent = aixi.Agent(env.observation_space, env.action_space, seed=0)
    aixi.run(agent, env, cycles=600, seed=0)
    print(agent.explain())
    score = aixi.run(agent.frozen(), env, cycles=1000, seed=1).mean_reward
    print(f"\nFrozen, it earns {score:.2f} a cycle; never repairing earns 0.2.")
