"""The tasks on which the default agent is measured, and how a frozen agent is scored on each."""

import os
from collections.abc import Callable
from copy import deepcopy
from functools import cache, partial
from importlib import import_module
from typing import NamedTuple

import agent_worlds as own
import gymnasium as gym
import numpy as np
from pomdp_worlds import compute_aimu_reward

import aixi
from aixi.agents.baselines import RandomAgent
from aixi.core.model import Percept
from aixi.planners.value_iteration.belief_mdp import BeliefMDP

SCORING_SEED = 10_000
DATA_VARIABLE = "AIXI_BENCHMARK_DATA"


class Task(NamedTuple):
    make: Callable[[], gym.Env]
    cycles: int
    target: float | None = None
    """By default, 90% of the way from the baseline score to the best."""
    best: float | None = None
    episodic: bool = False
    scored: int = 4000


def bind_env(name, **arguments):
    return partial(aixi.make_env, name, **arguments)


def bind_wrapper(wrapper, name, **arguments):
    return lambda: wrapper(aixi.make_env(name), **arguments)


def bind_pomdp_file(name):
    return lambda: aixi.make_env(f"{os.environ[DATA_VARIABLE]}/pomdp/{name}.pomdp")


def bind_popgym(name):
    return lambda: getattr(import_module("popgym.envs"), name)()


def bind_script(script, observations, actions, **settings):
    return partial(own.Scripted, script, observations, actions, **settings)


def bind_time_limit(make, cycles):
    return lambda: gym.wrappers.TimeLimit(make(), cycles)


def bind_rules(rules, observations, actions, **settings):
    return lambda: aixi.WorldEnv(own.Ruled(rules, observations, actions, **settings))


