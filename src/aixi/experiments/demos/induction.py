"""What a Bayes mixture guarantees about prediction."""

import math
from itertools import product

import numpy as np

from aixi.core.arrays import Floats
from aixi.core.model import Model
from aixi.environments.bandits import BernoulliBandit, CoinFlip
from aixi.environments.sequence_prediction import Patterns, SequencePrediction, likeliest_symbol
from aixi.environments.tiger import Tiger
from aixi.experiments.demos.expectations import compute_expected_reward, expected_totals
from aixi.experiments.demos.results import Check, Result, make_series_table
from aixi.models.markov import MarkovMixture
from aixi.models.mixture import Mixture
from aixi.models.world_model import WorldModel

STAKE, PRIZE = 3, 5


def demo_dominance() -> Result:
    """ξ comes from the mixture's own predictions, and each ν from a separate model."""
    prior, cycles = {0.6: 0.5, 0.85: 0.3, 0.99: 0.2}, 4
    names = [f"hearing is right {accuracy:.0%} of the time" for accuracy in prior]
    mixture = Mixture(
        {name: WorldModel(Tiger(accuracy)) for name, accuracy in zip(names, prior, strict=True)},
        list(prior.values()),
    )
    models = [mixture, *(WorldModel(Tiger(accuracy)) for accuracy in prior)]
    probabilities = np.array(_list_history_probabilities(models, np.ones(len(models)), cycles))
    minimum = (probabilities[:, :1] / probabilities[:, 1:]).min(0)
    return Result(
        f"Three tigers, and all {len(probabilities):,} histories of up to {cycles} cycles. Exact.",
        [
            Check(f"least ξ/ν, where {name}", float(ratio), "≥", weight)
            for name, ratio, weight in zip(names, minimum, prior.values(), strict=True)
        ],
    )


def _list_history_probabilities(
    models: list[Model], probabilities: Floats, cycles: int
) -> list[Floats]:
    """The probability that each model gives to each of tiger's histories."""
    found = [probabilities]
    for action in range(3 if cycles else 0):
        for percept in list(models[0].distribution(action)):
            after = probabilities * [model.probability(action, percept) for model in models]
            for model in models:
                model.update(action, percept)
            found += _list_history_probabilities(models, after, cycles - 1)
            for model in models:
                model.undo()
    return found


def _measure_squared_error(truth: Model, learner: Model, action: int = 0) -> tuple[int, float]:
    real, believed = truth.distribution(action), learner.distribution(action)
    return action, sum((p - real.get(percept, 0.0)) ** 2 for percept, p in believed.items())


def demo_convergence(seed: int = 0) -> Result:
    rng, cycles, hypotheses = np.random.default_rng(seed), [1, 2, 3, 4, 6, 8, 10, 12], 8
    curves = {}
    for size in (2, 3, 4):
        dice = rng.dirichlet(np.ones(size), hypotheses)
        tables = {f"die {i}": np.tile(die, (size, 1, 1)) for i, die in enumerate(dice)}
        truth = MarkovMixture({"die 0": tables["die 0"]}, np.zeros(size))
        learner = MarkovMixture(tables, np.zeros(size))
        curves[f"{size} symbols"] = expected_totals(truth, learner, _measure_squared_error, cycles)
    bound = math.log(hypotheses)
    checks = [Check(f"Σ E(ξ − μ)², {name}", ys[-1], "≤", bound) for name, ys in curves.items()]
    curves["bound"] = [bound] * len(cycles)
    return Result(
        f"ξ mixes {hypotheses} random dice equally, and μ is one of them. Exact.",
        checks,
        [make_series_table("cycles", cycles, "sum of squared errors", curves)],
    )


def demo_on_policy() -> Result:
    arms, cycles = list(product((0.2, 0.8), repeat=2)), [1, 2, 5, 10, 20, 50, 100]
    learner = Mixture({str(pair): WorldModel(BernoulliBandit(pair)) for pair in arms})
    truth = WorldModel(BernoulliBandit(arms[-1]))

    def compute_totals(arm: int) -> list[float]:
        def measure_error(truth: Model, learner: Model) -> tuple[int, float]:
            return 0, _measure_squared_error(truth, learner, arm)[1]

        return expected_totals(truth, learner, measure_error, cycles)

    pulled, other, bound = compute_totals(0), compute_totals(1), math.log(len(arms))
    return Result(
        "Each of two arms pays with probability 0.2 or 0.8, and only the first is pulled. Exact.",
        [
            Check("Σ E(ξ − μ)², the arm pulled", pulled[-1], "≤", bound),
            Check("Σ E(ξ − μ)², the other arm", other[-1], "≥", bound),
        ],
        [
            make_series_table(
                "cycles", cycles, "sum of squared errors", {"pulled": pulled, "other": other}
            )
        ],
    )


