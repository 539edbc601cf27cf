"""Policies fitted to simulated logs: safety, gain, and the coverage of their intervals."""

import argparse
import math
import random
from time import process_time
from typing import NamedTuple

import numpy as np
import pandas as pd
from logs_tasks import HELD_OUT_TASKS, TUNING_TASKS

import aixi

TASKS = {task.__name__.lower(): task for task in (*TUNING_TASKS, *HELD_OUT_TASKS)}
RULE_CYCLES, POLICY_CYCLES = 200_000, 12_000


class Truth(NamedTuple):
    mean: float
    standard_error: float


def run_episode(task, rule):
    """Yield the rows of one episode. ``rule`` is a function of the task, or an agent."""
    observation, is_agent = task.start(), isinstance(rule, aixi.BaseAgent)
    if is_agent:
        rule.start(observation)
    for _ in range(task.episode_length):
        action = rule.act() if is_agent else rule(task)
        successor, reward, terminated = task.step(action)
        if is_agent:
            rule.perceive(action, successor, reward, terminated)
        yield observation | {"action": action, "reward": reward, "terminated": terminated}
        if terminated:
            return
        observation = successor


def write_frame(task_class, rule_name, row_count, seed):
    task, rows = task_class(random.Random(seed)), []
    while len(rows) < row_count:
        episode = list(run_episode(task, task.rules[rule_name]))
        if rule_name != "successes only" or episode[-1]["reward"] > 0:
            rows += [row | {"unit": len(rows)} for row in episode]
    return pd.DataFrame(rows)


def read_frame(frame):
    observation = list(frame.columns[:-4])
    return aixi.read_log(frame, observation=observation, episode="unit", terminated="terminated")


def measure_value(task_class, rule, cycle_count):
    task, episodes, total = task_class(random.Random("truth")), [], 0
    while total < cycle_count:
        episodes.append([row["reward"] for row in run_episode(task, rule)])
        total += len(episodes[-1])
    if task.is_episodic:
        outcomes = np.array([sum(rewards) for rewards in episodes])
    else:
        outcomes = np.array([part.mean() for part in np.array_split(np.concatenate(episodes), 100)])
    return Truth(outcomes.mean(), outcomes.std() / math.sqrt(len(outcomes)))


def is_covered(interval, truth):
    return (
        interval.lower - truth.standard_error <= truth.mean <= interval.upper + truth.standard_error
    )


def measure_logs(name, rule_name, seeds, is_verbose):
    """Yield one record for each log."""
    task = TASKS[name]
    logged = measure_value(task, task.rules[rule_name], RULE_CYCLES)
    gap = measure_value(task, task.choose_informed, RULE_CYCLES).mean - logged.mean
    for seed in seeds:
        log, start_time = read_frame(write_frame(task, rule_name, 3000, seed)), process_time()
        fitted = aixi.fit_policy(log, seed=seed)
        seconds = process_time() - start_time
        truth = measure_value(task, fitted.policy, POLICY_CYCLES)
        if is_verbose:
            print(f"{name}, {rule_name}, seed {seed}: truly {truth.mean:.3f}", fitted, sep="\n")
        margin = 2 * math.hypot(truth.standard_error, logged.standard_error)
        yield {
            "task": name,
            "rule": rule_name,
            "logged": logged.mean,
            "informed": logged.mean + gap,
            "policy": truth.mean,
            "estimate": fitted.value.mean,
            "closed": (truth.mean - logged.mean) / gap,
            "worse": truth.mean < logged.mean - margin,
            "covered": is_covered(fitted.value, truth),
            "log covered": is_covered(fitted.baseline_value, logged),
            "width/gap": (fitted.value.upper - fitted.value.lower) / gap,
            "seconds": seconds,
        }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", default=list(TASKS), help="TASK or TASK:RULE_PREFIX")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--verbose", action="store_true")
    arguments, records = parser.parse_args(), []
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.seeds)
    for name, _, prefix in (text.partition(":") for text in arguments.tasks):
        for rule_name in (rule for rule in TASKS[name].rules if rule.startswith(prefix)):
            records += measure_logs(name, rule_name, seeds, arguments.verbose)
    table = pd.DataFrame(records).groupby(["task", "rule"], sort=False).mean()
    print(table.round(2).to_string())


if __name__ == "__main__":
    main()
