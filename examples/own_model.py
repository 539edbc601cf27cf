"""Write a model, check its laws, and let AIξ weigh it against others."""

import gymnasium as gym

import aixi

ROCK, PAPER, SCISSORS = MOVES = range(3)


class Opponent(aixi.Model):
    """Plays at random, except that it repeats ``habit`` after winning with it."""

    def __init__(self, habit):
        self.habit = habit
        self.repeats = [False]

    def distribution(self, action):
        moves = [self.habit] if self.repeats[-1] else MOVES
        return {aixi.Percept(move, (action - move + 1) % 3 - 1.0): 1 / len(moves) for move in moves}

    def update(self, action, percept):
        self.repeats.append(percept.observation == self.habit and percept.reward < 0)

    def undo(self):
        self.repeats.pop()

    def key(self):
        """Optional. Histories with the same key share a node, so deep searches are cheap."""
        return self.repeats[-1]


aixi.check_model(Opponent(ROCK), actions=3)

habits = {"no habit": None, "rock": ROCK, "paper": PAPER, "scissors": SCISSORS}
mixture = aixi.Mixture(
    {name: Opponent(habit) for name, habit in habits.items()}, prior=[5, 1, 1, 1]
)
env = gym.make("aixi/BiasedRPS-v0")
agent = aixi.BayesAgent(env.observation_space, env.action_space, mixture, horizon=3, seed=0)
history = aixi.run(agent, env, cycles=60, seed=0)
print(agent.explain())
print(f"Mean reward: {history.rewards.mean():.2f}")