GROUPS = {
    "small": {
        "1d-maze": Task(bind_env("1d-maze"), 100, 0.49),
        "cheese-maze": Task(bind_env("cheese-maze"), 750, 1.48),
        "tiger": Task(bind_env("tiger"), 500, 0.95),
        "extended-tiger": Task(bind_env("extended-tiger"), 2500, 4.7),
        "grid": Task(bind_env("grid"), 500, 0.23),
        "biased-rps": Task(bind_env("biased-rps"), 500, 0.24),
        "kuhn-poker": Task(bind_env("kuhn-poker"), 2500, 0.048),
    },
    "large": {
        "tic-tac-toe": Task(bind_env("tic-tac-toe"), 25_000, 0.57),
        "pacman": Task(bind_env("pacman"), 25_000, 1.6, scored=20_000),
    },
    "others": {
        "FrozenLake": Task(bind_env("FrozenLake-v1"), 10_000, 0.7, episodic=True, scored=40_000),
        "Taxi": Task(bind_env("Taxi"), 30_000, 7.5, episodic=True, scored=15_000),
        "RepeatPreviousEasy": Task(bind_popgym("RepeatPreviousEasy"), 5000, 0.9, 1.0, True),
        "4x3": Task(bind_pomdp_file("4x3.95"), 10_000, scored=10_000),
        "shuttle": Task(bind_pomdp_file("shuttle.95"), 10_000),
        "network": Task(bind_pomdp_file("network"), 10_000, scored=20_000),
        "tmaze5": Task(bind_pomdp_file("tmaze5"), 10_000, episodic=True),
    },
    "awkward": {
        "wide": Task(bind_script(own.wide, 1, [2] * 10, deviation=0), 1000, -0.05, 0.0, scored=200),
        "wide-noisy": Task(bind_script(own.wide, 1, [2] * 10, deviation=0.1), 1000, -0.05, 0.0),
        "cheese-noise": Task(bind_wrapper(own.Noisy, "cheese-maze"), 1500, 1.48),
        "tiger-noise": Task(bind_wrapper(own.Noisy, "tiger"), 1000, 0.95),
        "cheese-blurred": Task(
            bind_wrapper(own.Blurred, "cheese-maze", scale=1e-3, shift=7, deviation=1), 1500, 1.48
        ),
        "tiger-blurred": Task(
            bind_wrapper(own.Blurred, "tiger", scale=1e6, shift=-1e9, deviation=1), 1000, 0.95
        ),
    },
    "tuned": {
        "delay-3": Task(bind_script(own.delayed, 3, 3, delay=3), 2000, best=1.0),
        "delay-8": Task(bind_script(own.delayed, 3, 3, delay=8), 2000, best=1.0),
        "river-6": Task(bind_rules(own.river, 6, 2, length=6), 3000, 0.77),
        "river-10": Task(bind_rules(own.river, 10, 2, length=10), 3000, 0.77),
        "lock-12": Task(bind_script(own.lock, 12, 3, length=12), 3000, best=1 / 12),
        "corridor-10": Task(bind_script(own.corridor, 4, 3, length=10), 5000, None, 1.0, True),
        "parity": Task(bind_script(own.parity, 2, 2), 2000, best=1.0),
        "key-and-door": Task(
            bind_script(own.key_and_door, [4, 4], 4, size=4), 5000, None, 0.92, True
        ),
        "gaussian-arms": Task(bind_script(own.gaussian_arms, 3, 5), 3000, best=1.0, scored=10_000),
        "repair": Task(bind_rules(own.machine_repair, 3, 3), 5000, scored=10_000),
        "inventory": Task(bind_rules(own.inventory, 8, 4), 5000, scored=10_000),
        "catch": Task(bind_script(own.catch, [2] * 30, 3), 3000, None, 1.0, True),
        "deep-sea-10": Task(
            bind_script(own.deep_sea, [10, 10], 2, size=10), 5000, None, 0.99, True
        ),
        "recall": Task(bind_script(own.recall, [5, 4], 3), 5000, best=1 / 8.5),
        "treatment": Task(bind_script(own.treatment, [2] * 8, 4), 3000, best=0.8),
        "light-switch": Task(bind_rules(own.light_switch, 6, 3), 5000),
        "two-channels": Task(bind_rules(own.two_channels, 1, 2), 5000, scored=20_000),
        "noisy-signpost": Task(
            bind_script(own.noisy_signpost, 4, 2), 5000, None, 0.792, True, 20_000
        ),
        "slow-steering": Task(
            bind_script(own.slow_steering, 7, 3), 5000, best=-0.492, scored=10_000
        ),
        "errands": Task(bind_time_limit(bind_script(own.errands, 7, 2), 60), 5000, best=1 / 12),
        "orchard": Task(bind_script(own.orchard, 3, 2), 5000, best=1 / 3),
        "guess-the-code": Task(bind_script(own.guess_the_code, 3, 4), 5000, None, -2.0, True),
        "flickering-grid": Task(bind_rules(own.flickering_grid, 26, 4), 5000),
        "priest": Task(bind_time_limit(bind_script(own.priest, 7, 4), 50), 5000, best=0.88 / 7),
        "marked-at-the-end": Task(
            bind_script(own.marked_at_the_end, [5, 2], 2), 5000, None, 5.0, True
        ),
        "blind-lock": Task(bind_rules(own.blind_lock, 1, 3), 5000),
        "stand-tiger": Task(bind_pomdp_file("stand-tiger.95"), 10_000),
    },
    "validation": {
        "thermostat": Task(bind_rules(own.thermostat, 3, 2), 5000, scored=10_000),
        "two-cues": Task(bind_script(own.two_cues, 5, 3), 5000, None, 1.0, True),
        "battery": Task(bind_rules(own.battery, 2, 2), 5000),
        "stopping": Task(bind_script(own.stopping, [6, 10], 2), 5000, None, 7.492, True, 15_000),
        "windy-cliff": Task(bind_rules(own.windy_cliff, 24, 4), 5000),
        "late-mail": Task(bind_script(own.late_mail, 4, 4), 5000, best=1.0, scored=10_000),
    },
    "fresh": {
        "RiverSwim": Task(bind_rules(own.river_swim, 6, 2), 5000),
        "queue": Task(bind_rules(own.queue, 6, 2), 5000, scored=10_000),
        "inspection": Task(bind_rules(own.inspection, 3, 3), 5000, scored=10_000),
        "ring": Task(bind_rules(own.ring, 2, 3), 5000),
        "coupons": Task(bind_script(own.coupons, 4, 4), 5000, best=0.55, scored=10_000),
    },
    "random-tuned": {
        f"random-{n}": Task(bind_env("random-pomdp", seed=n), 3000) for n in range(20)
    },
    "random-held-out": {
        f"random-{n}": Task(bind_env("random-pomdp", seed=n), 3000) for n in range(100, 130)
    },
}
BAYESIAN_RL_CYCLES = {
    "chain": 1000,
    "double-loop": 1000,
    "grid5": 1000,
    "grid10": 2000,
    "flag-maze": 20_000,
}
TASKS = {name: task for group in GROUPS.values() for name, task in group.items()}


