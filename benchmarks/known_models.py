"""Planning with a known model: tiger against pomdp-py."""

import argparse
import time
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
import pomdp_py
from markdown_table import format_figure, print_header, print_row
from pomdp_py.problems.tiger.tiger_problem import TigerProblem

from aixi import Expectimax, Horizon, RhoUCT, WorldModel
from aixi.environments.tiger import Tiger
from aixi.models.tabular import TabularModel, tabulate

SIMULATIONS = 4096
EXACT_DEPTHS, SAMPLED_DEPTHS = (2, 3, 7), (3, 10)


class PeerSearches(NamedTuple):
    run_exact: Callable[[int], float]
    run_pouct: Callable[[int], object]


@cache
def make_peer_searches():
    """Return pomdp-py's searches of its tiger problem, as functions of the depth."""
    agent = TigerProblem.create("tiger-left", 0.5, 0.15).agent

    def run_exact(depth):
        sets = map(list, (agent.all_states, agent.all_actions, agent.all_observations))
        models = (agent.transition_model, agent.observation_model, agent.reward_model)
        return pomdp_py.value(agent.belief, *sets, *models, 1.0, horizon=depth)

    def run_pouct(depth):
        agent.tree = None
        return pomdp_py.POUCT(
            max_depth=depth - 1,  # It counts from 0, so this simulates at most ``depth`` steps.
            discount_factor=1.0,
            planning_time=-1,
            num_sims=SIMULATIONS,
            exploration_const=110,
            rollout_policy=agent.policy_model,
        ).plan(agent)

    return PeerSearches(run_exact, run_pouct)


def measure_cpu_time(search, depth):
    """The result, and the minimum CPU time of several calls in milliseconds."""
    search(depth)  # The first call may compile.
    times = []
    while len(times) < 3 or (sum(times) < 0.2 and len(times) < 5000):
        start_time = time.process_time()
        result = search(depth)
        times.append(time.process_time() - start_time)
    return result, min(times) * 1e3


def main():
    argparse.ArgumentParser(description=__doc__).parse_args()
    world, legal, rng = Tiger(), np.ones(3, bool), np.random.default_rng(0)
    tabular_model, reused_model = TabularModel(tabulate(world)), WorldModel(world)
    planners = {depth: Expectimax(Horizon(depth)) for depth in EXACT_DEPTHS}
    exact_searches = (
        lambda depth: planners[depth].plan(tabular_model, legal),
        lambda depth: planners[depth].plan(reused_model, legal),
        lambda depth: planners[depth].plan(WorldModel(world), legal),
    )

    def run_rho_uct(depth):
        return RhoUCT(Horizon(depth), SIMULATIONS).plan(tabular_model, legal, rng)

    peer = make_peer_searches()
    print_header(["Search", "Depth", "Table", "Reused", "New", "pomdp-py"])
    for depth in EXACT_DEPTHS:
        plans, times = zip(*(measure_cpu_time(run, depth) for run in exact_searches), strict=True)
        expected, peer_time = measure_cpu_time(peer.run_exact, depth)
        if any(abs(plan.value - expected) > 1e-4 for plan in plans):
            raise SystemExit(f"the values {[plan.value for plan in plans]} differ from {expected}")
        print_row(["Exact", depth, *map(format_figure, (*times, peer_time))])
    for depth in SAMPLED_DEPTHS:
        table_time, peer_time = (
            format_figure(measure_cpu_time(run, depth)[1]) for run in (run_rho_uct, peer.run_pouct)
        )
        print_row(["Sampled", depth, table_time, "", "", peer_time])


if __name__ == "__main__":
    main()
