"""How little the default agent loses while it learns, and how good a policy it ends with."""

import argparse
import os
from functools import partial
from statistics import geometric_mean
from unittest.mock import patch

import numpy as np
from agent_tasks import (
    BAYESIAN_RL_CYCLES,
    DATA_VARIABLE,
    TASKS,
    compute_best_score,
    compute_target,
    make_metered_env,
    score_agent,
    select_tasks,
)
from agent_worlds import Rewired
from posterior_sampling import PosteriorSampling

import aixi
from aixi.agents.baselines import QLambda
from aixi.core.workers import open_executor
from aixi.experiments.loop import Interaction
from aixi.planners.value_iteration import credit_assignment
from aixi.planners.value_iteration.information import InformationPrior

TEST_CYCLE_COUNTS = [round(25 * 2 ** (index / 2)) for index in range(19)]
CHANGE_CYCLE = 5000
NO_CREDIT = "no delayed credit"


def configure_rule(**settings):
    return partial(aixi.Agent, exploration=aixi.InformationSeeking(**settings))


def configure_agent(**settings):
    return partial(aixi.Agent, config=aixi.AgentConfig(**settings))


BASELINES = {
    "posterior-sampling": PosteriorSampling,
    "q-lambda": QLambda,
}
ABLATIONS = {
    "no drawn hypotheses": configure_rule(sample_probability=0),
    "no model error": configure_rule(model_error=0),
    "no random actions": configure_rule(random_probability=0),
    "no budget": configure_rule(budget_rate=1000),
    "no discovery price": configure_agent(information=InformationPrior(discovery_gain=0)),
    "no error price": configure_agent(information=InformationPrior(reuse_scale=1e18)),
    "no misattribution": configure_agent(information=InformationPrior(misattribution=0)),
    "no hidden states": configure_agent(excluded_classes=("hidden_states",)),
    NO_CREDIT: aixi.Agent,
}
AGENTS = {"default": aixi.Agent, **BASELINES, **ABLATIONS}


def print_markdown(header, rows):
    print("| " + " | ".join(header) + " |\n" + "|---" * len(header) + "|", flush=True)
    for row in rows:
        cells = [f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in row]
        print("| " + " | ".join(cells).replace("nan", "–") + " |", flush=True)


def format_mean(values):
    return f"{np.mean(values):,.0f} ± {np.std(values, ddof=1) / len(values) ** 0.5:,.0f}"


def start_run(env, seed, agent_name="default"):
    return Interaction(AGENTS[agent_name](env.observation_space, env.action_space, seed), env, seed)


def measure_run(name, agent_name, cycles, seed):
    """Return the regret over ``cycles``, and the frozen score after the task's own cycles."""
    task, (env, meter) = TASKS[name], make_metered_env(name)
    run, cycles, score = start_run(env, seed, agent_name), cycles or task.cycles, np.nan
    significance = np.inf if agent_name == NO_CREDIT else credit_assignment.SIGNIFICANCE_DEVIATIONS
    with patch.object(credit_assignment, "SIGNIFICANCE_DEVIATIONS", significance):
        run.advance(min(task.cycles, cycles))
        if agent_name == "default" and task.cycles <= cycles:
            score = score_agent(name, run.agent.frozen(), seed)
        run.advance(cycles - run.agent.cycles)
    if meter:
        return meter.total, score
    best = np.nan_to_num(compute_best_score(name), nan=compute_target(name))
    count = max(len(run.history.episode_returns), 1) if task.episodic else cycles
    return best * count - run.history.rewards.sum(), score


def report_learning(names, seeds, pool, options):
    """The default agent's regret and frozen score, beside the regret of other agents."""

    def measure_row(name):
        (regrets, scores), *others = (
            np.array(list(pool.map(partial(measure_run, name, agent, options.cycles), seeds))).T
            for agent in ("default", *options.agents)
        )
        target = compute_target(name)
        frozen = [np.median(scores), target, f"{np.sum(scores >= target)}/{len(seeds)}"]
        return [name, format_mean(regrets), *(format_mean(other[0]) for other in others), *frozen]

    header = ["Task", "Regret", *options.agents, "Frozen median", "Threshold", "Seeds above"]
    print_markdown(header, map(measure_row, names))