def demo_entropy(seed: int = 0) -> Result:
    rng, trials = np.random.default_rng(seed), 20_000
    checks = []
    for size in (2, 3, 10):
        y = rng.dirichlet(np.ones(size), trials)
        z = rng.dirichlet(np.ones(size), trials) * (1 - rng.random((trials, 1)) ** 8)
        ratios = ((y - z) ** 2).sum(1) / (y * np.log(y / z)).sum(1)
        checks.append(
            Check(f"greatest Σ(y − z)² / Σ y·ln(y/z), {size} symbols", ratios.max(), "≤", 1)
        )
    a = np.linspace(0, 1, trials)[1:-1]
    checks.append(
        Check("greatest (1 − a)² / −½ ln a", ((1 - a) ** 2 / -np.log(a) * 2).max(), "≤", 1)
    )
    return Result(f"{trials:,} random pairs of a measure y and a semimeasure z, a size.", checks)


def _compute_excess_bound(best_errors: float, entropy: float) -> float:
    """E(Θ_ξ) − E(Θ_μ) ≤ H + √(4·E(Θ_μ)·H + H²), where H = ln 1/w(μ) (Hutter 1999)."""
    return entropy + math.sqrt(4 * best_errors * entropy + entropy**2)


def demo_errors() -> Result:
    biases, cycles = (0.1, 0.3, 0.45, 0.6, 0.8), [1, 2, 5, 10, 20, 40, 80]
    learner = Mixture({str(bias): WorldModel(CoinFlip(bias)) for bias in biases})
    truth = WorldModel(CoinFlip(0.6))

    def measure_error_probability(truth: Model, learner: Model) -> tuple[int, float]:
        return 0, 1 - compute_expected_reward(truth, likeliest_symbol(learner))

    mixture_errors = expected_totals(truth, learner, measure_error_probability, cycles)
    best = expected_totals(truth, WorldModel(CoinFlip(0.6)), measure_error_probability, cycles)
    bounds = [minimum + _compute_excess_bound(minimum, math.log(len(biases))) for minimum in best]
    return Result(
        f"A coin of bias 0.6, and a mixture over {len(biases)} biases. The expectation is exact.",
        [
            Check("errors of Θ_ξ against those of Θ_μ", mixture_errors[-1], "≥", best[-1]),
            Check("errors of Θ_ξ against their bound", mixture_errors[-1], "≤", bounds[-1]),
        ],
        [
            make_series_table(
                "cycles", cycles, "errors", {"Θ_ξ": mixture_errors, "Θ_μ": best, "bound": bounds}
            )
        ],
    )


def demo_gambling(seed: int = 0) -> Result:
    rng, games, rounds = np.random.default_rng(seed), 6, [10, 30, 100, 300, 1000, 2500]
    dealer = SequencePrediction("001", noise=1 / 3, reveal=True)
    profits = np.zeros((games, rounds[-1]))
    for game in profits:
        truth, player = WorldModel(dealer), Patterns(dealer.table, 5, reveal=True)
        for turn in range(len(game)):
            bet = likeliest_symbol(player)
            percept = truth.sample(bet, rng)
            game[turn] = PRIZE * percept.reward - STAKE
            for model in (truth, player):
                model.update(bet, percept)
                model.commit()
    prior_nats = -math.log(Patterns(dealer.table, 5, reveal=True).posterior["repeat 0 0 1"])
    won = profits.mean(0).cumsum()[np.array(rounds) - 1]
    informed = [n * (PRIZE * 2 / 3 - STAKE) for n in rounds]
    bounds = [
        best - PRIZE * _compute_excess_bound(n / 3, prior_nats)
        for n, best in zip(rounds, informed, strict=True)
    ]
    return Result(
        f"A dealer throws one of two dice, by a rule unknown to the player. One die shows "
        f"white two times in three, the other black. A bet costs {STAKE} and a right one pays "
        f"{PRIZE}, so blind betting loses. The mean of {games} simulated games.",
        [Check("profit of Θ_ξ", float(won[-1]), "≥", bounds[-1])],
        [
            make_series_table(
                "rounds", rounds, "profit", {"Θ_ξ": won, "Θ_μ": informed, "bound": bounds}
            )
        ],
    )