def select_tasks(names):
    """The tasks with these names, or in the groups with these names."""
    return [task for name in names for task in GROUPS.get(name, [name])]


@cache
def _solve_exactly(name):
    """AIμ and its reward per cycle, where it has solved the task's world exactly."""
    world = getattr(TASKS[name].make().unwrapped, "world", None)
    if world is None or TASKS[name].episodic or name == "pacman":
        return None
    oracle = aixi.aimu(world)
    if not isinstance(oracle.planner, BeliefMDP):
        return None
    if any(percept.terminated for percept in oracle.model.table.percepts[1:]):
        return None
    return oracle, compute_aimu_reward(world)


class _RegretMeter(gym.Wrapper):
    """Adds up V*(b) − Q*(b, a), whose mean is the optimum less the long-run reward per cycle."""

    def __init__(self, env, oracle):
        super().__init__(env)
        self.model, self.planner, self.total = deepcopy(oracle.model), oracle.planner, 0.0
        self.fields, self.everything = oracle.observations, np.ones(oracle.actions.count, bool)

    def reset(self, **options):
        observation, info = self.env.reset(**options)
        self.model.start(self.fields.index(observation))
        return observation, info

    def step(self, action):
        plan = self.planner.plan(self.model, self.everything)
        self.total += plan.value - plan.values[action]
        observation, reward, *rest = self.env.step(action)
        self.model.update(int(action), Percept(self.fields.index(observation), reward))
        self.model.commit()
        return observation, reward, *rest


def make_metered_env(name):
    """The task's environment, and what reads its regret so far, if that can be known."""
    env = outer = TASKS[name].make()
    if _solve_exactly(name) is None:
        return env, None
    while getattr(outer, "env", env.unwrapped) is not env.unwrapped:
        outer = outer.env
    meter = _RegretMeter(env.unwrapped, _solve_exactly(name)[0])
    if env is env.unwrapped:
        return meter, meter
    outer.env = meter
    return env, meter


def score_agent(name, agent, seed=0, wrap=None):
    """Reward per cycle, or return per episode. An episode that never ends counts as one."""
    task, (env, regret) = TASKS[name], make_metered_env(name)
    cycles = 2000 if regret else task.scored
    history = aixi.run(agent, wrap(env) if wrap else env, cycles, SCORING_SEED + seed)
    if regret:
        return _solve_exactly(name)[1] - regret.total / cycles
    ends = np.flatnonzero(history.terminated | history.truncated) + 1
    if task.episodic and len(ends) and ends[-1] > 0.9 * cycles:
        return float(history.rewards[: ends[-1]].sum()) / len(ends)
    return float(history.rewards.sum()) / (len(ends) + 1 if task.episodic else cycles)


class _Constant(RandomAgent):
    def _act(self, legal):
        return self.choice


@cache
def compute_baseline_score(name):
    """What the best constant or random policy earns."""
    env = TASKS[name].make()
    agents = [RandomAgent(env.observation_space, env.action_space, 0)]
    for action in range(agents[0].actions.count * (agents[0].actions.count <= 10)):
        agents.append(_Constant(env.observation_space, env.action_space))
        agents[-1].choice = action
    return max(score_agent(name, agent) for agent in agents)


@cache
def compute_best_score(name):
    """The optimum where it is known, else what AIμ earns, else NaN."""
    task = TASKS[name]
    world = getattr(task.make().unwrapped, "world", None)
    if task.best is not None or world is None or name == "pacman":
        return np.nan if task.best is None else task.best
    return (
        _solve_exactly(name)[1]
        if _solve_exactly(name)
        else compute_aimu_reward(world, task.episodic, 4 * task.scored)
    )


def compute_target(name):
    given = TASKS[name].target
    return (
        compute_baseline_score(name)
        + 0.9 * (compute_best_score(name) - compute_baseline_score(name))
        if given is None
        else given
    )
