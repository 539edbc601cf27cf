"""What no agent can guarantee, and the weak claims that are left."""

import numpy as np

from aixi.agents.bayesian import MDL, BayesAgent, BayesExp, Optimistic, Thompson
from aixi.core.discounts import Horizon
from aixi.core.model import Model
from aixi.environments.bandits import BernoulliBandit, CoinFlip
from aixi.environments.hard_cases import HeavenHell, Needle
from aixi.environments.world_env import WorldEnv
from aixi.experiments.demos.decisions import BOTH_LEGAL, count_greedy_errors
from aixi.experiments.demos.expectations import expected_totals
from aixi.experiments.demos.results import Check, Result, make_series_table
from aixi.experiments.loop import run
from aixi.models.mixture import Mixture
from aixi.models.world_model import WorldModel
from aixi.planners.expectimax.planner import Expectimax


def demo_heaven_hell(seed: int = 0) -> Result:
    cycles, worlds = 100, [HeavenHell(0), HeavenHell(1)]
    planner = Expectimax(Horizon(cycles))
    informed = [planner.plan(WorldModel(world), BOTH_LEGAL).value for world in worlds]
    uninformed = planner.plan(worlds[0].hypothesis_class(), BOTH_LEGAL).value
    checks = [
        Check("least mean loss of any policy", np.mean(informed) - uninformed, "≥", cycles / 2)
    ]
    for agent_class in (BayesAgent, Thompson, BayesExp, MDL, Optimistic):
        earned = [
            run(agent_class.for_world(w, seed), WorldEnv(w), cycles).rewards.sum() for w in worlds
        ]
        loss = max(np.subtract(informed, earned))
        checks.append(
            Check(f"loss of {agent_class.__name__} in its worse environment", loss, "≥", cycles / 2)
        )
    return Result(
        f"The first action decides all {cycles} rewards, and the two environments differ in which "
        "action is right. The loss against AIμ grows with the lifetime, so no bound o(T) can hold.",
        checks,
    )


def demo_needle(seed: int = 0) -> Result:
    sizes = [2, 4, 8, 16, 32]

    def count_max_errors(size: int, hint: bool) -> int:
        worlds = [Needle(size, needle, hint) for needle in range(size)]
        return max(
            count_greedy_errors(world, world.hypothesis_class(), size, seed) for world in worlds
        )

    blind, hinted = ([count_max_errors(size, hint) for size in sizes] for hint in (False, True))
    bits = [size.bit_length() - 1 for size in sizes]
    return Result(
        "One of 2^K actions pays. AIξ is run against every needle, and its most errors are shown. "
        "A hint reveals one bit of the needle in each percept.",
        [
            Check("errors without hints, against 2^K(μ) − 1", blind[-1], "=", sizes[-1] - 1),
            Check("errors with hints, against K(μ)", hinted[-1], "≤", bits[-1]),
        ],
        [make_series_table("K(μ)", bits, "errors", {"no hints": blind, "hints": hinted})],
    )


def demo_suboptimal(seed: int = 0) -> Result:
    cycles, run_count = [10, 30, 100, 300, 1000], 10

    def measure_disagreement(truth: Model, learner: Model) -> tuple[int, float]:
        informed, own = (
            Expectimax(Horizon(2)).plan(m, BOTH_LEGAL).action for m in (truth, learner)
        )
        return own, float(own != informed)

    coins = Mixture({str(p): WorldModel(CoinFlip(p)) for p in (0.3, 0.7)}, [0.9, 0.1])
    passive = np.divide(
        expected_totals(WorldModel(CoinFlip(0.7)), coins, measure_disagreement, cycles), cycles
    )
    good, bad = BernoulliBandit((0.5, 0.7)), BernoulliBandit((0.5, 0.1))

    def compute_worse_arm_fraction(agent_class: type[BayesAgent]) -> list[float]:
        worse = np.zeros(cycles[-1])
        for run_seed in range(seed * run_count, (seed + 1) * run_count):
            model = Mixture({"good": WorldModel(good), "bad": WorldModel(bad)}, [0.1, 0.9])
            agent = agent_class.for_world(good, run_seed, model=model, discount=0.5, budget=5000)
            worse += run(agent, WorldEnv(good), cycles[-1], run_seed).actions == 0
        return [float(worse[:n].mean() / run_count) for n in cycles]

    bayes_fractions = compute_worse_arm_fraction(BayesAgent)
    thompson_fractions = compute_worse_arm_fraction(Thompson)
    curves = {
        "AIξ, passive": passive,
        "AIξ, bandit": bayes_fractions,
        "Thompson, bandit": thompson_fractions,
    }
    return Result(
        "The fraction of cycles in which an agent differs from AIμ, when the truth has prior 0.1. "
        "Guessing a coin is passive, and the fraction is exact. In the bandit, one arm is known to "
        "pay 0.5 and the other pays 0.7 but is believed to pay 0.1; the discount is 0.5, and the "
        f"fraction is the mean of {run_count} runs. "
        "The claims are asymptotic, so the bounds are only indicative.",
        [
            Check("AIξ in the passive environment", passive[-1], "≤", 0.1),
            Check("AIξ on the bandit", bayes_fractions[-1], "=", 1),
            Check("Thompson sampling on the bandit", thompson_fractions[-1], "≤", 0.1),
        ],
        [make_series_table("cycles", cycles, "fraction of cycles", curves, log_x=True)],
    )