def report_ablations(names, seeds, pool, options):
    """The mean regret with one part removed, as a multiple of the whole agent's."""

    def measure_regrets(agent):
        runs = (
            pool.map(partial(measure_run, name, agent, options.cycles), seeds) for name in names
        )
        return np.array([np.mean([regret for regret, _ in results]) for results in runs])

    baseline_regrets = measure_regrets("default")
    ratios = (
        (agent, measure_regrets(agent) / baseline_regrets) for agent in options.agents or ABLATIONS
    )
    rows = (
        [agent, *(f"{ratio:.2f}" for ratio in (*row, geometric_mean(row)))] for agent, row in ratios
    )
    print_markdown(["Removed", *names, "Geometric mean"], rows)


def sum_rewards(name, agent_name, seed):
    run = start_run(aixi.make_env(name), seed, agent_name)
    run.advance(BAYESIAN_RL_CYCLES[name])
    return run.history.rewards.sum()


def report_totals(names, seeds, pool, options):
    """The total reward on the Bayesian RL benchmarks."""
    agents = ["default", *options.agents]

    def measure_row(name):
        totals = (list(pool.map(partial(sum_rewards, name, agent), seeds)) for agent in agents)
        return [name, f"{BAYESIAN_RL_CYCLES[name]:,}", *map(format_mean, totals)]

    print_markdown(["Task", "Cycles", *agents], map(measure_row, names or BAYESIAN_RL_CYCLES))


def count_needed_cycles(name, run, seed, wrapper=None):
    """Return the cycles from now after which the frozen agent first passes twice in a row."""
    start, passed_cycle_count = run.agent.cycles, None
    for cycle_count in TEST_CYCLE_COUNTS:
        run.advance(start + cycle_count - run.agent.cycles)
        if score_agent(name, run.agent.frozen(), seed, wrapper) < compute_target(name):
            passed_cycle_count = None
        elif passed_cycle_count:
            return passed_cycle_count
        else:
            passed_cycle_count = cycle_count
    return np.inf


def measure_change(name, seed):
    env = Rewired(TASKS[name].make(), changed=False)
    run = start_run(env, seed)
    initial_count = count_needed_cycles(name, run, seed)
    run.advance(max(CHANGE_CYCLE - run.agent.cycles, 0))
    env.changed = True
    return initial_count, count_needed_cycles(name, run, seed, Rewired)


def report_change(names, seeds, pool, options):
    """The median cycles needed, at first and after the actions change their meaning."""

    def measure_row(name):
        counts = np.array(list(pool.map(partial(measure_change, name), seeds)))
        return [name, *(f"{median:,.0f}" for median in np.median(counts, axis=0))]

    print_markdown(["Task", "Cycles needed", "After the change"], map(measure_row, names))


def main():
    reports = {
        "learning": report_learning,
        "totals": report_totals,
        "ablations": report_ablations,
        "change": report_change,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("report", choices=reports)
    parser.add_argument("tasks", nargs="*", help="names of tasks or groups in agent_tasks.py")
    parser.add_argument("--agents", nargs="+", default=[], choices=AGENTS)
    parser.add_argument("--cycles", type=int, help="of regret; by default each task's own")
    parser.add_argument("--seeds", type=int, default=8)
    parser.add_argument("--first-seed", type=int, default=200, help="lower ones were tuned on")
    parser.add_argument("--data", default=".", help="the directory that holds pomdp/")
    parser.add_argument("--workers", type=int)
    options = parser.parse_args()
    os.environ[DATA_VARIABLE] = options.data
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    with open_executor(options.workers) as pool:
        reports[options.report](select_tasks(options.tasks), seeds, pool, options)


if __name__ == "__main__":
    main()
