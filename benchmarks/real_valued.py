"""The default agent on tasks with real and ordered fields. Each part prints a Markdown table."""

import argparse
import resource
import time
from functools import cache

import gymnasium as gym
import numpy as np
from real_valued_tasks import DEVELOPMENT_TASKS, HELD_OUT_TASKS

import aixi
from aixi.core.spaces import Fields

CYCLES, SCORED_FROM = 1500, 500
TUNING_SEED, TUNING_CYCLES = 99, 3000
OWN_TASKS = DEVELOPMENT_TASKS | HELD_OUT_TASKS
BUILT_IN_REFERENCES = {"pricing": (9.45, 11.53), "bearing": (2.63, 6.50)}
"""The mean reward of the best constant action, and of a policy that has the true model."""
BANDIT_TASKS = ("pricing", "offers", "reactor")
CONTROL_CYCLES = {
    "CartPole-v1": 4000,
    "Pendulum-v1": 3200,
    "MountainCar-v0": 8000,
    "Acrobot-v1": 8000,
    "popgym-PositionOnlyCartPoleEasy-v0": 6000,
    "MountainCarContinuous-v0": 3000,
    "popgym-PositionOnlyPendulumEasy-v0": 3200,
    "popgym-NoisyPositionOnlyCartPoleEasy-v0": 6000,
    "popgym-NoisyPositionOnlyPendulumEasy-v0": 6000,
    "popgym-VelocityOnlyCartpoleEasy-v0": 6000,
    "bsuite/cartpole/0": 6000,
}


class LinearThompsonSampler:
    """MABWiser's LinTS, with one arm for each action and one-hot or standardized contexts."""

    def __init__(self, env, seed):
        from mabwiser.mab import MAB, LearningPolicy

        self.space, self.actions = env.observation_space, Fields(env.action_space, "action")
        contexts = [gym.spaces.flatten(self.space, env.reset(seed=s)[0]) for s in range(200)]
        self.means, self.deviations = np.mean(contexts, axis=0), np.std(contexts, axis=0)
        # The posterior's scale is about that of the rewards' noise on these tasks.
        policy = LearningPolicy.LinTS(alpha=5.0, l2_lambda=1.0)
        self.bandit = MAB(list(range(self.actions.count)), policy, seed=seed)
        self.cycle_count = 0

    def start(self, observation):
        scores = (gym.spaces.flatten(self.space, observation) - self.means) / self.deviations
        self.context = np.append(scores, 1.0)[None]

    def act(self):
        is_tried = self.cycle_count >= self.actions.count
        self.arm = self.bandit.predict(self.context) if is_tried else self.cycle_count
        return self.actions.value(self.arm)

    def perceive(self, action, observation, reward, terminated):
        self.bandit.partial_fit([self.arm], [reward], self.context)
        self.cycle_count += 1
        self.start(observation)


def make_default_agent(env, seed):
    return aixi.Agent(env.observation_space, env.action_space, seed=seed)


def run_agent(make_agent, name, cycle_count, seed):
    """Return the rewards, each episode's last cycle and return, and the CPU ms per cycle."""
    env = OWN_TASKS[name]() if name in OWN_TASKS else aixi.make_env(name)
    agent, started = make_agent(env, seed), time.process_time()
    rewards, episodes, first_cycle = [], [], 0
    agent.start(env.reset(seed=seed)[0])
    for cycle in range(cycle_count):
        action = agent.act()
        observation, reward, terminated, truncated, _ = env.step(action)
        agent.perceive(action, observation, reward, terminated)
        rewards.append(reward)
        if terminated or truncated:
            episodes.append((cycle, sum(rewards[first_cycle:])))
            first_cycle = cycle + 1
            agent.start(env.reset()[0])
    return rewards, episodes, 1000 * (time.process_time() - started) / cycle_count


def score_policy(name, policy, cycle_count, seed):
    env = OWN_TASKS[name]()
    env.reset(seed=seed)
    return np.mean([env.step(policy(env))[1] for _ in range(cycle_count)][SCORED_FROM:])


@cache
def tune_references(name):
    """Return the best constant policy and the best informed policy, as functions of the task."""
    task = OWN_TASKS[name]
    actions = Fields(task.action_space, "action")
    constants = [lambda _, a=action: a for action in map(actions.value, range(actions.count))]
    informed = [lambda env, p=p: env.get_informed_action(p) for p in task.parameters]
    return [
        max(policies, key=lambda policy: score_policy(name, policy, TUNING_CYCLES, TUNING_SEED))
        for policies in (constants, informed)
    ]


def measure_fraction(make_agent, name, seed):
    """Return the fraction of the way from the constant policy to the informed one, and the time."""
    rewards, _, milliseconds = run_agent(make_agent, name, CYCLES, seed)
    constant, informed = BUILT_IN_REFERENCES.get(name) or [
        score_policy(name, policy, CYCLES, seed) for policy in tune_references(name)
    ]
    return 100 * (np.mean(rewards[SCORED_FROM:]) - constant) / (informed - constant), milliseconds


def measure_return(make_agent, name, seed):
    """Return the mean return of the episodes that end in the last quarter, and the time."""
    cycle_count = CONTROL_CYCLES[name]
    _, episodes, milliseconds = run_agent(make_agent, name, cycle_count, seed)
    return np.mean([total for end, total in episodes if end >= 0.75 * cycle_count]), milliseconds


PARTS = {
    "practical": (make_default_agent, measure_fraction, [*BUILT_IN_REFERENCES, *OWN_TASKS]),
    "control": (make_default_agent, measure_return, list(CONTROL_CYCLES)),
    "mabwiser": (LinearThompsonSampler, measure_fraction, BANDIT_TASKS),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=PARTS)
    parser.add_argument("--tasks", nargs="+")
    parser.add_argument("--seeds", nargs="+", type=int, default=[20, 21, 22])
    arguments = parser.parse_args()
    make_agent, measure, names = PARTS[arguments.part]
    for name in BUILT_IN_REFERENCES:  # Loads the compiled code.
        run_agent(make_agent, name, 300, 0)
    print("| Task | Mean | By seed | CPU ms a cycle |\n|---|---|---|---|")
    for name in arguments.tasks or names:
        scores, times = zip(*[measure(make_agent, name, s) for s in arguments.seeds], strict=True)
        by_seed = ", ".join(f"{score:.3g}" for score in scores)
        print(f"| {name} | {np.mean(scores):.3g} | {by_seed} | {np.mean(times):.1f} |", flush=True)
    print(f"\nPeak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB")


if __name__ == "__main__":
    main()
