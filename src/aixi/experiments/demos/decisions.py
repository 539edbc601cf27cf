"""Claims about AIμ and AIξ as ways to decide."""

from itertools import product

import numpy as np

from aixi.agents.model_agent import ModelAgent
from aixi.core.discounts import Horizon
from aixi.core.model import Model, Percept
from aixi.core.planner import Planner
from aixi.core.world import World
from aixi.environments.sequence_prediction import Patterns, SequencePrediction, likeliest_symbol
from aixi.environments.world_env import WorldEnv
from aixi.experiments.demos.expectations import compute_expected_reward, expected_totals
from aixi.experiments.demos.results import Check, Result, make_series_table
from aixi.experiments.loop import run
from aixi.models.deterministic import Deterministic
from aixi.models.markov import MarkovMixture
from aixi.models.mixture import Mixture
from aixi.models.world_model import WorldModel
from aixi.planners.bayes_adaptive import CertaintyEquivalent
from aixi.planners.expectimax.planner import Expectimax
from aixi.planners.functional import best_policy

BOTH_LEGAL = np.ones(2, bool)


def demo_functional(seed: int = 0) -> Result:
    rng, horizon, count = np.random.default_rng(seed), 4, 6
    histories = [history for n in range(1, horizon + 1) for history in product((0, 1), repeat=n)]
    environments = [
        {history: Percept(0, float(rng.integers(3))) for history in histories}.__getitem__
        for _ in range(count)
    ]
    weights = rng.dirichlet(np.ones(count)).tolist()
    best = best_policy(dict(zip(environments, weights, strict=True)), 2, horizon)
    mixture = Mixture({f"q{i}": Deterministic(q) for i, q in enumerate(environments)}, weights)
    values = Expectimax(Horizon(horizon)).plan(mixture, BOTH_LEGAL).values
    return Result(
        f"μ weighs {count} random deterministic environments. The functional form tries all "
        f"{best.policies_tried:,} policies for {horizon} cycles; the bound is expectimax's value.",
        [Check(f"best policy that opens with {a}", best.values[a], "=", values[a]) for a in (0, 1)],
    )


def _build_two_levers() -> MarkovMixture:
    """Lever 0 pays ½ for sure. Lever 1 always leads to the prize, state 1, or else never."""
    no_reward, unit_reward = [1, 0], [0, 1]
    tables = {"works": [[no_reward, unit_reward]] * 2, "broken": [[no_reward, no_reward]] * 2}
    return MarkovMixture(tables, [[[0.5, 0.5], [0.0, 1.0]]] * 2, {"works": 0.4, "broken": 0.6})


def demo_exploration() -> Result:
    cycles, rng = [1, 2, 3, 5, 10, 20], np.random.default_rng(0)

    def compute_rewards(planner: Planner) -> list[float]:
        def measure_reward(truth: Model, learner: Model) -> tuple[int, float]:
            action = planner.plan(learner, BOTH_LEGAL, rng).action
            return action, compute_expected_reward(truth, action)

        return expected_totals(_build_two_levers(), _build_two_levers(), measure_reward, cycles)

    horizon = Horizon(cycles[-1])
    adaptive = compute_rewards(Expectimax(horizon))
    fixed = compute_rewards(CertaintyEquivalent(horizon))
    return Result(
        "One lever pays ½. The other always pays 1, with prior 0.4, or never pays. With ξ fixed it "
        "has value 0.4 and is never tried. The expectation over the prior is exact.",
        [
            Check("reward under certainty equivalence", fixed[-1], "=", cycles[-1] / 2),
            Check("reward of AIξ, against that", adaptive[-1], "≥", fixed[-1] + 1),
        ],
        [
            make_series_table(
                "cycles", cycles, "reward", {"AIξ": adaptive, "certainty equivalence": fixed}
            )
        ],
    )


def count_greedy_errors(world: World[int], model: Model, cycles: int, seed: int) -> int:
    """The cycles in which an agent of horizon 1 earns nothing."""
    planner = Expectimax(Horizon(1))
    agent = ModelAgent(world.observation_space, world.action_space, model, planner, seed)
    return int((run(agent, WorldEnv(world), cycles, seed).rewards == 0).sum())


def demo_guessing(seed: int = 0) -> Result:
    rng, size, cycles = np.random.default_rng(seed), 16, 100
    truth = WorldModel(SequencePrediction(chain=rng.dirichlet(np.ones(3), 3), reveal=True))
    differences = 0
    for cycle in range(cycles):
        action = Expectimax(Horizon(1 + cycle % 5)).plan(truth, np.ones(3, bool)).action
        differences += action != likeliest_symbol(truth)
        truth.update(action, truth.sample(action, rng))

    def count_max_errors(reveal: bool) -> int:
        worlds = [SequencePrediction([z], symbols=size, reveal=reveal) for z in range(size)]
        return max(
            count_greedy_errors(w, Patterns(w.table, 1, reveal), size + 4, seed) for w in worlds
        )

    revealed_errors, reward_only_errors = (
        count_max_errors(reveal=True),
        count_max_errors(reveal=False),
    )
    bits = size.bit_length() - 1
    return Result(
        f"AIμ guesses {cycles} symbols of a random Markov chain, at horizons 1 to 5. Then the "
        f"source repeats one of {size} symbols, so K(μ) = {bits}: Θ_ξ sees each symbol, and AIξ "
        "only whether its guess was right.",
        [
            Check("cycles in which AIμ differs from Θ_μ", differences, "=", 0),
            Check("most errors of Θ_ξ, against K(μ)", revealed_errors, "≤", bits),
            Check("most errors of AIξ, against K(μ) + 1", reward_only_errors, "≥", bits + 1),
            Check("most errors of AIξ, against 2^K(μ)", reward_only_errors, "≤", size),
        ],
    )
